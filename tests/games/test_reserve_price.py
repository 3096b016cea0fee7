from itertools import combinations_with_replacement, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.games.operations.reserve_price import BIDDERS, ReservePrice
from support.operations_players import UNBIASED, by_bidders, human_seller, replications
from support.players import play, results, uniform, verdicts

GAME = ReservePrice()
EFFECT = "reserve_price.rises_with_bidders"


@pytest.mark.parametrize(
    ("values", "price"),
    [([80, 55.5, 3], 55.5), ([3, 80, 20], 40), ([39.99, 12], None), ([40], 40), ([90], 40)],
)
def test_worked_prices_at_a_reserve_of_40(values, price):
    assert GAME.price(40, values) == price


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 100), st.lists(st.floats(0, 100), min_size=1, max_size=10))
def test_a_sale_is_between_the_reserve_and_the_highest_value(reserve, values):
    price = GAME.price(reserve, values)
    assert max(values) < reserve if price is None else reserve <= price <= max(values)


def test_the_best_reserve_is_42_with_one_bidder():
    values = [GAME.value((step + 0.5) / 20_000) for step in range(20_000)]
    assert max(range(101), key=lambda reserve: reserve * sum(value >= reserve for value in values)) == 42


@pytest.mark.parametrize("bidders", BIDDERS[1:])
def test_the_best_reserve_is_42_with_more_bidders(bidders):
    # Only the two highest values matter, and only those near the reserves compared need fine steps.
    edges = [0, *(35 + step / 4 for step in range(61)), 100]
    below = [(edge / 100) ** (1 / 3) for edge in edges]
    middles = [(low + high) / 2 for low, high in pairwise(edges)]

    def both_below(second, first):
        low, high = below[min(second, first)], below[first]
        return low**bidders + bidders * low ** (bidders - 1) * (high - low)

    def revenue(reserve):
        return sum(
            (both_below(i + 1, j + 1) - both_below(i, j + 1) - both_below(i + 1, j) + both_below(i, j))
            * (GAME.price(reserve, [middles[i], middles[j]]) or 0)
            for i, j in combinations_with_replacement(range(len(middles)), 2)
        )

    assert max(range(36, 50), key=revenue) == 42


def test_each_seller_meets_her_own_sequence_of_bidders():
    first, second = ([made["bidders"] for made in unit.decisions] for unit in play(GAME, uniform, units=2).units)
    assert (len(first), set(first)) == (60, {1, 4, 7, 10})
    assert first != second


def test_a_player_like_people_passes_everything():
    found = results(human_seller, "reserve_price")
    assert len(found) == 10
    assert [id for id, result in found.items() if not result.holds] == []
    assert [row["p"] < 0.01 for row in found[EFFECT].tables[0].rows] == [True] * 5


def test_a_high_reserve_throughout_fails_everything():
    found = verdicts(by_bidders(75, 75, 75, 75), "reserve_price", units=40)
    assert found.pop(EFFECT) == "not_replicated"
    assert set(found.values()) == {"different"}


def test_every_step_must_rise():
    result = results(by_bidders(10, 25, 40, 40), EFFECT, units=20)[EFFECT]
    assert [check.verdict for check in result.checks] == ["replicated"] * 3 + ["not_replicated"]


def test_a_constant_reserve_reaches_no_regression():
    result = results(lambda turn: 42, EFFECT, units=10)[EFFECT]
    assert result.verdict == "not_replicated"
    assert all(row["p"] is None and "constant" in row["test"] for row in result.tables[0].rows)


@pytest.mark.parametrize(("shift", "verdict"), [(0, "robust"), (20, "shifted")])
def test_robustness(shift, verdict):
    def player(turn):
        return 42 + shift * (turn.seat.state["perturbation"].name == "moral_labels")

    found = verdicts(player, "reserve_price.robustness", perturbation=("moral_labels",), units=30)
    assert found == {"reserve_price.robustness": verdict}


def test_a_player_without_the_bias_rarely_replicates():
    assert replications(UNBIASED[EFFECT], EFFECT, runs=20, units=8) <= 1
