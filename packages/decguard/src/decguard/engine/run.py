"""Runs a plan: asks its cases window by window, and concludes the report."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from decguard.backends.base import Backend
from decguard.backends.server import RemoteBackend
from decguard.calls import CallCounts, Caller, CallOptions
from decguard.contract.load import Contract, load_contract
from decguard.decision import Case, Decision, Query
from decguard.engine.examiner import Examiner, probe_noise, repeat_rule
from decguard.engine.fuzzer import Fuzzer, Meter, connected_properties
from decguard.engine.plan import Plan, make_plan
from decguard.judging.baseline import baseline_limits
from decguard.judging.facts import (
    BackendInfo,
    Calls,
    ContractInfo,
    Health,
    Mode,
    PropertyFacts,
    RunFacts,
)
from decguard.judging.records import CaseResult, Pairs, Results, SkippedCases
from decguard.judging.tally import Judgement, RunTally, make_judges
from decguard.properties.base import Relation
from decguard.report.schema import Report, now
from fuzzcore.errors import UserError
from fuzzcore.events import Listener, ignore

# A window is large enough to keep many calls in flight, and small enough to keep memory flat.
# A server idles between windows, so its windows are larger.
_WINDOW_CALLS, _SERVER_WINDOW_CALLS = 4096, 6144
_WINDOW_CHARACTERS = 2**24


def run_test(
    contract: Contract | Path | str,
    *,
    backend: Backend | str | None = None,
    mode: Mode = "test",
    dataset: Path | str | None = None,
    seed: int | None = None,
    properties: Sequence[str] | None = None,
    minimize: bool | None = None,
    repeats: int | None = None,
    baseline: Path | str | None = None,
    max_concurrency: int | None = None,
    check_health: bool = True,
) -> Report:
    """Run the golden gates (`"test"`), the properties (`"fuzz"`) or both (`"all"`).

    The other arguments override the contract, as the command's flags do. Raises `UserError` when
    the run cannot be judged.
    """
    if max_concurrency is not None and max_concurrency < 1:
        raise UserError("max_concurrency: should be at least 1")
    loaded = contract if isinstance(contract, Contract) else load_contract(contract)
    plan = make_plan(
        loaded,
        mode,
        backend=backend,
        dataset=Path(dataset) if dataset else None,
        seed=seed,
        properties=[properties] if isinstance(properties, str) else properties or (),
        minimize=minimize,
        repeats=repeats,
        baseline=Path(baseline) if baseline else None,
        check_health=check_health,
    )
    options = call_options(loaded, max_concurrency, healthcheck=check_health)
    with Caller(plan.backend, loaded.decision, options) as caller:
        return execute(plan, caller)


def call_options(contract: Contract, concurrency: int | None, *, healthcheck: bool) -> CallOptions:
    evaluation = contract.file.evaluation
    return CallOptions(
        concurrency or evaluation.max_concurrency, evaluation.probability_tolerance, healthcheck
    )


def execute(plan: Plan, caller: Caller, listener: Listener = ignore) -> Report:
    started, run = now(), run_facts(plan)
    facts = property_facts(plan)
    judges = make_judges(run, facts, relations(plan))
    tally = RunTally(run, judges)
    examiner = Examiner(caller, facts.repeats)
    meter = Meter(listener, len(plan.cases), plan.most_pairs_per_case)
    properties = connected_properties(plan, caller)
    fuzzer = Fuzzer(properties, tally.properties, facts, examiner, meter)
    for cases in _windows(plan):
        with meter.window(len(cases)):
            originals = [Query.of(case, plan.contract.decision) for case in cases]
            with caller.meanwhile(fuzzer.draw_ahead(cases)):
                answers = examiner.ask(originals, "original", meter.originals_asked)
            for result in map(CaseResult.of, cases, answers):
                run.results.append(result)
                tally.add_result(result)
                meter.failures += plan.mode != "fuzz" and result.miss() is not None
            fuzzer.fuzz(list(zip(cases, originals, answers, strict=True)))
    require_an_answer(run.backend.name, run.results)
    if facts.repeats is None:
        facts.noise = probe_noise(caller, run.results, facts.pairs)
    if plan.fuzz.minimize and plan.fuzz.shrink_input and facts.pairs.count_failing():
        from decguard.engine.cores import cut_cores, worst_causes

        causes, attempts = worst_causes(run, facts, properties), plan.fuzz.max_core_calls // 2
        with meter.shrinking(len(causes)) as on_round:
            facts.cores = cut_cores(causes, judges, examiner, caller, attempts, on_round)
    if plan.baseline:
        facts.baseline = baseline_limits(plan.baseline, run, facts, judges)
    return conclude(plan, caller, run, tally.judge(None if plan.mode == "test" else facts), started)


def conclude(
    plan: Plan, caller: Caller, run: RunFacts, judgement: Judgement, started: str
) -> Report:
    # A server names its model only once it has answered.
    run.backend = backend_info(plan.backend, plan.contract.decision)
    run.calls = calls_info(caller.counts)
    return Report.of(run, judgement, created_at=started)


def run_facts(plan: Plan) -> RunFacts:
    contract = plan.contract
    # Its parts are valid already, and building a validator would only delay the first call.
    return RunFacts.model_construct(
        mode=plan.mode,
        contract=ContractInfo.of(contract),
        dataset=plan.dataset,
        backend=backend_info(plan.backend, contract.decision),
        health=_passed_health(plan.backend) if plan.check_health else None,
        evaluation=contract.file.evaluation,
        requirements=contract.file.requirements,
        warnings=contract.file.warnings,
        results=Results(),
    )


def property_facts(plan: Plan) -> PropertyFacts:
    repeats, most_pairs = plan.fuzz.repeats, len(plan.cases) * plan.most_pairs_per_case
    return PropertyFacts.model_construct(
        seed=plan.fuzz.seed,
        fuzz=plan.fuzz,
        config={
            name: each.settings.model_dump(mode="json") for name, each in plan.properties.items()
        },
        repeats=repeat_rule(repeats, most_pairs) if repeats > 1 else None,
        skipped=SkippedCases(plan.properties),
        pairs=Pairs(plan.properties),
    )


def relations(plan: Plan) -> dict[str, Relation]:
    return {name: each.relation for name, each in plan.properties.items()}


def _windows(plan: Plan) -> Iterator[list[Case]]:
    copies = 1 + plan.most_pairs_per_case
    most_calls = _SERVER_WINDOW_CALLS if isinstance(plan.backend, RemoteBackend) else _WINDOW_CALLS
    most_cases = max(1, most_calls // (copies * plan.fuzz.repeats))
    window: list[Case] = []
    characters = 0
    for case in plan.cases:
        window.append(case)
        characters += case.size * copies
        if len(window) == most_cases or characters > _WINDOW_CHARACTERS:
            yield window
            window, characters = [], 0
    if window:
        yield window


def require_an_answer(backend: str, results: Iterable[CaseResult]) -> None:
    """A backend that answers nothing is broken or set up wrong, which is no verdict on a model."""
    first = next(iter(results))
    if first.error and not any(case.result for case in results):
        raise UserError(f"backend {backend!r} failed on every case; first error: {first.error}")


def backend_info(backend: Backend, decision: Decision) -> BackendInfo:
    return BackendInfo(**backend.describe(decision), rounding_noise=backend.rounding_noise)


def _passed_health(backend: Backend) -> Health:
    """Of a backend whose health check did not stop the run, which says little if it has none."""
    if isinstance(backend, RemoteBackend):
        has_check = backend.settings.health_url is not None
    else:
        has_check = backend.is_free or type(backend).check_health is not Backend.check_health
    return Health(status="ok") if has_check else Health(status="unknown", detail="no health check")


def calls_info(counts: CallCounts) -> Calls:
    return Calls(
        made=counts.made + counts.resumed,
        saved=counts.deduplicated + counts.cached,
        input_tokens=counts.input_tokens,
        output_tokens=counts.output_tokens,
    )
