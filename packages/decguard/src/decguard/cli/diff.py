"""`decguard diff`."""

from collections.abc import Sequence
from pathlib import Path

import click

from decguard.cli import options
from fuzzcore.cli import Output, check_outputs, format_option


@click.command()
@click.argument("baseline", type=options.FILE)
@click.argument("candidate", type=options.FILE)
@options.contract("Apply this contract's `regression` gates.")
@click.option(
    "-s",
    "--segment-by",
    metavar="KEY",
    multiple=True,
    help="Also compare within each value of this metadata key. Repeatable.",
)
@options.output
@format_option()
@options.fail_on_warn
def diff(
    baseline: Path,
    candidate: Path,
    contract_path: Path | None,
    segment_by: Sequence[str],
    output: Path | None,
    outputs: Sequence[Output],
    fail_on_warn: bool,
) -> None:
    """Compare two stored reports of one decision.

    Lists changed answers, and new and mended property failures. No model is called.
    """
    from decguard.cli.showing import emit_document, exit_with, with_output
    from decguard.report.diff.compare import compare_runs
    from decguard.report.store import load_report
    from fuzzcore.cli.progress import print_notices

    contract = options.contract_if_given(contract_path)
    old, new = load_report(baseline), load_report(candidate)
    outputs = with_output(outputs, output)
    named = [*old.input_paths(), *new.input_paths()]
    inputs = [baseline, candidate, *named, *(contract.input_files() if contract else [])]
    check_outputs(outputs, inputs)
    result = compare_runs(old, new, (str(baseline), str(candidate)), contract, segment_by)
    emit_document(result, outputs)
    print_notices(result.notices)
    exit_with(result, fail_on_warn=fail_on_warn)
