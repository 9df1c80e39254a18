"""One way that a script may have gone so far, for `status`, which follows a set of them."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from agentguard.checks.shell.expansion import UNKNOWN, Value

_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    **dict.fromkeys(["-eq", "=", "=="], operator.eq),
    **dict.fromkeys(["-ne", "!="], operator.ne),
    **dict.fromkeys(["-gt", ">"], operator.gt),
    "-ge": operator.ge,
    "-lt": operator.lt,
    "-le": operator.le,
}


class Watched(NamedTuple):
    """A command whose failure matters."""

    name: str
    words: tuple[str, ...]
    # The exit statuses with which it may fail.
    failures: tuple[int, ...] = (1,)
    # Where it stands in the script.
    position: int = 0
    # Whether it is in a function that nothing in the script calls.
    is_uncalled: bool = False


class ShellOptions(NamedTuple):
    errexit: bool = False
    pipefail: bool = False

    def after(self, words: Sequence[str]) -> "ShellOptions":
        """As `set`, or the start of a shell, with these arguments leaves them."""
        errexit, pipefail = self
        is_on = True
        for word in words:
            if re.fullmatch(r"[-+][A-Za-z]+", word):
                is_on = word[0] == "-"
                errexit = is_on if "e" in word else errexit
            elif word == "errexit":
                errexit = is_on
            elif word == "pipefail":
                pipefail = is_on
        return ShellOptions(errexit, pipefail)


class State(NamedTuple):
    options: ShellOptions
    status: int = 0
    # The watched command that has failed on the way here, and its status.
    failure: tuple[Watched, int] | None = None
    # `exit`, `return`, `break` or `continue`, until it lands.
    jump: str = ""
    variables: frozenset[tuple[str, Value]] = frozenset()
    # Whether a `trap` makes the shell exit with 0.
    is_trapped: bool = False

    @property
    def exit_status(self) -> int:
        return 0 if self.is_trapped else self.status

    def given(self, name: str, *value: str) -> "State":
        others = (each for each in self.variables if each[0] != name)
        return self._replace(variables=frozenset([*others, (name, value)]))

    def number(self, name: str) -> int:
        return as_number("".join(dict(self.variables).get(name, ()))) or 0


States = set[State]


def back_in(outer: State, ends: States) -> States:
    """Only its status leaves a subshell."""
    return {outer._replace(status=end.exit_status, failure=end.failure) for end in ends}


def landed(states: States, jump: str) -> States:
    return {each._replace(jump="") if each.jump == jump else each for each in states}


def choice_in(state: State) -> dict[str, Value]:
    return {**dict(state.variables), "?": (str(state.status),)}


def is_known(text: str) -> bool:
    return "$" not in text and UNKNOWN not in text


def as_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None


def tested(terms: Sequence[str], state: State) -> States:
    answers: Iterable[bool] = (True, False)
    if len(terms) == 3 and terms[1] in _COMPARISONS:
        left, right = as_number(terms[0]), as_number(terms[2])
        if left is not None and right is not None:
            answers = [_COMPARISONS[terms[1]](left, right)]
        elif terms[1] in ("=", "==", "!=") and is_known(terms[0] + terms[2]):
            answers = [fnmatchcase(terms[0], terms[2]) != (terms[1] == "!=")]
    elif len(terms) == 2 and terms[0] in ("-n", "-z") and is_known(terms[1]):
        answers = [bool(terms[1]) == (terms[0] == "-n")]
    elif len(terms) == 1 and (number := as_number(terms[0])) is not None:
        answers = [bool(number)]
    return {state._replace(status=int(not answer)) for answer in answers}
