"""How much of the grid's improvement 15 points find, on test models whose best setting is known.

Run it with `python benchmarks/tuning_search.py`. It needs the extra `tune`, and calls no model.

Measured over 10 seeds, the median share (and the lowest) of the grid winner's true improvement:

    best setting                   Bayesian      random
    temperature 1.7                99% (78%)     100% (84%)
    temperature 2.5, top-k 50      101% (96%)    99% (90%)
    temperature 3.5, min-p 0.1     98% (84%)     90% (81%)
"""

import sys
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.tuning.space import described
from support.sampled_model import KnownBest

SEEDS = range(10)
BEST = (
    Sampling(temperature=1.7),
    Sampling(temperature=2.5, top_k=50),
    Sampling(temperature=3.5, min_p=0.1),
)


def main():
    print("| Best setting | Bayesian: median | lowest | Random: median | lowest |\n|---|---|---|---|---|")
    for best in BEST:
        model, cells = KnownBest(best), [described(best)]
        grid = [model.improvement("grid", seed) for seed in SEEDS]
        for method in ("bayes", "random"):
            shares = [model.improvement(method, seed) / grid[seed] for seed in SEEDS]
            cells += [f"{median(shares):.0%}", f"{min(shares):.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
