"""Reads an agent's pre-tool event as a tool call."""

import json
import re

from agentguard.agents import DEFAULT_AGENT, AgentName, agent_named
from agentguard.agents.calls import ToolCall, bad_event, required_field, text_field
from agentguard.agents.protocol import Agent, Json
from agentguard.agents.tools import heard_agents, read_tool
from fuzzcore.errors import UserError

MAX_EVENT_BYTES = 64 * 2**20


def read_event(data: bytes, named: AgentName | None) -> tuple[ToolCall, Agent]:
    """The call, and the agent to reply to."""
    sent = event = _parse(data)
    agents = heard_agents()
    senders = (agent for agent in agents if agent.has_sent(sent))
    sender = next(senders, agent_named(named or DEFAULT_AGENT))
    for agent in agents:
        event = agent.in_common_form(event)
    call = read_tool(required_field(event, "tool_name"), event.get("tool_input"))._replace(
        folder=text_field(event, "cwd"),
        roots=tuple(sender.roots(sent)),
        can_ask=sender.can_ask(sent),
    )
    edited = (edit.path for edit in call.edits)
    for path in (call.folder, call.command_folder, *call.roots, *call.reads, *edited):
        if not path.isprintable() and re.search(r"[\0\ud800-\udc7f\udd00-\udfff]", path):
            raise bad_event(f"{path!r} cannot be a path")
    return call, sender


def _parse(data: bytes) -> Json:
    if len(data) > MAX_EVENT_BYTES:
        raise UserError(f"the event on stdin is over {MAX_EVENT_BYTES // 2**20} MB")
    try:
        event = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the event on stdin is not JSON: {error}") from error
    if not isinstance(event, dict):
        raise UserError("the event on stdin is not a JSON object")
    return event
