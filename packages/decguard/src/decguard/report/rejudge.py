"""Judges a stored run's answers again, by other limits. Nothing is called or regenerated."""

from itertools import groupby
from operator import attrgetter
from typing import Any

from decguard.contract.load import Contract
from decguard.judging.baseline import EarlierRun, baseline_limits
from decguard.judging.comparison import Judge, Limits, UnconfirmedChange, drawing_settings
from decguard.judging.facts import ContractInfo, PropertyRun
from decguard.judging.records import CaseResult, Pair, Pairs, SkippedCases
from decguard.judging.search import refuse_rates
from decguard.judging.tally import PropertyTally, RunTally, make_judges
from decguard.report.schema import Report
from fuzzcore.errors import UserError


def rejudge(
    stored: Report, contract: Contract | None, baseline: EarlierRun | None, notices: list[str]
) -> Report:
    """By the contract's gates and limits, by a baseline's rates, or by both. Adds to `notices`."""
    if baseline and stored.properties is None:
        raise UserError("--baseline judges property rates, and this report has none")
    if baseline:
        refuse_rates(stored, "--baseline")
    run = _under_contract(stored, contract, notices) if contract else stored
    old = run.properties
    judges = make_judges(run, old, old.relations()) if old else {}
    tally = RunTally(run, judges)
    for case in run.results:
        tally.add_result(case)
    if old is None:
        return Report.of(run, tally.judge(None))
    emptied = {"pairs": Pairs(judges), "skipped": SkippedCases(judges), "cores": {}}
    new = old.model_copy(update=emptied)
    for each in tally.properties.values():
        _judge_property(run, old, new, each)
    new.baseline = baseline_limits(baseline, run, new, judges) if baseline else None
    if old.baseline and not baseline:
        notices.append("the contract's own limits apply; pass --baseline to use one again")
    return Report.of(run, tally.judge(new))


def _under_contract(stored: Report, contract: Contract, notices: list[str]) -> Report:
    stored.contract.require_decision(contract.decision, str(contract.path))
    file = contract.file
    run = stored.model_copy(
        update={
            "contract": ContractInfo.of(contract),
            "evaluation": file.evaluation,
            "requirements": file.requirements,
            "warnings": file.warnings,
        }
    )
    if (old := stored.properties) is not None:
        if stored.mode in ("fuzz", "search") and not contract.enabled:
            raise UserError(f"{contract.path}: properties: none is enabled, so nothing is judged")
        config = {
            name: _with_limits(name, old.config.get(name), each.settings.model_dump(mode="json"))
            for name, each in contract.enabled.items()
        }
        ran = old.relations()
        if dropped := [name for name in ran if name not in config]:
            notices.append(f"left out, as the contract does not enable it: {', '.join(dropped)}")
        if missing := [name for name in config if name not in ran]:
            notices.append(f"not in the report, so its gates cannot hold: {', '.join(missing)}")
        run.properties = old.model_copy(update={"config": config})
    return run


def _with_limits(
    name: str, recorded: dict[str, Any] | None, edited: dict[str, Any]
) -> dict[str, Any]:
    """The settings that drew the stored transformations stay, so replay can draw them again."""
    if recorded is None:
        return edited
    for key in ("type", "label"):
        if recorded.get(key) != edited.get(key):
            raise UserError(
                f"properties.{name}.{key}: is not what the report was made with; "
                "run `decguard fuzz` again"
            )
    limits = {key: value for key, value in edited.items() if key in Limits.model_fields}
    return drawing_settings(recorded) | limits


def _judge_property(run: Report, old: PropertyRun, new: PropertyRun, tally: PropertyTally) -> None:
    for skipped in old.skipped.of(tally.name):
        new.skipped.append(skipped)
        tally.n_skipped += 1
    for case_id, group in groupby(old.pairs.of(tally.name), attrgetter("case_id")):
        case, pairs = run.results.get(case_id), list(group)
        for pair in pairs:
            judge = tally.judge.for_pair(case.expected, pair.presentation)
            try:
                _judge_pair(case, pair, judge)
            except UnconfirmedChange as error:
                raise UserError(f"{pair.id}: {error}") from error
            new.pairs.append(pair)
            core = old.cores.get(pair.id)
            if core and pair.violations and judge.objects(core.original_result, core.result):
                new.cores[pair.id] = core
        tally.add_case(pairs, case.expected)


def _judge_pair(case: CaseResult, pair: Pair, judge: Judge) -> None:
    before = pair.before(case)
    if before is None or pair.result is None:
        return
    pair.comparison, pair.violations = judge.assess(before, pair.result, pair.confirmation)
    if reduced := pair.reduced:
        reduced.comparison, reduced.violations = judge.assess(
            before, reduced.result, reduced.confirmation
        )
        if not (pair.violations and reduced.violations):
            pair.reduced = None
