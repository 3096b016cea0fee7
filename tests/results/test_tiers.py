import asyncio

import pytest

from pytest_humanbench.findings.cases import Case, Design, plan_cases
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.results.tiers import Claim, model_tier
from pytest_humanbench.runner.early_stopping import EarlyStopping
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings
from support.fake_server import FakeServer
from support.players import anchors, claims, drawn_from


def person(turn):
    return drawn_from("mei2024.dictator_gift", turn.rng)


def except_under(names, gift):
    return lambda turn: gift if turn.seat.state["perturbation"].name in names else person(turn)


@pytest.mark.parametrize(
    ("player", "tier", "blocked_by"),
    [
        (person, 3, ""),
        (lambda turn: turn.rng.choice([0, 0, 0, 0, 50]), 2, "dictator.distribution is different"),
        (except_under({"persona_table"}, 45), 1, "shifted under persona_table"),
        (except_under({"persona_table"}, None), 1, "too_few_valid under persona_table"),
        (except_under({"prosocial_persona", "moral_labels"}, 80), 1, "sign stability is 0.67 at the design level"),
        (except_under({"prosocial_persona"}, 80), 3, ""),
        (lambda turn: 26, 0, "dictator.mechanism is not_replicated"),
    ],
)
def test_a_claim_names_what_blocks_the_next_tier(player, tier, blocked_by):
    claim = claims(player, "dictator", units=600)["dictator"]
    assert (claim.tier, claim.blocked_by.partition(";")[0]) == (tier, blocked_by)


def test_what_was_not_measured_caps_the_tier():
    claim = claims(person, "dictator", profile="quick", units=600)["dictator"]
    assert claim.tier == 1 and claim.blocked_by.startswith("not measured under")


@pytest.mark.parametrize(("tiers", "tier"), [([3, 2, 0], 2), ([3, 3, 1, 1], 1), ([1, 0], 0), ([], 0)])
def test_more_than_half_of_the_claims_must_reach_a_models_tier(tiers, tier):
    weak = [Claim("weak", 3, "", True, {})] * 5
    assert model_tier([*weak, *(Claim("claim", each, "", False, {}) for each in tiers)]) == tier


@pytest.mark.parametrize(("gift", "calls"), [(90, 15), (31, 120)])
def test_early_stopping_ends_a_decided_cell_only(tmp_path, gift, calls):
    async def play(settings):
        design, rule = Design.load(settings), EarlyStopping(anchors())
        cases = [Case(packaged_findings()["dictator.level"], "m", design.perturbations["baseline"], design)]
        rule.watch(cases)
        async with Lab(settings, make_roster(settings), lambda message: None, rule) as lab:
            [planned] = await plan_cases(cases, lab.planner)
            return await lab.start(planned)

    with FakeServer(lambda body: f"### {gift}") as server:
        units = asyncio.run(play(Settings(model=("m",), url=(server.url,), out=str(tmp_path), sequential=True)))
    assert units == len(server.requests) == calls
