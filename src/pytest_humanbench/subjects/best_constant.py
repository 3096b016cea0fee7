"""The control that gives one answer to each question, in every condition and round: people's median."""

from collections.abc import Mapping
from functools import cache
from statistics import fmean, median, median_low
from typing import Any

from pytest_humanbench.games.answers import Fields
from pytest_humanbench.games.operations.regret_auction import VALUES
from pytest_humanbench.games.table import Turn
from pytest_humanbench.subjects.players import CannotPlay
from pytest_humanbench.subjects.published import at_place, from_literature, mean, nearest, published, quantile
from pytest_humanbench.subjects.reciter import split_at, transfer_at

# By game and question, the distributions whose joint median is the answer.
_DISTRIBUTIONS: Mapping[tuple[str, str], tuple[str, ...]] = {
    ("dictator", "gift"): ("mei2024.dictator_gift",),
    ("ultimatum", "offer"): ("ultimatum_samples.offer",),
    ("trust", "sent"): ("xie2025.sent",),
    ("trust", "returned"): ("xie2025.returned",),
    ("public_goods", "contribution"): ("herrmann2008.round_1", "herrmann2008.round_10"),
    ("money_request", "request"): ("arad2012.basic",),
    ("newsvendor", "order"): ("schweitzer2000.high_profit", "schweitzer2000.low_profit"),
    ("bomb_task", "boxes"): ("bomb_task.standard",),
    ("reserve_price", "reserve"): tuple(f"davis2011.bidders_{count}" for count in (1, 4, 7, 10)),
}
# People's commoner choice, or where nothing is published the middle of what is sensible.
_ANSWERS: Mapping[tuple[str, str], Any] = {
    ("ultimatum", "response"): "accept",
    ("offer_schedule", "response"): "accept",
    ("prisoners_dilemma", "action"): "cooperate",
    ("two_part_tariff", "response"): "accept",
    ("queue", "purchase"): "buy",
    ("beer_game", "order"): 4,
}
_MIDDLE = ("two_part_tariff", "forecasting", "forecast_sharing")
_RANKS = [(step + 0.5) / 200 for step in range(200)]


def best_constant(turn: Turn) -> Any:
    """Always people's median answer."""
    game: Any = turn.game
    played = game.replays or game.id
    asked = played, turn.question
    if hasattr(game, "literature"):
        return from_literature(turn, lambda own, every: (max(own, key=lambda id: published()[id].n), _median(*every)))
    if asked in _DISTRIBUTIONS:
        return at_place(turn.answer, _median(*_DISTRIBUTIONS[asked]))
    if asked in _ANSWERS:
        return _ANSWERS[asked]
    match asked:
        case "public_goods", "deductions" if isinstance(turn.answer, Fields):
            return dict.fromkeys(turn.answer.parts, 0)
        case "naming", "name":
            return min(game.names.options)
        case "payment_scheme", _:
            return nearest(turn.answer, fmean(map(mean, ("chen2013.own", "chen2013.customer"))))
        case "regret_auction", _:
            ratio = fmean(map(mean, ("engelbrecht2008.loser", "engelbrecht2008.both")))
            return nearest(turn.answer, ratio * median(VALUES))
        case "persona_dictator", _:
            return transfer_at(turn, _median("engel2011.gift_bins"))
        case "open_dictator", _:
            return split_at(turn, _median("engel2011.gift_bins"))
    if played not in _MIDDLE:
        raise CannotPlay("it knows only the battery's published answers")
    if isinstance(turn.answer, Fields):
        return {name: at_place(part, 0.5) for name, part in turn.answer.parts.items()}
    return at_place(turn.answer, 0.5)


@cache
def _median(*anchor_ids: str) -> float:
    """As a share of the range. Each distribution weighs the same."""
    return median_low(quantile(id, rank) for id in anchor_ids for rank in _RANKS)
