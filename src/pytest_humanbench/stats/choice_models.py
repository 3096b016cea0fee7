"""Regression of yes-or-no choices, reported beside our tests like those of `published`."""

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from pytest_humanbench.stats.arrays import ROUNDING, Floats, Values, as_floats, is_constant, is_usable
from pytest_humanbench.stats.published import Direction, Published, student_test

_METHOD = "probit, clustered errors"
_MOST_STEPS = 50


def probit(
    choices: Values, regressors: Mapping[str, Values], clusters: Sequence[Hashable], direction: Direction = "greater"
) -> Published:
    """The first regressor's coefficient, beside the others and a constant. Choices are 0 or 1."""
    y = as_floats(choices)
    x = np.column_stack([*map(as_floats, regressors.values()), np.ones(y.size)])
    codes = {label: code for code, label in enumerate(dict.fromkeys(clusters))}
    if problem := _unfit(y, x, len(codes)):
        return Published(_METHOD, problem=problem)

    from statsmodels.discrete.discrete_model import Probit

    groups = np.array([codes[label] for label in clusters])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # What they warn of is checked below.
        try:
            fit = Probit(y, x).fit(disp=False, maxiter=_MOST_STEPS, cov_type="cluster", cov_kwds={"groups": groups})
        except np.linalg.LinAlgError:
            return Published(_METHOD, problem="did not converge, because its equations are singular")
        estimate, error = float(fit.params[0]), float(fit.bse[0])
    if not fit.mle_retvals["converged"]:
        return Published(_METHOD, problem=f"did not converge in {_MOST_STEPS} steps")
    if not error > math.sqrt(ROUNDING):
        return Published(_METHOD, estimate, problem="all clusters agree exactly, so it has no error")
    return student_test(_METHOD, estimate, error, len(codes) - 1, direction)


def _unfit(y: Floats, x: Floats, clusters: int) -> str:
    """Why no probit should be fitted, or nothing."""
    if y.size <= x.shape[1] or clusters < 2 or not (is_usable(y) and is_usable(x)):
        return "there are too few values"
    if is_constant(y):
        return "every choice is the same"
    if np.linalg.matrix_rank(x) < x.shape[1]:
        return "a regressor is constant or follows from the others"
    if _separated(y, x):
        return "cannot converge, because the regressors predict some choices perfectly"
    return ""


def _separated(y: Floats, x: Floats) -> bool:
    """Whether the likelihood rises without end in some direction. An optimiser can stop there and claim success."""
    from scipy.optimize import linprog

    signed = np.unique(x * (2 * y - 1)[:, None], axis=0)
    best = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(signed)), bounds=(-1, 1))
    return bool(best.success and -best.fun > 1e-6)
