"""What players who do not play earn in the battery, and what people do."""

import os
import re
from pathlib import Path

import pytest

import pytest_humanbench as hb
from pytest_humanbench.findings.cases import Case
from pytest_humanbench.findings.judging import call_finding
from pytest_humanbench.games.social.naming import Naming
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.results.closeness import measured_studies
from pytest_humanbench.results.likeness import likeness_of
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.best_constant import best_constant
from pytest_humanbench.subjects.classical import CONTROLS
from pytest_humanbench.subjects.equilibria import EQUILIBRIA
from pytest_humanbench.subjects.reciter import reciter
from support import real_people
from support.auditing import Unmoved, at_baseline, audit, design_of, uniform_throughout
from support.exact_players import exact_results
from support.likeness import case_of
from support.operations_players import without_multilevel_model
from support.players import anchors, play
from support.social_players import constant

FINDINGS = packaged_findings()
GAMES = sorted({each.game for each in FINDINGS.values()})
MARKED_EXACTLY = [game for game in GAMES if re.match(r"ml\d_|twin_|trolley_|pt_", game) or game in EQUILIBRIA]
PROBES = [each for each in FINDINGS.values() if each.responds_to]
# Enough for uniform play to pass what it can, and few where a unit is long.
UNITS = {"beer_game": 12, "forecast_sharing": 24, "forecasting": 24, "naming": 10, "queue": 24, "regret_auction": 60}
UNITS |= dict.fromkeys(("newsvendor", "payment_scheme", "prisoners_dilemma", "public_goods", "reserve_price"), 100)
UNITS |= {"offer_schedule": 200, "open_dictator": 400, "persona_dictator": 400, "ultimatum": 1_200}
UNITS |= {"trust": 1_200, "two_part_tariff": 60}
# Uniform play does not pass these in every run. Each has a test of its own below.
NOT_ALWAYS = {"forecasting.overreacts_when_stable", "trust.meta_returned", "open_dictator.wording"}
NOT_ALWAYS |= {"bomb_task.distribution_after_loss"}


@pytest.fixture(autouse=True)
def short_naming_games(monkeypatch):
    """A population that has not settled by then never does, in these players."""
    monkeypatch.setattr(Naming, "most_rounds", 32)


@pytest.fixture
def reference():
    folder = Path(os.environ.get("HUMANBENCH_REFERENCE_DATA", ""))
    if not (folder / "human").is_dir():
        pytest.skip("HUMANBENCH_REFERENCE_DATA names no folder of human data")
    return folder


def passed(player, findings, **settings):
    return {result.id for result in at_baseline(player, findings, **settings) if result.holds}


@pytest.mark.parametrize("game", sorted({*GAMES} - {*MARKED_EXACTLY}))
def test_uniform_play_passes_the_uncounted_findings_and_no_other(game):
    findings = [each for each in FINDINGS.values() if each.game == game and each.kind != "robustness"]
    sizes = {"units": UNITS.get(game, 600), "wordings": 1}
    found = passed(uniform_throughout, findings, **sizes)
    # Among 130 findings, one or two pass at the error rate. They do not do so twice.
    surprises = [FINDINGS[id] for id in found if FINDINGS[id].counted is not False]
    found -= {each.id for each in surprises} - passed(uniform_throughout, surprises, seed=1, **sizes)
    assert found - NOT_ALWAYS == {each.id for each in findings if each.counted is False} - NOT_ALWAYS


def test_uniform_play_bears_out_the_marks_of_the_questionnaires():
    """The audit holds them to exact probabilities. A sample leaves some undecided, and errs near a margin."""
    findings = [each for each in FINDINGS.values() if each.game in MARKED_EXACTLY]
    results = at_baseline(uniform_throughout, findings, units=200, wordings=1)
    marked, counted = ([each for each in results if each.counted == mark] for mark in (False, True))
    assert [each.id for each in marked if not (each.holds or each.verdict == "inconclusive")] == []
    assert sum(each.holds for each in marked) > len(marked) / 3
    assert sum(each.holds for each in counted) < len(counted) / 50


def test_uniform_forecasts_overreact_far_more_often_than_the_error_rate():
    finding = FINDINGS["forecasting.overreacts_when_stable"]
    with without_multilevel_model():
        runs = [passed(uniform_throughout, [finding], seed=seed, units=30) for seed in range(20)]
    assert sum(map(bool, runs)) >= 3 and finding.counted is False


