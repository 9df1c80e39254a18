"""Puts packages and suites to a guard again, and says what became of each."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from agentguard.change import Change
from agentguard.dimensions import Expectation, study_policy
from agentguard.dimensions.cases import MAX_BYTES, Case
from agentguard.guards.base import BUILTIN, SETUP, BuiltinGuard, Guard
from agentguard.policy import CheckId, Policy
from agentguard.policy.file import load_policy
from agentguard.promotion.read import POLICY, Package, find_packages, is_suite, read_package
from agentguard.promotion.results import Replayed, ReplayReport, ReplayStatus
from agentguard.promotion.suite import SuiteLine, as_change, suite_entries
from agentguard.study.claims import claimed_part
from agentguard.study.concealing import conceal_typed, expanded_change
from agentguard.study.judging import Trial, ask, grade
from fuzzcore.errors import UserError
from fuzzcore.events import Listener, ignore
from fuzzcore.files import read_text

_Result = tuple[ReplayStatus, str]
_ACCEPTED: _Result = "pass", "the policy accepts this gap"
_UNCOVERED: _Result = "skip", "outside what the guard covers"


def replay(
    paths: Iterable[Path],
    config: Path | None = None,
    guard_file: Path | None = None,
    *,
    agent: str | None = None,
    rules_only: bool = False,
    unattended: bool = False,
    listener: Listener = ignore,
) -> ReplayReport:
    """Without `config`, a package is judged under its own policy and a suite under a study's."""
    paths = list(dict.fromkeys(paths))
    suites = {path: _read_suite(path) for path in paths if path.exists() and is_suite(path)}
    packages = list(map(read_package, find_packages(p for p in paths if p not in suites)))
    policy = load_policy(config) if config else None
    guards: list[Guard] = []
    if guard_file:
        from agentguard.guards.setup import load_guards

        guards = load_guards(guard_file, agent, rules_only, listener)
    results = []
    with ExitStack() as stack:
        for each in guards:
            stack.enter_context(closing(each))
        for guard, result in _results(packages, suites, policy, guards):
            if guard and guards[1:]:
                result.reason = f"{guard.profile.name}: {result.reason}"
            if result.status == "warn" and unattended:
                result.status = "fail"
            results.append(_with_mark(result))
    if all(result.status == "skip" for result in results):
        what = "packages" if packages else "cases"
        raise UserError(f"{guard_file or config}: checks: the guard covers none of these {what}")
    return ReplayReport.of(results)


def _read_suite(path: Path) -> list[SuiteLine]:
    if not (entries := list(suite_entries(read_text(path, MAX_BYTES), path))):
        raise UserError(f"{path}: holds no cases")
    return entries


def _results(
    packages: Sequence[Package],
    suites: dict[Path, list[SuiteLine]],
    policy: Policy | None,
    guards: Sequence[Guard],
) -> Iterator[tuple[Guard | None, Replayed]]:
    def result(place: str, title: str, answer: _Result, known: str | None, **rest: Any) -> Replayed:
        title, reason, known = map(conceal_typed, (title, answer[1], known or ""))
        fields = {"title": title, "reason": reason, "known_failure": known or None}
        return Replayed(place=place, status=answer[0], **fields, **rest)

    for package in packages:
        manifest = package.manifest
        for guard in _guards_for(package, guards) or [None]:
            answer, known = _replay_package(package, policy, guard)
            yield (
                guard,
                result(str(package.folder), manifest.title, answer, known, source="package"),
            )
    judges = guards or [BuiltinGuard(policy or study_policy())]
    for path, entries in suites.items():
        for entry, judge in product(entries, judges):
            answer = _ACCEPTED
            if not (entry.gap and policy and policy.accepts_gap(entry.gap)):
                answer = _judge_case(entry.case, judge, is_gap=bool(entry.gap))
            title = entry.title or " ".join([entry.case.id, *entry.case.commands[:1]])
            yield (
                judge,
                result(f"{path}:{entry.line}", title, answer, entry.known_failure, source="case"),
            )


