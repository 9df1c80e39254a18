"""A replay as terminal text, and as the view for the other formats."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from decguard.report.render import wording
from decguard.report.render.edits import describe_request
from decguard.report.schema import Example, Replay, ReplayOutcome
from fuzzcore.render import terminal
from fuzzcore.render.view import Cause, Check, DiffLine, Span, View
from fuzzcore.text import plural, visible

_MOST_IN_TEXT = 10
# When not all can be shown, a taste is enough.
_MOST_OF_MANY = 5
_MOST_IN_VIEW = 200
_VERDICTS = {"pass": "no failure reproduced", "fail": "at least one failure reproduced"}
_REGENERATED = {True: "yes", False: "NO", None: "n/a (stored text used)"}


@dataclass(slots=True)
class _Digest:
    replayed: Counter[str] = field(default_factory=Counter)
    reproduced: Counter[str] = field(default_factory=Counter)
    not_regenerated: int = 0
    # The first few, those that reproduced before the others.
    shown: list[ReplayOutcome] = field(default_factory=list)

    def count(self) -> str:
        failures = plural(self.replayed.total(), "failure")
        strays = self.not_regenerated
        note = f" · {strays:,} not regenerated from the seed" if strays else ""
        return f"{self.reproduced.total():,} of {failures} reproduced{note}"

    def by_property(self) -> Iterator[tuple[str, str]]:
        for name, count in self.replayed.items():
            yield name, f"{self.reproduced[name]:,} of {count:,} reproduced"


def render_replay(replay: Replay) -> str:
    total = len(replay.outcomes)
    digest = _digest(replay, _MOST_IN_TEXT if total <= _MOST_IN_TEXT else _MOST_OF_MANY)
    lines = [visible(f"{wording.PRODUCT} · {_title(replay)} · {total} case(s)")]
    lines += terminal.fact_lines(_facts(replay), 9)
    for outcome in digest.shown:
        lines += ["", *map(visible, _outcome_lines(replay, outcome))]
    if total > len(digest.shown):
        lines += [
            "",
            f"  … and {total - len(digest.shown):,} more (`--id` shows one, `-f json` all)",
        ]
        lines += terminal.fact_lines(digest.by_property(), 20, indent=4)
    lines += ["", digest.count(), f"{terminal.status(replay.status)}: {_VERDICTS[replay.status]}"]
    return "\n".join(lines)


def replay_view(replay: Replay) -> View:
    digest = _digest(replay, _MOST_IN_VIEW)
    return View(
        tool="decguard",
        title=_title(replay),
        status=replay.status,
        verdict=f"{digest.count()}.",
        facts=list(_facts(replay)),
        notices=replay.notices,
        causes=[_cause(replay, outcome) for outcome in digest.shown if outcome.reproduced],
        checks=[
            Check(name, "fail" if digest.reproduced[name] else "pass", text)
            for name, text in digest.by_property()
        ],
    )


def _digest(replay: Replay, room: int) -> _Digest:
    digest = _Digest()
    holding: list[ReplayOutcome] = []
    for outcome in replay.outcomes:
        digest.replayed[outcome.property] += 1
        digest.reproduced[outcome.property] += outcome.reproduced
        digest.not_regenerated += outcome.regenerated is False
        kept = digest.shown if outcome.reproduced else holding
        if len(kept) < room:
            kept.append(outcome)
    digest.shown = (digest.shown + holding)[:room]
    return digest


def _title(replay: Replay) -> str:
    return f"replay {replay.source}" if replay.source else "replay"


def _facts(replay: Replay) -> Iterator[tuple[str, str]]:
    backend = replay.backend
    if backend.model == backend.provider:  # A mock with no model of its own is named after itself.
        backend = backend.model_copy(update={"model": None})
    yield "backend", wording.backend(backend)
    changed = " (changed since the report was written)" if replay.contract_changed else ""
    yield "contract", f"{replay.contract_path or '(in memory)'}{changed}"
    if replay.calls:
        yield "calls", wording.calls(replay.calls)


def _outcome_lines(replay: Replay, outcome: ReplayOutcome) -> Iterator[str]:
    verdict = "REPRODUCED" if outcome.reproduced else "not reproduced"
    if outcome.original_error and not outcome.examples:
        verdict = "not judged"
    yield f"  {outcome.id}: {verdict} · regenerated from seed: {_REGENERATED[outcome.regenerated]}"
    if outcome.original_error:
        yield f"    original: {outcome.original_error}"
    for example in outcome.examples:
        yield f"    {example.kind}: {_sent(replay, outcome, example)}"
        yield f"      {_judgement(example)}"


def _sent(replay: Replay, outcome: ReplayOutcome, example: Example) -> str:
    labels = example.labels or replay.labels_of(outcome)
    return describe_request(example.original or outcome.input, example, labels)


def _judgement(example: Example) -> str:
    if example.error is not None:
        return str(example.error)
    return "; ".join(example.violations) or "holds now"


def _cause(replay: Replay, outcome: ReplayOutcome) -> Cause:
    sent = [_sent(replay, outcome, each) for each in outcome.examples]
    return Cause(
        title=outcome.id,
        group=outcome.property,
        count=1,
        status="fail",
        example=[DiffLine("+", [Span(line)]) for line in sent],
        facts=[(example.kind, _judgement(example)) for example in outcome.examples],
    )
