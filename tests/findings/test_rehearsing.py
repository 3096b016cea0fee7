"""Findings are tried on made-up answers before any call."""

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import pytest_humanbench as hb
from pytest_humanbench.findings.cases import Design
from pytest_humanbench.findings.declaration import findings_of
from pytest_humanbench.findings.rehearsing import rehearse_findings
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings
from support.answers import any_allowed
from support.fake_server import FakeServer
from support.players import MODEL, anchors
from support.running import options, run_pytest


@dataclass(frozen=True)
class Guess(hb.Game):
    id = "guess"
    explains: bool = False
    rounds: int = 1

    async def play(self, table):
        seat = table.seat("You have 10 points.")
        for _ in range(self.rounds):
            number = await seat.ask("number", "Which number?", hb.Amount(0, 10), stake=1)
        await seat.ask("side", "Which side?", hb.Choice(["heads", "tails"]))
        if number == 7 and table.rng.random() < 0.1:
            await seat.ask("luck", "How lucky do you feel?", hb.Amount(0, 10))
        if self.explains:
            await seat.ask("why", "Why? Begin with a number.", hb.Text())


def rehearse(*findings):
    design = Design.load(Settings(model=(MODEL,), profile="standard", root=str(Path(__file__).parent), units=40))
    rehearse_findings(design.cases(findings), anchors(), asyncio.run)


def rehearse_body(body, game=Guess()):
    def test_it(sample, anchors):
        body(sample, anchors)

    rehearse(*findings_of(hb.finding(game)(test_it)))


def above_zero(measure):
    hb.assert_above(measure, 0)


OTHER_OPTIONS = hb.Anchor(
    id="a.b", study=anchors()["berg1995.sent"].study, description="-", n=99, options=["heads", "edge"], counts=[9, 90]
)
MISTAKES = {
    "question": (lambda sample, _: above_zero(sample.answers("numbr")), "Did you mean 'number'"),
    "column": (lambda sample, _: above_zero(sample.answers("number", stak=1)), "Did you mean 'stake'"),
    "anchor": (lambda _, anchors: anchors["berg1995.snt"], "Did you mean 'berg1995.sent'"),
    "scale": (
        lambda sample, anchors: hb.assert_equivalent(sample.answers("number"), anchors["engel2011.kept"]),
        "runs from 0 to 10, but the anchor",
    ),
    "options": (
        lambda sample, _: hb.assert_same_distribution(sample.choices("side"), OTHER_OPTIONS),
        "has the option tails",
    ),
    "no mean": (lambda sample, _: above_zero(sample.choices("side")), "Take .share"),
    "exception": (lambda sample, _: sample.per_unit("x", lambda unit: unit.outcomes["won"]), "KeyError: 'won'"),
    "no assertion": (lambda sample, _: sample.answers("number"), "asserts nothing"),
}


@pytest.mark.parametrize(("body", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_names_the_line_the_finding_and_the_fix(body, message):
    with pytest.raises(hb.UsageError, match=rf"test_rehearsing.py:\d+: The finding guess.it .*{re.escape(message)}"):
        rehearse_body(body)


def number(unit):
    return unit.numbers("number")[0]


def first_number_in_text(unit):
    return int(re.search(r"\d+", unit.select("why")[0].value)[0])


def plain_assert(sample, _):
    assert sample.answers("number").mean > 10


SOUND = {
    "divides by an answer": (
        lambda sample, _: above_zero(sample.per_unit("x", lambda unit: 1 / number(unit))),
        Guess(),
    ),
    "needs many units": (lambda sample, _: hb.assert_above(sample.answers("number"), sample.units[35].number), Guess()),
    "a rare question": (lambda sample, _: above_zero(sample.answers("luck", by_design="not asked")), Guess()),
    "reads free text": (lambda sample, _: above_zero(sample.per_unit("x", first_number_in_text)), Guess(explains=True)),
    "a long game": (
        lambda sample, _: hb.assert_above(sample.answers("number"), number(sample.units[1])),
        Guess(False, 10**6),
    ),
    "a plain assert": (plain_assert, Guess()),
    "skips": (lambda *_: pytest.skip("not today"), Guess()),
}


@pytest.mark.parametrize(("body", "game"), SOUND.values(), ids=SOUND)
def test_a_sound_finding_is_not_refused_for_what_made_up_answers_lack(body, game):
    assert rehearse_body(body, game) is None


def test_the_packaged_findings_pass():
    """A run takes that for granted, unless the project replaces their anchors."""
    assert rehearse(*packaged_findings().values()) is None


STUDY = """
import pytest
from pytest_humanbench import assert_above, finding
from pytest_humanbench.games.social.dictator import Dictator

STATE = {}

@pytest.fixture
def least():
    return 0

@finding(Dictator())
def test_with_fixture(sample, least):
    assert_above(sample.answers("gift"), least)

@finding(Dictator())
@pytest.mark.skip
def test_skipped(sample):
    assert_above(sample.answers("not_written_yet"), 0)

@finding(Dictator())
def test_mistaken(sample):
    assert_above(sample.answers("gifts"), 0)
"""
PREPARED = """
@pytest.fixture(autouse=True)
def prepare():
    STATE["question"] = "gift"
"""


def test_under_pytest_a_mistake_costs_no_call_and_fixtures_are_left_alone(tmp_path):
    study = tmp_path / "test_gifts.py"
    with FakeServer(any_allowed) as server:
        arguments = options(server, units=10, perturbation="baseline")
        study.write_text(STUDY)
        refused = run_pytest(tmp_path, *arguments)
        assert (refused.code, server.requests) == (4, []), refused.output
        assert "test_gifts.py:23: The finding dictator.mistaken" in refused.output

        study.write_text(STUDY.replace('"gifts"', 'STATE["question"]') + PREPARED)
        run = run_pytest(tmp_path, *arguments)
    assert set(run.verdicts()) == {"dictator.with_fixture", "dictator.mistaken"}, run.output
