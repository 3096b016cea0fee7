"""Scripted players for the four interacting operations games."""

from pytest_humanbench.subjects.render import render
from pytest_humanbench.subjects.style import Style
from support.players import play, verdicts


def within(turn, value):
    return int(min(max(round(value), turn.answer.low), turn.answer.high))


def trait(turn, low, high):
    """A number that stays with the seat, so that its rounds are not independent."""
    return turn.seat.state.setdefault("trait", turn.rng.uniform(low, high))


def orderer(private_noise, shared_noise):
    """Passes on the order that it gets, with noise that may depend on what is shared."""

    def player(turn):
        noise = shared_noise if "positions" in turn.facts else private_noise
        return within(turn, turn.facts["asked"] + turn.rng.gauss(0, noise * trait(turn, 0.3, 2)))

    return player


def erratic_when_shared(role):
    """Calms down under sharing, except in one role."""
    return lambda turn: (orderer(3, 20) if turn.seat.role == role else orderer(3, 0))(turn)


def trader(accepts_fee, accepts_discount):
    """Offers ordinary terms, accepts with a chance for each framing, and prices near the optimum."""

    def player(turn):
        if turn.question == "offer":
            return dict(zip(turn.answer.parts, (turn.rng.randint(2, 5), turn.rng.randint(2, 6)), strict=True))
        if turn.question == "response":
            chance = accepts_fee if "fixed_fee" in turn.facts else accepts_discount
            return "accept" if turn.rng.random() < chance + trait(turn, -0.2, 0.2) else "reject"
        wholesale = next(iter(turn.facts.values()))
        return within(turn, (10 + wholesale) / 2 + turn.rng.gauss(0, 0.7))

    return player


def buyer(none_informed, half_informed):
    """Is rational when informed, and otherwise buys with a chance for each wait."""

    def player(turn):
        wait, told = turn.facts["wait"], turn.facts.get("told")
        if isinstance(told, float):
            return "buy" if told > wait else "pass"
        chance = (none_informed if told is None else half_informed)[wait - 1]
        return "buy" if turn.rng.random() < chance ** trait(turn, 0.7, 1.4) else "pass"

    return player


def sharer(report_slope, capacity_slope):
    """Follows its signal with a slope of its own, around a level of its own."""

    def player(turn):
        own = trait(turn, -1, 1)
        if turn.question == "report":
            level, slope, signal = 10, report_slope, turn.facts["forecast"]
        else:
            level, slope, signal = 210, capacity_slope, turn.facts["report"]
        return within(turn, level + 15 * own + (slope + 0.2 * own) * signal + turn.rng.gauss(0, 15))

    return player


# Convex, so that a slope through it would differ between the arms with the waits that they face.
WAIT_IS_A_COST = (0.85, 0.25, 0.1, 0.05)

# For each hypothesis, a noisy player without the bias.
UNBIASED = {
    "beer_game.sharing_lowers_variance": orderer(3, 3),
    "two_part_tariff.discount_more_efficient": trader(0.7, 0.7),
    "queue.short_wait_deters": buyer(WAIT_IS_A_COST, WAIT_IS_A_COST),
    "queue.long_wait_deters_less": buyer(WAIT_IS_A_COST, WAIT_IS_A_COST),
    "forecast_sharing.report_follows_forecast": sharer(0, 0.6),
    "forecast_sharing.capacity_follows_report": sharer(0.7, 0),
}


def watched(game, player, seed=0):
    """One unit's decisions, and for each turn its seat, round and prompt."""
    prompts = []

    def watching(turn):
        prompts.append((turn.seat, turn.round, render(turn, Style(), "marker").user))
        return player(turn)

    return play(game, watching, seed=seed).units[0], prompts


def table_of(result, title):
    return next(table.rows for table in result.tables if table.title == title)


def false_replications(finding, seeds, units):
    """In how many seeded runs the player without the bias replicates it."""
    found = (verdicts(UNBIASED[finding], finding, seed=seed, units=units)[finding] for seed in range(seeds))
    return sum(verdict == "replicated" for verdict in found)
