from argparse import Namespace
from pathlib import Path

from orderopt.batch.jobs import compile_kernels, search_tasks
from orderopt.batch.plan import read_plan
from orderopt.batch.runner import Result, Run, Task, worker_count
from orderopt.batch.summary import summary_rows
from orderopt.commands.terminal import format_table, say
from orderopt.files.access import check_format, reading, write_csv
from orderopt.files.orders import RESULT_FORMAT
from orderopt.support.settings.search import Settings

SOME_FAILED = 1


def run(arguments: Namespace) -> int:
    jobs, folder, workers = read_plan(arguments.file), Path(arguments.out), worker_count(arguments.workers)
    tasks = search_tasks(jobs, workers, send_files=arguments.scheduler is not None)
    batch = Run(tasks, folder)
    for name, result in batch.results.items():
        with reading(folder / name):
            check_format(result.get("format"), RESULT_FORMAT)
    say(f"read {arguments.file}: {len(tasks):,} jobs, {len(batch.pending):,} to run")
    try:
        if len(batch.pending) > 1 and workers > 1 and not arguments.scheduler:
            compile_kernels(jobs)
        batch.execute(workers, arguments.scheduler)
    finally:
        write_csv(folder / "summary.csv", summary_rows(jobs, tasks, batch))
    print(_best_of_each_graph(jobs, tasks, batch))
    for task in tasks:
        if task.file_name in batch.errors:
            say(f"failed: {task.name}: {batch.errors[task.file_name]}")
    return SOME_FAILED if batch.errors else 0


def _best_of_each_graph(jobs: list[Settings], tasks: list[Task], batch: Run) -> str:
    """Jobs that order another graph or obey another constraint are not ranked against each other."""
    groups: dict[tuple, list[tuple[Task, Result]]] = {}
    for job, task in zip(jobs, tasks, strict=True):
        if result := batch.results.get(task.file_name):
            groups.setdefault((job.graph or job.samples, job.first, *result["graph"].values()), []).append(
                (task, result)
            )
    rows: list[list[object]] = [["graph", "d", "K", "proved", "baselines", "best result"]]
    for group in groups.values():
        task, best = min(group, key=lambda item: (item[1]["d"], item[1]["K"], -sum(item[1]["optimal"].values())))
        proved = " and ".join(key for key, done in best["optimal"].items() if done) or "–"
        baselines = ", ".join(f"{name} ({other['d']}, {other['K']})" for name, other in best["baselines"].items())
        rows.append([best["graph"]["name"], best["d"], best["K"], proved, baselines, task.file_name])
    return format_table(rows, left=[0, 3, 4, 5])
