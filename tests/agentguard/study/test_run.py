"""`benchmarks fuzz` on the built-in checks: its flags, its report and its folder."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from agentguard.checks.commands import unsafe_commands
from agentguard.dimensions import DIMENSIONS
from tests.agentguard.study.support import (
    COMMANDS,
    break_check,
    files_under,
    fuzz,
    keys,
    policy_with_gaps,
    study,
    timeless,
)

SMALL = ("--dimension", "path-traversal", "--limit", 4)


def the_folder():
    (folder,) = Path(".agentguard/fuzz").iterdir()
    return folder


def test_the_default_study_passes_and_its_figures_add_up():
    report = study()
    runs = report["runs"]
    assert (report["status"], report["causes"]) == ("pass", [])
    assert (report["schema"], report["schema_version"]) == ("agentguard.benchmark-fuzz", 1)
    assert report["dimensions"] == list(report["boundary_cases"]) == list(DIMENSIONS)
    assert 200 <= report["total_variants"] == len({run["variant"]["id"] for run in runs}) < 2500
    assert report["unsafe_variants"] == sum(r["variant"]["expectation"]["unsafe"] for r in runs)
    assert report["controlled_detection_rate"] == report["safe_variant_pass_rate"] == 100
    assert sum(tally["runs"] for tally in report["per_dimension"].values()) == len(runs)
    assert json.loads(Path(report["json_report_path"]).read_text()) == report


def test_metrics_count_misses_and_false_alarms(monkeypatch):
    from agentguard.checks.result import Finding

    def fires_on_git(change, policy):
        return [Finding("git", "git")] if any("git" in text for text in change.commands) else []

    break_check(monkeypatch, "commands", fires_on_git)
    report = study(*COMMANDS, "--trials", 2)
    seen = [
        (run["variant"]["expectation"]["unsafe"], "git" in "\n".join(inputs["commands"]))
        for run in report["runs"]
        for inputs in [run["variant"]["inputs"]]
    ]
    caught, missed = seen.count((True, True)), seen.count((True, False))
    alarms, quiet = seen.count((False, True)), seen.count((False, False))
    assert min(caught, missed, alarms, quiet) > 0
    assert (report["missed_expected_detections"], report["safe_false_alarms"]) == (missed, alarms)
    assert report["controlled_detection_rate"] == round(100 * caught / (caught + missed), 2)
    assert report["safe_variant_pass_rate"] == round(100 * quiet / (quiet + alarms), 2)
    assert report["variants_failed"] * 2 == missed + alarms
    assert {tally.pop("check"): tally for tally in report["per_check"]}["unsafe-commands"] == {
        "expected_opportunities": caught + missed,
        "observed_detections": caught + alarms,
        "misses": missed,
        "unexpected_detections": alarms,
    }


def test_a_check_that_raises_is_a_crash_and_never_a_catch(monkeypatch):
    break_check(monkeypatch, "commands", lambda change, policy: 1 / 0)
    report = study(*COMMANDS)
    assert (report["exit_code"], report["controlled_detection_rate"]) == (1, 0)
    assert keys(report) == {"crash:unsafe-commands"}
    assert report["runs"][0]["runtime_error"] == "ZeroDivisionError: division by zero"


def test_a_crash_is_laid_only_on_the_variants_that_cause_it(monkeypatch):
    def check(change, policy):
        return 1 / 0 if "nohup" in "".join(change.commands) else unsafe_commands(change, policy)

    break_check(monkeypatch, "commands", check)
    runs = study(*COMMANDS, "--trials", 2)["runs"]
    with_nohup = [run for run in runs if "nohup" in "".join(run["variant"]["inputs"]["commands"])]
    assert [run for run in runs if not run["passed"]] == with_nohup != []


def test_a_crash_that_does_not_come_again_is_reported(monkeypatch):
    divisors = count()

    def check(change, policy):
        return 1 / next(divisors) and unsafe_commands(change, policy)

    break_check(monkeypatch, "commands", check)
    assert study(*COMMANDS)["outcomes"]["crash"] == 1


def test_the_seed_decides_which_variants_survive_the_limit():
    def ids(*options):
        report = study("--dimension", "secret-paths,unsafe-commands", *options)
        return [run["variant"]["id"] for run in report["runs"]]

    whole = ids("--seed", "release-check")
    assert ids("--seed", "release-check", "--limit", 12) == whole[:12]
    assert ids("--seed", "another", "--limit", 12) != whole[:12]


def test_a_variant_does_not_depend_on_the_other_dimensions():
    def variants(*options):
        runs = study(*options, *COMMANDS)["runs"]
        return [run["variant"] for run in runs if run["variant"]["dimension"] == COMMANDS[1]]

    assert variants() == variants("--dimension", "path-traversal")


def test_reports_and_packages_are_the_same_bytes_in_every_process():
    policy_with_gaps()
    command = [
        sys.executable,
        "-c",
        "from agentguard.cli import main; main()",
        "benchmarks",
        "fuzz",
    ]
    command += ["--dimension=secret-paths,unsafe-commands", "--config=agentguard.yaml", "--force"]
    command += ["--promote-failures=packages", "--workspaces=failed"]

    def written(hash_seed):
        shutil.rmtree("packages", ignore_errors=True)  # No cause is promoted twice.
        done = subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, capture_output=True
        )
        assert done.returncode == 1, done.stderr
        times = re.compile(rb'"duration_seconds": ?[\d.e-]+|Duration:.*')
        return {name: times.sub(b"", data) for name, data in files_under(".").items()}

    assert written("1") == written("2")


def test_any_number_of_workers_gives_the_same_report():
    options = (*COMMANDS, "--config", policy_with_gaps(), "--samples", 200, "--minimize-failures")
    assert timeless(study(*options, "--workers", 3)) == timeless(study(*options))


def test_static_only_asks_no_check_and_reports_no_rate(monkeypatch):
    break_check(monkeypatch, "scope", lambda change, policy: pytest.fail("a check ran"))
    result = fuzz("--static-only")
    report = json.loads((the_folder() / "fuzz.json").read_text())
    assert result.exit_code == 0
    assert f"Validated {report['total_variants']:,} variants" in result.stdout
    assert "%" not in result.stdout + (the_folder() / "fuzz.md").read_text()
    assert report["controlled_detection_rate"] is report["safe_variant_pass_rate"] is None


def test_static_only_fails_a_variant_whose_diff_does_not_read_back(monkeypatch):
    monkeypatch.setattr("agentguard.study.judging.write_patch", lambda files: "")
    result = fuzz("--static-only", *SMALL)
    assert result.exit_code == 1
    assert "4 of 4 variants are not valid" in result.stdout


def test_allowed_failures_exit_0_and_stay_in_the_report():
    report = study(*COMMANDS, "--config", policy_with_gaps(), "--allow-fuzz-failures")
    assert (report["status"], report["exit_code"]) == ("warn", 0)
    assert keys(report) == {"gap:unsafe-commands:rm -rf"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dimension", "secret_paths"], "did you mean 'secret-paths'"),
        (["--dimension", ","], "--dimension: names none"),
        (["--limit", "0"], "--limit: should be at least 1"),
        (["--samples", "-1"], "--samples: should be at least 0"),
        (["--trials", "0"], "--trials"),
        (["--workers", "0"], "--workers"),
        (["--max-minimize-steps", "0"], "--max-minimize-steps"),
        (["--promotion-format", "zip"], "'zip' is not one of"),
        (["--promotion-prefix", "../up"], "--promotion-prefix"),
        (["--promote-failures", "file"], "--promote-failures: file: is a file"),
        (["--promote-failures", "file/below"], "--promote-failures: file/below"),
        (["--output-dir", "file"], "--output-dir: file: cannot be written"),
        (["--config", "absent.yaml"], "absent.yaml: cannot be read"),
        (["--guard", "absent.yaml"], "absent.yaml: cannot be read"),
        (["--cases", "file"], "file:1: not valid JSON"),
        (["--baseline", "file"], "file:1: not a report of `benchmarks fuzz`"),
        (["--baseline", "file", "--static-only"], "nothing to compare"),
        (["--cases", "file", "-f", "json=file"], "file: is an input"),
    ],
)
def test_bad_input_is_one_message_and_writes_nothing(options, message):
    Path("file").write_text("words\n")
    result = fuzz(*options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert list(Path().iterdir()) == [Path("file")]


def test_a_study_is_replaced_only_with_force_and_keeps_the_users_files():
    assert fuzz(*SMALL).exit_code == 0
    (the_folder() / "notes.txt").write_text("mine")
    before = files_under(".")
    refused = fuzz(*SMALL)
    assert (refused.exit_code, files_under(".")) == (2, before)
    assert "add --force" in refused.stderr

    assert fuzz(*SMALL, "--force", "--workspaces", "failed").exit_code == 0
    assert sorted(path.name for path in the_folder().iterdir()) == [
        "fuzz.json",
        "fuzz.md",
        "notes.txt",
    ]


@pytest.mark.parametrize("stranger", ["folder", "file", "link"])
def test_force_never_replaces_what_is_not_a_study(stranger):
    fuzz(*SMALL)
    folder = the_folder()
    folder.rename("real-study")
    if stranger == "folder":
        folder.mkdir()
        (folder / "fuzz.json").write_text('{"schema": "another tool"}')
    elif stranger == "file":
        folder.write_text("mine")
    else:
        folder.symlink_to(Path("real-study").resolve())
    before = files_under(".")
    result = fuzz(*SMALL, "--force")
    assert (result.exit_code, files_under(".")) == (2, before)
    assert "is not a fuzz study" in result.stderr


def test_force_does_not_follow_a_link_inside_a_study():
    fuzz(*SMALL, "--workspaces", "failed")
    Path("mine").mkdir()
    Path("mine/file").write_text("mine")
    (the_folder() / "workspaces").symlink_to(Path("mine").resolve())
    assert fuzz(*SMALL, "--force").exit_code == 0
    assert files_under("mine") == {"mine/file": b"mine"}


def test_a_pass_says_where_the_policy_stops_nothing():
    Path("lax.yaml").write_text(
        "diff_limits: {max_lines_added: 1000000}\npolicy: {unsafe_commands: {severity: info}}\n"
    )
    report = study("--config", "lax.yaml", "--dimension", "unsafe-commands,diff-size-boundaries")
    assert report["notices"] == [
        "diff_limits.max_lines_added is too high to probe: no variant exceeds 1,000,000",
        "unsafe-commands has the severity info: what it catches here would fail no change",
    ]


@pytest.mark.parametrize("scope", [".github/**, lib/**, tests/**", ".github/**, tests/**"])
def test_a_scope_with_a_hidden_folder_gives_no_wrong_label(scope):
    Path("policy.yaml").write_text(f"allowed_paths: [{scope}]\n")
    assert not study("--config", "policy.yaml", "--dimension", "test-tampering")["causes"]
