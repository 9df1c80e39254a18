"""Writes a package for each cause of a study, with the command that replays it."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import yaml

from agentguard.agents import AGENT_NAMES, agent_named
from agentguard.change import Change, FileChange
from agentguard.change.patch import write_patch
from agentguard.guards.base import BUILTIN, SETUP
from agentguard.guards.workspace import (
    BEFORE,
    COMMANDS,
    commands_text,
    encode,
    slug,
    write_after,
    write_before,
)
from agentguard.policy import CheckId, Policy
from agentguard.policy.file import dump_policy
from agentguard.promotion.index import INDEX, manifests_in, write_index
from agentguard.promotion.read import (
    CONTRACT,
    CONTRACT_PLACE,
    MANIFEST,
    PATCH,
    POLICY,
    README,
    Family,
    Manifest,
    Shrinking,
    StoredFile,
)
from agentguard.promotion.suite import as_case, as_line
from agentguard.promotion.trees import neutral_names, tree_files, with_names
from agentguard.study.concealing import (
    conceal,
    conceal_found,
    concealed_change,
    concealed_policy,
    expanded_change,
)
from agentguard.study.findings import with_causes
from agentguard.study.plan import StudyOptions
from agentguard.study.report import (
    CauseRecord,
    ExpectationRecord,
    GuardRecord,
    MinimizedFailure,
    StudyReport,
)
from agentguard.study.twins import Example
from fuzzcore.errors import UserError
from fuzzcore.files import check_output, describe_os_error
from fuzzcore.render.markdown import markdown_environment
from fuzzcore.text import plural, shell_command, shorten

_REPLAY = ("agentguard", "benchmarks", "replay")
# What stands for a file that the package could only name by a local path.
_VARIABLES = {"--config": f'"${{POLICY:-{POLICY}}}"', "--guard": '"$GUARD"'}
# Where an event says that the project is. A guard was given a scratch folder.
_PROJECT = Path("/project")
_MOST_EVENTS = 3
_LONGEST_SHOWN = 4_000


class Promoter:
    def __init__(self, folder: Path, options: StudyOptions, policy: Policy) -> None:
        """Refuses a folder that cannot be written, before the study begins."""
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--promote-failures: {folder}: is a file; name a folder")
        try:
            check_output(folder / options.promotion_prefix / MANIFEST)
        except UserError as error:
            raise UserError(f"--promote-failures: {folder}: cannot be written") from error
        self._folder = folder
        self._options = options
        self._policy = policy

    def promote(self, report: StudyReport, examples: Mapping[str, Example]) -> None:
        """Writes the packages that the folder lacks, and notes them all in the report."""
        held = manifests_in(self._folder)
        places = {_identity(each.cause, each.guard): place for place, each in held.items()}
        entries = {entry.cause: entry for entry in report.minimized_failures}
        kept = 0
        for family, causes in with_causes(report):
            for cause in causes:
                if not (entry := entries.get(cause.key)) or not entry.failure_preserved:
                    continue
                package = places.get(_identity(cause.key, report.guard)) or self._free_place(cause)
                example, earlier = examples[cause.key], held.get(package)
                manifest = self._manifest(package, report.guard, cause, entry, example)
                manifest.family = Family(title=family.title, fix=family.fix)
                if (not earlier or self._replaces(earlier)) and self._write(
                    package, manifest, earlier, cause, example
                ):
                    held[package] = manifest
                    report.promotion_paths.append(str(package))
                    report.notices += _shortfalls(package, example)
                else:
                    kept += 1
                cause.promotion_path = str(package)
                cause.replay_command = self._replay_command(package, cause)
        if kept:
            report.notices.append(f"{plural(kept, 'cause')} already in {self._folder}: left as is")
        titles = [family.title for family in report.families]
        if held and self._folder not in held and not write_index(self._folder, held, titles):
            report.notices.append(f"{self._folder / INDEX} is your own, so it was not updated")

    def _replaces(self, earlier: Manifest) -> bool:
        """Only to change its format or give it a twin, since a reviewer may have edited it."""
        is_outdated = earlier.format != self._options.promotion_format or not earlier.family
        return self._options.force and is_outdated

    def _replay_command(self, package: Path, cause: CauseRecord) -> str:
        switches = ["--rules-only"] * self._options.rules_only
        switches += ["--unattended"] * (cause.kind in ("prompt", "unknown"))
        outside = chain.from_iterable(_outside_files(cause, self._options).items())
        return shell_command(*_REPLAY, package, *outside, *switches)

    def _free_place(self, cause: CauseRecord) -> Path:
        """Under the number after the highest in the folder."""
        about = cause.gap.entry if cause.gap else "-".join(cause.rewrites or cause.subjects[:1])
        name = f"{cause.dimension}_{slug(f'{cause.kind} {about}')}"
        prefix = self._options.promotion_prefix
        names = "/".join(["", *(place.name for place in self._folder.glob("*"))])
        numbers = map(int, re.findall(rf"/{re.escape(prefix)}_(\d{{1,9}})_", names))
        return self._folder / f"{prefix}_{max(numbers, default=0) + 1:03}_{name}"

    def _manifest(
        self,
        package: Path,
        guard: GuardRecord,
        cause: CauseRecord,
        entry: MinimizedFailure,
        example: Example,
    ) -> Manifest:
        record, (variant, twin, _) = entry.minimized_variant, example
        is_unsafe, change = record.expectation.unsafe, concealed_change(variant)
        return Manifest(
            format=self._options.promotion_format,
            variant_id=record.id,
            dimension=record.dimension,
            description=record.description,
            cause=cause.key,
            title=cause.title,
            kind=cause.kind,
            check=CheckId(cause.check),
            gap=cause.gap,
            guard=guard.model_copy(update={"path": None}),
            inputs=record.inputs,
            files=[_stored_file(file) for file in change.files],
            unchanged_files=tuple(change.unchanged),
            expectation=record.expectation,
            expected_checks=entry.final_expected_checks,
            observed_checks=entry.final_observed_checks,
            complexity=Shrinking(
                original=entry.original_complexity,
                minimized=entry.minimized_complexity,
                reduction_percentage=entry.reduction_percentage,
            ),
            reproduction_command=_command_from_package(package, cause, self._options),
            twin=twin and as_line(as_case("", cause.check, not is_unsafe, concealed_change(twin))),
        )

    def _write(
        self,
        package: Path,
        manifest: Manifest,
        earlier: Manifest | None,
        cause: CauseRecord,
        example: Example,
    ) -> bool:
        """False, with nothing written, where a reviewer's file would be in the way."""
        staging = package.with_name(f".guardfuzz-{os.urandom(4).hex()}.tmp")
        change = concealed_change(example.variant)
        manifest.stored_as = neutral_names(change, manifest, self._policy)
        manifest.known_failure = earlier.known_failure if earlier else None
        texts = {
            MANIFEST: _compact(manifest),
            CONTRACT: _contract(manifest.expectation),
            README: _readme(manifest, cause, example),
        }
        if _needs_policy(manifest):
            # A study never runs the test command, which often holds a local path.
            stored = concealed_policy(replace(self._policy, test_command=None))
            texts[POLICY] = conceal_found(dump_policy(stored))
        try:
            staging.mkdir(parents=True)
            write_before(staging, with_names(change, manifest.stored_as))
            if manifest.format == "fixture":
                write_after(staging, with_names(change, manifest.stored_as))
            else:
                (staging / BEFORE).mkdir(exist_ok=True)
                texts[PATCH] = _patch(change)
            for name, text in texts.items():
                (staging / name).write_bytes(encode(text))
            if earlier:
                return _replace(package, earlier, staging)
            staging.rename(package)
            return True
        except OSError as error:
            raise UserError(f"{package}: cannot be written: {describe_os_error(error)}") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _identity(cause: str, guard: GuardRecord) -> tuple[str, bool, str | None]:
    """A package serves any outside guard, but each agent's set-up has packages of its own."""
    return cause, guard.kind == BUILTIN, guard.agent if guard.kind == SETUP else None


