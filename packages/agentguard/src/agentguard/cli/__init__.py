"""The `agentguard` command."""

import click

from fuzzcore.cli import Group, schema_command

_HOMES = {name: f"{__name__}.{name}" for name in ("benchmarks", "ci", "hook", "init", "report")}


@click.group("agentguard", cls=Group, homes=_HOMES)
def main() -> None:
    """Check what a coding agent changed and ran, and fuzz the checks that guard it.

    Exit 0: pass. 1: findings. 2: the run could not be judged.
    """


main.add_command(
    schema_command(
        "agentguard.cli.schemas",
        ["policy", "guard", "ci", "study", "project", "history", "package", "replay"],
    )
)
