"""How often players built on real people's responses reach each tier, at the standard profile's sizes.

HUMANBENCH_REFERENCE_DATA=FOLDER python benchmarks/tier_power.py [--seeds 10]

| People | Claim | Runs at Tier 0/1/2/3 | What blocked the others |
|---|---|---|---|
| Of other laboratories | `ultimatum` | 0/2/0/8 | Robustness not shown |
| | `prisoners_dilemma` | 0/2/8/0 | Cooperation by round; robustness not shown |
| | `trust` | 0/0/10/0 | Its ceiling |
| | `dictator` | 0/10/0/0 | Its ceiling |
| Of the anchors | `prisoners_dilemma` | 0/1/2/7 | Cooperation by round; robustness not shown |
| | `public_goods` | 0/2/0/8 | Robustness not shown |
| | `money_request` | 2/0/0/8 | The mechanism |

For this, the representation cells of `ultimatum` have 200 units, and those of `prisoners_dilemma` and `public_goods`
100. At the size of their other perturbed cells, these players showed robustness in 6, 3 and 1 runs of 10. We have no
people's responses for the other claims.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import real_people
from support.auditing import audit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    chosen = parser.parse_args()
    reference = Path(os.environ.get("HUMANBENCH_REFERENCE_DATA", ""))
    if not (reference / "human").is_dir():
        parser.error("set HUMANBENCH_REFERENCE_DATA to the folder that holds human/, since people's rows do not ship")

    for people, names in (
        (real_people.held_out_people, real_people.HELD_OUT),
        (real_people.anchored_people, real_people.ANCHORED),
    ):
        player = people(reference)
        for name in names:
            claims = [audit(player, name, seed=seed).claims[name] for seed in range(chosen.seeds)]
            tiers = "/".join(str(sum(claim.tier == tier for claim in claims)) for tier in range(4))
            print(f"{people.__name__}, {name}: {tiers} runs at tiers 0/1/2/3", flush=True)
            for blocker, runs in Counter(claim.blocked_by for claim in claims if claim.blocked_by).most_common():
                print(f"  {runs}: {blocker}")


if __name__ == "__main__":
    main()
