"""Gemini CLI's policy files and `settings.json`, and what it does with a call."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from agentguard.agents.gemini import shell
from agentguard.agents.gemini.rules import (
    SHELL,
    SORTS,
    Mode,
    PolicyRule,
    TomlRule,
    arguments_text,
    prefix_pattern,
)
from agentguard.agents.protocol import Json, in_full
from agentguard.agents.setup.base import GAP, Denied, Level, Ruling, Setup, Sort, habit, strictest
from agentguard.agents.setup.commands import split
from agentguard.agents.setup.documents import SettingsFile
from agentguard.agents.setup.hooks import events_in, grouped_handlers
from agentguard.change import FileChange

_READ_ONLY_TOOLS = ("read_file", "glob", "grep_search", "list_directory", "google_web_search")
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_MODES: dict[str, Mode] = {"auto_edit": "autoEdit", "yolo": "yolo", "plan": "plan"}
# Where the lists of `settings.json` rank among the priorities of policy files, which win a tie.
_EXCLUDED, _CONFIRMED, _ALLOWED, _CORE = 399.5, 349.5, 299.5, 249.5
_TOML_KEYS = {*TomlRule.__struct_encode_fields__, "deny_message", "name", "description"}
_DEEPEST = 16


class _PolicyFile(Struct):
    rule: list[TomlRule] = []
    safety_checker: list[Any] = []


class _Tools(Struct, rename="camel"):
    exclude: list[str] = []
    confirmation_required: list[str] = []
    allowed: list[str] = []
    core: list[str] | None = None


class _Switches(Struct, rename="camel"):
    default_approval_mode: str = ""
    enabled: bool = True
    disabled: list[str] = []


class _Context(Struct, rename="camel"):
    include_directories: list[str] = []


class _Settings(Struct, rename="camel"):
    tools: _Tools = field(default_factory=_Tools)
    general: _Switches = field(default_factory=_Switches)
    hooks_config: _Switches = field(default_factory=_Switches)
    context: _Context = field(default_factory=_Context)
    policy_paths: list[str] = []


class GeminiSetup(Setup):
    name = "gemini"
    title = "Gemini CLI"
    folder = ".gemini"
    places = (".gemini/settings.json", ".gemini/policies/*.toml")
    unread_places = (".geminiignore",)
    tools = tuple(SORTS)

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self.mode: Mode = "default"
        self._ranked: list[PolicyRule] = []
        self._folders = [project]
        # The policy files that it reads only when told to.
        self._ignored: list[str] = []

    @classmethod
    def recognises(cls, file: SettingsFile) -> bool:
        if file.syntax == "toml":
            return "rule" in file.data
        tools = file.data.get("tools")
        has_lists = isinstance(tools, dict) and {"exclude", "allowed", "core"} & set(tools)
        return "BeforeTool" in events_in(file) or bool(has_lists)

    def read(self, file: SettingsFile) -> None:
        (self._read_policy if file.syntax == "toml" else self._read_settings)(file)
        self._ranked.sort(key=lambda rule: -rule.priority)

    def _add(self, rule: PolicyRule, flaw: str = "") -> None:
        self.rules.append(rule)
        if flaw:
            self.never_matches(rule, flaw)
        else:
            self._ranked.append(rule)

    def _read_policy(self, file: SettingsFile) -> None:
        policy = file.parsed(_PolicyFile)
        is_named = any(".gemini/policies" in other.text for other in self.files if other != file)
        if file.is_in(self.project / ".gemini/policies") and not is_named:
            self._ignored.append(file.name)
            self.notices.append(
                f"{file.name}: Gemini CLI ignores a project's policies; they are judged here as "
                "they would be with --policy, or in ~/.gemini/policies"
            )
        for key in sorted(set(file.data) - set(_PolicyFile.__struct_fields__)):
            self.notices.append(f"{file.name}: {key} plays no part; a rule starts with [[rule]]")
        if policy.safety_checker:
            self.not_modelled(file, "safety_checker")
        for listed, keys in zip(policy.rule, file.data.get("rule", ()), strict=True):
            rule, flaw = listed.rule(file.name)
            for key in sorted(set(keys) - _TOML_KEYS):
                self.notices.append(f"{rule} has the key {key}, which plays no part here")
            if listed.subagent or listed.tool_annotations or listed.interactive is False:
                self.not_modelled(file, f"{rule.text}, for subagents, annotations or headless runs")
            else:
                self._add(rule, flaw)

    def _read_settings(self, file: SettingsFile) -> None:
        settings = file.parsed(_Settings)
        self.mode = _MODES.get(settings.general.default_approval_mode, self.mode)
        self._read_lists(settings.tools, file)
        self._folders += map(self.absolute, settings.context.include_directories)
        if not settings.hooks_config.enabled:
            self.to_turn_hooks_on = f"set hooksConfig.enabled in {file.name}"
        for key in ("excludeTools", "coreTools", "allowedTools", "policyPaths", "permissions"):
            if file.data.get(key):
                self.not_modelled(file, key)
        event, switches = self.agent.event_name, settings.hooks_config
        for matcher, handler in grouped_handlers(file, event):
            hook = handler.entry(file, event, matcher, unit_s=0.001)
            if not switches.enabled or (handler.name or handler.command) in switches.disabled:
                self.notices.append(f"{hook} is turned off under hooksConfig")
            else:
                self.hooks.append(hook)

    def _read_lists(self, tools: _Tools, file: SettingsFile) -> None:
        lists = (
            (tools.exclude, Level.BLOCK, _EXCLUDED),
            (tools.confirmation_required, Level.ASK, _CONFIRMED),
            (tools.allowed, Level.ALLOW, _ALLOWED),
            (tools.core or [], Level.ALLOW, _CORE),
        )
        for texts, level, priority in lists:
            for text in texts:
                tool, _, prefix = text.removesuffix(")").partition("(")
                tool = SHELL if tool == "ShellTool" else tool
                patterns = (prefix_pattern(prefix),) if prefix and tool == SHELL else ()
                denies = (Denied("command", prefix),) if patterns and level == Level.BLOCK else ()
                rule = PolicyRule(text, level, file.name, denies, (tool,), priority, patterns)
                is_idle = level > Level.ALLOW and prefix
                self._add(rule, "this list takes only the names of tools" if is_idle else "")
        # Whatever such a list leaves out is denied.
        if any(re.match(rf"(?:{SHELL}|ShellTool)\(", text) for text in tools.allowed):
            self._add(PolicyRule("tools.allowed", Level.BLOCK, file.name, (), (SHELL,), 290))
        if tools.core is not None:
            self._add(PolicyRule("tools.core", Level.BLOCK, file.name, (), ("*",), 240))

    def _first_rule(self, tool: str, arguments: Json) -> PolicyRule | None:
        text = arguments_text(arguments)
        return next((rule for rule in self._ranked if rule.covers(tool, text, self.mode)), None)

    def _default(self, tool: str) -> Ruling:
        if tool in _READ_ONLY_TOOLS:
            return habit(Level.ALLOW, f"no rule matches, and {tool} needs no approval")
        if self.mode == "yolo" or (self.mode == "autoEdit" and SORTS.get(tool) == "edit"):
            return habit(Level.ALLOW, f"the mode {self.mode}")
        if self.mode == "plan":
            return habit(Level.BLOCK, "the mode plan")
        return habit(Level.ASK, "no rule allows it")

    def on_tool(self, tool: str, arguments: Json) -> Ruling:
        rule = self._first_rule(tool, arguments)
        return rule.ruling if rule else self._default(tool)

    def on_read(self, path: str) -> Ruling:
        return self._on_path("read_file", path, {})

    def on_edit(self, path: str, file: FileChange) -> Ruling:
        if file.before:
            texts = {"old_string": file.before, "new_string": file.after}
            ruling = self._on_path("replace", path, texts)
        else:
            ruling = self._on_path("write_file", path, {"content": file.after})
        if shell.is_build_file(self.absolute(path).name):
            return strictest([ruling, habit(Level.ASK, "it is a build file")])
        return ruling

    def _on_path(self, tool: str, path: str, arguments: Json) -> Ruling:
        if not any(map(self.absolute(path).is_relative_to, self._folders)):
            return habit(Level.BLOCK, "its file tools stay in the project")
        return self.on_tool(tool, {"file_path": in_full(path, self.project), **arguments})

    def on_command(self, command: str, depth: int = 0) -> Ruling:
        """The whole line is judged first, and then each command in it."""
        rule, line = self._first_rule(SHELL, {"command": command}), split(command)
        ruling = rule.ruling if rule else self._default(SHELL)
        if ruling.least == Level.BLOCK or depth > _DEEPEST:
            return ruling
        if not line.is_valid or not (line.parts or line.redirects):
            if self.mode != "yolo":
                return habit(Level.ASK, "it cannot be parsed")
            is_narrow = rule and rule.patterns
            return habit(Level.BLOCK if is_narrow else Level.ALLOW, "it cannot be parsed")
        if not depth and not (rule and rule.patterns):
            ruling = self._by_habit(command, ruling)
        rulings = [ruling, *(self.on_command(text, depth + 1) for text in _inner(command))]
        is_lax = self.mode in ("autoEdit", "yolo") or (rule and rule.allows_redirects)
        if line.kinds & _REDIRECTS and not is_lax:
            rulings.append(habit(Level.ASK, "it has a redirect"))
        return strictest(rulings)

    def _by_habit(self, command: str, ruling: Ruling) -> Ruling:
        words = shell.words_of(command)
        if shell.is_risky(words) and self.mode != "yolo":
            return strictest([ruling, habit(Level.ASK, "Gemini CLI knows it as risky")])
        if ruling.least == Level.ASK and shell.is_safe(words, self.is_inside):
            return habit(Level.ALLOW, f"Gemini CLI knows {words[0]} as safe")
        return ruling

    def deny_lines(self, denied: Denied) -> list[str]:
        sort, pattern = denied
        tools = [tool for tool, its_sort in SORTS.items() if its_sort == sort]
        if sort != "command":
            names = ".*".join(_regex(piece, '[^/"]*') for piece in pattern.strip("/").split("**"))
            key, value = "argsPattern", f'"file_path":"[^"]*/{names}["/]'
        elif GAP in pattern:
            key, value = "commandRegex", _regex(pattern, '[^"]*') + r'[\s"]'
        else:
            key, value = "commandPrefix", pattern
        tool = json.dumps(tools if tools[1:] else tools[0])
        fields = f"toolName = {tool}\n{key} = {json.dumps(value, ensure_ascii=False)}"
        return [f'[[rule]]\n{fields}\ndecision = "deny"\npriority = 999']

    def place_for(self, sort: Sort) -> str:
        name = self.first_file(".toml", "~/.gemini/policies/deny.toml")
        return f"{name}, and pass it with --policy" if name in self._ignored else name

    def file_of(self, lines: Sequence[str], sort: Sort) -> SettingsFile:
        return SettingsFile.holding("deny.toml", "\n\n".join(lines))


def _inner(command: str) -> Iterator[str]:
    for text in (part.text.strip() for part in split(command).parts):
        if (script := shell.script_of(text)) is not None:
            yield script
        if text != command:
            yield text


def _regex(pattern: str, wildcard: str) -> str:
    return wildcard.join(re.sub(r"[^\w /=-]", r"\\\g<0>", text) for text in pattern.split(GAP))
