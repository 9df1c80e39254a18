"""Finds the shell text in each kind of file, and how the file's own format would run it.

Like `documents`, it goes by lines and keys, since it must also read the bare hunks of a patch.
"""

import re
import shlex
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from textwrap import dedent
from typing import NamedTuple

from agentguard.checks.shell.states import ShellOptions
from agentguard.checks.tampering.runner.documents import (
    Configuration,
    KeyEntry,
    is_one_string,
    strings_in,
    unquoted,
)
from agentguard.checks.tampering.runner.hooks import PRELUDE
from agentguard.checks.tampering.runner.options import MAY_RUN_TESTS

_HOLDS_NO_COMMANDS = re.compile(r"\.(?:go|[cm]?[jt]s|jsonc?|opts)$|^\.(?:\w+rc|rspec)$")
_LOGICAL_LINE = re.compile(r"(?:\\\n|.)+")
_COMMAND_KEY = re.compile(
    r"(?:.*[_.-])?(?:run|script|commands?|cmds?|bash|pwsh|shell)(?:_\w+)?|test.*"
)
_TEMPLATE = re.compile(r"\$?\{\{([^{}\n]*)\}\}")
_STRICT = ShellOptions(errexit=True)

_JSON_STRING = re.compile(r'"(?P<name>[^"\n]+)"\s*:\s*(?P<command>"(?:\\.|[^"\\\n])*")')

_TARGET = re.compile(r"@?([\w./-]++)[^:=\n]*+::?(?!=)(?:[^;\n]*;(.*))?")
_MAKE_VARIABLE = re.compile(r"(?m)^(?:export |override )?([\w.]+)[ \t]*([:?+]*)=((?:\\\n|.)*)")
_MAKE_REFERENCE = re.compile(r"\$\$|\$[({](\w+)[)}]")
_JUST_REFERENCE = re.compile(r"\{\{ *(\w+) *\}\}")
_MAKE_IGNORES = re.compile(r"(?m)^\.IGNORE:(.*)|^MAKEFLAGS\b.*(?:\s-[a-z]*i|--ignore-errors)")
_MAKE_LOCATES = re.compile(r"\$\(shell (?:which|command -v) ([\w.-]+)\)")
_MAKE_CALL = re.compile(r"\$\(call [\w-]+,([^()]*)\)")
# In characters. A few variables that name one another can stand for billions.
_MOST_EXPANDED = 200_000

_SETTING = re.compile(
    r"""(?m)^\[(?P<table>.+)\]|(?:^|[{,])[ \t]*+["']?(?P<key>[\w.-]++)["']?[ \t]*="""
)
_REQUIREMENT = re.compile(r"[\w.-]+\s*(?:[\[=<>~!;@].*)?")
_TOX_ARGUMENTS = re.compile(r"\{(?:pos)?args(?::((?:[^{}]|\{[^{}]*\})*+))?\}|\[\]")
_TOX_IGNORES = re.compile(r"(?m)^[ \t]*ignore_errors\s*=\s*[Tt]rue")

_YAML_LINE = re.compile(
    r""" *+(?P<dash>(?:- +)*+)(?:(?P<quote>["']?)(?P<key>[\w.-]+)(?P=quote) ?:(?: +|$))?"""
    r"(?:&\S+ *)?(?P<value>.*)"
)
_PROSE_KEYS = ("name", "description", "desc", "summary", "body", "if", "path")
_FORGIVING_STEP = re.compile(
    r"(?m)^[ -]*(?:(?:continue-on-error|continueOnError|allow_failure|ignore_error):"
    r" *(?:\$\{\{ *)?true|if: *(?:\$\{\{ *)?false\b|when: *(?:manual|never))"
)
_STEP_SHELL = re.compile(r"(?m)^[ -]*shell: *(.+)")
_DEFAULT_SHELL = re.compile(r"defaults:\s+run:\s+(?:working-directory:.*\s+)?shell: *(.+)")

