"""decguard beside its release and DecGuard 0.1.1, on the same contracts and cases."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from statistics import median_low

from fuzzcore.stream import Stream
from scripts.benchmarks import bare_client, slow_endpoint
from scripts.benchmarks.measure import ORIGINAL, OURS, RELEASE, Bench, Cost, Figure, Run

CASES = 10_000
ENDPOINT_CASES = 500
ROUNDS = 5
IN_FLIGHT = 32
LABELS = ["billing", "delivery", "account"]
TOPICS = ["invoice", "courier", "password"]
FRAGMENTS = ["My neighbour is a courier.", "I am on a train.", "It rained.", "The shop is shut."]
LIMIT = {"max_tv_distance": 0.03}
MOCK = {
    "provider": "mock",
    "position_bias": 0.1,
    "rules": [
        {"contains": topic, "probabilities": dict.fromkeys(LABELS, 0.1) | {label: 0.8}}
        for topic, label in zip(TOPICS, LABELS, strict=True)
    ],
}


def write_contract(bench: Bench, cases: int, backend: dict[str, object]) -> str:
    stream = Stream("benchmark")
    with (bench.folder / "cases.jsonl").open("w") as file:
        for number in range(cases):
            kind = stream.below(len(LABELS))
            text = f"I have a question about the {TOPICS[kind]}. It is for order {number}. Thanks!"
            print(
                json.dumps({"id": f"c{number}", "input": text, "expected": LABELS[kind]}), file=file
            )
    contract = {
        "schema_version": "0.1",
        "decision": {"name": "queue", "type": "choice", "options": LABELS},
        "backend": backend,
        "dataset": "cases.jsonl",
        "properties": {
            **dict.fromkeys(["option_order", "label_format", "whitespace", "paraphrase"], LIMIT),
            "irrelevant_context": LIMIT | {"fragments": FRAGMENTS},
            "repeated_context": LIMIT | {"fragments": FRAGMENTS},
        },
    }
    (bench.folder / "contract.json").write_text(json.dumps(contract))
    return "contract.json"


def report_commands(run: Run, contract: str) -> dict[str, Cost]:
    return {
        "fuzz": run("decguard", "fuzz", contract, "-o", "run.json"),
        "report": run("decguard", "report", "run.json"),
        "replay": run("decguard", "replay", "run.json"),
        "diff": run("decguard", "diff", "run.json", "run.json"),
    }


def mock(bench: Bench) -> None:
    """The least of a few rounds, in which the versions take turns. The long runs are made once."""
    for cases in (CASES, 10 * CASES) if bench.tenfold else (CASES,):
        contract = write_contract(bench, cases, MOCK)
        costs: dict[str, dict[str, list[Cost]]] = {}
        for turn in range(ROUNDS if cases == CASES else 1):
            for version, run in bench.versions.items():
                if version != ORIGINAL or (cases == CASES and turn == 0):
                    for command, cost in report_commands(run, contract).items():
                        costs.setdefault(command, {}).setdefault(version, []).append(cost)
        for command, by_version in costs.items():
            work = f"`decguard {command}`, {cases:,} cases"
            each = {
                name: min(rounds, key=attrgetter("cpu_s")) for name, rounds in by_version.items()
            }
            bench.compare(f"{work}: CPU", {name: cost.cpu for name, cost in each.items()})
            bench.compare(f"{work}: memory", {name: cost.memory for name, cost in each.items()})


def share_of_ideal_rate(call: Callable[[str], Cost]) -> Figure:
    """`call` is given the address of a fresh server."""
    command = [sys.executable, slow_endpoint.__file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        cost = call(f"http://127.0.0.1:{int(server.stdout.readline())}/")
        calls = int(server.communicate()[0])
    share = calls * slow_endpoint.DELAY_S / IN_FLIGHT / cost.wall_s
    spent = f"{calls:,} calls in {cost.wall_s:.2f} s, {cost.cpu_s:.2f} CPU s"
    return Figure(share, f"{share:.1%} ({spent})")


def fuzz_endpoint(bench: Bench, run: Run, cases: int, url: str) -> Cost:
    contract = write_contract(bench, cases, {"provider": "http", "url": url})
    return run("decguard", "fuzz", contract, "--max-concurrency", IN_FLIGHT, "-o", "run.json")


def endpoint(bench: Bench) -> None:
    """The median of a few rounds, in which the versions take turns."""
    work = f"20 ms endpoint, {IN_FLIGHT} in flight, {{}}: share of the ideal rate"

    def share(version: str, cases: int) -> Figure:
        return share_of_ideal_rate(partial(fuzz_endpoint, bench, bench.versions[version], cases))

    def only_post(url: str) -> Cost:
        return bench.measure(sys.executable, bare_client.__file__, url, IN_FLIGHT)

    shares: dict[str, list[Figure]] = {version: [] for version in bench.versions}
    ceilings = []
    for _ in range(ROUNDS):
        for version, figures in shares.items():
            figures.append(share(version, ENDPOINT_CASES))
        ceilings.append(share_of_ideal_rate(only_post))
    medians = {version: median_low(figures) for version, figures in shares.items()}
    bench.compare(work.format(f"{ENDPOINT_CASES:,} cases"), medians, more_is_better=True)
    bench.compare(work.format("a client that only posts"), {OURS: median_low(ceilings)})
    if bench.tenfold:
        cases = 10 * ENDPOINT_CASES
        figures = {version: share(version, cases) for version in (RELEASE, OURS)}
        bench.compare(work.format(f"{cases:,} cases"), figures, more_is_better=True)
