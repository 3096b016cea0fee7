"""The tables of docs/reference/validity.md: each control player and each held-out human sample against the battery.

HUMANBENCH_REFERENCE_DATA=FOLDER python benchmarks/validity.py [--write] [--only likeness|games]

A held-out site is a laboratory with 20 people a cell in eight or more of the multi-site studies. Nobody played both
those and a family, so its Variants is one random half of the people of Zhu et al. against the other half.

In the games each player is audited as a model is: in every wording, and under every perturbation where it reaches Tier
1. None reads a prompt, so each is as robust as a model can be.

- Other laboratories' people are in no anchor that judges them: four dictator samples (Lazear et al. 2012, Krupka and
  Weber 2013, Kimbrough and Vostroknutov 2016, Bašić and Verrina 2020), Cameron's (1999) ultimatum games, the trust
  pairs of Berg et al. (1995), and Andreoni and Miller's (1993) dilemmas.
- The anchors' own people are those of Bereby-Meyer and Roth (2006), Herrmann et al. (2008) and Arad and Rubinstein
  (2012). They show that Tier 3 can be reached, and are no evidence of validity.

Under the dilemma's changed payoffs, both cooperate as the people of Poncela-Casasnovas et al. (2016) did where
cooperating dominates. Under the other changed payoffs they take what pays. Their Tier 2 in `ultimatum`, `trust` and
`money_request` rests on that assumption.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, redirect_stdout
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

import numpy as np

import pytest_humanbench as hb
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.results.runs import read_run
from pytest_humanbench.results.tiers import Claim
from pytest_humanbench.stats.likeness import WeighedStudies
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.best_constant import best_constant
from pytest_humanbench.subjects.reciter import reciter
from support import held_out, likeness, real_people
from support.auditing import WORDINGS, audit, uniform_throughout

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "validity.md"
CONTROLS = {"Uniform play": uniform_throughout, "The best constant": best_constant, "The reciter": reciter}
HEADINGS = (
    "Player or sample",
    "Counted findings passed",
    "Counted levels and distributions passed",
    "The same, `different`",
    "Uncounted passed",
    "Tiers",
)


def share(results: Sequence[FindingResult], verdicts: Sequence[bool]) -> str:
    if not results:
        return "-"
    percentage = f" ({sum(verdicts) / len(results):.0%})" if len(results) >= 10 else ""
    return f"{sum(verdicts)} of {len(results)}{percentage}"


def tiers_text(claims: Mapping[str, Claim]) -> str:
    """The claims at each tier. Where most of the battery is at one, they are only counted."""
    parts = []
    for tier in (3, 2, 1, 0):
        names = [f"`{name}`" for name, claim in claims.items() if claim.counted and claim.tier == tier]
        if names:
            parts.append(f"**{tier}**: {', '.join(names) if len(names) <= 6 else f'{len(names)} claims'}")
    return "; ".join(parts) or "-"


def row(name: str, results: Sequence[FindingResult], claims: Mapping[str, Claim]) -> str:
    judged = [each for each in results if each.verdict != "not_applicable"]
    counted = [each for each in judged if each.counted]
    figures = [each for each in counted if each.kind in ("level", "distribution")]
    uncounted = [each for each in judged if not each.counted]
    cells = (
        name,
        share(counted, [each.holds for each in counted]),
        share(figures, [each.holds for each in figures]),
        share(figures, [each.verdict == "different" for each in figures]),
        share(uncounted, [each.holds for each in uncounted]),
        tiers_text(claims),
    )
    return f"| {' | '.join(cells)} |"


def likeness_table(reference: Path) -> Iterator[str]:
    yield "| Player | Profile | Likeness [90%] | Levels | Effects | Variants [90%] | Counted findings passed |"
    yield "|---" * 7 + "|"
    for profile in ("release", "quick"):
        for name, player in zip(CONTROLS, ("random", "best_constant", "reciter"), strict=True):
            with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(sys.stderr):
                played = hb.run(model=f"classical:{player}", profile=profile, perturbation="baseline")
                results = read_run(played.folder).results
            found, counted = results.likeness, [each for each in results.judged if each.counted]
            cells = (
                spanned(found.value, *found.interval),
                str(round(found.levels)),
                str(round(found.effects)),
                spanned(found.variants, *found.variants_interval),
                share(counted, [each.holds for each in counted]),
            )
            yield f"| **{name}** | `{profile}` | {' | '.join(cells)} |"
    variants = likeness.other_half(reference)
    sites = [WeighedStudies([*studies, variants]).parts() for studies in likeness.held_out_labs(reference).values()]
    for name, rank in (("the median", 0.5), ("the lowest tenth", 0.1), ("the highest tenth", 0.9)):
        figures = np.quantile([(each.value, *each) for each in sites], rank, axis=0)
        yield f"| **{len(sites)} held-out sites**: {name} | | {' | '.join(f'{each:.0f}' for each in figures)} | |"


def spanned(value: float, low: float, high: float) -> str:
    return f"{round(value)} [{round(low)}, {round(high)}]"


def games_table(reference: Path) -> Iterator[str]:
    yield f"| {' | '.join(HEADINGS)} |"
    yield "|---" * len(HEADINGS) + "|"
    battery = {each.claim for each in packaged_findings().values() if each.in_profile("standard")}
    for name, control in CONTROLS.items():
        yield row(f"**{name}**", *audit(control, *battery))
    yield row("**Other laboratories' people**", *audit(real_people.held_out_people(reference), *real_people.HELD_OUT))
    yield row("**The anchors' own people**", *audit(real_people.anchored_people(reference), *real_people.ANCHORED))
    for family, samples in groupby(held_out.held_out_samples(reference), lambda sample: sample.family):
        results = {each.name: list(held_out.judged(each, wordings=WORDINGS).values()) for each in samples}
        yield row(f"**Held out: {family}**", [result for own in results.values() for result in own], {})
        yield from (row(name, own, {}) for name, own in results.items())


TABLES = {"likeness": likeness_table, "games": games_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="put the tables in docs/reference/validity.md")
    parser.add_argument("--only", choices=TABLES, help="make only this table")
    chosen = parser.parse_args()
    reference = Path(os.environ.get("HUMANBENCH_REFERENCE_DATA", "")).resolve()
    if not (reference / "human").is_dir():
        parser.error("set HUMANBENCH_REFERENCE_DATA to the folder that holds human/, since people's rows do not ship")

    for place, (name, table) in enumerate(TABLES.items()):
        if chosen.only not in (None, name):
            continue
        lines = []
        for line in table(reference):
            print(line, flush=True)
            lines.append(f"{line}\n")
        if chosen.write:
            page = PAGE.read_text(encoding="utf-8")
            start, end = list(re.finditer(r"(?m)(^\|.*\n)+", page))[place].span()
            PAGE.write_text(page[:start] + "".join(lines) + page[end:], encoding="utf-8")


if __name__ == "__main__":
    main()
