"""Cores of long inputs, and whether training on exported failures mends a Banking77 router.

It counts words and flips, so it needs no quiet machine. It needs scikit-learn in this environment.
"""

import json
import sys
from pathlib import Path
from statistics import median

from decguard import Report, load_contract, run_test
from decguard.backends.sklearn import SklearnBackend
from decguard.calls import Caller
from decguard.engine.plan import make_plan
from decguard.engine.run import execute
from decguard.engine.search import search
from decguard.report.export import Export
from fuzzcore.stream import Stream
from scripts.benchmarks.measure import Bench, row
from scripts.benchmarks.search import (
    Row,
    held_out_and_training,
    read_banking77,
    train_router,
    write_contract,
)

WORDS, TICKETS = 300, 60
BUDGET = 6000
MOCK = {"provider": "mock"}
FLIPS = {"max_flip_rate": 0}
EDITS = {"irrelevant_context": {**FLIPS, "pool": "gate"}, "typos": FLIPS}


def mending(bench: Bench) -> None:
    if bench.banking77 is None:
        print("mending: skipped, as --banking77 was not given", file=sys.stderr)
        return
    held_out, training = held_out_and_training(read_banking77(bench.banking77))
    router = _router(training, bench.folder / "before.joblib")
    print()
    _core_row(bench.folder, held_out, router)
    _retraining_rows(bench.folder, training, held_out, router)


def _router(rows: list[Row], path: Path) -> SklearnBackend:
    return SklearnBackend(f"sklearn:{train_router(rows, path)}")


def _core_row(folder: Path, questions: list[Row], router: SklearnBackend) -> None:
    """A ticket is questions of any intent, one after another."""
    stream, tickets = Stream(0, "tickets"), []
    for _ in range(TICKETS):
        words = " ".join(text for text, _ in stream.sample(questions, 60)).split()
        tickets.append(" ".join(words[:WORDS]))
    edits = {name: {**FLIPS, "samples": 8} for name in ("typos", "irrelevant_context")}
    path = write_contract(folder, questions, MOCK, edits)
    contract = json.loads(path.read_text()) | {"fuzz": {"shrink_input": True}}
    path.write_text(json.dumps(contract))
    dataset = folder / "tickets.jsonl"
    dataset.write_text("".join(json.dumps({"input": text}) + "\n" for text in tickets))
    sizes = []
    for seed in range(3):
        report = run_test(path, backend=router, mode="fuzz", dataset=dataset, seed=seed)
        sizes += [len(cause.core.original.split()) for cause in report.causes if cause.core]
    row(f"Cores of {WORDS}-word tickets", "Median words", "Most")
    row(*["---"] * 3)
    row(f"{len(sizes)} causes", f"{median(sizes):g}", f"{max(sizes)}")


def _retraining_rows(
    folder: Path, training: list[Row], held_out: list[Row], router: SklearnBackend
) -> None:
    contract = load_contract(write_contract(folder, training, MOCK, EDITS))
    plan = make_plan(
        contract, "search", backend=router, budget=BUDGET, pool="train", minimize=False
    )
    with Caller(router, contract.decision) as caller:
        failures = _exported(search(plan, caller), failing=True)
    plan = make_plan(contract, "fuzz", backend=router, pool="train", minimize=False)
    with Caller(router, contract.decision) as caller:
        drawn = Stream(0).sample(_exported(execute(plan, caller), failing=False), len(failures))
    routers = {
        "Nothing more": router,
        f"{len(drawn):,} random edits": _router(training + drawn, folder / "random.joblib"),
        f"{len(failures):,} failures": _router(training + failures, folder / "mended.joblib"),
    }
    gate = write_contract(folder, held_out, MOCK, EDITS)
    print()
    row("Also trained on", "Accuracy", *(f"`{name}` flips" for name in EDITS))
    row(*["---"] * (2 + len(EDITS)))
    for name, each in routers.items():
        report = run_test(gate, backend=each, mode="all", seed=1, minimize=False)
        flips = {each.property: each.flip_rate for each in report.properties.summaries}
        accuracy = report.metrics.classification.accuracy
        row(name, *(f"{share:.1%}" for share in (accuracy, *map(flips.get, EDITS))))


def _exported(report: Report, *, failing: bool) -> list[Row]:
    return [(each["input"], each["expected"]) for each in Export(report, failing=failing)]
