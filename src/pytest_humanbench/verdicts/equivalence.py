"""Assertions against an anchor: the level, and the whole distribution."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, combinations, islice
from statistics import fmean
from typing import Any

import numpy as np

from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.table import derive_seed
from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.stats import distance
from pytest_humanbench.stats.arrays import Floats, Units, Values, as_floats
from pytest_humanbench.stats.equivalence import (
    MeanInterval,
    difference,
    padded_interval,
    plain_tost,
    t_interval,
    three_way,
)
from pytest_humanbench.stats.sequential import LOOKS
from pytest_humanbench.stats.trajectories import trajectory_distance
from pytest_humanbench.verdicts.anchors import Anchor
from pytest_humanbench.verdicts.judging import current, describe, inconclusive, record, too_few_valid
from pytest_humanbench.verdicts.records import Check, Evidence, Verdict
from pytest_humanbench.verdicts.scales import Shares, number, span

_measures_only = ContextVar("measures_only", default=False)


@contextmanager
def measures_only() -> Iterator[None]:
    """For a caller that wants the evidence and no verdict: distributions are kept, and not resampled."""
    token = _measures_only.set(True)
    try:
        yield
    finally:
        _measures_only.reset(token)


def assert_equivalent(measure: Measure, anchor: Anchor) -> None:
    """The mean over units is within the anchor's margin of the human mean (three-way TOST)."""
    record(check_level(measure, anchor), Evidence("level", [measure], anchor.id))


def assert_same_distribution(measure: Measure, anchor: Anchor) -> None:
    """The pooled answers are within the anchor's Wasserstein-1 margin of the human ones."""
    if _measures_only.get():
        _check_scale(measure, anchor)
        inconclusive("distribution", measure.label, "not judged")
        current().evidence.append(Evidence("distribution", [measure], anchor.id))
        return
    check = check_distribution(measure, anchor)
    units, _ = _scaled(measure, anchor)
    draws = distance.score_draws(units, measure.valid_share, anchor.humans(), seed=derive_seed(measure.cell) % 2**32)
    record(check, Evidence("distribution", [measure], anchor.id, score_draws=[round(draw, 2) for draw in draws]))


def show_paths(paths: Measure, anchor: Anchor | None = None) -> None:
    """Keep `sample.paths(...)` for the report, with its distance from people's if the anchor has paths."""
    current().evidence.append(Evidence("path", [paths], anchor.id if anchor else None))
    if anchor and anchor.paths and paths.groups and len(paths.groups[0]) == len(anchor.paths[0]):
        row = {"paths": paths.label, "distance from people": trajectory_distance(paths.groups, anchor.paths)}
        describe("Trajectory distance", row, anchor.source)


def mean_interval(measure: Measure, bounds: tuple[float, float] | None, alpha: float = 0.05) -> MeanInterval:
    """In the answer's own units: padded where there are bounds, and Student's where there are none."""
    return _interval(_means(measure), bounds, alpha)


def _interval(means: Floats, bounds: tuple[float, float] | None, alpha: float) -> MeanInterval:
    if bounds is None:
        return t_interval(means, alpha)
    low, width = bounds[0], bounds[1] - bounds[0]
    shares = padded_interval(np.clip((means - low) / width, 0, 1), alpha)
    return MeanInterval(*(low + width * share for share in shares))


def look_alpha(measure: Measure) -> float:
    """Each look of an early-stopping run spends its own share of the 5%; the last look spends the rest."""
    return dict(LOOKS).get(len(measure.units), LOOKS[-1][1]) if current().sequential else 0.05


def check_level(measure: Measure, anchor: Anchor, *, refuse_imprecise: bool = True) -> Check:
    if anchor.margin is None:
        raise UsageError(f"The anchor {anchor.id} has no margin, so no level can be judged against it.")
    caution = anchor.check_precision() if refuse_imprecise else ""
    _check_scale(measure, anchor)
    alpha = look_alpha(measure)
    human, shares = anchor.level(alpha), Shares(anchor.range)
    if check := too_few_valid("level", measure):
        check.anchor, check.margin = shares.level(human.mean), shares.step(anchor.margin)
        check.anchor_id, check.range = anchor.id, anchor.range
        return check
    means = _means(measure)
    model = _interval(means, anchor.range, alpha)
    gap = difference(model, human)
    return Check(
        verdict=three_way(gap, anchor.margin),
        method="level",
        label=measure.label,
        anchor_id=anchor.id,
        estimate=shares.level(model.mean),
        anchor=shares.level(human.mean),
        interval=(shares.step(gap.low), shares.step(gap.high)),
        margin=shares.step(anchor.margin),
        units=len(means),
        valid_share=measure.valid_share,
        range=anchor.range,
        details={
            "model_interval": [shares.level(model.low), shares.level(model.high)],
            "human_interval": [shares.level(human.low), shares.level(human.high)],
            "sd": shares.step(_sd(means)) if means.size else None,
            "plain_verdict": plain_tost(means, human.mean, anchor.margin),
            "allowed_mass": measure.mean_allowed_mass,
            "source": anchor.source,
        },
        message=f"{measure.label}: model {number(model.mean)} {span(model.low, model.high)}, people "
        f"{number(human.mean)} ({anchor.source}); difference {span(gap.low, gap.high, signed=True)} against a "
        f"margin of ±{number(anchor.margin)}; n = {len(means):,}{caution and f'; {caution}'}",
    )


