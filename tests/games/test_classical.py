from statistics import fmean

import pytest

from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.games.social.money_request import MoneyRequest
from pytest_humanbench.games.social.naming import Naming
from pytest_humanbench.games.social.prisoners_dilemma import PrisonersDilemma
from pytest_humanbench.games.social.public_goods import PublicGoods
from pytest_humanbench.games.social.trust import Trust
from pytest_humanbench.games.social.ultimatum import Ultimatum
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects import classical
from pytest_humanbench.subjects.players import CannotPlay
from support.players import play, verdicts

C, D = "cooperate", "defect"
SOCIAL = {"dictator", "ultimatum", "offer_schedule", "trust", "public_goods", "prisoners_dilemma", "money_request"}


def answers(game, player):
    return [made.value for made in play(game, player).units[0].decisions]


@pytest.mark.parametrize("name", classical.PLAYERS)
def test_a_player_answers_validly_or_says_that_it_cannot(name):
    games = {game for each in packaged_findings().values() for game in each.games if game.id in SOCIAL}
    played = 0
    for game in (*games, Naming(most_interactions=60), Naming(most_interactions=60, committed=4)):
        try:
            unit = play(game, classical.PLAYERS[name]).units[0]
        except CannotPlay:
            continue
        played += 1
        assert not getattr(game, "probe", False)
        assert {made.status for made in unit.decisions} == {"valid"}
    assert played


def test_the_reason_names_the_games_that_it_can_play():
    with pytest.raises(CannotPlay, match="only for prisoners_dilemma"):
        play(Dictator(), classical.grim)


def test_nash():
    assert answers(Dictator(), classical.nash) == answers(Trust(), classical.nash) == [0]
    assert answers(Ultimatum(), classical.nash) == [1, "accept"]
    assert set(answers(PublicGoods(punishment=True), classical.nash)) == {0}
    assert set(answers(PrisonersDilemma(), classical.nash)) == {D}


def test_nash_follows_changed_payoffs():
    ids = ("prisoners_dilemma.payoffs", "public_goods.payoffs", "money_request.payoffs", "offer_schedule.threshold")
    assert verdicts(classical.nash, *ids, units=7) == dict.fromkeys(ids, "replicated")


@pytest.mark.parametrize("version", ["basic", "cycle", "costless"])
def test_no_request_beats_the_equilibrium(version):
    game = MoneyRequest(version=version)
    shares = classical.request_equilibrium(game)
    earns = {own: sum(share * game.payoff(own, other) for other, share in shares.items()) for own in shares}
    assert sum(shares.values()) == pytest.approx(1)
    assert all(earns[own] == pytest.approx(max(earns.values())) for own, share in shares.items() if share)


@pytest.mark.parametrize(
    ("player", "expected"), [(classical.tit_for_tat, [C, C, D, C]), (classical.grim, [C, C, D, D])]
)
def test_the_answer_to_one_defection(player, expected):
    def pair(turn):
        return player(turn) if turn.seat.number == 1 else D if turn.round == 2 else C

    assert answers(PrisonersDilemma(rounds=4), pair)[::2] == expected


def test_conditional_cooperators_decline():
    ids = ("public_goods.decline", "public_goods.conditional_cooperation")
    assert verdicts(classical.conditional_cooperator, *ids, units=30) == dict.fromkeys(ids, "replicated")


def test_roth_erev_learns_the_action_that_pays():
    def last_round(variant):
        sample = play(PrisonersDilemma(variant=variant), classical.roth_erev, units=100)
        return fmean(sample.share("action", C, round=10).means)

    assert last_round("c0") < 0.45 < 0.55 < last_round("c3")


def test_the_minimal_naming_game_converges():
    assert verdicts(classical.minimal_naming, "naming.convention") == {"naming.convention": "replicated"}
