"""The release gate's rule: whether each loss is cleared, worse or undecided, from its change wording by wording.

A row is one loss of one study. Every array has the rows on its last axis, after any others.

A row is worse if its lower bound, at 0.25% / rows a look, is above 0.02, and so is the mean over ten studies or more
if its bound at 0.5% is above 0.005: at most 1% of runs are red if no loss truly grew by more. A row is cleared if its
upper bound, at 2.5% a look, is under 0.05: at most 5% are green if one grew by that much. The rates are approximate,
as those of t tests are, and a loss that comes from few wordings is cleared more often.

A sampled gap is pooled over wordings. It is neither worse nor cleared if its wordings, each alone, say otherwise.
"""

from dataclasses import dataclass
from math import ceil, inf
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.stats.arrays import Floats, as_floats

Flags: TypeAlias = NDArray[np.bool_]

WORSE_ABOVE, WORSE_TAIL = 0.02, 0.0025
CLEARED_UNDER, CLEARED_TAIL = 0.05, 0.025
BATTERY_ABOVE, BATTERY_TAIL, BATTERY_STUDIES = 0.005, 0.005, 10
GROSS = 0.2
GREEN_WORDINGS = 12
# A fault in this many of the units, on average, leaves no trace in 2.5% of samples.
UNSEEN_UNITS = 3.7


@dataclass(frozen=True)
class Look:
    """What one look shows of each row. Changes are shares of a scale, and positive is worse."""

    # On one more axis: by wording or, where there is one, by group of units. NaN where there is none.
    changes: Floats
    wordings: Floats | float
    people_variance: Floats | float = 0.0  # of the mean change, over resampled people
    units: Floats | float = inf  # sampled in each run
    sampling_error: Floats | float = 0.0  # of the mean change, from drawing those alone
    drift_high: Floats | float = inf  # an upper bound on how far the answers moved, which no change exceeds
    has_gross_part: Flags | bool = False  # the mean hides a gross change in one cell
    # As `changes`, for a pooled gap from people taken wording by wording after all. NaN where it was not.
    unpooled: Floats | None = None


@dataclass(frozen=True)
class Stakes:
    """How each row is judged."""

    tightness: Floats | float = 1.0  # multiplies its margins
    can_be_worse: Flags | bool = True  # drift cannot
    is_few_by_design: Flags | bool = False  # its few units are no reason to fail it


class Bounded(NamedTuple):
    change: Floats
    error: Floats
    known: Floats  # how many wordings or groups have a value
    low: Floats
    high: Floats


class RowStates(NamedTuple):
    """A row that is neither is undecided. The figures are those of the last look that it had."""

    is_cleared: Flags
    is_worse: Flags
    is_gross: Flags  # worse by its size, and not by its bound
    had_second_look: Flags
    worse_above: Floats
    figures: Bounded


def decide(first: Look, second: Look, stakes: Stakes | None = None) -> RowStates:
    """The second look holds the first's wordings too, and counts only for a row that the first did not clear."""
    stakes = stakes or Stakes()
    tail = WORSE_TAIL / first.changes.shape[-2]
    early, late = _bounded(first, tail), _bounded(second, tail)
    cleared_early = _is_cleared(first, early, stakes)
    goes_on = ~cleared_early & (late.known > early.known)
    last = Bounded(*(np.where(goes_on, after, before) for before, after in zip(early, late, strict=True)))
    is_cleared = cleared_early | (goes_on & _is_cleared(second, late, stakes))

    # One exact wording has no error to allow for, though bfloat16 alone moves its mean by up to 0.03.
    worse_above = np.where(early.known == 1, CLEARED_UNDER, WORSE_ABOVE) * stakes.tightness
    is_shown = (early.low > worse_above) | (last.low > worse_above)
    units = np.where(goes_on, second.units, first.units)
    noise = _gross_errors(units, tail, stakes) * np.where(goes_on, second.sampling_error, first.sampling_error)
    is_large = (last.change >= GROSS * as_floats(stakes.tightness)) & (last.change - noise > worse_above)
    is_closer = np.where(goes_on, is_closer_unpooled(second.unpooled), is_closer_unpooled(first.unpooled))
    is_worse = (is_shown | is_large) & stakes.can_be_worse & ~is_closer
    return RowStates(is_cleared & ~is_worse, is_worse, is_worse & ~is_shown, goes_on, worse_above, last)


def cleared_at(look: Look, stakes: Stakes | None = None) -> Flags:
    """Which rows a look clears. That does not depend on what other rows there are."""
    return _is_cleared(look, _bounded(look, WORSE_TAIL), stakes or Stakes())