def check_distribution(measure: Measure, anchor: Anchor) -> Check:
    humans = anchor.humans()
    _check_scale(measure, anchor)
    margin = (anchor.distribution_margin or 0) / anchor.width
    (units, pooled), valid_share = _scaled(measure, anchor), measure.valid_share
    details: dict[str, Any] = {"score": distance.score(units, valid_share, humans), "source": anchor.source}
    if check := too_few_valid("distribution", measure):
        check.margin, check.anchor_id, check.range, check.details = margin, anchor.id, anchor.range, details
        return check
    apart = distance.wasserstein(pooled, humans)
    alpha = look_alpha(measure)
    bound = distance.upper_bound(units, humans, alpha=alpha)
    floor, mismatch = distance.noise_floor(units, humans), distance.mismatch(pooled, humans)
    verdict: Verdict = "equivalent"
    if not bound < margin:
        gap = difference(mean_interval(measure, anchor.range, alpha), anchor.level(alpha))
        level = three_way(gap, anchor.margin or margin * anchor.width)
        verdict = "different" if level == "different" else "inconclusive"
    details |= {
        "noise_floor": floor.mean,
        "noise_floor_high": floor.high,
        "mean_mismatch": mismatch.mean,
        "dispersion_mismatch": mismatch.dispersion,
        "model_mean": fmean(pooled.tolist()) if units else None,
        "model_sd": _sd(pooled) if units else None,
        "human_mean": humans.mean,
        "human_sd": humans.sd,
        "allowed_mass": measure.mean_allowed_mass,
    }
    sites = ""
    if len(anchor.site_means or ()) > 1:
        # The gap between two sites' means is a lower bound on the distance between them.
        gaps = [abs(a - b) / anchor.width for a, b in combinations(anchor.site_means or (), 2)]
        details["site_distance"] = fmean(gaps)
        sites = f", two sites at least {number(fmean(gaps))}"
    return Check(
        verdict=verdict,
        method="distribution",
        label=measure.label,
        anchor_id=anchor.id,
        estimate=Shares(None).step(apart),
        anchor=0.0,
        interval=(0.0, Shares(None).step(bound)),
        margin=margin,
        units=len(units),
        valid_share=valid_share,
        range=anchor.range,
        details=details,
        message=f"{measure.label}: distance from people {number(apart)} of the range, at most {number(bound)}, "
        f"against a margin of {number(margin)} ({anchor.source}); two samples of people differ by "
        f"{number(floor.mean)}{sites}; n = {len(units):,}",
    )


def _pooled(measure: Measure) -> Floats:
    return np.fromiter(chain.from_iterable(filter(None, measure.units)), np.float64)


def _means(measure: Measure) -> Floats:
    """`measure.means`, without a million means of one answer each."""
    pooled = _pooled(measure)
    return pooled if pooled.size == len(measure.groups) else as_floats(measure.means)


def _scaled(measure: Measure, anchor: Anchor) -> tuple[Units, Floats]:
    """The answers as shares of the anchor's range: by unit, and pooled."""
    pooled = (_pooled(measure) - (anchor.range[0] if anchor.range else 0)) / anchor.width
    flat, lengths = iter(pooled.tolist()), list(map(len, measure.groups))
    return list(zip(flat) if pooled.size == len(lengths) else (tuple(islice(flat, n)) for n in lengths)), pooled


def _sd(values: Values) -> float:
    # Measured from the first value, so that constant answers give exactly 0.
    return float((as_floats(values) - values[0]).std())


def _check_scale(measure: Measure, anchor: Anchor) -> None:
    """Points judged against shares would be a wrong verdict that looks right."""
    if anchor.range is None:
        return
    low, high = anchor.range
    values = _pooled(measure)
    if measure.bounds and measure.bounds != (low, high):
        found = measure.bounds
    elif values.size and not low <= values.min() <= values.max() <= high:
        found = values.min(), values.max()
    else:
        return
    raise UsageError(
        f"{measure.label} runs from {found[0]:g} to {found[1]:g}, but the anchor {anchor.id} from {low:g} to "
        f"{high:g}. Put both on one scale, for example with sample.per_unit."
    )
