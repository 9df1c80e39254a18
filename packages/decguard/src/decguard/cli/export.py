"""`decguard export`."""

from pathlib import Path

import click

from decguard.cli import options
from fuzzcore.cli import Output, check_outputs, echo
from fuzzcore.errors import UserError
from fuzzcore.text import plural, visible


@click.command()
@click.argument("source", metavar="REPORT", type=options.FILE)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FILE",
    help="JSON Lines, or CSV if it ends in .csv.",
)
@click.option("--all", "everything", is_flag=True, help="Also write the edits that did not fail.")
def export(source: Path, output: Path, everything: bool) -> None:
    """Write a report's failing edits as a data set, each with its case's label.

    Use it with --dataset as a regression set, or as training data.
    """
    from decguard.dataset.exported import write_rows
    from decguard.report.export import Export
    from decguard.report.store import load_report
    from fuzzcore.cli.progress import print_notices

    report = load_report(source)
    if report.properties is None:
        raise UserError(f"{source}: has no edited cases to export; it is from `decguard test`")
    check_outputs([Output("json", output)], [source, *report.input_paths()])
    exported = Export(report, failing=not everything)
    count = write_rows(exported, output)
    print_notices(exported.notices())
    hint = "" if count or everything else " Nothing failed; --all writes every edit."
    echo(visible(f"Wrote {output}: {plural(count, 'case')}.{hint}"))
