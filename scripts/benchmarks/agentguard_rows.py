"""agentguard's fuzzer beside its release and AgentGuard 0.4.0."""

import json
import shutil
from statistics import median_low

from scripts.benchmarks.measure import ORIGINAL, Bench, Figure, Run

SAMPLES = 1000
ROUNDS = 7
# The original has 23 fixed variants, so only more trials keep it busy.
ORIGINAL_TRIALS = 200


def study(bench: Bench, run: Run, *options: object) -> Figure:
    """Runs a CPU second."""
    cost = run("agentguard", "benchmarks", "fuzz", "--output-dir", "study", *options)
    report = json.loads(next(bench.folder.glob("study/*/fuzz.json")).read_text(encoding="utf-8"))
    shutil.rmtree(bench.folder / "study")
    rate = len(report["runs"]) / cost.cpu_s
    return Figure(rate, f"{rate:,.0f}, of {report['total_variants']:,} variants")


def variants(bench: Bench) -> None:
    """The median of a few rounds, in which the versions take turns."""
    for samples in (SAMPLES, 10 * SAMPLES) if bench.tenfold else (SAMPLES,):
        rates: dict[str, list[Figure]] = {}
        for _ in range(ROUNDS if samples == SAMPLES else 1):
            for version, run in bench.versions.items():
                if version != ORIGINAL:
                    rate = study(bench, run, "--workspaces=failed", "--samples", samples)
                elif samples == SAMPLES:
                    rate = study(bench, run, "--trials", ORIGINAL_TRIALS)
                else:
                    continue
                rates.setdefault(version, []).append(rate)
        medians = {version: median_low(figures) for version, figures in rates.items()}
        work = f"agentguard variants a CPU second, `--samples {samples}`"
        bench.compare(work, medians, more_is_better=True)
