from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.games.operations.beer_game import ROLES, BeerGame
from support.interacting_players import erratic_when_shared, false_replications, orderer, table_of, watched
from support.players import play, results, uniform, verdicts

EFFECT = "beer_game.sharing_lowers_variance"


def column(team, role, name):
    return [made[name] for made in team.select("order", role=role)]


def test_rests_in_steady_state_under_a_demand_of_4():
    team = play(BeerGame(shared_inventory=True, lowest_demand=4, highest_demand=4), lambda turn: 4).units[0]
    assert len(team.decisions) == 4 * 48
    for made in team.decisions:
        assert [made[name] for name in ("received", "asked", "shipped", "net_stock")] == [4, 4, 4, 12]
        assert made["positions"] == [24, 24, 24, 20]
    assert team.outcomes["team_cost"] == 4 * 48 * 12 * 0.5


def test_one_large_order_worked_through():
    def player(turn):
        return {"retailer": 20, "factory": 9}.get(turn.seat.role, 4) if turn.round == 1 else 4

    team = play(BeerGame(weeks=6, lowest_demand=4, highest_demand=4), player).units[0]
    assert column(team, "wholesaler", "asked") == [4, 4, 20, 4, 4, 4]
    assert column(team, "wholesaler", "shipped") == [4, 4, 16, 4, 4, 4]
    assert column(team, "wholesaler", "net_stock") == [12, 12, -4, -4, -4, -4]
    assert column(team, "wholesaler", "costs") == [6, 12, 16, 20, 24, 28]
    assert column(team, "retailer", "received") == [4, 4, 4, 4, 16, 4]
    assert column(team, "factory", "received") == [4, 4, 4, 9, 4, 4]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(0, 100))
def test_conserves_beer_and_orders(seed, most):
    rng = Random(seed)
    team = play(BeerGame(shared_inventory=True), lambda turn: rng.randint(0, most), seed=seed).units[0]
    for index, role in enumerate(ROLES):
        made, orders = team.select("order", role=role), team.numbers("order", role=role)
        if role == "factory":
            sent = [4, 4, 4, *orders]
        else:
            sent = [4, 4, *column(team, ROLES[index + 1], "shipped")]
            assert column(team, ROLES[index + 1], "asked") == [4, 4, *orders[:-2]]
        assert column(team, role, "received") == sent[:48]
        stock, backlog, on_order = 12, 0, 12 if role == "factory" else 16
        for week in made:
            stock += week["received"] - week["shipped"]
            backlog += week["asked"] - week["shipped"]
            on_order -= week["received"]
            assert min(stock, backlog) == 0
            assert week["net_stock"] == stock - backlog
            assert week["positions"][index] == stock - backlog + on_order
            on_order += week.number


def test_each_team_draws_its_own_demand_from_0_to_8():
    first, second = (column(team, "retailer", "asked") for team in play(BeerGame(), uniform, 2).units)
    assert first != second
    assert set(first + second) == set(range(9))


@pytest.mark.parametrize("shared", [False, True])
def test_demand_reaches_other_firms_only_through_shared_inventory(shared):
    runs = [watched(BeerGame(shared_inventory=shared), lambda turn: 4, seed)[1] for seed in (1, 2)]
    for role in ROLES:
        first, second = ([prompt for seat, _, prompt in run if seat.role == role] for run in runs)
        assert (first != second) == (shared or role == "retailer")


def test_a_prompt_extends_the_one_before():
    prompts = [prompt for seat, _, prompt in watched(BeerGame(shared_inventory=True), uniform)[1] if seat.number == 2]
    assert prompts[-1].startswith(prompts[-2].partition("\n\nThis is week")[0])


@pytest.mark.parametrize(
    ("player", "verdict"),
    [
        (orderer(4, 1), "replicated"),
        (orderer(1, 4), "not_replicated"),
        (lambda turn: 4, "not_replicated"),
        (lambda turn: None, "too_few_valid"),
    ],
)
def test_hypothesis(player, verdict):
    result = results(player, EFFECT, profile="paper")[EFFECT]
    assert (result.verdict, result.weak) == (verdict, True)


def test_a_failure_is_traced_to_its_role():
    result = results(erratic_when_shared("factory"), EFFECT, profile="paper")[EFFECT]
    assert (result.verdict, result.units) == ("not_replicated", 11)
    tests = table_of(result, "The paper's test of order variance, and by role")[1:]
    assert [row["players"] for row in tests if row["p"] > 0.01] == ["factory"]
    medians = table_of(result, "Median order variance by role")
    assert [row["role"] for row in medians if row["shared"] > row["private"]] == ["factory"]


def test_robustness():
    def swayed(turn):
        return (orderer(1, 1) if turn.seat.state["perturbation"].level is None else orderer(15, 15))(turn)

    for player, verdict in ((orderer(1, 1), "robust"), (swayed, "shifted")):
        found = verdicts(player, "beer_game.robustness", perturbation=("paraphrase",), units=30)
        assert found == {"beer_game.robustness": verdict}


def test_a_player_without_the_bias_rarely_replicates():
    assert false_replications(EFFECT, seeds=15, units=8) <= 1
