"""Tells what a place outside the project is: another of its worktrees, or an agent's scratch."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentguard.agents.tools import heard_agents


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def nearest(name: str, starts: Iterable[Path]) -> Path | None:
    """The closest folder that holds `name`, looking no higher than the top of a repository."""
    for start in starts:
        for folder in (start, *start.parents):
            if os.path.lexists(folder / name):
                return folder
            if os.path.lexists(folder / ".git"):
                break
    return None


def main_worktree(top: Path) -> Path:
    """The checkout that the worktree at `top` was added to, or else `top` itself."""
    with suppress(OSError, ValueError):
        link = (top / ".git").read_text(encoding="utf-8")
        own = top / link.removeprefix("gitdir:").strip()
        common, back = (
            real(own / (own / name).read_text(encoding="utf-8").strip())
            for name in ("commondir", "gitdir")
        )
        # Anyone can write a `.git` file, but only git makes the repository point back at it.
        if back == real(top / ".git") and real(own).is_relative_to(common):
            return common.parent if common.name == ".git" else common
    return real(top)


def root_in_worktree(root: Path, path: Path) -> Path | None:
    """The project's root in the worktree that holds `path`, if that is another of its own."""
    own, other = nearest(".git", [real(root)]), nearest(".git", [real(path)])
    if own is None or other is None or other == own:
        return None
    is_same_project = main_worktree(own) == main_worktree(other)
    return other / real(root).relative_to(own) if is_same_project else None


def is_agents_own(path: Path, root: Path) -> bool:
    """Whether a file outside the project is a plan, a memory or a temporary file."""
    from agentguard.change.gitignore import compile_patterns

    # One that is reached by climbing or by a link from the project only looks as if it were inside.
    if ".." in path.parts or path.is_relative_to(root) or real(path).is_relative_to(real(root)):
        return False
    path = real(path)
    for agent in heard_agents():
        home = real(Path(os.environ.get(agent.home_variable) or Path.home() / agent.home_folder))
        if path.is_relative_to(home):
            return bool(compile_patterns(agent.notes).match(path.relative_to(home).as_posix()))
    return _is_temporary(path, [real(root), real(Path.home())])


def _is_temporary(path: Path, lasting: list[Path]) -> bool:
    """A project or a home may itself lie in a temporary folder. What is around it then stays."""
    named = (os.environ.get(name) for name in ("TMPDIR", "TEMP", "CLAUDE_CODE_TMPDIR"))
    for folder in (real(Path(name)) for name in (*named, "/tmp", "/var/tmp") if name):
        if folder in path.parents:
            entry = folder / path.relative_to(folder).parts[0]
            if not any(place.is_relative_to(entry) or place == folder for place in lasting):
                return True
    return False
