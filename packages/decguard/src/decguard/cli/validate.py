"""`decguard validate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from decguard.cli import options
from fuzzcore.cli import echo

if TYPE_CHECKING:
    from decguard.backends.base import Backend
    from decguard.contract.load import Contract


@click.command()
@click.argument("path", metavar="CONTRACT", type=options.FILE)
@options.dataset
def validate(path: Path, dataset: Path | None) -> None:
    """Check a contract and its cases, calling nothing."""
    from decguard.contract.load import load_contract
    from fuzzcore.render.terminal import fact_lines
    from fuzzcore.text import visible

    contract = load_contract(path)
    decision, file = contract.decision, contract.file
    backends = [f"{name}={contract.backend(name).provider}" for name in contract.backend_names]
    requirements, warnings = (
        len(gates.model_dump(exclude_none=True)) for gates in (file.requirements, file.warnings)
    )
    labels = decision.labels or ["per_case", *decision.fixed_options]
    facts = {
        "decision": f"{decision.name} ({decision.type}): {', '.join(labels)}",
        "backends": ", ".join(backends),
        "dataset": _check_dataset(contract, dataset or contract.dataset),
        "gates": f"requirements: {requirements}, warnings: {warnings}",
        "properties": ", ".join(contract.enabled) or "none",
        "hash": contract.hash(),
    }
    if unused := [name for name in ("production", "policy") if getattr(file, name) is not None]:
        facts["unused"] = f"{', '.join(unused)} (accepted, but not a fuzzer's job)"
    for each in contract.enabled.values():
        each.prepare([])  # Reads the files that it needs, such as paraphrases.
    lines = [visible(f"OK  {path}"), *fact_lines(facts.items(), 10, indent=4)]
    echo("\n".join(lines))


def _check_dataset(contract: "Contract", path: Path | None) -> str:
    from decguard.backends.registry import check_case
    from decguard.engine.reach import Reach
    from fuzzcore.cli.progress import print_notices
    from fuzzcore.text import plural

    if path is None:
        return "none (pass --dataset to `test` and `fuzz`)"
    backends = [contract.backend(name) for name in contract.backend_names]
    reach = Reach(contract.enabled, contract.file.fuzz.seed, _prompt_formats(contract, backends))
    cases = labeled = 0
    notices: list[str] = []
    for case in contract.read_cases(path, notices.append):
        cases += 1
        labeled += case.expected is not None
        reach.add(case)
        for backend in backends:
            check_case(backend, case, contract.decision)
    print_notices(notices)
    reach.require(contract)
    return f"{path}: {plural(cases, 'case')}, {labeled:,} labeled"


def _prompt_formats(contract: "Contract", backends: list["Backend"]) -> tuple[str, ...]:
    """Those of any backend. A local model's are not known without fetching it, so it is trusted."""
    from decguard.engine.reach import needs_prompt_formats

    if not needs_prompt_formats(contract.enabled.values()):
        return ()
    offered = (("any",) if b.provider == "transformers" else b.prompt_formats for b in backends)
    return next(filter(None, offered), ())
