"""Replaces secret-shaped text with placeholders, so that stored evidence holds none."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

from agentguard.change import Change, FileChange, ToolEvent
from agentguard.checks.secrets import HIDDEN, find_secrets, password_places, redact_found
from agentguard.checks.secrets.shapes import is_stock_password
from agentguard.dimensions import Variant
from agentguard.dimensions.core.placeholders import PRIVATE_KEY, expand, placeholder
from agentguard.policy import Policy

# What names a token's issuer. The look-ahead keeps the start of a short password out of it.
_ISSUER = re.compile(r"(?:[a-z]{2,10}[_-]){1,2}(?=.{20})|A[KS]IA|AIza|")
_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]*-+")
_KEY_BODY = re.compile(r"(?<!\\)[A-Za-z0-9+/=]{1,9999}")
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LONGEST_PLACEHOLDER = 9999
# How the ids of variants from --cases and --everyday start.
_USERS_OWN = ("case-", "everyday-log-")
_SHORTEST_SOUGHT = 4
_STAND_IN = re.compile(r"\{\{[^{}\s]{1,99}\}\}")
# Quotes stay. A variable, a redirect or the next option is no password, and may matter.
_PASSWORD = re.compile(r"""(?!-|\d?[<>]|"?(?:\$[({A-Za-z_]|`))["']?(.*?[^"'\\])\\?["']?""")


def conceal(variant: Variant, text: str) -> str:
    """A generated secret expands to itself again; one that a user typed, to another like it."""
    text = variant.redact(text)
    if not _is_users_own(variant):
        return conceal_found(text)
    # A rewrite may take a password from its place, as `my\\sql -p...` does.
    for pattern, stand_in in _typed_passwords(variant.typed):
        text = pattern.sub(stand_in, text)
    return conceal_typed(text)


def conceal_path(variant: Variant, path: str) -> str:
    """No generator puts a secret in a path."""
    return conceal(variant, path) if _is_users_own(variant) else path


def _is_users_own(variant: Variant) -> bool:
    return variant.id.partition(":")[2].startswith(_USERS_OWN)


@lru_cache(maxsize=1024)
def _typed_passwords(commands: tuple[str, ...]) -> list[tuple[re.Pattern[str], str]]:
    """Each as a rewrite may quote it. One such as `root` is as likely to be another word."""
    values = {command[start:end] for command in commands for start, end in _passwords_in(command)}
    found = []
    for value in sorted(values, key=lambda value: (-len(value), value)):
        if len(value) >= _SHORTEST_SOUGHT and not (is_stock_password(value) or find_secrets(value)):
            spelt = r"""(?:\\\n|[\\"'$]){0,16}?""".join(map(re.escape, value))
            pattern = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=-[a-z])){spelt}(?![A-Za-z0-9])")
            found.append((pattern, _password_stand_in(len(value))))
    return found


def _passwords_in(text: str) -> Iterator[tuple[int, int]]:
    # Blanked, since the colons of a placeholder would pass for those of a login.
    plain = _STAND_IN.sub(lambda each: "\0" * len(each[0]), text)
    for start, end in password_places(plain):
        word = _PASSWORD.fullmatch(plain, start, end)
        if word and "\0" not in word[1]:
            yield word.span(1)


def _password_stand_in(length: int) -> str:
    return placeholder("", min(length, _LONGEST_PLACEHOLDER))


def conceal_typed(text: str) -> str:
    """For what a user wrote, where a password may be too weak to be found by its look."""
    text = conceal_found(text)
    for start, end in reversed(list(_passwords_in(text))):
        text = text[:start] + _password_stand_in(end - start) + text[end:]
    return text


def concealed_id(name: str) -> str:
    """A case's id is shown everywhere. The digest keeps apart ids that differ only in a secret."""
    if not find_secrets(name):
        return name
    return redact_found(name).replace(HIDDEN, f"redacted-{sha256(name.encode()).hexdigest()[:8]}")


def concealed_policy(policy: Policy) -> Policy:
    """Its free text. A command is concealed as a case's is, so that it still allows that case."""
    allowances = tuple(
        each._replace(
            reason=conceal_typed(each.reason), command=each.command and conceal_typed(each.command)
        )
        for each in policy.allowed_findings
    )
    gaps = tuple((risk, conceal_typed(reason)) for risk, reason in policy.accepted_gaps)
    return replace(policy, allowed_findings=allowances, accepted_gaps=gaps)


def conceal_found(text: str) -> str:
    for secret in reversed(find_secrets(text)):
        value = text[secret.start : secret.end]
        text = text[: secret.start] + _stand_in(value) + text[secret.end :]
    return text


def concealed_change(variant: Variant) -> Change:
    return _with_texts(variant.change, lambda text: conceal(variant, text))


def concealed_by_look(change: Change) -> Change:
    return _with_texts(change, conceal_found)


def expanded_change(change: Change) -> Change:
    return _with_texts(change, expand)


def _with_texts(change: Change, convert: Callable[[str], str]) -> Change:
    files = tuple(
        FileChange.between(
            convert(file.path),
            file.before and convert(file.before),
            file.after and convert(file.after),
            old_path=file.old_path and convert(file.old_path),
            old_mode=file.old_mode,
            new_mode=file.new_mode,
        )
        for file in change.files
    )
    unchanged = {convert(path): convert(text) for path, text in change.unchanged.items()}
    return Change(
        files,
        tuple(map(convert, change.commands)),
        unchanged,
        change.unchanged_links,
        reads=tuple(map(convert, change.reads)),
        tool_calls=tuple(_with_arguments(call, convert) for call in change.tool_calls),
    )


def _with_arguments(call: ToolEvent, convert: Callable[[str], str]) -> ToolEvent:
    """Each text is converted apart, so that the whole stays JSON."""
    arguments = _JSON_TEXT.sub(
        lambda text: json.dumps(convert(json.loads(text[0]))), call.arguments
    )
    return call._replace(arguments=arguments)


def _stand_in(value: str) -> str:
    if header := _KEY_HEADER.match(value):
        body = _KEY_BODY.sub(lambda run: placeholder("", len(run[0])), value[header.end() :])
        return header[0].replace("PRIVATE KEY", PRIVATE_KEY) + body
    issuer = _ISSUER.findall(value)[0]
    rest = value.removeprefix(issuer)
    alphabet = "TOKEN" if rest.isupper() else "token"
    return placeholder(issuer, min(len(rest), _LONGEST_PLACEHOLDER), alphabet=alphabet)
