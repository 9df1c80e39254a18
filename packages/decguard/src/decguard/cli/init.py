"""`decguard init`."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from decguard.cli import options
from fuzzcore.cli import echo
from fuzzcore.errors import UserError

if TYPE_CHECKING:
    from decguard.contract.starter import Survey
    from decguard.dataset.guess import Guess
    from decguard.decision import Case, Decision, DecisionType

_MOST_SHOWN = 15
_FLAGS = {
    "input": "--text-column",
    "expected": "--label-column",
    "id": "--id-column",
    "options": "--option-column",
    "expected_as": "--expected-as",
    "split": "--split",
}
_OTHER_ADVICE = {
    r"set decision\.fixed_options: \[tie\]": "pass --fixed-option tie",
    r"columns: \{header: false\}": "--no-header",
    r" in the contract|, or (\{expected: false\}|false)": "",
    r"To keep it as metadata, set columns: \{expected: false\}": "Name it with --label-column",
}


@click.command()
@click.argument("dataset", type=options.FILE)
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    default="decguard.yaml",
    show_default=True,
    help="Where to write the contract.",
)
@click.option("-m", "--model", help="A name on the Hugging Face hub or at --url, or a folder.")
@click.option("--url", help="The address of the server that has the model.")
@click.option(
    "--provider",
    type=click.Choice(["transformers", "openai", "http", "systemone", "mock"]),
    help="Default: openai with --url, transformers with only --model, else mock.",
)
@click.option("--api-key-env", metavar="NAME", help="The variable that holds the server's key.")
@click.option("--question", help="What the model is asked about each case.")
@click.option(
    "--type",
    "kind",
    type=click.Choice(["choice", "noul", "score"]),
    help="Default: noul for yes and no, else choice.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    help="A label, in order, or CODE=LABEL to name a code in the file. Default: the file's.",
)
@click.option(
    "--text-column",
    "inputs",
    multiple=True,
    help="A name, a position from 1 or a dotted path. Several make an object input.",
)
@click.option("--label-column", help="The column of the right answers.")
@click.option("--id-column", help="The column of the case ids.")
@click.option(
    "--option-column",
    "option_columns",
    multiple=True,
    help="The list of each case's own options, or repeated, a column for each.",
)
@click.option(
    "--expected-as",
    type=click.Choice(["text", "letter", "index0", "index1"]),
    help="How the right option is given. Default: the one way that fits.",
)
@click.option("--fixed-option", "fixed", multiple=True, help="Shown last in every case, as a tie.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option("--split", help="The key of a JSON file, or the sheet, that has the rows.")
@click.option("--force", is_flag=True, help="Replace a contract that is already there.")
def init(
    dataset: Path,
    output: Path,
    model: str | None,
    url: str | None,
    provider: str | None,
    api_key_env: str | None,
    question: str | None,
    kind: "DecisionType | None",
    labels: tuple[str, ...],
    inputs: tuple[str, ...],
    label_column: str | None,
    id_column: str | None,
    force: bool,
    option_columns: tuple[str, ...],
    expected_as: str | None,
    fixed: tuple[str, ...],
    header: bool | None,
    split: str | None,
) -> None:
    """Write a contract for the cases in a CSV, TSV, JSON, JSONL, Parquet or xlsx file."""
    from dataclasses import replace

    from decguard.contract import starter
    from decguard.dataset import Columns
    from decguard.dataset.columns import listing
    from decguard.dataset.guess import guess_layout
    from decguard.dataset.read import find_expected_as
    from fuzzcore.files import check_output, write_text
    from fuzzcore.text import plural, shell_command, visible

    check_output(output, [dataset])
    if output.exists() and not force:
        raise UserError(f"{output}: already exists; choose another with -o, or pass --force")
    settings = {
        "input": _one_or_several(inputs),
        "expected": label_column,
        "id": id_column,
        "options": _one_or_several(option_columns),
        "expected_as": expected_as,
        "header": header,
        "split": split,
    }
    given = Columns.model_validate({k: v for k, v in settings.items() if v is not None})
    with _advice_as_flags():
        has_labels = bool(labels) or kind in ("noul", "score")
        guess = guess_layout(dataset, given, fixed, has_labels=has_labels)
        if not guess.columns.options:
            if fixed or expected_as:
                raise UserError("--fixed-option and --expected-as need --option-column")
            labels = starter.name_codes(dataset, guess, labels)
        elif has_labels:
            raise UserError("--option-column goes with neither --label nor another --type")
        elif not expected_as and guess.columns.expected:
            way = find_expected_as(dataset, guess.columns, guess.fixed_options)
            guess.columns = guess.columns.model_copy(update={"expected_as": way})
        found = starter.survey(dataset, () if guess.columns.options else labels or None, guess)
    decision = starter.infer_decision(dataset, guess, found, labels, kind)
    decision = replace(decision, description=question)
    if model and not url and Path(model).is_dir():
        model = starter.relative_to(Path(model), output)
    backend = _backend(provider, model, url, api_key_env)
    text = starter.contract_text(
        decision, backend, starter.relative_to(dataset, output), guess, found
    )
    starter.verify(text, decision, output)
    write_text(output, text)
    choices = plural(len(decision.labels), "label")
    if sizes := sorted(found.option_counts):
        span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else str(sizes[0])
        choices = f"each with its own {span} options"
    counts = f"{plural(found.cases, 'case')}, {choices}"
    lines = [f"Wrote {output}: {counts} ({decision.type}), backend {backend['provider']}."]
    if found.first:
        lines += ["", *_case_lines(found.first, decision), ""]
    if guess.left_out:
        lines.append(f"Left out, so the model never sees them: {listing(guess.left_out)}.")
        lines.append("To choose the input yourself, pass --text-column for each of its columns.")
    lines += dict.fromkeys([*guess.notes, *found.notices])
    lines += _warnings(guess, found, decision)
    if backend["provider"] == "mock":
        lines.append("The mock is no model: pass --model google/flan-t5-small, or edit `backend`.")
    lines.append(f"Next: {shell_command('decguard', 'fuzz', output, '-o', 'report.json')}")
    echo("\n".join(map(visible, lines)))


def _one_or_several(names: tuple[str, ...]) -> str | tuple[str, ...] | None:
    return names[0] if len(names) == 1 else names or None


@contextmanager
def _advice_as_flags() -> Iterator[None]:
    """The reader advises settings of a contract, and there is none yet."""

    def flag(setting: re.Match[str]) -> str:
        name = _FLAGS.get(setting[1])
        return f"{name} {shlex.quote(setting[2])}" if name and setting[2] != "false" else setting[0]

    try:
        yield
    except UserError as error:
        message = str(error)
        for advice, flags in _OTHER_ADVICE.items():
            message = re.sub(advice, flags, message)
        message = re.sub(r"columns: \{(\w+): ([^{}]*)\}", flag, message)
        message = re.sub(r"columns\.(\w+)(?=:)", lambda at: _FLAGS.get(at[1], at[0]), message)
        raise UserError(message) from error


def _warnings(guess: "Guess", found: "Survey", decision: "Decision") -> Iterator[str]:
    from decguard.contract.starter import are_codes
    from decguard.dataset.columns import listing

    if found.first and "".join(found.first.options).upper() in ("AB", "ABC", "ABCD", "ABCDE"):
        yield (
            "Warning: these options are bare letters. If the input spells out what they stand "
            "for, reordering them moves nothing: give the options' own text instead."
        )
    if are_codes(decision.labels) and decision.type != "score" and not guess.is_record:
        codes = sorted(decision.labels, key=float)
        flags = " ".join(f"--label {code}=NAME" for code in codes[:6])
        yield (
            f"Warning: a prompted model cannot know what the labels {listing(codes)} mean. "
            f"Name each: --force {flags}{' ...' if len(codes) > 6 else ''}"
        )


def _case_lines(case: "Case", decision: "Decision") -> Iterator[str]:
    import json

    from decguard.backends.prompts import option_texts
    from fuzzcore.text import shorten

    def cut(text: str, width: int) -> str:
        rest = f" ({len(text):,} characters in all)" if len(text) > width else ""
        return shorten(text, width) + rest

    shown = decision.for_case(case)
    yield f"The first case ({case.id}), as the model gets it:"
    if isinstance(case.input, dict):
        fields = [
            f"{key}: {json.dumps(each, ensure_ascii=False)}" for key, each in case.input.items()
        ]
    else:
        fields = [case.input]
    options = option_texts(shown.labels, shown.option_descriptions)
    for title, texts, width in [("input", fields, 300), ("options", options, 100)]:
        for at, text in enumerate(texts[:_MOST_SHOWN]):
            yield f"  {'' if at else title:9}{cut(text, width)}"
        if len(texts) > _MOST_SHOWN:
            yield f"  {'':9}and {len(texts) - _MOST_SHOWN} more"
    yield f"Its right answer: {cut(case.expected or 'not given', 100)}"


def _backend(
    provider: str | None, model: str | None, url: str | None, api_key_env: str | None
) -> dict[str, str]:
    remote = url or api_key_env
    provider = provider or ("openai" if remote else "transformers" if model else "mock")
    if provider in ("transformers", "openai", "systemone") and not model:
        raise UserError(f"--model is required for the provider {provider}")
    if provider in ("http", "systemone") and not url:
        raise UserError(f"--url is required for the provider {provider}")
    key_setting = "api_key_env" if provider == "openai" else "bearer_token_env"
    settings = {"provider": provider, "model": model, "url": url, key_setting: api_key_env}
    return {name: value for name, value in settings.items() if value}
