"""How often the 90% interval of likeness covers the truth, in 500 simulated batteries a row.

| Player | Likeness | Studies and families | Covered | Width |
|---|---|---|---|---|
| Like people | 106 | 64 and 9 | 80% | 4 |
| Like people | 106 | 16 and 2 | 58% | 5 |
| Half-size effects | 79 | 64 and 9 | 82% | 11 |
| Half-size effects | 79 | 16 and 2 | 57% | 11 |
| A weak model | 13 | 64 and 9 | 86% | 9 |
| A weak model | 13 | 16 and 2 | 82% | 16 |
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.likeness_simulation import PLAYERS, coverage

if __name__ == "__main__":
    print("| Player | Likeness | Studies and families | Covered | Width |\n|---|---|---|---|---|")
    for player in PLAYERS:
        for studies, families in ((64, 9), (16, 2)):
            covered, truth, width = coverage(player, studies, families, 500)
            print(f"| {player} | {truth:.0f} | {studies} and {families} | {covered:.0%} | {width:.0f} |", flush=True)
