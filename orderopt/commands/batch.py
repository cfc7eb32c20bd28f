"""`orderopt batch`: runs a batch file's jobs, and sums them up."""

import math
import statistics
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from orderopt.api.reports.derivations import with_error
from orderopt.api.reports.layout import format_table
from orderopt.commands.batches.plan import Job, read_plan
from orderopt.commands.batches.runner import BatchRun, BatchTask, Result, call_in_worker
from orderopt.commands.batches.summary import figures_by_order, is_for_size, summary_rows
from orderopt.commands.batches.tasks import tasks_of
from orderopt.commands.named_files import protecting_files
from orderopt.commands.no_effect import note_no_effect
from orderopt.commands.terminal import say
from orderopt.commands.workloads import warm_up
from orderopt.files.access import check_format, reading
from orderopt.files.outputs import PLOT_SUFFIXES, check_output, write_csv, write_figure
from orderopt.files.stored.derivations import upgraded_derivation
from orderopt.files.stored.orders import RESULT_FORMAT
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.settings.deriving import DeriveSettings
from orderopt.support.settings.search import Settings

SOME_FAILED = 1
"""The exit status when the batch itself ran. Bad input exits 2."""
_ROUNDING = 1e-12
"""Exact figures of one model differ by less than this share between seeds, which is no error to show."""
_UNSTATED = "the default"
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


def run(arguments: Namespace) -> int:
    folder, workers = Path(arguments.out), cores(arguments.workers)
    jobs = _jobs_for(folder, arguments.file)
    if arguments.plot:
        require(any(isinstance(job, Settings) for job in jobs), "--plot compares orders, and the batch has no search")
    tasks = tasks_of(jobs, workers, send_files=arguments.scheduler is not None)
    batch = BatchRun(tasks, folder)
    check_output(folder / "summary.csv", [".csv"])
    if arguments.plot:
        check_output(arguments.plot, PLOT_SUFFIXES)
    if arguments.scheduler:
        note_no_effect(arguments, "--jobs", because="the scheduler has its own workers")
    for name, result in batch.results.items():
        with reading(folder / name):
            if "points" in result:
                batch.results[name] = upgraded_derivation(result)
            else:
                check_format(result.get("format"), RESULT_FORMAT)
    say(f"read {arguments.file}: {len(tasks):,} jobs, {len(batch.pending):,} to run")
    with protecting_files(
        [*jobs, Namespace(file=arguments.file)], [folder / name for name in ("summary.csv", *batch.pending)]
    ):
        try:
            if len(batch.pending) > 1 and workers > 1 and not arguments.scheduler:
                say("loading the kernels, and compiling any that are not in the cache")
                call_in_worker(partial(warm_up, jobs), workers)
            batch.execute(workers, arguments.scheduler)
        finally:
            write_csv(folder / "summary.csv", summary_rows(jobs, tasks, batch))
    for kind, table in (Settings, _best_of_each_graph), (DeriveSettings, _disorder_averages):
        if any(isinstance(job, kind) for job in jobs):
            print(table(jobs, tasks, batch), end="\n\n")
    say(f"{folder / 'summary.csv'} has a row for each job")
    for task in tasks:
        if task.file_name in batch.errors:
            say(f"failed: {task.name}: {batch.errors[task.file_name]}")
    if arguments.plot:
        _plot(jobs, tasks, batch, arguments.plot)
    return SOME_FAILED if batch.errors else 0


def _jobs_for(folder: Path, plan: str) -> list[Job]:
    """A folder that was begun when dk was the default goes on with it. Its results do not name their objective."""
    planned = read_plan(plan, objective=_UNSTATED)
    jobs, as_begun = (
        [
            replace(job, objective=name) if isinstance(job, Settings) and job.objective == _UNSTATED else job
            for job in planned
        ]
        for name in (Settings.objective, "dk")
    )
    stored = BatchRun(tasks_of([old for old, job in zip(as_begun, jobs, strict=True) if old != job], 1, False), folder)
    if all("objective" in result for result in stored.results.values()):
        return jobs
    say(f'{folder} was begun with the objective dk, and keeps it; to change that, set objective = "auto"')
    return as_begun


def _plot(jobs: list[Job], tasks: list[BatchTask], batch: BatchRun, path: str) -> None:
    """Searches that differ only in their seeds share a row, which is named by the settings that vary."""
    from orderopt.files.plots.costs import campaign_figure

    done = [
        (vars(job), result)
        for job, task in zip(jobs, tasks, strict=True)
        if isinstance(job, Settings) and (result := batch.results.get(task.file_name))
    ]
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


def _best_of_each_graph(jobs: list[Job], tasks: list[BatchTask], batch: BatchRun) -> str:
    """Jobs with another graph, constraint, evidence or measure of cost are not ranked against each other."""
    groups: dict[tuple, dict[str, Result]] = {}
    for job, task in zip(jobs, tasks, strict=True):
        if isinstance(job, Settings) and (result := batch.results.get(task.file_name)):
            name = _with_evidence(result["graph"]["name"], job)
            problem = (name, is_for_size(result), job.graph or job.samples, job.first, *result["graph"].values())
            groups.setdefault(problem, {})[task.file_name] = result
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


def _disorder_averages(jobs: list[Job], tasks: list[BatchTask], batch: BatchRun) -> str:
    """Jobs are averaged where they differ only in their seeds. The error is from the spread between instances."""
    groups: dict[tuple, list[dict]] = {}
    for job, task in zip(jobs, tasks, strict=True):
        if isinstance(job, DeriveSettings) and (result := batch.results.get(task.file_name)):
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
