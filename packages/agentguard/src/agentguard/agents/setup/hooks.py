"""A hook as settings list it, and the grouped form that Claude Code, Codex and Gemini CLI share."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from agentguard.agents.setup.documents import SettingsFile
from fuzzcore.config.problems import msgspec_problem
from fuzzcore.text import shell_command, shorten

Text = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
# No call of a study waits longer, although most agents would.
LONGEST_WAIT_S = 60.0
# What one agent or another calls the tools that run, read and edit.
_USUAL_TOOLS = {"bash", "shell", "run_shell_command", "exec_command", "read", "read_file", "edit"}
_USUAL_TOOLS |= {"write", "write_file", "replace", "apply_patch"}
_ASKS = {"prompt": "a model", "agent": "a model", "http": "a URL", "mcp_tool": "an MCP server"}


@dataclass(frozen=True, slots=True)
class HookEntry:
    file: str
    event: str
    matcher: str
    # A line for the shell or, with `arguments`, a program.
    command: str
    arguments: tuple[str, ...] | None = None
    timeout_s: float = LONGEST_WAIT_S
    # Why it is never run, if it is not. A call that it hears of then has no known answer.
    obstacle: str = ""
    # A permission rule that a call must match as well.
    condition: str = ""
    blocks_on_failure: bool = False
    # Whether it hears only of calls that have reached a prompt.
    answers_prompts: bool = False
    # The folder of the plugin that it comes with.
    plugin: Path | None = None

    def __str__(self) -> str:
        return f"the hook `{shorten(' '.join(self.line.split()), 80)}` in {self.file}"

    @property
    def line(self) -> str:
        if self.arguments is None:
            return self.command
        return shell_command(self.command, *self.arguments)

    def matches(self, subject: str) -> bool:
        """The matcher as an unanchored regular expression, or as plain text if it is none."""
        if self.matcher in ("", "*"):
            return True
        pattern = javascript_regex(self.matcher)
        return bool(pattern.search(subject)) if pattern else self.matcher == subject


class Handler(Struct):
    type: str = "command"
    command: Text = ""
    args: list[Text] | None = None
    timeout: Annotated[float, Meta(ge=0)] | None = None
    url: str = ""
    shell: str = "bash"
    name: str = ""
    matcher: str | None = None
    condition: str = field(default="", name="if")
    is_async: bool = field(default=False, name="async")
    wakes: bool = field(default=False, name="asyncRewake")
    blocks_on_failure: bool = field(default=False, name="failClosed")

    def entry(self, file: SettingsFile, event: str, matcher: str, unit_s: float = 1) -> HookEntry:
        """Without `args` and `failClosed`, which only one agent each knows."""
        obstacle = ""
        if self.type != "command":
            obstacle = f"it calls {_ASKS.get(self.type, 'something unknown')}"
        elif self.shell == "powershell":
            obstacle = "it needs PowerShell"
        elif not self.command.strip():
            raise file.error(f"hooks.{event}: a hook has no command")
        return HookEntry(
            file.name,
            event,
            matcher,
            self.command or self.url.partition("?")[0] or self.type,
            timeout_s=min(LONGEST_WAIT_S, (self.timeout or 0) * unit_s or LONGEST_WAIT_S),
            obstacle=obstacle,
            condition=self.condition,
        )


class _MatcherGroup(Struct):
    hooks: list[Handler]
    matcher: str | None = None


def listed_under(file: SettingsFile, event: str, shape: Any) -> Any:
    hooks = file.data.get("hooks") or {}
    if not isinstance(hooks, Mapping):
        raise file.error("hooks: should be an object with a list for each event")
    try:
        return msgspec.convert(hooks.get(event) or [], list[shape])
    except msgspec.ValidationError as error:
        raise file.error(": ".join(msgspec_problem(error, f"hooks.{event}"))) from error


def grouped_handlers(file: SettingsFile, event: str) -> Iterator[tuple[str, Handler]]:
    """Each handler of the event, with the matcher of its group."""
    for group in listed_under(file, event, _MatcherGroup):
        for handler in group.hooks:
            yield group.matcher or "", handler


def matcher_flaw(matcher: str, tools: Sequence[str]) -> str:
    """Why it fits no call of an agent with these tools, where that is plain."""
    if matcher in ("", "*") or not tools:
        return ""
    if (pattern := javascript_regex(matcher)) is None:
        return "it is no regular expression that can be read here"
    if re.fullmatch(r"(?:Bash|Read|Edit|Write)\([^|]*[ :/][^|]*\)", matcher):
        return "a matcher sees only the tool's name, and no rule"
    is_about_them = set(re.findall(r"\w+", matcher.lower())) <= _USUAL_TOOLS
    if is_about_them and re.search(r"\w", matcher) and not any(map(pattern.search, tools)):
        return f"the tools are called {', '.join(tools)}"
    return ""


def events_in(file: SettingsFile) -> set[str]:
    hooks = file.data.get("hooks")
    return set(hooks) if isinstance(hooks, Mapping) else set()


def javascript_regex(source: str) -> re.Pattern[str] | None:
    """None if it does not compile. The dialects differ little beyond how they name a group."""
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", source).replace("[^]", r"[\s\S]"))
    except (re.error, RecursionError, OverflowError):
        return None
