"""One function over many items: in this process, in worker processes or on a Dask cluster.

This module imports no NumPy, so that `one_thread` can take effect before NumPy loads.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from ..errors import InputError

Item = TypeVar("Item")
Outcomes = Generator[tuple[Item, Any], None, None]
"""Each item with the function's value or its exception, in the order in which they finish."""

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "VTK_SMP_MAX_THREADS",
)
_TICK_SECONDS = 0.2


class WorkerDiedError(RuntimeError):
    def __str__(self) -> str:
        return (
            "The worker process died on this case, perhaps for lack of memory. "
            "Close other programs or crop the scan, and run the batch again."
        )


@contextmanager
def one_thread() -> Iterator[None]:
    """Libraries that load, and processes that start, within this block use one thread."""
    before = {name: os.environ[name] for name in _THREAD_VARIABLES if name in os.environ}
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    try:
        yield
    finally:
        for name in _THREAD_VARIABLES:
            del os.environ[name]
        os.environ.update(before)


def run_here(function: Callable[[Item], Any], items: Sequence[Item]) -> Outcomes[Item]:
    for item in items:
        try:
            value = function(item)
        except Exception as error:
            value = error
        yield item, value


def run_in_workers(
    function: Callable[[Item], Any], items: Sequence[Item], count: int, tick: Callable[[], None]
) -> Outcomes[Item]:
    """`tick` is called several times a second; raising from it stops the workers at once."""
    crashed = []
    with _workers(count) as workers, closing(_run(workers, function, items, tick)) as outcomes:
        for item, value in outcomes:
            if isinstance(value, BrokenProcessPool):
                crashed.append(item)
            else:
                yield item, value
    # A worker that ran out of memory beside others may do well alone.
    with _workers(1) as workers:
        for item, value in _run(workers, function, crashed, tick):
            yield item, WorkerDiedError() if isinstance(value, BrokenProcessPool) else value


def run_on_cluster(
    function: Callable[[Item], Any], items: Sequence[Item], address: str, tick: Callable[[], None]
) -> Outcomes[Item]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install distributed"
        ) from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address."
        ) from None
    with client:
        # Two items a thread keep the cluster busy, and only so many results wait in memory.
        slots = [client.get_executor(pure=False)] * max(16, 2 * sum(client.nthreads().values()))

        def check_cluster() -> None:
            if client.status != "running":
                raise InputError(
                    f"The Dask scheduler at {address} has gone. Finished cases are kept: "
                    "start it and run the batch again."
                )
            tick()

        for item, value in _run(slots, function, items, check_cluster):
            yield item, WorkerDiedError() if isinstance(value, KilledWorker) else value


def _run(
    slots: Sequence[Executor],
    function: Callable[[Item], Any],
    items: Sequence[Item],
    tick: Callable[[], None],
) -> Outcomes[Item]:
    waiting = deque(items)
    running: dict[Future[Any], tuple[Executor, Item]] = {}

    def feed(slot: Executor) -> None:
        tick()
        if waiting:
            item = waiting.popleft()
            running[slot.submit(function, item)] = slot, item

    for slot in slots:
        feed(slot)
    while running:
        tick()
        for future in wait(running, _TICK_SECONDS, FIRST_COMPLETED).done:
            slot, item = running.pop(future)
            feed(slot)
            try:
                value = future.result()
            except Exception as error:
                value = error
            yield item, value


class _Worker(Executor):
    """A pool of one process, so that a crash breaks one item only. It restarts when needed."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._context = multiprocessing.get_context("spawn")
        self._lifeline, self._held = self._context.Pipe(duplex=False)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._pool:
            with suppress(BrokenProcessPool):
                return self._pool.submit(function, *args, **kwargs)
            self._pool.shutdown()
        with one_thread():
            self._pool = ProcessPoolExecutor(1, self._context, _serve_until, (self._lifeline,))
            return self._pool.submit(function, *args, **kwargs)

    def stop(self) -> None:
        self._held.close()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._lifeline.close()


@contextmanager
def _workers(count: int) -> Iterator[list[_Worker]]:
    workers = [_Worker() for _ in range(count)]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.stop()


def _serve_until(lifeline: Any) -> None:
    """End this worker when its parent closes the pipe or is killed, even in the midst of a case."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to handle.
    threading.Thread(target=watch, daemon=True).start()
