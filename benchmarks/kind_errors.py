"""How often each kind of finding gives a wrong verdict, and its power. Exits with 1 if a rate is far above its aim.

python benchmarks/kind_errors.py [--runs 2000] [WORD ...]

In one wording, with 2,000 seeded runs each:

| Wrong verdict | Designs | Aim | Ours |
|---|---|---|---|
| Effect, interaction | Between, within, mixed, shares, correlated trials, a conjoint | 1% | 0.3% to 0.9% |
| Size equivalent; different | Between, within, mixed | 5% | 1.8% to 4.3%; 3.1% |
| Null equivalent | Between, within, one extreme unit in ten | 5% | 4.0% to 4.8% |
| Level; distribution equivalent | Over several cells | 5% | 3.8%; 3.5% |
| Options equivalent; different | Four and twelve | 5% | 0.7% to 4.5%; 0.1% |
| Tracking | No response; half of people's | 1%; 5% | 0.2%; 3.3% to 5.7% |

| A model like people holds | With | In |
|---|---|---|
| An effect of 0.4 SD; an interaction of 0.8 SD | 50 units in each of four cells | 72%; 74% |
| A size, at a margin of 0.10 | 100 units in each of four cells; 100 within | 96%; 75% |
| A null, at a third of an SD | 300 units in each of four cells | 88% |
| Four options, at 0.15 | 300 units, and 500 people | 96% |
| Tracking in 30 problems | 600 units and 50 people a problem | 99% |

With the word `family`, in 2,000 runs of 120 problems and 35 people each:

| The model's slope | Its wordings differ (SD) | Wordings | Should pass | Passes |
|---|---|---|---|---|
| 0 | In level, by 0.2 | 12 | 1% | 0.0% |
| 0.5 | Not at all; in level, by 0.15 | 12 | 5% | 3.5%; 0.1% |
| 0.5 | In slope, by 0.4 | 12; 4 | 5% | 4.7%; 5.7% |
| 0.5, sampled 10 times | In level by 0.1, and in slope by 0.3 | 12 | 5% | 3.5% |
| 1 | The same | 12; 4 | | 100%; 77% |
| 1, sampled 10 times | The same | 12 | | 97% |
"""

import argparse
import sys
from pathlib import Path

from scipy.stats import binom

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.kind_errors import SIMULATIONS, rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only simulations whose name has one of these")
    parser.add_argument("--runs", type=int, default=2_000)
    options = parser.parse_args()
    names = [name for name in SIMULATIONS if any(word in name for word in options.words or [""])]
    if options.runs < 1 or not names:
        parser.error("give at least 1 run, and a word such as effect, options or tracking")

    too_high = False
    for name in names:
        found, aim = rate(name, options.runs), SIMULATIONS[name].aim
        print(f"{name:60} {found:6.1%}  {'power' if aim is None else f'aim {aim:.0%}'}", flush=True)
        too_high |= aim is not None and found * options.runs > binom.ppf(0.9995, options.runs, aim)
    return int(too_high)


if __name__ == "__main__":
    sys.exit(main())
