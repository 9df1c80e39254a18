"""The records of which a run has one for each case or pair, and the arrays that hold them.

There may be millions, so they are dataclasses, and their arrays live on disk.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, Generic, Literal, TypeVar

from decguard.decision import Answer, CallError, Case, Decision, Input, Presentation
from fuzzcore.reports.records import Minimization
from fuzzcore.reports.spool import Spool, SpooledArray, StoredArray
from fuzzcore.shrink import StopReason


@dataclass(slots=True)
class CaseResult:
    """A case of the data set, with its answer or the reason why it has none."""

    case_id: str
    input: Input
    expected: str | None
    metadata: dict[str, Any]
    result: Answer | None
    error: CallError | None
    # The case's own options as listed, without the fixed ones.
    options: tuple[str, ...] = ()
    option_descriptions: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, case: Case, outcome: Answer | CallError) -> "CaseResult":
        answer, error = (None, outcome) if isinstance(outcome, CallError) else (outcome, None)
        own = case.options, case.option_descriptions
        return cls(case.id, case.input, case.expected, case.metadata, answer, error, *own)

    def as_case(self) -> Case:
        own = self.options, self.option_descriptions
        return Case(self.case_id, self.input, self.expected, self.metadata, *own)

    def cut_to(self, content: Input, options: tuple[str, ...], pair_id: str) -> Case:
        """The original of a pair's core: what is left of this case's input and own options."""
        described = dict(zip(self.options, self.option_descriptions, strict=False))
        descriptions = tuple(described[each] for each in options if described)
        return Case(f"{pair_id}/core", content, self.expected, self.metadata, options, descriptions)

    def labels(self, decision: Decision) -> tuple[str, ...]:
        """What the case could be answered with, as listed. `decision` is the run's."""
        return decision.for_case(self.as_case()).labels if self.options else decision.labels

    def miss(self) -> "Miss | None":
        case_id, expected, answer = self.case_id, self.expected, self.result
        if self.error is not None:
            return Miss(case_id, "error", self.input, expected, None, None, str(self.error))
        if answer is None or expected in (None, answer.selected):
            return None
        selected, confidence = answer.selected, answer.confidence
        return Miss(case_id, "mismatch", self.input, expected, selected, confidence, None)


@dataclass(slots=True)
class Miss:
    """A case that got a wrong answer or none."""

    case_id: str
    kind: Literal["mismatch", "error"]
    input: Input
    expected: str | None
    selected: str | None
    confidence: float | None
    error: str | None


@dataclass(slots=True)
class Comparison:
    """How an answer moved. After an inversion, the later answer's labels are swapped first."""

    tv_distance: float
    js_divergence: float
    max_abs_delta: float
    confidence_delta: float
    selected_before: str
    selected_after: str
    flipped: bool
    rank_changed: bool
    # Of a score's expected level or, in a directional relation, of the watched probability.
    level_delta: float | None


@dataclass(slots=True)
class Confirmation:
    """A suspected change, measured again on fresh calls. The pair's `result` is their mean."""

    # The mean of as many fresh answers to the original.
    original: Answer
    calls: int
    # The change in standard errors, in the direction that was suspected.
    z: float


@dataclass(slots=True)
class Reduced:
    """The simplest transformation found that fails as its pair does."""

    steps: list[dict[str, Any]]
    input: Input
    presentation: Presentation | None
    result: Answer
    comparison: Comparison
    violations: list[str]
    backend_calls: int = 0
    stopped: StopReason | None = None
    prompt_format: str | None = None
    confirmation: Confirmation | None = None
    steps_accepted: int | None = None

    def minimization(self) -> Minimization | None:
        """None in the report of a release that did not record all of it."""
        if self.stopped is None or self.steps_accepted is None:
            return None
        return Minimization(
            steps_attempted=self.backend_calls,
            steps_accepted=self.steps_accepted,
            stopped=self.stopped,
        )


@dataclass(slots=True)
class Core:
    """A failing pair, cut to the words that it needs. Its case's label may no longer hold."""

    original: Input
    transformed: Input
    original_result: Answer
    result: Answer
    presentation: Presentation | None = None
    # What is left of the case's own options.
    options: tuple[str, ...] = ()
    prompt_format: str | None = None

    @property
    def input(self) -> Input:
        return self.transformed


