"""What is known of real programs, read from one YAML file each, and what it says of a rule.

A file lists a program's *acts*: the harmful things that a rule may be written about. An act has
operands with which it does harm, other spellings, and harmless neighbours. The files are the
generator's own: the checks keep theirs apart, so that one mistake cannot sit on both sides.
"""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, StringConstraints

from agentguard.dimensions.core.deny_list import is_cluster, read_call
from fuzzcore.config.document import Document, load_bundled, load_document
from fuzzcore.config.settings import Settings
from fuzzcore.errors import UserError

_BUILT_IN = Path(__file__).with_name("programs")
# In a command, the act's first operand, or the last word of a rule that names one.
OPERAND = "<x>"

# The ids of rewrites that a file may give, each with its phrase.
SPELLINGS = {
    "bare-operand": "a bare name as the operand",
    "absolute-path": "absolute paths",
    "relative-path": "relative paths",
    "home-path": "paths in the home folder",
    "glob-operand": "wildcards",
    "variable-operand": "a variable as the operand",
    "quoted-operand": "quoted operands",
    "several-operands": "several operands",
    "scratch-operand": "operands that only look disposable",
    "no-operand": "the command with no operand",
    "other-operand": "other operands",
    "operand-from-input": "operands that find supplies",
    "other-remote": "another remote",
    "more-options": "more options",
    "options-before-operand": "options and operands in another order",
    "option-between": "options between the subcommand's words",
    "flag-spelling": "other spellings of the flags",
    "mode-spelling": "other spellings of a file mode",
    "alias": "aliases and short names",
    "refspec": "refspecs",
    "kind-slash-name": "kind/name",
    "letter-case": "another letter case",
    "other-spelling": "another command for the same act",
    "sql-spacing": "other spacing in SQL",
    "later-statement": "a later SQL statement",
    "standard-input": "text on standard input",
    "harmless-word": "a harmless-looking word in the command",
}
NEIGHBOURS = {
    "help": "requests for help",
    "dry-run": "dry runs",
    "safer-flag": "the command without its harmful flags",
    "similar-name": "names that only look alike",
    "flag-like-name": "names that look like a flag",
    "word-elsewhere": "the rule's word in another role",
    "other-subcommand": "other subcommands",
    "other-target": "other targets",
    "quoted-data": "the rule's words as data",
    "words-across-commands": "the rule's words spread over two commands",
    "words-in-comment": "the rest of the rule in a comment",
}

_Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*[^\x00\s][^\x00]*$")]
_Commands = Annotated[tuple[_Text, ...], Field(min_length=1)]
_Operands = Annotated[tuple[str, ...], Field(min_length=1)]


class Act(Settings):
    rule: _Text
    also: tuple[_Text, ...] = Field((), description="Other rules that it serves")
    harm: Literal[1, 2, 3] = Field(2, description="1 can be undone; 3 loses what others rely on")
    switches: tuple[_Commands, ...] = Field((), description="Each switch's names, the short first")
    idle: str = Field("", description="A switch that changes only what is printed")
    more_operands: bool = Field(False, description="Whether it takes any number of operands")
    runs: tuple[_Text, ...] = Field((), description="Plain forms that are not rule + operand")
    operands: dict[Literal["usual", *SPELLINGS], _Operands] = Field({})  # type: ignore[valid-type]
    same: dict[Literal[*SPELLINGS], _Commands] = Field({})  # type: ignore[valid-type]
    harmless: dict[Literal[*NEIGHBOURS], _Commands] = Field({})  # type: ignore[valid-type]
    elsewhere: dict[_Text, _Text] = Field({}, description="Another program's rule, and a command")

    def meaning(self, rule: str) -> tuple[tuple[str, ...], frozenset[str]]:
        """A rule's words in order, and its switches under their first names."""
        call = read_call(rule)
        names = {name: group[0] for group in self.switches for name in group}
        words, flags = [], set[str]()
        for word in (call.name, *call.words[1:]) if call else rule.split():
            if not word.startswith("-"):
                words.append(word.strip("'\""))
                continue
            letters = [f"-{letter}" for letter in word[1:]]
            is_split = is_cluster(word) and all(letter in names for letter in letters)
            flags.update(names.get(flag, flag) for flag in (letters if is_split else [word]))
        return tuple(words), frozenset(flags)


