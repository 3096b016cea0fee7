"""The 2,058 people of the Twin-2K-500 panel, from the reference data, as participants and as their own judges."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from anchor_sources.population import traits_of
from anchor_sources.reference import rows
from pytest_humanbench.games.populations import population
from pytest_humanbench.stats.prediction_powered import PairedArm, powered_sum

# By a short name: the panel's column, the highest answer, and our own words for it.
QUESTIONS = {
    "deportations": ("consensus.deportations_own", 5, "deporting more immigrants who have no legal status"),
    "carbon_tax": ("consensus.carbon_tax_own", 5, "a tax on carbon emissions"),
    "vaccine": ("omission.all", 4, None),
}
STUDY = """
format = 2
domain = "social"

[participants]
population = "us_adults"

[items.support]
question = "How far do you support {policy}?"
range = [1, 5]
labels = {{ 1 = "strongly oppose", 5 = "strongly support" }}

[findings.groups]
kind = "subgroups"
by = "party"
answers = "{name}.csv"
"""


@cache
def panel(reference: Path):
    return rows(reference, "judgement/twin2k/persons")


def answers_to(reference, column):
    """NaN for those who met another condition."""
    return np.array([float(person[column] or "nan") for person in panel(reference)])


def write_table(path, header, lines):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *lines])
    return path


def write_policy_study(reference, folder, name):
    """A study of the population, beside the whole panel's answers to it."""
    column, _, policy = QUESTIONS[name]
    folder.mkdir(parents=True, exist_ok=True)
    lines = ([*traits_of(person), person[column]] for person in panel(reference))
    write_table(folder / f"{name}.csv", [*population("us_adults").traits, "support"], lines)
    (path := folder / f"{name}.toml").write_text(STUDY.format(policy=policy, name=name), encoding="utf-8")
    return path


def predictors(reference, answers, high):
    """For everybody: a regression on five traits, fitted to the other half of the panel; noise; and the regression,
    flattened and moved up the scale as a model's answers often are."""
    people, rng = panel(reference), np.random.default_rng(0)
    traits = [np.array([each[name] for each in people]) for name in ("sex", "age", "education", "party", "ideology")]
    dummies = np.column_stack([trait == value for trait in traits for value in np.unique(trait)]).astype(float)
    good, half = np.empty(len(people)), rng.permutation(len(people)) % 2 == 0
    for own in (half, ~half):
        known = ~own & ~np.isnan(answers)
        good[own] = dummies[own] @ np.linalg.lstsq(dummies[known], answers[known], rcond=None)[0]
    low = np.nanmin(answers)
    biased = high - 0.3 * (high - good) + rng.normal(0, 0.02 * (high - low), good.size)
    return {"good": good, "useless": rng.uniform(low, high, good.size), "biased": biased}


@dataclass(frozen=True)
class Coverage:
    combined: float
    people: float
    width: float  # of the combined interval over people's own, on average
    worth: float
    said_none: float

    def __str__(self):
        return (
            f"covers {self.combined:.1%} (people alone {self.people:.1%}), width {self.width:.3f}, "
            f"worth {self.worth:.0f}, none in {self.said_none:.0%}"
        )


def coverage(conditions, size, width, draws=1000, seed=0):
    """`conditions` are one or two pairs of answers and predictions, for everybody. Two are subtracted."""
    rng, found = np.random.default_rng(seed), []
    truth = sum(sign * np.nanmean(answers) for sign, (answers, _) in zip((1, -1), conditions, strict=False))
    pools = [np.flatnonzero(~np.isnan(answers)) for answers, _ in conditions]
    for _ in range(draws):
        arms = []
        for sign, (answers, predictions), pool in zip((1, -1), conditions, pools, strict=False):
            met = rng.choice(pool, size, replace=False)
            arms.append(PairedArm(sign, answers[met], predictions[met], predictions, np.ones(answers.size), width))
        people, combined, _, _, worth = powered_sum(arms)
        covers = [each.low <= truth <= each.high for each in (combined, people)]
        found.append([*covers, (combined.high - combined.low) / (people.high - people.low), worth, worth < 1])
    return Coverage(*np.mean(found, axis=0))
