"""The `decguard` command."""

import click

from fuzzcore.cli import Group, schema_command

_MODULES = ("init", "validate", "replay", "report", "diff", "export")
_HOMES = {name: f"{__name__}.{name}" for name in _MODULES}
_HOMES |= dict.fromkeys(["test", "fuzz", "search"], f"{__name__}.run")


@click.group("decguard", cls=Group, homes=_HOMES)
def main() -> None:
    """Test and fuzz a decision model against its contract.

    Exit 0: pass or warn. 1: a requirement fails. 2: the run could not be judged.
    """


main.add_command(schema_command("decguard.cli.schemas", ["contract", "report", "replay", "diff"]))
