"""Plans: their power through the findings themselves, and where their figures come from."""

import json
import re

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.stats.planning import Assumed, people_for_effect
from support.planned_power import DESIGNS, planned, powers


@pytest.mark.parametrize("name", ["a paired difference within 0.8", "a paired effect of 0.8"])
def test_planned_sizes_give_their_stated_power(name, tmp_path):
    plan = planned(DESIGNS[name], tmp_path)
    assert (
        powers(DESIGNS[name], plan, 400, of_people=False) == pytest.approx([plan.power], abs=0.05)
        and 0.8 <= plan.power < 0.83
    )


@pytest.mark.parametrize(("d", "people"), [(0.3, 226), (0.5, 82), (0.8, 33)])
def test_people_for_an_effect_are_those_of_cohens_table(d, people):
    """Cohen 1988, Table 2.4.1: one-sided 1%, with a power of 0.8."""
    found = people_for_effect(Assumed([1, 1], 6, 1, 1, 0), d, 0, (0.01, 0.05), 0.8)
    assert found.people == pytest.approx(people, abs=2)


def test_a_models_spread_is_never_taken_for_peoples(result):
    with pytest.raises(hb.UsageError, match=r"needs the SD of people's answers.*A model's own will not do"):
        hb.plan("levy", effect=0.5, run=result)
    alone, piloted = (hb.plan("levy", effect=0.5, sd=1.4, run=run) for run in (None, result))
    assert alone.people == piloted.people and piloted.units < alone.units
    assert "from its run" in piloted.assumptions[1]


def test_a_plan_shows_the_models_record_in_the_studys_domain(result):
    [line] = hb.plan("levy", margin=0.6, sd=1.4, run="reports").battery
    assert line.startswith("m in 1 moral study of the battery: 0 of 1 effects replicate")


def test_the_command_takes_peoples_sd_from_the_anchors_and_gives_the_cost(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    entry = '[models.paid]\nurls = ["http://127.0.0.1:1/v1"]\nprices = { input = 1000, output = 0 }\n'
    (tmp_path / "humanbench.toml").write_text(entry)
    command = ["plan", "ml2_side_effect", "--effect", "1", "--person-cost", "2.5", "--model", "paid"]
    assert main([*command, "--json"]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert "from Klein" in plan["assumptions"][0]
    assert plan["people_cost"] == 2.5 * 2 * plan["people"] and plan["calls"] >= 2 * plan["units"]
    assert main(command) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert f"{plan['calls']:,} decisions" in shown and re.search(r"cost: [1-9]", shown)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either --margin"),
        ({"margin": 1, "effect": 1}, "either --margin"),
        ({"margin": -1}, "above 0"),
        ({"margin": float("nan")}, "above 0"),
        ({"margin": 4}, "whole range"),
        ({"margin": 0.02}, "No number of people"),
        ({"effect": 0.05}, "for none"),
        ({"effect": 1, "sd": 3}, "impossible"),
        ({"effect": 1, "power": 80}, "from 0.5 to 0.99"),
        ({"effect": 1, "wordings": 1}, "Give 4 to"),
        ({"effect": 1, "finding": "groups"}, "no mean or difference"),
        ({"effect": 1, "finding": "nmae"}, "Did you mean 'name'"),
    ],
)
def test_mistakes(result, given, message):
    with pytest.raises(hb.UsageError, match=message):
        hb.plan("levy", **{"sd": 1, **given})
