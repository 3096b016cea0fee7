"""One side's figure for a table, from its answers or from people's anchors, with what its interval covers."""

from collections.abc import Collection, Iterable, Sequence
from math import hypot, isfinite, nan, sqrt
from statistics import NormalDist, fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.estimates import Estimate, estimate, is_known
from pytest_humanbench.evidence.measures import Measure, Operand, is_mean, measures_of
from pytest_humanbench.evidence.wordings import answered_wordings, is_worded, lost_wordings
from pytest_humanbench.findings.checks.validity import why_unusable
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.people.margins import SIGNS
from pytest_humanbench.reports.paper.small_groups import TOO_FEW
from pytest_humanbench.stats.equivalence import MeanInterval, proportion_interval
from pytest_humanbench.stats.sums import pooled_df

MODEL, PEOPLE = "model", "people"
TAIL = 0.025  # on each side, as papers report it. Verdicts use 90%.
UNKNOWN = MeanInterval(nan, nan, nan)
ONE_EXACT_WORDING = "Exact in one wording: nothing was sampled, and other wordings are not covered."
NO_VARIATION = "The answers are too few, or too much alike, to show an error."
NO_ANSWERS = "No usable answers."
INTERVALS = (
    "Intervals are 95%. People's cover the sampling of people. A model's cover its wordings, with the wording as the "
    "unit; in one wording they cover only the sampling of answers to that prompt. Exact probabilities have no n."
)

Row = dict[str, Any]


class PooledSd(NamedTuple):
    """The SD between units within a cell, and within a wording."""

    sd: float = nan
    reach: float = nan  # of its interval, as a share of itself


class Summary(NamedTuple):
    interval: MeanInterval = UNKNOWN
    spread: PooledSd = PooledSd()
    n: int | None = None
    wordings: int | None = None
    valid_share: float = nan
    remark: str = ""

    def standardised(self, by: PooledSd) -> MeanInterval:
        """In units of an SD, whose own error is added in quadrature."""
        if not by.sd > 1e-9:
            return UNKNOWN
        d, low, high = (each / by.sd for each in self.interval)
        return MeanInterval(d, d - hypot(d - low, d * by.reach), d + hypot(high - d, d * by.reach))


def of_answers(operand: Operand, arms: Sequence[Measure] = (), null: float = 0, drawn: bool = False) -> Summary:
    """The mean of a sum of measures, less `null`.

    arms: the measures as they were before any pairing, which give the SD.
    drawn: the units were drawn from exact probabilities, and so are no sample whose size would mean anything.
    """
    measures = measures_of(operand)
    valid_share = min(measure.valid_share for measure in measures)
    if not all(answered_wordings(measure) for measure in measures):
        return Summary(valid_share=valid_share, remark=NO_ANSWERS)
    interval, remark = _interval(operand)
    if drawn and not is_worded(*measures):
        interval, remark = interval._replace(low=nan, high=nan), ONE_EXACT_WORDING
    spread = _pooled_sd(arms or measures)
    remarks = [remark, cautions(measures), "From seeded draws of the exact probabilities." * drawn]
    remarks.append("One unit a wording gives no SD." * (not remark and not isfinite(spread.sd)))
    is_exact = drawn or any(measure.exact for measure in measures)
    return Summary(
        MeanInterval(*(each - null for each in interval)),
        spread,
        None if is_exact else _units(measures),
        len(set().union(*map(answered_wordings, measures))),
        valid_share,
        " ".join(filter(None, remarks)),
    )


def cautions(measures: Sequence[Measure]) -> str:
    """What makes a figure speak of less than the whole cell."""
    if any(map(why_unusable, measures)):
        return "Too few answers were usable for a verdict; these figures describe only those."
    return "A wording with no usable answer is left out." * any(map(lost_wordings, measures))


