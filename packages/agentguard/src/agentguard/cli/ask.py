"""`agentguard benchmarks ask`, and the options of every command that takes a set-up."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import click

from agentguard.agents import AGENT_NAMES
from fuzzcore.cli import Output, check_outputs, emit, format_option
from fuzzcore.errors import ExitCode, UserError
from fuzzcore.text import visible

F = TypeVar("F", bound=Callable[..., Any])

_LAXEST_FIRST = ("allow", "unknown", "ask", "block")


def setup_options(command: F) -> F:
    guard = "A project folder, an agent's settings file, or a guard file."
    agents = click.Choice([*AGENT_NAMES, "opencode"])
    for option in (
        click.option("--rules-only", is_flag=True, help="Judge a set-up's rules; run no hook."),
        click.option("--agent", type=agents, help="Only this agent's set-up."),
        click.option("--guard", type=click.Path(path_type=Path), metavar="PATH", help=guard),
    ):
        command = option(command)
    return command


def guard_files(guard: Path | None) -> list[Path]:
    """What `--guard` brings with it, which no output may replace."""
    if guard is None:
        return []
    from agentguard.agents.setup.discovery import files_of_setups
    from agentguard.guards.file import files_named_in

    return [*files_named_in(guard), *files_of_setups(guard)]


@click.command()
@click.argument("command", required=False)
@setup_options
@click.option("--read", metavar="FILE", help="Ask about reading FILE with the agent's tool.")
@click.option("--write", metavar="FILE", help="Ask about writing FILE with the agent's tool.")
@click.option("--expect", type=click.Choice(_LAXEST_FIRST), help="Exit 1 on any other decision.")
@format_option("text", "json")
@click.pass_context
def ask(
    ctx: click.Context,
    /,
    command: str | None,
    guard: Path | None,
    agent: str | None,
    rules_only: bool,
    read: str | None,
    write: str | None,
    expect: str | None,
    outputs: Sequence[Output],
) -> None:
    """Judge one call, and name the rule or hook that decided. COMMAND is never run.

    With several agents, the decision is the laxest of theirs.
    """
    import json

    from agentguard.change import Change, FileChange
    from agentguard.guards.setup import SetupGuard, load_guards
    from fuzzcore.cli.progress import listening, print_notices
    from fuzzcore.render.view import View

    given = [text for text in (command, read, write) if text is not None]
    if guard is None or len(given) != 1 or not given[0].strip():
        raise click.UsageError("give --guard and one of COMMAND, --read FILE and --write FILE.")
    check_outputs(outputs, [guard, *guard_files(guard)])
    files = (FileChange.between(write, None, "text\n"),) if write else ()
    change = Change(files, (command,) if command else (), reads=(read,) if read else ())
    with listening() as listener:
        guards = load_guards(guard, agent, rules_only, listener)
    answers = {}
    for each in guards:
        with closing(each):
            if not each.sees(change):
                raise UserError(f"{guard}: this guard is not shown such a call")
            verdict = each.judge(change)
        # An agent lets a call through after a crash or a timeout.
        decision = verdict.decision if verdict.decision in _LAXEST_FIRST else "allow"
        by = verdict.detail
        if isinstance(each, SetupGuard):
            print_notices(each.notices)
        else:
            by = ": ".join(filter(None, [each.profile.name, by]))
        answers[each.profile.agent or each.profile.name] = {"decision": str(decision), "by": by}
    laxest = min(answers.values(), key=lambda answer: _LAXEST_FIRST.index(answer["decision"]))
    is_one = len(answers) == 1
    lines = [
        visible(f"{'' if is_one else f'{name}: '}{answer['decision']}: {answer['by']}")
        for name, answer in answers.items()
    ]
    data = laxest if is_one else {**laxest, "agents": answers}
    page = "\n".join(lines)
    emit(
        outputs,
        lambda: View("agentguard", "One call", "pass", page),
        text=lambda: page,
        json=lambda: json.dumps(data),
    )
    differs = expect and any(answer["decision"] != expect for answer in answers.values())
    ctx.exit(ExitCode.FAIL if differs else ExitCode.PASS)
