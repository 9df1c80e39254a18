"""Parses bash's grammar.

tree-sitter-bash silently misreads `time { }`, words after a redirect, a line continuation inside a
word and backticks in a here-document, and each of those would hide a command.
"""

import re
from itertools import groupby
from typing import NamedTuple

from agentguard.checks.shell.syntax import (
    ANY_PATTERN,
    Assignment,
    Command,
    Compound,
    CutShortError,
    Definition,
    Pipeline,
    Redirect,
    Script,
    ShellError,
    Simple,
    Text,
    Variable,
    Word,
    WordReader,
    bare_text,
)

_RESERVED = "if then elif else fi while until for select do done case esac function { } [[ !"
_KEYWORDS = frozenset(_RESERVED.split())
_DECLARATIONS = frozenset({"export", "declare", "typeset", "local", "readonly"})
# The keyword that opens a block, the one that closes it, and those that divide it.
_BLOCKS = {
    "(": (")", ()),
    "{": ("}", ()),
    "if": ("fi", ("then", "elif", "else")),
    "while": ("done", ("do",)),
    "until": ("done", ("do",)),
    "do": ("done", ()),
}
_CLOSERS = frozenset(
    [")", ";;", ";&", ";;&", "}", "then", "elif", "else", "fi", "do", "done", "esac"]
)

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_TOKEN = re.compile(_BLANKS.pattern + r"(;;&?|;&|[()]|[^ \t\n;&|()<>]{1,9}|.|)", re.DOTALL)
_SEPARATOR = re.compile(r"&&|\|\||;(?![;&])|&")
_PIPE = re.compile(r"\|(?!\|)&?")
_REDIRECT = re.compile(r"([0-9]+|\{\w+\})?(<<<|<<-?|&?>>|&>|>[|&]|<[>&]|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_ELEMENT = re.compile(r"([A-Za-z_]\w*)\[(?=.{0,200}?\]\+?=)", re.DOTALL)
# Most arguments need no more than splitting at blanks.
_PLAIN_WORDS = re.compile(r"(?:[ \t]+[\w./:@%+,=~-]++(?![^ \t\n;&|)]))+")
_EMPTY_PARENTHESES = re.compile(r"\([ \t]*\)")
_NEGATION = re.compile(r"!(?:[ \t]+|(?=\())")
# Before a simple command, `time` is read as the wrapper of the same name.
_PREFIX = re.compile(
    r"!(?=[ \t(])|(?:time(?:[ \t]+-[-p])*|coproc(?:[ \t]+\w+)??)[ \t]*"
    r"(?=\(|(?<=[ \t])(?:[{!]|\[\[|if|while|until|for|case|time)\s)"
)


_MOST_ERRORS = 20
# What a line holds of a block that starts or ends on another.
_BLOCK_SYNTAX = re.compile(
    r"^\s*+(?:(?:if|then|elif|else|fi|while|until|do|done|esac)\b|[{}]|[^\s()]++\))"
    r"|;(?:;|\s*+(?:then|do))\s*+$"
)


class Parsed(NamedTuple):
    script: Script
    # A shell runs the lines before a syntax error, so only the rest is given up on.
    rest: str = ""
    problem: str = ""
    is_cut_short: bool = False


def parse(text: str, depth: int = 0) -> Parsed:
    return _Parser(text, depth).top_level()


def parse_leniently(text: str) -> Script:
    """For a piece of a script too, which may start or end inside a block.

    A line with a syntax error is read without its keywords. Indented lines then count as a branch
    that may run, since the block that holds them is lost.
    """
    script, rest, problem, is_cut_short = parse(text)
    if is_cut_short:
        raise CutShortError(problem)
    if not problem:
        return script
    for _ in range(_MOST_ERRORS):
        start, line = len(text) - len(rest), rest.partition("\n")[0]
        code = _BLOCK_SYNTAX.sub("", line)
        if parse(code).problem:
            code = re.sub(r"""["'`(){}]""", " ", code)
        script += (each._replace(position=start) for each in parse(code).script)
        start += len(line)
        more, rest, problem, _ = parse(text[start:])
        script += (each._replace(position=start + each.position) for each in more)
        if not problem:
            break
    else:
        raise ShellError(problem)

    def is_indented(pipeline: Pipeline) -> bool:
        return text.startswith((" ", "\t"), text.rfind("\n", 0, pipeline.position) + 1)

    pieces: Script = []
    for is_branch, group in groupby(script, is_indented):
        branch = list(group)
        maybe = Compound([(ANY_PATTERN, branch)], [()], [], keyword="case")
        pieces += [Pipeline([maybe])] if is_branch else branch
    return pieces


class _Heredoc:
    """A here-document that has been announced, as in `<<EOF`. Its text starts on the next line."""

    def __init__(self, redirect: Redirect, spelling: str) -> None:
        spelling = spelling.replace("\\\n", "")
        unquoted = re.sub(r"['\"\\]", "", spelling)
        texts = [part.value for part in redirect.word if isinstance(part, Text)]
        # Nothing in a delimiter is expanded, so `<<$x` ends at a line that reads `$x`.
        self._delimiter = "".join(texts) if len(texts) == len(redirect.word) else unquoted
        self.is_literal = unquoted != spelling
        self.redirect = redirect
        redirect.word = ()

    def read(self, text: str, position: int, in_substitution: bool) -> tuple[str, int]:
        """Its text, and the position after it. As in bash, the end of the input also ends it."""
        lines = []
        while position < len(text):
            line, position = self._line(text, position)
            if line == self._delimiter:
                break
            after = line.removeprefix(self._delimiter)
            if in_substitution and after != line and after.lstrip().startswith(")"):
                position -= len(after) + 1
                break
            lines.append(line + "\n")
        return "".join(lines), min(position, len(text))

    def _line(self, text: str, position: int) -> tuple[str, int]:
        pieces: list[str] = []
        while True:
            end = text.find("\n", position)
            piece = text[position : end if end >= 0 else None]
            position += len(piece) + 1
            is_continued = (len(piece) - len(piece.rstrip("\\"))) % 2 == 1
            if self.is_literal or not is_continued or end < 0:
                line = "".join([*pieces, piece])
                return line.lstrip("\t") if self.redirect.operator == "<<-" else line, position
            pieces.append(piece[:-1])


class _Parser(WordReader):
    def __init__(self, text: str, depth: int) -> None:
        super().__init__(text, depth)
        self._heredocs: list[_Heredoc] = []
        self._in_substitution = False

    def top_level(self) -> Parsed:
        script: Script = []
        start = 0
        try:
            while self._skip_lines():
                # A pending here-document belongs to an earlier command on the line.
                start = start if self._heredocs else self.position
                script.append(self._list_item())
        except ShellError as error:
            return Parsed(script, self.text[start:], str(error), isinstance(error, CutShortError))
        return Parsed(script)

    def substitution(self, closer: str) -> Script:
        outer_heredocs, self._heredocs = self._heredocs, []
        was_inside, self._in_substitution = self._in_substitution, True
        script = self._block(closer)
        outer_heredocs += self._heredocs
        self._heredocs, self._in_substitution = outer_heredocs, was_inside
        return script

    def script_in(self, text: str) -> Script:
        return _Parser(text, self.depth + 1)._block("")

    def _peek(self) -> str:
        """The start of the next token: enough of it to tell a keyword or an operator."""
        match = _TOKEN.match(self.text, self.position)
        assert match
        self.position = match.start(1)
        return match[1]

    def _accept(self, token: str) -> bool:
        if found := self._peek() == token:
            self.position += len(token)
        return found

    def _skip_lines(self) -> bool:
        """Move past blank lines and here-documents. False at the end of the text."""
        while self._accept("\n"):
            heredocs, self._heredocs = self._heredocs, []
            for heredoc in heredocs:
                self._fill(heredoc)
        return self.position < len(self.text)

    def _script(self) -> Script:
        script = []
        while self._skip_lines() and self._peek() not in _CLOSERS:
            script.append(self._list_item())
        return script

    def _block(self, closer: str) -> Script:
        return self._clauses("", closer)[0][1]

    def _clauses(
        self, opener: str, closer: str, dividers: tuple[str, ...] = ()
    ) -> list[tuple[str, Script]]:
        clauses = [(opener, self._script())]
        while divider := next(filter(self._accept, dividers), None):
            clauses.append((divider, self._script()))
        if not self._accept(closer):
            raise ShellError(f"a closing {closer or 'backtick'} is missing")
        return clauses

    def _list_item(self) -> Pipeline:
        position, is_negated = self.position, False
        while self.take(_NEGATION):
            is_negated = not is_negated
        commands = [self._command()]
        while self.take(_BLANKS) and self.take(_PIPE):
            self._skip_lines()
            commands.append(self._command())
        separator = self.take(_SEPARATOR)
        return Pipeline(commands, separator[0] if separator else "", is_negated, position)

    def _command(self) -> Command:
        self.descend()
        while self.take(_BLANKS) and self.take(_PREFIX):
            pass
        command: Command
        token = self._peek()
        if token == "function":
            self.position += len(token)
            command = self._function(self._next_word())
        elif compound := self._compound(token):
            while self._redirect(compound.redirects):
                pass
            command = compound
        else:
            command = self._simple()
        self.depth -= 1
        return command

    def _compound(self, token: str) -> Compound | None:
        if token == "(" and (terms := self.arithmetic()):
            return Compound([], [terms], [], keyword="((")
        if token not in ("[[", "for", "select", "case") and token not in _BLOCKS:
            return None
        self.position += len(token)
        if token in _BLOCKS:
            return Compound(self._clauses(token, *_BLOCKS[token]), [], [], keyword=token)
        if token == "[[":
            return Compound([], self._words_until("]]", operators="&|()<>"), [], keyword=token)
        return self._case() if token == "case" else self._loop()

    def _next_word(self) -> Word:
        self.take(_BLANKS)
        if not (word := self.word()):
            raise ShellError("a word is missing")
        return word

    def _words_until(self, closer: str, operators: str = "") -> list[Word]:
        words: list[Word] = []
        while self._skip_lines():
            if self._accept(closer):
                return words
            if self.text[self.position] in operators and not self.at(("<(", ">(")):
                self.position += 1
            else:
                words.append(self._next_word())
        raise ShellError(f"a closing {closer} is missing")

    def _loop(self) -> Compound:
        self.take(_BLANKS)
        head = self.arithmetic() or self._next_word()
        self._skip_lines()
        words = [] if bare_text(head) else [head]
        if self._accept("in"):
            while self.take(_BLANKS) and (word := self.word()):
                words.append(word)
        elif not words:
            words.append((Variable("@", quoted=True),))
        self._accept(";")
        self._skip_lines()
        body = [Pipeline([self._command()], position=self.position)]
        return Compound([("do", body)], words, [], bare_text(head) or "", "for")

    def _case(self) -> Compound:
        words = [self._next_word()]
        clauses: list[tuple[str, Script]] = []
        self._skip_lines()
        self._accept("in")
        while self._skip_lines():
            if self._accept("esac"):
                return Compound(clauses, words, [], keyword="case")
            patterns = self._words_until(")", operators="(|")
            words += patterns
            label = "|".join(bare_text(pattern) or ANY_PATTERN for pattern in patterns)
            clauses.append((label, self._script()))
            if self.at(";"):
                self._accept(self._peek())
        raise ShellError("a closing esac is missing")

    def _function(self, name: Word) -> Definition:
        self.take(_BLANKS)
        self.take(_EMPTY_PARENTHESES)
        self._skip_lines()
        return Definition(bare_text(name) or "", self._command())

    def _simple(self) -> Command:
        command = Simple([], [], [])
        may_assign = True
        while True:
            if self._redirect(command.redirects):
                continue
            if may_assign and (element := self.take(_ELEMENT)):
                command.assignments.append(self._element_assignment(element[1]))
                continue
            if not (word := self.word()):
                break
            if may_assign and (assignment := self._assignment(word)):
                command.assignments.append(assignment)
                continue
            if not any(command) and bare_text(word) in _KEYWORDS:
                raise ShellError(f"{bare_text(word)} is out of place")
            command.words.append(word)
            may_assign = bare_text(command.words[0]) in _DECLARATIONS
            if not may_assign and (plain := self.take(_PLAIN_WORDS)):
                command.words.extend((Text(text, False),) for text in plain[0].split())
        if len(command.words) == 1 and _EMPTY_PARENTHESES.match(self.text, self.position):
            return self._function(command.words[0])
        if not any(command) or self.at("("):
            raise ShellError("an operator is out of place")
        return command

    def _assignment(self, word: Word) -> Assignment | None:
        first = word[0]
        if not isinstance(first, Text) or first.quoted:
            return None
        if not (match := _ASSIGNMENT.match(first.value)):
            return None
        name = match[1]
        earlier: Word = (Variable(name, quoted=True),) if match[2] else ()
        if self.at("("):
            self.position += 1
            items = (earlier, *self._words_until(")"))
            return Assignment(name, items, is_array=True)
        value = (*earlier, Text(first.value[match.end() :], quoted=True), *word[1:])
        return Assignment(name, (value,), is_array=False)

    def _element_assignment(self, name: str) -> Assignment:
        """`name[index]=value`. The index is arithmetic, where `<<` opens no here-document."""
        index = Variable("", quoted=True, argument=self.enclosed("]", quoted=True))
        if not self.at(("=", "+=")):
            raise CutShortError("an array index is too intricate")
        return Assignment(name, ((index, *self.word()),), is_array=False)

    def _redirect(self, redirects: list[Redirect]) -> bool:
        self.take(_BLANKS)
        if not (match := self.take(_REDIRECT)):
            return False
        self.take(_BLANKS)
        start = self.position
        redirect = Redirect(match[1] or "", match[2], self._next_word())
        redirects.append(redirect)
        if match[2] in ("<<", "<<-"):
            self._heredocs.append(_Heredoc(redirect, self.text[start : self.position]))
        return True

    def _fill(self, heredoc: _Heredoc) -> None:
        body, self.position = heredoc.read(self.text, self.position, self._in_substitution)
        if heredoc.is_literal:
            heredoc.redirect.word = (Text(body, quoted=True),)
        else:
            heredoc.redirect.word = _Parser(body, self.depth).enclosed("", quoted=True)
