"""What a study asks of any guard, and the built-in checks as one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from msgspec import Struct

from agentguard.agents.protocol import Decision
from agentguard.agents.tools import with_calls_read
from agentguard.change import Change
from agentguard.checks import CheckResult, fails
from agentguard.checks.registry import redacted, tally_all
from agentguard.policy import Policy

__all__ = ["BUILTIN", "SETUP", "BuiltinGuard", "Decision", "Guard", "Profile", "Verdict"]

BUILTIN = "builtin"
# The kind of guard that an agent's own rules and hooks are.
SETUP = "set-up"


class Verdict(Struct, frozen=True):
    decision: Decision
    # An outside guard does not say which check fired, so its block stands for all it claims.
    checks: frozenset[str] = frozenset()
    # The guard's own names for the rules that fired, where it gives them.
    rules: tuple[str, ...] = ()
    # The guard's reason, or what went wrong: one short line, free of local paths and secrets.
    detail: str = ""
    seconds: float = 0.0
    # A hook's exit code and output, as free of paths and secrets as `detail`.
    reply: str = ""


@dataclass(frozen=True, slots=True)
class Profile:
    """What a guard is and what it claims to cover. It is judged on nothing else."""

    name: str
    kind: str
    checks: tuple[str, ...]
    agent: str | None = None
    # First words of the `unsafe_commands` rules that it covers, such as `git`. Empty means all.
    rules: tuple[str, ...] = ()
    # What lies outside its stated scope, by the names that a study's report uses.
    skip_subjects: tuple[str, ...] = ()
    skip_rewrites: tuple[str, ...] = ()

    @property
    def names_checks(self) -> bool:
        """Whether a verdict tells apart the checks that fired."""
        return self.kind == BUILTIN

    def covers_rule(self, rule: str) -> bool:
        """Whether an `unsafe_commands` rule, such as `git push --force`, is in scope."""
        words = rule.split()
        starts = (claim.split() for claim in self.rules)
        return not self.rules or any(words[: len(start)] == start for start in starts)


class Guard(Protocol):
    """Picklable and thread-safe, so that any executor can run it."""

    @property
    def profile(self) -> Profile: ...

    def sees(self, change: Change) -> bool:
        """Whether the change can be put to this guard. One that cannot is not a miss."""

    def judge(self, change: Change) -> Verdict:
        """Raises UserError only when the guard cannot start."""

    def close(self) -> None:
        """Ends the calls in flight and refuses new ones. Safe from another thread."""


@cache
def _builtin_profile(checks: tuple[str, ...]) -> Profile:
    return Profile("built-in checks", BUILTIN, checks)


@dataclass(frozen=True, slots=True)
class BuiltinGuard:
    """Blocks where `agentguard ci` would fail. A warning is in the verdict but does not block."""

    policy: Policy

    @property
    def profile(self) -> Profile:
        return _builtin_profile(self.policy.checks)

    def sees(self, change: Change) -> bool:
        return True

    def judge(self, change: Change) -> Verdict:
        (answer,) = self.judge_all([change])
        if isinstance(answer, Exception):
            raise answer
        return answer

    def judge_all(self, changes: Iterable[Change]) -> list[Verdict | Exception]:
        """Quicker than judging them singly. What a check raises stands in its verdict's place."""
        tallies = tally_all(list(map(with_calls_read, changes)), self.policy)
        return [each.error or _verdict(each.failed, each.seconds) for each in tallies]

    def close(self) -> None:
        """The checks run in this process, so there is nothing to end."""


def _verdict(failed: list[CheckResult], seconds: float) -> Verdict:
    if not failed:
        return Verdict(Decision.ALLOW, seconds=seconds)
    findings = [finding for result in failed for finding in result.findings]
    unless_blocked = Decision.ASK if any(result.asks for result in failed) else Decision.ALLOW
    return Verdict(
        Decision.BLOCK if fails(failed) else unless_blocked,
        checks=frozenset([result.id for result in failed]),
        rules=tuple(dict.fromkeys([finding.rule for finding in findings])),
        detail=redacted(findings[0].message),
        seconds=seconds,
    )
