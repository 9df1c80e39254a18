"""The sentences that the terminal and the other formats have in common."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from decguard.decision import Answer, short_option
from decguard.judging.facts import BackendInfo, Calls, Check, Summary
from decguard.judging.metrics import Count, Orders, SliceAccuracy
from decguard.judging.records import CaseResult, Miss
from decguard.judging.search import SEARCH_GATE
from decguard.judging.statistics import Interval
from decguard.report.causes import CauseTally, Failure
from decguard.report.patterns import PositionBias, Slice
from decguard.report.render.search import search_facts
from decguard.report.schema import Report
from fuzzcore.text import plural, shell_command, shorten
from fuzzcore.version import __version__

PRODUCT = f"DecGuard {__version__.partition('+')[0]}"
VERDICTS = {
    "pass": "all gates hold",
    "warn": "requirements hold, some warning gates do not",
    "fail": "at least one requirement does not hold",
}
# Stands in for the report's name when the run stored none.
UNSAVED_REPORT = "report.json"

_MOST_SLICED_FIELDS = 4
_MOST_SLICES = 4
_FLIP_GATES = ("max_flip_rate", "max_right_to_wrong_rate", SEARCH_GATE)
_ONE_WAY = {"monotonic": "level drop", "directional": "move the wrong way"}
_REMEDIES = {
    "label_format": "keep the labels' spelling fixed, or describe each option",
    "irrelevant_context": "send only the text that bears on the decision, or train on padded text",
    "repeated_context": "drop repeated sentences before the call",
    "whitespace": "trim the text and collapse its whitespace before the call",
    "casing": "lower-case the text before the call",
    "unicode": "normalize the text before the call (NFKC, straight quotes)",
    "typos": "correct spelling before the call, or train on misspelt text",
    "punctuation": "normalize punctuation before the call, or train on varied text",
    "substitution": "mask these terms before the call",
    "field_values": "leave this field out of what the model sees, and check for its proxies",
    "monotonic": "train with a monotonic constraint on this field",
    "key_order": "serialize the input with sorted keys",
    "prompt_format": "pin one prompt template, and gate any change to it with `decguard diff`",
}


def number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:.1%}"


def interval(bounds: Interval) -> str:
    return f"95% interval {bounds[0]:.1%} to {bounds[1]:.1%}"


def backend(info: BackendInfo) -> str:
    model = f" · {info.model}" if info.model else ""
    version = f" ({info.model_version})" if info.model_version else ""
    rotations = info.details.get("rotations")
    averaged = f" · mean of {rotations} rotations, each a call" if rotations else ""
    return f"{info.name}: {info.provider}{model}{version}{averaged}"


def calls(counts: Calls) -> str:
    parts = [f"{counts.made} made", f"{counts.saved} saved"]
    if counts.input_tokens is not None:
        parts.append(f"{counts.input_tokens} tokens in")
    if counts.output_tokens is not None:
        parts.append(f"{counts.output_tokens} tokens out")
    return " · ".join(parts)


def measures(report: Report) -> Iterator[tuple[str, str]]:
    """The golden metrics, a line for each kind. A fuzz run judges none, so it shows only counts."""
    metrics = report.metrics
    counts, scores, fit = metrics.counts, metrics.classification, metrics.calibration
    answered = f"{counts.succeeded} decided · {counts.errored} errored"
    yield "Cases", f"{counts.total} total · {answered} · {counts.labeled} labeled"
    if counts.errors_by_kind:
        yield "Errors", " · ".join(f"{n} {kind}" for kind, n in counts.errors_by_kind.items())
    if report.calls:
        yield "Calls", calls(report.calls)
    yield from search_facts(report)
    if report.mode in ("fuzz", "search"):
        return
    if scores.n:
        parts = [number(scores.accuracy)]
        if scores.macro_f1 is not None:
            parts.append(f"macro-F1 {number(scores.macro_f1)}")
        if scores.ordinal_mae is not None:
            parts.append(f"ordinal MAE {number(scores.ordinal_mae)}")
        yield "Accuracy", "   ".join(parts)
        if scores.accuracy_interval:
            yield "Uncertainty", f"accuracy: {interval(scores.accuracy_interval)}"
        losses = _figures({"ECE": fit.ece, "Brier": fit.brier, "NLL": fit.nll})
        yield "Calibration", f"{losses}   ({fit.bins} bins)"
    if chosen := metrics.selective:
        rates = {
            "coverage": chosen.coverage,
            "abstention": chosen.abstention_rate,
            "accuracy": chosen.selective_accuracy,
        }
        yield "Selective", f"confidence >= {chosen.threshold:g}: {_figures(rates)}"
    if (took := metrics.latency).n:
        times = {"mean": took.mean_ms, "p50": took.p50_ms, "p95": took.p95_ms, "max": took.max_ms}
        yield "Latency ms", _figures(times, digits=1)


def orders(metrics: Orders | None) -> Iterator[tuple[str, str]]:
    """What papers on order bias report. A figure that no case went into is left out."""
    if metrics is None:
        return
    if metrics.accuracy_as_listed.n:
        yield "right as listed", _count(metrics.accuracy_as_listed)
    if metrics.accuracy_reordered.n:
        yield "right when reordered", _count(metrics.accuracy_reordered)
        yield "right over all orders", _count(metrics.accuracy_all_orders)
        yield "right in every order", _count(metrics.right_in_every_order)
    if metrics.same_in_every_order.n:
        never = metrics.never_answered
        unanswered = f", {never:,} of them with no answer in any" if never else ""
        yield "same answer in every order", _count(metrics.same_in_every_order) + unanswered
    if places := metrics.recall_by_position:
        recall = [f"{each.position}: {_count(each.all_orders)}" for each in places]
        yield "recall by position", " · ".join(recall)


def slices(accuracies: list[SliceAccuracy]) -> Iterator[tuple[str, str]]:
    """A line for each of the first few fields, with its least accurate values."""
    fields = [(name, list(values)) for name, values in groupby(accuracies, attrgetter("field"))]
    for name, values in fields[:_MOST_SLICED_FIELDS]:
        parts = [
            f"{shorten(each.value, 24) or '(empty)'} {each.right}/{each.n} ({each.accuracy:.0%})"
            for each in values[:_MOST_SLICES]
        ]
        more = len(values) - len(parts)
        yield shorten(name, 20), " · ".join(parts) + (f" · {more} more" if more else "")
    if rest := fields[_MOST_SLICED_FIELDS:]:
        yield "…", f"and {plural(len(rest), 'more field')} (`-f html` shows each)"


def _count(share: Count) -> str:
    return f"{share.count:,} of {share.n:,} ({percent(share.rate)})"


def _figures(values: dict[str, float | None], digits: int = 3) -> str:
    return "   ".join(f"{name} {number(value, digits)}" for name, value in values.items())


def why_none_violate(totals: Summary, checks: Sequence[Check]) -> str | None:
    """Why nothing is violating although a gate on flips does not hold, if that is so."""
    own = {
        gate: check
        for check in checks
        for name, _, gate in [check.gate.rpartition(".")]
        if name == totals.property
    }
    is_broken = any(own[gate].status != "pass" for gate in _FLIP_GATES if gate in own)
    if totals.n_violations or not (totals.n_flips and is_broken):
        return None
    if SEARCH_GATE in own:
        return "flips are counted apart"
    if "max_violation_rate" in own:
        return "the flips stay within the per-pair limits"
    return "only flips are gated"


def summary(totals: Summary, checks: Sequence[Check] = (), *, rates: bool = True) -> str:
    def share(rate: float | None) -> str:
        return f" ({percent(rate)})" if rates else ""

    why = why_none_violate(totals, checks)
    flips = f"flips {totals.n_flips}{share(totals.flip_rate)}"
    if any(check.gate == f"{totals.property}.max_right_to_wrong_rate" for check in checks):
        flips += f", {totals.n_right_to_wrong or 0} right to wrong"
    parts = [
        f"{totals.n_evaluated} compared",
        f"none over a limit ({why})"
        if why
        else f"{totals.n_violations} violating{share(totals.violation_rate)}",
        flips,
        f"max {_ONE_WAY[totals.relation]} {number(totals.max_level_decrease)}"
        if totals.relation in _ONE_WAY
        else f"max TV {number(totals.max_tv_distance)}",
    ]
    if totals.n_errors:
        parts.append(f"{totals.n_errors} errored")
    if totals.n_skipped:
        parts.append(f"{totals.n_skipped} skipped")
    return " · ".join(parts)


def check_message(check: Check) -> str:
    return check.message + (" (warning)" if check.level == "warning" else "")


def check_doubts(check: Check) -> str:
    """What chance and the baseline have to do with a check's status, if anything."""
    notes = []
    if check.baseline is not None:
        notes.append(f"limit: the baseline's {percent(check.baseline)}, plus what chance explains")
    if check.inconclusive:
        notes.append("inconclusive")
    if check.interval and (check.inconclusive or check.status != "pass"):
        notes.append(interval(check.interval))
    if check.inconclusive and check.cases_to_settle:
        notes.append(f"about {plural(check.cases_to_settle, 'case')} would settle it")
    return " · ".join(notes)


