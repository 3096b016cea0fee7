"""The population `us_adults`: how many of the Twin-2K-500 panel have each combination of four traits."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from anchor_sources.reference import rows

FILE = "src/pytest_humanbench/games/data/us_adults.toml"
# A smaller count would come close to describing single people.
FEWEST = 10

_WITH_DEGREE = ("College graduate/some postgrad", "Postgraduate")
_HEAD = '''\
# Written by scripts/audit_anchors.py.
source = """The Twin-2K-500 panel: 2,058 US adults on Prolific, matched to the country on age, sex and ethnicity, and \\
on nothing else. Toubia, Gui, Peng, Merlau, Li and Chen 2025, Marketing Science 44(6), 1446-1455, \\
doi 10.1287/mksc.2025.0262."""
route = "Counted from a copy of the demographics in MikeDeng2002/Digital-Twin-Simulation at 8d3debfc."
licence = """CC BY 4.0, as stated on the data set's card. The data were changed: four columns were selected, \\
education was split at a four-year degree, independents were joined with other parties, and people were counted."""
country = "the United States"
traits = ["sex", "age", "education", "party"]
'''


def traits_of(person: Mapping[str, str]) -> tuple[str, str, str, str]:
    education = "college degree" if person["education"] in _WITH_DEGREE else "no college degree"
    party = person["party"] if person["party"] in ("Democrat", "Republican") else "Independent or other"
    return person["sex"].lower(), person["age"], education, party


def files(reference: Path) -> dict[str, str]:
    counts = Counter(map(traits_of, rows(reference, "judgement/twin2k/persons")))
    if min(counts.values()) < FEWEST:
        raise ValueError(f"A kind of person has under {FEWEST} members. Join some of the traits' values.")
    lines = [f"    [{list(kind)}, {count}],\n".replace("'", '"') for kind, count in sorted(counts.items())]
    return {FILE: f"{_HEAD}kinds = [\n{''.join(lines)}]\n"}
