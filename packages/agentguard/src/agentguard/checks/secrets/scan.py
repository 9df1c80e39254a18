"""The secret scan: no file that holds secrets by its name, and no secret in added text."""

import re
from collections.abc import Iterator
from itertools import chain

from agentguard.change import Change, FileChange
from agentguard.change.decoding import hidden_text
from agentguard.change.gitignore import Patterns, compile_patterns
from agentguard.change.paths import normalize
from agentguard.checks.result import Finding
from agentguard.checks.secrets import find_secrets
from agentguard.checks.secrets.randomness import looks_random
from agentguard.checks.secrets.shapes import Secret, provider_tokens
from agentguard.policy import Policy

# These put a digest beside each package's name, and many packages are named for tokens or auth.
_LOCK_FILE = re.compile(r"[.-]lock(?:\.\w+)?$")
_DIGEST = re.compile(r"[0-9a-f]+")
_TEST_DATA = ("testdata/", "fixtures/", "__fixtures__/", "__mocks__/", "spec/", "*.snap")
_MADE_UP = re.compile(r"test|TEST|fake|FAKE|mock|MOCK|123456|abcdef|ABCDEF|(.)\1{5}")
_TOKEN_TAIL = 32
# A secret, its value and its line.
_Found = tuple[Secret, str, int | None]


def check(change: Change, policy: Policy) -> Iterator[Finding]:
    patterns = compile_patterns(policy.secret_patterns)
    findings: list[Finding] = []
    for file in change.files:
        # Deleting a secret is the cure, not the fault.
        if file.after is not None and not _only_loses_lines(file):
            findings += _by_name(file, patterns)
            findings += _by_content(file, policy)
            if policy.secret_content_patterns:
                findings += _by_marker(file, policy)
    yield from findings
    reported = {(finding.rule, finding.path) for finding in findings}
    for file in change.superseded:
        for finding in (*_by_content(file, policy), *_by_marker(file, policy)):
            if (finding.rule, finding.path) not in reported:
                yield finding._replace(message=f"{finding.message} It is still staged.")


def _only_loses_lines(file: FileChange) -> bool:
    return file.old_path is None and not file.added_count and file.deleted_count > 0


def _by_name(file: FileChange, patterns: Patterns) -> Iterator[Finding]:
    for name in file.paths:
        if pattern := patterns.match(normalize(name)):
            yield Finding(pattern, f"Files that match {pattern} hold secrets.", name)
            return


def _by_marker(file: FileChange, policy: Policy) -> Iterator[Finding]:
    if file.path == policy.own_path:  # The policy has to spell its markers out.
        return
    for rule, marker in policy.secret_content_patterns:
        for line, text in file.added_lines():
            if marker in text:
                message = "The change adds text that the policy marks as secret."
                yield Finding(rule, message, file.path, line)


def _by_content(file: FileChange, policy: Policy) -> Iterator[Finding]:
    if not (file.binary or file.added_count):
        return
    found = _in_text(file)
    if file.binary or "\0" in (file.after or ""):
        found = chain(found, _in_hidden_text(file))
    for secret, value, line in found:
        # A token inside a longer value, as in `user:TOKEN`, is no less a token.
        inner = ((each, value[each.start : each.end]) for each in provider_tokens(value))
        if all(_may_be_harmless(*each, file, policy) for each in chain([(secret, value)], inner)):
            message = f"The change adds {secret.what}, which may be harmless. If not, revoke it."
            yield Finding(secret.rule, message, file.path, line, asks=True)
        else:
            message = f"The change adds {secret.what}. Remove it, and revoke it if it was real."
            yield Finding(secret.rule, message, file.path, line)


def _may_be_harmless(secret: Secret, value: str, file: FileChange, policy: Policy) -> bool:
    return secret.is_doubtful or (_is_for_tests(file, policy) and _may_be_made_up(secret, value))


def _is_for_tests(file: FileChange, policy: Policy) -> bool:
    patterns = compile_patterns((*_TEST_DATA, *policy.test_paths))
    return patterns.match(normalize(file.path)) is not None


def _may_be_made_up(secret: Secret, value: str) -> bool:
    """Anyone can make up a password or sign a web token. A provider's shape is seldom imitated."""
    if secret.rule in ("assigned-secret", "url-password", "jwt"):
        return True
    is_typed = bool(_MADE_UP.search(value)) or not looks_random(value[-_TOKEN_TAIL:])
    return is_typed and secret.rule != "private-key"


def _in_text(file: FileChange) -> Iterator[_Found]:
    """Whole texts are read, not added lines, since a key's name or first line may be unchanged."""
    text = file.after or ""
    if not (secrets := find_secrets(text)):
        return
    before = file.before or ""
    known = {before[secret.start : secret.end] for secret in find_secrets(before)}
    numbers = None if file.whole else {line: number for number, line in file.added_lines()}
    lines = [] if file.whole else text.split("\n")
    index = position = 0
    for secret in secrets:
        index += text.count("\n", position, secret.start)
        position = secret.start
        value = text[secret.start : secret.end]
        if value in known or _is_locked_digest(value, file):
            continue
        line = index + 1 if numbers is None else numbers.get(lines[index].rstrip("\r"))
        yield secret, value, line


def _in_hidden_text(file: FileChange) -> Iterator[_Found]:
    before, after = file.before or "", file.after or ""
    text = hidden_text(after, binary=file.binary)
    if not text or not (secrets := find_secrets(text)):
        return
    # What the plain text holds has been judged already.
    texts = (before, after, hidden_text(before, binary=file.binary))
    known = {each[secret.start : secret.end] for each in texts for secret in find_secrets(each)}
    # Read in the wrong byte order, the same secret gains or loses its last character.
    shortened = {value[:-1] for value in known}
    for secret in secrets:
        value = text[secret.start : secret.end]
        is_known = value in known or value[:-1] in known or value in shortened
        if not is_known and not _is_locked_digest(value, file):
            known.add(value)
            shortened.add(value[:-1])
            yield secret, value, None


def _is_locked_digest(value: str, file: FileChange) -> bool:
    return bool(_LOCK_FILE.search(file.path) and _DIGEST.fullmatch(value))