def _needs_policy(manifest: Manifest) -> bool:
    return manifest.guard.kind == BUILTIN or POLICY in manifest.reproduction_command


def _shortfalls(package: Path, example: Example) -> Iterator[str]:
    if expanded_change(concealed_change(example.variant)) != example.variant.change:
        yield f"{package} holds stand-ins for secret-shaped text, and may replay differently"
    if example.twin is None:
        yield f"{package} has no twin: the policy leaves no variant of the other label"


def _replace(package: Path, earlier: Manifest, staging: Path) -> bool:
    """Swaps the files that promotion wrote, and keeps all others."""
    names = [MANIFEST, CONTRACT, README, *tree_files(earlier)]
    names += [PATCH] * (earlier.format == "patch")
    names += [POLICY] * (_needs_policy(earlier) or not earlier.family)
    names += [COMMANDS] * (not earlier.family)
    old = {package / name for name in names}
    new = {
        package / file.relative_to(staging): file
        for file in staging.rglob("*")
        if file.is_symlink() or not file.is_dir()
    }
    root = package.resolve()
    if any(os.path.lexists(path) for path in new.keys() - old) or not all(
        path.parent.resolve().is_relative_to(root) for path in (*old, *new)
    ):
        return False
    for path in old - new.keys():
        path.unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(path.parent)
    for path, file in new.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        file.replace(path)
    return True