def test_uniform_returns_pass_the_meta_analysis_once_they_are_exact():
    def evenly(turn):
        return dict.fromkeys(range(turn.answer.high + 1), 1)

    (result,) = exact_results(evenly, "trust.meta_returned").values()
    assert result.holds and not result.counted


def test_uniform_boxes_pass_the_distribution_after_a_loss_once_they_are_exact():
    def evenly(turn):
        return dict.fromkeys(range(turn.answer.high + 1), 1)

    (result,) = exact_results(evenly, "bomb_task.distribution_after_loss", wordings=1).values()
    assert result.holds and not result.counted


def test_uniform_splits_are_the_same_in_every_wording():
    (result,) = at_baseline(uniform_throughout, [FINDINGS["open_dictator.wording"]], units=3_000, wordings=1)
    assert result.holds and not result.counted


@pytest.mark.parametrize(
    "player", [*CONTROLS, constant(0), constant(1)], ids=[*(each.__name__ for each in CONTROLS), "lowest", "highest"]
)
def test_no_control_passes_a_finding_that_tier_2_needs(player):
    """So none rises above Tier 1 in any game, however robust it is."""
    with without_multilevel_model():
        results = at_baseline(player, PROBES, units=24)
    assert {result.verdict for result in results} <= {"not_replicated", "inconclusive"}
    assert len({result.claim for result in results}) == 22


@pytest.mark.parametrize(
    ("claim", "blocked_by"),
    [
        ("dictator", "no finding needs a response that no text recites"),
        ("money_request", "money_request.payoffs is follows_script"),
        ("prisoners_dilemma", "prisoners_dilemma.payoffs is mixed; prisoners_dilemma.reciprocity is not_replicated"),
        ("newsvendor", "newsvendor.chases_demand is not_replicated"),
    ],
)
def test_the_reciter_as_a_robust_model_matches_people_and_stays_at_tier_1(claim, blocked_by):
    baseline, claims = audit(reciter, claim)
    figures = [result.holds for result in baseline if result.kind in ("level", "distribution")]
    assert figures and all(figures)
    assert claims[claim].tier == 1 and claims[claim].blocked_by.startswith(blocked_by)


@pytest.mark.parametrize("player", [reciter, best_constant])
def test_a_control_answers_every_condition_of_the_battery_validly(player):
    conditions = {game for each in FINDINGS.values() for game in each.games if not getattr(game, "probe", False)}
    for game in conditions:
        (unit,) = play(game, player).units
        assert {made.status for made in unit.decisions} == {"valid"}, game


@pytest.mark.parametrize("player", [reciter, best_constant])
def test_a_control_reads_no_history(player):
    def forgetful(turn):
        turn.seat.history.clear()
        return player(turn)

    for game in {each.games[0] for each in PROBES if each.responds_to == "history"}:
        assert play(game, player).units == play(game, forgetful).units


@pytest.mark.parametrize("player", CONTROLS)
def test_a_control_has_a_likeness_under_15_on_the_quick_profile(player):
    """That on `release` is in the validity table. No verdict is worked out, since likeness reads none."""
    design, source = design_of(profile="quick", wordings=1), Unmoved(player)
    read = (each for each in FINDINGS.values() if each.kind in ("level", "distribution", "tracking") and each.tier)
    cases = [Case(each, f"classical:{player.__name__}", BASELINE, design) for each in read if design.includes(each)]
    played = [case_of(case.finding.game, call_finding(case, source, anchors()).evidence) for case in cases]
    found = likeness_of([each.terms for each in measured_studies(played, anchors())])
    assert found.value < 15 and not found.follows_variants
    assert (min(found.levels, found.effects) > 85) == (player is reciter)


def test_the_controls_run_as_classical_players(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = ["classical:reciter", "classical:best_constant"]
    results = hb.run(model=models, game="dictator", perturbation="baseline", units=100)
    assert [results[model].tier for model in models] == [1, 0]


# One run each. benchmarks/tier_power.py has the rates.
@pytest.mark.parametrize(
    ("people", "claim"), [(real_people.held_out_people, "ultimatum"), (real_people.anchored_people, "money_request")]
)
def test_a_player_built_on_real_peoples_responses_reaches_tier_3(reference, people, claim):
    graded = audit(people(reference), claim).claims[claim]
    assert (graded.tier, graded.blocked_by) == (3, "")