_NOX_CALL = re.compile(r"""\.run\(((?:"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|[^()]|\([^()]*+\))*+)""")
_JENKINS_STEP = re.compile(
    r"""\b(?:sh|bat)\b[ (]*+(?:\w+: *(?:\w+|'[^'\n]*'|"[^"\n]*"), *)*+(?:script: *)?"""
    r"""(?P<quote>'{3}|"{3}|'|")(?P<text>(?s:\\.|(?!(?P=quote)).)*+)(?P=quote)?.*"""
)


class Snippet(NamedTuple):
    """Text that one shell is given."""

    offset: int
    text: str
    # The script or target that it belongs to, where the format has them.
    label: str = ""
    options: ShellOptions = ShellOptions()
    # Whether the format is told to pass over its failure.
    is_ignored: bool = False


def snippets(document: Configuration) -> Iterator[Snippet]:
    name = document.name
    if name == "package.json":
        return _package_scripts(document)
    if _HOLDS_NO_COMMANDS.search(name) or PRELUDE.search(document.path):
        return iter(())
    if name.lower().endswith(("makefile", ".mk", "justfile")):
        return _recipes(document)
    if name.endswith((".toml", ".ini", ".cfg")):
        return _settings(document)
    if name.endswith((".yml", ".yaml")):
        return _steps(document)
    return {"noxfile.py": _nox, "Jenkinsfile": _jenkins}.get(name, _shell_script)(document)


def _package_scripts(document: Configuration) -> Iterator[Snippet]:
    for script in _JSON_STRING.finditer(document.text):
        yield Snippet(script.start(), unquoted(script["command"]), script["name"])


def _shell_script(document: Configuration) -> Iterator[Snippet]:
    file = document.file
    # Most scripts start with `set -e`, which a hunk further down does not show.
    is_assumed = not file.whole and not re.search(r"set -|#!", f"{file.before}{file.after}")
    yield Snippet(0, document.text, "", ShellOptions(is_assumed).after(document.shebang.split()))


def _nox(document: Configuration) -> Iterator[Snippet]:
    for call in _NOX_CALL.finditer(document.text):
        arguments = call[1]
        words = strings_in(re.split(r",\s*\w+=", arguments, maxsplit=1)[0])
        yield Snippet(call.start(), shlex.join(words), is_ignored="success_codes" in arguments)


def _jenkins(document: Configuration) -> Iterator[Snippet]:
    for step in _JENKINS_STEP.finditer(document.text):
        text = re.sub(r"""\\([\\$'"])""", r"\1", step["text"])
        yield Snippet(step.start("text"), text, "", _STRICT, "returnStatus: true" in step[0])


def _recipes(document: Configuration) -> Iterator[Snippet]:
    """Each line of a Makefile or a justfile has a shell of its own."""
    variables: dict[str, str] = {}
    room = _MOST_EXPANDED
    is_just = document.name.lower() == "justfile"

    def expanded(text: str) -> str:
        def value(reference: re.Match[str]) -> str:
            nonlocal room
            name = reference[1]
            if name in variables and room > 0:
                room -= len(variables[name])
                return variables[name]
            return f"${{{name}}}" if name else "$"

        # A macro is read as an unknown launcher of its argument.
        text = _MAKE_CALL.sub(r"$(call) \1", _MAKE_LOCATES.sub(r"\1", text))
        return (_JUST_REFERENCE if is_just else _MAKE_REFERENCE).sub(value, text)

    for name, kind, text in _MAKE_VARIABLE.findall(document.text):
        text = text.replace("\\\n", " ").strip()
        text = unquoted(text) if is_just and is_one_string(text) else text
        earlier = variables.get(name, "") if kind == "+" else ""
        variables[name] = f"{earlier} {expanded(text)}".strip()
    shell = re.findall(r"(?m)^(?:(?:export )?SHELL|\.SHELLFLAGS|set shell)\b(.*)", document.text)
    options = ShellOptions().after(re.findall(r"[\w+-]+", " ".join(shell)))
    ignored = [targets.split() for targets in _MAKE_IGNORES.findall(document.text)]
    is_one_shell = ".ONESHELL" in document.text
    found: list[Snippet] = []
    label = ""
    for line in _LOGICAL_LINE.finditer(document.text):
        text = line[0]
        if not text[0].isspace():
            target = _TARGET.match(text)
            label, text = (target[1], target[2] or "") if target else (label, "")
        command = text.lstrip(" \t@+-")
        if is_one_shell and command and found and found[-1].label == label:
            found[-1] = found[-1]._replace(text=f"{found[-1].text}\n{expanded(command)}")
        elif command:
            is_ignored = "-" in text.removesuffix(command)
            is_ignored |= any(not targets or label in targets for targets in ignored)
            found.append(Snippet(line.start(), expanded(command), label, options, is_ignored))
    return iter(found)


