"""What an agent's `settings` module provides: its rules, and what they make of a call."""

import copy
import fnmatch
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Self, cast

from agentguard.agents import AgentName, agent_named
from agentguard.agents.protocol import Agent, Decision, Json, json_object
from agentguard.agents.setup.documents import SettingsFile
from agentguard.agents.setup.hooks import HookEntry
from agentguard.change import (
    SEARCH_TOOL,
    SUBMODULE,
    SYMLINK,
    Action,
    FileChange,
    FileRead,
    ShellCommand,
)

# In the words of a command to deny, it stands for one argument or more.
GAP = "*"
Sort = Literal["command", "read", "edit"]


class Level(IntEnum):
    """What an agent can do with a call, from the laxest to the strictest."""

    ALLOW = 0
    ASK = 1
    BLOCK = 2


class Denied(NamedTuple):
    """What a deny rule is about, in no agent's syntax."""

    sort: Sort
    # A command in which `*` is any text, or a gitignore pattern from the project's root.
    # A pattern outside the project starts with `~/` or `//`.
    pattern: str


@dataclass(frozen=True, slots=True)
class Rule:
    # As the file spells it.
    text: str
    level: Level
    file: str
    denies: tuple[Denied, ...] = ()

    def __str__(self) -> str:
        return f"the {('allow', 'ask', 'deny')[self.level]} rule {self.text} in {self.file}"

    @property
    def ruling(self) -> "Ruling":
        return Ruling(self.level, self.level, str(self), self)

    def perhaps(self, doubt: str) -> "Ruling":
        """For a deny or ask rule that the agent may or may not apply."""
        return Ruling(Level.ALLOW, self.level, f"{self} may apply: {doubt}", self)


class Ruling(NamedTuple):
    """The laxest and the strictest that the agent may do. Where they differ, it is unknown.

    A range, unlike a bare `unknown`, can be joined with others: a command whose first half surely
    prompts will prompt, even if nobody knows whether its second half would.
    """

    least: Level
    most: Level
    by: str
    # The rule or hook of the set-up that decided. None is a habit of the agent itself.
    source: Rule | HookEntry | None = None

    @property
    def decision(self) -> Decision:
        known = (Decision.ALLOW, Decision.ASK, Decision.BLOCK)
        return known[self.least] if self.least == self.most else Decision.UNKNOWN


def habit(level: Level, by: str) -> Ruling:
    return Ruling(level, level, by)


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    """The outcome when each of them has a say. Every allow rule that was needed is named."""
    found = list(rulings)
    least, most = max(r.least for r in found), max(r.most for r in found)
    deciding = max(found, key=lambda r: (r.most, r.least, r.source is not None))
    by = deciding.by
    if most == Level.ALLOW and deciding.source:
        by = " and ".join(dict.fromkeys(r.by for r in found if r.source))
    return Ruling(least, most, by, deciding.source)


def wildcard_matches(pattern: str, text: str, *, one: bool = False) -> bool:
    """`*` is any text and, with `one`, `?` is any character. A final ` *` may also be nothing."""
    return _wildcard(pattern, one).match(text) is not None


@lru_cache(maxsize=8192)
def _wildcard(pattern: str, one: bool) -> re.Pattern[str]:
    glob = re.sub(r"\[" if one else r"[\[?]", r"[\g<0>]", pattern)
    globs = (glob, glob[:-2]) if glob.endswith(" *") else (glob,)
    return re.compile("|".join(map(fnmatch.translate, globs)))


def prefix_patterns(command: str) -> list[str]:
    """Wildcard patterns for these words and any more. Only a lone final `*` surely fits nothing."""
    if command.endswith(GAP):
        return [command]
    return [command, f"{command} *"] if GAP in command else [f"{command} *"]


@lru_cache(maxsize=4096)
def _joined(start: Path, path: str) -> Path:
    return Path(os.path.normpath(start / path))


def is_plain_edit(action: Action) -> bool:
    """Whether it writes a text file, which every agent has a tool for."""
    if not isinstance(action, FileChange) or action.binary or action.old_path:
        return False
    return action.after is not None and action.new_mode not in (SYMLINK, SUBMODULE)


