"""Works out a first contract from a dataset."""

import json
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from decguard.backends.registry import load_backend
from decguard.contract.schema import LABELS_KEY, ContractFile
from decguard.dataset import Columns, read_cases
from decguard.dataset.binary_rows import parquet_label_names
from decguard.dataset.cases import ONE_LABEL
from decguard.dataset.cells import unpacked
from decguard.dataset.columns import listing
from decguard.dataset.guess import Guess
from decguard.dataset.labels import LabelMatcher, are_yes_and_no, label_key, truth_value
from decguard.dataset.read import is_parquet
from decguard.decision import Case, Decision, DecisionType, PerCaseDecision
from decguard.properties.pools import pool
from fuzzcore.config.document import parse_document
from fuzzcore.errors import UserError
from fuzzcore.text import shorten

_MOST_LABELS = 500
_PLAIN = re.compile(r"(?!(yes|no|y|n|on|off|true|false|null)$)[a-z]([\w ./-]*\w)?", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_GATE = "{max_tv_distance: 0.1, max_flip_rate: 0}"
_POOLED = "{max_tv_distance: 0.1, max_flip_rate: 0, pool: gate"
_WARNING = "{max_tv_distance: 0.1, max_flip_rate: 0, level: warning}"


@dataclass(slots=True)
class Survey:
    """What one reading of a dataset shows."""

    cases: int = 0
    objects: int = 0
    spellings: Counter[str] = field(default_factory=Counter)
    first: Case | None = None
    option_counts: set[int] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)
    # For each key of object inputs, the words in its values.
    words: Counter[str] = field(default_factory=Counter)
    # The keys whose text holds a name or place of the pools. None stands for a plain text.
    with_names: set[str | None] = field(default_factory=set)

    @property
    def text_field(self) -> str | None:
        return self.words.most_common(1)[0][0] if self.words else None


def survey(dataset: Path, labels: Sequence[str] | None, guess: Guess) -> Survey:
    found, names = Survey(), {*pool("names"), *pool("places")}
    for case in read_cases(
        dataset, labels, guess.columns, found.notices.append, guess.fixed_options
    ):
        found.cases += 1
        found.first = found.first or case
        if case.options:
            found.option_counts.add(len(case.options))
        elif case.expected is not None:
            found.spellings[case.expected] += 1
        fields = case.input.items() if isinstance(case.input, dict) else [(None, case.input)]
        for key, text in fields:
            if isinstance(text, str) and not names.isdisjoint(_WORD.findall(text)):
                found.with_names.add(key)
        if isinstance(case.input, dict):
            found.objects += 1
            texts = {key: text for key, text in case.input.items() if isinstance(text, str)}
            if not guess.is_record:
                found.words.update({key: len(text.split()) for key, text in texts.items()})
    return found


def name_codes(dataset: Path, guess: Guess, labels: Sequence[str]) -> tuple[str, ...]:
    """The labels. Where they stand for the file's codes, that goes into the guess."""
    expected = guess.columns.expected
    if not labels and not (isinstance(expected, str) and is_parquet(dataset)):
        return ()
    codes = _distinct(survey(dataset, None, guess).spellings)
    pairs = [label.partition("=") for label in labels]
    names = {}
    if not labels:
        names = parquet_label_names(dataset, str(expected))
        names |= {"-1": ""} if names and "-1" in codes else {}
    elif codes and all(equals for _, equals, _ in pairs) and not set(labels) & set(codes):
        names = {code.strip(): name.strip() for code, _, name in pairs}
    elif are_codes(codes) and not any(map(LabelMatcher(labels).find, codes)):
        names = dict(zip(codes, labels, strict=True)) if len(codes) == len(labels) else {}
    guess.columns = guess.columns.model_copy(update={"label_names": names})
    if names:
        meanings = ", ".join(f"{code} is {name or 'no label'}" for code, name in names.items())
        guess.notes.append(f"In the file, {shorten(meanings, 200)}.")
    return tuple(dict.fromkeys(filter(None, names.values()))) or tuple(labels)


