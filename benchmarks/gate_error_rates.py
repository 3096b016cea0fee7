"""The release gate's error rates, speed and baseline size, on seeded synthetic releases.

python benchmarks/gate_error_rates.py exact|sampled|any_study|varied|rare|size

exact, sampled: 60 studies (tests/support/simulated_releases.py) through the gate's rule and its arithmetic, on arrays.
    A test shows that the whole gate, on measures, gives the same figures.
    The study that gets worse starts 0.15 of the range from people's mean.
any_study: that study is any. One that starts near people is harder to catch, since their own error then counts in full.
varied: retrained releases that are no worse, with every kind of loss, through the whole gate.
rare: how often a loss of 0.05 is cleared if it comes from few wordings.
size: the time and the baseline for 900 exact cells at 48 wordings.
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_humanbench.gate.baseline import make_baseline
from pytest_humanbench.gate.baseline_file import baseline_text
from pytest_humanbench.gate.gate import Gate
from pytest_humanbench.stats.gate import Look, decide
from support.gate_runs import compare, stored_run
from support.simulated_releases import KINDS, lights, varied_cases


def table(releases, kinds=KINDS, **size):
    for kind in kinds:
        shares = ", ".join(f"{light} {share:.1f}%" for light, share in lights(kind, releases, **size).items())
        print(f"{kind}: {shares} of {releases:,}", flush=True)


def exact(releases):
    table(releases or 1000)


def any_study(releases):
    for people in (100, 1000):
        print(f"{people:,} people a study")
        table(releases or 500, list(KINDS)[3:], bias=None, people=people)


def sampled(releases):
    for units in (8, 25):
        print(f"{12 * units} units a cell at the first look")
        table(releases or 200, units=units)


def varied(releases):
    for units in (None, 8):
        found = Counter(
            compare(*varied_cases(np.random.default_rng(number), units=units)).light
            for number in range(releases or 100)
        )
        print(f"{f'{12 * units} units a cell' if units else 'exact'}: {dict(found)}", flush=True)


def rare(releases):
    rng, size = np.random.default_rng(0), (releases or 10_000, 1, 48)
    for share in (0.1, 0.25):
        changes = rng.normal(0, 0.005, size) + (rng.random(size) < share) * 0.05 / share
        whole = Look(changes, 48)
        in_two, in_one = (decide(first, whole).is_cleared.mean() for first in (Look(changes[..., :12], 12), whole))
        print(f"{share:.0%} of wordings break: green {in_two:.1%}, or {in_one:.1%} in one look at all 48")


def size(_):
    before, after, anchors = varied_cases(np.random.default_rng(0), studies=225)
    before, after = stored_run(before), stored_run(after, 1)
    start = time.process_time()
    baseline = make_baseline(before)
    megabytes, saved = len(baseline_text(baseline)) / 1e6, time.process_time()
    report = Gate(baseline, "baseline.json", anchors).compare(after)
    print(f"{len(baseline.prompts)} cells: a baseline of {megabytes:.1f} MB in {saved - start:.1f} CPU seconds")
    print(f"{len(report.rows):,} rows gated in {time.process_time() - saved:.1f} CPU seconds")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exact, sampled, any_study, varied, rare, size)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--releases", type=int)
    chosen = parser.parse_args()
    parts[chosen.part](chosen.releases)
