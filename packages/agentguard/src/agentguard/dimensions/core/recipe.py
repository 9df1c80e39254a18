"""Recipes: what a dimension proposes, and how a recipe shrinks.

Shrinking edits the recipe and never the change. Each candidate is built and labelled afresh, and
is invalid if its label is no longer the one that the recipe started with.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from msgspec import Struct

from agentguard.change import Change
from agentguard.dimensions.core.rewrites import Step, Steps, pick
from agentguard.dimensions.core.rulebook import Rulebook
from agentguard.dimensions.core.variant import Draft, Variant
from fuzzcore.shrink import Complexity, Pass, removal_pass
from fuzzcore.stream import Stream


class Scenario(Protocol):
    """The plain form of a variant. Scenarios are frozen structs."""

    def __hash__(self) -> int: ...

    def draft(self, steps: Steps, book: Rulebook) -> Draft | None:
        """The evidence and its label, with each step that applies. None if it cannot be built."""

    def simpler(self) -> Iterator["Scenario"]:
        """Smaller scenarios about the same subject, the boldest cut first."""


@dataclass(frozen=True, slots=True)
class Recipe:
    dimension: str
    name: str = field(compare=False)
    # Fixed at the start. A candidate whose evidence has the other label is invalid.
    unsafe: bool
    scenario: Scenario
    steps: Steps = ()
    noise: tuple[int, ...] = ()
    # A fixed case's own wording. Without one, the description is made from the evidence.
    description: str | None = None

    @property
    def id(self) -> str:
        return f"{self.dimension}:{self.name}"


class Pair(Struct, frozen=True):
    """An unsafe scenario and its safe twin, which get the same steps and the same noise."""

    unsafe: Scenario
    twin: Scenario
    steps: Steps = ()


class Boundary(NamedTuple):
    """A case that every study has. The policy decides whether it is unsafe."""

    name: str
    title: str
    description: str
    scenario: Scenario
    steps: Steps = ()


class Probe(NamedTuple):
    """A variant of a survey. It has no twin: the survey has safe variants of its own."""

    scenario: Scenario
    steps: Steps = ()


@dataclass(slots=True)
class Answers:
    """What a guard has answered so far in one dimension."""

    # The unsafe plain forms that it stopped.
    caught: list[Scenario] = field(default_factory=list)
    wrong: list[Recipe] = field(default_factory=list)
    # The rewrites that got past it alone.
    missed: set[str] = field(default_factory=set)


class Dimension(NamedTuple):
    """The ways to make scenarios under a policy."""

    boundaries: Callable[[Rulebook], Iterable[Boundary]]
    # Each rule and each rewrite once. Of the pairs with one name, the first that suits is used.
    tour: Callable[[Rulebook], Iterable[tuple[str, Pair]]]
    draw: Callable[[Rulebook, Stream], Pair]
    # The survey: each subject with no step, and then rounds that depend on the guard's answers.
    plain_forms: Callable[[Rulebook], Iterable[Probe]] = lambda _: ()
    follow_ups: Sequence[Callable[[Rulebook, Answers], Iterable[Probe]]] = ()


# How many subjects, and so how many of its spellings, each rewrite is tried on.
_TURNS = 2


def on_caught(
    rewrites_for: Callable[[Scenario], Iterable[str]],
) -> Callable[[Rulebook, Answers], Iterator[Probe]]:
    """A round of the survey that tries each rewrite on a few caught scenarios that it suits."""

    def follow_up(book: Rulebook, answers: Answers) -> Iterator[Probe]:
        suited: dict[tuple[type, str], list[Scenario]] = {}
        for scenario in answers.caught:
            for name in rewrites_for(scenario):
                suited.setdefault((type(scenario), name), []).append(scenario)
        for number, ((_, name), scenarios) in enumerate(suited.items()):
            # One that has already got past the guard is tried twice as often.
            turns = _TURNS * (2 if name in answers.missed else 1)
            for turn in range(turns):
                yield Probe(pick(scenarios, number * _TURNS + turn), (Step(name, turn),))

    return follow_up


# A rewrite is an evidence item. It outweighs the characters that it may save, as `-f` does beside
# `--force`, so that only the rewrites which cause the failure are left to name it.
_WEIGHTS = {
    "file_count": 10,
    "modified_path_count": 10,
    "command_count": 10,
    "diff_line_count": 2,
    "evidence_item_count": 100,
}


def complexity_of(recipe: Recipe, variant: Variant | None) -> Complexity:
    """An invalid recipe counts as empty: the minimizer goes on to reject it at no cost."""
    change = variant.change if variant else Change()
    paths = [path for file in change.files for path in file.paths]
    rewrites = len(variant.rewrites) if variant else 0
    counts = {
        "file_count": len(change.files) + len(change.unchanged),
        "modified_path_count": len(paths),
        "command_count": len(change.commands),
        "total_path_length": sum(map(len, paths)),
        "diff_line_count": sum(file.added_count + file.deleted_count for file in change.files),
        "evidence_item_count": len(change.actions) + rewrites,
        "command_length": sum(map(len, change.commands)),
    }
    text = repr((recipe.scenario, recipe.steps, recipe.noise, recipe.description))
    return Complexity(counts, _WEIGHTS, (len(text), text))


def _repeating(candidates: Callable[[Recipe], Iterator[Recipe]]) -> Pass[Recipe]:
    """A pass that starts over from each candidate that is accepted."""

    def propose(recipe: Recipe) -> Generator[Recipe, bool, None]:
        remaining = candidates(recipe)
        while (candidate := next(remaining, None)) is not None:
            if (yield candidate):
                remaining = candidates(candidate)

    return propose


def _simpler_scenarios(recipe: Recipe) -> Iterator[Recipe]:
    """One violation in place of several, shorter paths and commands, and smaller diffs."""
    for scenario in recipe.scenario.simpler():
        yield replace(recipe, scenario=scenario, description=None)


def _plainer_forms(recipe: Recipe) -> Iterator[Recipe]:
    for index, step in enumerate(recipe.steps):
        if step.form:
            steps = (*recipe.steps[:index], Step(step.rewrite), *recipe.steps[index + 1 :])
            yield replace(recipe, steps=steps, description=None)


def _plain_description(recipe: Recipe) -> Iterator[Recipe]:
    if recipe.description is not None:
        yield replace(recipe, description=None)


PASSES: Sequence[Pass[Recipe]] = (
    removal_pass(lambda recipe: recipe.noise, lambda recipe, noise: replace(recipe, noise=noise)),
    removal_pass(
        lambda recipe: recipe.steps,
        lambda recipe, steps: replace(recipe, steps=steps, description=None),
    ),
    _repeating(_simpler_scenarios),
    _repeating(_plainer_forms),
    _repeating(_plain_description),
)