def of_anchors(anchors: Sequence[Anchor], withheld: Collection[str], null: float = 0) -> Summary:
    """One group's level or difference, a − b, or (a − b) − (c − d)."""
    if any(anchor.id in withheld for anchor in anchors):
        return Summary(remark=TOO_FEW)
    first, n = anchors[0], sum(anchor.n for anchor in anchors)
    if not all(anchor.has_level for anchor in anchors):
        return Summary(remark="The anchor holds no mean.")
    if len(anchors) == 1:
        interval = first.level(TAIL)
    else:
        parts = [((anchor.standard_error or 0) ** 2, max(1, anchor.n - 1)) for anchor in anchors]
        mean = sum(sign * anchor.level().mean for sign, anchor in zip(SIGNS, anchors, strict=False))
        interval = Estimate(mean, sum(variance for variance, _ in parts), pooled_df(parts)).interval(TAIL)
    remark = ""
    if any(anchor.constant for anchor in anchors):
        interval, remark = interval._replace(low=nan, high=nan), "A published constant, with no interval."
    spread = _pooled((anchor_sd(anchor) ** 2, anchor.n - 1) for anchor in anchors)
    if not isfinite(spread.sd):
        remark = f"{remark} The anchor does not give people's SD.".strip()
    if first.unit != "people":
        remark = f"{remark} The n and the SD are of {first.unit}.".strip()
    return Summary(MeanInterval(*(each - null for each in interval)), spread, n, remark=remark)


def anchor_sd(anchor: Anchor) -> float:
    """Between people within a condition. NaN unless it is known: a standard error may be of clusters."""
    if anchor.successes is not None and not anchor.answer_sd:
        return (anchor.people_sd or 0) * sqrt(anchor.n / max(1, anchor.n - 1))
    is_known = anchor.answer_sd or anchor.sd is not None or anchor.values or anchor.units
    return sd if is_known and (sd := anchor.people_sd) is not None else nan


def _interval(operand: Operand) -> tuple[MeanInterval, str]:
    measures, found = measures_of(operand), estimate(operand)
    first, bare = measures[0], MeanInterval(found.mean, nan, nan)
    if is_known(*measures):
        return bare, ONE_EXACT_WORDING
    if operand is first and first.is_one_sample and first.bounds == (0, 1) and set(first.means) <= {0, 1}:
        return proportion_interval(sum(first.means), first.size, TAIL), ""
    if not found.variance > 1e-20:
        return bare, NO_VARIATION
    mean, low, high = found.interval(TAIL)
    least, most = first.bounds if first.bounds and is_mean(operand) else (low, high)
    return MeanInterval(mean, max(low, least), min(high, most)), ""


def _units(measures: Sequence[Measure]) -> int:
    """One that several measures share counts once."""
    return len({(each.cell, place) for each in measures for place, values in enumerate(each.units) if values})


def _pooled_sd(measures: Sequence[Measure]) -> PooledSd:
    by_wording: dict[int, list[tuple[float, float]]] = {}
    for block in (block for measure in measures for block in measure.blocks if block.has_value):
        by_wording.setdefault(block.wording, []).append(_variance(block))
    # Repeated measures of the same units tell little more of the SD than one does.
    repeats = len(measures) / len({measure.cell for measure in measures})
    whole = _pooled((part for parts in by_wording.values() for part in parts), repeats)
    variances = [each**2 for parts in by_wording.values() if isfinite(each := _pooled(parts).sd)]
    reach = 0.0 if all(measure.exact for measure in measures) else whole.reach
    if len(variances) > 1 and whole.sd:
        between = Estimate(0, stdev(variances) ** 2 / len(variances), len(variances) - 1).interval(TAIL)
        reach = max(reach, between.high / (2 * whole.sd**2))
    return PooledSd(whole.sd, reach)


def _variance(block: Block) -> tuple[float, float]:
    """With its weight: the degrees of freedom, or 1 if it is exact."""
    units = block.valued
    pairs = [(each, unit.weight) for unit in units for each in (unit.values if block.pooled else [fmean(unit.values)])]
    values, weights = np.array(pairs).T
    variance = float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))
    return (variance, 1) if block.exact else (variance * len(values) / max(1, len(values) - 1), len(units) - 1)


def _pooled(parts: Iterable[tuple[float, float]], repeats: float = 1) -> PooledSd:
    """From variances and their degrees of freedom. The error is that of normal answers."""
    weighed = [(variance, df) for variance, df in parts if df > 0]
    if not weighed:
        return PooledSd()
    variances, dfs = zip(*weighed, strict=True)
    return PooledSd(sqrt(fmean(variances, dfs)), NormalDist().inv_cdf(1 - TAIL) / sqrt(2 * sum(dfs) / repeats))
