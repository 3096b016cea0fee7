"""Average marginal component effects (Hainmueller, Hopkins and Yamamoto 2014), by least squares."""

from typing import NamedTuple

import numpy as np

from pytest_humanbench.stats.arrays import Floats
from pytest_humanbench.stats.wordings import Jackknife


class ComponentEffects(NamedTuple):
    """One of each for each column of levels. NaN where the rows cannot tell."""

    estimates: Floats
    errors: Floats
    df: int


def component_effects(outcomes: Floats, levels: Floats, clusters: Floats, few_clusters: bool) -> ComponentEffects:
    """`levels` has a row for each profile, and a column of 0 and 1 for each level but an attribute's first.

    Errors are clustered with Stata's correction. With `few_clusters`, where that is too small, by the jackknife.
    """
    from statsmodels.regression.linear_model import OLS

    design = np.column_stack([np.ones(len(outcomes)), levels])
    names, places = np.unique(clusters, return_inverse=True)
    unknown = np.full(levels.shape[1], np.nan)
    estimates = _fitted(outcomes, design)
    if len(names) < 2 or len(outcomes) <= design.shape[1] or np.isnan(estimates).any() or not np.ptp(outcomes):
        return ComponentEffects(estimates, unknown, len(names) - 1)
    if few_clusters:
        left_out = np.array([_fitted(outcomes[clusters != each], design[clusters != each]) for each in names])
        errors = (
            np.sqrt([Jackknife(0, each).variance for each in left_out.T]) if np.isfinite(left_out).all() else unknown
        )
    else:
        errors = OLS(outcomes, design).fit(cov_type="cluster", cov_kwds={"groups": places}).bse[1:]
    return ComponentEffects(estimates, errors, len(names) - 1)


def _fitted(outcomes: Floats, design: Floats) -> Floats:
    coefficients, _, rank, _ = np.linalg.lstsq(design, outcomes, rcond=None)
    return np.where(rank == design.shape[1], coefficients[1:], np.nan)
