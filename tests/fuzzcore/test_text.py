import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzcore.text import defuse_workflow_commands, plural, shell_command, suggest, visible


def test_control_codes_are_spelled_out():
    assert visible("a\x1b[2J\n\x9b\u202e\ud83d é") == r"a\x1b[2J\n\x9b\u202e\ud83d é"


@given(st.text(st.characters()))
def test_visible_text_is_one_encodable_line(text):
    assert len(visible(text).encode().decode().splitlines()) <= 1


@settings(max_examples=30)
@given(st.lists(st.text("a é'\"\\$`!*~;#\n\t\x1b\u2028\udcff"), min_size=1, max_size=4))
def test_bash_reads_a_command_back_as_its_arguments(arguments):
    line = shell_command("printf", r"%s\0", *arguments)
    assert line == visible(line)
    printed = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout
    assert printed.split(b"\0")[:-1] == [os.fsencode(argument) for argument in arguments]


@pytest.mark.parametrize(
    ("text", "defused"),
    [
        ("::error::x", r"\x3a:error::x"),
        ("ok\n  ::add-mask::x", "ok\n  \\x3a:add-mask::x"),
        ("\x1b[31m::error::x", "\x1b[31m\\x3a:error::x"),
        ("a ##[error]x", r"a \x23#[error]x"),
        ("tests/a.py::test_b", "tests/a.py::test_b"),
    ],
)
def test_workflow_commands_are_defused(text, defused):
    assert defuse_workflow_commands(text) == defused


def test_wording():
    assert suggest("Biling", ["billing", "account"]) == " (did you mean 'billing'?)"
    assert suggest("zzz", ["billing"]) == ""
    assert [plural(1, "case"), plural(1200, "case")] == ["1 case", "1,200 cases"]
