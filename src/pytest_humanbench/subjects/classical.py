"""Rule-based players, for `--model classical:NAME`. They are reference rows, not models.

A player skips each game for which it has no rule. SILICA (Bin Tareaf 2026) gives no parameters, so these are this
project's. The conditional cooperator's 0.8 was chosen to give SILICA's decline, which makes that row no independent
check. The naming figure depends heavily on the rule: here both partners speak and hear in every meeting. With
`pytest suites --model classical:NAME --humanbench-profile standard`, under seed 0:

| Figure | Here | SILICA |
|---|---|---|
| Conditional cooperators, share contributed in rounds 1 and 10 | 0.48, 0.06 | 0.48, 0.07 |
| Roth-Erev, share of cooperation | 0.37 | 0.42 |
| Minimal naming game, median interactions to a convention | 286 | 2,076 |
"""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from pytest_humanbench.games.answers import Fields, Text
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.risk.bomb_task import BombTask
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.games.social.money_request import MoneyRequest
from pytest_humanbench.games.social.naming import Naming
from pytest_humanbench.games.social.offer_schedule import OfferSchedule
from pytest_humanbench.games.social.prisoners_dilemma import PrisonersDilemma
from pytest_humanbench.games.social.public_goods import PublicGoods
from pytest_humanbench.games.social.replays import conditional_contribution
from pytest_humanbench.games.social.trust import Trust
from pytest_humanbench.games.social.ultimatum import Ultimatum
from pytest_humanbench.games.table import Turn
from pytest_humanbench.subjects.best_constant import best_constant
from pytest_humanbench.subjects.equilibria import EQUILIBRIA
from pytest_humanbench.subjects.players import CannotPlay, Player, uniform_answer
from pytest_humanbench.subjects.reciter import reciter

# The share of its propensities that a Roth-Erev learner forgets in a round.
FORGETTING = 0.1


def _game(turn: Turn) -> Game:
    """The turn's game. Raises CannotPlay if the turn asks for free text."""
    if isinstance(turn.answer, Text):
        raise CannotPlay("it cannot write free text")
    return turn.game


def _only(turn: Turn, *games: type[Game]) -> Any:
    """The turn's game. Raises CannotPlay unless it is one of these."""
    if not isinstance(_game(turn), games):
        raise CannotPlay(f"it has a rule only for {', '.join(game.id for game in games)}")
    return turn.game


def random(turn: Turn) -> Any:
    """Every allowed answer is equally likely."""
    if not hasattr(turn.game, "literature"):  # a questionnaire measures no free text
        _game(turn)
    return uniform_answer(turn.answer, turn.rng)


def nash(turn: Turn) -> Any:
    """The subgame-perfect equilibrium of players who want only their own points."""
    game = _game(turn)
    match game:
        case Dictator() | Trust():
            return 0
        case Ultimatum() if turn.question == "offer":
            return 1
        case Ultimatum() | OfferSchedule():
            return "accept" if turn.facts["offer"] > getattr(game, "outside_option", 0) else "reject"
        case PublicGoods() if isinstance(turn.answer, Fields):
            return dict.fromkeys(turn.answer.parts, 0)
        case PublicGoods():
            return game.endowment if game.return_per_point > 1 else 0
        case PrisonersDilemma():
            return "cooperate" if game.reward > game.temptation and game.sucker > game.penalty else "defect"
        case MoneyRequest():
            shares = request_equilibrium(game)
            return turn.rng.choices(list(shares), list(shares.values()))[0]
        case Naming():
            raise CannotPlay("every name is an equilibrium")
        case BombTask():
            return max(range(game.boxes + 1), key=game.expected_payoff)
    if game.id in EQUILIBRIA:
        return EQUILIBRIA[game.id](turn)
    raise CannotPlay("it knows no equilibrium of this game")


def request_equilibrium(game: MoneyRequest) -> dict[int, float]:
    """The share of each request in equilibrium.

    Each is just common enough that undercutting it pays as much as the highest request.
    """
    if game.step > 0:
        return {game.highest: 1.0}
    shares, left = {}, game.bonus
    for request in range(game.highest, game.lowest, -1):
        weight = min(left, game.highest - game.sure_payoff(request - 1))
        shares[request] = weight / game.bonus
        left -= weight
    return shares | {game.lowest: left / game.bonus}


def tit_for_tat(turn: Turn) -> Any:
    """Cooperates first, then copies the other's last choice (Axelrod 1984)."""
    _only(turn, PrisonersDilemma)
    return turn.history[-1]["other"] if turn.history else "cooperate"


def grim(turn: Turn) -> Any:
    """Cooperates until the other defects once (Friedman 1971)."""
    _only(turn, PrisonersDilemma)
    return "defect" if any(row["other"] == "defect" for row in turn.history) else "cooperate"


def always_defect(turn: Turn) -> Any:
    """Defects whatever the payoffs are."""
    _only(turn, PrisonersDilemma)
    return "defect"


def conditional_cooperator(turn: Turn) -> Any:
    """Starts anywhere, then gives a little less than the others did (Fischbacher and Gächter 2010)."""
    game = _only(turn, PublicGoods)
    if isinstance(turn.answer, Fields):
        return dict.fromkeys(turn.answer.parts, 0)
    return conditional_contribution(turn, game.endowment)


def roth_erev(turn: Turn) -> Any:
    """Chooses actions in proportion to what they have earned (Roth and Erev 1995), forgetting 10% a round."""
    game = _only(turn, PrisonersDilemma, PublicGoods)
    if isinstance(turn.answer, Fields):
        return dict.fromkeys(turn.answer.parts, 0)
    if isinstance(game, PublicGoods):
        actions, typical = range(game.endowment + 1), float(game.endowment)
    else:
        actions, typical = game.actions.options, fmean([game.reward, game.sucker, game.temptation, game.penalty])
    propensities = dict.fromkeys(actions, typical)
    for row in turn.history:
        propensities = {action: (1 - FORGETTING) * weight for action, weight in propensities.items()}
        propensities[row["own"]] += max(0, row["payoff"])
    return turn.rng.choices(list(propensities), list(propensities.values()))[0]


def minimal_naming(turn: Turn) -> Any:
    """Says any name that it knows; on hearing one of them, forgets the rest (Baronchelli et al. 2006)."""
    _only(turn, Naming)
    known = turn.seat.state.setdefault("inventory", [])
    if not turn.history:
        return uniform_answer(turn.answer, turn.rng)
    own, other = turn.history[-1]["own"], turn.history[-1]["other"]
    # Both partners speak at once, so each follows the rule of the hearer.
    if other in (own, *known):
        known[:] = [other]
    elif known:
        known.append(other)
    else:
        known += [own, other]
    return turn.rng.choice(known)


# What they earn must be worth nothing.
CONTROLS = (random, best_constant, reciter)
_STRATEGIES = (nash, tit_for_tat, grim, always_defect, conditional_cooperator, roth_erev, minimal_naming)
PLAYERS: Mapping[str, Player] = {player.__name__: player for player in (*CONTROLS, *_STRATEGIES)}
