"""joblib's Dask backend, mended for workers that die. Dask is optional, so this is imported only on request."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from distributed import Client
from joblib._dask import DaskDistributedBackend

from orderopt.support.errors import InputError

_CONNECT_SECONDS = 10


class ClusterBackend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        # Told of one worker, joblib would run the tasks here and not on it.
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Callable, callback: Any = None) -> Future:
        # When Dask gives up on a task that kills its workers, joblib is not told, and would wait for ever.
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future


def connect(scheduler: str) -> Client:
    """Waits for a first worker, which from a queueing system can take long."""
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler at {scheduler}: {error}") from error
    client.wait_for_workers(1)
    return client
