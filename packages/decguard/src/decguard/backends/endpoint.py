"""Posts JSON to one server, and says what each kind of failure means for the run.

A failure is one of three things. `BackendError` is the case's own, such as a 400 or a reply that
is not JSON. `ServerFault` may be the case's or the server's, such as a 500 or a time-out; it is
retried where that is safe, and then `calls.outage` decides. `RunStopped` would meet every call
alike, such as a rejected key.

This is the only module that imports aiohttp, which is slow to load, so nothing imports it early.
"""

import asyncio
import json
import os
import random
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from math import isfinite
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp

from decguard.backends.base import BackendError, CallCounts, RunStopped, invalid
from decguard.backends.server import (
    Credentials,
    EndpointSettings,
    Refused,
    ServerFault,
    Unreachable,
    origin,
    public_url,
)
from decguard.backends.statuses import NOT_ABOUT_THE_CASE, OUTAGES, FailedResponse
from fuzzcore.events import Listener, Notice
from fuzzcore.version import __version__

# Error bodies are never shown. A protocol may recognize one, and say it in its own words.
# It also says whether every case would get the same.
Explain = Callable[[bytes], tuple[str, bool] | None]

_LONGEST_WAIT_S = 120.0
_LONGEST_BACKOFF_S = 30.0
_DEFAULT_RETRIES = 3
_DEFAULT_RETRIES_WHEN_THROTTLED = 5
MAX_RESPONSE_BYTES = 8 * 2**20
_NOTICED_WAIT_S = 5.0


@dataclass(slots=True)
class JsonReply:
    data: dict[str, Any]
    latency_ms: float


@dataclass(slots=True)
class _Response:
    body: bytes
    failure: FailedResponse | None
    latency_ms: float


