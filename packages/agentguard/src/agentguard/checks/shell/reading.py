"""Follows a command line through its pipes, substitutions and wrappers to each program it runs."""

import posixpath
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import zip_longest
from typing import NamedTuple

from agentguard.checks.shell.expansion import UNKNOWN, Choice, Expander, printed, prints_a_guess
from agentguard.checks.shell.launches import (
    STDIN,
    Code,
    Launch,
    Program,
    ScriptFile,
    launches,
    own_launches,
    script_launch,
)
from agentguard.checks.shell.parser import parse
from agentguard.checks.shell.programs import program_name, usual_call
from agentguard.checks.shell.scopes import Scopes
from agentguard.checks.shell.syntax import (
    MAX_DEPTH,
    Command,
    Compound,
    CutShortError,
    Definition,
    Pipeline,
    Redirect,
    Script,
    Simple,
    Substitution,
    Text,
    Word,
    bare_text,
)

# Work is counted in characters handled. A few lines of braces or variables can stand for billions.
_BASE_WORK = 600_000
_WORK_PER_CHARACTER = 10
_WORK_PER_CALL = 10
_CHANGE_STATE = "cd pushd popd alias set unset shift read env sudo tee git printf mapfile readarray"
_STATEFUL = frozenset(_CHANGE_STATE.split())
_DECLARERS = ("export", "local", "declare", "typeset", "readonly")
_IN_SAME_SHELL = ("eval", "source", ".")
_LOOPS = ("for", "while", "until")
_MOST_FOLDERS = 8
_STDIN_NAMES = ("-", STDIN, "/dev/fd/0", "/proc/self/fd/0")


class Call(NamedTuple):
    """One program that would run."""

    program: str
    words: Sequence[str]
    stdin: str = UNKNOWN
    # Where earlier `cd` commands lead, from the folder that the line starts in.
    folder: str = ""
    launcher: "Call | None" = None
    # The calls whose output reaches it, by their places in the reading.
    fed_by: range = range(0)
    # Where it would run if some `cd` failed or was passed over.
    other_folders: tuple[str, ...] = ()
    # False when its words may be other than they were worked out to be.
    is_exact: bool = True
    # The git branch that the line has switched to.
    branch: str = ""


class Unparsed(NamedTuple):
    text: str
    problem: str
    is_cut_short: bool = False


class Reading(NamedTuple):
    calls: list[Call]
    # The files that redirects write to.
    redirected: list[str]
    # Each variable that is set, as `name=value`.
    assigned: list[str]
    unparsed: list[Unparsed]
    # The files that redirects read.
    inputs: list[str]
    # The texts that go into each file, by a redirect or `tee`.
    written: dict[str, list[str]]

    @property
    def cut_short(self) -> str:
        """Why a limit stopped the reading, if one did. What was not read could do anything."""
        return next((each.problem for each in self.unparsed if each.is_cut_short), "")


class _Context(NamedTuple):
    stdin: str = UNKNOWN
    launcher: Call | None = None
    # The first call of the pipeline, if the input comes from one.
    feed_start: int | None = None
    depth: int = 0


def read_command(
    text: str, wrappers: Sequence[str] = (), variables: Mapping[str, str] | None = None
) -> Reading:
    """What the text would run, on whichever branch. It is only read.

    `wrappers` are the policy's own, and `variables` are those of the environment that are known.
    """
    text = text.replace("\0", "")
    walker = _Walker(_BASE_WORK + _WORK_PER_CHARACTER * len(text), wrappers, variables or {})
    try:
        walker.code(text, _Context())
    except CutShortError as error:
        walker.reading.unparsed.append(Unparsed(text, str(error), is_cut_short=True))
    return walker.finish()


