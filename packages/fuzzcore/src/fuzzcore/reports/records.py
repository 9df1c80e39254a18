"""The parts that both tools' stored reports are made of."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from fuzzcore.errors import ExitCode
from fuzzcore.render.view import Status
from fuzzcore.shrink import StopReason
from fuzzcore.version import __version__

# Whether a gate that does not hold fails the run, or only warns.
Level = Literal["requirement", "warning"]


class Record(BaseModel):
    # Unknown fields are passed over, so that a format can gain fields within its version.
    model_config = ConfigDict(defer_build=True, populate_by_name=True, hide_input_in_errors=True)


class Gate(Record):
    """One measured value held against its limit."""

    gate: str
    level: Level
    metric: str
    comparison: Literal["<=", ">="]
    threshold: float
    value: float | None
    status: Status
    message: str


class Finding(Record):
    """Failures that share a cause."""

    key: str = Field(description="Names the cause alike in every run")
    title: str
    count: int
    example: str = Field(description="The id of the failure that shows the cause best")


class Minimization(Record):
    """How far the minimizer got with one failure."""

    steps_attempted: int
    steps_accepted: int
    stopped: StopReason


class Head(Record):
    """What every stored document starts with. Each kind fixes `schema_name` and adds a version."""

    schema_name: str = Field(alias="schema", description="Which kind of document this is")
    guardfuzz_version: str = __version__
    notices: list[str] = Field([], description="Worth knowing, but no part of the verdict")


def worst_status(statuses: Iterable[str]) -> Status:
    """The worst among them."""
    found = set(statuses)
    return "fail" if "fail" in found else "warn" if "warn" in found else "pass"


def exit_code_of(status: Status) -> int:
    return int(ExitCode.FAIL if status == "fail" else ExitCode.PASS)


class Verdict(Head):
    """The head of a document that passes or fails."""

    status: Status
    exit_code: int
