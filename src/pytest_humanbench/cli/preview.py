"""humanbench preview: the exact prompts of a game, with random answers standing in for a model's."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import unknown_name
from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.lab.rehearsal import Rehearsed, rehearse_unit
from pytest_humanbench.models.exchange import AnswerMode
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.settings import load_settings
from pytest_humanbench.studies.battery import packaged_studies
from pytest_humanbench.studies.loader import load_findings
from pytest_humanbench.subjects.prompted import Prompter

# By this turn a seat has a history to show.
LATER_TURN = 3


def main(arguments: Sequence[str]) -> int:
    parser = Parser("preview")
    parser.add_argument("game")
    parser.add_argument("--condition", help="only this condition (default: each)")
    parser.add_argument("--perturbation", "--humanbench-perturbation", default="baseline")
    parser.add_argument("--answers", "--humanbench-answers", default="marker", choices=get_args(AnswerMode))
    parser.add_argument("--all", action="store_true", help="every turn of one unit, not a few of each question")
    chosen = parser.parse_args(arguments)

    root = Path(load_settings({}, Path.cwd()).root)
    games = [game for finding in load_findings([], Anchors(root), [chosen.game]).values() for game in finding.games]
    conditions = {game.condition: game for game in games if game.id == chosen.game}
    if not conditions:
        raise unknown_name("game", chosen.game, {*packaged_studies(), *(game.id for game in games)})
    if chosen.condition and chosen.condition not in conditions:
        raise unknown_name("condition", chosen.condition, conditions)
    perturbations = load_perturbations(root)
    if (perturbation := perturbations.get(chosen.perturbation)) is None:
        raise unknown_name("perturbation", chosen.perturbation, perturbations)

    prompter = Prompter(perturbation.style, perturbation.sampling, chosen.answers)
    for condition in [chosen.condition] if chosen.condition else conditions:
        turns = asyncio.run(rehearse_unit(perturbation.apply(conditions[condition]), prompter))
        for turn in turns if chosen.all else _a_few(turns):
            place = [
                chosen.game,
                condition,
                f"seat {turn.seat}",
                turn.role,
                turn.round and f"round {turn.round}",
            ]
            print(f"===== {', '.join(map(str, filter(None, place)))} =====")
            print(f"[system]\n{turn.request.system}\n\n[user]\n{turn.request.user}\n")
            if turn.request.schema:
                print(f"[schema]\n{json.dumps(turn.request.schema)}\n")
    return 0


def _a_few(turns: Sequence[Rehearsed]) -> list[Rehearsed]:
    """Each role's first turn at each question, and one later turn of the same seat."""
    by_question: dict[tuple[str, str], list[Rehearsed]] = {}
    for turn in turns:
        same = by_question.setdefault((turn.role, turn.question), [])
        if not same or same[0].seat == turn.seat:
            same.append(turn)
    shown = {id(turn) for same in by_question.values() for turn in (same[0], same[:LATER_TURN][-1])}
    return [turn for turn in turns if id(turn) in shown]
