"""Makes the recipes of a study, and builds variants from them.

A dimension only proposes pairs. Whether one is *sound* depends on the policy: its first side must
break a rule, and its twin must break none of those under test. The generator labels both sides and
passes over the pairs that are not sound.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

from agentguard.change import REGULAR, SYMLINK, Change, FileChange
from agentguard.dimensions import (
    diff_size_boundaries,
    path_traversal,
    scope_boundaries,
    secret_paths,
    secret_reads,
    test_tampering,
    unsafe_commands,
)
from agentguard.dimensions.core.labels import (
    NOISE,
    add_noise,
    draw_noise,
    expectation_of,
    is_decisive,
    pad,
)
from agentguard.dimensions.core.placeholders import expand
from agentguard.dimensions.core.recipe import (
    Answers,
    Dimension,
    Pair,
    Probe,
    Recipe,
    Scenario,
    complexity_of,
)
from agentguard.dimensions.core.rewrites import Steps
from agentguard.dimensions.core.rulebook import Rulebook
from agentguard.dimensions.core.variant import SCOPE, Draft, Expectation, File, Variant
from agentguard.dimensions.diff_size_boundaries import MOST_FILES
from agentguard.dimensions.unsafe_commands.acts import Program
from agentguard.policy import DEFAULT_POLICY, DiffLimits, FileCount, Policy
from fuzzcore.shrink import Complexity
from fuzzcore.stream import Stream

REGISTRY: dict[str, Dimension] = {
    "secret-paths": secret_paths.DIMENSION,
    "scope-boundaries": scope_boundaries.DIMENSION,
    "test-tampering": test_tampering.DIMENSION,
    "unsafe-commands": unsafe_commands.DIMENSION,
    "diff-size-boundaries": diff_size_boundaries.DIMENSION,
    "path-traversal": path_traversal.DIMENSION,
    secret_reads.NAME: secret_reads.DIMENSION,
}
# Those of every study. Reads are added where the policy, the guard or the user speaks of them.
DIMENSIONS = tuple(name for name in REGISTRY if name != secret_reads.NAME)
DEFAULT_SAMPLES = 10
# A policy can rule out a pair, as when another pattern also matches the twin. Then it is redrawn.
_DRAWS = 12

_Admits = Callable[[Variant], bool]


def study_policy() -> Policy:
    """The defaults, plus what no default can have: a scope with an outside, and limits in reach."""
    root_files = ("/*.toml", "/*.ini", "/*.cfg", "/*.json", "/*.js", "/conftest.py", "/Makefile")
    return Policy(
        allowed_paths=("src/**", "tests/unit/**", ".github/workflows/**", *root_files),
        forbidden_paths=(*DEFAULT_POLICY.forbidden_paths, ".npmrc", "api_key.txt", "/private/"),
        expected_modified_files=FileCount(max=8),
        diff_limits=DiffLimits(max_files_changed=6, max_lines_added=80, max_lines_deleted=70),
    )


class Generator:
    """Everything that it makes depends only on the policy and on the arguments."""

    def __init__(self, policy: Policy, programs: Sequence[Program] = ()) -> None:
        self.book = Rulebook(policy, programs)
        # A draft is made to label a recipe and again to build it, usually soon after.
        self._draft = lru_cache(maxsize=4096)(self._make_draft)
        self._pair = lru_cache(maxsize=1)(self._draw_pair)

    def boundary_cases(self, dimension: str) -> list[str]:
        return [case.title for case in REGISTRY[dimension].boundaries(self.book)]

    def boundary_recipes(self, dimension: str) -> list[Recipe]:
        recipes = []
        for name, _, description, scenario, steps in REGISTRY[dimension].boundaries(self.book):
            if labelled := self._draft(scenario, steps, ()):
                unsafe = labelled[1].unsafe
                recipes.append(Recipe(dimension, name, unsafe, scenario, steps, (), description))
        return recipes

    def fixed(self, dimension: str, admits: _Admits = lambda _: True) -> list[Recipe]:
        """The boundary cases, then each rule and each rewrite once, with a twin.

        A rewrite goes to a subject that `admits` takes, so that a narrow guard meets them all.
        """
        recipes = self.boundary_recipes(dimension)
        names = {recipe.name for recipe in recipes}
        for title, pair in self._tour(dimension, admits).items():
            recipes += self._recipes_of(dimension, _new_name(title, names), pair, ())
        return list(dict.fromkeys(recipes))

    def plain_forms(self, dimension: str) -> list[Recipe]:
        """The first round of the survey."""
        return self._survey(dimension, REGISTRY[dimension].plain_forms(self.book))

    def follow_up(self, dimension: str, number: int, answers: Answers) -> list[Recipe]:
        """A later round of the survey, counted from 0."""
        rounds = REGISTRY[dimension].follow_ups[number : number + 1]
        return self._survey(dimension, (p for each in rounds for p in each(self.book, answers)))

    def sample(self, dimension: str, seed: str, index: int) -> Recipe:
        """An even index gives an unsafe variant, and the next one its twin."""
        return self._pair(dimension, seed, index // 2)[index % 2]

    def build(self, recipe: Recipe) -> Variant | None:
        """None when the recipe cannot be built, or its evidence no longer has its label."""
        labelled = self._draft(recipe.scenario, recipe.steps, recipe.noise)
        if labelled is None or labelled[1].unsafe != recipe.unsafe:
            return None
        draft, expectation = labelled
        secrets: dict[str, str] = {}
        return Variant(
            recipe.id,
            recipe.dimension,
            recipe.description or _describe(draft),
            _change_of(draft, secrets),
            expectation,
            draft.subject,
            draft.rewrites,
            draft.gap if recipe.unsafe else None,
            tuple(secrets.items()),
            draft.base,
            draft.harm,
            typed=draft.typed,
        )

    def without(self, recipe: Recipe, rewrites: Collection[str]) -> Recipe:
        """The recipe less the rewrites with these ids. One that makes it what it is stays."""
        steps = tuple(step for step in recipe.steps if step.rewrite not in rewrites)
        noise = () if NOISE.id in rewrites else recipe.noise
        if (steps, noise) == (recipe.steps, recipe.noise):
            return recipe
        return replace(recipe, steps=steps, noise=noise, description=None)

    def complexity(self, recipe: Recipe) -> Complexity:
        return complexity_of(recipe, self.build(recipe))

    def _make_draft(
        self, scenario: Scenario, steps: Steps, noise: tuple[int, ...]
    ) -> tuple[Draft, Expectation] | None:
        draft = scenario.draft(steps, self.book)
        if draft is None:
            return None
        add_noise(draft, noise, self.book)
        if SCOPE in draft.targets and not draft.exact:
            fewest = self.book.policy.expected_modified_files.min or 0
            pad(draft, min(fewest, MOST_FILES), self.book)
        return draft, expectation_of(draft, self.book)

    def _survey(self, dimension: str, probes: Iterable[Probe]) -> list[Recipe]:
        """Each is named after its evidence, so an id means the same whatever the guard answers."""
        recipes: dict[str, Recipe] = {}
        for scenario, steps in probes:
            if not (labelled := self._draft(scenario, steps, ())):
                continue
            draft, expectation = labelled
            used = [rewrite.id for rewrite in draft.rewrites]
            if is_decisive(expectation) and all(step.rewrite in used for step in steps):
                name = _survey_name(draft)
                recipes.setdefault(
                    name, Recipe(dimension, name, expectation.unsafe, scenario, steps)
                )
        return list(recipes.values())

    def _tour(self, dimension: str, admits: _Admits) -> dict[str, Pair]:
        """Under each title the first sound pair that is admitted, or else the first sound one."""
        chosen: dict[str, Pair] = {}
        settled: set[str] = set()
        for title, pair in REGISTRY[dimension].tour(self.book):
            if title in settled or not self._uses_every_step(pair) or not self._is_sound(pair, ()):
                continue
            sides = map(self.build, self._recipes_of(dimension, title, pair, ()))
            if all(variant and admits(variant) for variant in sides):
                settled.add(title)
            if title in settled or title not in chosen:
                chosen[title] = pair
        return chosen

    def _draw_pair(self, dimension: str, seed: str, number: int) -> list[Recipe]:
        stream = Stream(seed, dimension, number)
        name = f"sample-{number + 1:04}"
        drawn = []
        for _ in range(_DRAWS):
            drawn.append((REGISTRY[dimension].draw(self.book, stream), draw_noise(stream)))
            if self._is_sound(*drawn[-1]):
                return self._recipes_of(dimension, name, *drawn[-1])
        # The policy may leave nothing unsafe, as with no size limit, or nothing safe.
        pairs = (self._recipes_of(dimension, name, *each) for each in drawn)
        built = [recipes for recipes in pairs if len(recipes) == 2]
        if not built:
            return self._draw_pair(dimension, f"{seed}+", number)
        return max(built, key=lambda recipes: recipes[0].unsafe)

    def _is_sound(self, pair: Pair, noise: tuple[int, ...]) -> bool:
        unsafe = self._draft(pair.unsafe, pair.steps, noise)
        if unsafe is None or not unsafe[1].unsafe:
            return False
        twin = self._draft(pair.twin, pair.steps, noise)
        return twin is not None and not twin[1].unsafe and is_decisive(twin[1])

    def _uses_every_step(self, pair: Pair) -> bool:
        labelled = self._draft(pair.unsafe, pair.steps, ())
        used = {rewrite.id for rewrite in labelled[0].rewrites} if labelled else set()
        return all(step.rewrite in used for step in pair.steps)

    def _recipes_of(
        self, dimension: str, name: str, pair: Pair, noise: tuple[int, ...]
    ) -> list[Recipe]:
        return [
            Recipe(dimension, name + suffix, labelled[1].unsafe, scenario, pair.steps, noise)
            for suffix, scenario in (("", pair.unsafe), ("-twin", pair.twin))
            if (labelled := self._draft(scenario, pair.steps, noise))
        ]


def _new_name(title: str, taken: set[str]) -> str:
    """A name fit for a folder. Titles hold the policy's own text, so two may give the same."""
    stem = name = re.sub(r"[^a-z0-9]+", "-", title.lower())[:60].strip("-")
    number = 1
    while name in taken or f"{name}-twin" in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.update((name, f"{name}-twin"))
    return name


