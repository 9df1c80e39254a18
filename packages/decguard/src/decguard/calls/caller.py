"""The engine's one way to a backend.

Each batch of queries goes the same way. Rotations are spelt out, and equal requests become one.
Those in the journal or the cache are taken from there. The rest go to a sender, as many at a time
as the budget is sure to cover, and each result is written down as it arrives.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import astuple, dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Protocol, Self, TypeVar, cast

from decguard.backends.base import DEFAULT_TOLERANCE, Backend, CallCounts, RunStopped
from decguard.backends.chat import author_settings
from decguard.backends.registry import bind_backend
from decguard.backends.server import EndpointSettings, RemoteBackend
from decguard.calls.answers import Translator, average, make_answer, rotate
from decguard.calls.cache import Result, digest
from decguard.calls.journal import Journal, Key, RecentResults
from decguard.calls.senders import (
    Connect,
    CountingSender,
    LocalSender,
    RemoteSender,
    Sender,
    TextSender,
)
from decguard.calls.staleness import CacheCheck
from decguard.decision import Answer, Author, CallError, Decision, Query
from fuzzcore.errors import UserError
from fuzzcore.events import Listener, Notice, ignore
from fuzzcore.text import plural

if TYPE_CHECKING:
    from decguard.calls.remote import RemoteRunner

_MOST_PARAPHRASES = 20
_MOST_PROGRESS_STEPS = 500
Item = TypeVar("Item")
# Takes the share of a batch that is done, from 0 to 1.
OnProgress = Callable[[float], None]


@dataclass(frozen=True, slots=True)
class CallOptions:
    concurrency: int = 4
    tolerance: float = DEFAULT_TOLERANCE
    healthcheck: bool = True
    # Where answers are written as they arrive. None: the run cannot be resumed.
    journal: Path | None = None
    resume: bool = False
    cache: Path | None = None
    max_calls: int | None = None
    scheduler: str | None = None
    # Count the calls, make none, and give every query the same made-up answer.
    dry_run: bool = False


class Asker(Protocol):
    """A caller, or something that stands before one, such as a search's budget."""

    backend: Backend
    decision: Decision

    def ask(
        self, queries: Sequence[Query], on_progress: OnProgress | None = None
    ) -> list[Answer | CallError]: ...

    def complete(self, author: Author, prompts: Sequence[str]) -> list[str | CallError]: ...


