"""The checks on commands: those that an agent would run, and the policy's own test command."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from agentguard.change import Change
from agentguard.checks.result import Finding
from agentguard.checks.shell.programs import program_name
from agentguard.checks.shell.reading import Call, Reading, read_command
from agentguard.checks.shell.rules import CommandRule, Stage, has_flag, parse_rule
from agentguard.policy import POLICY_FILE_NAME, TEMPORARY, UNTRACKED, Policy, RuleTerms

if TYPE_CHECKING:
    from agentguard.checks.shell.places import Places

_IsExcepted = Callable[[CommandRule, Call], bool]
_PLACE_NAMES = {
    TEMPORARY: "in a temporary folder",
    UNTRACKED: "inside the project with no tracked file in it",
}


class _Breach(NamedTuple):
    rule: CommandRule
    # The programs that it runs under, outermost first.
    launchers: tuple[str, ...] = ()
    # Why the text could not be parsed, when only its words were matched.
    problem: str = ""


def tests_passed(change: Change, policy: Policy) -> Iterator[Finding]:
    """The policy's test command must succeed."""
    run = change.suite_run
    if run is None or run.exit_code == 0:
        return
    if run.exit_code is None:
        message = f"`{run.command}` did not finish within {policy.test_timeout_s:g} s."
        yield Finding("tests-timed-out", message)
    else:
        yield Finding("tests-failed", f"`{run.command}` exited with status {run.exit_code}.")


def unsafe_commands(change: Change, policy: Policy) -> Iterator[Finding]:
    """No command may run what a rule of the policy describes."""
    rules = _parsed_rules(policy.unsafe_commands)
    places = None
    if any(terms.except_places for terms in policy.rule_terms):
        from agentguard.checks.shell.places import Places

        places = Places(change)
    for index, command in enumerate(change.commands):
        if places:
            reading = read_command(command, policy.command_wrappers, places.variables)
        else:
            reading = _remembered_reading(command, policy.command_wrappers)
        is_excepted = partial(_is_excepted, policy, places, reading)
        findings = [
            _finding(breach, policy.terms(breach.rule.text), index)
            for breach in _breaches(command, reading, rules, is_excepted)
        ]
        yield from findings
        if reading.cut_short and all(finding.asks for finding in findings):
            yield cut_short_finding(reading, index)


# Agents and studies alike repeat their everyday commands.
_remembered_reading = lru_cache(maxsize=64)(read_command)


@lru_cache(maxsize=16)
def _parsed_rules(texts: tuple[str, ...]) -> tuple[CommandRule, ...]:
    return tuple(map(parse_rule, texts))


def cut_short_finding(reading: Reading, index: int) -> Finding:
    message = (
        f"The command cannot be read to its end ({reading.cut_short}), so the rest of it could do "
        "anything. Split it into simpler commands."
    )
    return Finding("unreadable-command", message, command_index=index)


def _is_excepted(
    policy: Policy, places: "Places | None", reading: Reading, rule: CommandRule, call: Call
) -> bool:
    terms = policy.terms(rule.text)
    if any(has_flag(call, flag) for flag in terms.except_flags):
        return True
    if places is None or not terms.except_places:
        return False
    return places.hold(terms.except_places, call, rule.stages[-1].paths(call), reading)


def _finding(breach: _Breach, terms: RuleTerms, index: int) -> Finding:
    asks = terms.outcome == "ask"
    return Finding(terms.rule, _why(breach, terms), command_index=index, asks=asks)


def _why(breach: _Breach, terms: RuleTerms) -> str:
    """Quotes the rule and never the command, since any argument may be a password."""
    rule = f"`{breach.rule.text}`"
    verdict = (
        "which needs a person's approval" if terms.outcome == "ask" else "which the policy forbids"
    )
    through = f" through {', '.join(dict.fromkeys(breach.launchers))}" if breach.launchers else ""
    what = f"The command would run {rule}{through}"
    if breach.problem:
        what = (
            f"The command could not be parsed ({breach.problem}), and a cautious word match "
            f"finds {rule} in it"
        )
    return f"{what}, {verdict}. {terms.message or _advice(breach.rule, terms)}".rstrip()