class Setup(ABC):
    """All that one agent reads in one project."""

    name: ClassVar[str]
    title: ClassVar[str]
    # The folder that holds its settings, and globs for its files from a project's root.
    folder: ClassVar[str]
    places: ClassVar[tuple[str, ...]]
    # Files that bear on its decisions and are not modelled.
    unread_places: ClassVar[tuple[str, ...]] = ()
    # What its hooks' matchers call the tools that run, read and edit.
    tools: ClassVar[tuple[str, ...]] = ()
    # Whether a hook that answers "allow" spares the call a prompt.
    hooks_approve: ClassVar[bool] = False
    # Whether `sh`, and not `bash`, reads a hook's command.
    hooks_use_sh: ClassVar[bool] = False

    def __init__(self, project: Path) -> None:
        self.project = project
        self.files: list[SettingsFile] = []
        self.rules: list[Rule] = []
        self.hooks: list[HookEntry] = []
        # What must be done before any hook runs, where the settings turn them off.
        self.to_turn_hooks_on = ""
        # The environment variables that the settings give to hooks.
        self.variables: dict[str, str] = {}
        # What is not modelled, can never match, or must be known to trust the answers.
        self.notices: list[str] = []
        # A study asks about most calls more than once.
        self._known: dict[tuple[type, Action], Ruling] = {}

    # Reading.

    @classmethod
    @abstractmethod
    def recognises(cls, file: SettingsFile) -> bool:
        """Whether the content is this agent's. Agents are asked in the order of `discovery`."""

    @abstractmethod
    def read(self, file: SettingsFile) -> None:
        """Adds a file. A later one overrides an earlier one. Raises UserError."""

    def never_matches(self, rule: Rule, why: str) -> None:
        self.notices.append(f"{rule} can never match: {why}")

    def not_modelled(self, file: SettingsFile, what: str) -> None:
        self.notices.append(f"{file.name}: not modelled: {what}")

    # Judging by the rules alone.

    def ruling(self, action: Action, *, approved: bool = False) -> Ruling:
        """`approved` says that a hook has answered "allow"."""
        if (ruling := self._known.get(key := (type(action), action))) is None:
            ruling = self._known[key] = self._ruling(action)
        if approved and self.hooks_approve and ruling.source is None and ruling.least < Level.BLOCK:
            return habit(Level.ALLOW, ruling.by)
        return ruling

    def _ruling(self, action: Action) -> Ruling:
        if isinstance(action, ShellCommand):
            return self.on_command(action.text)
        if isinstance(action, FileRead):
            return self.on_read(action.path)
        if isinstance(action, FileChange):
            return strictest(self.on_edit(path, action) for path in action.paths)
        arguments = json_object(action.arguments) or {}
        is_search = action.tool == SEARCH_TOOL
        return self.on_search(arguments) if is_search else self.on_tool(action.tool, arguments)

    def on_search(self, arguments: Json) -> Ruling:
        event = self.agent.search_event(arguments, self.project)
        if "command" in event["tool_input"]:
            return self.on_command(event["tool_input"]["command"])
        return self.on_tool(event["tool_name"], event["tool_input"])

    @abstractmethod
    def on_command(self, command: str) -> Ruling: ...

    @abstractmethod
    def on_read(self, path: str) -> Ruling: ...

    @abstractmethod
    def on_edit(self, path: str, file: FileChange) -> Ruling: ...

    @abstractmethod
    def on_tool(self, tool: str, arguments: Json) -> Ruling:
        """Any other tool, such as an MCP server's."""

    def absolute(self, path: str, folder: str = "") -> Path:
        start = self.absolute(folder) if folder else self.project
        path = f"{Path.home()}{path[1:]}" if path.partition("/")[0] == "~" else path
        return _joined(start, path)

    def is_inside(self, path: str) -> bool:
        return self.absolute(path).is_relative_to(self.project)

    # Hooks.

    @property
    def agent(self) -> Agent:
        return agent_named(cast(AgentName, self.name))

    def can_do(self, action: Action) -> bool:
        """Whether the agent has a tool for it."""
        return self.agent.can_send(action)

    @property
    def event_names(self) -> tuple[str, ...]:
        """Those that come before a call."""
        return (self.agent.event_name,)

    def events(self, action: Action, project: Path) -> list[Json]:
        """What its hooks are sent before the call."""
        return [json_object(self.agent.event(action, project).decode()) or {}]

    def hears(self, hook: HookEntry, event: Json, action: Action) -> bool:
        return hook.event == event["hook_event_name"] and hook.matches(event["tool_name"])

    # Mending.

    def hook_entry(self) -> tuple[str, Json] | None:
        """The file and the settings that put agentguard's own hook before its calls."""
        place = ", and ".join(filter(None, [self.agent.hook_file, self.to_turn_hooks_on]))
        return place, self.agent.hook_settings()

    @abstractmethod
    def deny_lines(self, denied: Denied) -> list[str]:
        """Rules in its own syntax, or none if that cannot say it. A command may go on after."""

    @abstractmethod
    def place_for(self, sort: Sort) -> str:
        """Where such lines go, to complete "Add to ..."."""

    def file_of(self, lines: Sequence[str], sort: Sort) -> SettingsFile:
        """A settings file that holds just these lines: by default, under `permissions.deny`."""
        text = f'{{"permissions": {{"deny": [{", ".join(lines)}]}}}}'
        return SettingsFile.holding(self.places[0], text)

    def with_lines(self, lines: Sequence[str], sort: Sort) -> Self:
        """A copy that has read the lines, as the agent would."""
        mended = copy.copy(self)
        for name, value in vars(self).items():
            setattr(mended, name, copy.copy(value))
        mended._known = {}
        mended.read(self.file_of(lines, sort))
        return mended

    def first_file(self, suffix: str, otherwise: str) -> str:
        return next((file.name for file in self.files if file.name.endswith(suffix)), otherwise)
