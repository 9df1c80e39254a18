"""What a server's refusal means: for this call, for the next attempt, and for the run.

The rules are those of OpenAI's own client, and of OpenRouter's manual. An error's body may quote a
key, so it is read for what it means and is never shown.
"""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from math import isfinite
from typing import Any, Self

# A wrong address or credential causes these for every case alike.
NOT_ABOUT_THE_CASE = frozenset({403, 404, 405, 407, 408, 409, 410})
OUTAGES = frozenset({402, 429, 502, 503, 504, 529})
_ANSWERS = {"choices", "probabilities", "answers"}
_RETRIED = frozenset({408, 409, 429})
_SETTINGS_ERRORS = (
    *("unsupported_parameter", "unsupported_value", "unknown_parameter", "model_not_found"),
    "invalid_api_key",
)
# The fields of a request that are the same for every case.
_SETTINGS = ("model", "logprobs", "top_logprobs", "temperature", "reasoning_effort")


@dataclass(slots=True)
class FailedResponse:
    status: int
    # The `error` object of the body, if it has one.
    error: dict[str, Any]
    headers: Mapping[str, str]

    @classmethod
    def of(cls, status: int, body: bytes, headers: Mapping[str, str]) -> Self | None:
        """None for an answer. A router sends its provider's failure as 200, with an `error`."""
        is_ok = 200 <= status < 300
        error = _error_in(body) if b'"error"' in body else None
        if is_ok and error is None:
            return None
        error = error or {}
        if is_ok:
            code = str(error.get("code"))
            status = int(code) if code.isdecimal() and len(code) == 3 and code >= "400" else 502
        return cls(status, error, headers)

    @property
    def wait_s(self) -> float | None:
        """How long the server asks to be left alone."""
        milliseconds = parse_retry_after(self.headers.get("retry-after-ms"))
        if milliseconds is not None:
            return milliseconds / 1000
        return parse_retry_after(self.headers.get("retry-after"))

    @property
    def is_out_of_credit(self) -> bool:
        """A 402 that names a wait only means that too much is being spent at once."""
        is_named = "insufficient_quota" in (self.error.get("code"), self.error.get("type"))
        return is_named or (self.status == 402 and self.wait_s is None)

    @property
    def is_throttled(self) -> bool:
        return self.status in (402, 429)

    @property
    def is_worth_retrying(self) -> bool:
        advice = self.headers.get("x-should-retry")
        if self.is_out_of_credit or advice == "false":
            return False
        return (
            advice == "true" or self.is_throttled or self.status in _RETRIED or self.status >= 500
        )

    @property
    def is_moderated(self) -> bool:
        metadata = self.error.get("metadata")
        has_flag = isinstance(metadata, dict) and bool({"reasons", "flagged_input"} & {*metadata})
        message = str(self.error.get("message")).lower()
        return self.status == 403 and (has_flag or "moderation" in message or "flagged" in message)

    @property
    def blames_a_setting(self) -> bool:
        return self.error.get("code") in _SETTINGS_ERRORS or self.error.get("param") in _SETTINGS


def _error_in(body: bytes) -> dict[str, Any] | None:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, dict):
        return None
    choices = data.get("choices")
    # Ollama and many gateways send only a message.
    if isinstance(message := data.get("error"), str) and message and not _ANSWERS & data.keys():
        return {"message": message}
    for part in (data, *(choices if isinstance(choices, list) else ())):
        if not isinstance(part, dict):
            continue
        if isinstance(error := part.get("error"), dict) and error:
            return error
        if part.get("finish_reason") == "error":
            return {}
    return None


def parse_retry_after(header: str | None) -> float | None:
    """Seconds to wait, from a number of seconds or an HTTP date."""
    if not header:
        return None
    try:
        seconds = float(header)
    except ValueError:
        try:
            moment = parsedate_to_datetime(header)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return max(seconds, 0.0) if isfinite(seconds) else None
