"""Failures as OpenAI and OpenRouter document them."""

import pytest

from decguard.backends.statuses import FailedResponse
from decguard.decision import Answer
from fuzzcore.errors import UserError
from tests.decguard.backends.project import ask, ask_one, http
from tests.decguard.backends.server import Raw, biased

TEXTS = [str(number) for number in range(40)]
PROVIDER_DOWN = [
    {"error": {"code": 502, "message": "Provider returned error"}},
    {"error": {"code": "server_error"}},
    {"error": "Internal Server Error"},
    {"choices": [{"message": {"content": ""}, "finish_reason": "error"}]},
    {"choices": [{"message": {"content": "A"}, "error": {"code": 503}}]},
]


def answered(results):
    return [isinstance(result, Answer) for result in results]


@pytest.mark.parametrize(
    "trouble",
    [
        *map(Raw, (408, 409, 500, 520)),
        *(Raw(200, body) for body in PROVIDER_DOWN),
        Raw(200, {"error": {"code": 429}}),
        Raw(402, headers={"Retry-After": "0"}),
        Raw(400, headers={"x-should-retry": "true"}),
    ],
)
def test_a_passing_failure_fails_no_case(server, trouble):
    server.respond = lambda seen: trouble if seen.number == 7 else biased(seen)
    results, counts = ask(http(server), *TEXTS[:10], concurrency=1)
    assert (all(answered(results)), counts.retries) == (True, 1)


@pytest.mark.parametrize("body", PROVIDER_DOWN)
def test_a_provider_that_stays_down_behind_a_200_gives_no_verdict(server, body):
    server.respond = lambda seen: body if seen.number > 5 else biased(seen)
    with pytest.raises(UserError, match="is not answering"):
        ask(http(server), *TEXTS)


def test_an_answer_may_mention_errors(server):
    server.respond = lambda seen: {**biased(seen), "error": None, "metadata": {"error": {"a": 1}}}
    assert isinstance(ask_one(http(server)), Answer)


def test_a_wait_in_milliseconds_comes_first():
    headers = {"retry-after-ms": "250", "retry-after": "1"}
    assert FailedResponse.of(429, b"", headers).wait_s == 0.25


def test_moderation_flags_fail_only_their_cases(server):
    flag = Raw(403, {"error": {"code": 403, "metadata": {"reasons": ["violence"]}}})
    server.respond = lambda seen: flag if int(seen.text) < 30 else biased(seen)
    results, _ = ask(http(server), *TEXTS, concurrency=1)
    assert answered(results) == [False] * 30 + [True] * 10
    assert (len(server.seen), "moderation" in results[0].message) == (40, True)


@pytest.mark.parametrize(
    ("refusal", "message", "most_calls"),
    [
        (Raw(429, {"error": {"type": "insufficient_quota"}}), "out of credit", 1),
        (Raw(402), "out of credit", 1),
        (Raw(400, {"error": {"code": "unsupported_parameter"}}), "refuses every request", 1),
        (Raw(400, {"error": {"param": "model"}}), "refuses every request", 1),
        (Raw(422, b"no"), "refuses every request", 8),
    ],
)
def test_what_every_case_would_get_stops_the_run(server, refusal, message, most_calls):
    server.respond = lambda seen: refusal
    with pytest.raises(UserError, match=message):
        ask(http(server), *TEXTS, concurrency=1)
    assert len(server.seen) == most_calls


@pytest.mark.parametrize("answers", [5, 39])
def test_a_server_that_turns_to_refusing_everything_gives_no_verdict(server, answers):
    server.respond = lambda seen: Raw(400) if len(server.seen) > answers else biased(seen)
    with pytest.raises(UserError, match="refuses every request"):
        ask(http(server), *TEXTS, concurrency=1)


@pytest.mark.parametrize("concurrency", [1, 32])
def test_refused_cases_at_the_top_of_the_file_are_only_errors(server, concurrency):
    server.respond = lambda seen: Raw(400) if int(seen.text) < 20 else biased(seen)
    results, _ = ask(http(server), *TEXTS, concurrency=concurrency)
    assert answered(results) == [False] * 20 + [True] * 20


@pytest.mark.parametrize(
    ("shares", "is_valid"),
    [
        ((0.33, 0.33, 0.33), True),
        ((0.67, 0.17, 0.17), True),
        ((0.33, 0.33, 0.32), False),
        ((0.331, 0.33, 0.329), False),
    ],
)
def test_a_sum_may_be_off_by_jevs_rounding_and_no_more(server, shares, is_valid):
    probabilities = dict(zip(("red", "green", "blue"), shares, strict=True))
    answer = {"type": "choice", "probabilities": probabilities}
    server.respond = lambda seen: {"answers": {"colour": answer}}
    result = ask_one(http(server, provider="systemone", model="jev"))
    assert isinstance(result, Answer) == is_valid
    assert not is_valid or sum(result.probabilities.values()) == pytest.approx(1)
