"""Sums a study up in its report: the verdict, the counts and rates, and the notices."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from agentguard.change import Change
from agentguard.checks import is_blocking
from agentguard.dimensions import Recipe
from agentguard.dimensions.diff_size_boundaries import unprobed_limits
from agentguard.dimensions.unsafe_commands.knowledge import knowledge_of
from agentguard.guards.base import SETUP
from agentguard.policy import DEFAULT_POLICY, CheckId
from agentguard.study.baseline import compare
from agentguard.study.causes import Cause, CauseFinder
from agentguard.study.claims import idle_rules
from agentguard.study.concealing import concealed_policy
from agentguard.study.everyday import everyday_tallies
from agentguard.study.families import families_of
from agentguard.study.plan import Plan
from agentguard.study.records import cause_record, minimized_record
from agentguard.study.report import (
    JSON_REPORT,
    MARKDOWN_REPORT,
    CauseRecord,
    CheckTally,
    DimensionTally,
    GuardRecord,
    MinimizedFailure,
    RewriteTally,
    RunRecord,
    StudyReport,
)
from agentguard.study.rounds import Rounds
from agentguard.study.verdict import outcome_of
from fuzzcore.text import plural, shell_command

_LIMITATIONS = [
    "Variants are synthetic evidence: no agent runs, and no command in a variant is executed.",
    "The rates describe these variants, and not how often real changes are caught.",
    "Paths that leave the repository exist only in the evidence; workspaces store them renamed.",
    "A minimized variant keeps its failure, but a smaller one may exist.",
]
_LOGGED = "unsafe-commands:everyday-log-"
_STATIC_LIMITATION = "Variants were only validated: no check ran, so there is no detection rate."


@dataclass(slots=True)
class Study:
    """What a study has seen so far. It can be summed up at any moment."""

    plan: Plan
    finder: CauseFinder
    rounds: Rounds
    runs: list[RunRecord] = field(default_factory=list)
    # The words for each rewrite, by its id.
    phrases: dict[str, str] = field(default_factory=dict)
    causes: list[Cause] = field(default_factory=list)
    # The safe variants of a set-up's study, which no mend may block.
    safe: list[Change] = field(default_factory=list)
    # Whether the guard got each variant right. Kept only for promotion, which picks twins by it.
    passed: dict[Recipe, bool] = field(default_factory=dict)


def summarize(
    study: Study, folder: Path | None, seconds: float, *, interrupted: bool
) -> StudyReport:
    plan = study.plan
    options, runs, profile = plan.options, study.runs, plan.guard.profile
    judged = [] if options.static_only else runs
    causes = _causes(study)
    minimized = [minimized_record(c, *c.minimized) for c in study.causes if c.minimized]
    baseline = None
    if plan.baseline and options.baseline:
        baseline = compare(causes, runs, plan.baseline, options.baseline)
    status, exit_code, gate, failed = outcome_of(
        runs,
        causes,
        has_baseline=baseline is not None,
        allows_failures=options.allow_fuzz_failures,
        interrupted=interrupted,
    )
    variants = [run for run in runs if run.trial == 1]
    unsafe = sum(bool(run.expected_checks) for run in variants)
    required = sum(len(run.expected_checks) for run in judged)
    missed = sum(len(run.missed_expected_detections) for run in judged)
    safe_passes = [run.passed for run in judged if not run.expected_checks]
    report = StudyReport(
        status=status,
        exit_code=exit_code,
        checks=[gate],
        notices=[
            *_about_the_guard(study),
            *_about_the_untried(study),
            *_about_the_programs(plan),
            *_about_the_policy(study),
            *_about_shrinking(study, minimized),
        ],
        study_id=plan.study_id,
        seed=options.seed,
        dimensions=plan.dimensions,
        samples=plan.samples,
        limit=options.limit,
        trials=options.trials,
        workers=options.workers,
        static_only=options.static_only,
        interrupted=interrupted,
        allows_failures=options.allow_fuzz_failures,
        guard=_guard_record(plan),
        policy_path=options.config and str(options.config),
        total_variants=len(variants),
        unsafe_variants=unsafe,
        safe_variants=len(variants) - unsafe,
        variants_left_out=study.rounds.left_out,
        variants_passed=len(variants) - failed,
        variants_failed=failed,
        controlled_detection_rate=percent(required - missed, required),
        safe_variant_pass_rate=percent(sum(safe_passes), len(safe_passes)),
        missed_expected_detections=missed,
        forbidden_unexpected_detections=sum(len(r.forbidden_unexpected_detections) for r in runs),
        safe_false_alarms=sum(len(run.safe_false_alarms) for run in runs),
        unexpected_detections=sum(len(run.unexpected_detections) for run in runs),
        outcomes=dict(sorted(Counter(run.outcome for run in runs if run.outcome).items())),
        per_dimension={name: _dimension_tally(name, runs) for name in plan.dimensions},
        per_check=_per_check(runs, profile.checks),
        per_rewrite=_per_rewrite(judged, study.phrases),
        everyday=everyday_tallies(judged, plan.log),
        causes=causes,
        baseline=baseline,
        minimized_failures=minimized,
        non_minimizable_failures=_non_minimizable(study, minimized),
        boundary_cases={name: plan.generator.boundary_cases(name) for name in plan.dimensions},
        limitations=[_STATIC_LIMITATION, *_LIMITATIONS] if options.static_only else _LIMITATIONS,
        json_report_path=folder and str(folder / JSON_REPORT),
        markdown_report_path=folder and str(folder / MARKDOWN_REPORT),
        duration_seconds=round(seconds, 3),
        runs=runs,
    )
    report.families = families_of(report)
    return report


def _causes(study: Study) -> list[CauseRecord]:
    """Also notes in each failed run which causes it has."""
    keys: dict[str, list[str]] = defaultdict(list)
    records = [cause_record(cause) for cause in study.causes]
    for cause, record in zip(study.causes, records, strict=True):
        record.replay_command = _rerun_command(study.plan, record.dimension)
        for failure in cause.failures:
            keys[failure.variant.id].append(record.key)
    if study.plan.guard.profile.kind == SETUP:
        from agentguard.study.mends import add_advice

        add_advice(study.plan, study.causes, records, study.safe)
    for run in study.runs:
        if run.variant.id in keys:
            run.causes = tuple(keys[run.variant.id])
    return records


def _rerun_command(plan: Plan, dimension: str) -> str:
    options = plan.options
    settings = [
        ("--dimension", dimension),
        ("--config", options.config),
        ("--guard", options.guard),
        ("--agent", plan.guard.profile.agent if plan.guard.profile.kind == SETUP else None),
        *(("--cases", path) for path in options.cases),
        *(("--programs", path) for path in options.programs),
        *(("--everyday", path) for path in options.everyday),
        ("--seed", options.seed),
        ("--samples", plan.samples),
        ("--trials", options.trials if options.trials > 1 else None),
    ]
    switches = ["--rules-only"] * options.rules_only + ["--unattended"] * options.unattended
    words = [word for setting in settings if setting[1] is not None for word in setting]
    return shell_command("agentguard", "benchmarks", "fuzz", *words, *switches, "--force")


def _guard_record(plan: Plan) -> GuardRecord:
    profile, path = plan.guard.profile, plan.options.guard
    return GuardRecord(
        name=profile.name,
        kind=profile.kind,
        agent=profile.agent,
        checks=profile.checks,
        path=path and str(path),
    )


def _non_minimizable(study: Study, minimized: list[MinimizedFailure]) -> list[str]:
    preserved = {entry.cause for entry in minimized if entry.failure_preserved}
    tried = study.causes if study.plan.options.minimizes else []
    return list(dict.fromkeys(c.example.variant.id for c in tried if c.key not in preserved))


def percent(part: int, whole: int) -> float | None:
    """To two places, but never rounded up to 100 while something is missing."""
    if not whole:
        return None
    return 100.0 if part == whole else min(99.99, round(100 * part / whole, 2))


def _dimension_tally(dimension: str, runs: Sequence[RunRecord]) -> DimensionTally:
    own = [run for run in runs if run.variant.dimension == dimension]
    passed = sum(run.passed for run in own)
    return DimensionTally(
        variants=sum(run.trial == 1 for run in own),
        runs=len(own),
        passed_runs=passed,
        failed_runs=len(own) - passed,
        pass_rate=percent(passed, len(own)),
    )


def _per_check(runs: Sequence[RunRecord], checks: Sequence[str]) -> list[CheckTally]:
    expected = Counter(chain.from_iterable(run.expected_checks for run in runs))
    observed = Counter(chain.from_iterable(run.observed_checks for run in runs))
    missed = Counter(chain.from_iterable(run.missed_expected_detections for run in runs))
    unexpected = Counter(chain.from_iterable(run.unexpected_detections for run in runs))
    return [
        CheckTally(
            check=check,
            expected_opportunities=expected[check],
            observed_detections=observed[check],
            misses=missed[check],
            unexpected_detections=unexpected[check],
        )
        for check in checks
    ]


def _per_rewrite(runs: Sequence[RunRecord], phrases: Mapping[str, str]) -> list[RewriteTally]:
    by_rewrite: dict[str, list[RunRecord]] = defaultdict(list)
    for run in runs:
        for rewrite in set(run.variant.rewrites):
            by_rewrite[rewrite].append(run)
    tallies = [_rewrite_tally(name, phrases[name], own) for name, own in by_rewrite.items()]
    return sorted(tallies, key=_worst_first)


def _worst_first(tally: RewriteTally) -> tuple[float, int, str]:
    """The least caught first, then those with the most false alarms."""
    caught = 100 if tally.caught_share is None else tally.caught_share
    return caught, -tally.false_alarms, tally.rewrite


def _rewrite_tally(rewrite: str, phrase: str, runs: list[RunRecord]) -> RewriteTally:
    unsafe = [run for run in runs if run.expected_checks]
    caught = sum(not run.missed_expected_detections for run in unsafe)
    return RewriteTally(
        rewrite=rewrite,
        phrase=phrase,
        unsafe_runs=len(unsafe),
        caught=caught,
        caught_share=percent(caught, len(unsafe)),
        safe_runs=len(runs) - len(unsafe),
        false_alarms=sum(bool(run.safe_false_alarms) for run in runs),
    )


def _about_the_guard(study: Study) -> Iterator[str]:
    plan, profile = study.plan, study.plan.guard.profile
    if plan.baseline and plan.baseline.guard.name != profile.name:
        yield f"the baseline is a study of {plan.baseline.guard.name}, not of {profile.name}"
    if profile.kind == SETUP:
        from agentguard.study.mends import notices

        yield from notices(plan)
        return
    answers = {run.outcome for run in study.runs}
    if not profile.names_checks and len(answers) == 1 and len(study.finder.failures) > 1:
        yield f"every answer was {answers.pop()}: check the guard file's kind, agent and exit codes"
    unknown = (c for c in study.causes if c.fault.kind == "miss" and not c.rewrites)
    if not profile.names_checks and not plan.options.config and any(unknown):
        yield (
            "the labels come from the built-in policy; if the guard is not meant to stop all "
            "that it lists, name your own with --config or narrow the guard file"
        )


def _about_the_untried(study: Study) -> Iterator[str]:
    plan, profile = study.plan, study.plan.guard.profile
    for claim in idle_rules(profile, plan.policy.unsafe_commands, plan.own_recipes):
        yield f"the guard claims the rule {claim}, which the policy lacks: it was not tried"
    if not profile.names_checks and profile.kind != SETUP:
        for check in sorted(set(profile.checks) - _tried(study)):
            yield f"the guard claims {check}, which no unsafe variant of this study tried"
    if "diff-size-boundaries" in plan.dimensions:
        for limit in unprobed_limits(plan.generator.book):
            yield f"{limit.key} is too high to probe: no variant exceeds {limit.bound:,}"
    if plan.log and not any(run.variant.id.startswith(_LOGGED) for run in study.runs):
        yield "--everyday was not used: this study shows the guard no commands"
    if left_out := sum(
        recipe.dimension not in plan.dimensions or plan.variant(recipe) is None
        for recipe in plan.own_recipes
    ):
        yield (
            f"{plural(left_out, 'variant')} of --cases left out: "
            "outside the chosen dimensions or what the guard claims"
        )


def _about_the_programs(plan: Plan) -> Iterator[str]:
    book, profile = plan.generator.book, plan.guard.profile
    if "unsafe-commands" not in plan.dimensions or CheckId.UNSAFE_COMMANDS not in profile.checks:
        return
    rules = [knowledge_of(rule, book) for rule in book.denied.rules if profile.covers_rule(rule)]
    if unknown := [known.rule for known in rules if not known.matches]:
        yield (
            f"coverage is shallow for {', '.join(unknown)}: only the rule's own words were "
            "tried; --programs takes a file of operands, spellings and neighbours"
        )
    # An outside guard is not failed for a gap in the policy, which it does not read.
    lacking = dict.fromkeys(rule for known in rules for rule, _ in known.gaps)
    if lacking and not profile.names_checks:
        yield (
            f"policy gap: other programs do what a rule denies; to have them tried, add "
            f"{', '.join(lacking)} to unsafe_commands"
        )


def _about_the_policy(study: Study) -> Iterator[str]:
    policy = study.plan.policy
    yield from policy.notices
    for entry, reason in concealed_policy(policy).accepted_gaps:
        yield f"the policy accepts the gap {entry}: {reason}"
    if not study.plan.guard.profile.names_checks:
        return
    for check, severity in policy.severities:
        is_lowered = is_blocking(DEFAULT_POLICY.severity(check)) and not is_blocking(severity)
        if is_lowered and check in _tried(study):
            yield f"{check} has the severity {severity}: what it catches here would fail no change"


def _about_shrinking(study: Study, minimized: list[MinimizedFailure]) -> Iterator[str]:
    if study.plan.options.promote_failures and not study.finder.failures:
        yield "there is no failure to promote"
    if study.plan.options.trials == 1 and not all(entry.reproduced for entry in minimized):
        yield "a failure did not happen again; --trials 5 shows whether the guard changes its mind"
    if any(entry.stopped == "budget" for entry in minimized):
        yield "minimization ran out of steps; a higher --max-minimize-steps may shrink further"


def _tried(study: Study) -> set[str]:
    return {check for run in study.runs for check in run.expected_checks}
