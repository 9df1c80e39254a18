"""Cuts the example of each cause down to its core: the few words on which the edit still matters.

Shrinking a pair leaves its input whole, and a ticket of 300 words hides the 20 that count. So the
original and its edited twin are held as one list of pieces, each either shared or an edit. Dropping
a shared piece drops it from both, and the two texts go on differing by the edit alone. Sentences go
first, then words, then the fields of an object, then the options of a case that has its own.

A cut is kept if both texts keep their selected answers, the pair still fails, and neither answer
has decayed into a tie. Without the last rule every core would end as an empty text between two
equal options, which any edit tips.
"""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from typing import Any

from msgspec import Struct, structs

from decguard.backends.registry import check_case
from decguard.calls.caller import Asker
from decguard.decision import Answer, CallError, Input, Query
from decguard.engine.examiner import Examiner, Trial
from decguard.judging.comparison import Judge
from decguard.judging.facts import PropertyFacts, RunFacts
from decguard.judging.records import Core
from decguard.properties.base import AnyProperty
from decguard.properties.edits import Editing, Replacement, Rewriting, Textual, differences
from decguard.report.causes import CauseTally, Failure, PropertyFailures
from fuzzcore.errors import UserError
from fuzzcore.shrink import (
    ERRORED,
    INVALID,
    PASSED,
    Complexity,
    Outcome,
    Problem,
    halving_pass,
    minimize_all,
)

# Chinese and Japanese put no space around a word, so each character counts as one.
_WIDE = "\u3000-\u9fff\uff00-\uffef"
_WORD = re.compile(rf"[{_WIDE}]|[^\s{_WIDE}]+")
_SENTENCE = re.compile(r"\S[^.!?。！？\n]{0,2000}(?:[.!?。！？]+|\S*)")
# Past this length only sentences are dropped, since no budget would reach far among the words.
_LONGEST_CUT_BY_WORDS = 20_000
# An answer has decayed when its lead over the next option is under half of this, or of what it was.
_CLEAR_LEAD = 0.1
MOST_CORES = 25
_STILL_FAILS = Outcome.failed("same")

# What the original has and what its twin has in its place. None stands where something was cut.
_Piece = tuple[str, str] | None


class _Cut(Struct, frozen=True):
    """What is left of a pair."""

    # By the key of each text in an object input, or under "" for a plain text.
    texts: tuple[tuple[str, tuple[_Piece, ...]], ...]
    # The keys that are kept of an object, and the options that are kept of a case's own.
    keys: tuple[str, ...]
    options: tuple[str, ...]


# A text's number, a piece's number in it, and a stretch of that piece.
_Stretch = tuple[int, int, int, int]


@dataclass(slots=True)
class _Cutting:
    """A cause's worst failure while it is being cut."""

    failure: Failure
    source: AnyProperty
    judge: Judge
    before: Answer
    after: Answer
    core: Core | None = None

    def start(self) -> _Cut:
        original, twin = _fields(self.failure.case.input), _fields(self.failure.smallest.input)
        texts = [
            (key, _pieces(text, self._edits(text, twin[key])))
            for key, text in original.items()
            if isinstance(text, str) and isinstance(twin.get(key), str)
        ]
        return _Cut(tuple(texts), tuple(original), self.failure.case.options)

    def _edits(self, text: str, twin: str) -> Iterable[Replacement]:
        if text == twin:
            return ()
        if isinstance(self.source, Textual):
            steps = self.source.load_steps(self.failure.smallest.steps)
            return self.source.replacements(text, steps)
        # Half of a value that was set, as "Kingdom" of "United Kingdom", is another value.
        is_reworded = isinstance(self.source, Rewriting)
        return differences(text, twin) if is_reworded else [(0, len(text), twin)]

    def problem(self, attempts: int) -> Problem[_Cut]:
        # Any subset of such edits keeps the meaning, so an edited word may go like any other.
        drop = partial(_drop_text, drops_edits=isinstance(self.source, Editing))
        original, twin = _fields(self.failure.case.input), _fields(self.failure.smallest.input)
        edited = {key for key in original if repr(original[key]) != repr(twin.get(key))}
        shown = self.failure.smallest.presentation or ()
        needed = {self.before.selected, self.after.selected, self.judge.limits.label or ""}
        needed.update(label for text, label in shown if text != label)
        passes = [partial(drop, _SENTENCE), partial(drop, _WORD)]
        passes += [partial(_drop_names, "keys", edited), partial(_drop_names, "options", needed)]
        return Problem(self.start(), passes, _complexity, attempts, _STILL_FAILS)

    def queries(self, cut: _Cut, asker: Asker) -> tuple[Query, Query] | None:
        """For the original and its twin. None if they would show nothing, or fit no prompt."""
        whole, form = self.failure.case, self.failure.smallest
        original, twin = _inputs(whole.input, form.input, cut)
        case = whole.cut_to(original, cut.options, self.failure.pair.id)
        decision = asker.decision.for_case(case)
        shown = form.presentation and tuple(p for p in form.presentation if p[1] in decision.labels)
        is_same = repr(original) == repr(twin) and shown in (None, decision.as_listed)
        has_text = any(str(value).strip() for value in _fields(original).values())
        has_no_choice = bool(whole.options) and len(cut.options) < 2
        if (is_same and not form.prompt_format) or not has_text or has_no_choice:
            return None
        try:
            check_case(asker.backend, case, asker.decision)
        except UserError:
            return None
        first = Query.of(case, asker.decision)
        return first, Query(case.id, twin, shown, form.prompt_format, None, first.decision)

    def conclude(self, cut: _Cut, trial: Trial) -> Outcome:
        if trial.result is None:
            return ERRORED
        before = trial.confirmation.original if trial.confirmation else trial.before
        keeps_both = _keeps(self.before, before) and _keeps(self.after, trial.result)
        if not (trial.violations and keeps_both):
            return PASSED
        # The minimizer proposes only simpler cuts, so it accepts every one that fails.
        sent = trial.query
        self.core = Core(
            trial.original.input,
            sent.input,
            before,
            trial.result,
            sent.presentation,
            cut.options,
            sent.prompt_format,
        )
        return _STILL_FAILS


