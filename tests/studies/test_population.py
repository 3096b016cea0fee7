"""Participants who are drawn from a population, in a study and in a run."""

import asyncio
import os
from collections import Counter
from pathlib import Path

import pytest

from anchor_sources import population as source
from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.populations import population
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.games.table import Table
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.subjects.prompted import PromptedSubject, Prompter
from support.exact_players import Exact
from support.players import MODEL, play, uniform
from support.running import ROOT
from support.study_files import TICKETS, requests_of, study_of

STUDY = """
format = 2
[participants]
population = "us_adults"
[items.agree]
question = "Do you agree?"
options = ["yes", "no"]
option_order = "counterbalanced"
"""
PERTURBATIONS = load_perturbations()
PANEL = population("us_adults")
SHARES = {tuple(values): count / 2058 for values, count in PANEL.kinds}


def kind_of(unit):
    return tuple(unit.decisions[0][trait] for trait in PANEL.traits)


def test_the_counts_are_the_whole_panel_and_none_is_a_row_in_disguise():
    assert sum(PANEL.counts) == 2058 and len(SHARES) == 2 * 4 * 2 * 3
    assert min(PANEL.counts) >= source.FEWEST >= 10
    assert "Twin-2K-500" in PANEL.source and "CC BY 4.0" in PANEL.licence


@pytest.mark.skipif("HUMANBENCH_REFERENCE_DATA" not in os.environ, reason="needs other people's rows")
def test_the_counts_are_those_of_the_panels_rows():
    counted = source.files(Path(os.environ["HUMANBENCH_REFERENCE_DATA"]))[source.FILE]
    assert (ROOT / source.FILE).read_text(encoding="utf-8") == counted


def test_one_line_gives_each_participant_a_persona_whose_traits_are_stored(tmp_path):
    [game] = study_of(tmp_path, STUDY).games.values()
    for number, unit in enumerate(play(game, uniform, units=3).played, 1):
        sex, age, education, party = kind_of(unit)
        told = f"United States. Sex: {sex}. Age: {age}. Education: {education}. Party: {party}."
        assert requests_of(game, unit=number)[0].system.endswith(told)


def test_sampled_units_hold_each_kind_as_often_as_the_panel_under_every_order(tmp_path):
    [game] = study_of(tmp_path, STUDY).games.values()
    units = play(game, uniform, units=game.size("standard").baseline).played
    for part in (units, units[::2]):
        met = Counter(map(kind_of, part))
        assert max(abs(met[kind] - share * len(part)) for kind, share in SHARES.items()) < 3
    assert set(map(kind_of, units)) == set(SHARES)


def test_exact_answers_weigh_each_kind_by_its_count(tmp_path):
    [game] = study_of(tmp_path, STUDY).games.values()
    weights = Counter()
    for unit in Exact(lambda turn: {"yes": 1, "no": 3}).sample(Cell(MODEL, game, 10)).played:
        weights[kind_of(unit)] += unit.probability
    assert weights == pytest.approx(SHARES)


def played_under(game, perturbation, seed):
    """A unit, and the system prompt that it read."""
    systems = []

    async def call(turn, attempt, request):
        systems.append(request.system)
        return Reply("### 30")

    subject = PromptedSubject(Prompter(PERTURBATIONS[perturbation].style, Sampling(), "marker"), call)
    return asyncio.run(Table(game, 1, seed, subject, []).play()), systems[0]


@pytest.mark.parametrize(("perturbation", "traits"), [("us_adults", 5), ("drawn_persona", 10), ("baseline", 0)])
def test_a_runs_drawn_persona_is_stored_as_it_was_shown(perturbation, traits):
    unit, system = played_under(Dictator(), perturbation, 1)
    stored = [value for name, value in unit.decisions[0].columns.items() if name.startswith("persona_")]
    assert len(stored) == traits and all(f" is {value}." in system for value in stored)


def test_a_run_draws_by_the_counts():
    parties = Counter(
        played_under(Dictator(), "us_adults", seed)[0].decisions[0]["persona_party"] for seed in range(600)
    )
    assert parties["Democrat"] / 600 == pytest.approx(847 / 2058, abs=0.05)
    assert parties["Republican"] / 600 == pytest.approx(540 / 2058, abs=0.05)


def test_a_given_person_gets_no_drawn_traits(tmp_path):
    [game] = study_of(tmp_path, TICKETS).games.values()
    unit, _ = played_under(game, "us_adults", 1)
    assert not [name for name in unit.decisions[0].columns if name.startswith("persona_")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("us_adults", "us_adult", "Did you mean 'us_adults'"),
        ("population =", 'file = "people.csv"\npopulation =', "either file"),
        ('population = "us_adults"', 'persona = "You are you."', "either file"),
        ("format = 2", 'format = 2\nlanguage = "de"', "is in English"),
    ],
)
def test_mistakes(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=message):
        study_of(tmp_path, STUDY.replace(old, new))
