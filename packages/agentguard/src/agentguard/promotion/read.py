"""The format of a promotion package, and how packages are found and read."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from agentguard.agents.protocol import json_object
from agentguard.agents.tools import flaw_in, portable_event
from agentguard.change import REGULAR, Change, FileChange, ToolEvent
from agentguard.change.patch import read_patch
from agentguard.dimensions import Expectation
from agentguard.dimensions.cases import Case, case_of, read_cases
from agentguard.guards.workspace import AFTER, BEFORE, COMMANDS, stored_path
from agentguard.policy import CheckId, Policy
from agentguard.promotion.suite import as_case
from agentguard.study.plan import PromotionFormat
from agentguard.study.report import (
    Checks,
    ComplexityRecord,
    ExpectationRecord,
    FaultKind,
    GapRecord,
    GuardRecord,
    Inputs,
)
from fuzzcore.config.document import load_document
from fuzzcore.config.settings import Settings
from fuzzcore.errors import UserError
from fuzzcore.files import describe_os_error, read_text
from fuzzcore.reports.jsonstream import json_lines
from fuzzcore.reports.records import Head, Record
from fuzzcore.reports.store import Fields, Format, read_document

MANIFEST = "variant.json"
CONTRACT = "contract-fragment.yaml"
CONTRACT_PLACE = ("variants", "regression", "expected")
PATCH = "regression.patch"
POLICY = "policy.yaml"
README = "README.md"
_LARGEST_FILE = 64 * 2**20


class StoredFile(Record):
    """A changed file under its real names. A mode is null on the side where it does not exist."""

    path: str
    old_path: str | None = None
    old_mode: str | None
    new_mode: str | None


class Shrinking(Record):
    original: ComplexityRecord
    minimized: ComplexityRecord
    reduction_percentage: float


class Family(Record):
    title: str
    fix: str


class Manifest(Head):
    """`variant.json`: what a package shows, and which of its files are the evidence."""

    schema_name: Literal["agentguard.fuzz-promotion"] = Field(
        "agentguard.fuzz-promotion", alias="schema"
    )
    schema_version: Literal[1] = 1
    format: PromotionFormat
    variant_id: str
    dimension: str
    description: str
    cause: str = Field(description="The key of the cause in the study's report")
    title: str
    kind: FaultKind
    check: CheckId = Field(description="The check that got it wrong")
    gap: GapRecord | None = None
    guard: GuardRecord
    inputs: Inputs
    files: list[StoredFile]
    unchanged_files: tuple[str, ...] = ()
    expectation: ExpectationRecord
    expected_checks: Checks
    observed_checks: Checks
    complexity: Shrinking
    reproduction_command: str = Field(description="To be run in the package's folder")
    family: Family | None = None
    twin: dict[str, Any] | None = Field(None, description="Of the other label, as a line of cases")
    stored_as: dict[str, str] = Field({}, description="The files that lie under neutral names")
    known_failure: str | None = Field(None, pattern=r"\S", description="Why it may fail for now")


def _refuse_agentguard_0_4(fields: Fields) -> Fields:
    if "failure_reason" in fields and "files" not in fields:
        raise ValueError("a package of AgentGuard 0.4.0 has no policy and cannot be replayed")
    return fields


_MANIFEST_FORMAT = Format(Manifest, "a package's manifest", upgrade=_refuse_agentguard_0_4)


class FailedChecks(Settings):
    required: tuple[CheckId, ...] = ()
    forbidden: tuple[CheckId, ...] = ()


class ContractFragment(Settings):
    """What a guard must say of the evidence for the package to pass."""

    result: Literal["FAIL", "PASS"]
    failed_checks: FailedChecks

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        checks = self.failed_checks
        if self.result == "FAIL" and not checks.required:
            raise ValueError("a result of FAIL needs a required check")
        if self.result == "PASS" and (checks.required or not checks.forbidden):
            raise ValueError("a result of PASS needs a forbidden check, and no required one")
        return self


@dataclass(frozen=True, slots=True)
class Package:
    folder: Path
    manifest: Manifest
    # With its placeholders still in it.
    stored_change: Change
    expectation: Expectation
    twin: Case | None = None

    @property
    def case(self) -> Case:
        name, unsafe = self.folder.resolve().name, self.expectation.unsafe
        return as_case(name, self.manifest.check, unsafe, self.stored_change)

    def is_accepted_by(self, policy: Policy) -> bool:
        """Whether it shows a gap that the policy leaves open on purpose."""
        return self.manifest.gap is not None and policy.accepts_gap(self.manifest.gap.entry)


def find_packages(paths: Iterable[Path]) -> list[Path]:
    """Each path is a package, its manifest, or a folder with packages somewhere below it."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path}: no such file or folder")
        packages = [path.parent] if path.name == MANIFEST else list(packages_under(path))
        if not packages:
            raise UserError(f"{path}: holds no promotion package (a folder with {MANIFEST})")
        found |= {package.resolve(): package for package in packages}
    return list(found.values())


