"""How often the questionnaires' sites pass, each held out in turn, and how often three mindless players do.

HUMANBENCH_REFERENCE_DATA=FOLDER python benchmarks/held_out_sites.py [--every N]

Each site of the 37 questionnaires that have many is judged by the study's own findings, against anchors and margins
made without it: 1,602 pairs of study and site.

| Passes | Findings | Sites | Uniform | The study's median answer | People with no effect |
|---|---|---|---|---|---|
| Levels, distributions, sizes and nulls | 198 | 90% | 42% | 23% | 54% |
| Those that are counted | 115 | 90% | 0% | 10% | 29% |
| Nulls alone | 7 | 91% | 100% | 100% | 100% |
| Directions | 36 | 95% | 3% | 0% | 0% |

A site has about 45 people a cell, so its gap from the others is mostly noise. The gap is multiplied by sqrt(tau² /
(tau² + its sampling variance)), and the site then plays as exact probabilities, with a standard error of 0.01 of the
range over 12 wordings. A model that hangs more on its wording passes less often.
"""

import argparse
import os
import sys
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from support.held_out_judgement import pass_rates

PLAYERS = ("sites", "uniform", "constant", "no effect")
FIGURES = ("level", "distribution", "effect_size", "null")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=1, help="hold out only every Nth site")
    rates = pass_rates(Path(os.environ["HUMANBENCH_REFERENCE_DATA"]), parser.parse_args().every)
    figures = [each for each in rates if each.kind in FIGURES]
    counted = [each for each in figures if each.counted is not False]
    parts = {
        "Levels, distributions, sizes and nulls": figures,
        "Those that are counted": counted,
        **{f"Counted: {kind}": [each for each in counted if each.kind == kind] for kind in FIGURES[:3]},
        "Nulls": [each for each in rates if each.kind == "null"],
        "Directions": [each for each in rates if each.kind == "effect"],
    }
    print(f"{len({each.game for each in rates})} studies\n\n| Passes | Findings | {' | '.join(PLAYERS)} |")
    for name, findings in parts.items():
        shares = (f"{fmean(rates[each][player] for each in findings):.1%}" for player in PLAYERS)
        print(f"| {name} | {len(findings)} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