def check_in_full(check: Check) -> str:
    return " · ".join(filter(None, (check_message(check), check_doubts(check))))


def misses(report: Report) -> Iterator[tuple[Miss, str]]:
    """The cases with no answer, and those with a wrong one unless this run only fuzzed."""
    for miss in report.failures:
        if miss.error is not None:
            yield miss, miss.error
        elif report.mode in ("test", "all"):
            expected, selected = str(miss.expected), str(miss.selected)
            if report.contract.per_case:
                both = expected, selected
                expected, selected = (f'"{short_option(each, both)}"' for each in both)
            yield miss, f"expected {expected}, got {selected} ({miss.confidence:.2f})"


def extent(cause: CauseTally) -> str:
    flips = [f"{cause.flipped.count:,} flipped"] if cause.flipped.count else []
    if cause.right_to_wrong.count:
        flips.append(f"{cause.right_to_wrong.count:,} from right to wrong")
    return plural(cause.cases.count, "case") + (f" ({', '.join(flips)})" if flips else "")


def _size(case: CaseResult) -> str:
    values = [case.input] if isinstance(case.input, str) else case.input.values()
    size = plural(sum(len(str(value).split()) for value in values), "word")
    if not isinstance(case.input, str):
        size += f" in {plural(len(case.input), 'field')}"
    return size + (f" and {plural(len(case.options), 'option')}" if case.options else "")


