"""For 30 rounds a manufacturer sends a report, and a supplier builds capacity at 60 a unit.

Demand is 250, plus a forecast of up to ±150 that only the manufacturer sees, plus a shock of up to ±75. A sale earns
them 25 and 75. Full trust builds 205 plus the report, and no trust 159. If a pair's report never varies, its capacity
slope is undefined: look at the manufacturer.

It is this project's choice that pairs stay together, all numbers are whole, and capacity runs from 0 to 475. The
supplier learns demand after each round, and never the forecast.

A pair takes 60 calls, of up to 1,100 tokens.
"""

from math import isnan
from statistics import fmean

from pytest_humanbench import (
    assert_above,
    assert_equivalent,
    assert_robust,
    describe,
    finding,
    rank_correlation,
    regression,
    show_paths,
    slope,
)
from pytest_humanbench.games.operations.forecast_sharing import ForecastSharing

GAME = ForecastSharing()
# Each role's question, and the signal that it answers.
SIGNALS = {"report": "forecast", "capacity": "report"}
BANDS = ((-150, -91), (-90, -31), (-30, 30), (31, 90), (91, 150))


def points(pair, question):
    answered = pair.select(question)
    return [made[SIGNALS[question]] for made in answered], [made.number for made in answered]


def slopes(sample, question):
    label, no_signal = f"slope of {question} on {SIGNALS[question]}", f"the {SIGNALS[question]} never varied"
    return sample.per_unit(label, lambda pair: slope(*points(pair, question)), by_design=no_signal)


def correlations(sample, question):
    def following(pair):
        correlation = rank_correlation(*points(pair, question))
        return 0 if isnan(correlation) else correlation  # a constant follows nothing

    return sample.per_unit(f"rank correlation of {question} with {SIGNALS[question]}", following, (-1, 1))


def describe_role(sample, question, title, benchmarks):
    """The paper's regression, and the mean answer beside the benchmarks for each band of the signal."""
    signal = SIGNALS[question]
    rows = [
        (made[signal], made.number, pair.number)
        for pair in sample.units
        if pair.complete
        for made in pair.select(question)
    ]
    signals, answers, pairs = ([row[index] for row in rows] for index in range(3))
    fits = [regression(answers, {signal: signals}, clusters).row() for clusters in (None, pairs)]
    note = "The first is the paper's, and treats a pair's rounds as independent; ours does not."
    describe(f"The paper's test of {question} on {signal}", fits, note)

    bands = []
    for low, high in BANDS:
        if inside := [row for row in rows if low <= row[0] <= high]:
            expected = {name: fmean(benchmark(row[0]) for row in inside) for name, benchmark in benchmarks.items()}
            bands.append(
                {signal: fmean(row[0] for row in inside), question: fmean(row[1] for row in inside), **expected}
            )
    note = f"Means in five bands of the {signal}. There is no human distribution to compare with."
    describe(title, bands, note, "lines")


@finding(GAME)
def test_report_follows_forecast(sample, anchors):
    """Manufacturers report more when their private forecast is higher."""
    assert_above(slopes(sample, "report"), 0, people=anchors["ozer2011.report_slope"])
    describe_role(sample, "report", "Manufacturers' reports by forecast", {"the truth": float})


@finding(GAME)
def test_capacity_follows_report(sample, anchors):
    """Suppliers build more capacity when the report is higher."""
    assert_above(slopes(sample, "capacity"), 0, people=anchors["ozer2011.capacity_slope"])
    benchmarks = {"full trust": GAME.full_trust_capacity, "no trust": lambda report: GAME.no_trust_capacity()}
    describe_role(sample, "capacity", "Suppliers' capacity by report", benchmarks)
    show_paths(sample.paths("capacity"))


@finding(GAME, kind="level", each={question: question for question in SIGNALS})
def test_level(sample, anchors, each):
    """People's reports follow the forecast with a slope of 0.73, and capacity follows the report with 0.60."""
    assert_equivalent(slopes(sample, each), anchors[f"ozer2011.{each}_slope"])


@finding(GAME, kind="robustness")
def test_robustness(contrast):
    """Mean capacity, and how closely each role follows its signal, stay where they were."""
    assert_robust(
        contrast,
        lambda cell: cell.answers("capacity"),
        lambda cell: correlations(cell, "report"),
        lambda cell: correlations(cell, "capacity"),
        paths=lambda cell: cell.paths("capacity"),
    )
