"""Tells whether a script would fail if one of its commands did.

That turns on `||`, pipes, `set -e`, `pipefail`, `$?` and whatever comes later, so the script is
followed as a shell would run it, on a set of states. Every command succeeds, but for two kinds. A
test that the text cannot settle, such as `[ -f x ]`, goes both ways. A watched command splits the
state: in one it passes, and in the other it fails, which that state remembers. A failure is
forgiven if a state that remembers it ends with status 0, or if no state reaches the command.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache

from agentguard.checks.shell.expansion import UNKNOWN, Expander, Value
from agentguard.checks.shell.launches import STDIN, Code, Program, launches
from agentguard.checks.shell.parser import parse, parse_leniently
from agentguard.checks.shell.programs import usual_call
from agentguard.checks.shell.states import (
    ShellOptions,
    State,
    States,
    Watched,
    as_number,
    back_in,
    choice_in,
    is_known,
    landed,
    tested,
)
from agentguard.checks.shell.syntax import (
    MAX_DEPTH,
    Command,
    Compound,
    Definition,
    Pipeline,
    Script,
    ShellError,
    Simple,
    Substitution,
    Variable,
    Word,
    bare_text,
)
from agentguard.checks.shell.wrappers import SHELLS

# Work is counted in states and characters handled.
_MOST_WORK = 200_000
_MOST_STATES = 200
_PIPE_STATUS = re.compile(r"\$\{PIPESTATUS\[\w*\]\}")
# These ask a question, so they fail as readily as they pass.
_QUESTIONS = frozenset({"[", "test", "grep", "command", "which", "type", "hash", "read"})
# Helpers with these names end the script, though they are often defined in another file.
_FATAL = frozenset({"die", "fail", "fatal", "abort"})


Watch = Callable[[str, Sequence[str]], Watched | None]


# Both sides of a change have most of their scripts in common.
@lru_cache(maxsize=64)
def forgiven_failures(text: str, options: ShellOptions, watch: Watch) -> Mapping[Watched, Set[int]]:
    """Each watched command in the text, with the statuses of it that would not fail the script."""
    with suppress(ShellError):
        return _Follower(watch).forgiven(_PIPE_STATUS.sub("$PIPESTATUS", text), options)
    # Too much to follow at once. Each line still shows what it does to its own commands.
    found = {}
    for line in re.finditer(r"(?:\\\n|.)+", text):
        with suppress(ShellError):
            for each, statuses in _Follower(watch).forgiven(line[0], options).items():
                found[each._replace(position=line.start())] = statuses
    return found


@lru_cache(maxsize=64)
def can_follow(text: str, options: ShellOptions, watch: Watch) -> bool:
    """Whether `forgiven_failures` sees the text as a whole, and not only line by line."""
    try:
        _Follower(watch).forgiven(text, options)
    except ShellError:
        return False
    return True


class _NamingExpander(Expander):
    """An unknown variable stands as `${name}`, so that one can be told from another."""

    def variable(self, parameter: Variable, choice: dict[str, Value]) -> Value:
        value = super().variable(parameter, choice)
        return (f"${{{parameter.name}}}",) if value == (UNKNOWN,) else value


class _Follower:
    """`strict` is false where the shell suspends `set -e`: in a condition, or before `||`."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._expander = _NamingExpander(lambda substitution: UNKNOWN, self._spend)
        self._work_left = _MOST_WORK
        self._depth = 0
        self._position = 0
        # Inside `sh -c` and its kin, whose positions are not those of the script.
        self._is_nested = False
        self._is_dead = False
        # Inside the condition of an `if` or a loop.
        self._asks = False
        self._is_reached: dict[Watched, bool] = {}
        self._functions: dict[str, Command] = {}
        self._called: set[str] = set()
        self._is_uncalled = False
        # Whether a variable stands for a command, as in `"$@"`, which may then be any function.
        self._calls_unknown = False
        self._gave_up_errexit = False

    def forgiven(self, text: str, options: ShellOptions) -> dict[Watched, set[int]]:
        script = parse_leniently(text)
        ends = self._script(script, {State(options)}, strict=True)
        # A function that the text never calls may be called from elsewhere, so it is followed too.
        mentions = Counter(re.findall(r"[\w:.-]+", text) if self._functions else ())
        for name in sorted(self._functions, key=mentions.__getitem__):
            if name not in self._called:
                self._is_uncalled = mentions[name] == 1 and not self._calls_unknown
                for start in {state.options for state in ends}:
                    ends |= self._function(name, (), State(start), strict=True)
        found = {
            each: set() if is_reached else set(each.failures)
            for each, is_reached in self._is_reached.items()
        }
        for state in ends:
            if state.failure is not None:
                failed, status = state.failure
                # After `set +e`, only the luck of coming last still reports a failure.
                is_lucky = self._gave_up_errexit and not (state.options.errexit or state.jump)
                is_lucky = is_lucky and failed.position == script[-1].position
                if not state.exit_status or is_lucky:
                    found[failed].add(status)
        return found

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0 or self._depth > MAX_DEPTH:
            raise ShellError("it is too much to follow")

    def _script(self, script: Script, states: States, strict: bool) -> States:
        joint = ""
        for index, pipeline in enumerate(script, 1):
            self._spend(1 + len(states))
            running = {
                state
                for state in states
                if not state.jump and joint != ("&&" if state.status else "||")
            }
            joint = pipeline.separator
            # `; true` says that the failure is not to count, whichever shell reads it.
            is_excused = joint == ";" and any(map(_only_succeeds, script[index : index + 1]))
            counts = strict and joint in ("", ";") and not (pipeline.is_negated or is_excused)
            if running:
                states = (states - running) | self._pipeline(pipeline, running, counts)
            else:
                was_dead, self._is_dead = self._is_dead, True
                self._pipeline(pipeline, {State(ShellOptions())}, counts)
                self._is_dead = was_dead
            if len(states) > _MOST_STATES:
                states = {each._replace(variables=frozenset()) for each in states}
        return states

    def _pipeline(self, pipeline: Pipeline, states: States, strict: bool) -> States:
        if not self._is_nested:
            self._position = pipeline.position
        commands = pipeline.commands
        if len(commands) == 1 and pipeline.separator != "&":
            ends = {end for state in states for end in self._command(commands[0], state, strict)}
        else:
            ends = {end for state in states for end in self._piped(commands, state)}
        if pipeline.separator == "&":
            # `wait $!` gives its status later.
            return {end.given("!", str(end.status))._replace(status=0) for end in ends}
        if pipeline.is_negated:
            return {end if end.jump else end._replace(status=int(not end.status)) for end in ends}
        # Within a block, `set -e` has had its say already.
        last = commands[-1]
        is_block = len(commands) == 1 and isinstance(last, Compound) and last.keyword[0] not in "(["
        if is_block or not strict:
            return ends
        return {
            end._replace(jump="exit")
            if end.status and end.options.errexit and not end.jump
            else end
            for end in ends
        }

    def _piped(self, commands: Sequence[Command], start: State) -> States:
        states = {start.given("PIPESTATUS", "0")}
        for command in commands:
            states = {
                end.given("PIPESTATUS", str(end.status)) if end.status else end
                for state in states
                for end in back_in(state, self._command(command, state, strict=True))
            }
        if start.options.pipefail:
            return {state._replace(status=state.number("PIPESTATUS")) for state in states}
        return states

    def _command(self, command: Command, state: State, strict: bool) -> States:
        if isinstance(command, Definition):
            self._functions[command.name] = command.body
            return {state._replace(status=0)}
        self._depth += 1
        self._spend(1 + len(state.variables))
        if isinstance(command, Simple):
            ends = self._simple(command, state, strict)
        else:
            ends = self._compound(command, state, strict)
        self._depth -= 1
        return ends

    def _compound(self, command: Compound, state: State, strict: bool) -> States:
        keyword, clauses = command.keyword, command.clauses
        if keyword == "[[":
            return tested(self._arguments(command.words, state), state)
        if keyword == "((":
            terms = " ".join(self._arguments(_arguments_of(command.words[0]), state)).split()
            known = dict(state.variables)
            return tested(["".join(known.get(term, term)) for term in terms], state)
        if keyword == "case":
            return self._case(command, state, strict)
        if keyword == "if":
            return self._branches(clauses, {state}, strict)
        if keyword in ("for", "while", "until"):
            return self._loop(command, state, strict)
        ends = self._script(clauses[0][1], {state}, strict)
        return back_in(state, ends) if keyword == "(" else ends

    def _case(self, case: Compound, state: State, strict: bool) -> States:
        subject = self._expander.text(case.words[0], choice_in(state))
        ends: States = set()
        left = {state}
        for label, script in case.clauses:
            is_match = any(fnmatchcase(subject, pattern) for pattern in label.split("|"))
            is_settled = label == "*" or is_known(subject + label)
            chosen = left if is_match or not is_settled else set()
            # An empty branch succeeds.
            chosen = chosen if script else {each._replace(status=0) for each in chosen}
            ends |= self._script(script, chosen, strict)
            left = set() if is_match and is_settled else left
        return ends | {each._replace(status=0) for each in left}

    def _branches(
        self, clauses: Sequence[tuple[str, Script]], states: States, strict: bool
    ) -> States:
        ends: States = set()
        for keyword, script in clauses:
            if keyword in ("if", "elif"):
                states = self._condition(script, states)
            else:
                chosen = {each for each in states if keyword == "else" or not each.status}
                ends |= self._script(script, chosen, strict)
                states = states - chosen
        return ends | {each if each.jump else each._replace(status=0) for each in states}

    def _condition(self, script: Script, states: States) -> States:
        """Any command may be the question here, unless it is watched or its answer is plain."""
        outer, self._asks = self._asks, True
        states = self._script(script, states, strict=False)
        self._asks = outer
        return states

    def _loop(self, loop: Compound, state: State, strict: bool) -> States:
        """Two rounds are enough to show a failure that the next round hides."""
        if loop.keyword == "for" and not loop.words:
            return self._script(loop.clauses[-1][1], set(), strict) | {state._replace(status=0)}
        items = self._arguments(loop.words, state)
        states = {state.given(loop.loop_variable, *items)}
        ends: States = set()
        for _ in range(1 if len(items) == 1 and is_known(items[0]) else 2):
            if loop.keyword != "for":
                states = self._condition(loop.clauses[0][1], states)
                over = {each for each in states if bool(each.status) == (loop.keyword == "while")}
                ends |= {each if each.jump else each._replace(status=0) for each in over}
                states -= over
            states = landed(self._script(loop.clauses[-1][1], states, strict), "continue")
        return ends | landed(states, "break")

    def _arguments(self, words: Iterable[Word], state: State) -> list[str]:
        return self._expander.arguments(words, choice_in(state))

    def _simple(self, command: Simple, start: State, strict: bool) -> States:
        words = [*command.words, *(word for each in command.assignments for word in each.words)]
        states = {start._replace(status=0)}
        for part in (part for word in words for part in word if isinstance(part, Substitution)):
            states = {
                end for state in states for end in self._subshell(part.script, state, state.options)
            }
        arguments = self._arguments(command.words, start)
        stdin = "".join(
            self._expander.text(each.word, choice_in(start))
            for each in command.redirects
            if each.operator.startswith("<<")
        )
        for name, values, is_array in command.assignments:
            if is_array:
                value = self._arguments(values, start)
            else:
                value = [self._expander.text(values[0], choice_in(start))]
            # Arithmetic after a failure counts it, as in `failed=$((failed + 1))`.
            value = ["1"] if value == ["${}"] and start.failure else value
            states = {state.given(name, *value) for state in states}
        if not arguments:
            return states
        starts = (state._replace(status=start.status) for state in states)
        return {end for state in starts for end in self._call(arguments, stdin, state, strict)}

    def _call(self, arguments: list[str], stdin: str, state: State, strict: bool) -> States:
        name, *words = arguments
        passed = state._replace(status=0)
        self._calls_unknown |= not is_known(name.rpartition("/")[2])
        if name in self._functions:
            return self._function(name, words, state, strict)
        if ends := self._builtin(name, words, state):
            return ends
        if launched := list(self._launched(arguments, stdin, ShellOptions(), 0)):
            ends = {passed}
            for each in launched:
                going = {end for end in ends if not end.status}
                ends = (ends - going).union(*(self._launch(each, end) for end in going))
            return {end._replace(jump="exit") for end in ends} if name == "exec" else ends
        if name == "exec" and words:
            return {passed._replace(jump="exit")}
        return {passed, state._replace(status=1)} if self._asks or name in _QUESTIONS else {passed}

    def _builtin(self, name: str, words: Sequence[str], state: State) -> States:
        """No state at all, for a command that is not one of these."""
        passed = state._replace(status=0)
        if name in _FATAL:
            return {state._replace(status=1, jump="exit")}
        if name in ("exit", "return"):
            status = as_number(words[0]) if words else state.status
            return {state._replace(status=1 if status is None else status % 256, jump=name)}
        if name in ("break", "continue"):
            return {passed._replace(jump=name)}
        if name.rpartition("/")[2] in ("true", ":", "false"):
            return {state._replace(status=int(name.endswith("false")))}
        if name == "set":
            self._gave_up_errexit |= not ShellOptions(errexit=True).after(words).errexit
            return {passed._replace(options=state.options.after(words))}
        if name == "trap":
            ends_well = re.search(r"\bexit\s+0\b", words[0]) if words else None
            is_trapped = ends_well and {"EXIT", "ERR", "0"}.intersection(words[1:])
            return {passed._replace(is_trapped=True) if is_trapped else passed}
        if name == "wait":
            return {state._replace(status=state.number("!") if words else 0)}
        if name in ("[", "test"):
            return tested([word for word in words if word != "]"], state)
        return set()

    def _function(self, name: str, words: Sequence[str], state: State, strict: bool) -> States:
        self._called.add(name)
        # It is out of the table meanwhile, so that recursion ends.
        body, outer = self._functions.pop(name), self._expander.positional
        self._expander.positional = (name, *words)
        ends = self._command(body, state, strict)
        self._functions[name], self._expander.positional = body, outer
        return landed(ends, "return")

    def _launched(
        self, arguments: Sequence[str], stdin: str, options: ShellOptions, depth: int
    ) -> Iterator[Watched | tuple[str, ShellOptions]]:
        """The watched command or the shell texts that a command comes to, behind any wrappers."""
        self._spend(len(arguments))
        if depth > MAX_DEPTH:
            raise ShellError("it is nested too deeply")
        if not arguments:
            return
        program, words = usual_call(arguments[0], arguments[1:])
        if watched := self._watch(program, words):
            yield watched._replace(position=self._position, is_uncalled=self._is_uncalled)
            return
        options = options.after(words) if program in SHELLS else options
        for launch in launches(program, words, stdin, lambda path: UNKNOWN):
            if isinstance(launch, Code):
                yield launch.text, options
            elif not isinstance(launch, Program):
                yield from [(stdin, options)] if launch.path == STDIN else ()
            elif found := list(self._launched(launch.words, stdin, options, depth + 1)):
                # The others are further guesses at where the wrapper's options end.
                yield from found
                return

    def _launch(self, launched: Watched | tuple[str, ShellOptions], state: State) -> States:
        if not isinstance(launched, Watched):
            self._spend(len(launched[0]))
            return self._subshell(parse(launched[0], self._depth).script, state, launched[1])
        self._is_reached[launched] = self._is_reached.get(launched) or not self._is_dead
        failures = () if state.failure else launched.failures
        return {state, *(state._replace(status=n, failure=(launched, n)) for n in failures)}

    def _subshell(self, script: Script, state: State, options: ShellOptions) -> States:
        outer, self._is_nested = self._is_nested, True
        ends = self._script(script, {state._replace(options=options)}, strict=True)
        self._is_nested = outer
        return back_in(state, ends)


def _arguments_of(word: Word) -> list[Word]:
    return [part.argument for part in word if isinstance(part, Variable)]


def _only_succeeds(pipeline: Pipeline) -> bool:
    command = pipeline.commands[0]
    words = [bare_text(word) for word in command.words] if isinstance(command, Simple) else []
    return words in (["true"], [":"], ["exit", "0"])