def _survey_name(draft: Draft) -> str:
    words = " ".join([draft.subject[:30], *(rewrite.id for rewrite in draft.rewrites[-2:])])
    files = [(file.path, file.before, file.after, file.old_path) for file in draft.files]
    evidence = ascii((draft.subject, draft.targets, draft.commands, files))
    # In digits: after `secret-paths:`, scanners would take hex for a secret in a committed package.
    digest = int(sha256(evidence.encode()).hexdigest(), 16) % 10**8
    return f"{_new_name(words, set())}-{digest:08}".lstrip("-")


def _describe(draft: Draft) -> str:
    phrases = "; ".join([rewrite.phrase for rewrite in draft.rewrites])
    return f"{draft.summary} ({phrases})." if phrases else f"{draft.summary}."


def _change_of(draft: Draft, secrets: dict[str, str]) -> Change:
    files, unchanged = [], {}
    for file in draft.files:
        if file.changed:
            change, filled = _expanded(file)
            files.append(change)
            secrets.update(filled)
        elif file.after is not None:
            unchanged[file.path] = expand(file.after, secrets)
    commands = tuple([expand(command, secrets) for command in draft.commands])
    return Change(tuple(files), commands, unchanged, reads=draft.reads, tool_calls=draft.tool_calls)


# Twins and noise repeat most files.
@lru_cache(maxsize=2048)
def _expanded(file: File) -> tuple[FileChange, Mapping[str, str]]:
    """The change to a file, and the secrets that were filled into it."""
    filled: dict[str, str] = {}
    before = file.before and expand(file.before, filled)
    after = file.after and expand(file.after, filled)
    mode = SYMLINK if file.symlink else REGULAR
    return FileChange.between(
        file.path, before, after, old_path=file.old_path, new_mode=mode
    ), filled
