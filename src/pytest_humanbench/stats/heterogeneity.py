"""How much models differ from each other on one figure."""

import math
from dataclasses import dataclass

import numpy as np

from pytest_humanbench.stats.arrays import ROUNDING, Values, is_usable, paired


@dataclass(frozen=True)
class Heterogeneity:
    sd: float
    """The SD of the models' means; NaN for fewer than two models."""
    i_squared: float | None
    """The share of their variance, from 0 to 1, beyond sampling. None if any standard error is zero."""


def between(means: Values, standard_errors: Values) -> Heterogeneity:
    """The spread of the models' means, and how much of it is more than sampling."""
    estimates, errors = paired(means, standard_errors)
    if estimates.size < 2 or not is_usable(estimates):
        return Heterogeneity(math.nan, None)
    sd = float((estimates - estimates[0]).std(ddof=1))
    # A constant answer's standard error often comes out as 1e-17, which would take all the weight.
    if not is_usable(errors) or errors.min() <= ROUNDING * np.abs(estimates).max():
        return Heterogeneity(sd, None)
    weights = errors**-2
    deviations = estimates - np.average(estimates, weights=weights)
    q = float(weights @ deviations**2)
    df = estimates.size - 1
    return Heterogeneity(sd, 1 - df / q if q > df else 0.0)
