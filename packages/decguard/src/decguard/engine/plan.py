"""Everything about a run that can be settled, and refused, before its first call."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from decguard.backends.base import Backend
from decguard.backends.registry import check_cases
from decguard.contract.load import DEFAULT_BACKEND, Contract
from decguard.contract.schema import Fuzz
from decguard.dataset import dataset_hash
from decguard.decision import Case
from decguard.engine.reach import Reach, needs_prompt_formats
from decguard.judging.baseline import EarlierRun
from decguard.judging.facts import DatasetInfo, Mode
from decguard.properties.base import AnyProperty
from decguard.properties.context import PoolSettings
from decguard.properties.pools import Part
from fuzzcore.config.problems import first_problem
from fuzzcore.errors import UserError
from fuzzcore.reports.spool import Spool
from fuzzcore.text import suggest


@dataclass(frozen=True)
class Plan:
    contract: Contract
    mode: Mode
    backend: Backend
    cases: Spool[Case]
    dataset: DatasetInfo
    fuzz: Fuzz
    properties: dict[str, AnyProperty]
    baseline: EarlierRun | None
    check_health: bool
    input_files: list[Path]
    notices: list[str]
    # The most calls that a search may make.
    budget: int | None = None

    @property
    def most_pairs_per_case(self) -> int:
        return sum(each.most_samples for each in self.properties.values())


def make_plan(
    contract: Contract,
    mode: Mode,
    *,
    backend: Backend | str | None = None,
    dataset: Path | None = None,
    seed: int | None = None,
    properties: Sequence[str] = (),
    minimize: bool | None = None,
    repeats: int | None = None,
    baseline: Path | None = None,
    check_health: bool = True,
    budget: int | None = None,
    pool: Part | None = None,
) -> Plan:
    """The arguments after `mode` override the contract."""
    if mode not in get_args(Mode) or (mode == "search" and budget is None):
        raise UserError(f"mode: should be 'test', 'fuzz' or 'all', not {mode!r}")
    if mode == "test" and baseline is not None:
        raise UserError("--baseline judges property rates; add --all, or use `decguard diff`")
    chosen = {} if mode == "test" else _choose_properties(contract, properties)
    chosen = _with_pool(chosen, pool) if pool else chosen
    fuzz = _override(contract.file.fuzz, seed=seed, minimize=minimize, repeats=repeats)
    if mode == "search" and "shrink_input" not in contract.file.fuzz.model_fields_set:
        fuzz = _override(fuzz, shrink_input=True)
    if backend is None or isinstance(backend, str):
        backend = contract.backend(DEFAULT_BACKEND if backend is None else backend)
    elif not isinstance(backend, Backend):
        raise UserError(
            "backend: should be a name or a Backend; wrap a function in CallableBackend"
        )
    dataset = dataset or contract.dataset
    if dataset is None:
        raise UserError(f"{contract.path}: dataset: is not set; set it or pass --dataset")
    notices: list[str] = []
    cases, info = _read_dataset(contract, dataset, notices)
    check_cases(backend, cases, contract.decision)
    # A search draws on many seeds, and names the properties that it never tried.
    if mode != "search":
        formats = backend.prompt_formats if needs_prompt_formats(chosen.values()) else ()
        reach = Reach(chosen, fuzz.seed, formats)
        for case in takewhile(lambda _: not reach.is_settled, cases):
            reach.add(case)
        reach.require(contract)
    earlier = None
    if baseline:
        # Most runs read no report, and start sooner without the readers.
        from decguard.report.store import load_baseline

        earlier = load_baseline(baseline, contract.decision, fuzz.repeats)
    inputs = [*contract.input_files(), dataset, *([baseline] if baseline else [])]
    return Plan(
        contract,
        mode,
        backend,
        cases,
        info,
        fuzz,
        chosen,
        earlier,
        check_health,
        inputs,
        notices,
        budget,
    )


def _choose_properties(contract: Contract, names: Sequence[str]) -> dict[str, AnyProperty]:
    enabled = contract.enabled
    if not enabled:
        raise UserError(
            f"{contract.path}: properties: none is enabled, so there is nothing to fuzz"
        )
    for name in names:
        if name not in enabled:
            raise UserError(
                f"--property {name}: not enabled in {contract.path}{suggest(name, enabled)}; "
                f"it enables {', '.join(enabled)}"
            )
    return {name: each for name, each in enabled.items() if not names or name in names}


def _with_pool(properties: dict[str, AnyProperty], part: Part) -> dict[str, AnyProperty]:
    pooled = {
        name: type(each)(each.settings.model_copy(update={"pool": part}), each.context)
        for name, each in properties.items()
        if isinstance(each.settings, PoolSettings) and each.settings.pool
    }
    if not pooled:
        raise UserError("--pool: no property of this run sets `pool`")
    return properties | pooled


def _override(fuzz: Fuzz, **changes: object) -> Fuzz:
    given = {name: value for name, value in changes.items() if value is not None}
    try:
        return Fuzz.model_validate({**fuzz.model_dump(), **given})
    except ValidationError as error:
        raise UserError(first_problem(error, Fuzz)) from error


def _read_dataset(
    contract: Contract, path: Path, notices: list[str]
) -> tuple[Spool[Case], DatasetInfo]:
    """Reads to the end first, so that a bad last row costs no call."""
    cases = Spool(Case)
    labeled = 0
    for case in contract.read_cases(path, notices.append):
        cases.append(case)
        labeled += case.expected is not None
    digest = dataset_hash(path)
    return cases, DatasetInfo(path=str(path), hash=digest, n_cases=len(cases), n_labeled=labeled)
