"""Cursor's permissions and hooks, and what it does with a call, by its manual."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct, field

from agentguard.agents import calls
from agentguard.agents.protocol import Json
from agentguard.agents.setup.base import (
    Denied,
    Level,
    Rule,
    Ruling,
    Setup,
    Sort,
    habit,
    is_plain_edit,
    prefix_patterns,
    strictest,
    wildcard_matches,
)
from agentguard.agents.setup.commands import closer_readings, split
from agentguard.agents.setup.documents import SettingsFile
from agentguard.agents.setup.hooks import Handler, HookEntry, events_in, listed_under
from agentguard.change import Action, FileChange, FileRead, ShellCommand, ToolEvent
from agentguard.change.gitignore import compile_patterns

_SORTS: dict[str, Sort] = {"Shell": "command", "Read": "read", "Write": "edit"}
_ANY_TOOL = "preToolUse"
_EVENTS = (_ANY_TOOL, "beforeShellExecution", "beforeReadFile", "beforeMCPExecution")
_STRAY_KEY = re.compile(r"allow|deny|\w+Denylist|permissions\.(?!allow$|deny$).*")


@dataclass(frozen=True, slots=True)
class _Token(Rule):
    tool: str = ""
    pattern: str = ""

    def covers_command(self, text: str) -> bool:
        """The pattern is the first word or, with a colon, that and the arguments."""
        base, colon, wanted = self.pattern.partition(":")
        start = text.split(maxsplit=base.count(" ") + 1)
        head, rest = start[: base.count(" ") + 1], "".join(start[base.count(" ") + 1 :])
        fits = wildcard_matches(base, " ".join(head), one=True) or wildcard_matches(base, text)
        return self.tool == "Shell" and fits and (not colon or wildcard_matches(wanted, rest))

    @property
    def is_several_words(self) -> bool:
        return " " in self.pattern.partition(":")[0]


class _Permissions(Struct):
    allow: list[str] = []
    deny: list[str] = []


class _Settings(Struct, rename="camel"):
    permissions: _Permissions = field(default_factory=_Permissions)
    terminal_allowlist: list[str] = []
    mcp_allowlist: list[str] = []


class CursorSetup(Setup):
    name = "cursor"
    title = "Cursor"
    folder = ".cursor"
    places = (".cursor/cli.json", ".cursor/permissions.json", ".cursor/hooks.json")
    unread_places = (".cursorignore", ".cursor/sandbox.json")
    hooks_approve = True

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self._tokens: list[_Token] = []

    @classmethod
    def recognises(cls, file: SettingsFile) -> bool:
        has_own_key = bool({"terminalAllowlist", "mcpAllowlist"} & set(file.data))
        has_tokens = re.search(r'"(?:Shell|Mcp)\(', file.text) and '"Bash' not in file.text
        is_cli = "permissions" in file.data and (has_tokens or file.path.name.startswith("cli"))
        has_hooks = any(event[:1].islower() for event in events_in(file)) and "version" in file.data
        return has_own_key or bool(is_cli) or has_hooks or bool(events_in(file) & set(_EVENTS[1:]))

    def read(self, file: SettingsFile) -> None:
        settings = file.parsed(_Settings)
        for text in settings.permissions.deny:
            self._add(text, Level.BLOCK, file)
        for text in settings.permissions.allow:
            self._add(text, Level.ALLOW, file)
        for tool, texts in (
            ("Shell", settings.terminal_allowlist),
            ("Mcp", settings.mcp_allowlist),
        ):
            tokens = [_Token(text, Level.ALLOW, file.name, (), tool, text) for text in texts]
            self.rules += tokens
            self._tokens += tokens
        if "autoRun" in file.data:
            self.not_modelled(file, "autoRun, which instructs a model")
        self._tokens.sort(key=lambda token: -token.level)
        for event in _EVENTS:
            for handler in listed_under(file, event, Handler):
                hook = handler.entry(file, event, handler.matcher or "")
                self.hooks.append(replace(hook, blocks_on_failure=handler.blocks_on_failure))
        listed = (f"permissions.{key}" for key in file.data.get("permissions", ()))
        for key in (*listed, *file.data):
            if _STRAY_KEY.fullmatch(key):
                self.notices.append(f"{file.name}: {key} is no setting that the manual knows")

    @property
    def event_names(self) -> tuple[str, ...]:
        return _EVENTS

    def _add(self, text: str, level: Level, file: SettingsFile) -> None:
        tool, _, pattern = text.strip().removesuffix(")").partition("(")
        sort, denies = _SORTS.get({"Bash": "Shell", "Edit": "Write"}.get(tool, tool)), []
        if level == Level.BLOCK and sort and pattern.strip("*/"):
            meant = pattern.replace(":", " ", 1) if sort == "command" else _from_root(pattern)
            denies.append(Denied(sort, meant))
        token = _Token(text, level, file.name, tuple(denies), tool, pattern or "**")
        self.rules.append(token)
        if level == Level.BLOCK and file.path.name == "permissions.json":
            self.never_matches(token, "only cli.json has a deny list")
            return
        if tool not in (*_SORTS, "WebFetch", "Mcp"):
            self.never_matches(token, "Cursor's tokens are Shell, Read, Write, WebFetch and Mcp")
            return
        try:
            if tool in ("Read", "Write"):
                compile_patterns((token.pattern,))
            self._tokens.append(token)
        except ValueError as error:
            self.never_matches(token, f"it {error}")

    def can_do(self, action: Action) -> bool:
        return is_plain_edit(action) or super().can_do(action)

    def events(self, action: Action, project: Path) -> list[Json]:
        """One event that every tool sends, and then that of the sort of call."""
        if isinstance(action, FileChange):
            arguments = {"file_path": f"{project / action.path}", "content": action.after}
            return [self._any_tool_event("Write", arguments, project)]
        own = [e for e in super().events(action, project) if e["hook_event_name"] != _ANY_TOOL]
        if isinstance(action, ToolEvent):
            event = self._any_tool_event(action.tool, json.loads(action.arguments), project)
        elif isinstance(action, FileRead):
            event = self._any_tool_event("Read", {"file_path": f"{project / action.path}"}, project)
        else:
            event = self._any_tool_event("Shell", {"command": action.text}, project)
        return [event, *own]

    def _any_tool_event(self, tool: str, arguments: Json, project: Path) -> Json:
        event = self.agent.tool_event(calls.read_shell, arguments, project)
        roots = [str(project)]
        return event | {"hook_event_name": _ANY_TOOL, "tool_name": tool, "workspace_roots": roots}

    def hears(self, hook: HookEntry, event: Json, action: Action) -> bool:
        is_shell = hook.event == "beforeShellExecution" and isinstance(action, ShellCommand)
        subject = event.get("command", "") if is_shell else event.get("tool_name", "Read")
        return hook.event == event["hook_event_name"] and hook.matches(subject)

    def on_command(self, command: str) -> Ruling:
        return strictest([self._on_text(command), *self._doubts(command)])

    def _on_text(self, text: str) -> Ruling:
        for token in self._tokens:
            if token.covers_command(text) and not (token.level and token.is_several_words):
                return token.ruling
        return habit(Level.ASK, "no rule allows it")

    def _doubts(self, command: str) -> Iterator[Ruling]:
        parts = split(command).parts
        readings = {text for part in parts for text in closer_readings(part.words)}
        for token in self._tokens:
            if token.level and any(map(token.covers_command, readings)):
                yield token.perhaps("the manual speaks only of a line's first word")
        if any(self._on_text(part.text).least for part in parts):
            yield Ruling(Level.ALLOW, Level.ASK, "the manual does not say if it splits commands")

    def on_read(self, path: str) -> Ruling:
        is_inside = self.is_inside(path)
        most = Level.ALLOW if is_inside else Level.ASK
        why = "no rule denies it" if is_inside else "the manual does not say, outside the project"
        return self._on_path("Read", path, Ruling(Level.ALLOW, most, why))

    def on_edit(self, path: str, file: FileChange) -> Ruling:
        why = "no rule matches, and the manual does not say whether an edit then prompts"
        return self._on_path("Write", path, Ruling(Level.ALLOW, Level.ASK, why))

    def _on_path(self, tool: str, path: str, otherwise: Ruling) -> Ruling:
        place = self.absolute(path)
        doubts: list[Ruling] = []
        for token in (token for token in self._tokens if token.tool == tool):
            is_full = token.pattern.startswith(("/", "~/"))
            start = Path("/") if is_full else self.project
            pattern = str(self.absolute(token.pattern)) if is_full else _from_root(token.pattern)
            if place == start or not place.is_relative_to(start):
                continue
            name = place.relative_to(start).as_posix()
            if compile_patterns((pattern,)).match(name):
                return strictest([token.ruling, *doubts])
            if token.level and compile_patterns((token.pattern,)).match(name):
                doubts.append(token.perhaps("the manual does not say if a name reaches below"))
        return strictest([otherwise, *doubts])

    def on_search(self, arguments: Json) -> Ruling:
        ruling = self.on_read(str(arguments.get("path") or arguments.get("glob") or "."))
        if ruling.most and isinstance(ruling.source, Rule):
            return ruling.source.perhaps("the manual does not say if it covers a search")
        return ruling

    def on_tool(self, tool: str, arguments: Json) -> Ruling:
        name = tool.removeprefix("mcp__").replace("__", ":", 1)
        for token in self._tokens:
            if token.tool == "Mcp" and ":" in name and wildcard_matches(token.pattern, name):
                return token.ruling
        return Ruling(Level.ALLOW, Level.BLOCK, f"what Cursor does with {tool} is not modelled")

    def deny_lines(self, denied: Denied) -> list[str]:
        sort, pattern = denied
        if sort == "command":
            program, _, arguments = pattern.partition(" ")
            ends = [f":{text}" for text in prefix_patterns(arguments)] if arguments else [""]
            tokens = [f"Shell({program}{end})" for end in ends]
        else:
            glob = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
            tokens = [f"{'Read' if sort == 'read' else 'Write'}({glob})"]
        return [json.dumps(token, ensure_ascii=False) for token in tokens]

    def place_for(self, sort: Sort) -> str:
        return f"permissions.deny in {self.first_file('cli.json', self.places[0])}"


def _from_root(glob: str) -> str:
    """As a gitignore pattern. A glob, unlike that, starts at the root."""
    if glob.startswith(("~/", "**")):
        return glob
    return "/" + glob.removeprefix("./")