def worst_causes(
    run: RunFacts, facts: PropertyFacts, properties: Mapping[str, AnyProperty]
) -> list[CauseTally]:
    """Those whose example got an answer, and so can be cut."""
    causes = []
    for name, source in properties.items():
        failures = PropertyFailures(name, source)
        for case, pair in facts.pairs.with_cases(run.results, name, failing=True):
            failures.add(case, pair)
        causes += [cause for cause in failures.causes() if cause.worst.pair.violations]
    return sorted(causes, key=CauseTally.harm, reverse=True)[:MOST_CORES]


def cut_cores(
    causes: Sequence[CauseTally],
    judges: Mapping[str, Judge],
    examiner: Examiner,
    asker: Asker,
    attempts: int,
    on_round: Callable[[int], None] = lambda _: None,
) -> dict[str, Core]:
    """The cores by the id of their pair. Each attempt asks an original, and perhaps its twin."""
    examples = [_example(cause, judges[cause.property]) for cause in causes]
    rounds = 0

    def evaluate(batch: list[tuple[int, _Cut]]) -> list[Outcome]:
        nonlocal rounds
        rounds += 1
        on_round(len(batch))
        asked = {at: both for at, cut in batch if (both := examples[at].queries(cut, asker))}
        answers = examiner.ask([first for first, _ in asked.values()], f"core/{rounds}")
        outcomes, trials = dict.fromkeys(asked, PASSED), {}
        for (at, (original, twin)), answer in zip(asked.items(), answers, strict=True):
            if isinstance(answer, CallError):
                outcomes[at] = ERRORED
            elif _keeps(examples[at].before, answer):
                trials[at] = Trial(twin, examples[at].judge, original, answer)
        examiner.examine(list(trials.values()), f"core/{rounds}/twin")
        return [
            examples[at].conclude(cut, trials[at]) if at in trials else outcomes.get(at, INVALID)
            for at, cut in batch
        ]

    minimize_all([each.problem(attempts) for each in examples], evaluate)
    return {each.failure.pair.id: each.core or _whole(each) for each in examples}


def _example(cause: CauseTally, judge: Judge) -> _Cutting:
    failure = cause.worst
    before, after = failure.pair.before(failure.case), failure.smallest.result
    assert cause.source and before and after
    judge = judge.for_pair(failure.case.expected, failure.smallest.presentation)
    return _Cutting(failure, cause.source.for_case(failure.case.as_case()), judge, before, after)


def _whole(example: _Cutting) -> Core:
    """Where nothing could go."""
    case, form = example.failure.case, example.failure.smallest
    answers = example.before, example.after
    return Core(
        case.input, form.input, *answers, form.presentation, case.options, form.prompt_format
    )


