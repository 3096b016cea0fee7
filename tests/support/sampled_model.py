"""A test model that is one row of logits, so that its answers under any sampling setting are known exactly."""

import asyncio

import numpy as np

from pytest_humanbench.games.table import derive_seed
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.stats.distance import Humans, wasserstein
from pytest_humanbench.tuning import space
from pytest_humanbench.tuning.search import Point, RunScore, best_point, search

ANSWERS = np.arange(101)
DEFAULT = Sampling(temperature=0.7)
# Drawn to 50 and to round numbers, like a real model. The last 400 tokens are no answer, and matter when it is hot.
LOGITS = np.concatenate([-np.abs(ANSWERS - 50) / np.where(ANSWERS < 50, 7, 3) + 2 * (ANSWERS % 10 == 0), [-14] * 400])


def probabilities(logits, setting):
    scaled = np.exp((logits - logits.max()) / setting.temperature)
    order = np.argsort(-scaled, kind="stable")
    ranked = scaled[order] / scaled.sum()
    kept = ranked >= (setting.min_p or 0) * ranked[0]
    kept &= np.cumsum(ranked) - ranked < (setting.top_p or 1)
    kept &= np.arange(ranked.size) < (setting.top_k or ranked.size)
    scaled[order[~kept]] = 0
    return scaled / scaled.sum()


class KnownBest:
    """People answer as the model does at `best`, where its true distance is therefore 0."""

    def __init__(self, best):
        self.people = self._answers(best)
        self.humans = Humans.from_frequencies(ANSWERS / 100, self.people, 1000)

    def _answers(self, setting):
        valid = probabilities(LOGITS, setting)[: ANSWERS.size]
        return valid / valid.sum()

    def true_distance(self, setting):
        return np.abs(np.cumsum(self._answers(setting) - self.people)).sum() / 100

    def run(self, setting, seed, units=100):
        """As in a real run: three attempts a unit, and too few valid under 80%."""
        rng = np.random.default_rng(seed)
        valid = rng.binomial(units, min(1, 1 - probabilities(LOGITS, setting)[ANSWERS.size :].sum() ** 3))
        answers = rng.choice(ANSWERS, valid, p=self._answers(setting))
        return RunScore(wasserstein(answers / 100, self.humans) if valid >= 0.8 * units else None, valid / units)

    def improvement(self, method, seed):
        """How much of the default's true distance the search's winner removes."""

        async def evaluate(setting):
            return Point(setting, [self.run(setting, derive_seed(seed, setting, run)) for run in range(3)])

        candidates = space.settings(space.GRID if method == "grid" else space.FINE)
        winner = best_point(asyncio.run(search(method, candidates, evaluate, 15, seed)))
        return self.true_distance(DEFAULT) - self.true_distance(winner.setting)
