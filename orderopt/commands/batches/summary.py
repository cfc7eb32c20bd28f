"""A batch's table, with one row a job."""

from collections.abc import Sequence

from orderopt.commands.batches.plan import Job
from orderopt.commands.batches.runner import BatchRun, BatchTask, Result
from orderopt.commands.batches.tasks import changed_settings

SUMMARY_FORMAT = 1
_SETTINGS = ("graph", "samples", "broken", "method", "objective", "seed")
COLUMNS = (
    *_SETTINGS,
    *("status", "d", "K", "seconds"),
    *("lower_d", "lower_K", "d_proved", "K_proved", "terms", "baseline", "baseline_d", "baseline_K"),
    *("epsilon", "kl", "nll_test", "result", "error", "format"),
)


def summary_rows(jobs: Sequence[Job], tasks: Sequence[BatchTask], run: BatchRun) -> list[dict[str, object]]:
    blank: dict[str, object] = dict.fromkeys(COLUMNS) | {"format": SUMMARY_FORMAT}
    stated = list(dict.fromkeys(name for job in jobs for name in changed_settings(job) if name != "command"))
    rows = []
    for settings, task in zip(jobs, tasks, strict=True):
        row = blank | {name: getattr(settings, name, None) for name in (*_SETTINGS, *stated)}
        row["method"] = row["method"] or "derive"
        if result := run.results.get(task.file_name):
            row.update(status="ok", result=task.file_name)
            row.update(_point_figures(result) if "points" in result else _figures(result))
        else:
            row.update(status="failed", error=run.errors.get(task.file_name, "it was interrupted"))
        rows.append(row)
    return rows


def _point_figures(result: Result) -> dict[str, object]:
    """A job with several β has columns for each, such as `log_z@0.5`."""
    points = result["points"]
    figures = {
        key if len(points) == 1 else f"{key}@{float(point['beta']):g}": value
        for point in points
        for key, value in point.items()
        if key not in ("notes", "order", "seconds", "lowest_state")
    }
    return figures | {"seconds": sum(point["seconds"] for point in points)}


def is_for_size(result: Result) -> bool:
    """Whether its search was for the least table size."""
    return "table_size" in result["optimal"]


def figures_by_order(result: Result) -> dict[str, dict[str, float | None]]:
    """Of the found order and each baseline: what the search counted, and what an evaluation measured."""
    measured = result.get("evaluation", {}).get("orders", {})
    counted = ("d", "K", "terms", *(("table_size", "log10_table_size") if is_for_size(result) else ()))
    return {
        name: {key: order.get(key) for key in counted}
        | {key: measured[name].get(key) for key in ("epsilon", "kl", "nll_test") if name in measured}
        for name, order in {"found": result, **result["baselines"]}.items()
    }


def _figures(result: Result) -> dict[str, object]:
    name, best = min(result["baselines"].items(), key=lambda item: (item[1]["d"], item[1]["K"]))
    orders = figures_by_order(result)
    return {
        **orders.pop("found"),
        "seconds": result["seconds"],
        **{f"lower_{key}": value for key, value in result["lower_bound"].items()},
        **{f"{key}_proved": value for key, value in result["optimal"].items()},
        "baseline": name,
        "baseline_d": best["d"],
        "baseline_K": best["K"],
        "chosen_by": result.get("objective"),
        **{f"{other}_{key}": value for other, figures in orders.items() for key, value in figures.items()},
    }
