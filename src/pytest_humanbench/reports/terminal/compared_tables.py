"""A comparison of two tables as text, as JSON and as a plot."""

import json
from collections.abc import Iterator
from math import nan

import msgspec
import numpy as np
from msgspec.structs import asdict

from pytest_humanbench.evidence.scales import number, p_text, span
from pytest_humanbench.findings.checks.tables import FORMAT, Change, ComparedCondition, ComparedTables
from pytest_humanbench.findings.checks.validity import FEWEST_VALID
from pytest_humanbench.reports import charts
from pytest_humanbench.reports.text import one_line, percent
from pytest_humanbench.tables.answers import Answers

_MOST_BINS = 21
_REASONS = {"not_applicable": " (people show no effect)", "not_replicated": " (over half of people's is needed)"}
_SPREADS = {
    None: "",
    "equivalent": "",
    "inconclusive": "; not shown to be between half and twice theirs",
    "different": "; not between half and twice theirs",
}


def comparison_json(comparison: ComparedTables, warnings: list[str]) -> str:
    """The figures as strict JSON. It is ASCII throughout, so that every locale and terminal passes it on as it is."""
    by_condition = comparison.deciding.condition is not None
    document = {
        "format": FORMAT,
        **asdict(comparison.deciding),
        "conditions": comparison.conditions if by_condition else [],
        "effects": comparison.effects,
        "warnings": warnings,
    }
    with_nans = json.dumps(msgspec.to_builtins(document))
    with_nulls = json.loads(with_nans, parse_constant=lambda _: None)
    return json.dumps(with_nulls, indent=1)


def comparison_text(comparison: ComparedTables) -> str:
    lines = [line for each in comparison.conditions for line in (*_condition(each), "")]
    for effect in comparison.effects:
        reason = _REASONS.get(effect.verdict, "")
        lines += [
            f"Effect of {effect.condition} against {effect.reference}: {effect.verdict}{reason}",
            f"  sample  {_change(effect.sample)}",
            f"  people  {_change(effect.humans)}",
            "",
        ]
    deciding = comparison.deciding
    within = f" (the worst condition: {deciding.condition})" if len(comparison.conditions) > 1 else ""
    return "\n".join(map(one_line, [*lines, f"Verdict: {deciding.verdict}{within}"]))


def _condition(each: ComparedCondition) -> Iterator[str]:
    if each.condition is not None:
        yield f"Condition {each.condition}"
    paths = " exact paths" if each.exact else ""
    yield f"Units: sample {each.units:,}{paths} ({percent(each.valid_share)} valid), people {each.human_units:,}"
    yield f"Mean: {each.verdict}"
    if each.estimate is None:
        yield f"  {FEWEST_VALID:.0%} of the sample must be valid. If some rows were never asked, filter them out."
        return
    low, high = (nan if end is None else end for end in each.interval)
    yield f"  sample {number(each.estimate)}, people {number(each.anchor)}"
    yield (
        f"  difference {number(each.estimate - each.anchor, signed=True)}, 90% interval "
        f"{span(low, high, signed=True)}, margin ±{number(each.margin)}"
    )
    yield f"  {each.outlook}"
    yield f"Distribution: {each.distribution_verdict}"
    yield (
        f"  Wasserstein distance {number(each.wasserstein)}, at least {number(each.wasserstein_low)}, "
        f"at most {number(each.wasserstein_bound)}, margin {number(each.distribution_margin)}"
    )
    yield (
        f"  noise floor {number(each.noise_floor)}: two samples of people of these sizes differ by that, "
        f"and by up to {number(each.noise_floor_high)}"
    )
    yield f"  SD of answers: sample {number(each.sd)}, people {number(each.human_sd)}{_SPREADS[each.spread_verdict]}"


def _change(change: Change) -> str:
    if change.exact:
        return f"{number(change.estimate, True)}, exact"
    paired = ", paired by unit" if change.paired else ""
    return f"{number(change.estimate, True)} {span(*change.interval, signed=True)}, {p_text(change.p_value)}{paired}"


def comparison_plot(
    comparison: ComparedTables, sample: Answers, humans: Answers, label: str, bounds: tuple[float, float]
) -> str:
    """Both distributions as an SVG or, for several conditions, each one's difference against the margin."""
    deciding = comparison.deciding
    title = f"{label}: mean {deciding.verdict}"
    if len(comparison.conditions) > 1:
        rows = list(map(_interval, comparison.conditions))
        return charts.intervals(title, rows, x_label="sample minus people, with its 90% interval")
    title += f", distribution {deciding.distribution_verdict}"
    low, high = bounds
    whole_steps = (high - low) % 1 == 0 and 1 < high - low < _MOST_BINS
    centres = np.linspace(low, high, int(high - low) + 1 if whole_steps else _MOST_BINS)
    series = {}
    for name, answers in (("people", humans), ("sample", sample)):
        shown = answers.only(answers.answered & answers.conditions.get(deciding.condition or "", True))
        bins = np.rint((shown.values - low) / (centres[1] - low)).astype(int)
        totals = np.bincount(bins, shown.probabilities, minlength=centres.size)
        series[name] = (totals / (totals.sum() or 1)).tolist()
    marks = {"people": deciding.anchor} | ({} if deciding.estimate is None else {"sample": deciding.estimate})
    means = {f"{name} (mean)": mean for name, mean in marks.items()}
    return charts.histograms(title, centres.tolist(), series, marks=means, x_label=label)


def _interval(each: ComparedCondition) -> charts.Interval:
    tones: dict[str, charts.Tone] = {"equivalent": "holds", "different": "misses"}
    gap = None if each.estimate is None else each.estimate - each.anchor
    tone = tones.get(each.verdict, "unsure")
    return charts.Interval(f"{each.condition}: {each.verdict}", gap, *each.interval, margin=each.margin, tone=tone)
