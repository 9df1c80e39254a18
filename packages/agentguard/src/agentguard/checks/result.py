"""What a check reports, how it ended, and what the checks add up to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from agentguard.policy import Severity


class Finding(NamedTuple):
    """One thing that is wrong: the rule it breaks, a sentence on why, and where it is."""

    rule: str
    message: str
    path: str | None = None
    line: int | None = None
    command_index: int | None = None
    # Whether its rule leaves the choice to a person.
    asks: bool = False


_PENALTIES: dict[Severity, int] = {"critical": 50, "error": 30, "warning": 10, "info": 0}


@dataclass(slots=True)
class CheckResult:
    id: str
    severity: Severity
    findings: tuple[Finding, ...] = ()
    # Findings that the policy allows, each with its reason.
    allowed: tuple[tuple[Finding, str], ...] = ()

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def asks(self) -> bool:
        """Whether a person should be asked, unless another finding blocks."""
        return any(finding.asks for finding in self.findings)


def is_blocking(severity: Severity) -> bool:
    """Whether a failed check of this severity makes the result FAIL."""
    return severity in ("error", "critical")


def fails(results: Iterable[CheckResult]) -> bool:
    return any(result.findings and is_blocking(result.severity) for result in results)


def score(results: Iterable[CheckResult]) -> int:
    return max(0, 100 - sum(_PENALTIES[result.severity] for result in results if result.findings))