class Pacing:
    """What all the calls to one server share: a rate limit applies to them together."""

    def __init__(self) -> None:
        self.successes = 0
        self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def wait_for_turn(self) -> None:
        while (remaining := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(remaining)


class Retries:
    """The further attempts that one call has left."""

    def __init__(self, settings: EndpointSettings, pacing: Pacing) -> None:
        self._settings = settings
        self._pacing = pacing
        self._successes_seen = pacing.successes
        self._used = 0

    def next_backoff(self, *, throttled: bool) -> float | None:
        """The wait before the next attempt, or None when there is to be none."""
        limit = self._settings.max_retries
        others_got_through = self._pacing.successes > self._successes_seen
        self._successes_seen = self._pacing.successes
        if limit is None:
            limit = _DEFAULT_RETRIES_WHEN_THROTTLED if throttled else _DEFAULT_RETRIES
            if throttled and others_got_through:
                # Losing the race for a rate limit must not make results depend on concurrency.
                self._used = min(self._used, 2)
        if self._used >= limit:
            return None
        backoff: float = self._settings.retry_backoff_s * 2**self._used
        self._used += 1
        # Jitter, or calls that failed together would all come back together.
        return min(backoff, _LONGEST_BACKOFF_S) * (1 + random.random() / 4)


class Endpoint:
    """Made, used and closed inside one event loop."""

    def __init__(
        self, settings: EndpointSettings, owner: str, counts: CallCounts, listener: Listener
    ) -> None:
        self.label = f"{owner} at {public_url(settings.url)}"
        self.counts = counts
        self.credentials = Credentials(settings, owner)
        self._settings = settings
        self._listener = listener
        self._plain_headers = {"User-Agent": f"decguard/{__version__}"}
        self._headers = self._plain_headers | settings.headers | self.credentials.headers
        self._post_headers = {"Content-Type": "application/json"} | self._headers
        self._pacing = Pacing()
        self._told_of_waiting = False
        self._transport = _Transport(settings.url, settings.timeout_s)

    async def close(self) -> None:
        await self._transport.close()

    async def check_health(self, url: str) -> None:
        at_home = origin(url) == origin(self._settings.url)
        try:
            response = await self._exchange(url, self._headers if at_home else self._plain_headers)
            problem = response.failure and f"HTTP {response.failure.status}"
        except BackendError as error:
            problem = error.error.message
        if problem:
            raise RunStopped(f"{self.label} failed its health check: {problem}")

    async def post(self, url: str, payload: object, explain: Explain | None = None) -> JsonReply:
        body = _encode(payload).encode()
        response = await self._exchange(url, self._post_headers, body)
        if response.failure:
            raise self._refusal(response.failure, explain(response.body) if explain else None)
        self._pacing.successes += 1
        data = _parse(response.body)
        self.counts.add_usage(data.get("usage"))
        return JsonReply(data, response.latency_ms)

    async def _exchange(
        self, url: str, headers: dict[str, str], body: bytes | None = None
    ) -> _Response:
        """The first response that is not worth retrying, or else the last."""
        retries = Retries(self._settings, self._pacing)
        while True:
            await self._pacing.wait_for_turn()
            try:
                response = await self._transport.send(url, headers, body)
            except ServerFault as fault:
                wait = retries.next_backoff(throttled=False) if fault.retry else None
                if wait is None:
                    raise
            else:
                wait = self._wait_after(response.failure, retries)
                if wait is None:
                    return response
            await asyncio.sleep(wait)
            self.counts.retries += 1

    def _wait_after(self, failure: FailedResponse | None, retries: Retries) -> float | None:
        if failure is None or not failure.is_worth_retrying:
            return None
        backoff, asked = retries.next_backoff(throttled=failure.is_throttled), failure.wait_s
        if backoff is None or asked is None:
            return backoff
        if asked > _LONGEST_WAIT_S:
            raise RunStopped(
                f"{self.label} returned HTTP {failure.status} and asks for a wait of "
                f"{asked:,.0f}s; run again after that"
            )
        if asked >= _NOTICED_WAIT_S and not self._told_of_waiting:
            self._told_of_waiting = True
            self._listener(Notice(f"{self.label} asks for a pause; waiting {asked:.0f}s"))
        if failure.is_throttled:
            self._pacing.pause(asked)
        return max(asked, backoff)

    def _refusal(self, failure: FailedResponse, explained: tuple[str, bool] | None) -> Exception:
        status = failure.status
        explanation, is_general = explained or (None, failure.blames_a_setting)
        if status == 401:
            return RunStopped(f"{self.label} returned HTTP 401: {self._credential_advice()}")
        if failure.is_out_of_credit:
            return RunStopped(f"{self.label} returned HTTP {status}: the account is out of credit")
        if failure.is_moderated:
            return BackendError("backend_error", "the server's moderation flagged this input")
        if status == 403:
            explanation = self._credential_advice()
        elif 300 <= status < 400:
            explanation = "redirects are not followed, so give the final address as url"
        elif is_general and not explanation:
            explanation = "it refuses the model or a setting of the request"
        cause = f"returned HTTP {status}" + (f": {explanation}" if explanation else "")
        if status in OUTAGES:
            return ServerFault("unavailable", cause)
        if status in NOT_ABOUT_THE_CASE or not 400 <= status < 500:
            return ServerFault("backend_error", cause)
        return Refused(cause, is_general=is_general)

    def _credential_advice(self) -> str:
        if not self.credentials.variables:
            return "it wants a credential; name its environment variable in the contract"
        return f"the credential was rejected; check {' and '.join(self.credentials.variables)}"


class _Transport:
    """Single HTTP exchanges over reused connections."""

    def __init__(self, url: str, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._session = aiohttp.ClientSession(
            # The caller bounds concurrency; a limit here would count queueing as latency.
            connector=aiohttp.TCPConnector(limit=0),
            # Failing to connect is told apart from a slow answer only if it is noticed first.
            timeout=aiohttp.ClientTimeout(total=timeout_s, sock_connect=timeout_s * 0.9),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        # aiohttp's trust_env would look this up, and read ~/.netrc, on every request.
        self._proxy = _proxy_for(url)

    async def close(self) -> None:
        await self._session.close()

    async def send(self, url: str, headers: dict[str, str], body: bytes | None) -> _Response:
        """POST the body, or GET when there is none."""
        started = time.perf_counter()
        try:
            async with self._session.request(
                "GET" if body is None else "POST",
                url,
                data=body,
                headers=headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                content = await _read(response)
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            # The library's own message may quote the URL's query or the proxy's password.
            raise self._fault(error) from None
        latency_ms = (time.perf_counter() - started) * 1000
        return _Response(
            content, FailedResponse.of(response.status, content, response.headers), latency_ms
        )

    def _fault(self, error: Exception) -> ServerFault:
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return Unreachable("connecting timed out")
        if isinstance(error, TimeoutError):
            # Not retried: the server may still be working on it, and charging for it.
            return ServerFault("timeout", f"timed out after {self._timeout_s:g}s")
        if isinstance(error, ssl.SSLError | aiohttp.ClientSSLError):
            reason = "TLS failed (to trust a private authority, set SSL_CERT_FILE)"
            return Unreachable(reason, retry=False)
        if isinstance(error, aiohttp.ClientConnectorError):
            return Unreachable(_reason(error))
        cause = f"broke off or garbled its reply ({type(error).__name__})"
        return ServerFault("unavailable", cause, retry=True)


def _finite_or_none(text: str) -> float | None:
    number = float(text)
    return number if isfinite(number) else None


_encode = json.JSONEncoder(separators=(",", ":")).encode
_decode = json.JSONDecoder(parse_constant=_finite_or_none, parse_float=_finite_or_none).decode


def _parse(body: bytes) -> dict[str, Any]:
    if not body.strip():
        raise invalid("the reply is empty")
    try:
        # llama.cpp can cut a token in the middle of a character.
        data = _decode(body.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        raise invalid("the reply is not JSON") from None
    if not isinstance(data, dict):
        raise invalid("the reply is not a JSON object")
    return data


async def _read(response: aiohttp.ClientResponse) -> bytes:
    """The body, counted after decompression and given up as soon as it is too long."""
    content = bytearray()
    while chunk := await response.content.readany():
        content += chunk
        if len(content) > MAX_RESPONSE_BYTES:
            raise invalid(f"the reply is longer than {MAX_RESPONSE_BYTES >> 20} MiB")
    return bytes(content)


def _reason(error: aiohttp.ClientConnectorError) -> str:
    if error.errno is None:
        return "no connection"
    return os.strerror(error.errno).lower() if error.errno > 0 else "its host name is not known"


def _proxy_for(url: str) -> str | None:
    scheme, host, _ = origin(url)
    if host is None or _is_loopback(host) or proxy_bypass(host):
        return None
    proxy = getproxies().get(scheme)
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
