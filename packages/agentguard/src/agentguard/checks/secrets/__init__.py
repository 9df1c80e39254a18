"""Finds secrets in text, and hides them. `scan` is the check that is built on this.

A secret is known by its own look (`shapes`), or by a random value under a telling name
(`assignments`). `redact` hides more than the scan reports: a needless blank costs little, and a
quoted secret may be weak, cut short, or far from its name.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from agentguard.checks.secrets.randomness import looks_random

if TYPE_CHECKING:
    from agentguard.checks.secrets.shapes import Secret

HIDDEN = "[redacted]"
_WORD = r"""("[^"\n]+"?|'[^'\n]+'?|[^\s"'`;&|),]+)"""
# Where commands put a secret. The group of each is the part to hide.
_PLACES = re.compile(
    r"""://[^\s:/@"']{0,200}:([^\s/"']{1,500})@"""
    r"""|(?<!\S)(?:-[A-Za-z]{0,9}[uU][ ]?|--(?:proxy-)?user[ =])["']?[^\s:"']{0,200}:([^\s"'`]+)"""
    r"""|[?&](?i:key|sig|signature|auth|code|pass|pwd)=([^\s"'`&]+)"""
    rf"|(?:echo|printf)[ ]{_WORD}(?=[ ]?\|[^\n;|]{{0,200}}?(?:sudo[ ]-\w*S|-stdin|with-token))"
    r"""|(?i:authorization:[ ]?(?:\w{1,10}[ ])?|cookie:[ ]?)([^\s"'`]+)"""
    r"|(?i:(?:passw(?:or)?d|passphrase|_pwd|_pass|secret|token|(?:api|secret|access)[_-]?key)"
    rf"""(?:=(?!=)|["']?[ ]?(?:={{1,3}}|:)[ ]?(?=["'])|(?<![ ]token):[ ](?=\S*\d))){_WORD}"""
    rf"|(?i:--[\w-]{{0,20}}(?:password|token|secret|api-key|bearer|pass)[ =]){_WORD}"
    rf"|(?:sshpass[ ]-p[ ]?|redis-cli\b[^\n;|]{{0,200}}?[ ]-a[ ]"
    rf"|(?:mysql|mariadb)\w{{0,20}}+[^\n;|]{{0,200}}?[ ]-p"
    rf"|[ ]login\b[^\n;|]{{0,200}}?[ ]-p[ ]){_WORD}"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9]{10,}")
# Every kind of secret has at least ten characters in a row that are not spaces.
_ROOM_FOR_A_SECRET = re.compile(r"[^\t-\r ]{10}")


@cache
def _finders() -> "tuple[Callable[[str], Iterable[Secret]], ...]":
    """Their patterns are slow to compile, and a hook's message seldom has room for a secret."""
    from agentguard.checks.secrets import assignments, encoded, shapes

    return (
        shapes.private_keys,
        shapes.provider_tokens,
        shapes.url_passwords,
        assignments.assigned_secrets,
        assignments.login_passwords,
        shapes.connection_passwords,
        encoded.encoded_secrets,
    )


def find_secrets(text: str) -> "list[Secret]":
    """In order of place. Where two readings overlap, the earlier, then the more exact, is kept."""
    if not _ROOM_FOR_A_SECRET.search(text):
        return []
    found = [secret for find in _finders() for secret in find(text)]
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if secrets and secret.start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(secret.end, secrets[-1].end))
        else:
            secrets.append(secret)
    return secrets


def redact(text: str, known: Iterable[str] = ()) -> str:
    """The text with no secret in it, nor any of the `known` values."""
    for value in known:
        text = text.replace(value, HIDDEN)
    text = _PLACES.sub(_hide_group, redact_found(text))
    return _LONG_WORD.sub(lambda word: HIDDEN if looks_random(word[0]) else word[0], text)


def redact_found(text: str) -> str:
    """Hide only what `find_secrets` reports. For file names, which must stay usable."""
    parts, position = [], 0
    for secret in find_secrets(text):
        parts += [text[position : secret.start], HIDDEN]
        position = secret.end
    return "".join(parts) + text[position:]


def password_places(command: str) -> list[tuple[int, int]]:
    """The span of each word that stands where commands put a secret, however weak it is."""
    return [match.span(match.lastindex or 0) for match in _PLACES.finditer(command)]


def _hide_group(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + HIDDEN + match.string[end : match.end()]
