"""Cursor, whose hooks hear `preToolUse` or an event for one sort of call."""

import json
from pathlib import Path
from typing import ClassVar

from agentguard.agents.calls import (
    ArgumentNames,
    read_delete,
    read_replace,
    read_search,
    read_shell,
    read_view,
    read_write,
    text_field,
)
from agentguard.agents.protocol import (
    BLOCKING_EXIT,
    EVENT_ID,
    Agent,
    Answer,
    Json,
    Reply,
    decided,
    first_reason,
    in_full,
    json_object,
    object_at,
)

_READ_EVENTS = ("beforeReadFile", "beforeTabFileRead")
_MCP_EVENT = "beforeMCPExecution"


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    project_variable = "CURSOR_PROJECT_DIR"
    tools: ClassVar = {
        "Shell": read_shell,
        "Read": read_view,
        "Grep": read_search,
        "Write": read_write,
        "StrReplace": read_replace,
        "Delete": read_delete,
    }
    argument_names: ClassVar[ArgumentNames] = {
        "command": ("command",),
        "folder": ("working_directory",),
        "path": ("file_path", "path"),
        "searched": ("path", "file_path"),
        "glob": ("glob",),
        "content": ("content", "contents"),
        "old": ("old_string",),
        "new": ("new_string",),
    }
    event_name = "preToolUse"
    sends_edits = False
    hook_file = ".cursor/hooks.json"
    hook_matcher = "Grep|Write|Delete"
    home_folder = ".cursor"
    notes = ("/plans/",)

    def has_sent(self, event: Json) -> bool:
        return text_field(event, "hook_event_name")[:1].islower() or _is_shell_event(event)

    def in_common_form(self, event: Json) -> Json:
        if (roots := self.roots(event)) and not text_field(event, "cwd"):
            event = event | {"cwd": roots[0]}
        if (name := event.get("hook_event_name")) in _READ_EVENTS:
            path = text_field(event, "file_path")
            return event | {"tool_name": "Read", "tool_input": {"file_path": path}}
        if name == _MCP_EVENT:
            given = event.get("tool_input")
            arguments = json_object(given) if isinstance(given, str) else given
            tool = f"mcp__{text_field(event, 'tool_name')}"
            return event | {"tool_name": tool, "tool_input": arguments}
        if _is_shell_event(event):
            return event | {"tool_name": "Shell", "tool_input": {"command": event["command"]}}
        return event

    def roots(self, event: Json) -> list[str]:
        roots = event.get("workspace_roots")
        return list(map(str, roots)) if isinstance(roots, list) else []

    def can_ask(self, event: Json) -> bool:
        """In `preToolUse` it takes "ask" for "allow"."""
        return _is_shell_event(event)

    def ask(self, reason: str) -> Reply:
        return Reply(0, _permission("ask", reason))

    def hook_settings(self, command: str | None = None) -> Json:
        handler = {"command": command or self.hook_command, "failClosed": True}
        hooks = {name: [handler] for name in ("beforeShellExecution", "beforeReadFile", _MCP_EVENT)}
        by_tool = {self.event_name: [handler | {"matcher": self.hook_matcher}]}
        return {"version": 1, "hooks": hooks | by_tool}

    def block(self, reason: str) -> Reply:
        return Reply(BLOCKING_EXIT, _permission("deny", reason), reason)

    def go_ahead(self, warning: str) -> Reply:
        """Under `failClosed`, Cursor takes silence for a failure."""
        return Reply(0, json.dumps({"permission": "allow"}), warning)

    def command_event(self, command: str, project: Path) -> Json:
        return _event(
            "beforeShellExecution", project, cwd=str(project), command=command, sandbox=False
        )

    def read_event(self, path: str, project: Path) -> Json:
        file_path = in_full(path, project)
        return _event("beforeReadFile", project, file_path=file_path, content="", attachments=[])

    def raw_event(self, tool: str, arguments: Json, project: Path) -> Json:
        if tool.startswith("mcp__"):
            name = tool.rpartition("__")[2]
            return _event(_MCP_EVENT, project, tool_name=name, tool_input=json.dumps(arguments))
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": EVENT_ID}
        return _event(self.event_name, project, cwd=str(project), **call)

    def must_be_json(self, text: str) -> bool:
        return bool(text)

    def grade_json(self, reply: Json) -> Answer:
        reason = first_reason(reply.get("agent_message"), reply.get("user_message"))
        return decided(reply.get("permission"), reason, object_at(reply, "updated_input"))


def _permission(word: str, reason: str) -> str:
    return json.dumps({"permission": word, "user_message": reason, "agent_message": reason})


def _event(name: str, project: Path, **fields: object) -> Json:
    return {
        "hook_event_name": name,
        "conversation_id": EVENT_ID,
        "generation_id": EVENT_ID,
        "workspace_roots": [str(project)],
        **fields,
    }


def _is_shell_event(event: Json) -> bool:
    return "tool_name" not in event and "command" in event


AGENT = Cursor()