def _keeps(first: Answer, answer: Answer) -> bool:
    enough = min(_lead(first), _CLEAR_LEAD) / 2
    return answer.selected == first.selected and _lead(answer) >= enough


def _lead(answer: Answer) -> float:
    top, second = nlargest(2, answer.probabilities.values())
    return top - second


def _fields(content: Input) -> dict[str, Any]:
    return {"": content} if isinstance(content, str) else content


def _pieces(text: str, edits: Iterable[Replacement]) -> tuple[_Piece, ...]:
    pieces: list[tuple[str, str]] = []
    copied = 0
    for start, end, new in edits:
        pieces += [(text[copied:start],) * 2, (text[start:end], new)]
        copied = end
    return tuple(piece for piece in (*pieces, (text[copied:],) * 2) if any(piece))


def _inputs(original: Input, twin: Input, cut: _Cut) -> Iterator[Input]:
    """What is left of each. A field that only the twin has is the edit, and stays."""
    fields = _fields(original)
    dropped = fields.keys() - set(cut.keys)
    for side, whole in enumerate((original, twin)):
        texts = {key: _joined(pieces, side, fields[key]) for key, pieces in cut.texts}
        kept = {key: texts.get(key, v) for key, v in _fields(whole).items() if key not in dropped}
        yield kept.get("", "") if isinstance(whole, str) else kept


def _joined(pieces: Sequence[_Piece], side: int, whole: str) -> str:
    """One space stands where something was cut, unless the original has none."""
    runs = [""]
    for piece in pieces:
        if piece is None:
            runs[-1] = runs[-1].rstrip()
            runs.append("")
        else:
            runs[-1] += piece[side]
    runs[1:] = map(str.lstrip, runs[1:])
    return (" " if " " in whole or "\n" in whole else "").join(filter(None, runs))


def _complexity(cut: _Cut) -> Complexity:
    kept = (pieces for key, pieces in cut.texts if key in cut.keys)
    characters = sum(len(piece[0]) for pieces in kept for piece in pieces if piece)
    return Complexity({"text": characters, "keys": len(cut.keys), "options": len(cut.options)})


def _drop_names(field: str, needed: set[str], cut: _Cut) -> Generator[_Cut, bool, bool | None]:
    names: tuple[str, ...] = getattr(cut, field)

    def keeping(_: _Cut, kept: tuple[str, ...]) -> _Cut:
        left = tuple(name for name in names if name in needed or name in kept)
        return structs.replace(cut, **{field: left})

    return halving_pass(lambda _: [name for name in names if name not in needed], keeping)(cut)


def _drop_text(
    unit: re.Pattern[str], cut: _Cut, *, drops_edits: bool
) -> Generator[_Cut, bool, bool | None]:
    is_too_long = unit is _WORD and _complexity(cut).counts["text"] > _LONGEST_CUT_BY_WORDS
    stretches = [] if is_too_long else list(_stretches(cut, unit, drops_edits))

    def keeping(_: _Cut, kept: tuple[_Stretch, ...]) -> _Cut:
        dropped: dict[tuple[int, int], list[tuple[int, int]]] = {}
        for text, piece, start, end in sorted(set(stretches) - set(kept)):
            dropped.setdefault((text, piece), []).append((start, end))
        texts = []
        for text, (key, pieces) in enumerate(cut.texts):
            parts = (_without(each, dropped.get((text, at))) for at, each in enumerate(pieces))
            texts.append((key, tuple(part for each in parts for part in each)))
        return structs.replace(cut, texts=tuple(texts))

    return halving_pass(lambda _: stretches, keeping)(cut)


def _stretches(cut: _Cut, unit: re.Pattern[str], drops_edits: bool) -> Iterator[_Stretch]:
    for text, (key, pieces) in enumerate(cut.texts):
        for at, piece in enumerate(pieces if key in cut.keys else ()):
            if piece and piece[0] == piece[1]:
                yield from ((text, at, *found.span()) for found in unit.finditer(piece[0]))
            elif piece and drops_edits and unit is _WORD and piece[0].strip():
                yield text, at, 0, len(piece[0])


def _without(piece: _Piece, spans: Sequence[tuple[int, int]] | None) -> Iterator[_Piece]:
    if piece is None or spans is None:
        yield piece
        return
    text, copied = piece[0], 0
    for start, end in spans:
        if text[copied:start].strip():
            yield (text[copied:start],) * 2
        if copied == 0 or text[copied:start].strip():
            yield None
        copied = end
    if text[copied:]:
        yield (text[copied:],) * 2
