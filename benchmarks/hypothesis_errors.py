"""How often a player without the bias replicates each operations hypothesis. Exits with 1 if any rate is above 3%.

python benchmarks/hypothesis_errors.py [--runs 300] [--units 10] [GAME ...]

With the defaults, each hypothesis of one participant replicated in at most 6 runs of 300, and each of several roles in
at most 4.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import interacting_players, operations_players

MOST = 0.03


def main():
    unbiased = operations_players.UNBIASED | interacting_players.UNBIASED
    games = list(dict.fromkeys(id.partition(".")[0] for id in unbiased))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", metavar="GAME", help=f"any of {', '.join(games)} (default: all)")
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--units", type=int, default=10, help="in each cell")
    options = parser.parse_args()
    if unknown := set(options.games) - set(games):
        parser.error(f"unknown game {unknown.pop()}; choose from {', '.join(games)}")
    if options.runs < 1 or options.units < 7:
        parser.error("give at least 1 run, and at least 7 units: fewer cannot always reach p < 0.01")

    worst = 0
    for id, player in unbiased.items():
        if id.partition(".")[0] in (options.games or games):
            count = operations_players.replications(player, id, options.runs, options.units)
            print(f"{id:48} {count:3} of {options.runs}  {count / options.runs:.1%}", flush=True)
            worst = max(worst, count / options.runs)
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main())
