"""Writes a variant's evidence into a folder, and never outside it; as a repository, on request."""

import json
import os
import posixpath
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from agentguard.change import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, Change
from agentguard.change.patch import write_patch
from agentguard.change.patch.names import quote
from agentguard.change.paths import leaves_repository, normalize
from fuzzcore.errors import UserError

BEFORE = "before"
AFTER = "repo"
COMMANDS = "commands.jsonl"

# A real `.git` would let a variant configure any git that is later run in the folder.
_STAND_INS = {"": "__slash__", ".": "__dot__", "..": "__parent__", ".git": "__git__"}
_UNUSABLE = re.compile(r'[\x00-\x1f<>:"\\|?*]' if os.name == "nt" else r"\x00")
_LONGEST_NAME = 255
_COMMIT = b"commit refs/heads/main\ncommitter agentguard <agentguard@localhost> 946684800 +0000\n"
_NO_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class _TreeFile(NamedTuple):
    path: str
    text: str
    mode: str = REGULAR


def write_workspace(folder: Path, change: Change) -> None:
    """The files before and after, their diff and the commands, each only where there are any."""
    folder.mkdir(parents=True)
    write_before(folder, change)
    write_after(folder, change)
    write_commands(folder, change)
    if change.files:
        (folder / "change.patch").write_bytes(encode(write_patch(change.files)))


def write_before(folder: Path, change: Change) -> None:
    _write_tree(folder / BEFORE, _before(change))


def write_after(folder: Path, change: Change) -> None:
    _write_tree(folder / AFTER, [*_unchanged(change), *_after(change)])


def write_commands(folder: Path, change: Change) -> None:
    if change.commands:
        (folder / COMMANDS).write_bytes(encode(commands_text(change.commands)))


def commands_text(commands: Iterable[str]) -> str:
    """One JSON string a line, which `agentguard ci --commands` reads and no shell can run."""
    return "".join(json.dumps(command) + "\n" for command in commands)


def stored_path(path: str) -> str:
    """Where a path of the evidence lies in a tree: `../.env` becomes `__parent__/.env`."""
    return "/".join(map(_stored_name, path.split("/")))


def slug(text: str) -> str:
    """A short folder name that recalls the text."""
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:60].rstrip("-")


def encode(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")


def _stored_name(name: str) -> str:
    data = encode(_STAND_INS.get(name.lower()) or _UNUSABLE.sub("_", name))
    return os.fsdecode(data) if len(data) <= _LONGEST_NAME else sha256(data).hexdigest()


def _unchanged(change: Change) -> Iterator[_TreeFile]:
    for path, text in change.unchanged.items():
        yield _TreeFile(path, text)
    for path, target in change.unchanged_links.items():
        yield _TreeFile(path, target, SYMLINK)


def _before(change: Change) -> Iterator[_TreeFile]:
    yield from _unchanged(change)
    for file in change.files:
        if file.before is not None:
            yield _TreeFile(file.old_path or file.path, file.before, file.old_mode)


def _after(change: Change) -> Iterator[_TreeFile]:
    for file in change.files:
        if file.after is not None:
            yield _TreeFile(file.path, file.after, file.new_mode)


def _write_tree(root: Path, entries: Iterable[_TreeFile]) -> None:
    by_name = {stored_path(entry.path): entry for entry in entries}
    # With every folder made first, no write can pass through a link.
    for parent in {posixpath.dirname(name) for name in by_name}:
        (root / parent).mkdir(parents=True, exist_ok=True)
    for name, entry in by_name.items():
        target = root / name
        if target.is_dir():  # No repository has both `a` and `a/b`, but a user's case may.
            target = root / f"{name}__file__"
        if entry.mode == SYMLINK and _stays_inside(name, entry.text):
            target.symlink_to(entry.text)
            continue
        with target.open("xb") as file:
            file.write(encode(entry.text))
        if entry.mode == EXECUTABLE:
            target.chmod(0o755)


def _stays_inside(link: str, target: str) -> bool:
    """Any other link is kept as a file that holds its target, so that no copy can follow it."""
    if not target or "\0" in target or re.search(r"[^./][^/]*/+\.\.(/|$)", target):
        return False  # A step back out of a name may be a step back out of another link.
    return not leaves_repository(normalize(posixpath.join(posixpath.dirname(link), target)))


def commit_change(project: Path, change: Change, environment: Mapping[str, str]) -> None:
    """Add two commits, before and after, to a folder that holds the files after the change."""
    _commit(project, _import_stream(change), environment)


def commit_before(project: Path, change: Change, environment: Mapping[str, str]) -> None:
    """Add one commit to a folder that holds the files before the change."""
    stored = (entry._replace(path=stored_path(entry.path)) for entry in _before(change))
    _commit(project, [_COMMIT + _data("Before"), *_files(stored)], environment)


def _commit(project: Path, stream: Iterable[bytes], environment: Mapping[str, str]) -> None:
    for arguments, stdin in (
        (["init", "--quiet", "--template=", "--initial-branch=main"], b""),
        (["fast-import", "--quiet"], b"".join(stream)),
        (["reset", "--quiet"], b""),
    ):
        try:
            done = subprocess.run(
                ["git", *arguments],
                input=stdin,
                cwd=project,
                env={**environment, **_NO_USER_SETTINGS},
                capture_output=True,
            )
        except FileNotFoundError as error:
            raise UserError("a guard of kind git or hook needs git, which was not found") from error
        if done.returncode:
            raise UserError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")


def _import_stream(change: Change) -> Iterator[bytes]:
    yield _COMMIT + _data("Before")
    yield from _files(_before(change))
    yield _COMMIT + _data("Change")
    for file in change.files:
        yield encode(f"D {quote(file.old_path or file.path)}\n")
    yield from _files(_after(change))


def _files(entries: Iterable[_TreeFile]) -> Iterator[bytes]:
    for path, text, mode in entries:
        if mode != SUBMODULE:
            yield encode(f"M {mode} inline {quote(path)}\n") + _data(text)


def _data(text: str) -> bytes:
    content = encode(text)
    return b"data %d\n%b\n" % (len(content), content)