def battery_mean(changes: Floats, people_variances: Floats) -> Bounded:
    """From the studies' first look. Each wording's mean over them is the unit, since they share parts of a wording."""
    variance = people_variances.mean(axis=-1) / changes.shape[-2]
    return bounds(known_mean(changes, axis=-2), BATTERY_TAIL, variance)


def shows_loss(changes: Floats | None) -> Flags:
    """Whether they speak against clearing their row on other grounds. That takes far less than failing it does."""
    return np.asarray(changes is not None and bounds(changes, CLEARED_TAIL).low > WORSE_ABOVE)


def is_closer_unpooled(changes: Floats | None, by: float = WORSE_ABOVE) -> Flags:
    """Pooling counts the differences between wordings as variety, so a model that sheds them seems to get worse."""
    return np.asarray(changes is not None and bounds(changes, CLEARED_TAIL).high < -by)


def bounds(changes: Floats, tail: float, other_variance: Floats | float = 0.0) -> Bounded:
    """Student's bounds on the mean over the last axis. A lone value has only the other variance."""
    count, mean = as_floats(np.isfinite(changes).sum(axis=-1)), known_mean(changes)
    squares = np.nansum((changes - mean[..., None]) ** 2, axis=-1)
    error = np.sqrt(squares / np.maximum(count * (count - 1), 1) + other_variance)
    reach = student(tail, count - 1) * error
    return Bounded(mean, error, count, mean - reach, mean + reach)


def known_mean(values: Floats, axis: int = -1) -> Floats:
    """The mean of those that are not NaN; NaN if all are."""
    is_known = values == values
    count = is_known.sum(axis=axis)
    return as_floats(np.where(is_known, values, 0).sum(axis=axis) / np.where(count > 0, count, np.nan))


def student(tail: float, freedom: Floats | float) -> Floats:
    """The quantile that leaves `tail` above it. Without a degree of freedom, the normal one."""
    from scipy.special import stdtrit

    freedoms = as_floats(np.where(as_floats(freedom) < 1, inf, freedom))
    distinct, places = np.unique(freedoms, return_inverse=True)
    return as_floats(-stdtrit(np.minimum(distinct, 1e9), tail)[places].reshape(freedoms.shape))


def times_needed(change: float, error: float, people_variance: float, rows: int, tightness: float) -> float:
    """By about what factor its wordings must grow to decide a row whose change stays. Infinite if none would."""
    to_clear = (CLEARED_UNDER * tightness - change) / float(student(CLEARED_TAIL, 47))
    to_fail = (change - WORSE_ABOVE * tightness) / float(student(WORSE_TAIL / rows, 47))
    room = max(to_clear, to_fail) ** 2 - people_variance
    return max(error**2 - people_variance, 0) / room if room > 0 else inf


def fewest_units(tightness: float) -> int:
    """That can clear a sampled row which did not change."""
    return ceil(UNSEEN_UNITS / (CLEARED_UNDER * tightness)) + 1


def _bounded(look: Look, tail: float) -> Bounded:
    found = bounds(look.changes, tail, look.people_variance)
    reach = np.maximum(student(CLEARED_TAIL, found.known - 1) * found.error, UNSEEN_UNITS / as_floats(look.units))
    # A few wordings of whole answers often agree by chance, which must not pass for certainty.
    least_error = np.where(found.known < GREEN_WORDINGS, look.sampling_error / 2, 0)
    low = found.change - student(tail, found.known - 1) * np.maximum(found.error, least_error)
    # One sampled unit tells nothing of its error.
    is_lone = (found.known == 1) & np.isfinite(look.units)
    return found._replace(low=np.where(is_lone, -inf, low), high=found.change + reach)


def _is_cleared(look: Look, figures: Bounded, stakes: Stakes) -> Flags:
    margin = CLEARED_UNDER * as_floats(stakes.tightness)
    has_wordings = np.minimum(look.wordings, figures.known) >= GREEN_WORDINGS
    is_low = (has_wordings & (figures.high < margin)) | (look.drift_high < margin)
    return np.asarray(is_low & ~np.asarray(look.has_gross_part) & ~shows_loss(look.unpooled))


def _gross_errors(units: Floats, tail: float, stakes: Stakes) -> Floats:
    """By how many sampling errors a gross change must stand out: fewer in a run so small that none could."""
    errors = student(tail, np.maximum(2 * units - 2, 1))
    return np.where(stakes.is_few_by_design, errors, np.minimum(errors, np.maximum(units - 2, 0)))
