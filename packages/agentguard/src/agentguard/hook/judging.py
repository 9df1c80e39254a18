"""Holds a tool call against the checks on commands, reads and paths, and words the reply."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from glob import iglob
from itertools import chain, islice
from pathlib import Path

from agentguard.agents.calls import FileEdit, ToolCall
from agentguard.agents.protocol import Agent, Reply
from agentguard.change import Change, FileChange, Site
from agentguard.change.paths import leaves_repository
from agentguard.checks import CheckResult, fails, is_blocking, run_checks
from agentguard.hook.places import is_agents_own, real
from agentguard.hook.project import Project, Workspace
from agentguard.policy import POLICY_FILE_NAME, CheckId, FileCount, Policy
from fuzzcore.errors import UserError
from fuzzcore.text import visible

_COMMAND_CHECKS = (CheckId.UNSAFE_COMMANDS, CheckId.FORBIDDEN_READS)
_PATH_CHECKS = (CheckId.FORBIDDEN_PATHS, CheckId.SCOPE_ADHERENCE, CheckId.SECRET_SCAN)
# Commands write logs and build output anywhere, so neither scope nor the outside applies to them.
_WRITE_CHECKS = (CheckId.FORBIDDEN_PATHS, CheckId.SECRET_SCAN)
_MAX_FILE_BYTES = 2**22
_MOST_MATCHES = 1000
_MOST_FINDINGS = 10


def reply_to(call: ToolCall, agent: Agent, config: Path | None) -> Reply:
    folder = Path(call.folder).absolute()
    workspace = Workspace(folder, [Path(root).absolute() for root in call.roots], config)
    failed = [result for result in _results(call, folder, workspace) if result.findings]
    notices = [visible(f"agentguard notice: {text}") for text in workspace.current.policy.notices]
    if fails(failed):
        lines = _finding_lines(result for result in failed if is_blocking(result.severity))
        return agent.block("\n".join(["agentguard blocked this call.", *lines, *notices]))
    if lines := _finding_lines(result for result in failed if result.asks):
        reason = "\n".join(["agentguard: a person must approve this call.", *lines, *notices])
        return agent.ask(reason) if call.can_ask else agent.block(reason)
    warnings = [f"agentguard warns: {line}" for line in _finding_lines(failed)]
    return agent.go_ahead("\n".join([*warnings, *notices]))


def _finding_lines(results: Iterable[CheckResult]) -> list[str]:
    lines = (
        visible(": ".join(filter(None, [result.id, finding.path, finding.message])))
        for result in results
        for finding in result.findings
    )
    return list(dict.fromkeys(lines))[:_MOST_FINDINGS]


def _results(call: ToolCall, folder: Path, workspace: Workspace) -> Iterator[CheckResult]:
    if call.command is not None:
        yield from _judge_command(call.command, folder / call.command_folder, workspace)
    for path in call.reads:
        project = workspace.project_of(_located(path, folder))
        change = Change(reads=(path,), site=Site(project.root, folder))
        yield from run_checks(change, project.policy, [CheckId.FORBIDDEN_READS])
    for edit in call.edits:
        yield from _judge_edit(edit, folder, workspace, by_shell=False)


def _judge_command(command: str, folder: Path, workspace: Workspace) -> Iterator[CheckResult]:
    from agentguard.checks.shell.writes import touched_files

    project = workspace.current
    change = Change(commands=(command,), site=Site(project.root, folder))
    yield from (results := run_checks(change, project.policy, _COMMAND_CHECKS))
    wrappers = project.policy.command_wrappers
    try:
        touched = touched_files(command, wrappers, folder)
    except UserError:
        # The command was not read to its end. That blocks, whatever the checks' severity.
        if fails(results):
            return
        raise
    texts = _written_texts(command, wrappers, folder) if touched else {}
    for path, is_removed in touched.items():
        text = None if is_removed else texts.get(os.path.normpath(path), "")
        for name in _names(path, folder, is_removed, project):
            edit = FileEdit(name, text, None if text else "")
            yield from _judge_edit(edit, folder, workspace, by_shell=True)


def _written_texts(command: str, wrappers: tuple[str, ...], start: Path) -> dict[str, str]:
    """What a heredoc, `echo` or `tee` would put in each file, as far as the text tells."""
    from agentguard.checks.shell.expansion import UNKNOWN
    from agentguard.checks.shell.reading import read_command

    written = read_command(command, wrappers, {"PWD": str(start)}).written.items()
    return {
        path.replace(UNKNOWN, "$_"): "".join(texts).replace(UNKNOWN, "${_}")
        for path, texts in written
    }


def _judge_edit(
    edit: FileEdit, folder: Path, workspace: Workspace, *, by_shell: bool
) -> list[CheckResult]:
    path = _located(edit.path, folder)
    project = workspace.project_of(path)
    files = tuple(_file_changes(edit, path, project.root))
    if by_shell:
        files = tuple(file for file in files if not leaves_repository(file.path))
    elif leaves_repository(files[0].path) and is_agents_own(path, project.root):
        # The policy's paths are not about these, but a secret is no better kept there.
        policy = replace(project.policy, secret_patterns=())
        return run_checks(Change(files), policy, [CheckId.SECRET_SCAN])
    checks = _WRITE_CHECKS if by_shell else _PATH_CHECKS
    return run_checks(Change(files), _path_policy(project, files), checks) if files else []


def _located(path: str, folder: Path) -> Path:
    return folder / os.path.expanduser(path)  # noqa: PTH111


def _names(path: str, folder: Path, is_removed: bool, project: Project) -> list[str]:
    """A folder stands for what is in it, and the pattern of `rm .env*` for what it matches now."""
    from agentguard.change.gitignore import compile_patterns

    if os.path.isdir(folder / path):  # noqa: PTH112
        path += "/*"
    matches = iglob(path, root_dir=folder) if is_removed else iter(())  # noqa: PTH207
    policy, root = project.policy, project.root
    # Past the limit, only the names that the policy's paths match are worth judging in full.
    guarded = compile_patterns((*policy.forbidden_paths, *policy.secret_patterns, POLICY_FILE_NAME))
    first = list(islice(matches, _MOST_MATCHES))
    # To remove or move `.github` is to do so to `.github/workflows/**`.
    inner = (f"{name}/*" for name in first if os.path.isdir(folder / name))  # noqa: PTH112
    return [
        path,
        *first,
        *(name for name in chain(inner, matches) if guarded.match(_relative(folder / name, root))),
    ]


def _path_policy(project: Project, files: Iterable[FileChange]) -> Policy:
    """The policy for one call: it counts no files, and it guards itself."""
    # A new policy file could take over, so it is guarded like the one in force.
    own_path = next((file.path for file in files if Path(file.path).name == POLICY_FILE_NAME), None)
    if own_path is None and project.policy_file is not None:
        own_path = _relative(project.policy_file.resolve(), project.root.resolve())
    return replace(project.policy, expected_modified_files=FileCount(), own_path=own_path)


def _file_changes(edit: FileEdit, path: Path, root: Path) -> Iterator[FileChange]:
    before = _content(path) if edit.old is None else edit.old
    # A symlink is judged both by its own name and by the file that it leads to.
    spelt, target = _relative(path, root), _relative(real(path), real(root))
    for name in dict.fromkeys([target] if leaves_repository(spelt) else [spelt, target]):
        yield FileChange.between(name, before, edit.new)


def _relative(path: Path, root: Path) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def _content(path: Path) -> str:
    """What the file holds now, so that a rewrite is judged only on what it adds."""
    try:
        is_readable = path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES
        return path.read_bytes().decode(errors="replace") if is_readable else ""
    except OSError:
        return ""
