"""Options that several commands take, and what `--backend` names."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from decguard.backends.base import Backend
    from decguard.contract.load import Contract

FILE = click.Path(path_type=Path)

dataset = click.option(
    "-d",
    "--dataset",
    type=FILE,
    help="The cases (JSONL, JSON, CSV, TSV, Parquet or xlsx), if not the contract's.",
)
backend = click.option(
    "-b",
    "--backend",
    metavar="NAME",
    help="One of the contract's backends, python:MODULE:FUNCTION or sklearn:FILE.",
)
output = click.option(
    "-o", "--output", type=FILE, help="Write the JSON report here; packed if it ends in .gz."
)
baseline = click.option(
    "--baseline",
    type=FILE,
    metavar="REPORT",
    help="Fail a property's rates only if they rose beyond chance since this run.",
)
fail_on_warn = click.option("--fail-on-warn", is_flag=True, help="Exit 1 on a warning too.")
max_concurrency = click.option(
    "--max-concurrency",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Calls in flight at once.  [default: evaluation.max_concurrency]",
)
healthcheck = click.option(
    "--healthcheck/--no-healthcheck", default=True, help="Check the backend before the first call."
)


def contract(purpose: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Passes `contract_path`, to a command that works from stored reports."""
    return click.option("-c", "--contract", "contract_path", type=FILE, help=purpose)


def contract_if_given(path: Path | None) -> "Contract | None":
    """Without one, the backends need not be imported."""
    if path is None:
        return None
    from decguard.contract.load import load_contract

    return load_contract(path)


def typed_backend(flag: str, contract: "Contract") -> "Backend":
    """This imports code, so `flag` must be what the user typed, never text from a file."""
    from decguard.backends import python, sklearn

    if flag.startswith(sklearn.PREFIX):
        return sklearn.SklearnBackend(flag)
    return python.import_backend(flag) if flag.startswith(python.PREFIX) else contract.backend(flag)


def code_files(flag: str | None) -> list[Path]:
    """The file that `typed_backend` loaded, which is an input of the run like any other."""
    from decguard.backends import python, sklearn

    if flag and flag.startswith(sklearn.PREFIX):
        return [sklearn.split_reference(flag)[0]]
    if flag is None or not flag.startswith(python.PREFIX):
        return []
    source = getattr(sys.modules.get(flag.split(":")[1]), "__file__", None)
    return [Path(source)] if source else []
