"""People's figures as they were found, in row 0, and as other samples of them might have been, in the other rows.

Draws are seeded by the anchor, so that losses which share people share their error.
"""

from collections.abc import Mapping, Sequence
from math import sqrt
from zlib import crc32

import numpy as np

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.comparisons import Tracks
from pytest_humanbench.gate.tallies import between, grid
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.people.margins import SIGNS
from pytest_humanbench.stats.arrays import Floats, as_floats

RESAMPLES = 64


class ResampledPeople:
    def __init__(self, anchors: Mapping[str, Anchor]) -> None:
        self._anchors = anchors
        self._distributions: dict[str, tuple[Floats, Floats]] = {}

    def anchor(self, id: str) -> Anchor:
        if id not in self._anchors:
            raise UsageError(f"The gate needs the anchor {id}. Put it in a file in the project's anchors/ folder.")
        return self._anchors[id]

    def mean(self, id: str) -> Floats:
        anchor = self.anchor(id)
        if anchor.successes is not None:
            mean = anchor.successes / anchor.n
        else:
            mean = anchor.moments()[0] if anchor.mean is None else anchor.mean
        return mean + (anchor.standard_error or 0) * standard_draws(id)

    def effect(self, ids: Sequence[str]) -> Floats:
        """One difference, a − b, or (a − b) − (c − d). Without anchors it is exactly 0."""
        return sum((sign * self.mean(id) for sign, id in zip(SIGNS, ids, strict=False)), np.zeros(RESAMPLES + 1))

    def sd(self, id: str, sd: float) -> Floats:
        return sd + sd / sqrt(2 * self.anchor(id).n) * standard_draws(f"{id} sd")

    def distribution(self, id: str) -> tuple[Floats, Floats]:
        """Their answers as shares of the range, and the share of people at each."""
        if id not in self._distributions:
            humans = self.anchor(id).humans()
            points = grid(humans.values)
            shares = on_points(humans.values, humans.weights[None], points)[0]
            self._distributions[id] = points, _drawn(id, shares, humans.effective_size)
        return self._distributions[id]

    def group(self, name: str, answers: Sequence[float], points: Floats) -> Floats:
        """The share of one group's people at each of `points`."""
        shares = on_points(as_floats(answers), np.full((1, len(answers)), 1 / len(answers)), points)[0]
        return _drawn(name, shares, len(answers))

    def options(self, id: str) -> Floats:
        anchor = self.anchor(id)
        return _drawn(id, as_floats(anchor.option_shares), anchor.n)

    def rates(self, name: str, rule: Tracks) -> Floats:
        """By problem."""
        rates = as_floats([rate for rate, _ in rule.people.values()])
        sizes = as_floats([size or np.inf for _, size in rule.people.values()])
        errors = _rng(name).standard_normal((RESAMPLES, rates.size)) * np.sqrt(rates * (1 - rates) / sizes)
        return np.vstack([rates, rates + errors])


def on_points(values: Floats, shares: Floats, points: Floats) -> Floats:
    """Rows of shares at `values`, moved to `points`."""
    below, upper = between(values, points)
    cells, size = (np.arange(len(shares))[:, None] * points.size + below).ravel(), len(shares) * points.size
    lower = np.bincount(cells, (shares * (1 - upper)).ravel(), size)
    return as_floats(lower + np.bincount(cells + 1, (shares * upper).ravel(), size)).reshape(len(shares), -1)


def _rng(name: str) -> np.random.Generator:
    return np.random.default_rng(crc32(name.encode()))


def standard_draws(name: str) -> Floats:
    """0, and then draws with a mean of 0 and an SD of 1."""
    draws = _rng(name).standard_normal(RESAMPLES)
    return np.concatenate([[0], (draws - draws.mean()) / draws.std(ddof=1)])


def _drawn(name: str, shares: Floats, size: int) -> Floats:
    return np.vstack([shares, _rng(name).multinomial(size, shares / shares.sum(), RESAMPLES) / size])
