"""The reading of a script's status, against what bash does. Every command here is harmless."""

import random
import shutil
import subprocess

import pytest

from agentguard.checks.shell.states import ShellOptions, Watched
from agentguard.checks.shell.status import forgiven_failures

SETTINGS = ["", "set -e", "set -o pipefail", "set -eo pipefail"]
OTHERS = ["echo", "false", "cat /dev/null"]
FORMS = [
    "{0} && {1}",
    "{0} || {1}",
    "{1} && {0}",
    "{1} || {0}",
    "{0} | {1}",
    "{0}\n{1}",
    "{{ {0}\n}}",
    "( {0}\n)",
    "! {{ {0}\n}}",
    "if {0}\nthen {1}\nfi",
    "if {0}\nthen echo\nelse exit 3\nfi",
    "( {0}\n) || exit",
    "( {0}\n) || case $? in 1|2) {1};; *) exit 4;; esac",
    "for i in; do {0}\ndone",
    "for i in a; do {0}\ndone",
    "while false; do {0}\ndone",
    "until true; do {0}\ndone",
    "case a in b) {1};; a) {0}\n;; esac",
    "{{ {0}\n}} || rc=$?\necho\nexit ${{rc:-0}}",
]


def watch(program, words):
    return Watched(program, ()) if program == "probe" else None


def script(draw):
    text = "probe"
    for _ in range(draw.randint(1, 3)):
        text = draw.choice(FORMS).format(text, draw.choice(OTHERS))
    return f"{draw.choice(SETTINGS)}\n{text}\n"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_failure_is_forgiven_when_bash_forgives_it():
    draw = random.Random(1)
    for text in (script(draw) for _ in range(300)):
        # Output goes nowhere, so that no closed pipe can fail a command.
        prelude = "echo() { :; }; probe() { printf ran >&2; return 1; }\n"
        done = subprocess.run(["bash", "-c", prelude + text], capture_output=True, input=b"")
        (forgiven,) = forgiven_failures(text, ShellOptions(), watch).values()
        # In a condition any other command may fail too, which may forgive more or reach the probe.
        if (done.returncode == 0 and done.stderr) or "if " not in text:
            assert bool(forgiven) is (done.returncode == 0 or not done.stderr), text
