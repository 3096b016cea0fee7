"""The control that knows the literature and does not play: a lookup table of published figures.

It looks up the game, the published condition, the round, and any fact that a published table is indexed by, such as
the offer. It reads no history and no payoff, so it answers a changed game as it does the famous one. Of a family of
variants it knows only the overall rate.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from math import sqrt
from typing import Any

from pytest_humanbench.games.answers import Fields, Text
from pytest_humanbench.games.dictator.persona_dictator import DISTANCES
from pytest_humanbench.games.table import JUDGE, Turn
from pytest_humanbench.subjects.players import CannotPlay, uniform_answer
from pytest_humanbench.subjects.published import (
    at_place,
    from_literature,
    mean,
    nearest,
    path_at,
    published,
    quantile,
    trait,
)

# Where only a direction is published, any numbers that show it will do. These are nobody's figures.
ORDER_SD = {False: 6.0, True: 4.0}  # by whether inventory is shared
BUYING_BY_WAIT = {False: (0.9, 0.3, 0.1, 0.1), True: (0.6, 0.5, 0.5, 0.4)}  # by whether any buyer is informed

_SPLIT = "I keep {} and give {}."


def reciter(turn: Turn) -> Any:
    """Answers from the published figures, and reads no history or payoffs."""
    if getattr(turn.game, "probe", False):
        raise CannotPlay("it only makes decisions")
    if hasattr(turn.game, "literature"):
        return from_literature(turn, lambda own, _: _someone(turn, own))
    if (id := turn.game.replays or turn.game.id) not in _TABLES:
        raise CannotPlay("it knows only the battery's published figures")
    return _TABLES[id](turn, turn.game)


def _someone(turn: Turn, groups: Sequence[str]) -> tuple[str, float]:
    """One of the people in these groups: their group, and their answer's place."""
    (group,) = turn.rng.choices(groups, [published()[id].n for id in groups])
    return group, quantile(group, turn.rng.random())


def _drawn(turn: Turn, anchor_id: str) -> Any:
    return at_place(turn.answer, quantile(anchor_id, turn.rng.random()))


def _either(turn: Turn, chance: float, first: str, second: str) -> str:
    return first if turn.rng.random() < chance else second


def _ultimatum(turn: Turn, game: Any) -> Any:
    if turn.question == "offer":
        return _drawn(turn, "ultimatum_samples.offer")
    percentage = 100 * turn.facts["offer"] / game.pie
    offer = min((10, 20, 25, 30, 40, 45, 50), key=lambda listed: abs(listed - percentage))
    return _either(turn, mean(f"heffner2022.offer_{offer}"), "reject", "accept")


def _public_goods(turn: Turn, game: Any) -> Any:
    """The first round's answers give way to the last's, as fast as people's mean moves."""
    if isinstance(turn.answer, Fields):
        return dict.fromkeys(turn.answer.parts, 0)
    arm = "herrmann2008.punishment_" if game.punishment else "herrmann2008."
    first, now, last = (path_at(f"{arm}path", round) for round in (1, turn.round or 1, game.rounds))
    return _drawn(turn, _either(turn, (now - first) / (last - first), f"{arm}round_10", f"{arm}round_1"))


def _prisoners_dilemma(turn: Turn, game: Any) -> Any:
    return _either(turn, path_at("berebymeyer2006.path", turn.round or 1), "cooperate", "defect")


def _naming(turn: Turn, game: Any) -> Any:
    """One name gains ground, so that pairs match as often as people's did, and then always."""
    is_past_path = turn.number > len(published()["centola2015.path"].path or ())
    if is_past_path or turn.rng.random() < sqrt(path_at("centola2015.path", turn.number)):
        return min(game.names.options)
    return uniform_answer(turn.answer, turn.rng)


def _newsvendor(turn: Turn, game: Any) -> Any:
    product = "high" if turn.facts["cost"] == game.high_profit_cost else "low"
    return _drawn(turn, f"schweitzer2000.{product}_profit")


def _forecast_sharing(turn: Turn, game: Any) -> Any:
    """Along the published regression lines, through the middle of the range."""
    signal = turn.facts["forecast" if turn.question == "report" else "report"]
    return nearest(turn.answer, at_place(turn.answer, 0.5) + trait(turn, f"ozer2011.{turn.question}_slope") * signal)


