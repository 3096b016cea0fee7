"""How often the findings themselves give the verdict that a plan states, at its sizes."""

from typing import NamedTuple

import numpy as np

import pytest_humanbench as hb
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.people.anchors import Anchor, HumanStudy
from support.kind_errors import verdict

_HEAD = 'format = 2\ntext = "It is {frame}."\n[factors.frame]\na = "new"\nb = "old"\n'
RATING = _HEAD + '[items.like]\nquestion = "How much do you like it?"\nrange = [1, 7]\n'
CHOICE = _HEAD + '[items.buy]\nquestion = "Do you buy it?"\noptions = ["yes", "no"]\n'
LEVEL = 'format = 2\n[items.like]\nquestion = "How much do you like it?"\nrange = [1, 7]\n'
_MADE_UP = HumanStudy("Made up", "A simulation", "none", True, "none", True)


class Design(NamedTuple):
    """People's answers are binomial: a share, or 1 plus the successes in six trials."""

    study: str
    means: tuple[float, ...]
    wording_sd: float
    aim: dict
    is_paired: bool = False

    @property
    def bounds(self):
        return (0, 1) if self.study is CHOICE else (1, 7)

    @property
    def sd(self):
        low, high = self.bounds
        variance = np.mean([(mean - low) * (high - mean) / (high - low) for mean in self.means])
        return float(np.sqrt(variance * (1 + self.is_paired)))

    def answers(self, rng, mean, size):
        low, high = self.bounds
        return low + rng.binomial(high - low, np.clip((mean - low) / (high - low), 0, 1), size).astype(float)


DESIGNS = {
    "a level within 0.6": Design(LEVEL, (4.0,), 0.6, {"margin": 0.6}),
    "a difference within 0.6": Design(RATING, (4.4, 3.6), 0.3, {"margin": 0.6}),
    "the same, at 95%": Design(RATING, (4.4, 3.6), 0.3, {"margin": 0.6, "power": 0.95}),
    "a paired difference within 0.8": Design(f'within = ["frame"]\n{RATING}', (4.4, 3.6), 0.3, {"margin": 0.8}, True),
    "a difference of shares within 0.2": Design(CHOICE, (0.6, 0.4), 0.05, {"margin": 0.2}),
    "an effect of 0.8": Design(RATING, (4.4, 3.6), 0.3, {"effect": 0.8}),
    "an effect of 0.4": Design(RATING, (4.2, 3.8), 0.1, {"effect": 0.4}),
    "a paired effect of 0.8": Design(f'within = ["frame"]\n{RATING}', (4.4, 3.6), 0.3, {"effect": 0.8}, True),
    "an effect on a share of 0.2": Design(CHOICE, (0.6, 0.4), 0.05, {"effect": 0.2}),
}


def planned(design, folder):
    (path := folder / "planned.toml").write_text(design.study, encoding="utf-8")
    return hb.plan(path, sd=design.sd, wording_sd=design.wording_sd, **design.aim)


def powers(design, plan, runs, seed=0, of_people=True):
    """How often the model's verdict holds; and for an effect, how often people's own does."""
    rng = np.random.default_rng(seed)
    return np.mean([_verdicts(design, plan, rng, of_people) for _ in range(runs)], axis=0).tolist()


def _verdicts(design, plan, rng, of_people):
    shifts = rng.normal(0, design.wording_sd, plan.wordings)
    each = plan.units // plan.wordings
    signs = (0.5, -0.5) if design.means[1:] else (1,)
    by_wording = [
        [design.answers(rng, mean + sign * shift, each) for shift in shifts]
        for mean, sign in zip(design.means, signs, strict=True)
    ]
    people = [design.answers(rng, mean, plan.people) for mean in design.means]
    model, theirs = _operand(design, by_wording), _operand(design, [[answers] for answers in people])
    anchors = _anchors(design, people)
    if "effect" in design.aim:
        if people[0].mean() <= people[1].mean():  # the finding would be refused
            return [False] * (1 + of_people)
        found = [verdict(hb.assert_above, model, 0, people=anchors)]
        found += [verdict(hb.assert_above, theirs, 0)] if of_people else []
        return [each == "replicated" for each in found]
    try:
        assertion = hb.assert_effect_size if design.means[1:] else hb.assert_equivalent
        given = {"margin": design.aim["margin"]} if design.means[1:] else {}
        return [verdict(assertion, model, *anchors, **given) == "equivalent"]
    except hb.UsageError:  # people's own figure came out less certain than the margin
        return [False]


def _operand(design, conditions):
    measures = []
    for place, blocks in enumerate(conditions):
        own = [Block(answers[:, None].tolist(), wording) for wording, answers in enumerate(blocks)]
        measures.append(Measure("cell" if design.is_paired else f"cell{place}", f"m{place}", "m", own, design.bounds))
    return measures[0] - measures[1] if measures[1:] else measures[0]


def _anchors(design, people):
    def anchor(place, answers):
        figures = {"mean": float(answers.mean()), "sd": float(answers.std(ddof=1))}
        figures = {"successes": int(answers.sum())} if design.study is CHOICE else figures
        return Anchor(
            id=f"made_up.{place}", study=_MADE_UP, description="x", n=answers.size, range=design.bounds,
            margin=design.aim.get("margin"), difference=design.is_paired, **figures,
        )  # fmt: skip

    return [anchor(place, each) for place, each in enumerate([people[0] - people[1]] if design.is_paired else people)]
