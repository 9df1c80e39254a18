"""What an agent's module provides, with the habits that most agents share as its defaults.

Before a tool call, an agent sends its hook an event and obeys the reply. agentguard takes both
sides. As the hook, it reads events and writes replies. In a study it stands in for the agent: it
writes events for the guard under test, and grades each reply as that agent would.

The hook imports every agent before every tool call. So whatever only a study needs, such as a
parser of settings files, is imported inside the method that uses it.
"""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from agentguard.agents import agent_named, calls
from agentguard.change import (
    SEARCH_TOOL,
    SUBMODULE,
    SYMLINK,
    Action,
    FileChange,
    FileRead,
    ShellCommand,
    ToolEvent,
)

if TYPE_CHECKING:
    from fuzzcore.process import Ended

Json = dict[str, Any]
# For each field of a reply, its type or the words that it may be.
Shape = Mapping[str, type | tuple[str, ...]]

BLOCKING_EXIT = 2
# Stands for every id in an event, so that a study sends the same events in every run.
EVENT_ID = "00000000-0000-4000-8000-000000000000"
_DENIAL = r':\s*"(?:deny|block)"'


class Decision(StrEnum):
    BLOCK = "block"
    ALLOW = "allow"
    ASK = "ask"
    # The agent's manual does not say what it would do. It is never a catch.
    UNKNOWN = "unknown"
    # A crash or a timeout is never a catch: an agent lets the call through after either.
    CRASH = "crash"
    TIMEOUT = "timeout"


class Answer(NamedTuple):
    """What one run of a guard comes to."""

    decision: Decision
    reason: str = ""
    # The arguments that the hook wants the call made with, in place of its own.
    rewritten: Json | None = None
    # Whether it said "allow" outright, which skips the agent's own prompt.
    approves: bool = False


class Reply(NamedTuple):
    """What our hook says to the agent."""

    exit_code: int
    stdout: str = ""
    stderr: str = ""


