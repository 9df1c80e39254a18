"""Keeps a bounded number of calls in flight to a server, for a caller that is not asynchronous.

Each worker makes one call after another, so any time between its reply and its next request is
lost. Left alone, the event loop would read all the replies that came together, then build all the
next requests, and only then send them. Those would be answered together again, and each would
wait for all the others on every round. So workers take turns: one sends before the next begins,
which spreads the calls out and keeps them so.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from time import thread_time
from typing import Generic, TypeVar

from decguard.backends.background import BackgroundLoop
from decguard.backends.base import BackendError, CallCounts
from decguard.backends.endpoint import Endpoint
from decguard.backends.server import EndpointSettings, Refused, ServerFault
from decguard.calls.outage import Attempt, OutageWatch
from decguard.decision import CallError
from fuzzcore.events import Listener

T = TypeVar("T")
# The case that a call is for, and how to make it.
Job = tuple[str, Callable[[Endpoint], Awaitable[T]]]

# When a run stops, replies that are about to arrive have been paid for and are worth a moment.
_GRACE_S = 1.0
# A reply is read over several rounds of the event loop, and the steps between them count as its
# latency. So they end once they have run over their share of time by more than the slack.
_STEP_SHARE_S = 0.0002
_STEP_SLACK_S = 0.005
_DONE = object()


class RemoteRunner:
    def __init__(
        self,
        settings: EndpointSettings,
        owner: str,
        concurrency: int,
        counts: CallCounts,
        listener: Listener,
    ) -> None:
        async def connect() -> Endpoint:
            return Endpoint(settings, owner, counts, listener)

        self._concurrency = concurrency
        self._loop = BackgroundLoop()
        try:
            self._endpoint = self._loop.run(connect())
        except BaseException:
            self._loop.close()
            raise
        self._watch = OutageWatch(self._endpoint.label, counts, settings.retry_backoff_s)

    def close(self) -> None:
        try:
            self._loop.run(self._endpoint.close())
        finally:
            self._loop.close()

    def check_health(self, url: str) -> None:
        self._loop.run(self._endpoint.check_health(url))

    def note_answered_before(self, job: Job[T]) -> None:
        """A call that an earlier run got an answer to, and so a fair test of the server."""
        self._watch.proven = self._watch.proven or partial(job[1], self._endpoint)

    def run(
        self,
        jobs: Sequence[Job[T]],
        deliver: Callable[[int, T | CallError], None],
        meanwhile: Iterator[object] | None = None,
    ) -> None:
        batch = _Batch(jobs, deliver, self._endpoint, self._watch)
        self._loop.run(batch.run(self._concurrency, meanwhile))


class _Batch(Generic[T]):
    def __init__(
        self,
        jobs: Sequence[Job[T]],
        deliver: Callable[[int, T | CallError], None],
        endpoint: Endpoint,
        watch: OutageWatch,
    ) -> None:
        self._jobs = jobs
        self._deliver = deliver
        self._endpoint = endpoint
        self._watch = watch
        self._waiting = deque(range(len(jobs)))
        self._sent_again: set[int] = set()
        self._is_stopping = False
        self._turn = asyncio.Lock()

    async def run(self, concurrency: int, meanwhile: Iterator[object] | None) -> None:
        while self._waiting:
            await self._run_workers(min(concurrency, len(self._waiting)), meanwhile)
            await self._watch.settle()

    async def _run_workers(self, count: int, meanwhile: Iterator[object] | None) -> None:
        workers = [asyncio.create_task(self._work()) for _ in range(count)]
        if meanwhile:
            workers.append(asyncio.create_task(self._fill_waits(meanwhile, tuple(workers))))
        try:
            done, _ = await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
            for worker in done:
                worker.result()
        except BaseException:
            self._is_stopping = True
            await asyncio.wait(workers, timeout=_GRACE_S)
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            raise

    async def _fill_waits(
        self, steps: Iterator[object], workers: Sequence[asyncio.Task[None]]
    ) -> None:
        """One step for each round of the event loop in which no worker wants its turn."""
        overrun_s = 0.0
        while not (self._is_stopping or all(worker.done() for worker in workers)):
            if not self._turn.locked():
                started = thread_time()
                if next(steps, _DONE) is _DONE:
                    return
                overrun_s = max(0.0, overrun_s + thread_time() - started - _STEP_SHARE_S)
                if overrun_s > _STEP_SLACK_S:
                    return
            await asyncio.sleep(0)

    async def _work(self) -> None:
        while self._waiting and not self._is_stopping:
            if self._watch.has_seen_only_failures:
                # Neighbouring cases are often alike, so look for an answer elsewhere.
                self._waiting.rotate(len(self._waiting) * 2 // 5)
            await self._call(self._waiting.popleft())

    async def _call(self, index: int) -> None:
        case_id, make_call = self._jobs[index]
        call = partial(make_call, self._endpoint)
        attempt = Attempt(case_id, call, partial(self._on_failure, index))
        self._watch.start(attempt)
        outcome: T | CallError
        try:
            outcome = await call()
        except (ServerFault, Refused) as fault:
            await self._watch.failed(attempt, fault)
            return
        except BackendError as error:
            outcome = error.error
        async with self._turn:
            await asyncio.sleep(0)  # The previous worker's request goes out now.
        # Only now, so that the watch never sees this worker with no call in flight.
        self._deliver(index, outcome)
        self._watch.answered(attempt)

    def _on_failure(self, index: int, fault: BackendError, server_was_down: bool) -> None:
        """A case that met a short outage gets another turn, since the error is not the model's."""
        if server_was_down and index not in self._sent_again:
            self._sent_again.add(index)
            self._waiting.append(index)
        else:
            self._deliver(index, fault.error)