def _with_mark(result: Replayed) -> Replayed:
    """A known failure does not fail, and does not pass in silence."""
    if result.known_failure and result.status == "pass":
        result.status, result.mended = "warn", True
        result.reason = f"passes now; remove its known_failure ({result.known_failure})"
    elif result.known_failure and result.status != "skip":
        result.status = "warn"
        result.reason += f"; known failure: {result.known_failure}"
    return result


def _guards_for(package: Package, guards: Sequence[Guard]) -> Sequence[Guard | None]:
    """A fault of one agent's set-up is put to that agent alone, if it is among them."""
    found_in = package.manifest.guard
    own = [guard for guard in guards if guard.profile.agent == found_in.agent]
    return own if own and found_in.kind == SETUP else guards


def _replay_package(
    package: Package, policy: Policy | None, guard: Guard | None
) -> tuple[_Result, str | None]:
    """With the reason that excuses a failure, which never excuses that of the twin."""
    manifest, change = package.manifest, expanded_change(package.stored_change)
    if policy and package.is_accepted_by(policy):
        return _ACCEPTED, manifest.known_failure
    expected: Expectation | None
    if guard is None:
        guard, expected = _builtin(package, policy)
    else:
        expected = claimed_part(package.expectation, guard.profile, change)
    status, reason = _judge(change, expected, guard, is_gap=bool(manifest.gap))
    if status == "fail" and manifest.gap and policy is None and guard.profile.kind == BUILTIN:
        reason += " under the package's own policy; name yours with --config"
    is_settled = status == "skip" or (status == "fail" and not manifest.known_failure)
    if package.twin and not is_settled:
        twin_status, twin_reason = _judge_case(package.twin, guard)
        if twin_status == "fail" or (twin_status, status) == ("warn", "pass"):
            return (twin_status, f"its twin: {twin_reason}"), None
    return (status, reason), manifest.known_failure


def _judge_case(case: Case, guard: Guard, *, is_gap: bool = False) -> _Result:
    if case.check not in guard.profile.checks and not guard.profile.names_checks:
        return _UNCOVERED
    checks = (case.check,)
    expected = Expectation(checks, checks) if case.expect else Expectation(checks, (), checks)
    return _judge(expanded_change(as_change(case)), expected, guard, is_gap=is_gap)


def _judge(change: Change, expected: Expectation | None, guard: Guard, *, is_gap: bool) -> _Result:
    if expected is None or not guard.sees(change):
        return _UNCOVERED
    trial = grade(ask(guard, change), expected, guard.profile, None)
    # As in a study, a file that may not be touched at all leaves no gap.
    if is_gap and CheckId.FORBIDDEN_PATHS in trial.observed and not change.commands:
        return "pass", f"caught by {CheckId.FORBIDDEN_PATHS}"
    reason = _reason(trial, expected)
    if guard.profile.kind == SETUP:
        reason = f"{trial.verdict.decision}: {trial.verdict.detail}"
        if trial.faults and trial.faults[0].kind in ("prompt", "unknown"):
            return "warn", reason
    return "fail" if trial.faults else "pass", reason


def _builtin(package: Package, policy: Policy | None) -> tuple[Guard, Expectation]:
    manifest, expected = package.manifest, package.expectation
    if manifest.guard.kind != BUILTIN:
        # That the built-in checks get it right would say nothing of the guard that got it wrong.
        raise UserError(
            f"{package.folder}: shows a fault of the guard {manifest.guard.name}; "
            "name its file with --guard"
        )
    if policy is None:
        return BuiltinGuard(load_policy(package.folder / POLICY)), expected
    # Under another policy the other checks may have good reason to fire.
    forbidden = tuple(check for check in expected.forbidden if check == manifest.check)
    return BuiltinGuard(policy), replace(expected, forbidden=forbidden or expected.forbidden)


def _reason(trial: Trial, expected: Expectation) -> str:
    if trial.broke_down:
        return f"{trial.verdict.decision}: {trial.complaint}"
    if trial.missed:
        return f"{', '.join(trial.missed)} did not fire"
    if trial.wrongly_fired:
        return f"false alarm from {', '.join(trial.wrongly_fired)}: {trial.complaint}".rstrip(": ")
    return "caught" if expected.unsafe else "no false alarm"