def are_codes(labels: Sequence[str]) -> bool:
    return bool(labels) and all(re.fullmatch(r"-?[0-9]+(\.0)?", label) for label in labels)


def infer_decision(
    dataset: Path, guess: Guess, found: Survey, labels: Sequence[str], kind: DecisionType | None
) -> Decision:
    """`labels` and `kind` are what the user said, if anything."""
    name = re.sub(r"[^a-z0-9]+", "_", dataset.name.lower().partition(".")[0]).strip("_")
    if guess.columns.options:
        fixed = tuple((option, None) for option in guess.fixed_options)
        return PerCaseDecision(name or "decision", "choice", (), fixed=fixed)
    given = tuple(dict.fromkeys(labels))
    names = given or _distinct(found.spellings)
    if len(names) < 2:
        others = f" Its other columns are {listing(guess.left_out)}." if guess.left_out else ""
        column = shlex.quote(guess.categories[-1]) if guess.categories else "NAME"
        raise UserError(
            f"{dataset}: has {'only one label' if names else 'no labels'}.{others} "
            f"Name the column, as in --label-column {column}, or give each label with --label"
        )
    if not given and (several := _several_labels(names)):
        raise UserError(
            f"{dataset}: rows have several labels, such as {shorten(several, 60)!r}, but "
            f"{ONE_LABEL}. If that is one label, give each label with --label"
        )
    if len(names) > _MOST_LABELS:
        raise UserError(
            f"{dataset}: has {len(names):,} different labels, which is free text rather than a "
            "decision; name another column with --label-column"
        )
    is_yes_or_no = len(names) == 2 and are_yes_and_no(names)
    kind = kind or ("noul" if is_yes_or_no else "choice")
    if kind == "noul" and is_yes_or_no:
        names = tuple(sorted(names, key=lambda label: not truth_value(label)))
    elif kind == "noul" and len(given) != 2:
        raise UserError("--type noul: give two labels with --label, the positive one first")
    elif kind == "score" and not given and any(_as_number(label) is None for label in names):
        raise UserError("--type score: give the levels with --label, the lowest first")
    return Decision(name or "decision", kind, names)