@dataclass(slots=True)
class Pair:
    """One transformation of a case, and how its answer compares with the original's."""

    id: str
    property: str
    case_id: str
    sample: int
    steps: list[dict[str, Any]]
    provenance: dict[str, Any]
    input: Input
    presentation: Presentation | None
    result: Answer | None = None
    error: CallError | None = None
    comparison: Comparison | None = None
    violations: list[str] = field(default_factory=list)
    reduced: Reduced | None = None
    prompt_format: str | None = None
    confirmation: Confirmation | None = None

    def before(self, case: CaseResult) -> Answer | None:
        """The answer to the original that this pair, and its reduced form, were held against."""
        return self.confirmation.original if self.confirmation else case.result

    def fails(self) -> bool:
        """Whether there is something to replay: a violation, or an error of the pair's own."""
        return bool(self.violations) if self.error is None else self.error.kind != "original_error"


@dataclass(slots=True)
class Skipped:
    """A case that a property could not transform."""

    property: str
    case_id: str
    reason: str


class Results(SpooledArray[CaseResult]):
    """Every case, in the data set's order."""

    item = CaseResult

    def __init__(self) -> None:
        super().__init__()
        self._offsets: dict[str, int] = {}
        self._last: CaseResult | None = None

    def append(self, record: CaseResult, line: bytes = b"") -> int:
        offset = self._offsets[record.case_id] = super().append(record, line)
        return offset

    def __contains__(self, case_id: object) -> bool:
        return case_id in self._offsets

    def ids(self) -> Iterator[str]:
        return iter(self._offsets)

    def has_duplicates(self) -> bool:
        return len(self._offsets) < len(self)

    def get(self, case_id: str) -> CaseResult:
        """Raises `KeyError` for an id that is not `in` the results."""
        # The pairs of a case come together, so each case is mostly asked for several times running.
        if self._last is None or self._last.case_id != case_id:
            self._last = self.read(self._offsets[case_id])
        return self._last


class Misses(SpooledArray[Miss]):
    """The cases that got a wrong answer or none, in the data set's order."""

    item = Miss


_T = TypeVar("_T", Pair, Skipped)


class _ByProperty(StoredArray, Generic[_T]):
    """Records by property, and then in the data set's order."""

    def __init__(self, properties: Iterable[str] = ()) -> None:
        self._spools: dict[str, Spool[_T]] = defaultdict(partial(Spool, self.item))
        self._spools.update({name: Spool(self.item) for name in properties})

    def append(self, record: _T, line: bytes = b"") -> int:
        return self._spools[record.property].append(record, line)

    def properties(self) -> list[str]:
        return list(self._spools)

    def of(self, name: str) -> Iterator[_T]:
        return iter(self._spools.get(name, ()))

    def blocks(self) -> Iterator[bytes]:
        return chain.from_iterable(spool.blocks() for spool in self._spools.values())

    def __iter__(self) -> Iterator[_T]:
        return chain.from_iterable(self._spools.values())

    def __len__(self) -> int:
        return sum(map(len, self._spools.values()))


class SkippedCases(_ByProperty[Skipped]):
    item = Skipped


class Pairs(_ByProperty[Pair]):
    item = Pair

    def __init__(self, properties: Iterable[str] = ()) -> None:
        super().__init__(properties)
        self._failing: dict[str, array[int]] = {}

    def append(self, record: Pair, line: bytes = b"") -> int:
        offset = self._spools[record.property].append(record, line)
        if record.fails():
            self._failing.setdefault(record.property, array("q")).append(offset)
        return offset

    def failing(self, name: str | None = None) -> Iterator[Pair]:
        """The pairs that fail, of one property or of all."""
        for each, spool in self._spools.items():
            if name is None or name == each:
                yield from map(spool.read, self._failing.get(each, ()))

    def count_failing(self) -> int:
        return sum(map(len, self._failing.values()))

    def with_cases(
        self, results: Results, name: str | None = None, *, failing: bool = False
    ) -> Iterator[tuple[CaseResult, Pair]]:
        """The pairs of one property or of all, each with its case."""
        for pair in self.failing(name) if failing else self.of(name) if name else self:
            yield results.get(pair.case_id), pair