def read_manifest(folder: Path) -> Manifest:
    return read_document(folder / MANIFEST, _MANIFEST_FORMAT)


def read_package(folder: Path) -> Package:
    manifest = read_manifest(folder)
    names = manifest.stored_as
    contract = load_document(folder / CONTRACT).validate(ContractFragment, CONTRACT_PLACE)
    checks = contract.failed_checks
    if manifest.format == "patch" and manifest.files:
        files = _patched_files(folder, names)
    else:
        files = tuple(_fixture_file(folder, file, names) for file in manifest.files)
    commands = manifest.inputs.commands
    if commands and os.path.lexists(folder / COMMANDS):
        commands = tuple(_read_commands(folder / COMMANDS))
    if manifest.inputs.commands and not commands:
        raise UserError(f"{folder / COMMANDS}: holds no command")
    unchanged = {
        path: _read_evidence(folder / BEFORE, names.get(path, path))
        for path in manifest.unchanged_files
    }
    expectation = Expectation((manifest.check,), checks.required, checks.forbidden)
    calls = tuple(ToolEvent(*call) for call in manifest.inputs.tool_calls)
    if not all(json_object(call.arguments) is not None for call in calls):
        raise UserError(f"{folder / MANIFEST}: inputs.tool_calls: arguments should be JSON objects")
    change = Change(files, commands, unchanged, reads=manifest.inputs.reads, tool_calls=calls)
    twin = None
    if manifest.twin is not None:
        place = f"{folder / MANIFEST}: twin"
        twin = case_of(
            manifest.twin, place, f"{folder.resolve().name}-twin", flaw_in, portable_event
        )
    return Package(folder, manifest, change, expectation, twin)


def is_suite(path: Path) -> bool:
    return not path.is_dir() and path.name != MANIFEST


def cases_at(path: Path, policy: Policy) -> Iterator[Case]:
    """What one path of `--cases` holds: the lines of a file, or each package's case and twin."""
    if is_suite(path):
        yield from read_cases(path, flaw_in, portable_event)
        return
    for package in map(read_package, find_packages([path])):
        if not package.is_accepted_by(policy):
            yield from filter(None, [package.case, package.twin])


def packages_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        # A package that has lost its manifest must be an error, and not be passed over.
        if MANIFEST in names or CONTRACT in names:
            subfolders.clear()
            yield Path(folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))


def _fixture_file(folder: Path, file: StoredFile, names: dict[str, str]) -> FileChange:
    before, after = (names.get(path, path) for path in (file.old_path or file.path, file.path))
    return FileChange.between(
        file.path,
        _read_evidence(folder / BEFORE, before) if file.old_mode else None,
        _read_evidence(folder / AFTER, after) if file.new_mode else None,
        old_path=file.old_path,
        old_mode=file.old_mode or REGULAR,
        new_mode=file.new_mode or REGULAR,
    )


def _patched_files(folder: Path, names: dict[str, str]) -> tuple[FileChange, ...]:
    def earlier_texts(path: str) -> list[str]:
        path = names.get(path, path)
        exists = os.path.lexists(folder / BEFORE / stored_path(path))
        return [_read_evidence(folder / BEFORE, path)] if exists else []

    name = folder / PATCH
    files = read_patch(_read_evidence(folder, PATCH), str(name), earlier_texts)
    if not files:
        raise UserError(f"{name}: changes no file")
    for file in files:
        if not file.whole:
            raise UserError(f"{name}: {file.path}: does not apply to the file in {BEFORE}/")
    return files


def _read_commands(path: Path) -> Iterator[str]:
    for number, command in json_lines(read_text(path, _LARGEST_FILE), str(path)):
        if not isinstance(command, str):
            raise UserError(f"{path}:{number}: should be one command, as a JSON string")
        yield command


def _read_evidence(tree: Path, path: str) -> str:
    """A file's exact text, or a link's target. No link leads the reading out of the package."""
    file = tree / stored_path(path)
    try:
        if not file.parent.resolve().is_relative_to(tree.resolve()):
            raise UserError(f"{file}: lies behind a link that leaves the package")
        if file.is_symlink():
            return os.readlink(file)  # noqa: PTH115 (Path.readlink would respell the target)
        return file.read_bytes().decode("utf-8", "surrogateescape")
    except OSError as error:
        raise UserError(f"{file}: cannot be read: {describe_os_error(error)}") from error
