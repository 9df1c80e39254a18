import json
from contextlib import suppress
from typing import Literal

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import Field

from fuzzcore.config.document import load_bundled, load_document, parse_document
from fuzzcore.config.settings import Settings
from fuzzcore.errors import UserError
from tests.project.checkout import ROOT


class Rule(Settings):
    contains: str
    weight: float = Field(1, ge=0)


class Example(Settings):
    version: Literal["0.1"] = "0.1"
    level: Literal["warning", "requirement"] = "warning"
    labels: list[str | Rule] = Field(default_factory=list)
    rules: dict[str, Rule] | None = None
    enabled: bool = True


def load(text):
    return parse_document(text, "f.yaml").validate(Example)


def test_unquoted_text_stays_as_typed():
    loaded = load("version: 0.1\nlabels: [yes, no, 007, 1.10, 1e3, True, null, 2026-01-01]")
    assert loaded.labels == ["yes", "no", "007", "1.10", "1e3", "True", "null", "2026-01-01"]


def test_numbers_and_switches_keep_their_meaning():
    loaded = load("enabled: no\nrules: {1: {contains: 5, weight: 1e-2}}")
    assert (loaded.enabled, loaded.rules) == (False, {"1": Rule(contains="5", weight=0.01)})


def test_anchors_and_merges():
    loaded = load("rules:\n  a: &a {contains: x, weight: 2}\n  b: {weight: 3, <<: *a}")
    assert loaded.rules["b"] == Rule(contains="x", weight=3)


def test_an_empty_file_is_all_defaults():
    assert load("# nothing yet\n") == Example()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nlevl: warning", "f.yaml:2: levl: unknown key (did you mean 'level'?)"),
        ("level: warn", "f.yaml:1: level: should be 'warning' or 'requirement' (did you mean"),
        ("rules:\n  a:\n    contain: x", "f.yaml:3: rules.a.contain: unknown key (did you mean"),
        ("rules:\n  a:\n    weight: 1", "f.yaml:2: rules.a.contains: is required"),
        ("rules: {a: {contains: x, weight: -1}}", "f.yaml:1: rules.a.weight: should be greater"),
        ("rules: {a: {contains: x, weight: nan}}", "f.yaml:1: rules.a.weight: should be a finite"),
        ("rules: {a: {contains: x, weight: true}}", "f.yaml:1: rules.a.weight: should be a number"),
        ("labels:\n- a\n- {contains: b, zzz: 1}", "f.yaml:3: labels[1].zzz: unknown key (the keys"),
        ("labels: a", "f.yaml:1: labels: should be a list"),
        ("- a", "f.yaml:1: should be a mapping"),
        ("level: a\nlevel: b", "f.yaml:2: duplicate key 'level' (first on line 1)"),
        ('{"level": 1,\n"level": 2}', "f.yaml:2: duplicate key"),
        ("labels: [a\nlevel: b", "f.yaml:2: not valid YAML or JSON"),
        ("labels: [*.pem]", "f.yaml:1: not valid YAML or JSON"),
        ("level: !!python/name:os.getcwd ''", "f.yaml:1: YAML tags are not read"),
        ("level: a\n---\nlevel: b", "f.yaml:3: a second YAML document"),
        ("\nlevel: \x00", "f.yaml:2: holds the control code 0x00"),
        ("a: &a [*a]", "f.yaml:1: *a names no anchor"),
    ],
)
def test_errors_name_line_field_and_cause(text, message):
    with pytest.raises(UserError) as caught:
        load(text)
    assert str(caught.value).startswith(message)


def test_limits_on_nesting_and_aliases():
    with pytest.raises(UserError, match="nested more than 64"):
        load("[" * 100_000)
    doubling = [f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]" for n in range(40)]
    with pytest.raises(UserError, match="aliases expand to more than"):
        load("\n".join(["k0: &k0 x", *doubling]))


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(values, st.sampled_from([None, 2, "\t"]), st.booleans())
@example({"<<": "a\x85b\u2028 c\x7f😀"}, None, False)
def test_any_json_reads_as_json_does(value, indent, ascii_only):
    text = json.dumps(value, indent=indent, ensure_ascii=ascii_only)
    assert parse_document(text, "f.json").data == value


@given(values)
def test_quoted_yaml_round_trips(value):
    def text_only(item):
        if isinstance(item, dict):
            return {key: text_only(inner) for key, inner in item.items()}
        return [text_only(inner) for inner in item] if isinstance(item, list) else str(item)

    text = yaml.safe_dump(text_only(value), default_style='"')
    assert parse_document(text, "f.yaml").data == text_only(value)


@given(st.text("ab1 \n\t:-[]{},&*!|>'\"#%<?\\U") | st.text())
@example('"\\UFFFFFFFF"')
def test_any_text_gives_a_model_or_a_user_error(text):
    with suppress(UserError):
        assert isinstance(load(text), Example)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{description: What now?, type: choice}", {"description": "What now?", "type": "choice"}),
        ("a: [Is it? Yes, ?.key, b ?]", {"a": ["Is it? Yes", "?.key", "b ?"]}),
        ("a: \"x?y\"\nb: 'x?y'\nc: |\n  x?y\n", {"a": "x?y", "b": "x?y", "c": "x?y\n"}),
        ("? a\n: b", {"a": "b"}),
        ("a:\tb\t# why?not\nc: [d,\te]", {"a": "b", "c": ["d", "e"]}),
    ],
)
def test_valid_yaml_that_pyyaml_refuses_is_read(text, value):
    assert parse_document(text, "file").data == value


def test_the_bundled_files_read_as_a_users_copy_would():
    paths = sorted(ROOT.glob("packages/*/src/**/*.yaml"))
    assert paths
    for path in paths:
        assert load_bundled(path).data == load_document(path).data, path
