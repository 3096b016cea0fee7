"""A study of a population, made-up answers of people from it, and a model that knows what their parties think."""

import numpy as np
import pandas

from pytest_humanbench.games.populations import population

STUDY = """
format = 2
domain = "moral"
temperature = 1
text = "The government plans a {name} on carbon."

[participants]
population = "us_adults"

[factors.name]
tax = "tax"
fee = "fee"

[items.support]
question = "How far do you support it?"
range = [1, 5]

[findings.name]
kind = "effect"
condition = "fee"
above = "tax"

[findings.groups]
kind = "subgroups"
by = "party"
answers = "people.csv"
"""
MEANS = {"Democrat": 4.0, "Independent or other": 3.0, "Republican": 1.6}  # for a tax
FEE = 0.5
PANEL = population("us_adults")
TAX = float(np.average([MEANS[values[-1]] for values, _ in PANEL.kinds], weights=PANEL.counts))


def made_up_people(each, seed=0):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(len(PANEL.kinds), 2 * each, p=np.divide(PANEL.counts, sum(PANEL.counts)))
    people = pandas.DataFrame([PANEL.kinds[kind][0] for kind in kinds], columns=PANEL.traits)
    people["name"] = ["tax", "fee"] * each
    means = people.party.map(MEANS) + FEE * (people.name == "fee")
    return people.assign(support=1 + rng.binomial(4, (means - 1) / 4))


def knowing_model(prompt):
    """It halves the parties' differences, answers too high, and sees no difference between a tax and a fee."""
    party = next((name for name in MEANS if f"Party: {name}" in prompt), None)
    if party is None:
        return {"4": 1.0}
    high = (MEANS[party] - 1) / 4
    return {"5": high, "3": 1 - high}