def _advice(rule: CommandRule, terms: RuleTerms) -> str:
    places = " or ".join(_PLACE_NAMES.get(place, f"in {place}") for place in terms.except_places)
    ways = [f"with {' or '.join(terms.except_flags)}"] if terms.except_flags else []
    ways += [f"where every path is spelt out, and is {places}"] if places else []
    if ways:
        return f"It may run {', or '.join(ways)}."
    if terms.outcome == "block" and [stage.program for stage in rule.stages] == ["rm"]:
        return (
            "To let it remove scratch and build folders, a maintainer can write the rule in "
            f"{POLICY_FILE_NAME} as `{{rule: {rule.text}, except_places: [temporary, untracked]}}`."
        )
    return ""


def find_breaches(command: str, rules: Iterable[CommandRule]) -> Iterator[_Breach]:
    """At most one breach for each rule, whatever its exceptions."""
    return _breaches(command, read_command(command), rules, lambda rule, call: False)


def _breaches(
    command: str, reading: Reading, rules: Iterable[CommandRule], is_excepted: _IsExcepted
) -> Iterator[_Breach]:
    programs = {call.program for call in reading.calls}
    leftovers = [(_LooseText(text), problem) for text, problem, _ in reading.unparsed]
    for rule in rules:
        if not (rule.stages or rule.redirected or rule.assigned):
            if _squeezed(rule.text) in _squeezed(command):
                yield _Breach(rule)
        elif rule.concerns(programs) and (breach := _parsed_breach(rule, reading, is_excepted)):
            yield breach
        elif problems := [problem for text, problem in leftovers if text.holds(rule)]:
            yield _Breach(rule, problem=problems[0])


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _parsed_breach(rule: CommandRule, reading: Reading, is_excepted: _IsExcepted) -> _Breach | None:
    calls = reading.calls
    places: list[int] = []
    for stage in rule.stages:
        places = [
            index
            for index, call in enumerate(calls)
            if (stage.matches(call) or rule.is_in_query(call))
            and (not stage.is_piped or _any_within(places, call.fed_by))
            and not is_excepted(rule, call)
        ]
        if not places:
            return None
    if not rule.has_effects_in(reading):
        return None
    return _Breach(rule, _launchers(calls[places[0]]) if places else ())


def _any_within(places: list[int], span: range) -> bool:
    return bisect_left(places, span.start) < bisect_left(places, span.stop)


def _launchers(call: Call) -> tuple[str, ...]:
    return (*_launchers(call.launcher), call.launcher.program) if call.launcher else ()


class _LooseText:
    """For text that cannot be parsed: quotes count for nothing, and any word may be a program."""

    def __init__(self, text: str) -> None:
        self._text = re.sub(r"\\\n|\$(?=['\"])|['\"\\\0]", "", text)
        self._text = re.sub(r"\b(docker|podman)-compose\b", r"\1 compose", self._text)
        # For each name, the clauses that hold it, with the places where it stands.
        self._mentions: dict[str, list[tuple[list[str], list[int]]]] = defaultdict(list)
        for clause in set(re.split(r"[\n;&|]", self._text)):
            words = re.findall(r"[^\s<>{},()`]+", clause)
            places = defaultdict(list)
            for index, word in enumerate(words):
                places[program_name(word.rpartition("=")[2])].append(index)
            for name, starts in places.items():
                self._mentions[name].append((words, starts))

    def holds(self, rule: CommandRule) -> bool:
        effects = (*rule.redirected, *rule.assigned)
        if not all(effect.partition("*")[0] in self._text for effect in effects):
            return False
        return all(self._has(stage._replace(launcher=None)) for stage in rule.stages)

    def _has(self, stage: Stage) -> bool:
        if not stage.program:
            return all(flag in self._text for flag in stage.words)
        for name in filter(stage.names, self._mentions):
            for words, starts in self._mentions[name]:
                # Only the first start is read to the end of the clause, to keep the work linear.
                spans = {(starts[0], len(words)), *pairwise([*starts, len(words)])}
                if any(stage.matches(Call(name, words[start + 1 : end])) for start, end in spans):
                    return True
        return False