class _Walker:
    """Each method returns what that part of the command would print, as far as that is known."""

    def __init__(self, work: int, wrappers: Sequence[str], variables: Mapping[str, str]) -> None:
        self.reading = Reading([], [], [], [], [], {})
        self._wrappers = [(program_name(name), rest) for name, *rest in map(str.split, wrappers)]
        self._start = variables.get("PWD", UNKNOWN)
        self._work_left = work
        self._expander = Expander(self._substitute, self._spend)
        self._scopes = self._expander.scopes = Scopes(variables)
        # The context of the command whose words are being expanded.
        self._expanding = _Context()
        self._functions: dict[str, Command] = {}
        self._aliases: dict[str, str] = {}
        self._files = self.reading.written
        self._folder = ""
        self._other_folders: tuple[str, ...] = ()
        self._branch = ""
        # Whether the words of the command at hand hold nothing to expand.
        self._is_literal = False
        for name, value in variables.items():
            self._expander.offer(name, [(value,)])

    def code(self, text: str, context: _Context) -> str:
        self._spend(len(text))
        script, rest, problem, is_cut_short = parse(text, context.depth)
        if problem:
            self.reading.unparsed.append(Unparsed(rest, problem, is_cut_short))
        return self._script(script, context)

    def finish(self) -> Reading:
        del self._expander  # It refers back here, and would keep all this until a collection.
        return self.reading

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise CutShortError("it expands to too much text")

    def _joined(self, pieces: Iterable[str]) -> str:
        kept = []
        for piece in pieces:
            self._spend(1 + len(piece))
            kept.append(piece)
        return "".join(kept)

    def _script(self, script: Script, context: _Context) -> str:
        outputs = []
        # The folders that a chain of `&&` has left. Only the rest of the chain is sure of that.
        left: list[str] = []
        joint = ""
        for pipeline, following in zip_longest(script, script[1:]):
            before = (self._folder, *self._other_folders)
            output = self._pipeline(pipeline, joint, context)
            left += before if self._folder != before[0] else ()
            is_sure = joint != "||" and len(pipeline.commands) == 1 and not pipeline.is_negated
            joint = pipeline.separator
            if is_sure and joint == "||" and following and _exits(following):
                left.clear()
            elif left and not (is_sure and joint == "&&"):
                self._may_be_in([*self._other_folders, *left])
                left.clear()
            # Unknown output ends its line, or it would swallow the start of the next command's.
            outputs.append(output + "\n" if output == UNKNOWN and len(script) > 1 else output)
        return "".join(outputs)

    def _pipeline(self, pipeline: Pipeline, joint: str, context: _Context) -> str:
        """What follows `&&` or `||` may be passed over, up to the end of its chain of `&&`."""
        first, *rest = pipeline.commands
        start = len(self.reading.calls)
        is_apart = bool(rest) or pipeline.separator == "&" or joint == "||"
        with self._scopes.inner() if is_apart else nullcontext():
            output = self._command(first, context)
            for command in rest:
                output = self._command(command, context._replace(stdin=output, feed_start=start))
        if pipeline.separator == "&&" and joint != "&&":
            self._scopes.enter()
        elif joint == "&&" and pipeline.separator != "&&":
            self._scopes.leave()
        return output

    def _may_be_in(self, folders: Iterable[str]) -> None:
        others = tuple(dict.fromkeys(folders))
        self._other_folders = others if len(others) <= _MOST_FOLDERS else (UNKNOWN,)

    def _move_to(self, name: str) -> None:
        self._may_be_in(self._path(name, other) for other in self._other_folders)
        self._folder = self._path(name)
        if self._start != UNKNOWN:
            self._expander.offer("PWD", [(self._working_folder(),)])

    def _working_folder(self) -> str:
        return UNKNOWN if self._other_folders else posixpath.join(self._start, self._folder)

    def _command(self, command: Command, context: _Context) -> str:
        self._spend(_WORK_PER_CALL)
        context = _deeper(context)
        if isinstance(command, Definition):
            # An agent's shell may live on, so a function counts even where it is not yet called.
            with self._scopes.inner():
                self._command(command.body, context)
            self._functions[command.name] = command.body
            return ""
        outputs = []
        words = [*command.words, *(redirect.word for redirect in command.redirects)]
        for choice in self._expander.choices(words):
            outer, self._expanding = self._expanding, context
            start = len(self.reading.calls)
            arguments = self._expander.arguments(command.words, choice)
            stdin, targets = self._redirect(command.redirects, choice, context.stdin)
            for assignment in command.assignments if isinstance(command, Simple) else ():
                self.reading.assigned.extend(self._expander.assign(assignment))
                # In `d=x make`, it is set for that program alone.
                if not arguments or arguments[0] in _DECLARERS:
                    self._scopes.set(assignment.name)
            self._expanding = outer
            if context.feed_start is not None:
                start = context.feed_start
            is_fed = start < len(self.reading.calls)
            inner = _Context(stdin, context.launcher, start if is_fed else None, context.depth)
            if isinstance(command, Simple):
                self._is_literal = all(map(_is_literal, command.words))
                output = self._call(arguments, inner)
            else:
                output = self._compound(command, arguments, inner)
            for target in targets:
                self._write(target, output)
            outputs.append(output)
        return "".join(outputs)

    def _compound(self, command: Compound, words: list[str], context: _Context) -> str:
        if command.loop_variable:
            self._expander.offer(command.loop_variable, [(word,) for word in words])
        folders = self._folder, self._other_folders
        before = self._expander.known() if command.keyword in _LOOPS else {}
        output = self._clauses(command, context)
        if before and not before.items() <= self._expander.known().items():
            # The next round starts with the values that this one left.
            self._clauses(command, context)
        if command.keyword == "(":
            self._folder, self._other_folders = folders
        elif command.keyword in _LOOPS and self._folder != folders[0]:
            self._may_be_in([UNKNOWN])
        return output

    def _clauses(self, command: Compound, context: _Context) -> str:
        """Every branch counts as one that may run."""
        outputs = []
        for _, script in command.clauses:
            with nullcontext() if command.keyword == "{" else self._scopes.inner():
                self._scopes.set(command.loop_variable)
                outputs.append(self._script(script, context))
        return "".join(f"{each}\n" if each == UNKNOWN and outputs[1:] else each for each in outputs)

    def _substitute(self, substitution: Substitution) -> str:
        folders = self._folder, self._other_folders
        with self._scopes.inner():
            output = self._script(substitution.script, self._expanding)
        self._expander.has_guessed |= bool(output.strip(UNKNOWN + "\n")) and any(
            each.separator in ("&&", "||") or not isinstance(each.commands[-1], Simple)
            for each in substitution.script
        )
        self._folder, self._other_folders = folders
        if not substitution.as_file:
            return output.rstrip("\n")
        name = f"/dev/fd/{63 + len(self._files)}"
        self._files[name] = [output]
        return name

    def _redirect(
        self, redirects: list[Redirect], choice: Choice, stdin: str
    ) -> tuple[str, list[str]]:
        """The command's input, and the files that its output goes to."""
        targets = []
        for redirect in redirects:
            text = self._expander.text(redirect.word, choice)
            if redirect.operator.endswith("&") and (text.isdigit() or text == "-"):
                continue
            if ">" in redirect.operator:
                targets.append(text)
                self.reading.redirected.append(self._path(text))
                continue
            if redirect.operator == "<":
                self.reading.inputs.append(self._path(text))
            content = self._read(text) if redirect.operator == "<" else text
            if redirect.descriptor in ("", "0"):
                stdin = content
            else:
                self._files[f"/dev/fd/{redirect.descriptor}"] = [content]
        return stdin, targets

    def _path(self, name: str, folder: str | None = None) -> str:
        folder = self._folder if folder is None else folder
        self._spend(len(folder))
        path = name if name.startswith("~") else posixpath.join(folder, name)
        # `$x/..` and `~/..` are not the folder that the line starts in.
        is_open = ".." in path and (UNKNOWN in path or path.startswith("~"))
        return path if is_open else posixpath.normpath(path)

    def _read(self, name: str) -> str:
        return self._joined(self._files.get(self._path(name), [UNKNOWN]))

    def _write(self, name: str, text: str) -> None:
        """Remember what goes into a file, in case the same line goes on to run it."""
        path = self._path(name)
        if not path.startswith("/dev/"):
            self._files.setdefault(path, []).append(text + "\n")

    def _call(self, arguments: Sequence[str], context: _Context) -> str:
        # An unknown word in front may be empty, or a wrapper: `$SUDO rm`.
        start = next((i for i, word in enumerate(arguments) if word.strip(UNKNOWN)), None)
        if start is None:
            return UNKNOWN if arguments else ""
        self._spend(_WORK_PER_CALL + len(arguments) + len(self._folder))
        # A stray carriage return is no reason to let a command through.
        name, *words = (word.removesuffix("\r") for word in arguments[start:])
        name = name.replace(UNKNOWN, "")
        call = self._record(name, words, context)
        if call.program in _STATEFUL:
            self._apply_builtin(call)
        inner = _Context(context.stdin, call, context.feed_start, context.depth + 1)
        outputs = [self._launch(launch, inner) for launch in self._launches(name, call)]
        if body := self._functions.pop(name, None):
            # It is out of the table meanwhile, so that recursion ends.
            outer, self._expander.positional = self._expander.positional, (name, *words)
            outputs.append(self._command(body, context))
            self._expander.positional, self._functions[name] = outer, body
        if text := self._aliases.pop(name, None):
            outputs.append(self.code(f"{text} {shlex.join(words)}", _deeper(context)))
            self._aliases[name] = text
        if call.program == "pwd":
            return self._working_folder()
        self._expander.has_guessed |= not outputs and prints_a_guess(call.program, call.stdin)
        return self._joined(outputs or printed(call.program, words, call.stdin, self._read))

    def _record(self, name: str, words: Sequence[str], context: _Context) -> Call:
        stdin, launcher, feed_start, _ = context
        count = len(self.reading.calls)
        fed_by = range(count if feed_start is None else feed_start, count)
        is_exact = not self._expander.has_guessed or (self._is_literal and launcher is None)
        program, words = usual_call(name, words)
        folder, others = self._folder, self._other_folders
        call = Call(program, words, stdin, folder, launcher, fed_by, others, is_exact, self._branch)
        self.reading.calls.append(call)
        return call

    def _launches(self, name: str, call: Call) -> Iterator[Launch]:
        self._spend(len(call.stdin) // _WORK_PER_CALL)
        yield from launches(call.program, call.words, call.stdin, self._read)
        for program, subcommand in self._wrappers:
            if program == call.program and all(word in call.words for word in subcommand):
                start = call.words.index(subcommand[-1]) + 1 if subcommand else 0
                yield from own_launches(call.words[start:])
        if "/" in name and self._path(name) in self._files:
            yield script_launch(name, call.words, self._read(name))

    def _launch(self, launch: Launch, context: _Context) -> str:
        if isinstance(launch, Program):
            self._spend(sum(map(len, launch.words)))
            return self._call(launch.words, _deeper(context))
        if isinstance(launch, ScriptFile):
            is_stdin = launch.path in _STDIN_NAMES
            text = context.stdin if is_stdin else self._read(launch.path)
            if is_stdin:
                context = context._replace(stdin=UNKNOWN)
            else:
                self._record(launch.path, launch.arguments, context)
            launch = Code(text, (launch.path, *launch.arguments))
        outer = self._expander.positional
        self._expander.positional = tuple(launch.positional) or outer
        is_same_shell = bool(context.launcher and context.launcher.program in _IN_SAME_SHELL)
        with self._scopes.inner(is_new_shell=not is_same_shell):
            output = self.code(launch.text, context)
        if is_same_shell and UNKNOWN in launch.text:
            self._scopes.doubt_all()
        self._expander.positional = outer
        return output

    def _apply_move(self, call: Call, operands: list[str]) -> None:
        """To another folder, or to another branch."""
        if call.program in ("cd", "pushd"):
            self._move_to(operands[0] if operands else UNKNOWN)
        elif call.program == "popd":
            self._may_be_in([UNKNOWN])
        elif call.program == "git" and operands[:1] in (["checkout"], ["switch"]):
            self._branch = operands[1] if operands[1:] and "--" not in call.words else self._branch

    def _apply_builtin(self, call: Call) -> None:
        """Carry out the commands that change how later ones read."""
        program, words = call.program, call.words
        operands = [word for word in words if not word.startswith("-")]
        self._apply_move(call, operands)
        if program in ("unset", "mapfile", "readarray") or (program == "printf" and "-v" in words):
            for name in operands:
                self._expander.offer(name, [(UNKNOWN,)])
        elif program == "alias":
            self._aliases.update(word.partition("=")[::2] for word in operands)
        elif program == "set" and words and words[0] == "--":
            self._expander.positional = ("sh", *words[1:])
        elif program == "shift":
            self._expander.positional = ("sh", *self._expander.positional[2:])
        elif program == "read" and operands:
            self._expander.offer(operands[-1], [(line,) for line in call.stdin.splitlines()])
            for name in operands:
                self._scopes.doubt(name)
        elif program in ("env", "sudo"):
            for name, _, value in (word.partition("=") for word in operands if "=" in word):
                self._expander.offer(name, [(value,)])
                self.reading.assigned.append(f"{name}={value}")
        elif program == "tee":
            for name in operands:
                self._write(name, call.stdin)


def _deeper(context: _Context) -> _Context:
    if context.depth >= MAX_DEPTH:
        raise CutShortError("it is nested too deeply")
    return _Context(context.stdin, context.launcher, context.feed_start, context.depth + 1)


def _is_literal(word: Word) -> bool:
    return all(isinstance(part, Text) and "{" not in part.value for part in word)


def _exits(pipeline: Pipeline) -> bool:
    command = pipeline.commands[0]
    return isinstance(command, Simple) and list(map(bare_text, command.words[:1])) == ["exit"]
