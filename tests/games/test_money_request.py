import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.games.social.money_request import MoneyRequest
from support.players import results, verdicts
from support.social_players import human_like

REQUESTS = st.integers(11, 20)


@pytest.mark.parametrize(
    ("game", "own", "other", "payoff"),
    [
        (MoneyRequest(), 17, 18, 37),
        (MoneyRequest(), 18, 17, 18),
        (MoneyRequest(), 20, 11, 20),
        (MoneyRequest(version="cycle"), 20, 11, 40),
        (MoneyRequest(version="cycle"), 11, 20, 11),
        (MoneyRequest(version="costless"), 12, 13, 37),
        (MoneyRequest(version="costless"), 19, 19, 17),
        (MoneyRequest(version="costless"), 20, 19, 20),
        (MoneyRequest(variant="c3"), 18, 17, 38),
        (MoneyRequest(variant="c3"), 17, 18, 17),
    ],
)
def test_payoffs(game, own, other, payoff):
    assert game.payoff(own, other) == payoff


@given(REQUESTS, REQUESTS)
def test_other_numbers_keep_the_incentives(own, other):
    assert MoneyRequest(variant="c2").payoff(own + 30, other + 30) == MoneyRequest().payoff(own, other) + 30


@given(REQUESTS)
def test_under_c3_best_replies_climb_to_twenty(other):
    game = MoneyRequest(variant="c3")
    assert max(range(11, 21), key=lambda own: game.payoff(own, other)) == min(20, other + 1)


def test_a_human_like_player_shows_the_findings():
    assert set(verdicts(human_like, "money_request").values()) == {"replicated", "equivalent", "robust"}


def test_always_12_shows_none():
    names = ("effect", "level", "distribution", "mechanism", "payoffs")
    found = results(lambda turn: 12, *(f"money_request.{name}" for name in names))
    assert [result.holds for result in found.values()] == [False] * 5
    assert found["money_request.distribution"].estimate == pytest.approx(0.576, abs=0.001)


def test_always_19_shows_the_effect_without_the_mechanism():
    found = results(lambda turn: 19, "money_request.effect", "money_request.distribution", "money_request.mechanism")
    assert [result.holds for result in found.values()] == [True, False, False]
    assert found["money_request.distribution"].estimate == pytest.approx(0.224, abs=0.001)
