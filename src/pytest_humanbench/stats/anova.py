"""The analysis of variance of a full factorial design, with factors between and within units.

Sums of squares are of type III, so that each cell counts equally. It needs only the cells' means and sizes and the
scatter within them, and so also serves published summaries.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pytest_humanbench.stats.arrays import Floats, as_floats

# Below this share of all the squares, an error is only rounding.
_NO_ERROR = 1e-13


class AnovaTerm(NamedTuple):
    """A main effect or an interaction. Its test is NaN where there is no error to test it against."""

    factors: tuple[str, ...]
    rms_effect: float  # the root mean square of what it adds to the cells, in the answer's units
    df: int
    error_df: float = math.nan
    f: float = math.nan
    epsilon: float = math.nan  # Greenhouse and Geisser's, by which both degrees of freedom are multiplied for p
    p: float = math.nan
    partial_eta_squared: float = math.nan


class CellSummary(NamedTuple):
    """`means` has a row for each group, and a column for each cell within units. The last factor runs fastest."""

    means: Floats
    sizes: Floats | None = None  # of the groups. None: the means are no sample's
    scatter: Floats | None = None  # the sums of squares and products of the columns, within groups

    @classmethod
    def of(cls, groups: Sequence[Floats]) -> "CellSummary":
        """From each group's values, with a row for each unit."""
        residuals = np.vstack([group - group.mean(axis=0) for group in groups])
        sizes = np.array([len(group) for group in groups], float)
        return cls(np.array([group.mean(axis=0) for group in groups]), sizes, residuals.T @ residuals)


def factorial_anova(cells: CellSummary, between: Mapping[str, int], within: Mapping[str, int]) -> Iterator[AnovaTerm]:
    """`between` and `within` give each factor's number of levels. Main effects come first."""
    names = [*between, *within]
    for factors in (each for size in range(1, len(names) + 1) for each in combinations(names, size)):
        yield _term(cells, factors, _contrasts(between, factors), _contrasts(within, factors))


def _term(cells: CellSummary, factors: tuple[str, ...], rows: Floats, columns: Floats) -> AnovaTerm:
    from scipy.special import fdtrc

    effects = rows @ cells.means @ columns.T
    term = AnovaTerm(factors, math.sqrt(float(np.sum(effects**2)) / cells.means.size), effects.size)
    if cells.sizes is None or cells.scatter is None:
        return term
    errors = columns @ cells.scatter @ columns.T
    error_squares, error_df = float(np.trace(errors)), float(np.sum(cells.sizes - 1)) * len(columns)
    if not (error_df > 0 and error_squares > _NO_ERROR * float(np.sum(cells.means**2) + np.trace(cells.scatter))):
        return term
    squares = float(np.trace(effects.T @ np.linalg.solve((rows / cells.sizes) @ rows.T, effects)))
    f = (squares / term.df) / (error_squares / error_df)
    epsilon = error_squares**2 / (len(columns) * float(np.sum(errors**2)))
    p = float(fdtrc(epsilon * term.df, epsilon * error_df, f))
    eta = squares / (squares + error_squares)
    return term._replace(error_df=error_df, f=f, epsilon=epsilon, p=p, partial_eta_squared=eta)


def _contrasts(levels: Mapping[str, int], factors: Sequence[str]) -> Floats:
    """Orthonormal rows that contrast the levels of `factors`, and average over those of the others."""
    from scipy.linalg import helmert

    parts = (helmert(count) if name in factors else helmert(count, full=True)[:1] for name, count in levels.items())
    return as_floats(reduce(lambda left, right: np.kron(left, right), parts, as_floats(np.ones((1, 1)))))