def _settings(document: Configuration) -> Iterator[Snippet]:
    """The commands of tox, and the scripts of hatch, pdm, poe and their kin."""
    ignores_errors = bool(_TOX_IGNORES.search(document.text))
    for offset, command in _setting_commands(document):
        # tox may put the environments that a line is for in front of it.
        command = re.sub(r"^\s*(?:[\w!,{}.-]+: +)?", "", command)
        text = _TOX_ARGUMENTS.sub(lambda arguments: arguments[1] or "", command)
        text = re.sub(r"\{(?:toxinidir|tox_root|root)\}", ".", text).removeprefix("-")
        text = re.sub(r"(?<!\$)\{(?:env:)?(\w+)(?::[^{}]*)?\}", r"${\1}", text)
        yield Snippet(offset, text, is_ignored=ignores_errors or command.startswith("-"))


def _setting_commands(document: Configuration) -> Iterator[tuple[int, str]]:
    text, table = document.text, ""
    if not document.file.whole:
        # A hunk may start in the middle of a list.
        first = _SETTING.search(text)
        for line in _LOGICAL_LINE.finditer(text, 0, first.start() if first else len(text)):
            commands = _commands_in(line[0].strip().rstrip(","), is_list=False)
            yield from (
                (line.start(), each) for each in commands if not _REQUIREMENT.fullmatch(each)
            )
    for setting in _SETTING.finditer(text):
        table, key = setting["table"] or table, setting["key"] or ""
        is_script = bool(re.search(r"\.(?:scripts|tasks)\b", table))
        if not key or not (is_script or _COMMAND_KEY.fullmatch(key)):
            continue
        value = document.value(KeyEntry(key, (), setting.end()))
        # Under `test`, a list is more often of requirements.
        may_require = key.startswith("test") and not is_script and not is_one_string(value.strip())
        if value.startswith("[") or is_one_string(value.strip()):
            placed = [(0, each) for each in _commands_in(value.strip(), is_list=key != "cmd")]
        else:
            placed = [(line.start(), line[0]) for line in _LOGICAL_LINE.finditer(value)]
        start = max(setting.end(), text.find(value, setting.end()))
        for offset, command in placed:
            if not (may_require and _REQUIREMENT.fullmatch(command.strip())):
                yield start + offset, command


def _commands_in(value: str, is_list: bool) -> list[str]:
    """A string, a list of commands, or lists of one command's words."""
    if not value.startswith("["):
        return [unquoted(value) if is_one_string(value) else value]
    if is_list and not re.match(r"\[\s*\[", value):
        return strings_in(value)
    commands = re.split(r"\]\s*,\s*\[", re.sub(r"\{ *replace\b[^{}]*\}", _default_words, value))
    return [shlex.join(strings_in(command)) for command in commands]


def _default_words(replacement: re.Match[str]) -> str:
    return "".join(re.findall(r"default *= *\[([^\]]*)", replacement[0]))


def _steps(document: Configuration) -> Iterator[Snippet]:
    text = document.text
    has_step_settings = "shell:" in text or _FORGIVING_STEP.search(text)
    # GitLab gives all the lines of a job to one shell, which matters once they deal in statuses.
    shares_shell = document.name == ".gitlab-ci.yml" and re.search(r"\bset \+|\$\?|\bexit\b", text)
    found: list[Snippet] = []
    end = 0
    for offset, next_offset, command in _yaml_commands(document):
        command = _TEMPLATE.sub(lambda name: "$" + re.sub(r"\W", "_", name[1].strip()), command)
        if shares_shell and found and not text[end:offset].strip():
            lines = text.count("\n", found[-1].offset, offset) - found[-1].text.count("\n")
            found[-1] = found[-1]._replace(text=found[-1].text + "\n" * max(1, lines) + command)
        elif command.strip():
            may_matter = has_step_settings and (shares_shell or MAY_RUN_TESTS.search(command))
            around = _enclosing_keys(text, offset) if may_matter else ""
            is_ignored = bool(_FORGIVING_STEP.search(around))
            found.append(Snippet(offset, command, "", _step_options(document, around), is_ignored))
        end = next_offset
    return iter(found)