def outcome(failure: Failure) -> str:
    """What became of the answer in the failure's smallest form."""
    before, after = failure.pair.before(failure.case), failure.smallest.result
    if failure.pair.error is not None:
        return str(failure.pair.error)
    if before is None or after is None:
        return "no answer"
    core = failure.core
    if core and (core.original, core.options) != (failure.case.input, failure.case.options):
        # The case's label need not hold for what is left of it.
        harm = " (uncut: right to wrong)" if failure.harm.right_to_wrong else ""
        return f"{_moves(core.original_result, core.result)} · cut from {_size(failure.case)}{harm}"
    if before.selected == after.selected:
        change = failure.smallest.comparison
        stays = "should have changed" if change and change.flipped else "stays"
        if failure.harm.flipped and change and not change.flipped:
            stays = "stays, and flips at the full change"
        return f"{_moves(before, after)} · the answer {stays}"
    harm = "right to wrong" if failure.harm.right_to_wrong else "the answer changes"
    return f"{_moves(before, after)} · {harm}"


def _moves(before: Answer, after: Answer) -> str:
    """The probabilities of the labels that were selected, and of those that moved most."""
    old, new = before.probabilities, after.probabilities
    by_move = sorted(old, key=lambda label: round(-abs(new[label] - old[label]), 6))
    labels = list(dict.fromkeys([before.selected, after.selected, *by_move[:2]]))[:3]
    digits = 4 if 0 < abs(new[by_move[0]] - old[by_move[0]]) < 0.05 else 2
    return ", ".join(
        f"{short_option(label, labels)}: {old[label]:.{digits}f} → {new[label]:.{digits}f}"
        for label in labels
    )


def replay_command(report: Report, source: str | None, *options: str) -> str:
    path = source or UNSAVED_REPORT
    # Replay imports no code on a report's word, so the command has to name it again.
    if (code := _python_reference(report.backend)) and "--backend" not in options:
        options = (*options, "--backend", code)
    return shell_command("decguard", "replay", f"./{path}" if path[0] == "-" else path, *options)


def _python_reference(info: BackendInfo) -> str | None:
    if info.name.startswith(("python:", "sklearn:")):
        return info.name
    return "python:MODULE:FUNCTION" if info.provider == "python" else None


def remedy(cause: CauseTally) -> str | None:
    return None if cause.worst.pair.error else _REMEDIES.get(cause.type())


def rotation_cure(report: Report, source: str | None) -> tuple[str, str] | None:
    """The advice against order failures and the command that proves it, unless already taken."""
    if report.backend.details.get("rotations"):
        return None
    cure, name = "copy the backend to `backends.rotated` and add `rotations: all`", "rotated"
    if code := _python_reference(report.backend):
        module, _, function = code.rpartition(":")
        cure = f'beside the function, set `rotated = CallableBackend({function}, rotations="all")`'
        name = f"{module}:rotated"
    count = len(report.contract.labels)
    cost = f"({count} calls an answer)" if count else "(a call for each option)"
    return f"{cure} {cost}", replay_command(report, source, "--backend", name)


def bias(position: PositionBias) -> str:
    if position.favoured is None:
        return "no position is clearly favoured"
    ends = {0: "first", position.last: "last"}
    where = ends.get(position.favoured, f"in place {position.favoured + 1}")
    return f"an option gains {number(position.gains[position.favoured])} by being shown {where}"


def order_accuracy(position: PositionBias) -> str | None:
    if (accuracy := position.accuracy) is None:
        return None
    return (
        f"{percent(accuracy.listed)} as listed · {percent(accuracy.best)} in each case's best "
        f"order seen · {percent(accuracy.worst)} in its worst"
    )


def gathering(where: Slice) -> str:
    return (
        f"{shorten(where.field, 30)}={shorten(where.value, 30)}: {where.failing} of "
        f"{plural(where.cases, 'case')} fail, against "
        f"{percent(where.failing_elsewhere / where.cases_elsewhere)} elsewhere"
    )
