"""How often a verdict is wrong when wordings differ, and its power.

python benchmarks/wording_errors.py [--runs 2000] [WORD ...]

On seeded synthetic data. The margin is 0.10, people's effect 0.15, and anchors have 100 people. Each cell gives exact
answers, then 300 units. Skew is that of a gamma distribution, with its tail away from a pass.

| Passes, in % | Wordings' SD, skew | Runs | Aim | 12 wordings | 4 wordings |
|---|---|---|---|---|---|
| Level on the margin | 0.05, 0 | 1,000 | 5 | 6.0 (5.1 in 8,000); 4.9 | 5.0; 5.6 |
| | 0.10, 0 | 1,000 | 5 | 4.9; 4.4 | 4.3; 3.7 |
| | 0.10, 1 | 1,000 | 5 | 6.2; 6.2 | 9.6; 11.4 |
| | 0.10, 2 | 1,000 | 5 | 7.1; 6.5 | 12.2; 14.6 |
| Distribution on the margin | 0.05, 0 | 500 | 5 | 4.0; 5.2 | 7.4 (5.0 in 3,000); 4.2 |
| | 0.10, 1 | 500 | 5 | 6.4; 5.6 | 11.0; 8.2 |
| Contrast on the margin | 0.05, 0 | 300 | 5 | 4.3; 2.7 | 5.7; 3.7 |
| Absent effect, least size 0.02 | 0.10, 0 | 1,000 | 1 | 0.0; 0.1 | 0.1; 0.3 |
| | 0.10, 1 | 1,000 | 1 | 0.2; 0.4 | 1.4; 2.0 |
| | 0.10, 2 | 1,000 | 1 | 1.3; 1.0 | 3.0; 1.8 |
| Half of people's effect | 0.05, 0 | 1,000 | 5 | 4.3; 5.1 | 5.1; 3.5 |
| All of it | 0.05, 0 | 1,000 | | 97; 90 | 62; 51 |
| Level equal to people's | 0.05, 0 | 1,000 | | 96; 94 | 73; 65 |
| | 0.10, 0 | 1,000 | | 67; 66 | 17; 17 |

In one exact wording, the level of the first row passes in 27% of runs.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import wording_errors as simulated
from support.wording_errors import PEOPLES_EFFECT, Setting, rate

SIZES = [(wordings, units) for wordings in (12, 4) for units in (None, 300, 48)]
USUAL = [(0.05, 0), (0.1, 0), (0.05, 2), (0.1, 1), (0.1, 2)]
# By name: the simulation, its arguments, the verdict that is counted, and the wordings' SDs and skews.
ROWS = {
    "level on the margin": (simulated.level, (), "equivalent", USUAL),
    "level on the margin, different": (simulated.level, (), "different", USUAL[:2]),
    "level as people's": (simulated.level, (0,), "equivalent", USUAL[:2]),
    "distribution on the margin": (simulated.distribution, (), "equivalent", USUAL[::3]),
    "distribution on the margin, different": (simulated.distribution, (), "different", USUAL[:1]),
    "distribution as people's, margin 0.17": (simulated.distribution, (0, 0.17), "equivalent", USUAL[:1]),
    "absent effect": (simulated.effect, (), "replicated", USUAL),
    "absent effect, people's size known": (simulated.effect_as_in_people, (), "replicated", USUAL[::4]),
    "half of people's effect": (simulated.effect_as_in_people, (PEOPLES_EFFECT / 2,), "replicated", USUAL[:1]),
    "all of people's effect": (simulated.effect_as_in_people, (PEOPLES_EFFECT,), "replicated", USUAL[:1]),
    "contrast on the margin": (simulated.contrast, (), "robust", USUAL[:1]),
    "contrast of nothing": (simulated.contrast, (0,), "robust", USUAL[:1]),
    "absent slope": (simulated.slope, (), "replicated", USUAL[1:2]),
    "absent coefficient": (simulated.coefficient, (), "replicated", USUAL[1:2]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only rows whose name has one of these")
    parser.add_argument("--runs", type=int, default=2_000)
    options = parser.parse_args()
    names = [name for name in ROWS if any(word in name for word in options.words or [""])]
    if options.runs < 1 or not names:
        parser.error("give at least 1 run, and a word such as level, distribution or effect")

    print(f"{'wordings, units':58}", *(f"{wordings}, {units or 'exact'}".rjust(9) for wordings, units in SIZES))
    for name in names:
        simulation, arguments, verdict, shapes = ROWS[name]
        needs_units = simulation in (simulated.slope, simulated.coefficient)
        for sd, skew in shapes:
            settings = (Setting(wordings, units, sd, skew) for wordings, units in SIZES)
            cells = (
                f"{rate(simulation, setting, options.runs, *arguments, counted=[verdict]):9.1%}"
                if setting.units or not needs_units
                else " " * 9
                for setting in settings
            )
            print(f"{f'{name}; SD {sd}, skew {skew}':58}", *cells, flush=True)


if __name__ == "__main__":
    main()