def _step_options(document: Configuration, around: str) -> ShellOptions:
    """`around` holds the keys of the step and of all that encloses it."""
    if document.name.startswith("azure"):
        return ShellOptions()
    if document.name.startswith("Taskfile"):
        return ShellOptions(True, bool(re.search(r"\bset:[^:]{0,200}pipefail", document.text)))
    shell = _STEP_SHELL.search(around)
    if not shell and ("defaults:" in around or not document.file.whole):
        shell = _DEFAULT_SHELL.search(document.text)
    words = shell[1].strip("\"' ").split() if shell else []
    if len(words) > 1:
        return ShellOptions().after(words)
    has_pipefail = document.name == ".gitlab-ci.yml" or ".circleci/" in document.path
    return ShellOptions(True, has_pipefail or words == ["bash"])


def _yaml_commands(document: Configuration) -> Iterator[tuple[int, int, str]]:
    """Each scalar that may be a command, with where it starts and where the next line does."""
    lines = list(re.finditer(r"(?m)^.*\n?", document.text))
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        parts = _YAML_LINE.match(line[0].rstrip())
        if not parts or not parts["value"]:
            continue
        key, value = parts["key"], parts["value"]
        # With neither key nor dash it is the middle of a block, or a scalar below its key.
        is_loose = not key and not parts["dash"]
        margin = parts.start("quote") if key else parts.start("dash")
        below = list(
            takewhile(
                partial(_continues, margin, is_loose),
                map(lines.__getitem__, range(index, len(lines))),
            )
        )
        index += len(below)
        end, more = (below or [line])[-1].end(), [each[0] for each in below]
        if re.fullmatch(r"[|>][-+\d]*", value):
            block = dedent("".join(more))
            if key not in _PROSE_KEYS and below:
                folded = re.sub(r"(?m)^(\S.*)\n(?=\S)", r"\1 ", block)
                yield line.end() if key else line.start(), end, folded if value[0] == ">" else block
        elif is_loose and not document.file.whole:
            yield line.start(), end, dedent("".join([line[0], *more]))
        elif not key or _COMMAND_KEY.fullmatch(key):
            value = " ".join([value, *map(str.strip, more)]).strip()
            if re.fullmatch(r"\[\S.*\]", value):
                commands = strings_in(value) or value[1:-1].split(",")
                value = "\n".join(commands)
            is_quoted = re.fullmatch(r"'(?:[^']|'')*+'", value) or is_one_string(value)
            yield line.start(), end, unquoted(value) if is_quoted else value


def _continues(margin: int, is_loose: bool, line: re.Match[str]) -> bool:
    text = line[0].lstrip(" ")
    if is_loose:
        return not re.match(r"- |[\w.-]+:\s", text)
    return not text.strip() or len(line[0]) - len(text) > margin


def _enclosing_keys(text: str, offset: int) -> str:
    """The lines of a YAML file that belong to the step, job and workflow around an offset."""
    above, below = text[:offset].splitlines(), text[offset:].splitlines()
    kept = []
    for lines, upwards in (([below[0], *reversed(above)], True), (below, False)):
        depth = _margin(below[0])
        for at, line in enumerate(filter(str.strip, lines)):
            starts_item = line.lstrip().startswith("- ")
            if _margin(line) > depth:
                continue
            if upwards or not starts_item or at == 0:
                kept.append(line)
            leaves_item = starts_item and (upwards or at > 0)
            depth = _margin(line) - leaves_item
    return "\n".join(kept)


def _margin(line: str) -> int:
    """Where a line's key starts: the dash of a list item is part of the margin."""
    return len(line) - len(line.lstrip(" -"))
