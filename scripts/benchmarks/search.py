"""`decguard search` beside `fuzz` and TextAttack, at equal calls, on Banking77.

It counts cases and calls, so it needs no quiet machine. It runs in the current environment, which
must have scikit-learn, PyTorch and transformers.
"""

import csv
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from decguard import Report, load_contract, run_test
from decguard.backends.base import Backend
from decguard.backends.sklearn import SklearnBackend
from decguard.calls import Caller
from decguard.engine.plan import make_plan
from decguard.engine.search import search as run_search
from scripts.benchmarks.measure import ROOT, Bench, row

SEEDS = range(3)
CASES_PER_INTENT = 12
TRANSFORMER = "google/flan-t5-small"
# Six intents, by names that a model which never saw the data can read.
INTENTS = {
    "card_arrival": "card delivery",
    "exchange_rate": "exchange rate",
    "request_refund": "refund",
    "terminate_account": "close account",
    "change_pin": "change PIN",
    "lost_or_stolen_phone": "lost phone",
}
TEXTATTACK = "textattack==0.3.11"
# Its own requirements take gigabytes. These are the ones that its greedy search uses.
TEXTATTACK_NEEDS = ("lru-dict", "more_itertools", "nltk", "pandas")
Row = tuple[str, str]


def search(bench: Bench) -> None:
    if bench.banking77 is None:
        print("search: skipped, as --banking77 was not given", file=sys.stderr)
        return
    texts = read_banking77(bench.banking77)
    print()
    row("Cases turned from right to wrong", "Calls", "The other", "`search`", "Ratio")
    row(*["---"] * 5)
    _router_rows(bench, texts)
    _transformer_row(bench.folder, texts)


def read_banking77(folder: Path) -> dict[str, list[str]]:
    """The questions of each intent."""
    texts = defaultdict(list)
    with (folder / "test.csv").open(encoding="utf-8", newline="") as file:
        for each in csv.DictReader(file):
            texts[each["category"]].append(each["text"])
    return texts


def held_out_and_training(texts: dict[str, list[str]]) -> tuple[list[Row], list[Row]]:
    def rows(part: slice) -> list[Row]:
        return [(text, intent) for intent, own in texts.items() for text in own[part]]

    return rows(slice(CASES_PER_INTENT)), rows(slice(CASES_PER_INTENT, None))


def _router_rows(bench: Bench, texts: dict[str, list[str]]) -> None:
    cases, rest = held_out_and_training(texts)
    router = train_router(rest, bench.folder / "router.joblib")
    backend = SklearnBackend(f"sklearn:{router}")
    for edits, words in ((1, "one typo"), (2, "two typos")):
        typos = {"typos": {"edits": edits, "samples": 1, "max_flip_rate": 0}}
        contract = write_contract(bench.folder, cases, {"provider": "mock"}, typos)
        _against_fuzz(f"Router, {words}: `fuzz`", contract, backend, len(cases) // 3, SEEDS)
        if bench.originals and edits == 1:
            calls, found = _run_textattack(bench.folder, router, edits)
            ours = _searched(contract, backend, calls, seed=0)
            _compare(f"Router, {words}: TextAttack", calls, found, ours)


def _transformer_row(folder: Path, texts: dict[str, list[str]]) -> None:
    cases = [(text, name) for intent, name in INTENTS.items() for text in texts[intent]]
    once = {"samples": 1, "max_flip_rate": 0}
    model = {"provider": "transformers", "model": TRANSFORMER}
    properties = {"option_order": once, "irrelevant_context": once}
    contract = write_contract(folder, cases, model, properties)
    title = f"{TRANSFORMER}, order and context: `fuzz`"
    _against_fuzz(title, contract, load_contract(contract).backend(), len(cases) // 3, SEEDS[:1])


def _against_fuzz(
    title: str, contract: Path, backend: Backend, beyond: int, seeds: Sequence[int]
) -> None:
    """`fuzz` draws for every case. Its figure is the mean of any `beyond` of those pairs."""
    theirs, ours = [], []
    for seed in seeds:
        report = run_test(contract, backend=backend, mode="fuzz", seed=seed, minimize=False)
        assert report.properties is not None
        theirs.append(len(_turned_wrong(report)) * beyond / len(report.properties.pairs))
        calls = len(report.results) + beyond
        ours.append(_searched(contract, backend, calls, seed))
    _compare(title, calls, mean(theirs), mean(ours))


def _searched(path: Path, backend: Backend, budget: int, seed: int) -> int:
    contract = load_contract(path)
    plan = make_plan(contract, "search", backend=backend, seed=seed, minimize=False, budget=budget)
    with Caller(backend, contract.decision) as caller:
        report = run_search(plan, caller)
    assert caller.counts.made <= budget
    return len(set(_turned_wrong(report)))


def _turned_wrong(report: Report) -> list[str]:
    """The case of each pair whose right answer became a wrong one."""
    return [
        case.case_id
        for case, pair in report.walk(failing=True)
        if (change := pair.comparison) and change.flipped
        if change.selected_before == case.expected
    ]


def _compare(title: str, calls: int, theirs: float, ours: float) -> None:
    ratio = f"{ours / theirs:.2f}×" if theirs else ""
    row(title, f"{calls:,}", f"{theirs:.1f}", f"{ours:.1f}", ratio)


def train_router(rows: list[Row], path: Path) -> Path:
    import joblib
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    router = make_pipeline(words, LogisticRegression(C=20, max_iter=200))
    joblib.dump(router.fit(*zip(*rows, strict=True)), path)
    return path


def write_contract(
    folder: Path, cases: list[Row], backend: dict[str, str], properties: dict[str, Any]
) -> Path:
    records = (
        {"id": f"q{number}", "input": text, "expected": label}
        for number, (text, label) in enumerate(cases)
    )
    (folder / "banking77.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    decision = {
        "name": "intent",
        "type": "choice",
        "description": "What is the message about?",
        "options": list(dict.fromkeys(label for _, label in cases)),
    }
    contract = {
        "schema_version": "0.1",
        "decision": decision,
        "backend": backend,
        "dataset": "banking77.jsonl",
        "properties": properties,
    }
    path = folder / "banking77.json"
    path.write_text(json.dumps(contract))
    return path


def _run_textattack(folder: Path, router: Path, edits: int) -> tuple[int, int]:
    """The calls that it made, the originals among them, and the cases that it turned wrong."""
    home = folder / "textattack"
    install = [sys.executable, "-m", "uv", "--quiet", "pip", "install", "--target", str(home)]
    subprocess.run([*install, *TEXTATTACK_NEEDS], check=True)
    subprocess.run([*install, "--no-deps", TEXTATTACK], check=True)
    # With these two files it downloads nothing. No stop word is spared, as none is by `typos`.
    for name in ("post_install_check_3", "corpora/stopwords/english"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    places = dict.fromkeys(("PYTHONPATH", "TA_CACHE_DIR", "NLTK_DATA"), str(home))
    arguments = [str(router), str(folder / "banking77.jsonl"), str(edits)]
    printed = subprocess.check_output(
        [sys.executable, "-m", "scripts.benchmarks.greedy_attack", *arguments],
        cwd=ROOT,
        env={**os.environ, **places},
    )
    calls, found = json.loads(printed.splitlines()[-1])
    return calls, found
