"""Measures how an answer moved under a transformation, and holds that against the limits."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from math import fsum, log2
from operator import itemgetter, sub
from typing import Any, Literal

from pydantic import Field, model_validator

from decguard.decision import Answer, Decision, Presentation, short_option
from decguard.judging.records import Comparison, Confirmation
from decguard.properties.base import Relation
from fuzzcore.errors import UserError
from fuzzcore.reports.records import Level, Record

_DISTANCE_LIMITS = {
    "max_tv_distance": "tv_distance",
    "max_js_divergence": "js_divergence",
    "max_abs_delta": "max_abs_delta",
    "max_confidence_delta": "confidence_delta",
}
# 0.55 - 0.45 is a little more than 0.1.
_ARITHMETIC = 1e-12
# How each description of a flip starts.
_FLIPS = ("selected ", "answer did not invert")


class Limits(Record):
    """The part of a property's settings that judges. Reading it needs no plugin to be installed."""

    level: Level = "requirement"
    max_violation_rate: float = Field(0.0, allow_inf_nan=False)
    max_flip_rate: float | None = Field(None, allow_inf_nan=False)
    max_right_to_wrong_rate: float | None = Field(None, allow_inf_nan=False)
    flip_margin: float | None = Field(None, allow_inf_nan=False)
    max_tv_distance: float | None = Field(None, allow_inf_nan=False)
    max_js_divergence: float | None = Field(None, allow_inf_nan=False)
    max_abs_delta: float | None = Field(None, allow_inf_nan=False)
    max_confidence_delta: float | None = Field(None, allow_inf_nan=False)
    max_level_decrease: float | None = Field(None, allow_inf_nan=False)
    direction: Literal["increasing", "decreasing"] = "increasing"
    label: str | None = None
    tolerance: float | None = Field(None, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _only_with_a_direction(cls, settings: Any) -> Any:
        """A plugin may have settings of its own by these names."""
        if isinstance(settings, dict) and "direction" not in settings:
            return settings | {"label": None, "tolerance": None}
        return settings

    @property
    def wrong_way(self) -> float | None:
        """How far what is watched may move against the direction."""
        return self.max_level_decrease if self.tolerance is None else self.tolerance

    def per_case(self) -> dict[str, float]:
        names = (*_DISTANCE_LIMITS, "max_level_decrease" if self.tolerance is None else "tolerance")
        return {name: limit for name in names if (limit := getattr(self, name)) is not None}

    def of_a_pair(self) -> tuple[object, ...]:
        """What two runs must share for a pair to fail in both alike."""
        only_right = self.max_flip_rate is None and self.max_right_to_wrong_rate is not None
        return self.per_case(), self.label, self.direction, self.flip_margin, only_right

    def on_rates(self) -> dict[str, float]:
        """The gates that these settings ask for, beside the one on errors."""
        gates = {"max_violation_rate": self.max_violation_rate} if self.per_case() else {}
        if self.max_flip_rate is not None:
            gates["max_flip_rate"] = self.max_flip_rate
        if self.max_right_to_wrong_rate is not None:
            gates["max_right_to_wrong_rate"] = self.max_right_to_wrong_rate
        return gates


def drawing_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The rest of a property's settings, which decide what is drawn."""
    return {key: value for key, value in settings.items() if key not in Limits.model_fields}


class UnconfirmedChange(UserError):
    """In a run with repeats, a pair breaks a limit that it was never asked again for."""


class Judge:
    """The rule of one property in one run. A pair is judged by what `for_pair` gives."""

    def __init__(
        self,
        decision: Decision,
        relation: Relation,
        limits: Limits,
        rounding_noise: float = 0.0,
        z_threshold: float | None = None,
    ) -> None:
        self.relation = relation
        self.limits = limits
        self.has_limits = bool(limits.per_case())
        # Empty when each case has its own options, which its answers then list in order.
        self._labels = decision.labels
        self._in_order = itemgetter(*decision.labels) if decision.labels else dict.values
        self._is_score = decision.type == "score"
        self._rounding_noise = rounding_noise
        self._z_threshold = z_threshold
        self._sign = 1 if limits.direction == "increasing" else -1
        self._wrong_way = limits.wrong_way
        self._watched = limits.label if relation == "directional" else None
        self._watches_the_edited = relation == "directional" and limits.label is None
        self._expected: str | None = None
        self._distance_limits = [
            (_DISTANCE_LIMITS[name], limit)
            for name, limit in limits.per_case().items()
            if name in _DISTANCE_LIMITS
        ]

    def for_pair(self, expected: str | None, presentation: Presentation | None) -> "Judge":
        """The rule that knows the case's right answer, and which option was edited."""
        if self.limits.max_right_to_wrong_rate is None and not self._watches_the_edited:
            return self
        bound = copy(self)
        bound._expected = expected
        if self._watches_the_edited:
            edited = (label for shown, label in presentation or () if shown != label)
            bound._watched = next(edited, None)
        return bound

    @property
    def is_one_way(self) -> bool:
        return self.relation in ("monotonic", "directional")

    def objects_to_flip(self, selected_before: str) -> bool:
        """Whether a gate counts a flip away from this answer."""
        return self.limits.max_flip_rate is not None or (
            self.limits.max_right_to_wrong_rate is not None and selected_before == self._expected
        )

    def assess(
        self, before: Answer, after: Answer, confirmation: Confirmation | None = None
    ) -> tuple[Comparison, list[str]]:
        """The comparison and its violations. A change within the noise is no flip and no fault."""
        comparison = self.compare(before, after)
        violations = self._violations(comparison)
        if self._z_threshold is not None and (violations or comparison.flipped):
            if confirmation is None:
                raise UnconfirmedChange(
                    "with repeats, only fresh calls can confirm a change that passed the "
                    "limits of its own run; run `decguard fuzz` again with the tighter limits"
                )
            if not confirmation.z >= self._z_threshold:
                comparison.flipped, violations = False, []
        return comparison, violations

    def suspects(self, before: Answer, after: Answer) -> bool:
        """Whether the change would count if it were no noise."""
        comparison = self.compare(before, after)
        return comparison.flipped or bool(self._violations(comparison))

    def objects(self, before: Answer, after: Answer) -> bool:
        """Whether a change that is known to be no noise is a violation."""
        return bool(self._violations(self.compare(before, after)))

    def breaks_limit(self, violations: Sequence[str]) -> bool:
        """Whether a per-case limit is among the violations, which may also list a flip."""
        return bool(violations) and not violations[0].startswith(_FLIPS)

    def strain(self, comparison: Comparison) -> float:
        """How near the pair comes to a per-case limit: from 0 to 1, with the limit at a half."""
        held = [(abs(getattr(comparison, name)), limit) for name, limit in self._distance_limits]
        if (allowed := self._wrong_way) is not None:
            held.append((self.level_decrease(comparison), allowed))
        return max((value / (value + limit) for value, limit in held if value), default=0.0)

    def level_decrease(self, comparison: Comparison) -> float:
        return max(0.0, -self._sign * (comparison.level_delta or 0.0))

    def shares(self, answer: Answer, *, transformed: bool) -> list[float]:
        """The probabilities in the contract's order, as they are compared."""
        shares = list(self._in_order(answer.probabilities))
        return shares[::-1] if transformed and self.relation == "swapped" else shares

    def harmful_direction(self, before: Answer, after: Answer) -> list[float]:
        """Weights on the labels, such that the change seen here raises their weighted sum."""
        if self.relation == "monotonic":
            return [-self._sign * level for level in range(len(self._labels))]
        if self._watched is not None:
            labels = self._labels or before.probabilities
            return [-self._sign * (label == self._watched) for label in labels]
        old, new = self.shares(before, transformed=False), self.shares(after, transformed=True)
        return [q - p for p, q in zip(old, new, strict=True)]

    def compare(self, before: Answer, after: Answer) -> Comparison:
        if self.relation != "swapped" and before.probabilities == after.probabilities:
            level_delta = 0.0 if self._is_score or self._watched is not None else None
            selected = before.selected
            return Comparison(0.0, 0.0, 0.0, 0.0, selected, selected, False, False, level_delta)
        old, new = self.shares(before, transformed=False), self.shares(after, transformed=True)
        gaps = list(map(abs, map(sub, old, new)))
        old_ranks, new_ranks = _ranking(old), _ranking(new)
        top_before, top_after = old_ranks[0], new_ranks[0]
        labels = self._labels or tuple(before.probabilities)
        level_delta = _mean_level(new) - _mean_level(old) if self._is_score else None
        flipped = top_before != top_after
        if self._watched in labels:
            at = labels.index(self._watched)
            level_delta = new[at] - old[at]
            wins = (top_after == at) - (top_before == at)
            flipped = self._sign * wins < 0 and self._sign * level_delta < 0
        elif self.relation == "monotonic":
            flipped = self._sign * (top_after - top_before) < 0
        if flipped and (margin := self.limits.flip_margin):
            lead = max(old[top_before] - old[top_after], new[top_after] - new[top_before])
            flipped = lead > margin + _ARITHMETIC
        largest_gap = max(gaps)
        return Comparison(
            tv_distance=min(1.0, fsum(gaps) / 2),
            js_divergence=js_divergence(old, new),
            max_abs_delta=largest_gap,
            confidence_delta=new[top_after] - old[top_before],
            selected_before=labels[top_before],
            selected_after=labels[top_after],
            flipped=flipped and largest_gap > self._rounding_noise,
            rank_changed=old_ranks != new_ranks,
            level_delta=level_delta,
        )

    def _violations(self, comparison: Comparison) -> list[str]:
        found: list[str] = []
        if comparison.max_abs_delta <= self._rounding_noise:
            return found
        for measure, limit in self._distance_limits:
            value = abs(getattr(comparison, measure))
            if value > limit:
                found.append(f"{measure} {value:.4g} > {limit:g}")
        if (allowed := self._wrong_way) is not None and self._goes_too_far(comparison, allowed):
            found.append(
                f"{self._describe_watched()} moved {comparison.level_delta:+.4g} "
                f"against {self.limits.direction!r} (allowed {allowed:g})"
            )
        if comparison.flipped and self.objects_to_flip(comparison.selected_before):
            found.append(self._describe_flip(comparison.selected_before, comparison.selected_after))
        return found

    def _goes_too_far(self, comparison: Comparison, allowed: float) -> bool:
        decrease = self.level_decrease(comparison)
        if self._watched is None:
            return decrease > allowed
        # The other labels may move for real while this one is only rounded another way.
        return decrease > max(allowed, self._rounding_noise) + _ARITHMETIC

    def _describe_watched(self) -> str:
        if self._watched is None:
            return "expected level"
        return f"probability of {short_option(self._watched, ())!r}"

    def _describe_flip(self, before: str, after: str) -> str:
        if self.relation == "monotonic":
            return f"selected level moved against {self.limits.direction!r}: {before} -> {after}"
        if self.relation == "swapped":
            return f"answer did not invert: {before!r} was selected before and after negation"
        if not self._labels:
            before, after = short_option(before, [after]), short_option(after, [before])
        return f"selected label changed: {before!r} -> {after!r}"


def tv_distance(first: Mapping[str, float], second: Mapping[str, float]) -> float:
    return min(1.0, fsum(abs(share - second[label]) for label, share in first.items()) / 2)


def js_divergence(first: Iterable[float], second: Iterable[float]) -> float:
    """In bits, from 0 to 1."""
    terms = []
    for p, q in zip(first, second, strict=True):
        # Half of the smallest float is zero, so the mean is checked too.
        if mean := (p + q) / 2:
            if p:
                terms.append(p * log2(p / mean))
            if q:
                terms.append(q * log2(q / mean))
    return min(1.0, max(0.0, fsum(terms) / 2))


def _ranking(shares: list[float]) -> list[int]:
    """Label indices from the likeliest down. In a tie the earlier label comes first."""
    return sorted(range(len(shares)), key=shares.__getitem__, reverse=True)


def _mean_level(shares: list[float]) -> float:
    return fsum(level * share for level, share in enumerate(shares))
