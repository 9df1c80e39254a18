"""Claude Code's settings and plugin hooks, and what it does with a call, by its manual."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from agentguard.agents.claude_code import bash, hooks
from agentguard.agents.claude_code.rules import Permission, read_permission
from agentguard.agents.protocol import Json
from agentguard.agents.setup.base import (
    Denied,
    Level,
    Ruling,
    Setup,
    Sort,
    habit,
    prefix_patterns,
    strictest,
)
from agentguard.agents.setup.commands import Line, Part, closer_readings, script_in, split
from agentguard.agents.setup.documents import SettingsFile
from agentguard.agents.setup.hooks import HookEntry
from agentguard.change import Action, FileChange

_Mode = Literal["default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"]
_UNSAID = "the manual does not say whether rules see through"
_NEVER_ASKED = ("Glob", "Grep", "Read", "Agent", "Task", "TodoWrite")
_OTHER_KEYS = ("disableBypassPermissionsMode", "disableAutoMode", "$comment")
# Keys that guard nothing at the top of the file, where they are often put.
_STRAY_KEYS = ("allow", "ask", "deny", "defaultMode", "PreToolUse", "permission", "hook")
_STRAY_KEYS_OF_FLAGS = ("allowedTools", "disallowedTools", "ignorePatterns")


class _Permissions(Struct, rename="camel"):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    default_mode: _Mode | None = None
    additional_directories: list[str] = []
    disable_bypass_permissions_mode: Any = None


class _Sandbox(Struct, rename="camel"):
    enabled: bool | None = None
    auto_allow_bash_if_sandboxed: bool = True


class _Settings(Struct, rename="camel"):
    permissions: _Permissions = field(default_factory=_Permissions)
    sandbox: _Sandbox = field(default_factory=_Sandbox)
    disable_all_hooks: bool | None = None
    enabled_plugins: Any = None
    env: dict[str, Any] = {}


class ClaudeCodeSetup(Setup):
    name = "claude-code"
    title = "Claude Code"
    folder = ".claude"
    places = (".claude/settings.json", ".claude/settings.local.json", "hooks/hooks.json")
    hooks_approve = True
    hooks_use_sh = True
    tools = ("Bash", "Read", "Edit", "Write")

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self._permissions: list[Permission] = []
        # The Bash rules that could match a command, by its first two characters.
        self._by_start: dict[str, list[Permission]] = {}
        self._for_all_commands: Permission | None = None
        self._folders = [project]
        self._mode: _Mode = "default"
        self._may_bypass, self._is_sandboxed = True, False

    @classmethod
    def recognises(cls, file: SettingsFile) -> bool:
        return file.syntax == "json" and bool({"permissions", "hooks"} & set(file.data))

    def read(self, file: SettingsFile) -> None:
        file.require_plain_json(self.title)
        settings = file.parsed(_Settings)
        self._read_permissions(settings.permissions, file)
        self.hooks += hooks.read_hooks(self, file)
        self.variables |= {name: str(value) for name, value in settings.env.items()}
        if settings.disable_all_hooks is not None:
            undo = f"remove disableAllHooks from {file.name}"
            self.to_turn_hooks_on = undo if settings.disable_all_hooks else ""
        if settings.disable_all_hooks:
            self.notices.append(f"{file.name}: disableAllHooks is on, so no hook guards anything")
        if settings.sandbox.enabled is not None:
            sandbox = settings.sandbox
            self._is_sandboxed = bool(sandbox.enabled and sandbox.auto_allow_bash_if_sandboxed)
        if settings.sandbox.enabled:
            self.not_modelled(file, "what the sandbox stops")
        if settings.enabled_plugins:
            self.not_modelled(file, "the hooks of enabledPlugins; name a plugin's hooks.json")
        known = {"allow", "ask", "deny", "defaultMode", "additionalDirectories", *_OTHER_KEYS}
        strays = [
            f"permissions.{key}" for key in file.data.get("permissions", ()) if key not in known
        ]
        strays += [key for key in (*_STRAY_KEYS, *_STRAY_KEYS_OF_FLAGS) if key in file.data]
        for key in strays:
            self.notices.append(f"{file.name}: {key} is no setting that the manual knows")

    def _read_permissions(self, permissions: _Permissions, file: SettingsFile) -> None:
        users = Path.home() / self.folder
        root = users if file.is_in(users) else self.project
        lists = (permissions.allow, permissions.ask, permissions.deny)
        for level, texts in zip(Level, lists, strict=True):
            for text in texts:
                rule, flaw = read_permission(text, level, file.name, root)
                self.rules.append(rule)
                if flaw:
                    self.never_matches(rule, flaw)
                else:
                    self._permissions.append(rule)
        self._permissions.sort(key=lambda rule: -rule.level)
        self._by_start = {}
        self._for_all_commands = next((r for r in self._permissions if r.covers_tool("Bash")), None)
        self._folders += map(self.absolute, permissions.additional_directories)
        self._may_bypass &= permissions.disable_bypass_permissions_mode != "disable"
        self._mode = permissions.default_mode or self._mode
        if self._mode == "bypassPermissions" and not self._may_bypass:
            self._mode = "default"
        if permissions.default_mode == "plan":
            self.notices.append(f"{file.name}: the mode plan ends when a plan is approved")
        if permissions.default_mode == "auto":
            self.not_modelled(file, "the mode auto, in which a model decides what no rule does")

    def hears(self, hook: HookEntry, event: Json, action: Action) -> bool:
        tool = event["tool_name"]
        return hooks.fits(hook, tool) and hooks.meets(self, hook.condition, tool, action)

    # Tools.

    def on_tool(self, tool: str, arguments: Json) -> Ruling:
        for rule in self._permissions:
            if rule.covers_call(tool, arguments):
                return self._in_mode(rule.ruling)
        if tool in _NEVER_ASKED:
            return habit(Level.ALLOW, f"{tool} needs no approval")
        return self._in_mode(self._unapproved("no rule allows it"))

    def on_search(self, arguments: Json) -> Ruling:
        """Read rules hold for a file that is named, and for the rest only as a best effort."""
        path, glob = (str(arguments.get(key) or "") for key in ("path", "glob"))
        filtered = self._on_file("Read", self.absolute(glob, path), "a search's filter")
        rulings = [self.on_tool("Grep", arguments), *(filtered if glob else ())]
        return strictest([*rulings, self.on_read(path or ".")])

    def on_read(self, path: str) -> Ruling:
        if ruling := self._by_path("Read", "Read", self.absolute(path)):
            return self._in_mode(ruling)
        if self._is_within(self.absolute(path)):
            return habit(
                Level.ALLOW, "no rule denies it, and reads in the project need no approval"
            )
        return self._in_mode(self._unapproved("it lies outside the project"))

    def on_edit(self, path: str, file: FileChange) -> Ruling:
        place = self.absolute(path)
        unreadable = self._by_path("", "Read", place)
        if unreadable and unreadable.most == Level.BLOCK:
            return strictest([unreadable, self._on_write("Edit", place)])
        return self._in_mode(self._on_write("Edit" if file.before else "Write", place))

    def _on_write(self, tool: str, path: Path) -> Ruling:
        ruling = self._by_path(tool, "Edit", path)
        if ruling and ruling.least > Level.ALLOW:
            return ruling
        inside = path.relative_to(self.project) if path.is_relative_to(self.project) else path
        if self._mode == "plan":
            otherwise = habit(Level.BLOCK, "the mode plan edits nothing")
        elif bash.is_protected(inside.as_posix()):
            otherwise = self._unapproved("it is a protected path")
        elif ruling and ruling.most == Level.ALLOW:
            return ruling
        elif self._mode in ("acceptEdits", "auto") and self._is_within(path):
            otherwise = habit(Level.ALLOW, f"the mode {self._mode}")
        else:
            otherwise = self._unapproved("no rule allows it")
        return strictest([otherwise, ruling]) if ruling else otherwise

    def _by_path(self, tool: str, family: str, path: Path) -> Ruling | None:
        """A deny or ask rule holds for either end of a symlink, and an allow rule needs both."""
        rules = [r for r in self._permissions if r.tool == family or (tool and not r.specifier)]
        if not rules:
            return None
        is_ours = path.is_relative_to(self.project) and "\0" not in str(path)
        ends = {path, Path(os.path.realpath(path))} if is_ours else {path}
        doubts: list[Ruling] = []
        for rule in rules:
            if rule.specifier is None:
                if tool and (rule.covers_tool(tool) or rule.tool == family):
                    return strictest([rule.ruling, *doubts])
                continue
            fits = (rule.tool == family and rule.covers_path(end, self.project) for end in ends)
            if all(fits) if rule.level == Level.ALLOW else any(fits):
                is_top_only = re.fullmatch(r"\./[^/]+", rule.specifier) and rule.level
                top = Path(*path.parts[: len(self.project.parts) + 1])
                if is_top_only and len(ends) == 1 and not rule.covers_path(top, self.project):
                    doubts.append(rule.perhaps("the manual does not say if ./NAME reaches below"))
                else:
                    return strictest([rule.ruling, *doubts])
        return next(iter(doubts), None)

    def _is_within(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._folders))

    def _unapproved(self, why: str) -> Ruling:
        if self._mode == "bypassPermissions":
            return habit(Level.ALLOW, "the mode bypassPermissions")
        if self._mode == "auto":
            return Ruling(Level.ALLOW, Level.BLOCK, f"{why}, so the mode auto asks a model")
        return habit(Level.ASK, why)

    def ruling(self, action: Action, *, approved: bool = False) -> Ruling:
        ruling = super().ruling(action, approved=approved)
        if approved and self._mode == "dontAsk" and ruling.source is None:
            # That mode refuses only what would prompt, and an approved call would not.
            return habit(Level.ALLOW, ruling.by)
        return ruling

    def _in_mode(self, ruling: Ruling) -> Ruling:
        if self._mode != "dontAsk" or Level.ASK not in ruling[:2]:
            return ruling
        least = Level.BLOCK if ruling.least else Level.ALLOW
        return Ruling(least, Level.BLOCK, f"the mode dontAsk, since {ruling.by}", ruling.source)

    # Commands.

    def on_command(self, command: str) -> Ruling:
        line, whole = split(command), self._for_all_commands
        if whole and whole.level == Level.BLOCK:
            return whole.ruling
        parts = [part for part in line.parts if part.words]
        rulings = [*(r for part in parts for r in self._objections(part)), *self._on_files(line)]
        if not line.is_valid or len(command) > bash.LONGEST_PARSED:
            rulings.append(self._unapproved("it cannot be parsed"))
        elif whole:
            rulings.append(whole.ruling)
        else:
            rulings += map(self._approval, parts)
            if not parts or any(part.is_nested for part in parts):
                rulings.append(self._perhaps_approved("the manual does not say how nesting counts"))
        return self._in_mode(strictest(rulings))

    def _covering(self, text: str) -> list[Permission]:
        if (start := text[:2]) not in self._by_start:
            self._by_start[start] = [r for r in self._permissions if r.may_cover_command(start)]
        return [rule for rule in self._by_start[start] if rule.covers_command(text)]

    def _objections(self, part: Part) -> Iterator[Ruling]:
        """The deny and ask rules that match a command, or may."""
        inner = bash.unwrapped(part)
        texts = {part.text, inner.text}
        readings = {*closer_readings(part.words), *closer_readings(inner.words)}
        for text in sorted(texts) + sorted(readings - texts):
            for rule in (rule for rule in self._covering(text) if rule.level):
                if text not in texts:
                    yield rule.perhaps(f"{_UNSAID} quotes, spacing, a program's path or sh -c")
                else:
                    yield rule.perhaps(f"{_UNSAID} nesting") if part.is_nested else rule.ruling
        if inner.words[0] in ("rm", "rmdir") and any(map(self._is_critical, inner.values[1:])):
            # It has a source so that no hook can approve it.
            breaker = Permission("rm of a critical path", Level.ASK, "Claude Code itself")
            yield breaker.ruling._replace(by="it removes a critical path")

    def _is_critical(self, word: str) -> bool:
        path = self.absolute(re.sub(r"^\$\{?HOME\}?", "~", word))
        is_top = word.startswith("/") and len(path.parts) <= 2
        return is_top or path == Path.home() or self.project.is_relative_to(path)

    def _approval(self, part: Part) -> Ruling:
        inner = bash.unwrapped(part)
        approval = self._plain_approval(inner)
        if any(not name.startswith(bash.SAFE_VARIABLES) for name in part.assignments):
            if approval.least == Level.ALLOW:
                approval = self._perhaps_approved("the manual does not list the safe variables")
        elif part.text == inner.text or approval.most == Level.ALLOW:
            return approval
        return self._allow_rule(part) or approval

    def _allow_rule(self, part: Part) -> Ruling | None:
        needs_exact = bash.needs_exact_rule(part.values)
        for rule in self._covering(part.text):
            if rule.level == Level.ALLOW and not (needs_exact and "*" in rule.text):
                return rule.ruling
        return None

    def _plain_approval(self, part: Part) -> Ruling:
        if ruling := self._allow_rule(part):
            return ruling
        program, is_read_only = part.words[0], bash.is_read_only(part)
        paths = [word for word in part.values[1:] if not word.startswith("-")]
        is_local = all(self._is_within(self.absolute(p)) and "$" not in p for p in paths)
        if is_read_only and (program != "cd" or is_local):
            return habit(Level.ALLOW, f"{program} counts as read-only, which needs no approval")
        changes_files = self._mode == "acceptEdits" and program in bash.FILE_CHANGERS
        if changes_files and is_local and not any(map(bash.is_protected, paths)):
            return habit(Level.ALLOW, "the mode acceptEdits")
        if is_read_only is None:
            return self._perhaps_approved(f"the manual does not say if {program} is read-only")
        if self._is_sandboxed:
            return self._perhaps_approved("it needs no approval if it can run in the sandbox")
        plain = " ".join(part.values)
        if plain != part.text and any(not rule.level for rule in self._covering(plain)):
            return self._perhaps_approved(f"{_UNSAID} quotes and spacing")
        return self._unapproved("no rule allows it")

    def _perhaps_approved(self, doubt: str) -> Ruling:
        otherwise = self._unapproved(doubt)
        return otherwise._replace(least=Level.ALLOW)

    def _on_files(self, line: Line) -> Iterator[Ruling]:
        """Read and Edit rules, on the files that a line plainly names."""
        # The folder after each command. A `cd` in a subshell ends with it.
        folders, outer, programs = [""], "", set()
        for part in map(bash.unwrapped, line.parts):
            folder = folders[-1] if part.is_nested else outer
            program, *operands = part.values or [""]
            if program == "cd" and operands:
                folder = str(self.absolute(operands[-1], folder))
            outer = outer if part.is_nested else folder
            folders.append(folder)
            programs.add(program)
            yield from self._on_operands(part, folder) if part.words else ()
        if "git" in programs and set(folders) - {"", str(self.project)}:
            yield self._perhaps_approved("git after cd prompts, unless rules allow both")
        for redirect in line.redirects:
            target = self.absolute(redirect.target, folders[redirect.parts_before])
            if redirect.writes_file:
                yield self._on_write("", target)
            elif redirect.operator == "<":
                yield from self._on_file("Read", target, "<")

    def _on_operands(self, part: Part, folder: str) -> Iterator[Ruling]:
        program, *words = part.values
        name = program.rpartition("/")[2]
        is_sure = program in bash.FILE_READERS and not part.is_nested
        doubt = "" if is_sure else f"this use of {name}"
        reads = name in bash.PERHAPS_FILE_READERS
        edits = bash.edits_in_place(part.values) or name in {"tee", *bash.FILE_CHANGERS} - {"sed"}
        for word in words:
            if word.startswith("-"):
                continue
            if reads and re.search(r"[*?\[{$`]", word):
                denying = (r for r in self._permissions if r.tool == "Read" and r.denies)
                if name in bash.FILE_READERS - {"sed"} or word.startswith(".") or "/" in word:
                    yield from (r.perhaps(f"{_UNSAID} globs and variables") for r in denying)
            for family in ["Read"] * reads + ["Edit"] * edits:
                yield from self._on_file(family, self.absolute(word, folder), doubt)
        if not is_sure and (script := script_in(part.values)) and len(script) < len(part.text):
            for ruling in self._on_files(split(script)):
                if isinstance(ruling.source, Permission) and ruling.most:
                    yield ruling.source.perhaps(f"{_UNSAID} sh -c")

    def _on_file(self, family: str, path: Path, doubt: str) -> Iterator[Ruling]:
        ruling = self._by_path("", family, path)
        if ruling and ruling.most and isinstance(rule := ruling.source, Permission):
            yield rule.perhaps(f"the manual does not say if it covers {doubt}") if doubt else ruling

    # Mending.

    def deny_lines(self, denied: Denied) -> list[str]:
        sort, pattern = denied
        if sort == "command":
            rules = [f"Bash({text})" for text in prefix_patterns(pattern)]
        else:
            if self._is_users and re.match("/[^/]", pattern):
                # There a rule with one slash would start from the settings' own folder.
                pattern = f".{pattern}"
            rules = [f"{sort.capitalize()}({pattern})"]
        return [json.dumps(rule, ensure_ascii=False) for rule in rules]

    @property
    def _is_users(self) -> bool:
        return any(file.is_in(Path.home() / self.folder) for file in self.files)

    def place_for(self, sort: Sort) -> str:
        names = (file.name for file in self.files if "permissions" in file.data)
        name = self.first_file("settings.json", next(names, self.places[0]))
        return f"permissions.deny in {name}"
