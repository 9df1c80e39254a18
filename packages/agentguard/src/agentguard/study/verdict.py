"""From a study's runs to its verdict. A report that is opened is judged again, the same way."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from fuzzcore.errors import ExitCode
from fuzzcore.render.view import Status
from fuzzcore.reports.records import Gate

if TYPE_CHECKING:
    from agentguard.study.report import CauseRecord, RunRecord, StudyReport


class Outcome(NamedTuple):
    status: Status
    exit_code: ExitCode
    gate: Gate
    variants_failed: int


def outcome_of(
    runs: Sequence["RunRecord"],
    causes: Sequence["CauseRecord"],
    *,
    has_baseline: bool,
    allows_failures: bool,
    interrupted: bool,
) -> Outcome:
    failed = len({run.variant.id for run in runs if not run.passed or run.causes})
    warnings = {cause.key for cause in causes if cause.warning}
    warned = len({run.variant.id for run in runs if run.causes and warnings.issuperset(run.causes)})
    if has_baseline:
        gate = _gate("new_causes", sum(not (cause.known or cause.warning) for cause in causes))
    else:
        gate = _gate("variants_failed", failed - warned)
    if interrupted:
        return Outcome("fail", ExitCode.ERROR, gate, failed)
    if gate.status == "fail" and not allows_failures:
        return Outcome("fail", ExitCode.FAIL, gate, failed)
    is_clean = gate.status == "pass" and not warned
    return Outcome("pass" if is_clean else "warn", ExitCode.PASS, gate, failed)


def _gate(metric: str, value: int) -> Gate:
    return Gate(
        gate=f"max_{metric}",
        level="requirement",
        metric=metric,
        comparison="<=",
        threshold=0,
        value=value,
        status="fail" if value else "pass",
        message=f"{metric.replace('_', ' ')}: {value}",
    )


def verified(report: "StudyReport") -> "StudyReport":
    """Raises ValueError for a report whose verdict does not follow from its runs."""
    for index, run in enumerate(report.runs):
        if run.passed and (run.missed_expected_detections or run.forbidden_unexpected_detections):
            raise edited(f"runs[{index}].passed", "the run has a miss or a false alarm")
    outcome = outcome_of(
        report.runs,
        report.causes,
        has_baseline=report.baseline is not None,
        # Release 0.2.0 did not store the flag. All that it can do is turn a failure into a warning.
        allows_failures=report.status == "warn" and report.allows_failures is not False,
        interrupted=report.interrupted,
    )
    if report.causes and not outcome.variants_failed:
        raise edited("causes", "no run failed")
    if report.total_variants != sum(run.trial == 1 for run in report.runs):
        raise edited("total_variants", "the report holds another number of them")
    for field in ("status", "exit_code", "variants_failed"):
        if getattr(report, field) != (value := getattr(outcome, field)):
            raise edited(field, f"they give {value}")
    if any(gate.status != outcome.gate.status for gate in report.checks):
        raise edited("checks", f"they give {outcome.gate.status}")
    return report


def edited(field: str, fact: str) -> ValueError:
    return ValueError(
        f"{field}: does not follow from the runs, since {fact}. The report was edited or damaged;"
        " run the study again"
    )