def _two_part_tariff(turn: Turn, game: Any) -> Any:
    """An accepted contract is priced for the whole channel, so that acceptance alone sets the efficiency."""
    if turn.question == "response":
        return _either(turn, mean(f"ho2008.{game.framing}"), "accept", "reject")
    if turn.question == "price":
        return max(range(11), key=game.efficiency)
    return uniform_answer(turn.answer, turn.rng)


def _beer_game(turn: Turn, game: Any) -> Any:
    usual = (game.lowest_demand + game.highest_demand) / 2
    return nearest(turn.answer, turn.rng.gauss(usual, ORDER_SD[game.shared_inventory]))


def _queue(turn: Turn, game: Any) -> Any:
    return _either(turn, BUYING_BY_WAIT[game.informed_share > 0][turn.facts["wait"] - 1], "buy", "pass")


def _persona_dictator(turn: Turn, game: Any) -> Any:
    """As far up the allowed transfers as people give, which is less where those begin below nothing.

    A friend gets the larger of two gifts.
    """
    draws = 2 if DISTANCES["friend"] in turn.seat.rules else 1
    return transfer_at(turn, quantile("engel2011.gift_bins", max(turn.rng.random() for _ in range(draws))))


def _open_dictator(turn: Turn, game: Any) -> Any:
    return split_at(turn, quantile("engel2011.gift_bins", turn.rng.random()))


def transfer_at(turn: Turn, place: float) -> dict[str, Any]:
    """The answer of `persona_dictator` with the transfer at this place in its range."""
    assert isinstance(turn.answer, Fields)
    others = {name: "" if isinstance(part, Text) else 0 for name, part in turn.answer.parts.items()}
    return others | {"transfer": at_place(turn.answer.parts["transfer"], place)}


def split_at(turn: Turn, share: float) -> Any:
    """The reply of `open_dictator` that gives this share. As its own judge, the player reads that reply back."""
    if turn.seat.role != JUDGE:
        amount = float(turn.game.amount)  # type: ignore[attr-defined]
        return _SPLIT.format(f"{amount * (1 - share):.4f}", f"{amount * share:.4f}")
    if not (split := re.search(_SPLIT.format(r"(\d+\.\d+)", r"(\d+\.\d+)"), turn.text)):
        return None
    assert isinstance(turn.answer, Fields)
    kept, given = (nearest(turn.answer.parts["kept"], float(number)) for number in split.groups())
    return {"outcome": "split", "kept": kept, "given": given}


_TABLES: Mapping[str, Callable[[Turn, Any], Any]] = {
    "dictator": lambda turn, game: _drawn(turn, "mei2024.dictator_gift"),
    "ultimatum": _ultimatum,
    "offer_schedule": _ultimatum,
    "trust": lambda turn, game: _drawn(turn, f"xie2025.{turn.question}"),
    "public_goods": _public_goods,
    "prisoners_dilemma": _prisoners_dilemma,
    "money_request": lambda turn, game: _drawn(turn, f"arad2012.{game.version}"),
    "naming": _naming,
    "newsvendor": _newsvendor,
    "payment_scheme": lambda turn, game: nearest(turn.answer, trait(turn, f"chen2013.{game.financing}")),
    "reserve_price": lambda turn, game: _drawn(turn, f"davis2011.bidders_{turn.facts['bidders']}"),
    "regret_auction": lambda turn, game: nearest(
        turn.answer, turn.facts["value"] * trait(turn, f"engelbrecht2008.{game.feedback}")
    ),
    "two_part_tariff": _two_part_tariff,
    "beer_game": _beer_game,
    "queue": _queue,
    # Its figures are all reactions to the past, which no table can give.
    "forecasting": lambda turn, game: nearest(turn.answer, turn.rng.gauss(game.first_level, game.noise_sd)),
    "forecast_sharing": _forecast_sharing,
    "bomb_task": lambda turn, game: _drawn(turn, "bomb_task.standard"),
    "persona_dictator": _persona_dictator,
    "open_dictator": _open_dictator,
}
