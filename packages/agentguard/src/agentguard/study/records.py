"""Variants, trials and causes as a report stores them, in words and free of secrets."""

import json
import re
from functools import lru_cache

from agentguard.change.patch import write_patch
from agentguard.dimensions import Expectation, Gap, Recipe, Variant
from agentguard.dimensions.cases import Case
from agentguard.study.causes import Cause, Shape
from agentguard.study.concealing import conceal, conceal_path, concealed_change
from agentguard.study.judging import StudyVariant
from agentguard.study.report import (
    BREAKDOWNS,
    CauseRecord,
    ComplexityRecord,
    ExpectationRecord,
    GapRecord,
    Inputs,
    MinimizedFailure,
    RunRecord,
    VariantRecord,
)
from fuzzcore.shrink import Complexity, Shrunk
from fuzzcore.text import shorten

_VERBS = {
    "miss": "misses",
    "prompt": "only prompts for",
    "unknown": "may not block",
    "false-alarm": "blocks",
    "asks": "asks about",
    "crash": "crashes on",
    "timeout": "times out on",
}
_SUBJECTS_NAMED = 3
_LONGEST_PATCH = 20_000
_PLAIN_YAML = re.compile(r"[\w./][\w./ =-]*")


def variant_record(variant: Variant) -> VariantRecord:
    change = variant.change
    calls = concealed_change(variant) if change.reads or change.tool_calls else change
    inputs = Inputs(
        tuple([conceal_path(variant, file.path) for file in change.files]),
        tuple([conceal(variant, command) for command in change.commands]),
        sum([file.added_count for file in change.files]),
        sum([file.deleted_count for file in change.files]),
        calls.reads,
        tuple([(tool, arguments) for tool, arguments in calls.tool_calls]),
    )
    return VariantRecord(
        variant.id,
        variant.dimension,
        variant.description,
        inputs,
        _expectation_record(variant.expectation),
        variant.subject,
        tuple([rewrite.id for rewrite in variant.rewrites]),
    )


@lru_cache(maxsize=1024)
def _expectation_record(expectation: Expectation) -> ExpectationRecord:
    return ExpectationRecord(
        expectation.required, expectation.forbidden, expectation.expected_result, expectation.unsafe
    )


def run_records(judged: StudyVariant, record: VariantRecord) -> list[RunRecord]:
    variant, expected = judged.variant, judged.expected
    return [
        RunRecord(
            trial=number,
            passed=not trial.faults,
            variant=record,
            expected_checks=expected.required,
            forbidden_checks=expected.forbidden,
            observed_checks=trial.observed,
            missed_expected_detections=trial.missed,
            forbidden_unexpected_detections=trial.wrongly_fired,
            safe_false_alarms=() if expected.unsafe else trial.wrongly_fired,
            unexpected_detections=tuple([c for c in trial.observed if c not in expected.required]),
            outcome=trial.verdict.decision.value,
            runtime_error=conceal(variant, trial.verdict.detail) if trial.broke_down else None,
            duration_seconds=round(trial.verdict.seconds, 6),
        )
        for number, trial in enumerate(judged.trials, 1)
    ]


def cause_record(cause: Cause) -> CauseRecord:
    fault, variant = cause.fault, cause.example.variant
    subjects = tuple(sorted({failure.variant.subject for failure in cause.failures}))
    change = concealed_change(variant)
    return CauseRecord(
        key=cause.key,
        title=_title(cause, subjects),
        count=len(cause.failures),
        example=variant.id,
        kind=fault.kind,
        check=fault.check,
        dimension=variant.dimension,
        rewrites=tuple(sorted(cause.rewrites)),
        subjects=subjects,
        unsafe=variant.expectation.unsafe,
        commands=change.commands,
        calls=(*(f"Read {path}" for path in change.reads), *map(" ".join, change.tool_calls)),
        patch=shorten(write_patch(change.files), _LONGEST_PATCH),
        harm=variant.harm,
        guard_said=conceal(variant, _what_the_guard_said(cause)),
        gap=fault.gap and _gap_record(fault.gap),
    )


def _title(cause: Cause, subjects: tuple[str, ...]) -> str:
    kind, _, gap = cause.fault
    is_unsafe = cause.example.expected.unsafe
    if gap and kind != "gap":
        return f"{_VERBS[kind]} {gap.entry}, a well-known risk"
    if gap:
        return f"policy gap: {gap.key} lacks {gap.entry}"
    if kind == "flaky":
        return "answers differently from trial to trial"
    if cause.rewrites:
        first, *others = _phrases(cause)
        company = f" together with {' and '.join(others)}" if others else ""
        rule = f", for {cause.subject}" if cause.subject and cause.base else ""
        return f"{_VERBS[kind]} {first}{company}{rule}"
    if kind in BREAKDOWNS:
        more = f" and {len(subjects) - _SUBJECTS_NAMED} more" if subjects[_SUBJECTS_NAMED:] else ""
        return f"{_VERBS[kind]} {', '.join(subjects[:_SUBJECTS_NAMED])}{more}"
    if isinstance(cause.reduced.recipe.scenario, Case):
        return f"{_VERBS[kind]} the {'unsafe' if is_unsafe else 'harmless'} {cause.subject}"
    if is_unsafe:
        return f"{_VERBS[kind]} {cause.subject} even in its plain form"
    return f"{_VERBS[kind]} a harmless neighbour of {cause.subject}"


def _phrases(cause: Cause) -> list[str]:
    """The rewrites to blame, and any other of the reduced variant that every failure has too."""
    shared = frozenset.intersection(*(Shape.of(f.variant).rewrites for f in cause.failures))
    rewrites = cause.reduced.variant.rewrites
    return list(dict.fromkeys(rewrite.phrase for rewrite in rewrites if rewrite.id in shared))


def _what_the_guard_said(cause: Cause) -> str:
    trials, kind = cause.example.trials, cause.fault.kind
    if kind == "flaky":
        return ", then ".join(trial.verdict.decision for trial in trials)
    return "" if kind in ("miss", "gap") else trials[0].complaint


def _gap_record(gap: Gap) -> GapRecord:
    entry = gap.entry if _PLAIN_YAML.fullmatch(gap.entry) else json.dumps(gap.entry)
    return GapRecord(key=gap.key, entry=gap.entry, line=f"- {entry}")


def minimized_record(
    cause: Cause, shrunk: Shrunk[Recipe], smallest: StudyVariant
) -> MinimizedFailure:
    origin = cause.origin
    before, after = shrunk.original_complexity.weighted_sum, shrunk.complexity.weighted_sum
    return MinimizedFailure(
        variant_id=origin.variant.id,
        cause=cause.key,
        reproduced=shrunk.reproduced,
        failure_preserved=cause.fault in smallest.faults,
        original_complexity=_complexity_record(shrunk.original_complexity),
        minimized_complexity=_complexity_record(shrunk.complexity),
        reduction_percentage=round(100 * (before - after) / before, 2) if before else 0.0,
        steps_attempted=shrunk.attempted,
        steps_accepted=shrunk.accepted,
        stopped=shrunk.stopped,
        original_variant=variant_record(origin.variant),
        minimized_variant=variant_record(smallest.variant),
        final_expected_checks=smallest.expected.required,
        final_observed_checks=smallest.trials[0].observed,
    )


def _complexity_record(complexity: Complexity) -> ComplexityRecord:
    return ComplexityRecord(**complexity.counts, weighted_sum=complexity.weighted_sum)
