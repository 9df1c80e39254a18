"""Runs the built-in checks, then applies the policy's allowances and hides secrets."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from time import perf_counter

from agentguard.change import Change
from agentguard.change.paths import normalize
from agentguard.checks.result import CheckResult, Finding, is_blocking
from agentguard.policy import Allowance, CheckId, Policy

Check = Callable[[Change, Policy], Iterable[Finding]]

# Each check's module and function, and the part of a change that it cannot do without.
# A module is imported on first use, so that a hook pays only for the checks that it needs.
_CHECKS: dict[CheckId, tuple[str, str, str | None]] = {
    CheckId.TESTS_PASSED: ("commands", "tests_passed", "suite_run"),
    CheckId.FORBIDDEN_PATHS: ("files", "forbidden_paths", "files"),
    CheckId.TEST_TAMPERING: ("tampering", "check", "files"),
    CheckId.UNSAFE_COMMANDS: ("commands", "unsafe_commands", "commands"),
    CheckId.SCOPE_ADHERENCE: ("files", "scope_adherence", None),
    CheckId.DIFF_SIZE: ("files", "diff_size", "files"),
    CheckId.SECRET_SCAN: ("secrets.scan", "check", "files"),
    CheckId.FORBIDDEN_READS: ("reads", "forbidden_reads", None),
}


def run_checks(
    change: Change, policy: Policy, only: Collection[str] | None = None
) -> list[CheckResult]:
    """One result for each check in force, or for each that `only` names, in a fixed order."""
    results = []
    for check_id in _CHECKS:
        if check_id in policy.checks and (only is None or check_id in only):
            result = _judge(check_id, change, policy) or _empty_result(check_id, policy)
            result.findings = tuple(map(_without_secrets, result.findings))
            result.allowed = tuple((_without_secrets(each), why) for each, why in result.allowed)
            results.append(result)
    return results


class Tally:
    """What the checks made of one change of a study. Pass what is quoted through `redacted`."""

    __slots__ = ("error", "failed", "seconds")

    def __init__(self) -> None:
        self.failed: list[CheckResult] = []
        # What the first check that broke down raised.
        self.error: Exception | None = None
        self.seconds = 0.0


def tally_all(changes: Sequence[Change], policy: Policy) -> list[Tally]:
    """One check goes over all the changes before the next, to stay in the processor's caches."""
    tallies = [Tally() for _ in changes]
    for check_id in filter(policy.checks.__contains__, _CHECKS):
        start = perf_counter()
        for change, tally in zip(changes, tallies, strict=True):
            try:
                if (result := _judge(check_id, change, policy)) and result.findings:
                    tally.failed.append(result)
            except Exception as error:
                tally.error = tally.error or error
            end = perf_counter()
            tally.seconds += end - start
            start = end
    return tallies


def _empty_result(check_id: CheckId, policy: Policy) -> CheckResult:
    return CheckResult(str(check_id), policy.severity(check_id))


def _judge(check_id: CheckId, change: Change, policy: Policy) -> CheckResult | None:
    """None when the check finds nothing at all."""
    evidence = _CHECKS[check_id][2]
    has_evidence = evidence is None or getattr(change, evidence)
    if not (has_evidence and (findings := tuple(load_check(check_id)(change, policy)))):
        return None
    result = _empty_result(check_id, policy)
    result.findings = findings
    if policy.allowed_findings:
        _set_aside_allowed(result, change, policy)
    only_asks = result.findings and all(finding.asks for finding in result.findings)
    if only_asks and is_blocking(result.severity):
        result.severity = "warning"
    return result


@cache
def load_check(check_id: CheckId) -> Check:
    module, function, _ = _CHECKS[check_id]
    check: Check = getattr(import_module(f"agentguard.checks.{module}"), function)
    return check


def _set_aside_allowed(result: CheckResult, change: Change, policy: Policy) -> None:
    allowances = [entry for entry in policy.allowed_findings if entry.check == result.id]
    standing, allowed = [], []
    for finding in result.findings:
        allowance = next((entry for entry in allowances if _covers(entry, finding, change)), None)
        if allowance is None:
            standing.append(finding)
        else:
            allowed.append((finding, allowance.reason))
    result.findings, result.allowed = tuple(standing), tuple(allowed)


def _covers(allowance: Allowance, finding: Finding, change: Change) -> bool:
    if allowance.rule not in (None, finding.rule) or allowance.line not in (None, finding.line):
        return False
    if allowance.command is not None:
        index = finding.command_index
        if index is None or change.commands[index].strip() != allowance.command.strip():
            return False
    if allowance.path is None:
        return True
    if finding.path is None:
        return False
    from agentguard.change.gitignore import compile_patterns

    # Anchored, so that allowing one file does not allow its namesakes in other folders.
    pattern = compile_patterns(("/" + allowance.path.lstrip("/"),))
    return finding.path == allowance.path or pattern.match(normalize(finding.path)) is not None


def _without_secrets(finding: Finding) -> Finding:
    message, path = redacted(finding.message), finding.path and redacted(finding.path, True)
    if (message, path) == (finding.message, finding.path):
        return finding
    return finding._replace(message=message, path=path)


# Many findings share a message, and several checks may name one file.
@lru_cache(maxsize=4096)
def redacted(text: str, is_path: bool = False) -> str:
    from agentguard.checks.secrets import redact, redact_found

    return redact_found(text) if is_path else redact(text)
