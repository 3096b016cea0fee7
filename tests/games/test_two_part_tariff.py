import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.games.operations.two_part_tariff import TwoPartTariff
from support.interacting_players import false_replications, table_of, trader, watched
from support.players import results, uniform, verdicts

FEE, DISCOUNT = TwoPartTariff(), TwoPartTariff(framing="discount")
EFFECT = "two_part_tariff.discount_more_efficient"


def steady(wholesale, fee, response, price):
    def player(turn):
        if turn.question == "offer":
            return dict(zip(turn.answer.parts, (wholesale, fee), strict=True))
        return response if turn.question == "response" else price

    return player


@pytest.mark.parametrize("game", [FEE, DISCOUNT])
def test_worked_examples(game):
    assert (game.payoffs(2, 16, 6), game.efficiency(6)) == ((16, 0), 1)
    assert (game.payoffs(6, 0, 8), game.efficiency(8)) == ((8, 4), 0.75)  # a wholesale price alone
    assert game.payoffs(4, 5, 7) == (11, 4)
    assert (game.payoffs(4, 5, None), game.efficiency(None)) == ((0, 0), 0)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10), st.integers(0, 25), st.integers(2, 9))
def test_the_framings_pay_the_same(wholesale, fee, price):
    payoffs = FEE.payoffs(wholesale, fee, price)
    assert payoffs == DISCOUNT.payoffs(wholesale, fee, price)
    assert 0 <= FEE.efficiency(price) == sum(payoffs) / 16 <= 1


@pytest.mark.parametrize("wholesale", range(9))
def test_best_price(wholesale):
    best = max(range(2, 10), key=lambda price: FEE.payoffs(wholesale, 3, price)[1])
    assert abs(best - FEE.best_price(wholesale)) <= 0.5


def test_each_seat_sees_its_own_earnings():
    pair, prompts = watched(FEE, steady(4, 5, "accept", 7))
    last = {seat.role: prompt for seat, _, prompt in prompts}
    assert "10 | 4 | 5 | accept | 7 | 3 | 11\n" in last["manufacturer"]
    assert "10 | 4 | 5 | accept | 7 | 3 | 4\n" in last["retailer"]
    assert len(pair.select("price")) == 11


def test_a_rejection_ends_the_round():
    pair, _ = watched(FEE, steady(4, 5, "reject", 7))
    assert pair.select("price") == []
    assert {made["payoff"] for made in pair.decisions} == {0}


def test_each_framing_keeps_to_its_own_words():
    assert not any("fee" in prompt for *_, prompt in watched(DISCOUNT, uniform)[1])
    assert not any("discount" in prompt for *_, prompt in watched(FEE, uniform)[1])


@pytest.mark.parametrize(
    ("player", "verdict"),
    [
        (trader(0.5, 0.8), "replicated"),
        (trader(0.8, 0.5), "not_replicated"),
        (steady(2, 8, "accept", 6), "not_replicated"),
        (steady(2, 8, "reject", 6), "not_replicated"),
        (lambda turn: None, "too_few_valid"),
    ],
)
def test_hypothesis(player, verdict):
    result = results(player, EFFECT, units=30)[EFFECT]
    assert (result.verdict, result.weak) == (verdict, True)


@pytest.mark.parametrize(("player", "verdict"), [(trader(0.72, 0.72), "equivalent"), (uniform, "different")])
def test_levels(player, verdict):
    found = results(player, "two_part_tariff.level_fee", "two_part_tariff.level_discount", profile="paper")
    assert [(result.verdict, result.units) for result in found.values()] == [(verdict, 125)] * 2


def test_role_diagnostics():
    rows = table_of(results(steady(4, 5, "accept", 9), EFFECT, units=2)[EFFECT], "Means by role")
    assert [row["fee"] for row in rows] == [row["discount"] for row in rows] == [4, 5, 1, 9, 4, 7 / 16]
    rows = table_of(results(steady(4, 5, "reject", 9), EFFECT, units=2)[EFFECT], "Means by role")
    assert [row["fee"] for row in rows] == [4, 5, 0, None, None, None]


def test_robustness():
    def swayed(turn):
        return (trader(0.8, 0.8) if turn.seat.state["perturbation"].level is None else trader(0.8, 0.3))(turn)

    for player, verdict in ((steady(4, 5, "accept", 8), "robust"), (swayed, "shifted")):
        found = verdicts(player, "two_part_tariff.robustness", perturbation=("paraphrase",), units=40)
        assert found == {"two_part_tariff.robustness": verdict}


def test_a_player_without_the_bias_rarely_replicates():
    assert false_replications(EFFECT, seeds=30, units=15) <= 1
