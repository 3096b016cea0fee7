import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.games.answers import Amount, Fields
from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.lab.rehearsal import rehearse_unit
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.prompted import Prompter
from pytest_humanbench.subjects.reasoning import read_trace, split_stages, stages_of

AMOUNT = Amount(0, 100)
TITLES = ["Demand", "Costs"]


@pytest.mark.parametrize("id", ["dictator", "newsvendor"])
def test_structured_reasoning_asks_for_each_stage_before_the_answer(id):
    game = next(each.games[0] for each in packaged_findings().values() if each.game == id)
    perturbation = load_perturbations()["structured_reasoning"]
    turns = asyncio.run(rehearse_unit(game, Prompter(perturbation.style, Sampling(), "scored")))
    assert list(split_stages(turns[0].request.user, stages_of(game))) == list(stages_of(game))
    assert turns[0].request.form.reason_first


def test_no_profile_plays_the_two_perturbations_unasked():
    assert [load_perturbations()[name].profiles for name in ("simple_reasoning", "structured_reasoning")] == [(), ()]


@pytest.mark.parametrize(
    "trace",
    [
        "Demand: high\nCosts: low",
        "Let me see.\n\n**Demand:** high\n\n**Costs**: low",
        "### 1. Demand\nhigh\n### 2. costs\nlow",
        "- Stage 1: Demand — high\n- Stage 2: Costs — low",
        "Demand: high Costs: low",
    ],
)
def test_stages_are_read_as_models_write_them(trace):
    assert split_stages(trace, TITLES) == {"Demand": "high", "Costs": "low"}


@pytest.mark.parametrize("trace", ["", "Demand: high", "Costs: low\nDemand: high", "Demand:\nCosts: low"])
def test_a_trace_with_a_stage_missing_empty_or_misplaced_is_not_split(trace):
    assert split_stages(trace, TITLES) is None


@given(st.lists(st.text("abc 12.,\n", min_size=1).map(str.strip).filter(bool), min_size=2, max_size=2))
def test_stages_survive_a_round_trip(texts):
    stages = dict(zip(TITLES, texts, strict=True))
    reply = Reply("\n".join([*(f"{title}: {text}" for title, text in stages.items()), "### 40"]))
    assert split_stages(read_trace(reply, AMOUNT, "marker"), TITLES) == stages


@pytest.mark.parametrize(
    ("reply", "answer", "mode"),
    [
        (Reply("Why.\n### 40"), AMOUNT, "marker"),
        (Reply("### 40\nWhy.\n#### 40"), AMOUNT, "marker"),
        (Reply("<think>Hm.</think>Why.\n### 40"), AMOUNT, "marker"),
        (Reply("### 40", thinking="Why."), AMOUNT, "marker"),
        (Reply("Why.\n### a: 40\n### b: 2"), Fields({"a": AMOUNT, "b": AMOUNT}), "scored"),
        (Reply('```json\n{"reasoning": "Why.", "answer": 40}\n```'), AMOUNT, "json"),
    ],
)
def test_a_trace_holds_the_reasoning_and_not_the_answer(reply, answer, mode):
    assert read_trace(reply, answer, mode) == "Why."
