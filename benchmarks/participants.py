"""The figures of docs/participants.md: subgroups and combined intervals on the Twin-2K-500 panel, and plans' power.

HUMANBENCH_REFERENCE_DATA=FOLDER python benchmarks/participants.py [subgroups] [combine] [plan] [--model NAME]

With --model, that model plays the population's 48 personas on two questions, in two wordings.
"""

import argparse
import os
import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

import pytest_humanbench as hb
from support.panel import QUESTIONS, answers_to, coverage, panel, predictors, write_policy_study
from support.planned_power import DESIGNS, planned, powers
from support.subgroup_players import split_verdicts

POLICIES = ("deportations", "carbon_tax")


def reference():
    return Path(os.environ["HUMANBENCH_REFERENCE_DATA"])


def subgroups(splits=50):
    """Half of the panel judges the other half, dealt over 12 wordings."""
    rng = np.random.default_rng(0)
    for question, (column, high, _) in QUESTIONS.items():
        for trait in ("party", "ideology", "age", "religion"):
            groups = np.array([person[trait] for person in panel(reference())])
            found = [split_verdicts(groups, answers_to(reference(), column), (1, high), rng) for _ in range(splits)]
            for player, aspect in found[0]:
                verdicts = Counter(each[player, aspect].verdict for each in found)
                print(f"{question} by {trait}, {player}, {aspect}: {dict(verdicts)}", flush=True)


def combine():
    """1,000 draws without replacement, against the whole panel's value."""
    for questions in (POLICIES[:1], POLICIES):
        columns = [answers_to(reference(), QUESTIONS[name][0]) for name in questions]
        predicted = [predictors(reference(), answers, 5) for answers in columns]
        for size in (25, 50, 100):
            for kind in predicted[0]:
                found = coverage([(own, each[kind]) for own, each in zip(columns, predicted, strict=True)], size, 4)
                print(f"{' minus '.join(questions)}, {size} people a condition, {kind}: {found}", flush=True)


def plan(runs=1000):
    with TemporaryDirectory() as folder:
        for name, design in DESIGNS.items():
            sizes = planned(design, Path(folder))
            stated = [f"{each:.1%}" for each in (sizes.power, sizes.people_power) if each]
            found = [f"{each:.1%}" for each in powers(design, sizes, runs)]
            print(f"{name}: {sizes.people} people, {sizes.units} units, stated {stated}, found {found}", flush=True)


def worth(model):
    with TemporaryDirectory() as folder, chdir(folder):
        studies = [write_policy_study(reference(), Path("studies"), name) for name in POLICIES]
        result = hb.run(*studies, model=model, perturbation="baseline", wordings=2)
        for study in studies:
            print(*worth_lines(result, study), sep="\n")


def worth_lines(result, study, samples=20, size=100):
    import pandas

    people = pandas.read_csv(study.with_suffix(".csv"))
    found = [
        hb.combine(result, people.sample(size, random_state=seed), study.stem).figures[0] for seed in range(samples)
    ]
    width = np.mean([(each.high - each.low) / (each.people_high - each.people_low) for each in found])
    yield f"{study.stem}: people {people.support.mean():.2f}, the model {found[0].model_mean:.2f}; width {width:.3f}"
    yield f"  worth, in {samples} samples of {size}: {sorted(each.worth for each in found)}"


if __name__ == "__main__":
    parts = {each.__name__: each for each in (subgroups, combine, plan)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--model")
    chosen = parser.parse_args()
    for part in chosen.parts or ([] if chosen.model else parts):
        parts[part]()
    if chosen.model:
        worth(chosen.model)
