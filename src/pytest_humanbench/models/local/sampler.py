"""Sampling settings applied to one row of logits."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Row: TypeAlias = NDArray[np.float32]

GREEDY_BELOW = 1e-5


class Sampler(NamedTuple):
    """Temperature, then top-k, top-p and min-p: the order of transformers. The defaults are neutral."""

    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0

    def weights(self, logits: Row) -> Row:
        """Each token's probability, up to a common factor."""
        if self.temperature < GREEDY_BELOW:
            greedy = np.zeros_like(logits)
            greedy[logits.argmax()] = 1
            return greedy
        weights: Row = np.exp((logits - logits.max()) * np.float32(1 / self.temperature))
        floor = max(self._lightest_kept(weights), self.min_p)  # the heaviest weight is 1
        if floor:
            weights *= weights >= floor
        return weights

    def draw(self, logits: Row, rng: np.random.Generator) -> int:
        """The index of one token."""
        # A race, since float noise moves the draw from a running sum over 50,000 tokens far more often.
        waits = rng.standard_exponential(len(logits))
        return int((self.weights(logits) / waits).argmax())

    def _lightest_kept(self, weights: Row) -> float:
        """The least weight that top-k and top-p keep; 0 if they cut nothing."""
        cut_by_count = 0 < self.top_k < len(weights)
        if cut_by_count:
            weights = np.partition(weights, -self.top_k)[-self.top_k :]
        if self.top_p == 1:
            return float(weights.min()) if cut_by_count else 0.0
        falling = np.sort(weights)[::-1]
        running = np.cumsum(falling, dtype=np.float64)
        last_kept = np.searchsorted(running, self.top_p * running[-1])
        return float(falling[last_kept])