class Caller:
    """A context manager. Leaving it without an error ends the run and removes its journal."""

    def __init__(
        self,
        backend: Backend,
        decision: Decision,
        options: CallOptions | None = None,
        listener: Listener = ignore,
    ) -> None:
        bind_backend(backend, decision)
        self.backend = backend
        self.counts = CallCounts()
        self.decision = decision
        self._options = options or CallOptions()
        self._listener = listener
        self._plain = decision.as_listed
        self._stack = ExitStack()
        self._journal: Journal | None = None
        self._cache_check: CacheCheck | None = None
        self._writers: dict[Author, Sender[str]] = {}

    def __enter__(self) -> Self:
        try:
            self._known = self._open_journal() or RecentResults(self.counts)
            self._sender = self._open_sender()
            if self._options.healthcheck:
                self._sender.check_health()
        except BaseException as error:
            self.__exit__(type(error), error, error.__traceback__)
            raise
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            self._stack.__exit__(kind, error, traceback)
        except UserError as translated:
            error = translated
            raise
        finally:
            self._close_journal(error)

    def ask(
        self, queries: Sequence[Query], on_progress: OnProgress | None = None
    ) -> list[Answer | CallError]:
        """One result for each query, in order. Equal queries share one Answer object."""
        rotated = [] if self.backend.settings.rotations == 1 else list(map(self._rotated, queries))
        asked = list(chain.from_iterable(rotated)) or queries
        settled = self._results(list(map(self._key, asked)), asked, self._sender, on_progress)
        if self._options.dry_run:
            # Known answers beside made-up ones would look like violations, and be shrunk.
            return list(map(self._even_answer, queries))
        results = cast(list[Answer | CallError], settled)
        if not rotated:
            return results
        remaining = iter(results)
        return [average(list(islice(remaining, len(turns)))) for turns in rotated]

    def make_no_extra_calls(self) -> None:
        """From now on, checking the cache takes no more calls than the cache saves."""
        if self._cache_check:
            self._cache_check.must_pay_its_way = True

    def rotations(self, query: Query) -> int:
        """How many requests the answer to this query is the mean of."""
        return self.backend.rotation_count(max(1, len((query.decision or self.decision).movable)))

    def _rotated(self, query: Query) -> list[Query]:
        return rotate(query, query.decision or self.decision, self.rotations(query))

    @contextmanager
    def meanwhile(self, steps: Iterator[object]) -> Iterator[None]:
        """Advance `steps` while `ask` waits for a server. Some or all may be left undone.

        A reply that arrives during a step waits for it, and that counts as the model's latency.
        So each step must take well under a millisecond, and may make no call.
        """
        self._sender.use_waits_for(steps)
        try:
            yield
        finally:
            self._sender.use_waits_for(None)

    def complete(self, author: Author, prompts: Sequence[str]) -> list[str | CallError]:
        """What an OpenAI-compatible chat model writes for each prompt. Paid for like answers."""
        if author not in self._writers:
            self._writers[author] = self._open_writer(author)
        written_by = author.url, author.model, author.system, author.temperature
        keys: list[Key] = [(None, *written_by, prompt) for prompt in prompts]
        results = self._results(keys, prompts, self._writers[author])
        return cast(list[str | CallError], results)

    def _results(
        self,
        keys: Sequence[Key],
        items: Sequence[Item],
        sender: Sender[Item],
        on_progress: OnProgress | None = None,
    ) -> list[Result]:
        """The result of each item. Of those that share a key, the first stands for all."""
        unique: dict[Key, Item] = {}
        for key, item in zip(keys, items, strict=True):
            unique.setdefault(key, item)
        self.counts.deduplicated += len(keys) - len(unique)
        trusted: Iterable[Key] = unique
        if self._cache_check and sender is self._sender:
            distrusted = self._cache_check.distrusted(
                list(unique), lambda asked: self._ask_afresh(asked, unique, sender)
            )
            trusted = (key for key in unique if key not in distrusted)
        results = self._known.recall(trusted)
        for key, result in results.items():
            if not isinstance(result, CallError):
                sender.note_answered_before(unique[key])
                break
        missing = [key for key in unique if key not in results] if results else list(unique)

        progress_step = 1 + len(unique) // _MOST_PROGRESS_STEPS

        def deliver(index: int, result: Result) -> None:
            key = sending[index]
            results[key] = result
            self._known.remember(key, result)
            self.counts.made += 1
            if on_progress and len(results) % progress_step == 0:
                on_progress(len(results) / len(unique))

        while missing:
            affordable = self._affordable(len(missing), sender.cost)
            sending, missing = missing[:affordable], missing[affordable:]
            sender.send([unique[key] for key in sending], deliver)
        return [results[key] for key in keys]

    def _ask_afresh(
        self, asked: Sequence[tuple[Key, int]], items: dict[Key, Item], sender: Sender[Item]
    ) -> list[Result]:
        keys = [(("cache", turn), *key[1:]) for key, turn in asked]
        return self._results(keys, [items[key] for key, _ in asked], sender)

    def _affordable(self, wanted: int, cost: int) -> int:
        budget = self._options.max_calls
        if budget is None or self._options.dry_run:
            return wanted
        affordable = (budget - self.counts.made) // cost
        if affordable <= 0:
            made = plural(self.counts.made, "call")
            dear = f" (one answer can take {cost})" if cost > 1 else ""
            raise RunStopped(
                f"stopped at the budget of --max-calls {budget} after {made}{dear}; "
                "the run is unfinished and has no verdict"
            )
        return affordable

    def _key(self, query: Query) -> Key:
        shown, own = query.presentation, query.decision
        key = (
            None if query.fresh is None else (query.fresh, query.id),
            # In a tuple, so that an object is not taken for the text that spells it.
            query.input if isinstance(query.input, str) else (json.dumps(query.input),),
            None if shown == (own.as_listed if own else self._plain) else shown,
            query.prompt_format,
        )
        return (*key, own.labels, own.option_descriptions) if own else key

    def _open_journal(self) -> Journal | None:
        options = self._options
        must_last = options.resume or options.cache or options.max_calls is not None
        if self.backend.is_free and not must_last:
            return None
        answered_by = json.dumps(self.backend.identity(), sort_keys=True, default=str)
        self._journal = Journal(
            digest(answered_by, astuple(self.decision), options.tolerance).hex(),
            self.counts,
            self._listener,
            path=options.journal,
            cache=options.cache,
            resume=options.resume,
            dry_run=options.dry_run,
        )
        if options.cache and not options.dry_run:
            self._cache_check = CacheCheck(self._journal, self.backend, self._listener)
        return self._journal

    def _open_sender(self) -> Sender[Query]:
        backend, options = self.backend, self._options
        if options.scheduler is not None and isinstance(backend, RemoteBackend):
            raise UserError(
                f"--scheduler is for models that run locally, and backend {backend.name!r} is a "
                "server; raise --max-concurrency instead"
            )
        if options.dry_run:
            return self._open_counter()
        translator = Translator(self.decision, options.tolerance)
        if isinstance(backend, RemoteBackend):
            connect = self._connector(backend.settings, f"backend {backend.name!r}")
            return RemoteSender(backend, translator, connect)
        return LocalSender(backend, translator, options.concurrency, options.scheduler, self._stack)

    def _open_counter(self) -> Sender[Query]:
        usual, most = self.backend.usual_requests_per_answer, self.backend.requests_per_answer
        if most > usual:
            times = most // usual
            self._listener(Notice(f"a server that gives one vote a call needs {times}× as many"))
        return CountingSender(self._even_answer, usual, self.counts)

    def _open_writer(self, author: Author) -> Sender[str]:
        if self._options.dry_run:
            return CountingSender(_made_up_paraphrases, 1, self.counts)
        settings = author_settings(author)
        return TextSender(author, settings, self._connector(settings, "the paraphrase model"))

    def _connector(self, settings: EndpointSettings, owner: str) -> Connect:
        @cache
        def connect() -> "RemoteRunner":
            from decguard.calls.remote import RemoteRunner

            at_once = self._options.concurrency
            runner = RemoteRunner(settings, owner, at_once, self.counts, self._listener)
            return self._stack.enter_context(closing(runner))

        return connect

    def _even_answer(self, query: Query) -> Answer:
        labels = (query.decision or self.decision).labels
        return make_answer(labels, [1 / len(labels)] * len(labels), 0.0, {})

    def _close_journal(self, error: BaseException | None) -> None:
        """Close the journal, and tell whoever stopped the run how to go on."""
        if self._journal is None:
            return
        kept = self._journal.close(finished=error is None)
        if kept:
            advice = (
                f"The journal {self._journal.path} keeps {plural(kept, 'answer')}. "
                "To go on, run the same command with --resume."
            )
        elif isinstance(error, RunStopped):
            advice = "Nothing was judged. Once that is mended, run the same command again."
        else:
            return
        if isinstance(error, UserError):
            error.args = (f"{error}\n{advice}",)
        elif error is not None:
            error.add_note(advice)


def _made_up_paraphrases(prompt: str) -> str:
    """Distinct, as real ones would be, so that a dry run counts a call for each."""
    return json.dumps([f"{prompt} ({number})" for number in range(_MOST_PARAPHRASES)])
