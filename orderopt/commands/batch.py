"""`orderopt batch`: runs a batch file's jobs, and sums them up."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from orderopt.commands.batches.overview import Finished, best_of_each_graph, disorder_averages, plot_searches
from orderopt.commands.batches.plan import Job, read_plan
from orderopt.commands.batches.runner import BatchRun, BatchTask, call_in_worker
from orderopt.commands.batches.summary import summary_rows
from orderopt.commands.batches.tasks import tasks_of
from orderopt.commands.flags.common import Kind
from orderopt.commands.named_files import check_if_given, protecting_files
from orderopt.commands.no_effect import note_no_effect
from orderopt.commands.terminal import say
from orderopt.commands.workloads import warm_up
from orderopt.files.access import check_format, reading
from orderopt.files.outputs import PLOT_SUFFIXES, check_output, write_csv
from orderopt.files.stored.derivations import upgraded_derivation
from orderopt.files.stored.orders import RESULT_FORMAT
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.settings.deriving import DeriveSettings
from orderopt.support.settings.search import Settings

SOME_FAILED = 1
"""The exit status when the batch itself ran. Bad input exits 2."""
_UNSTATED = "the default"


def run(arguments: Namespace) -> int:
    folder, workers = Path(arguments.out), cores(arguments.workers)
    jobs = _jobs_for(folder, arguments.file)
    if arguments.plot:
        require(any(isinstance(job, Settings) for job in jobs), "--plot compares orders, and the batch has no search")
    tasks = tasks_of(jobs, workers, send_files=arguments.scheduler is not None)
    batch = BatchRun(tasks, folder)
    check_output(folder / "summary.csv", [".csv"])
    check_if_given(arguments.plot, PLOT_SUFFIXES)
    if arguments.scheduler:
        note_no_effect(arguments, "--jobs", because="the scheduler has its own workers")
    for name, result in batch.results.items():
        with reading(folder / name):
            if "points" in result:
                batch.results[name] = upgraded_derivation(result)
            else:
                check_format(result.get("format"), RESULT_FORMAT)
    say(f"read {arguments.file}: {len(tasks):,} jobs, {len(batch.pending):,} to run")
    outputs = [folder / name for name in ("summary.csv", *batch.pending)]
    with protecting_files([*jobs, Namespace(file=arguments.file)], outputs):
        try:
            if len(batch.pending) > 1 and workers > 1 and not arguments.scheduler:
                say("loading the kernels, and compiling any that are not in the cache")
                call_in_worker(partial(warm_up, jobs), workers)
            batch.execute(workers, arguments.scheduler)
        finally:
            write_csv(folder / "summary.csv", summary_rows(jobs, tasks, batch))
    searches, derivations = _finished(Settings, jobs, tasks, batch), _finished(DeriveSettings, jobs, tasks, batch)
    tables = [best_of_each_graph(searches)] if any(isinstance(job, Settings) for job in jobs) else []
    tables += [disorder_averages(derivations)] if any(isinstance(job, DeriveSettings) for job in jobs) else []
    print(*tables, sep="\n\n")
    say(f"{folder / 'summary.csv'} has a row for each job")
    for task in tasks:
        if task.file_name in batch.errors:
            say(f"failed: {task.name}: {batch.errors[task.file_name]}")
    if arguments.plot:
        plot_searches(searches, arguments.plot)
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


def _finished(kind: type[Kind], jobs: list[Job], tasks: list[BatchTask], batch: BatchRun) -> Finished[Kind]:
    return [
        (job, task.file_name, result)
        for job, task in zip(jobs, tasks, strict=True)
        if isinstance(job, kind) and (result := batch.results.get(task.file_name))
    ]
