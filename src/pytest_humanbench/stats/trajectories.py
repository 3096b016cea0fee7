"""The distance between two sets of round-by-round paths."""

import math
import os
import sys
from collections.abc import Sequence
from types import ModuleType

import numpy as np

from pytest_humanbench.stats.arrays import is_usable

# POT imports every array library that is installed, which takes seconds, unless these are set.
_POT_SWITCHES = {
    "torch": "POT_BACKEND_DISABLE_PYTORCH",
    "jax": "POT_BACKEND_DISABLE_JAX",
    "cupy": "POT_BACKEND_DISABLE_CUPY",
    "tensorflow": "POT_BACKEND_DISABLE_TENSORFLOW",
}
_MOST_ITERATIONS = 100_000_000


def trajectory_distance(paths_a: Sequence[Sequence[float]], paths_b: Sequence[Sequence[float]]) -> float:
    """The least mean absolute difference a round over all ways of matching the paths of `a` with `b`.

    Unlike a distance for each round, it tells steady units from ones that swap places.
    """
    from scipy.spatial.distance import cdist

    lengths = {len(path) for paths in (paths_a, paths_b) for path in paths}
    if len(lengths) > 1:
        raise ValueError(f"paths must have equally many rounds, not {min(lengths)} to {max(lengths)}")
    a, b = np.asarray(paths_a, dtype=np.float64), np.asarray(paths_b, dtype=np.float64)
    if not (is_usable(a) and is_usable(b)):
        return math.nan
    distinct_a, counts_a = np.unique(a, axis=0, return_counts=True)
    distinct_b, counts_b = np.unique(b, axis=0, return_counts=True)
    costs = cdist(distinct_a, distinct_b, "cityblock") / a.shape[1]
    return float(_import_pot().emd2(counts_a / len(a), counts_b / len(b), costs, numItermax=_MOST_ITERATIONS))


def _import_pot() -> ModuleType:
    """POT, without the array libraries that this process has not imported already."""
    ours = [name for library, name in _POT_SWITCHES.items() if library not in sys.modules]
    ours = [name for name in ours if name not in os.environ]
    os.environ.update(dict.fromkeys(ours, "1"))
    try:
        import ot
    finally:
        for name in ours:
            os.environ.pop(name, None)
    pot: ModuleType = ot
    return pot