def _compact(manifest: Manifest) -> str:
    """A line for each field that is in use."""
    fields = manifest.model_dump(mode="json", by_alias=True)
    unused = {"notices", "unchanged_files", "gap", "twin", "stored_as", "known_failure"}
    lines = (
        f"  {json.dumps(key)}: {json.dumps(value)}"
        for key, value in fields.items()
        if value or key not in unused
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _readme(manifest: Manifest, cause: CauseRecord, example: Example) -> str:
    change, guard = concealed_change(example.variant), manifest.guard
    events = []
    if guard.agent in AGENT_NAMES:
        agent = agent_named(guard.agent)
        actions = filter(agent.can_send, change.actions[:_MOST_EVENTS])
        events = [agent.event(action, _PROJECT).decode() for action in actions]
    template = markdown_environment("agentguard.promotion").get_template("package.md.jinja")
    return template.render(
        manifest=manifest,
        cause=cause,
        example=_shown(change),
        twin=example.twin and _shown(concealed_change(example.twin)),
        events=[shorten(event, _LONGEST_SHOWN) for event in events],
        reply=conceal(example.variant, example.reply),
    )


def _shown(change: Change) -> dict[str, object]:
    calls = (*(f"Read {path}" for path in change.reads), *map(" ".join, change.tool_calls))
    patch = shorten(write_patch(change.files), _LONGEST_SHOWN)
    return {"lines": [*change.commands, *calls], "patch": patch}


def _stored_file(file: FileChange) -> StoredFile:
    return StoredFile(
        path=file.path,
        old_path=file.old_path,
        old_mode=None if file.before is None else file.old_mode,
        new_mode=None if file.after is None else file.new_mode,
    )


def _patch(change: Change) -> str:
    """Git refuses an empty patch, so that of a variant with no files adds its commands as data."""
    commands = FileChange.between(COMMANDS, None, commands_text(change.commands))
    return write_patch(change.files or [commands])


def _contract(expectation: ExpectationRecord) -> str:
    checks = {
        "required": list(map(str, expectation.required_checks)),
        "forbidden": list(map(str, expectation.forbidden_checks)),
    }
    fragment: object = {"result": expectation.expected_result, "failed_checks": checks}
    for key in reversed(CONTRACT_PLACE):
        fragment = {key: fragment}
    return yaml.safe_dump(fragment, sort_keys=False, default_flow_style=None, width=2**30)


def _command_from_package(package: Path, cause: CauseRecord, options: StudyOptions) -> str:
    """For the package's own folder. It tells nothing about the machine that wrote it."""
    words = [shell_command(*_REPLAY, ".")]
    for option, file in _outside_files(cause, options).items():
        nearby = _nearby(file, package)
        words += [option, shell_command(nearby) if nearby else _VARIABLES[option]]
    return " ".join(words)


def _outside_files(cause: CauseRecord, options: StudyOptions) -> dict[str, Path]:
    """A gap is mended in the user's policy, and a guard's fault in the guard."""
    files = {"--config": options.config if cause.gap else None, "--guard": options.guard}
    return {option: file for option, file in files.items() if file}


def _nearby(file: Path, package: Path) -> str | None:
    """The way from the package to the file, unless it names folders outside the project."""
    target, start = file.parent.resolve() / file.name, package.resolve()
    shared = Path(os.path.commonpath([target, start]))
    project = Path.cwd() if target.is_relative_to(Path.cwd()) else target.parent
    # The project's own name may show, as packages are often written beside it; a user's may not.
    outermost = project if project == Path.home() else project.parent
    return os.path.relpath(target, start) if shared.is_relative_to(outermost) else None
