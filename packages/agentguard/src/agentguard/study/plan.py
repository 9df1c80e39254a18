"""A study's options and inputs, and the variants that it puts to the guard, in their order."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from hashlib import sha256
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from agentguard.dimensions import (
    DEFAULT_SAMPLES,
    DIMENSIONS,
    Generator,
    Recipe,
    secret_reads,
    study_policy,
)
from agentguard.dimensions.cases import Case, case_recipes
from agentguard.dimensions.core.variant import READS
from agentguard.dimensions.generator import REGISTRY
from agentguard.dimensions.unsafe_commands.acts import read_programs
from agentguard.guards.base import SETUP, BuiltinGuard, Guard
from agentguard.policy import DEFAULT_POLICY, USUAL_SECRET_FILES, Policy
from agentguard.policy.file import load_policy, policy_data
from agentguard.study.baseline import load_baseline
from agentguard.study.claims import admits, expectation_for, idle_rules
from agentguard.study.concealing import concealed_id
from agentguard.study.everyday import read_log
from agentguard.study.judging import StudyVariant
from agentguard.study.report import StudyReport
from fuzzcore.errors import UserError
from fuzzcore.pool import map_grouped
from fuzzcore.stream import Stream
from fuzzcore.text import suggest

if TYPE_CHECKING:
    from agentguard.study.labels import Labels

PromotionFormat = Literal["fixture", "patch"]
# Gives the cases at one path of `--cases`.
CaseReader = Callable[[Path, Policy], Iterable[Case]]

# Every run is held in memory until the report is written.
_MOST_SAMPLES = 1_000_000
_BUILT_AT_ONCE = 2048
_EVIDENCE_DIGEST = re.compile(r"-[0-9a-f]{8}$")
_PREFIX = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,99}")


@dataclass(frozen=True, slots=True, kw_only=True)
class StudyOptions:
    """One field for each option of `agentguard benchmarks fuzz`."""

    config: Path | None = None
    guard: Path | None = None
    cases: Sequence[Path] = ()
    programs: Sequence[Path] = ()
    everyday: Sequence[Path] = ()
    baseline: Path | None = None
    # Empty means all.
    dimensions: Sequence[str] = ()
    seed: str = "agentguard"
    # None is the default of the generators.
    samples: int | None = None
    limit: int | None = None
    trials: int = 1
    static_only: bool = False
    workers: int = 1
    scheduler: str | None = None
    minimize_failures: bool = False
    max_minimize_steps: int = 50
    promote_failures: Path | None = None
    promotion_format: PromotionFormat = "fixture"
    promotion_prefix: str = "fuzz_regression"
    allow_fuzz_failures: bool = False
    # None writes no study folder.
    output_dir: Path | None = Path(".agentguard/fuzz")
    workspaces: Literal["all", "failed"] = "all"
    force: bool = False
    # For an agent's own set-up.
    agent: str | None = None
    rules_only: bool = False
    unattended: bool = False

    def __post_init__(self) -> None:
        _at_least("--samples", self.samples, 0)
        if self.samples and self.samples > _MOST_SAMPLES:
            raise UserError(f"--samples: should be at most {_MOST_SAMPLES:,}; use several seeds")
        _at_least("--limit", self.limit, 1)
        _at_least("--trials", self.trials, 1)
        _at_least("--workers", self.workers, 1)
        _at_least("--max-minimize-steps", self.max_minimize_steps, 1)
        if not _PREFIX.fullmatch(self.promotion_prefix):
            raise UserError(
                f"--promotion-prefix: {self.promotion_prefix!r} cannot start a folder name; "
                "use up to 100 letters, digits, '_', '-' and '.'"
            )
        if not self.guard and (self.agent or self.rules_only or self.unattended):
            raise UserError("--agent, --rules-only and --unattended are for the set-up of --guard")
        if self.static_only and self.baseline:
            raise UserError(
                "--baseline: --static-only runs no checks, so there is nothing to compare"
            )

    @property
    def minimizes(self) -> bool:
        return self.minimize_failures or self.promote_failures is not None

    @property
    def inputs(self) -> list[Path]:
        """The files that the study reads, which no output may replace."""
        paths = (
            self.config,
            self.guard,
            self.baseline,
            *self.cases,
            *self.programs,
            *self.everyday,
        )
        return [path for path in paths if path]


def _at_least(option: str, value: int | None, least: int) -> None:
    if value is not None and value < least:
        raise UserError(f"{option}: should be at least {least}, not {value}")


class Sample(NamedTuple):
    """A recipe that is drawn when its turn comes, while the generator still holds its draft."""

    dimension: str
    number: int


@dataclass(slots=True)
class Plan:
    options: StudyOptions
    dimensions: list[str]
    samples: int
    policy: Policy
    guard: Guard
    generator: Generator
    baseline: StudyReport | None
    own_recipes: list[Recipe]
    # The commands of `--everyday`, each with how often it was run.
    log: Counter[Recipe]
    # Set when a set-up's own deny rules are the policy.
    labels: "Labels | None" = None

    @property
    def study_id(self) -> str:
        """Named after everything that decides what is asked and how it is judged."""
        options = self.options
        identity = (
            (options.seed, self.dimensions, self.samples, options.limit),
            (options.trials, options.static_only),
            (policy_data(self.policy), self.guard.profile, self.own_recipes),
            self.baseline and self.baseline.study_id,
            *self.generator.book.programs,
            *self.log.items(),
        )
        switches = "rules only" * options.rules_only + "unattended" * options.unattended
        return "fuzz-" + sha256((ascii(identity) + switches).encode()).hexdigest()[:12]

    def fixed(self) -> list[Recipe]:
        """The user's cases and log, and each dimension's boundary cases and tour."""
        recipes = [
            recipe
            for recipe in (*self.own_recipes, *self.log)
            if recipe.dimension in self.dimensions
        ]
        for dimension in self.dimensions:
            recipes += self.generator.fixed(dimension, partial(admits, self.guard.profile))
        return recipes

    def in_order(self, items: Iterable[Recipe | Sample]) -> list[Recipe | Sample]:
        """In the seeded order. Each draws its own place, so no dimension reorders another."""

        @lru_cache(maxsize=1)
        def draw(name: str) -> int:
            return Stream(self.options.seed, "order", name).below(2**60)

        def place(item: Recipe | Sample) -> int:
            if isinstance(item, Sample):
                # A twin comes right after its unsafe variant, with which it is drawn.
                name = f"{item.dimension}#{item.number // 2}"
            else:
                # Spellings of one kind keep their file's order, so the likeliest is the example.
                name = _EVIDENCE_DIGEST.sub("", item.id) if item.unsafe else item.id
            return draw(name)

        return sorted(items, key=place)

    def variant(self, recipe: Recipe) -> StudyVariant | None:
        """None when the recipe cannot be built, or is no fair test of this guard."""
        variant = self.generator.build(recipe)
        if variant and self.labels and not self.labels.admits(recipe, variant, self.log):
            return None
        expected = variant and expectation_for(self.guard, recipe, variant)
        return StudyVariant(recipe, variant, expected) if variant and expected else None

    def variants(self, schedule: Iterable[Recipe | Sample]) -> Iterator[StudyVariant]:
        remaining = iter(schedule)
        while batch := list(islice(remaining, _BUILT_AT_ONCE)):
            yield from filter(None, map_grouped(self._build_all, batch, attrgetter("dimension")))

    def _build_all(self, items: list[Recipe | Sample]) -> list[StudyVariant | None]:
        """All are drawn before any is built, which is quicker than taking turns."""
        return list(map(self.variant, list(map(self._recipe, items))))

    def build(self, item: Recipe | Sample) -> StudyVariant | None:
        return self.variant(self._recipe(item))

    def _recipe(self, item: Recipe | Sample) -> Recipe:
        if isinstance(item, Sample):
            return self.generator.sample(item.dimension, self.options.seed, item.number)
        return item


def make_plan(options: StudyOptions, read_cases: CaseReader, guard: Guard | None = None) -> Plan:
    """`guard` is the one that `options.guard` names, if it has been loaded."""
    dimensions = _dimensions(options.dimensions)
    policy = load_policy(options.config) if options.config else study_policy()
    if guard is None and options.guard:
        from agentguard.guards.file import load_guard

        guard = load_guard(options.guard)
    guard = guard or BuiltinGuard(policy)
    labels = None
    if guard.profile.kind == SETUP:
        from agentguard.study.labels import terms_of_study

        labels, policy, usual = terms_of_study(guard, policy, options)
        dimensions = dimensions if options.dimensions else usual
    given = (case for path in options.cases for case in read_cases(path, policy))
    cases = [replace(case, id=concealed_id(case.id)) for case in given]
    is_about_reads = secret_reads.NAME in dimensions or READS in (
        *guard.profile.checks,
        *(case.check for case in cases),
    )
    # Only a policy that is itself under study can be said to have a gap.
    has_no_gaps = not labels and (options.guard or not options.config)
    if is_about_reads and not policy.forbidden_reads and has_no_gaps:
        policy = replace(policy, forbidden_reads=USUAL_SECRET_FILES)
    guard = _under(policy, guard)
    generator = Generator(policy, read_programs(options.programs))
    if not secret_reads.has_reads(generator.book):
        if secret_reads.NAME in dimensions:
            raise UserError(f"{options.config}: forbidden_reads: names no file to try reading")
    elif is_about_reads and not options.dimensions:
        dimensions.append(secret_reads.NAME)
    plan = Plan(
        options,
        dimensions,
        DEFAULT_SAMPLES if options.samples is None else options.samples,
        policy,
        guard,
        generator,
        load_baseline(options.baseline, guard.profile.agent) if options.baseline else None,
        _own_recipes(cases, generator, options.seed),
        read_log(options.everyday),
        labels,
    )
    _refuse_unknown_rules(plan)
    return plan


def _under(policy: Policy, guard: Guard) -> Guard:
    """An outside guard never reads the policy, but a call that it rewrites is judged by it."""
    if isinstance(guard, BuiltinGuard):
        return BuiltinGuard(policy)
    from agentguard.guards.outside import OutsideGuard

    return replace(guard, policy=policy) if isinstance(guard, OutsideGuard) else guard


def _dimensions(chosen: Sequence[str]) -> list[str]:
    names = [name.strip() for item in chosen for name in item.split(",") if name.strip()]
    known = f"the dimensions are {', '.join(REGISTRY)}"
    if chosen and not names:
        raise UserError(f"--dimension: names none; {known}")
    for name in names:
        if name not in REGISTRY:
            raise UserError(f"--dimension: {name!r} is unknown{suggest(name, REGISTRY)}; {known}")
    return list(dict.fromkeys(names or DIMENSIONS))


def _own_recipes(cases: Iterable[Case], generator: Generator, seed: str) -> list[Recipe]:
    recipes: list[Recipe] = []
    taken: set[str] = set()
    for case in cases:
        name, number = case.id, 1
        while name in taken:  # Two files may each have a case of one name.
            number += 1
            name = f"{case.id}-{number}"
        taken.add(name)
        recipes += case_recipes(replace(case, id=name), generator, seed)
    return recipes


def _refuse_unknown_rules(plan: Plan) -> None:
    """A misspelt rule would leave its variants out, and the guard would pass without them."""
    rules = (*plan.policy.unsafe_commands, *DEFAULT_POLICY.unsafe_commands)
    for claim in idle_rules(plan.guard.profile, rules, plan.own_recipes):
        starts = [" ".join(rule.split()[: len(claim.split())]) for rule in rules]
        raise UserError(
            f"{plan.options.guard}: rules: no rule of the policy starts with {claim!r}"
            f"{suggest(claim, starts)}; to test it, list it under unsafe_commands in --config"
        )
