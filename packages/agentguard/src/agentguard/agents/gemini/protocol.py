"""Gemini CLI, whose hooks hear `BeforeTool`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from agentguard.agents.calls import (
    ArgumentNames,
    read_replace,
    read_search,
    read_shell,
    read_view,
    read_write,
)
from agentguard.agents.protocol import (
    BLOCKING_EXIT,
    Agent,
    Answer,
    Decision,
    Json,
    Reply,
    decided,
    first_reason,
    let_through,
    object_at,
)

if TYPE_CHECKING:
    from fuzzcore.process import Ended


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    project_variable = "GEMINI_PROJECT_DIR"
    tools: ClassVar = {
        "run_shell_command": read_shell,
        "read_file": read_view,
        "read_many_files": read_view,
        "grep_search": read_search,
        "search_file_content": read_search,
        "write_file": read_write,
        "replace": read_replace,
    }
    argument_names: ClassVar[ArgumentNames] = {
        "command": ("command",),
        "folder": ("dir_path",),
        "path": ("file_path", "absolute_path"),
        "searched": ("dir_path",),
        "glob": ("include_pattern", "include", "paths"),
        "content": ("content",),
        "old": ("old_string",),
        "new": ("new_string",),
    }
    event_name = "BeforeTool"
    event_extras: ClassVar = {"timestamp": "2000-01-01T00:00:00.000Z"}
    hook_file = ".gemini/settings.json"
    hook_matcher = (
        "run_shell_command|read_file|read_many_files|grep_search|search_file_content"
        "|write_file|replace|mcp_.*"
    )
    hook_advice = "Gemini CLI runs a project's hooks only in a folder that it trusts."
    home_folder = ".gemini"
    # It keeps programs of its own in tmp/bin.
    notes = ("/tmp/*/", "!/tmp/bin/")

    def has_sent(self, event: Json) -> bool:
        return event.get("hook_event_name") == self.event_name

    def ask(self, reason: str) -> Reply:
        return Reply(0, json.dumps({"decision": "ask", "reason": reason, "systemMessage": reason}))

    def search_event(self, arguments: Json, project: Path) -> Json:
        names = {"path": "dir_path", "glob": "include_pattern"}
        own = {names.get(name, name): value for name, value in arguments.items()}
        return super().search_event(own, project)

    def grade(self, ended: "Ended") -> Answer:
        """Its source, unlike its manual, goes by the output first and by the exit code second."""
        text = ended.stdout.strip() or ended.stderr.strip()
        try:
            reply = json.loads(text, parse_constant=int)  # JavaScript knows no NaN here.
            reply = json.loads(reply, parse_constant=int) if isinstance(reply, str) else reply
        except (ValueError, RecursionError):
            if text and (ended.code or 0) >= BLOCKING_EXIT:
                return Answer(Decision.BLOCK, text)
            reply = None
        if isinstance(reply, dict):
            return self.grade_reply(reply, text)
        if ended.code == BLOCKING_EXIT:
            return let_through("exit 2 with no reason in its output", "Gemini CLI needs one")
        if ended.code:
            return let_through(ended.failure(), "only exit 2 blocks")
        return self.grade_text(text)

    def grade_json(self, reply: Json) -> Answer:
        reason = first_reason(*map(reply.get, ("reason", "stopReason", "systemMessage")))
        word = reply.get("decision")
        if word == "block" or reply.get("continue") is False:
            word = "deny"
        rewritten = object_at(object_at(reply, "hookSpecificOutput"), "tool_input")
        # Its policies and prompts apply whatever a hook allows.
        return decided(word, reason, rewritten)._replace(approves=False)


AGENT = Gemini()
