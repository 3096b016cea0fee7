"""The tests that the papers themselves ran. They are reported beside ours, and never decide a direction."""

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.stats.arrays import ROUNDING, Floats, Units, Values, as_floats, is_constant, is_usable, paired

Direction: TypeAlias = Literal["greater", "less", "two-sided"]


@dataclass(frozen=True)
class Published:
    """A test's figures, or NaN and the `problem` that kept it from giving any."""

    method: str
    estimate: float = math.nan
    statistic: float = math.nan
    p_value: float = math.nan
    error: float = math.nan
    problem: str = ""

    def row(self) -> dict[str, str | float | None]:
        """The figures as a row of a table."""
        figures = {"estimate": self.estimate, "SE": self.error, "statistic": self.statistic, "p": self.p_value}
        known = {name: value if math.isfinite(value) else None for name, value in figures.items()}
        return {"test": f"{self.method}: {self.problem}" if self.problem else self.method, **known}


def t_test(values: Values, other: Values | float, direction: Direction = "greater") -> Published:
    """Student's t, of one sample against a number, or of two independent samples with pooled variance."""
    one_sample = isinstance(other, int | float)
    method = "one-sample t" if one_sample else "two-sample t"
    first, second = as_floats(values), as_floats([other] if isinstance(other, int | float) else other)
    if not (is_usable(first) and is_usable(second)):
        return Published(method, problem="there are no values")
    gap = float(first.mean() - second.mean())
    if is_constant(first) and is_constant(second):
        return Published(method, gap, problem="the values are constant")
    df = first.size + second.size - 2
    variance = (first.size * first.var() + second.size * second.var()) / df
    inverse_sizes = 1 / first.size if one_sample else 1 / first.size + 1 / second.size
    return student_test(method, gap, math.sqrt(variance * inverse_sizes), df, direction)


def mann_whitney(values: Values, other: Values, direction: Direction = "greater") -> Published:
    """The statistic is the first sample's U, and the estimate the difference in medians."""
    from scipy.stats import mannwhitneyu

    method = "Mann-Whitney"
    first, second = as_floats(values), as_floats(other)
    if not (is_usable(first) and is_usable(second)):
        return Published(method, problem="there are no values")
    if is_constant(np.concatenate([first, second])):
        return Published(method, 0.0, problem="the values are constant")
    found = mannwhitneyu(first, second, alternative=direction)
    return Published(method, float(np.median(first) - np.median(second)), float(found.statistic), float(found.pvalue))


def regression(
    outcome: Values,
    regressors: Mapping[str, Values],
    clusters: Sequence[Hashable] | None = None,
    direction: Direction = "greater",
) -> Published:
    """The first regressor's least-squares coefficient, beside the others and a constant.

    With `clusters`, one label an observation, the error allows for dependence within each.
    """
    method = "regression" if clusters is None else "regression, clustered errors"
    y = as_floats(outcome)
    x = np.column_stack([*map(as_floats, regressors.values()), np.ones(y.size)])
    if problem := _unfit(y, x):
        return Published(method, problem=problem)
    coefficients = np.linalg.lstsq(x, y, rcond=None)[0]
    estimate = float(coefficients[0])
    if _fits_exactly(y, x, coefficients):
        return Published(method, estimate, problem="the fit is exact, so it has no error")

    from statsmodels.regression.linear_model import OLS

    if clusters is None:
        error = float(OLS(y, x).fit().bse[0])
        return student_test(method, estimate, error, y.size - x.shape[1], direction)
    codes = {label: code for code, label in enumerate(dict.fromkeys(clusters))}
    if len(codes) < 2:
        return Published(method, estimate, problem="there is only one cluster")
    groups = np.array([codes[label] for label in clusters])
    fit = OLS(y, x).fit(cov_type="cluster", cov_kwds={"groups": groups})
    error = math.sqrt(max(0.0, fit.cov_params()[0, 0]))
    if error <= ROUNDING * y.std() / x[:, 0].std():
        return Published(method, estimate, problem="all clusters agree exactly, so it has no error")
    return student_test(method, estimate, error, len(codes) - 1, direction)


def _unfit(y: Floats, x: Floats) -> str:
    """Why no regression should be run. Least squares finds significant slopes in the rounding of constants."""
    if y.size <= x.shape[1] or not (is_usable(y) and is_usable(x)):
        return "there are too few values"
    if is_constant(y):
        return "the outcome is constant"
    if np.linalg.matrix_rank(x) < x.shape[1]:
        return "a regressor is constant or follows from the others"
    return ""


