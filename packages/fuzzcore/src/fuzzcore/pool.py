"""The one seam through which work runs: inline, on local workers or on a Dask cluster."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, ParamSpec, TypeVar

from fuzzcore.errors import UserError

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

_CONNECT_TIMEOUT_S = 10
_WATCH_EVERY_S = 0.5


def open_executor(
    workers: int, scheduler: str | None = None, *, threads: bool = False
) -> AbstractContextManager[Executor]:
    """Use `threads` for work that waits on other programs; else tasks must be picklable."""
    if scheduler is not None:
        return _cluster(scheduler)
    return nullcontext(_Inline()) if workers <= 1 else _local(workers, threads)


def map_ordered(
    executor: Executor, function: Callable[[T], R], items: Iterable[T], in_flight: int
) -> Iterator[R]:
    """Results in the order of `items`, with at most `in_flight` of them held at once."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            while pending and (len(pending) >= in_flight or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise UserError("a worker process died, perhaps out of memory; use fewer") from error
    finally:
        for future in pending:
            future.cancel()


def map_grouped(
    work: Callable[[list[T]], Iterable[R]], items: Sequence[T], kind: Callable[[T], str]
) -> list[R]:
    """Results in the order of `items`, which `work` is given one kind after another.

    Items of a kind run the same code, which then stays in the processor's caches.
    """
    places = sorted(range(len(items)), key=lambda place: kind(items[place]))
    results = dict(zip(places, work([items[place] for place in places]), strict=True))
    return [results[place] for place in range(len(items))]


class _Inline(Executor):
    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        future: Future[R] = Future()
        future.set_result(function(*args, **kwargs))
        return future


@contextmanager
def _local(workers: int, threads: bool) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

    executor: Executor = (
        ThreadPoolExecutor(workers)
        if threads
        else ProcessPoolExecutor(workers, initializer=_leave_interrupts_to_parent)
    )
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise UserError("--scheduler needs the dask extra: pip install '.[dask]'") from error
    from concurrent.futures import CancelledError

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"--scheduler {address}: no Dask scheduler answers there") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_S)
        except TimeoutError as error:
            raise UserError(f"--scheduler {address}: the cluster has no workers") from error
        try:
            # Not pure: asking the same thing twice is how flakiness and noise are measured.
            with _watching_workers(client) as deserted:
                yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            cause = "has no workers left" if deserted.is_set() else f"lost a batch: {error}"
            raise UserError(f"--scheduler {address}: the cluster {cause}") from error


@contextmanager
def _watching_workers(client: Any) -> Iterator[threading.Event]:
    """Dask waits for ever for a new worker. Give one time to come back, then cancel the work."""
    from distributed import Future as ClusterFuture

    deserted, ended = threading.Event(), threading.Event()

    def watch() -> None:
        empty_for_s = 0.0
        while not ended.wait(_WATCH_EVERY_S):
            with suppress(OSError):  # A lost scheduler cancels the work by itself.
                empty_for_s = 0.0 if client.nthreads() else empty_for_s + _WATCH_EVERY_S
                if empty_for_s >= _CONNECT_TIMEOUT_S:
                    deserted.set()
                    client.cancel([ClusterFuture(key, client) for key in list(client.futures)])

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield deserted
    finally:
        ended.set()
        watcher.join(_CONNECT_TIMEOUT_S)
