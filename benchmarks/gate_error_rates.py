"""The release gate's false alarms, power and speed, on seeded synthetic runs through the product's own gate.

python benchmarks/gate_error_rates.py false-alarms|power|speed
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_humanbench.cli import main as humanbench
from pytest_humanbench.gate.report import read_gate_report
from support.gate_runs import battery, failure_rate, stored_run

CHANGES = {
    "move": "mean moves 0.15 away, SD 0.2, anchor with rows",
    "collapse": "SD falls from 0.2 to 0.05, anchor with rows",
    "summary_move": "mean moves 0.15 away, SD 0.2, summary-only anchor",
    "summary_collapse": "SD falls from 0.2 to 0.05, summary-only anchor",
    "effect": "a within-unit effect of one SD vanishes",
    "between": "a between-arm effect of one SD vanishes",
    "sensitivity": "a perturbation newly shifts the mean by 0.15",
    "invalid": "unusable units rise from 2% to 20%",
    "human": "every level moves to people's (should pass)",
}


def speed():
    """600 cells of 100 units, from files to exit code."""
    with TemporaryDirectory() as temporary:
        folder, rng = Path(temporary), np.random.default_rng(0)
        for seed, name in enumerate(("old", "new")):
            stored_run(battery(rng, games=30, perturbations=16), seed, folder / name).save()
        humanbench(["accept", str(folder / "old"), str(folder / "baseline.json")])
        started, spent = time.perf_counter(), time.process_time()
        humanbench(["gate", str(folder / "baseline.json"), str(folder / "new")])
        times = f"{time.perf_counter() - started:.1f} s ({time.process_time() - spent:.1f} s of CPU)"
        print(f"{len(read_gate_report(folder / 'new').rows):,} comparisons in {times}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("false-alarms", "power", "speed"))
    parser.add_argument("--runs", type=int, help="default: 1,000 for false alarms, 100 for each kind of change")
    parser.add_argument("--first", type=int, default=0, help="the first run's number, to go on from an earlier piece")
    parser.add_argument("--units", type=int, default=100)
    parser.add_argument("--shuffles", type=int, default=9_999)
    chosen = parser.parse_args()
    if chosen.what == "speed":
        return speed()
    changes, runs = (CHANGES, 100) if chosen.what == "power" else ({None: "unchanged"}, 1_000)
    runs = chosen.runs or runs
    for seed, (change, words) in enumerate(changes.items()):
        failed = 0
        for done in range(0, runs, 100):
            piece, first = min(100, runs - done), chosen.first + done
            rate, rows = failure_rate(piece, change, seed + bool(change), chosen.shuffles, first, n=chosen.units)
            failed += round(rate * piece)
            print(f"{failed:,} of {done + piece:,} fail, with about {rows} comparisons each: {words}", flush=True)


if __name__ == "__main__":
    main()