def contract_text(
    decision: Decision,
    backend: Mapping[str, str],
    dataset: str,
    guess: Guess,
    found: Survey,
) -> str:
    sections = [
        ['schema_version: "0.1"'],
        _decision_lines(decision),
        _backend_lines(backend, decision),
        [f"dataset: {_quoted(dataset)}", *_columns_lines(guess.columns)],
        ["fuzz:", "  seed: 0", "  shrink_input: true", *_entries({"text_field": found.text_field})],
        _property_lines(decision, backend["provider"], guess, found),
        ["# Gates for `decguard test`:", "# requirements: {min_accuracy: 0.9}"],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def verify(text: str, decision: Decision, contract: Path) -> None:
    """Refuse a contract that the next command would refuse, as for a bad URL."""
    try:
        document = parse_document(text, "the new contract")
        document.validate(ContractFile)
        load_backend(document, ["backend"], "default", decision, contract.parent)
    except UserError as error:
        raise UserError(f"{contract} was not written: {error}") from error


def relative_to(path: Path, contract: Path) -> str:
    """The path as the contract must give it."""
    folder = os.path.realpath(contract.parent)
    relative = Path(os.path.relpath(path.parent.resolve() / path.name, folder))
    is_elsewhere = path.is_absolute() and relative.parts[:1] == ("..",)
    return (path if is_elsewhere else relative).as_posix()


def _several_labels(labels: Sequence[str]) -> str | None:
    """A label that is a list of others."""
    known = set(map(label_key, labels))
    for label in labels:
        listed = unpacked(label)
        parts = listed if isinstance(listed, list) else re.split(r"[,;|]", label)
        if len(parts) > 1 and (parts is listed or sum(label_key(p) in known for p in parts) > 1):
            return label
    return None


def _distinct(spellings: Counter[str]) -> tuple[str, ...]:
    """The commonest spelling of each label. Numbers come in order, and words in the alphabet's."""
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for spelling, _ in spellings.most_common():
        alike[label_key(spelling)].append(spelling)
    keys = sorted(alike, key=lambda key: (_as_number(key) or 0.0, key))
    return tuple(alike[key][0] for key in keys)


def _as_number(label: str) -> float | None:
    return float(label) if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", label) else None


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def _flow(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(each)}' for key, each in value.items())}}}"
    return _quoted(value) if isinstance(value, str) else json.dumps(value)


def _entries(settings: Mapping[str, str | None]) -> Iterator[str]:
    return (f"  {key}: {_quoted(value)}" for key, value in settings.items() if value is not None)


def _decision_lines(decision: Decision) -> Iterable[str]:
    yield "decision:"
    yield from _entries({"name": decision.name, "description": decision.description})
    yield f"  type: {decision.type}"
    if decision.per_case:
        yield "  options: per_case"
        if decision.fixed_options:
            yield f"  fixed_options: {_flow(decision.fixed_options)}"
        return
    yield f"  {LABELS_KEY[decision.type]}:"
    yield from (f"    - {_quoted(label)}" for label in decision.labels)


def _backend_lines(backend: Mapping[str, str], decision: Decision) -> Iterable[str]:
    if backend["provider"] == "mock":
        yield "# A stand-in that answers by hashing the text. For a real model, put here"
        yield "# {provider: transformers, model: NAME} or {provider: openai, url: URL, model: ID}."
    if decision.type == "score":
        yield from ("backend:", *_entries(backend))
        return
    yield from ("backend: &model", *_entries(backend), "", "backends:")
    yield "  # The same model, averaged over rotations of the options: the cure for position bias."
    yield "  rotated: {<<: *model, rotations: all}"


def _columns_lines(columns: Columns) -> Iterable[str]:
    if named := columns.model_dump(exclude_defaults=True):
        yield "columns:"
    yield from (f"  {setting}: {_flow(value)}" for setting, value in named.items())


def _property_lines(
    decision: Decision, provider: str, guess: Guess, found: Survey
) -> Iterable[str]:
    yield "# A pair violates when more than a tenth of the probability moves, or the answer flips."
    yield "properties:"
    if decision.type != "score":
        yield f"  option_order: {_GATE}"
    # Any other backend may be a classifier, which never reads the labels and answers by its own.
    if provider == "openai" and not decision.per_case:
        yield f"  label_format: {_WARNING}"
    elif not decision.per_case:
        yield "  # For a model that reads the labels, as a classifier does not:"
        yield f"  # label_format: {_WARNING}"
    if found.objects < found.cases or found.text_field:
        yield f"  irrelevant_context: {_POOLED}}}"
        yield f"  whitespace: {_GATE}"
        # A warning, since a place or a name does bear on some decisions.
        off = "" if found.text_field in found.with_names else "# "
        yield f"  {off}substitution: {_POOLED}, level: warning}}"
    first = found.first.input if found.first else None
    if isinstance(first, dict) and len(first) > 1:
        yield f"  key_order: {_WARNING}"
    if guess.is_record and isinstance(first, dict):
        yield from _record_lines(decision, first)
    else:
        yield "  # More to try: typos, casing, punctuation, unicode, prompt_format."


def _record_lines(decision: Decision, record: Mapping[str, object]) -> Iterable[str]:
    yield "  # Only you know what must not matter, and which way a number should move the answer:"
    label = "" if decision.type == "score" else f", label: {_quoted(decision.labels[0])}"
    for name, value in record.items():
        if isinstance(value, str):
            values = f"values: [{_quoted(value)}, OTHER]"
            yield f"  # field_values: {{field: {_quoted(name)}, {values}, max_flip_rate: 0}}"
            break
    for name, value in record.items():
        if type(value) in (int, float):
            yield f"  # monotonic: {{field: {_quoted(name)}{label}, direction: increasing}}"
            break
