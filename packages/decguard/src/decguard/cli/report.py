"""`decguard report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from decguard.cli import options
from fuzzcore.cli import Output, check_outputs, format_option
from fuzzcore.errors import UserError


@click.command()
@click.argument("source", metavar="REPORT", type=options.FILE)
@options.contract("Judge the stored answers by this contract's gates and limits.")
@options.baseline
@options.output
@format_option()
@options.fail_on_warn
def report(
    source: Path,
    contract_path: Path | None,
    baseline: Path | None,
    output: Path | None,
    outputs: Sequence[Output],
    fail_on_warn: bool,
) -> None:
    """Show a stored report, or judge it by other limits.

    Also shows the JSON of `replay` and `diff`. No model is called. The exit code is the verdict.
    """
    from decguard.cli.showing import exit_with, print_report, save_report, with_output
    from decguard.report.schema import Report
    from decguard.report.store import load_baseline, load_stored, not_a_run
    from fuzzcore.cli.progress import print_notices

    stored = load_stored(source)
    if (contract_path or baseline) and not isinstance(stored, Report):
        flag = "--contract" if contract_path else "--baseline"
        raise UserError(f"{flag} judges a run again, but {source} {not_a_run(stored)}")
    contract = options.contract_if_given(contract_path)
    outputs = with_output(outputs, output)
    inputs = [source, baseline, *stored.input_paths()]
    inputs += contract.input_files() if contract else []
    check_outputs(outputs, inputs)
    if isinstance(stored, Report) and (contract or baseline):
        from decguard.report.rejudge import rejudge

        repeats = stored.properties.fuzz.repeats if stored.properties else 1
        earlier = load_baseline(baseline, stored.contract.decision(), repeats) if baseline else None
        notices: list[str] = []
        stored = rejudge(stored, contract, earlier, notices)
        print_notices(notices)
    save_report(stored, outputs, source)
    print_report(stored, outputs, source)
    exit_with(stored, fail_on_warn=fail_on_warn)