def _fits_exactly(y: Floats, x: Floats, coefficients: NDArray[np.floating[Any]]) -> bool:
    return bool(np.abs(y - x @ coefficients).max() <= ROUNDING * np.ptp(y))


def student_test(method: str, estimate: float, error: float, df: float, direction: Direction) -> Published:
    """The t test of an estimate against zero."""
    from scipy.special import stdtr

    t = estimate / error
    tails = {"greater": stdtr(df, -t), "less": stdtr(df, t), "two-sided": 2 * stdtr(df, -abs(t))}
    return Published(method, estimate, t, float(tails[direction]), error)


def smoothing_model(
    demands: Units, forecasts: Units, against: float = 0.0, direction: Direction = "greater"
) -> tuple[Published, list[float]]:
    """The weight on the last forecast error in the multilevel model of Kremer, Moritz and Siemsen (2011).

    Each forecaster's next change is regressed on her error, her forecast, and the last two changes in demand
    and in her forecasts. The constant and the weights on the error and on the last change in demand vary by
    forecaster. `forecasts[i][t]` was made for `demands[i][t]`.

    Also returns a pseudo-value for each forecaster, or none after a problem. Their mean is the estimate, and
    their standard error is its clustered one, so they can be judged like any other unit values.
    """
    method = "multilevel smoothing model"
    terms = [_smoothing_terms(*paired(*series)) for series in zip(demands, forecasts, strict=True)]
    if len(terms) < 2 or min(len(each) for each in terms) == 0:
        return Published(method, problem="it needs two forecasters with four forecasts each"), []
    stacked = np.vstack(terms)
    if problem := _unfit(stacked[:, 0], stacked[:, 1:]):
        return Published(method, problem=problem), []
    # One scale for all, which leaves the weights as they are and keeps the optimiser's steps sensible.
    stacked[:, :-1] = (stacked[:, :-1] - stacked[:, :-1].mean(axis=0)) / stacked[:, 1].std()
    y, x, varying = stacked[:, 0], stacked[:, 1:], stacked[:, [1, 2, -1]]
    coefficients = np.linalg.lstsq(x, y, rcond=None)[0]
    if _fits_exactly(y, x, coefficients):
        return Published(method, problem="the fit is exact, so it has no error"), []
    forecaster = np.repeat(np.arange(len(terms)), [len(each) for each in terms])
    fit = _fit_multilevel(y, x, varying, forecaster)
    if fit is None:
        return Published(method, problem="the fit did not converge"), []

    estimate = float(fit.fe_params[0])
    information = np.zeros((x.shape[1], x.shape[1]))
    scores = []
    for index in range(len(terms)):
        own = forecaster == index
        covariance = varying[own] @ fit.cov_re @ varying[own].T + fit.scale * np.eye(own.sum())
        weighted = np.linalg.solve(covariance, x[own]).T
        information += weighted @ x[own]
        scores.append(weighted @ (y[own] - x[own] @ fit.fe_params))
    inverse = np.linalg.inv(information)[0]
    test = student_test(method, estimate - against, math.sqrt(inverse[0]), len(terms) - 1, direction)
    pseudo_values = [estimate + len(terms) * float(inverse @ score) for score in scores]
    return replace(test, estimate=estimate), pseudo_values


def _smoothing_terms(demand: Floats, forecast: Floats) -> Floats:
    """A row a week: the next change in the forecast, then the regressors."""
    moves, changes = np.diff(forecast), np.diff(demand)
    next_move, error = moves[2:], (demand - forecast)[2:-1]
    last_changes, last_moves = [changes[1:-1], changes[:-2]], [moves[1:-1], moves[:-2]]
    return np.column_stack([next_move, error, *last_changes, *last_moves, forecast[2:-1], np.ones(next_move.size)])


def _fit_multilevel(y: Floats, x: Floats, varying: Floats, groups: NDArray[np.int_]) -> Any:
    """statsmodels' fit, or None unless it converged."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    with warnings.catch_warnings():
        # It warns whenever forecasters do not differ in some weight, which is a result and no failure.
        warnings.simplefilter("ignore")
        try:
            # The gradient methods stall, or stop well short of the maximum, when a variance is near zero.
            fit = MixedLM(y, x, groups, exog_re=varying).fit(method="powell")
        except np.linalg.LinAlgError:
            return None
    is_sound = fit.converged and is_usable(fit.fe_params) and math.isfinite(fit.llf) and fit.scale > 0
    return fit if is_sound else None
