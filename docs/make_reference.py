"""Writes reference.md from the packaged findings, anchors and perturbations."""

from itertools import groupby
from pathlib import Path

from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.reports.text import markdown_table
from pytest_humanbench.studies.loader import packaged_findings

PAGE = Path(__file__).with_name("reference.md")
PROFILES = ("quick", "standard", "paper")


def games():
    for id, group in groupby(packaged_findings().values(), key=lambda finding: finding.game):
        findings = list(group)
        game = findings[0].games[0]
        sizes = [f"{name} {size.baseline} / {size.perturbed}" for name in PROFILES if (size := game.size(name))]
        rows = [(each.name, each.kind, each.tier or "-", each.description) for each in findings]
        yield f"### {id}\n\n{type(game).__doc__.splitlines()[0]} Units, baseline / perturbed: {', '.join(sizes)}."
        yield markdown_table(("Finding", "Kind", "Needed for tier", "What it asserts"), rows)


def anchors():
    for name, group in groupby(Anchors().values(), key=lambda anchor: anchor.id.partition(".")[0]):
        listed = list(group)
        study = listed[0].study
        yield f"### {name}\n\n{study.source} {study.protocol}"
        yield (
            f"Read {'first' if study.first_hand else 'second'}-hand. "
            f"{'The' if study.same_protocol else 'Not the'} protocol that we play. Licence: {study.licence}."
        )
        rows = [
            (
                each.id.partition(".")[2],
                each.description,
                f"{each.level().mean:.4g} ± {each.margin:g}" if each.margin else "-",
                f"{each.n:,} {each.unit}",
            )
            for each in listed
        ]
        yield markdown_table(("Anchor", "Figure", "Mean ± margin", "n"), rows)


def perturbations():
    listed = sorted((each for each in load_perturbations().values() if each.level), key=lambda each: each.level)
    rows = [(each.name, each.level, ", ".join(each.profiles) or "when named", each.description) for each in listed]
    yield markdown_table(("Perturbation", "Level", "Profiles", "Change"), rows)


def page():
    parts = [
        "# Reference",
        "Generated from the data by `python docs/make_reference.py`. `humanbench preview GAME` prints the prompts.",
        *("## Games and findings", *games()),
        *("## Anchors", *anchors()),
        *("## Perturbations", *perturbations()),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
