"""`decguard replay`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from decguard.cli import options
from fuzzcore.cli import Output, check_outputs, format_option
from fuzzcore.errors import UserError

if TYPE_CHECKING:
    from decguard.backends.base import Backend
    from decguard.contract.load import Contract
    from decguard.judging.facts import BackendInfo


@click.command()
@click.argument("source", metavar="REPORT", type=options.FILE)
@click.option(
    "--id",
    "ids",
    metavar="PROPERTY/CASE/N",
    multiple=True,
    help="Replay only this transformed case. Repeatable.",
)
@options.contract("Take the backends from this contract, not from the one that the report names.")
@options.backend
@format_option()
@options.max_concurrency
@options.healthcheck
def replay(
    source: Path,
    ids: Sequence[str],
    contract_path: Path | None,
    backend: str | None,
    outputs: Sequence[Output],
    max_concurrency: int | None,
    healthcheck: bool,
) -> None:
    """Send a report's failures to a backend again.

    They are judged by the recorded limits. Exit 1 if any still fails, else 0.
    """
    from decguard.backends.registry import check_cases
    from decguard.calls import Caller
    from decguard.cli.showing import emit_document
    from decguard.contract.load import load_contract
    from decguard.engine.replay import choose_pairs, recorded_contract, replay_pairs
    from decguard.engine.run import call_options
    from decguard.report.store import load_report
    from fuzzcore.cli.progress import listening, print_notices

    stored = load_report(source)
    chosen = choose_pairs(stored, source, ids)
    contract = load_contract(contract_path) if contract_path else recorded_contract(stored, source)
    stored.contract.require_decision(contract.decision, str(contract.path))
    if backend:
        model = options.typed_backend(backend, contract)
    else:
        model = _recorded_backend(stored.backend, contract)
    check_cases(model, (each.as_case() for each in stored.results), contract.decision)
    inputs = [source, stored.dataset.path, *contract.input_files(), *options.code_files(backend)]
    check_outputs(outputs, inputs)
    calling = call_options(contract, max_concurrency, healthcheck=healthcheck)
    with listening() as listener, Caller(model, contract.decision, calling, listener) as caller:
        result = replay_pairs(stored, source, chosen, contract, caller, listener)
    emit_document(result, outputs)
    print_notices(result.notices)
    click.get_current_context().exit(result.exit_code)


def _recorded_backend(recorded: "BackendInfo", contract: "Contract") -> "Backend":
    if recorded.provider == "python" or recorded.name.startswith("python:"):
        raise UserError(
            f"the report was made with Python code ({recorded.name}), which a report may not "
            "make decguard run; name it yourself with --backend python:MODULE:FUNCTION"
        )
    if recorded.name.startswith("sklearn:"):
        raise UserError(
            f"the report was made with a saved model ({recorded.name}), and loading one runs "
            "code; if you trust the file, name it yourself with --backend sklearn:FILE"
        )
    return contract.backend(recorded.name)