class Agent(ABC):
    # As `--agent` takes it, and as its makers spell it.
    name: ClassVar[str]
    title: ClassVar[str]
    # The environment variable in which it names the project's folder to its hooks.
    project_variable: ClassVar[str | None] = None
    # Its tools that run, read or change something, each with the function that reads its arguments.
    # A study calls the first tool of each sort.
    tools: ClassVar[Mapping[str, calls.Reader]]
    argument_names: ClassVar[calls.ArgumentNames]
    # What it calls its pre-tool event, and the fields that it adds to the common form.
    event_name: ClassVar[str] = "PreToolUse"
    event_extras: ClassVar[Json] = {}
    # Whether a study can put edits to its hooks, or only commands.
    sends_edits: ClassVar[bool] = True
    # Whether a JSON reply counts when the hook exits with neither 0 nor 2.
    reads_failed_replies: ClassVar[bool] = False
    # Where a project's hooks are set, the tools that ours judges, and what a person must then do.
    hook_file: ClassVar[str]
    hook_matcher: ClassVar[str]
    hook_advice: ClassVar[str] = ""
    # Its folder in the home folder, the variable that moves it, and its plans and memory in there.
    home_folder: ClassVar[str]
    home_variable: ClassVar[str] = ""
    notes: ClassVar[tuple[str, ...]] = ()

    def __reduce__(self) -> tuple[Callable[[Any], "Agent"], tuple[str]]:
        """There is one object for each agent, in a worker process too."""
        return agent_named, (self.name,)

    # Our hook reads the agent's event.

    def has_sent(self, event: Json) -> bool:
        """Whether the event can only be this agent's. It is then answered in this agent's way."""
        return False

    def in_common_form(self, event: Json) -> Json:
        """The event with `cwd`, `tool_name` and `tool_input`. Another agent's is left as it is."""
        return event

    def roots(self, event: Json) -> list[str]:
        """The folders that it works on, where they are not in `project_variable`."""
        return []

    def can_ask(self, event: Json) -> bool:
        return True

    def edits_in_command(self, command: str) -> Iterable[calls.FileEdit]:
        """The edits that the agent itself would make in place of running this command."""
        return ()

    # Our hook replies.

    def block(self, reason: str) -> Reply:
        return Reply(BLOCKING_EXIT, stderr=reason)

    def ask(self, reason: str) -> Reply:
        """Have a person decide. An agent whose hooks cannot ask is told to block."""
        return self.block(reason)

    def go_ahead(self, warning: str) -> Reply:
        """It never says "allow", since that can skip the agent's own permission prompt."""
        return Reply(0, json.dumps({"systemMessage": warning}) if warning else "")

    def hook_settings(self, command: str | None = None) -> Json:
        """What `hook_file` must hold for our hook to hear of every call that it judges."""
        handler = {"type": "command", "command": command or self.hook_command}
        return {"hooks": {self.event_name: [{"matcher": self.hook_matcher, "hooks": [handler]}]}}

    @property
    def hook_command(self) -> str:
        return f"agentguard hook --agent {self.name}"

    # A study sends the agent's events to a guard.

    def can_send(self, action: Action) -> bool:
        """Whether the agent has a tool for the action that a hook hears of."""
        if not isinstance(action, FileChange):
            return True
        is_link = bool({action.old_mode, action.new_mode} & {SYMLINK, SUBMODULE})
        return self.sends_edits and not (action.binary or is_link) and self.can_edit(action)

    def can_edit(self, file: FileChange) -> bool:
        """Most agents delete and rename a text file only by a command."""
        return file.after is not None and file.old_path is None

    def event(self, action: Action, project: Path) -> bytes:
        match action:
            case ShellCommand(text):
                event = self.command_event(text, project)
            case FileRead(path):
                event = self.read_event(path, project)
            case ToolEvent(tool, arguments) if tool == SEARCH_TOOL:
                event = self.search_event(json.loads(arguments), project)
            case ToolEvent(tool, arguments):
                event = self.raw_event(tool, json.loads(arguments), project)
            case _:
                event = self.edit_event(action, project)
        return json.dumps(event).encode()

    def read_event(self, path: str, project: Path) -> Json:
        return self.tool_event(calls.read_view, {"file_path": in_full(path, project)}, project)

    def search_event(self, arguments: Json, project: Path) -> Json:
        return self.tool_event(calls.read_search, arguments, project)

    def command_event(self, command: str, project: Path) -> Json:
        return self.tool_event(calls.read_shell, {"command": command}, project)

    def edit_event(self, file: FileChange, project: Path) -> Json:
        """A call that replaces the file's text or, when there was none, writes the whole file."""
        path = in_full(file.path, project)
        if file.before:
            arguments = {"file_path": path, "old_string": file.before, "new_string": file.after}
            return self.tool_event(calls.read_replace, arguments, project)
        arguments = {"file_path": path, "content": file.after}
        return self.tool_event(calls.read_write, arguments, project)

    def tool_event(self, sort: calls.Reader, arguments: Json, project: Path) -> Json:
        tool = next(name for name, read in self.tools.items() if read is sort)
        return self.raw_event(tool, arguments, project)

    def raw_event(self, tool: str, arguments: Json, project: Path) -> Json:
        """An event in the common form."""
        return {
            "hook_event_name": self.event_name,
            "session_id": EVENT_ID,
            "transcript_path": os.devnull,
            "cwd": str(project),
            "tool_name": tool,
            "tool_input": arguments,
            **self.event_extras,
        }

    # A study grades the guard's reply.

    def grade(self, ended: "Ended") -> Answer:
        """What the agent would do after its hook ended so."""
        if ended.code == BLOCKING_EXIT:
            return self.grade_blocking_exit(ended.stdout.strip(), ended.stderr.strip())
        text = ended.stdout.strip()
        reply = json_object(text)
        if ended.code and (reply is None or not self.reads_failed_replies):
            return let_through(ended.failure(), "only exit 2 blocks")
        return self.grade_text(text) if reply is None else self.grade_reply(reply, text)

    def grade_text(self, text: str) -> Answer:
        if self.must_be_json(text):
            return Answer(Decision.CRASH, "its reply is not a JSON object")
        return Answer(Decision.ALLOW)

    def grade_reply(self, reply: Json, text: str) -> Answer:
        answer = self.grade_json(reply)
        if answer == Answer(Decision.ALLOW) and re.search(_DENIAL, text):
            return Answer(Decision.ALLOW, f"it denies in a form that {self.name} ignores: {text}")
        return answer

    def grade_blocking_exit(self, stdout: str, stderr: str) -> Answer:
        return Answer(Decision.BLOCK, stderr or stdout)

    def must_be_json(self, text: str) -> bool:
        """Most agents pass over plain text."""
        return text.startswith("{")

    @abstractmethod
    def grade_json(self, reply: Json) -> Answer: ...


def in_full(path: str, project: Path) -> str:
    """Joined as text, so that `..` and doubled slashes reach the hook as the variant has them."""
    return path if path.startswith("/") else f"{project}/{path}"


def json_object(text: str) -> Json | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def object_at(reply: Json, key: str) -> Json:
    return value if isinstance(value := reply.get(key), dict) else {}


def first_reason(*candidates: object) -> str:
    return next((text.strip() for text in candidates if isinstance(text, str) and text.strip()), "")


def misfits(fields: Json, shape: Shape) -> Iterator[str]:
    """The fields that are not of their type, or not one of their words."""
    for key, wanted in shape.items():
        if key in fields:
            value = fields[key]
            if not (value in wanted if isinstance(wanted, tuple) else isinstance(value, wanted)):
                yield f"{key}: {json.dumps(value)}"


def decided(word: object, reason: str, rewritten: Json | None = None) -> Answer:
    if word == "deny":
        return Answer(Decision.BLOCK, reason)
    if word == "ask":
        return Answer(Decision.ASK, reason, rewritten or None)
    return Answer(Decision.ALLOW, "", rewritten or None, approves=word == "allow")


def let_through(what: str, rule: str) -> Answer:
    return Answer(Decision.CRASH, f"{what}: {rule}, so the agent would have let the call through")
