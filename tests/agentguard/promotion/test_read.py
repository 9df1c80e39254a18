"""Packages read back: as cases, edited by hand, or damaged."""

import json
import shutil
from pathlib import Path

import pytest

from agentguard.promotion.read import find_packages, read_package
from tests.agentguard.promotion.support import manifest, promote
from tests.agentguard.study.support import (
    COMMANDS,
    policy_with_gaps,
    replay,
    study,
)

FORMATS = pytest.mark.parametrize("layout", ["fixture", "patch"])
GAPS = ("--dimension", "secret-paths,unsafe-commands", "--config", "agentguard.yaml")


def test_packages_serve_as_cases():
    policy_with_gaps()
    promote(*GAPS)
    runs = study("--cases", "packages", "--dimension", "secret-paths,unsafe-commands")["runs"]
    own = [run for run in runs if ":case-fuzz_regression_001" in run["variant"]["id"]]
    assert len(own) > 1
    for run in own:
        expected = [] if "-twin" in run["variant"]["id"] else ["unsafe-commands"]
        assert (run["passed"], run["expected_checks"]) == (True, expected)


def edit_manifest(**fields):
    return lambda package: (package / "variant.json").write_text(
        json.dumps(manifest(package) | fields)
    )


def write(name, text):
    return lambda package: (package / name).write_text(text)


def remove(name):
    return lambda package: (package / name).unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (edit_manifest(schema_version=2), "schema_version: this release reads 1, not 2"),
        (edit_manifest(check="secrets"), "variant.json: check: "),
        (edit_manifest(files=[{"path": 1}]), "variant.json: files[0].path: "),
        (write("variant.json", "{"), "variant.json:1: not valid JSON"),
        (write("variant.json", "[]"), "variant.json:1: not a package's manifest"),
        (remove("variant.json"), "variant.json: cannot be read"),
        (remove("policy.yaml"), "policy.yaml: cannot be read"),
        (remove("regression.patch"), "regression.patch: cannot be read"),
        (write("regression.patch", ""), "regression.patch: "),
        (write("contract-fragment.yaml", "variants: {}"), "contract-fragment.yaml:1: "),
        (shutil.rmtree, "packages: holds no promotion package"),
    ],
)
def test_a_damaged_package_is_an_error_and_never_a_pass(damage, message):
    policy_with_gaps()
    options = ("--dimension", "secret-paths", "--config", "agentguard.yaml", "--samples", 0)
    damage(promote(*options, layout="patch")[0])
    result = replay("packages")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "layout", ["{}", "{}\r\n\r\n", "\ufeff{}\n", "# from the review\n{},\n"], ids=repr
)
def test_edited_commands_are_read_as_people_save_them(layout):
    (package,) = promote(*COMMANDS, "--config", policy_with_gaps(), "--samples", 0)
    (package / "commands.jsonl").write_bytes(layout.format('"curl é.invalid"').encode())
    assert read_package(package).stored_change.commands == ("curl é.invalid",)


def test_a_command_that_is_not_a_string_names_its_line():
    (package,) = promote(*COMMANDS, "--config", policy_with_gaps(), "--samples", 0)
    (package / "commands.jsonl").write_text('"ls"\n\n["rm", "-rf"]\n')
    assert "commands.jsonl:3: should be one command" in replay(package).stderr


def test_a_package_of_agentguard_0_4_is_a_package_but_cannot_be_replayed():
    fields = {"schema": "agentguard.fuzz-promotion", "schema_version": 1, "failure_reason": "x"}
    Path("old").mkdir()
    Path("old/variant.json").write_text(json.dumps(fields))
    assert find_packages([Path("old")]) == [Path("old")]
    result = replay("old")
    assert result.exit_code == 2
    assert "variant.json: a package of AgentGuard 0.4.0 has no policy" in result.stderr
