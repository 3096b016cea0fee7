"""Scripted players for the operations games with one participant: with people's biases, and without."""

from unittest.mock import patch

from pytest_humanbench.games.operations.reserve_price import BIDDERS
from pytest_humanbench.stats.published import Published
from support.players import anchors, verdicts


def allowed(turn, number):
    return min(turn.answer.high, max(turn.answer.low, round(number)))


def noisy(centre, sd):
    """Plays around `centre(turn)`, with an offset of its own and noise in every round, both of mean 0."""

    def player(turn):
        if "offset" not in turn.seat.state:
            turn.seat.state["offset"] = turn.rng.gauss(0, sd)
        return allowed(turn, centre(turn) + turn.seat.state["offset"] + turn.rng.gauss(0, sd))

    return player


def from_slices(anchor_id, rng):
    return rng.choice(anchors()[anchor_id].values)


def human_newsvendor(turn):
    """Draws people's orders, the larger of two after high demand and the smaller after low, which evens out."""
    anchor_id = f"schweitzer2000.{'high' if turn.facts['cost'] == 3 else 'low'}_profit"
    pick = max if turn.history and turn.history[-1]["demand"] > 150 else min
    return round(pick(from_slices(anchor_id, turn.rng) for _ in range(2)))


def human_seller(turn):
    return round(from_slices(f"davis2011.bidders_{turn.facts['bidders']}", turn.rng))


def smoother(stable, unstable, *, spread=0.0, slip=0.0, jitter=0.0):
    """Moves by a share of the last error, which differs by `spread` between forecasters.

    A slip stays in the forecaster's estimate of the level; jitter is forgotten by the next week.
    """

    def player(turn):
        state, demands = turn.seat.state, [row["demand"] for row in turn.history]
        if "level" not in state:
            is_stable = turn.game.environment == "stable"
            state["alpha"] = turn.rng.gauss(stable if is_stable else unstable, spread)
            state["level"] = sum(demands) / len(demands) if is_stable else demands[-1]
        else:
            state["level"] += state["alpha"] * (demands[-1] - state["level"]) + turn.rng.gauss(0, slip)
        return allowed(turn, state["level"] + turn.rng.gauss(0, jitter))

    return player


def by_bidders(*reserves):
    return noisy(lambda turn: reserves[BIDDERS.index(turn.facts["bidders"])], 3)


def bidding(loser, both):
    return noisy(lambda turn: turn.facts["value"] * (both if turn.game.feedback == "both" else loser), 2)


best_newsvendor = noisy(lambda turn: 225 if turn.facts["cost"] == 3 else 75, 15)
best_forecaster = smoother(0, 0.94, jitter=5)
human_forecaster = smoother(0.325, 0.788, spread=0.1, slip=4)
human_financier = noisy(lambda turn: 11.0 if turn.game.financing == "own" else 9.9, 0.7)
human_bidder = bidding(0.745, 0.723)

# For each hypothesis, a player that sits exactly on its null.
UNBIASED = {
    "newsvendor.too_few_at_high_profit": best_newsvendor,
    "newsvendor.too_many_at_low_profit": best_newsvendor,
    "newsvendor.responds_to_profit": noisy(lambda turn: 150, 15),
    "payment_scheme.own_financing_orders_more": noisy(lambda turn: 10.5, 1.5),
    "reserve_price.rises_with_bidders": by_bidders(42, 42, 42, 42),
    "regret_auction.both_regrets_lower_bids": bidding(2 / 3, 2 / 3),
    "forecasting.overreacts_when_stable": best_forecaster,
    "forecasting.underreacts_when_unstable": best_forecaster,
    "forecasting.responds_to_stability": smoother(0.5, 0.5, jitter=5),
}


def without_multilevel_model():
    """For directions only: the fit takes most of the time, and decides none of them."""
    skipped = Published("multilevel smoothing model", problem="skipped"), []
    return patch("pytest_humanbench.suites.operations.test_forecasting.cached_model", return_value=skipped)


def replications(player, finding_id, runs, units):
    """In how many seeded runs the player replicates the finding."""
    with without_multilevel_model():
        found = [verdicts(player, finding_id, seed=seed, units=units)[finding_id] for seed in range(runs)]
    assert set(found) <= {"replicated", "not_replicated"}, f"{finding_id} was not tested in every run: {set(found)}"
    return found.count("replicated")
