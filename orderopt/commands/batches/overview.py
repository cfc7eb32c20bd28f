"""What a batch shows when it ends: the best order of each graph, averages over instances, and a figure."""

import math
import statistics
from dataclasses import replace
from pathlib import Path

from orderopt.api.reports.derivations import with_error
from orderopt.api.reports.layout import format_table
from orderopt.commands.batches.plan import Job
from orderopt.commands.batches.runner import Result
from orderopt.commands.batches.summary import figures_by_order, is_for_size
from orderopt.commands.flags.common import Kind
from orderopt.commands.terminal import say
from orderopt.files.outputs import write_figure
from orderopt.support.settings.deriving import DeriveSettings
from orderopt.support.settings.search import Settings

Finished = list[tuple[Kind, str, Result]]
"""The jobs that have a result, each with its file's name and its content."""
_ROUNDING = 1e-12
"""Exact figures of one model differ by less than this share between seeds, which is no error to show."""
_UNNAMED = ("graph", "seed", "instance")
_AVERAGED = {
    "log_z": "log Z",
    "energy": "energy",
    "heat_capacity": "heat capacity",
    "entropy": "entropy",
    "susceptibility": "susceptibility",
    "binder": "Binder ratio",
    "lowest_energy": "lowest energy",
    "cut": "cut",
}


def plot_searches(searches: Finished[Settings], path: str) -> None:
    """Searches that differ only in their seeds share a row, which is named by the settings that vary."""
    from orderopt.files.plots.costs import campaign_figure

    done = [(vars(job), result) for job, _, result in searches]
    if not done:
        say(f"{path} is not drawn, since no search has a result")
        return
    varied = [key for key in done[0][0] if key not in _UNNAMED and len({job[key] for job, _ in done}) > 1]
    subjects = {job["graph"] or job["samples"] for job, _ in done}
    are_names_distinct = len({Path(subject).name for subject in subjects}) == len(subjects)
    rows: dict[str, list] = {}
    for job, result in done:
        subject = job["graph"] or job["samples"]
        words = [Path(subject).name if are_names_distinct else subject, *(f"{key} = {job[key]}" for key in varied)]
        rows.setdefault(", ".join(words), []).append(figures_by_order(result))
    write_figure(campaign_figure(rows), path)


def best_of_each_graph(searches: Finished[Settings]) -> str:
    """Jobs with another graph, constraint, evidence or measure of cost are not ranked against each other."""
    groups: dict[tuple, dict[str, Result]] = {}
    for job, file_name, result in searches:
        name = _with_evidence(result["graph"]["name"], job)
        problem = (name, is_for_size(result), job.graph or job.samples, job.first, *result["graph"].values())
        groups.setdefault(problem, {})[file_name] = result
    rows: list[list[object]] = [["graph", "d", "K", "table size", "proved", "baselines", "best result"]]
    for (graph, for_size, *_), group in groups.items():
        file_name, best = min(group.items(), key=lambda item: _rank(item[1]))
        proved = " and ".join(key for key, done in best["optimal"].items() if done) or "–"
        baselines = ", ".join(f"{name} ({other['d']}, {other['K']})" for name, other in best["baselines"].items())
        size = best.get("table_size", f"10^{best['log10_table_size']:.1f}") if for_size else ""
        rows.append([graph, best["d"], best["K"], size, proved, baselines, file_name])
    if any(row[3] for row in rows[1:]):
        return format_table(rows, left=[0, 4, 5, 6])
    return format_table([row[:3] + row[4:] for row in rows], left=[0, 3, 4, 5])


def _with_evidence(name: str, job: Job) -> str:
    observed = [text for text in (job.evidence and Path(job.evidence).name, job.given) if text]
    return f"{name} given {' and '.join(observed)}" if observed else name


def _rank(result: Result) -> tuple[float, ...]:
    """Of equal orders, the one with more proved comes first."""
    if is_for_size(result):
        return result["log10_table_size"], result.get("table_size", 0), not result["optimal"]["table_size"]
    return result["d"], result["K"], -sum(result["optimal"].values())


def disorder_averages(derivations: Finished[DeriveSettings]) -> str:
    """Jobs are averaged where they differ only in their seeds. The error is from the spread between instances."""
    groups: dict[tuple, list[dict]] = {}
    for job, _, result in derivations:
        same, instance = replace(job, seed=0, instance=None), job.seed if job.instance is None else job.instance
        for point in result["points"]:
            group = (_with_evidence(result["graph"]["name"], job), float(point["beta"]), same)
            groups.setdefault(group, []).append(point | {"instance": instance})
    keys = [key for key in _AVERAGED if any(key in point for points in groups.values() for point in points)]
    rows: list[list[object]] = [["graph", "couplings", "β", "jobs", "not converged", *(_AVERAGED[key] for key in keys)]]
    for (name, beta, job), points in groups.items():
        doubtful = sum(not point["converged"] for point in points)
        means = [_mean(points, key) for key in keys]
        rows.append([name, job.couplings or "its own", f"{beta:g}", len(points), doubtful, *means])
    return format_table(rows, left=[0, 1])


def _mean(points: list[dict], key: str) -> str:
    """Empty where a figure does not apply, or a result is too old to have it."""
    if any(key not in point for point in points):
        return ""
    runs: dict[int, list[float]] = {}
    for point in points:
        runs.setdefault(point["instance"], []).append(point[key])
    values = [statistics.fmean(each) for each in runs.values()] if len(runs) > 1 else [point[key] for point in points]
    error = statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else points[0].get(f"{key}_error")
    mean = statistics.fmean(values)
    is_rounding = error is not None and error < _ROUNDING * abs(mean)
    return with_error(mean, None if is_rounding else error)
