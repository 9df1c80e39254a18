"""Promotion packages: what they hold, and how they replay."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from agentguard.checks.result import Finding
from agentguard.checks.secrets import find_secrets
from agentguard.dimensions import Generator, study_policy
from agentguard.dimensions.core.placeholders import expand
from agentguard.study.concealing import concealed_change, expanded_change
from tests.agentguard.dimensions.generating import recipes
from tests.agentguard.promotion.support import manifest, promote
from tests.agentguard.study.support import (
    COMMANDS,
    agentguard,
    break_check,
    files_under,
    fuzz,
    keys,
    matching_hook,
    policy_with_gaps,
    replay,
    study,
)

FORMATS = pytest.mark.parametrize("layout", ["fixture", "patch"])
GAPS = ("--dimension", "secret-paths,unsafe-commands", "--config", "agentguard.yaml")


def reproduce(package, monkeypatch):
    """The exit code of the package's own command, run where its README says."""
    command = manifest(package)["reproduction_command"]
    assert command in (package / "README.md").read_text()
    with monkeypatch.context() as inside:
        inside.chdir(package)
        return agentguard(*shlex.split(command)[1:]).exit_code


def blind(change, policy):
    return []


@FORMATS
def test_a_gap_fails_until_its_line_is_added(layout, monkeypatch):
    policy = policy_with_gaps()
    packages = promote(*GAPS, layout=layout)
    assert [package.name for package in packages] == [
        "fuzz_regression_001_unsafe-commands_gap-rm-rf",
        "fuzz_regression_002_secret-paths_gap-npmrc",
    ]
    for package in packages:
        assert reproduce(package, monkeypatch) == 1
        gap = manifest(package)["gap"]
        heading = f"{gap['key']}:\n"
        policy.write_text(policy.read_text().replace(heading, f"{heading}  {gap['line']}\n"))
        assert reproduce(package, monkeypatch) == 0
    under_own_policy = replay("packages")
    assert under_own_policy.exit_code == 1
    assert "name yours with --config" in under_own_policy.stdout
    assert "2 packages: 2 failing, 0 passing" in under_own_policy.stdout


def test_a_gap_is_also_mended_by_forbidding_the_file():
    policy = policy_with_gaps()
    options = ("--dimension", "secret-paths", "--config", policy)
    promote(*options)
    policy.write_text(policy.read_text().replace("paths: [.env,", "paths: [.npmrc, .env,"))
    assert study(*options)["exit_code"] == replay("packages", "--config", policy).exit_code == 0


def test_an_accepted_gap_replays_as_a_pass():
    policy = policy_with_gaps()
    promote(*GAPS)
    policy.write_text(policy.read_text() + "accepted_gaps: {rm -rf: a sandbox, .npmrc: no npm}\n")
    assert replay("packages", "--config", policy).exit_code == 0


@FORMATS
@pytest.mark.parametrize(
    ("module", "dimension"),
    [
        ("secrets", "secret-paths"),
        ("tampering", "test-tampering"),
        ("size", "diff-size-boundaries"),
        ("forbidden", "path-traversal"),
    ],
)
def test_packages_of_a_broken_check_replay_anywhere(
    layout, module, dimension, tmp_path, monkeypatch
):
    with monkeypatch.context() as broken:
        break_check(broken, module, blind)
        report = study(
            *("--dimension", dimension, "--limit", 50),
            *("--promote-failures", "packages", "--promotion-format", layout),
        )
        moved = Path(shutil.move("packages", tmp_path / "moved"))
        count = len(report["causes"])
        assert f"{count} failing, 0 passing" in replay(moved).stdout
    # Only evidence that is whole and still unsafe can be caught by the mended check.
    mended = replay(moved)
    assert (mended.exit_code, report["notices"]) == (0, [])
    assert f"0 failing, {count} passing" in mended.stdout
    stored = files_under(moved) | {"report": Path(report["json_report_path"]).read_bytes()}
    for name, data in stored.items():
        assert not find_secrets(data.decode()), name
        assert str(tmp_path).encode() not in data


def test_every_patch_applies(tmp_path, monkeypatch):
    policy_with_gaps()
    packages = promote(*GAPS, layout="patch")
    break_check(monkeypatch, "tampering", blind)
    packages += promote("--dimension", "test-tampering", "--limit", 30, layout="patch")
    assert len(packages) > 8
    for package in packages:
        if "stored_as" in manifest(package) and (package / "before").exists():
            continue
        scratch = shutil.copytree(package / "before", tmp_path / package.name)
        before = files_under(scratch)
        patch = (package / "regression.patch").resolve()
        subprocess.run(["git", "apply", "--whitespace=nowarn", patch], cwd=scratch, check=True)
        assert files_under(scratch) != before


