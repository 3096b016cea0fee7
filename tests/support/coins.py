"""A project of two tiny studies, and models that call their coins. No figure here describes real people."""

import random
import sys
from statistics import NormalDist

from pytest_humanbench.games.generator import ALL_WORDINGS
from support.scoring_server import ScoringServer

ANCHORS = """
format = 1

[study]
citation = "Made up"
source = "Made up for a test"
licence = "None"
first_hand = true
protocol = "None"
same_protocol = true

[anchors.heads]
description = "Share who call heads"
n = 10000
range = [0, 1]
mean = 0.3
sd = 0.46
margin = 0.1
"""

STUDY = f"""
from dataclasses import dataclass

import pytest_humanbench as hb


@dataclass(frozen=True)
class Penny(hb.Game):
    id = "penny"
    domain = "copper"

    async def play(self, table):
        seat = table.seat(f"Call the {{self.id}}.")
        await seat.ask("call", f"This is toss {{table.wording % {ALL_WORDINGS}}}. Heads?", hb.Amount(0, 1))


@dataclass(frozen=True)
class Dime(Penny):
    id = "dime"
    domain = "silver"


@hb.finding(Penny(), perturbed=False)
def test_penny(sample, anchors):
    hb.assert_equivalent(sample.answers("call"), anchors["coins.heads"])


@hb.finding(Dime(), perturbed=False)
def test_dime(sample, anchors):
    hb.assert_equivalent(sample.answers("call"), anchors["coins.heads"])
"""

# Each 12 wordings take these in some order: a mean of 0, and an SD of 1.
_SCORES = [NormalDist().inv_cdf((place + 0.5) / 12) / 0.99 for place in range(12)]


def write_project(folder, study=STUDY):
    for path, text in (("anchors/coins.toml", ANCHORS), ("studies/test_coins.py", study)):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)


def forget_studies():
    """pytest in this process would take another test's project, which it has imported, for this one's."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "studies"]:
        del sys.modules[name]


def toss_of(prompt):
    return int(prompt.partition("This is toss ")[2].partition(".")[0])


def caller(shift=0.0, wording_sd=0.0, marked=lambda prompt: "penny" in prompt):
    """A server whose model calls heads half the time. On `marked` prompts it does so `shift` more, give or take."""

    def chances(prompt):
        lap, place = divmod(toss_of(prompt), 12)
        score = random.Random(lap).sample(_SCORES, 12)[place]
        heads = 0.5 + (shift + wording_sd * score if marked(prompt) else 0)
        return {"1": heads, "0": 1 - heads}

    return ScoringServer(chances, ignores_sampling=True)
