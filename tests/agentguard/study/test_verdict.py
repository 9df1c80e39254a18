"""A stored study is judged again when it is opened."""

import json
from pathlib import Path

from tests.agentguard.study.support import COMMANDS, agentguard, fuzz, policy_with_gaps, study

PASS = {"status": "pass", "exit_code": 0}


def test_an_edited_study_never_passes():
    report = study(*COMMANDS, "--config", policy_with_gaps(), "--samples", 0)
    mended = [run | {"passed": True, "causes": []} for run in report["runs"]]
    for edit, field in [
        (PASS, "status"),
        ({"exit_code": 0}, "exit_code"),
        ({"status": "warn", "exit_code": 0}, "status"),
        (PASS | {"checks": [], "causes": [], "variants_failed": 0}, "status"),
        (PASS | {"runs": mended}, "runs["),
        (PASS | {"runs": [], "causes": []}, "total_variants"),
    ]:
        Path("edited.json").write_text(json.dumps(report | edit))
        result = agentguard("report", "edited.json")
        assert result.exit_code == 2
        assert f"edited.json: {field}" in result.stderr
    assert "edited.json: total_variants" in fuzz("--baseline", "edited.json").stderr


def test_a_study_that_allows_failures_opens():
    options = ("--config", policy_with_gaps(), "--samples", 0, "--allow-fuzz-failures")
    Path("kept.json").write_text(json.dumps(study(*COMMANDS, *options)))
    assert agentguard("report", "kept.json").exit_code == 0
