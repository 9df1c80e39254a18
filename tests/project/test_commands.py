"""What the two installed commands have in common."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fuzzcore.version import __version__
from tests.project.checkout import ROOT

PROGRAMS = Path(sys.executable).parent
both_tools = pytest.mark.parametrize("tool", ["decguard", "agentguard"])


def run(*command, **environment):
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **environment}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@both_tools
def test_version(tool):
    assert run(tool, "--version").stdout == f"{tool} {__version__}\n"


@both_tools
def test_help_loads_no_heavy_library(tool):
    log = run(tool, "--help", PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pydantic", "yaml", "jinja2", "rich", "aiohttp", "tree_sitter", "msgspec"}


def test_a_command_loads_no_other():
    log = run("agentguard", "hook", "--help", PYTHONVERBOSE="1").stderr
    assert "import 'agentguard.cli.hook'" in log
    assert "agentguard.cli.benchmarks" not in log


@both_tools
def test_a_tool_runs_as_a_module(tool):
    assert run(sys.executable, "-m", tool, "--version").stdout == f"{tool} {__version__}\n"


@both_tools
def test_bash_completes_commands(tool):
    script = f"""
        eval "$({tool} completion bash)"
        COMP_WORDS=({tool} sch) COMP_CWORD=1
        _{tool}_completion {tool}
        echo "${{COMPREPLY[@]}}"
    """
    assert run("bash", "-c", script).stdout == "schema\n"


def test_the_demo_shows_a_catch_by_each_tool():
    shown = run(sys.executable, ROOT / "scripts/demo.py").stdout
    assert "33 compared · 27 violating (81.8%)" in shown
    assert "REPRODUCED" in shown
    assert "policy gap" in shown
