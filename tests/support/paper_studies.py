"""Studies for the paper's tables, with made-up people."""

from random import Random

import pandas as pd

MIXED = """
format = 2
description = "Is a rent rise judged by its cause?"
text = "A {owner} raises a tenant's rent, {cause}."
within = ["cause"]

[factors.owner]
person = "retired teacher"
firm = "property company"

[factors.cause]
costs = "as repairs have become dearer"
demand = "as the tenant is unlikely to move"
whim = "for no reason"

[items.fair]
question = "How fair is this?"
range = [1, 7]
labels = { 1 = "very unfair", 7 = "very fair" }

[items.fine]
question = "How acceptable is this?"
range = [1, 7]
labels = { 1 = "not at all", 7 = "completely" }

[items.greedy]
question = "How greedy is this?"
range = [1, 7]
labels = { 1 = "not at all", 7 = "extremely" }
reverse = true

[scores]
approval = ["fair", "fine", "greedy"]

[findings.owner]
kind = "effect"
measure = "approval"
condition = { owner = "person", cause = "costs" }
above = { owner = "firm", cause = "costs" }

[findings.cause]
kind = "effect"
measure = "approval"
condition = { owner = "firm", cause = "costs" }
above = { owner = "firm", cause = "demand" }
"""

BETWEEN = """
format = 2
text = "A {owner} raises a tenant's rent, {cause}."

[factors.owner]
person = "retired teacher"
firm = "property company"

[factors.cause]
costs = "as repairs have become dearer"
demand = "as the tenant is unlikely to move"

[items.fair]
question = "How fair is this?"
range = [1, 3]
labels = { 1 = "unfair", 3 = "fair" }

[items.greedy]
question = "How greedy is this?"
range = [1, 3]
labels = { 1 = "not at all", 3 = "extremely" }
reverse = true

[scores]
approval = ["fair", "greedy"]

[findings.cause]
kind = "effect"
measure = "fair"
condition = "costs"
above = "demand"
"""

CONJOINT = """
format = 2

[trials]
each = 4
profiles = ["left", "right"]
profile = "A flat with {rooms} rooms, at {rent} a month"

[trials.attributes]
rooms = [2, 3, 4]
rent = { low = "$900", high = "$1,400" }

[items.choice]
question = "Which would you rent?"
options = { left = "{left}", right = "{right}" }

[findings.rent]
kind = "effect"
condition = { rent = "low" }
above = { rent = "high" }
"""


def mixed_people():
    """A row for each of 60 people and each cause."""
    rng, rows = Random(1), []
    for person in range(60):
        owner, own = ("person", "firm")[person % 2], 2 * rng.random()
        for cause, mean, spread in (("costs", 4, 1), ("demand", 2.5, 2), ("whim", 1 + person % 2, 4)):
            level = mean + own + (owner == "person") + spread * (rng.random() - 0.5)
            fair, fine, mild = (min(7, max(1, round(level + 3 * rng.random() - 1.5))) for _ in range(3))
            rows.append((f"p{person}", owner, cause, fair, fine, 8 - mild))
    return pd.DataFrame(rows, columns=["participant", "owner", "cause", "fair", "fine", "greedy"])


def between_people():
    """In cells of unequal sizes."""
    rng, rows = Random(2), []
    for _ in range(150):
        owner, cause = "person" if rng.random() < 0.35 else "firm", "costs" if rng.random() < 0.6 else "demand"
        level = 1 + 0.6 * (cause == "costs") + 0.4 * (owner == "person") + rng.random()
        fair, mild = (min(3, max(1, round(level + 1.5 * rng.random() - 0.75))) for _ in range(2))
        rows.append((owner, cause, fair, 4 - mild))
    return pd.DataFrame(rows, columns=["owner", "cause", "fair", "greedy"])


def conjoint_people():
    """A row for each of 40 people and each of their four choices."""
    rng, rows = Random(3), []
    for person in range(40):
        thrift = 3 * rng.random()
        for _ in range(4):
            flats = [(2 + int(3 * rng.random()), "low" if rng.random() < 0.5 else "high") for _ in range(2)]
            left, right = (0.5 * rooms + thrift * (rent == "low") + 3 * rng.random() for rooms, rent in flats)
            rows.append((f"p{person}", *flats[0], *flats[1], "left" if left > right else "right"))
    return pd.DataFrame(rows, columns=["participant", "left_rooms", "left_rent", "right_rooms", "right_rent", "choice"])
