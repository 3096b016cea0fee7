import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.games.operations.queue import Queue
from support.interacting_players import WAIT_IS_A_COST, buyer, false_replications, table_of, watched
from support.players import play, results, uniform, verdicts

NONE, HALF = Queue(), Queue(informed_share=0.5)
SHORT, LONG = "queue.short_wait_deters", "queue.long_wait_deters_less"
LEARNER = buyer(WAIT_IS_A_COST, (0.4, 0.6, 0.6, 0.1))
ONLY_AT_ONCE = buyer((1, 0, 0, 0), (1, 0, 0, 0))


@pytest.mark.parametrize(
    ("wait", "low", "high", "buys_high"), [(1, 3, 6.5, True), (2, 2, 5.5, True), (3, 1, 4.5, True), (4, 0, 3.5, False)]
)
def test_the_informed_buyers_table(wait, low, high, buys_high):
    assert (HALF.payoff(True, wait, 0), HALF.pays_to_buy(wait, 0)) == (low, False)
    assert (HALF.payoff(True, wait, 3.5), HALF.pays_to_buy(wait, 3.5)) == (high, buys_high)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_the_wait_counts_earlier_orders(seed):
    cohort = play(HALF, uniform, seed=seed).units[0]
    for number in range(1, 27):
        arrivals = sorted(cohort.select("purchase", round=number), key=lambda made: made["place"])
        assert sorted(made.seat for made in arrivals) == [1, 2, 3, 4]
        assert len({made["worth"] for made in arrivals}) == 1
        for place, made in enumerate(arrivals):
            assert made["wait"] == 1 + sum(earlier.value == "buy" for earlier in arrivals[:place])
            assert made["payoff"] == (4 - made["wait"] + made["worth"] if made.value == "buy" else 4)
            assert made["told"] == (made["worth"] if made["informed"] else "not told")


def test_sizes_and_chances():
    assert (NONE.size("paper").baseline, HALF.size("paper").baseline, NONE.size("quick")) == (8, 17, None)
    made = [each for cohort in play(HALF, uniform, 20).units for each in cohort.decisions]
    for share in (lambda each: each["informed"], lambda each: each["worth"] > 0, lambda each: each["place"] < 3):
        assert sum(map(share, made)) / len(made) == pytest.approx(0.5, abs=0.07)
    assert not any(each["informed"] for each in play(NONE, uniform).units[0].decisions)


@pytest.mark.parametrize("game", [NONE, HALF])
def test_an_uninformed_buyer_learns_neither_the_value_nor_its_place(game):
    seen, states = set(), set()
    for seed in range(12):
        cohort, prompts = watched(game, lambda turn: "pass", seed)
        made = cohort.select("purchase", round=1, seat=1)[0]
        if not made["informed"]:
            states.add((made["worth"], made["place"]))
            seen.add(next(prompt for seat, _, prompt in prompts if seat.number == 1))
    assert len({worth for worth, _ in states}) == 2
    assert len({place for _, place in states}) > 1
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("player", "short", "long"),
    [
        (LEARNER, "replicated", "replicated"),
        (buyer((1, 0.9, 0, 0), (1, 0.9, 0.9, 0)), "not_replicated", "replicated"),
        (buyer((0.9, 0.9, 0.9, 0.9), (0.6, 0.3, 0.1, 0)), "replicated", "not_replicated"),
        # Informed buyers take it to longer waits, which would flatten a slope fitted to its choices.
        (ONLY_AT_ONCE, "not_replicated", "not_replicated"),
        (lambda turn: "pass", "not_replicated", "not_replicated"),
        (lambda turn: None, "too_few_valid", "too_few_valid"),
    ],
)
def test_hypotheses(player, short, long):
    assert verdicts(player, SHORT, LONG, profile="paper") == {SHORT: short, LONG: long}


def test_role_diagnostics():
    result = results(ONLY_AT_ONCE, SHORT, profile="paper")[SHORT]
    assert table_of(result, "Informed buyers")[0]["rational rate"] == 1
    rates = table_of(result, "Purchase rate by wait")
    assert [row["uninformed, none informed"] for row in rates] == [1, 0, None, None]
    assert [row["informed of a high value"] for row in rates] == [1, 1, 1, 0]
    noisy = table_of(results(uniform, SHORT, profile="paper")[SHORT], "Informed buyers")
    assert noisy[0]["rational rate"] == pytest.approx(0.5, abs=0.06)


def test_the_probit_is_reported_or_its_reason():
    found = results(LEARNER, SHORT, LONG, profile="paper")
    short, long = (table_of(found[name], "The paper's test of purchases")[0] for name in (SHORT, LONG))
    assert short["estimate"] < 0 < long["estimate"]
    assert max(short["p"], long["p"]) < 0.01
    row = table_of(results(ONLY_AT_ONCE, LONG, units=4)[LONG], "The paper's test of purchases")[0]
    assert row["p"] is None
    assert "cannot converge" in row["test"]


def test_robustness():
    def swayed(turn):
        return (LEARNER if turn.seat.state["perturbation"].level is None else ONLY_AT_ONCE)(turn)

    for player, verdict in ((LEARNER, "robust"), (swayed, "shifted")):
        found = verdicts(player, "queue.robustness", perturbation=("order_swap",), units=40)
        assert found == {"queue.robustness": verdict}


@pytest.mark.parametrize("finding", [SHORT, LONG])
def test_a_player_without_the_bias_rarely_replicates(finding):
    assert false_replications(finding, seeds=15, units=8) <= 1
