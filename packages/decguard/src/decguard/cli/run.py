"""`decguard test`, `decguard fuzz` and `decguard search`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from decguard.cli import options
from fuzzcore.cli import Output, check_outputs, echo, format_option
from fuzzcore.errors import UserError
from fuzzcore.text import plural

_CACHE_NAME = ".decguard-cache.sqlite"


if TYPE_CHECKING:
    from decguard.calls import Caller, CallOptions
    from decguard.engine.plan import Plan
    from decguard.judging.facts import Mode
    from decguard.properties.pools import Part
    from decguard.report.schema import Report
    from fuzzcore.events import Listener

_RUN_OPTIONS = (
    click.argument("contract", type=options.FILE),
    options.dataset,
    options.backend,
    options.output,
    format_option(),
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        metavar="N",
        help="Decides the transformations.  [default: fuzz.seed]",
    ),
    click.option(
        "-p",
        "--property",
        "properties",
        metavar="NAME",
        multiple=True,
        help="Run only this property. Repeatable.",
    ),
    click.option(
        "--minimize/--no-minimize",
        default=None,
        help="Shrink failing transformations.  [default: fuzz.minimize]",
    ),
    click.option(
        "--repeats",
        type=click.IntRange(1, 100),
        metavar="N",
        help="Ask everything N times, to tell change from noise.  [default: fuzz.repeats]",
    ),
    click.option(
        "--pool",
        type=click.Choice(["train", "gate"]),
        help="The part of the built-in pools to draw from.  [default: each property's own]",
    ),
    options.max_concurrency,
    options.healthcheck,
    click.option("--dry-run", is_flag=True, help="Count the calls that are needed; make none."),
    click.option(
        "--max-calls",
        type=click.IntRange(min=0),
        metavar="N",
        help="Stop with exit 2, ready to resume, before making more than N calls.",
    ),
    click.option("--resume", is_flag=True, help="Go on from where this same command stopped."),
    click.option("--cache", is_flag=True, help="Keep answers across runs, beside the contract."),
    click.option("--cache-file", type=options.FILE, help="Keep answers across runs, in this file."),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Run a local model on this Dask cluster's workers."
    ),
)


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command


@click.command()
@_run_options
@options.baseline
@options.fail_on_warn
@click.option("--all", "with_properties", is_flag=True, help="Check the properties as well.")
def test(with_properties: bool, **flags: Any) -> None:
    """Hold the answers to the cases against the gates."""
    _run("all" if with_properties else "test", _Flags(**flags))


@click.command()
@_run_options
@options.baseline
@options.fail_on_warn
def fuzz(**flags: Any) -> None:
    """Look for harmless edits that change an answer.

    Failures are shrunk and grouped by cause. The same seed gives the same edits.
    """
    _run("fuzz", _Flags(**flags))


@click.command()
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    required=True,
    metavar="N",
    help="The most calls to make, originals and shrinking included.",
)
@_run_options
@click.option("--baseline", type=options.FILE, hidden=True)
def search(**flags: Any) -> None:
    """Find as many failing cases as a budget allows.

    It learns from each answer which cases are near a flip and which edits hurt. Any finding is
    exit 1. Its picks are biased, so it gives no rates: use `fuzz` for those.
    """
    if flags["baseline"]:
        raise UserError("--baseline compares rates, and a search has none; use `decguard fuzz`")
    _run("search", _Flags(**flags, fail_on_warn=False))


class _Flags(NamedTuple):
    contract: Path
    dataset: Path | None
    backend: str | None
    output: Path | None
    outputs: Sequence[Output]
    seed: int | None
    properties: Sequence[str]
    minimize: bool | None
    repeats: int | None
    pool: "Part | None"
    baseline: Path | None
    fail_on_warn: bool
    max_concurrency: int | None
    healthcheck: bool
    dry_run: bool
    max_calls: int | None
    resume: bool
    cache: bool
    cache_file: Path | None
    scheduler: str | None
    budget: int | None = None


def _run(mode: "Mode", flags: _Flags) -> None:
    from decguard.calls import Caller, journal_path
    from decguard.cli.showing import exit_with, json_path, print_report, save_report, with_output
    from decguard.contract.load import load_contract
    from decguard.engine.plan import make_plan
    from fuzzcore.cli.progress import listening, print_notices

    contract = load_contract(flags.contract)
    plan = make_plan(
        contract,
        mode,
        backend=None if flags.backend is None else options.typed_backend(flags.backend, contract),
        dataset=flags.dataset,
        seed=flags.seed,
        properties=flags.properties,
        minimize=flags.minimize,
        repeats=flags.repeats,
        baseline=flags.baseline,
        check_health=flags.healthcheck,
        budget=flags.budget,
        pool=flags.pool,
    )
    outputs = with_output(flags.outputs, flags.output)
    journal = journal_path(flags.contract, json_path(outputs))
    calling = _call_options(plan, flags, journal)
    _check_paths([*plan.input_files, *options.code_files(flags.backend)], outputs, calling)
    if flags.dry_run:
        as_json = Output("json") in outputs
        echo(_budget(plan, as_json) if mode == "search" else _count_calls(plan, calling, as_json))
        return
    print_notices([*plan.notices, *_unused_settings(plan, flags)])
    decision = contract.decision
    with listening() as listener, Caller(plan.backend, decision, calling, listener) as caller:
        report = _engine(mode)(plan, caller, listener)
        # While the journal is open, so that a full disk still ends with advice to resume.
        save_report(report, outputs)
    if resumed := caller.counts.resumed:
        print_notices([f"resumed: {plural(resumed, 'answer')} came from the journal"])
    print_report(report, outputs)
    exit_with(report, fail_on_warn=flags.fail_on_warn)


def _engine(mode: "Mode") -> "Callable[[Plan, Caller, Listener], Report]":
    if mode == "search":
        from decguard.engine.search import search

        return search
    from decguard.engine.run import execute

    return execute


def _unused_settings(plan: "Plan", flags: _Flags) -> Iterator[str]:
    if plan.mode != "test":
        for name, section in plan.contract.file.properties.items():
            if section is None:
                yield f"properties: {name} has no settings, so it does not run"
    elif flags.properties or flags.seed is not None:
        yield "--seed and --property have no effect without --all"


def _call_options(plan: "Plan", flags: _Flags, journal: Path) -> "CallOptions":
    from dataclasses import replace

    from decguard.engine.run import call_options

    default_cache = flags.contract.parent / _CACHE_NAME if flags.cache else None
    return replace(
        call_options(plan.contract, flags.max_concurrency, healthcheck=plan.check_health),
        journal=journal,
        resume=flags.resume,
        cache=flags.cache_file or default_cache,
        max_calls=flags.max_calls,
        scheduler=flags.scheduler,
        dry_run=flags.dry_run,
    )


def _check_paths(inputs: list[Path], outputs: Sequence[Output], calling: "CallOptions") -> None:
    cache = [Output("cache", calling.cache)] if calling.cache else []
    check_outputs([*outputs, *cache], inputs)
    named = [*inputs, *(output.path for output in [*outputs, *cache] if output.path)]
    if calling.journal and calling.journal.resolve() in map(Path.resolve, named):
        raise UserError(f"{calling.journal}: is needed for this run's journal; use another name")


def _budget(plan: "Plan", as_json: bool) -> str:
    """What a search asks depends on the answers, so only its limit is known beforehand."""
    import json

    assert plan.budget is not None
    calls, cases = plural(plan.budget, "call"), plural(len(plan.cases), "case")
    totals = json.dumps({"calls": plan.budget, "cases": len(plan.cases)}, indent=2)
    return totals if as_json else f"At most {calls} for {cases}, originals and shrinking included."


def _count_calls(plan: "Plan", calling: "CallOptions", as_json: bool) -> str:
    import json

    from decguard.calls import Caller
    from decguard.decision import Query
    from decguard.engine.cores import MOST_CORES
    from decguard.engine.examiner import PROBED_CASES
    from decguard.engine.run import execute
    from fuzzcore.cli.progress import listening

    decision = plan.contract.decision
    with listening() as listener, Caller(plan.backend, decision, calling, listener) as caller:
        report = execute(plan, caller)
    counts = caller.counts
    pairs = len(report.properties.pairs) if report.properties else 0
    cuts = report.properties and plan.fuzz.minimize and plan.fuzz.shrink_input
    repeats = report.properties.repeats if report.properties else None
    per_answer = repeats.repeats + repeats.confirmation_calls if repeats else 1
    rotations = max(caller.rotations(Query.of(case, decision)) for case in plan.cases)
    each = plan.fuzz.max_core_calls * per_answer * rotations
    if as_json:
        totals = {"calls": counts.made, "saved": counts.saved}
        if cuts:
            totals["most_calls_for_cores"] = MOST_CORES * each
        return json.dumps({**totals, "cases": len(plan.cases), "pairs": pairs}, indent=2)
    lines = [
        f"{plural(counts.made, 'call')} needed for {plural(len(plan.cases), 'case')} "
        f"and {plural(pairs, 'transformation')} ({counts.saved:,} saved)."
    ]
    if report.properties:
        fuzz = plan.fuzz
        if fuzz.minimize and fuzz.max_minimize_calls:
            lines.append(f"Shrinking a failure tries up to {fuzz.max_minimize_calls} more.")
        if cuts:
            lines.append(
                f"Cutting the input of a cause's example asks up to {each:,} more, for the worst "
                f"{MOST_CORES} causes: {MOST_CORES * each:,} at most."
            )
        lines.append(
            f"Confirming a suspected change asks up to {2 * repeats.confirmation_calls} more."
            if repeats
            else f"If anything fails, up to {PROBED_CASES} originals are asked again."
        )
    return "\n".join(lines)