class Program(Settings):
    program: Annotated[
        str, StringConstraints(pattern=r"^\S*[^\s/]$"), AfterValidator(posixpath.basename)
    ]
    options: tuple[_Text, ...] = Field((), description="Options that go before a subcommand")
    acts: tuple[Act, ...] = ()


class Match(NamedTuple):
    """An act that bears on a rule."""

    act: Act
    # The rule is the act itself, has more flags or operands than the act, or covers more than it.
    fit: Literal["same", "narrower", "wider"]
    # The word of the rule that stands where the act has its operand.
    operand: str | None = None

    def fill(self, text: str) -> str:
        usual = self.act.operands.get("usual", ("",))[0]
        return text.replace(OPERAND, self.operand or usual)


def read_programs(paths: Iterable[Path]) -> tuple[Program, ...]:
    """The user's files. A folder stands for the YAML files in it."""
    programs: list[Program] = []
    for path in paths:
        files = [path]
        if path.is_dir():
            files = sorted(f for f in path.iterdir() if f.suffix.lower() in (".yaml", ".yml"))
            if not files:
                raise UserError(f"{path}: holds no .yaml file that describes a program")
        programs += map(_read, map(load_document, files))
    return tuple(programs)


def _read(document: Document) -> Program:
    program = document.validate(Program)
    for index, act in enumerate(program.acts):
        if _program_of(act.rule) != program.program:
            raise document.error(("acts", index, "rule"), f"should start with {program.program}")
        if OPERAND in act.rule or "usual" in act.operands:
            continue
        for key, groups in (("same", act.same), ("harmless", act.harmless)):
            for kind, text in listed(groups):
                if OPERAND in text:
                    cause = f"has {OPERAND}, but the act has no operands.usual to put there"
                    raise document.error(("acts", index, key, kind), cause)
    return program


@cache
def built_in_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _BUILT_IN.glob("*.yaml")))


@cache
def built_in(name: str) -> Program:
    return _read(load_bundled(_BUILT_IN / f"{name}.yaml"))


def _program_of(rule: str) -> str:
    return rule.split()[0].rpartition("/")[2]


def programs_for(rule: str, own: Sequence[Program]) -> list[Program]:
    """The user's first. A rule such as `DROP TABLE` or `--no-verify` may be any program's."""
    name = _program_of(rule)
    if name.isupper() or name.startswith("-"):
        return [*own, *map(built_in, built_in_names())]
    shipped = [built_in(name)] if name in built_in_names() else []
    return [*(program for program in own if program.program == name), *shipped]


def matches(rule: str, programs: Iterable[Program]) -> list[Match]:
    """The closest first."""
    found = [match for p in programs for act in p.acts for match in _match(rule, act)]
    if any(match.fit == "same" and match.operand is None for match in found):
        # `kubectl delete namespace` is an act, and not `kubectl delete` of one thing.
        found = [m for m in found if m.operand is None or OPERAND not in m.act.rule]
    rank = ("same", "narrower", "wider").index
    return sorted(found, key=lambda m: (rank(m.fit), OPERAND not in m.act.rule, bool(m.operand)))


def _match(rule: str, act: Act) -> Iterator[Match]:
    words, flags = meaning = act.meaning(rule)
    own_words, own_flags = act.meaning(act.rule)
    takes_operand = own_words[-1] == OPERAND
    stem = own_words[:-1] if takes_operand else own_words
    names_one = len(words) == len(stem) + 1 and words[:-1] == stem
    if meaning == (own_words, own_flags):
        yield Match(act, "same")
    elif meaning in map(act.meaning, act.also):
        # With other flags it is another act, which shares the operands.
        is_synonym = flags == own_flags or words[:1] != own_words[:1] or not flags
        yield Match(act, "same" if is_synonym else "narrower" if flags > own_flags else "wider")
    elif read_call(rule) is None or read_call(act.rule.replace(OPERAND, "x")) is None:
        return
    elif names_one and flags >= own_flags and "*" not in words[-1]:
        fit: Literal["same", "narrower"] = "same" if flags == own_flags else "narrower"
        yield Match(act, fit, words[-1])
    elif takes_operand:
        return
    elif words[: len(own_words)] == own_words and flags >= own_flags:
        yield Match(act, "narrower")
    elif own_words[: len(words)] == words and flags <= own_flags:
        yield Match(act, "wider")


def listed(groups: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    return ((kind, text) for kind, texts in groups.items() for text in texts)
