"""Turns a query into what a backend is shown, and its reply into an answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import fsum
from typing import Any

from decguard.backends.base import (
    BackendError,
    Prediction,
    Reply,
    Request,
    invalid,
    read_probabilities,
)
from decguard.decision import Answer, CallError, Decision, Presentation, Query


@dataclass(frozen=True, slots=True)
class _Shown:
    decision: Decision
    positions: tuple[int, ...]
    # The shown label of each option, in the contract's order.
    labels_by_position: tuple[str, ...]


class Translator:
    def __init__(self, decision: Decision, tolerance: float) -> None:
        self._decision = decision
        self._tolerance = tolerance
        self._shown = lru_cache(maxsize=1024)(self._show)

    def request(self, query: Query) -> Request:
        shown = self._shown(query.decision, query.presentation)
        return Request(query.id, shown.decision, query.input, shown.positions, query.prompt_format)

    def answer(
        self, query: Query, prediction: Prediction | CallError, latency_ms: float
    ) -> Answer | CallError:
        if isinstance(prediction, CallError):
            return prediction
        labels = self._shown(query.decision, query.presentation).labels_by_position
        metadata: dict[str, Any] = {}
        try:
            if isinstance(prediction, Reply):
                metadata = _as_stored(prediction.metadata)
                latency_ms = prediction.latency_ms or latency_ms
                prediction = prediction.probabilities
            values = read_probabilities(prediction, labels, self._tolerance)
        except BackendError as error:
            return error.error
        return make_answer((query.decision or self._decision).labels, values, latency_ms, metadata)

    def _show(self, own: Decision | None, presentation: Presentation | None) -> _Shown:
        listed = own or self._decision
        labels, descriptions = listed.labels, listed.option_descriptions
        if presentation is None:
            return _Shown(listed, tuple(range(len(labels))), labels)
        position_of = {label: position for position, label in enumerate(labels)}
        positions = tuple(position_of[label] for _, label in presentation)
        decision = replace(
            listed,
            labels=tuple(shown for shown, _ in presentation),
            option_descriptions=tuple(descriptions[at] for at in positions) if descriptions else (),
        )
        shown_as = {label: shown for shown, label in presentation}
        return _Shown(decision, positions, tuple(shown_as[label] for label in labels))


def make_answer(
    labels: Sequence[str], values: list[float], latency_ms: float, metadata: dict[str, Any]
) -> Answer:
    """`values` follow the contract's order, which breaks ties."""
    top = max(values)
    probabilities = dict(zip(labels, values, strict=True))
    return Answer(probabilities, labels[values.index(top)], top, latency_ms, metadata)


def _as_stored(metadata: dict[str, Any]) -> dict[str, Any]:
    """The metadata as it would come back from a journal, so that resuming changes nothing."""
    if not metadata:
        return {}
    try:
        return dict(json.loads(json.dumps(metadata, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise invalid(f"the metadata is not JSON: {error}") from None


def rotate(query: Query, decision: Decision, count: int) -> list[Query]:
    """The query under `count` evenly spaced rotations of the order that it shows."""
    shown, end = query.presentation or decision.as_listed, len(decision.movable)
    offsets = [turn * end // count for turn in range(count)]
    return [replace(query, presentation=shown[at:end] + shown[:at] + shown[end:]) for at in offsets]


def average(results: Sequence[Answer | CallError]) -> Answer | CallError:
    """The mean over rotations, in which no option gains by its place."""
    answers = all_or_error(results)
    if isinstance(answers, CallError):
        return answers
    return mean_answer(answers, sum(each.latency_ms for each in answers))


def all_or_error(results: Sequence[Answer | CallError]) -> list[Answer] | CallError:
    """The answers, or the first error: a mean of those that are left would be biased."""
    errors = [each for each in results if isinstance(each, CallError)]
    return errors[0] if errors else [each for each in results if isinstance(each, Answer)]


def mean_answer(answers: Sequence[Answer], latency_ms: float) -> Answer:
    labels = list(answers[0].probabilities)
    # fsum is exact, so the same answers in another order give the very same bits.
    values = [fsum(a.probabilities[label] for a in answers) / len(answers) for label in labels]
    return make_answer(labels, values, latency_ms, answers[0].metadata)
