"""Time the charts of a report of 70 studies: python benchmarks/charts.py [--charts 300] [--out DIR]

Times are of the CPU. With --out, one chart of each kind is written there, to be looked at.
"""

import argparse
import random
import time
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

from pytest_humanbench.reports import charts

TONES = ("holds", "misses", "unsure")
SIGNS = dict(zip(TONES, "✓✗?", strict=True))
draws = random.Random(0)


def shares(count):
    return [draws.random() / count for _ in range(count)]


def rows(count, **shading):
    for place in range(count):
        estimate, tone = draws.gauss(0, 1), draws.choice(TONES)
        label = f"{SIGNS[tone]} finding number {place}"
        yield charts.Interval(label, estimate, estimate - 0.5, estimate + 0.5, tone=tone, **shading)


def intervals(title):
    return charts.intervals(title, list(rows(4, margin=1)), x_label="in margins")


def histograms(title):
    return charts.histograms(title, range(0, 101, 10), {"People": shares(11), "model": shares(11)})


def lines(title):
    series = {name: list(enumerate(shares(10), 1)) for name in ("People", "model")}
    band = charts.Band("± 1 SD between groups", [(x, y - 0.02, y + 0.02) for x, y in series["People"]])
    return charts.lines(title, series, band=band, x_label="round", y_label="mean")


def bars(title):
    return charts.bars(title, [f"offer {place}" for place in range(6)], {"People": shares(6), "model": shares(6)})


def coefficients(title):
    return charts.coefficients(title, list(rows(12, expected=1)))


def letter_values(title):
    return charts.letter_values(title, {f"stage {place}": sorted(shares(65)) for place in range(4)})


def heat_map(title):
    studies, changes = [f"study {place}" for place in range(70)], [f"perturbation {place}" for place in range(16)]
    tones = {(study, change): draws.choice(TONES) for study in studies for change in changes}
    patches = {
        place: charts.Patch(f"{SIGNS[tone]} {draws.randint(-30, 30):+d}", tone, draws.random(), "what moved")
        for place, tone in tones.items()
    }
    return charts.heat_map(title, studies, changes, patches)


# A report has one heat map, and about this mix of the rest.
MIX = [*[intervals] * 5, *[histograms] * 4, *[lines] * 3, *[bars] * 3, coefficients, letter_values]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--charts", type=int, default=300)
    parser.add_argument("--out", type=Path)
    chosen = parser.parse_args()

    began = time.process_time()
    intervals("The first chart")
    print(f"The first chart, with the import of matplotlib: {time.process_time() - began:.2f} s")

    seconds, drawn = defaultdict(list), defaultdict(list)
    for number, draw in enumerate([heat_map, *islice(cycle(MIX), chosen.charts - 1)]):
        began = time.process_time()
        drawn[draw.__name__].append(draw(f"Study {number}: difference from people"))
        seconds[draw.__name__].append(time.process_time() - began)
    for kind, svgs in drawn.items():
        size = fmean(len(svg.encode()) for svg in svgs)
        print(f"{len(svgs):4} {kind:14}{1000 * fmean(seconds[kind]):6.0f} ms{size / 1000:7.1f} kB each")
        if chosen.out:
            chosen.out.mkdir(parents=True, exist_ok=True)
            (chosen.out / f"{kind}.svg").write_text(svgs[0], encoding="utf-8")
    print(f"{chosen.charts} charts: {sum(map(sum, seconds.values())):.1f} s")


if __name__ == "__main__":
    main()
