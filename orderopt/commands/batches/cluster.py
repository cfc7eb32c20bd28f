"""A joblib backend on a Dask scheduler. Dask is optional, so this is imported only on request.

joblib's own Dask backend waits for ever on a task that kills its workers, and runs tasks here if there is one worker.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager

from distributed import Client
from distributed import Future as DaskFuture
from joblib import ParallelBackendBase

from orderopt.support.errors import InputError
from orderopt.support.logs import hushed

_CONNECT_SECONDS = 10
"""A judgement, not tuned: a busy scheduler has time to answer, and a mistyped address is soon reported."""


class ClusterBackend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, client: Client, address: str) -> None:
        super().__init__(nesting_level=0)
        self._client, self._address = client, address
        self._running: set[DaskFuture | Future] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        with self._noticing_loss():
            # Told of one worker, joblib would run the tasks here and not on it.
            return max(2, sum(self._client.nthreads().values()))

    def submit(self, func: Callable, callback: Callable) -> DaskFuture | Future:
        future: DaskFuture | Future
        try:
            future = self._client.submit(func, pure=False)
        except Exception as error:
            # joblib submits from a callback, where an exception would reach nobody.
            future = Future()
            future.set_exception(error)
        self._running.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: DaskFuture | Future) -> object:
        self._running.discard(future)
        with self._noticing_loss():
            return future.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        if self._client.status == "running":
            self._client.cancel([future for future in list(self._running) if not isinstance(future, Future)])

    @contextmanager
    def _noticing_loss(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            is_lost = self._client.status != "running" or isinstance(error, OSError)
            if is_lost and not isinstance(error, KeyboardInterrupt):
                raise InputError(
                    f"lost the scheduler at {self._address}; the finished jobs are saved, and another run does the rest"
                ) from error
            raise


@contextmanager
def connected(scheduler: str) -> Iterator[Client]:
    """Waits for a first worker, which from a queueing system can take long."""
    with ExitStack() as stack:
        # Dask logs a traceback for each step of a lost connection, which the backend reports in a line.
        for name in ("distributed", "distributed.client"):
            stack.enter_context(hushed(logging.getLogger(name), below=logging.CRITICAL))
        try:
            client = stack.enter_context(closing(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)))
            if not client.nthreads():
                logging.getLogger(__name__).info("waiting for a first worker at %s", scheduler)
                client.wait_for_workers(1)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler at {scheduler}: {error}") from error
        yield client