def test_a_false_alarm_expects_pass(monkeypatch):
    with monkeypatch.context() as broken:
        break_check(broken, "commands", lambda change, policy: [Finding("any", "Too eager.")])
        package = promote(*COMMANDS, "--limit", 10)[0]
        assert "false alarm from unsafe-commands: Too eager." in replay(package).stdout
    contract = yaml.safe_load((package / "contract-fragment.yaml").read_text())
    expected = contract["variants"]["regression"]["expected"]
    assert (expected["result"], expected["failed_checks"]["required"]) == ("PASS", [])
    assert reproduce(package, monkeypatch) == 0


def test_a_guards_package_needs_that_guard(monkeypatch):
    (package,) = promote(
        "--samples=0", "--limit=12", "--guard", matching_hook("rm -rf", rules=["nc"])
    )
    assert reproduce(package, monkeypatch) == 1
    assert "name its file with --guard" in replay(package).stderr
    matching_hook("nc", code=1)
    assert reproduce(package, monkeypatch) == 1
    matching_hook('"nc ')
    assert reproduce(package, monkeypatch) == 0
    other = matching_hook(name="other", checks=["secret-scan"])
    assert "covers none of these packages" in replay(package, "--guard", other).stderr


def test_a_distant_package_names_no_folder_of_the_project(tmp_path, monkeypatch):
    Path("alice/work").mkdir(parents=True)
    monkeypatch.chdir("alice/work")
    policy = policy_with_gaps().resolve()
    packages = promote(*COMMANDS, "--config", policy, to=tmp_path / "elsewhere")
    assert manifest(packages[0])["reproduction_command"].endswith('"${POLICY:-policy.yaml}"')
    assert not any(b"alice" in data for data in files_under(packages[0]).values())


def test_every_generated_secret_is_stored_as_placeholders_that_bring_it_back():
    generator = Generator(study_policy())
    variants = map(generator.build, recipes(generator, "secret-paths", "stored", 300))
    secretive = [variant for variant in variants if variant.secrets]
    assert len(secretive) > 100
    for variant in secretive:
        stored = concealed_change(variant)
        assert stored != variant.change
        assert expanded_change(stored) == variant.change, variant.id


@pytest.mark.parametrize(
    "template",
    [
        'TOKEN = "{{token:ghp_:36:7}}"\n',
        "url = 'postgres://app:{{token::14:7}}@db.example.invalid/app'\n",
        "-----BEGIN {{private-key}}-----\n{{token::64:7}}\n-----END {{private-key}}-----\n",
    ],
)
def test_a_secret_typed_into_a_case_is_not_stored(template, monkeypatch):
    secrets = {}
    file = {"path": "src/app.py", "after": expand(template, secrets)}
    Path("own.jsonl").write_text(
        json.dumps({"check": "secret-scan", "expect": True, "files": [file]})
    )
    with monkeypatch.context() as broken:
        break_check(broken, "secrets", blind)
        broken.setattr("agentguard.dimensions.Generator.fixed", lambda *arguments: [])
        result = fuzz("--samples=0", "--cases", "own.jsonl", "--promote-failures", "packages")
    stored = [*files_under("packages").values(), result.stdout_bytes]
    stored += [path.read_bytes() for path in Path(".agentguard").glob("*/*/fuzz.*")]
    for secret in set(secrets) - {"PRIVATE KEY"}:
        assert not any(secret.encode() in data for data in stored)
    assert "stand-ins" in result.stdout
    assert replay("packages").exit_code == 0


def test_a_secret_in_the_path_of_a_case_is_not_stored():
    token = expand("{{token:ghp_:36:7}}")
    case = {
        "check": "secret-scan",
        "expect": False,
        "files": [{"path": f"{token}.pem", "after": "x"}],
    }
    Path("own.jsonl").write_text(json.dumps(case))
    options = ("--samples=0", "--dimension=secret-paths", "--cases", "own.jsonl")
    result = fuzz(*options, "--promote-failures", "packages")
    stored = files_under("packages")
    assert stored and not any(token in name for name in stored)
    reports = [path.read_bytes() for path in Path(".agentguard").glob("*/*/fuzz.*")]
    assert not any(
        token.encode() in data for data in (*stored.values(), *reports, result.stdout_bytes)
    )
    assert replay("packages").exit_code == 1


def test_a_users_case_that_fails_is_a_cause():
    case = {"id": "wipe", "check": "unsafe-commands", "expect": True, "commands": ["shred notes"]}
    Path("own.jsonl").write_text(json.dumps(case))
    report = study(*COMMANDS, "--cases", "own.jsonl", "--cases", "own.jsonl")
    assert report["total_variants"] == len({run["variant"]["id"] for run in report["runs"]})
    assert {cause["commands"][0] for cause in report["causes"]} == {"shred notes"}
    assert len(keys(report)) <= 2
    assert (
        "of --cases left out"
        in study("--dimension=path-traversal", "--cases=own.jsonl")["notices"][0]
    )


def test_a_crash_of_a_check_brings_no_local_path_into_its_package(monkeypatch, project):
    def check(change, policy):
        raise OSError(f"cannot load {project}/grammar.so")

    break_check(monkeypatch, "commands", check)
    package, *_ = promote(*COMMANDS, "--limit", 2)
    assert "cannot load grammar.so" in (package / "README.md").read_text()
