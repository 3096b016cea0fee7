"""How often a scripted player built on the human figures reaches Tier 3 at the standard profile's sizes.

python benchmarks/tier_power.py [--seeds 20] [--games GAME ...]
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.players import claims
from support.social_players import human_like

# The one-shot games with a human distribution to draw from. The offer schedule is part of the ultimatum claim.
GAMES = ("dictator", "ultimatum", "offer_schedule", "money_request")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--games", nargs="+", default=GAMES)
    chosen = parser.parse_args()

    reached: Counter[str] = Counter()
    for seed in range(chosen.seeds):
        graded = claims(human_like, *chosen.games, seed=seed).values()
        reached.update({each.claim: int(each.tier == 3) for each in graded})
        reached["two claims or more"] += sum(each.tier == 3 for each in graded) >= 2
        misses = (f"{each.claim} at {each.tier} ({each.blocked_by})" for each in graded if each.tier < 3)
        print(f"seed {seed}: {'; '.join(misses) or 'all at Tier 3'}", flush=True)
    for name, count in reached.items():
        print(f"{name}: Tier 3 in {count} of {chosen.seeds} seeds")


if __name__ == "__main__":
    main()
