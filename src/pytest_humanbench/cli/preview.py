"""humanbench preview: the exact prompts of a game, with random answers standing in for a model's."""

import asyncio
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import get_args

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError, listed, unknown_name
from pytest_humanbench.games.base import Game
from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.lab.rehearsal import Rehearsed, rehearse_unit
from pytest_humanbench.models.exchange import AnswerMode
from pytest_humanbench.options import MOST_WORDINGS
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.settings import load_settings
from pytest_humanbench.studies.battery import packaged_id, packaged_studies
from pytest_humanbench.studies.loader import load_findings
from pytest_humanbench.studies.questionnaire.finding_parts import Hypothesis, hypotheses
from pytest_humanbench.studies.questionnaire.finding_schema import AnswersTable
from pytest_humanbench.studies.questionnaire.finding_tests import study_module
from pytest_humanbench.studies.questionnaire.reading import find_study, study_files
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.subjects.prompted import Prompter

# By this turn a seat has a history to show.
LATER_TURN = 3
_ANCHOR = "the anchor"


def main(arguments: Sequence[str]) -> int:
    parser = Parser("preview")
    parser.add_argument("game", help="its id, or a study's .toml file")
    parser.add_argument("--condition", help="only this condition (default: each)")
    parser.add_argument("--perturbation", "--humanbench-perturbation", default="baseline", help="default: baseline")
    parser.add_argument(
        "--answers", "--humanbench-answers", default="marker", choices=get_args(AnswerMode), help="default: marker"
    )
    parser.add_argument("--unit", type=int, default=1, help="which unit, for other orders, trials and people")
    parser.add_argument("--wording", type=int, default=0, help="which wording; 0 is the plain one")
    parser.add_argument("--all", action="store_true", help="every turn of the unit, each with its whole prompt")
    chosen = parser.parse_args(arguments)
    if chosen.unit < 1:
        raise UsageError("Units are counted from 1. Give --unit 1 or more.")
    if chosen.wording not in range(MOST_WORDINGS):
        raise UsageError(f"Wordings are counted from 0, the plain one. Give --wording 0 to {MOST_WORDINGS - 1}.")

    root = Path(load_settings({}, Path.cwd()).root)
    is_toml = chosen.game.endswith(".toml") or chosen.game in study_files(root)
    study = find_study(chosen.game, root) if is_toml else None
    conditions: Mapping[str, Game] = study.games if study else _conditions(chosen.game, root)
    if chosen.condition and chosen.condition not in conditions:
        raise unknown_name("condition", chosen.condition, conditions)
    perturbations = load_perturbations(root)
    if (perturbation := perturbations.get(chosen.perturbation)) is None:
        raise unknown_name("perturbation", chosen.perturbation, perturbations)

    prompter = Prompter(perturbation.style, perturbation.sampling, chosen.answers)
    games = [conditions[chosen.condition]] if chosen.condition else list(conditions.values())
    for game in games:
        if obstacle := perturbation.obstacle(game):
            raise UsageError(f"{obstacle}.")
        turns = asyncio.run(rehearse_unit(perturbation.apply(game), prompter, chosen.unit, wording=chosen.wording))
        _show(game, turns if chosen.all or study else _a_few(turns), in_full=chosen.all or not study)
    for reason in dict.fromkeys(game.unswapped for game in games if game.unswapped):
        print(f"No claim of this study can pass order_swap, since {reason}.")
    if study:
        _check_findings(study, Anchors(root))
    return 0


def _check_findings(study: Study, anchors: Anchors) -> None:
    """Prompts are read before people's answers are imported, so a finding that waits for those is no error yet."""
    lacking = {each.name: list(_lacking(each, study, anchors)) for each in hypotheses(study)}
    ready = {name: table for name, table in study.findings.items() if not lacking[name]}
    study_module(replace(study, findings=ready), anchors)
    if wanted := list(dict.fromkeys(each for own in lacking.values() for each in own)):
        print(f"A run also needs people's data that is not there yet: {listed(wanted)}.")
        if any(each.startswith(_ANCHOR) for each in wanted):
            print(f"To make the anchors, run `humanbench anchor import EXPORT --study {study.id}`.")


def _lacking(hypothesis: Hypothesis, study: Study, anchors: Anchors) -> Iterator[str]:
    table = hypothesis.table
    ids = filter(None, [table.anchor, *(need.id for need in hypothesis.needs)])
    yield from (f"{_ANCHOR} {id}" for id in ids if _awaits_its_file(id, anchors))
    file = table.answers.file if isinstance(table.answers, AnswersTable) else table.answers
    if file and not (study.path.parent / file).exists():
        yield f"the file {file}"


def _awaits_its_file(id: str, anchors: Anchors) -> bool:
    """An id of another form, or one that a file lacks, may be mistyped. The run's own error then says so."""
    file, _, name = id.partition(".")
    return bool(name) and not (anchors.ids_in(file) or any(each.id.startswith(f"{file}.") for each in anchors.own))


def _conditions(id: str, root: Path) -> dict[str, Game]:
    def is_another(file: Path) -> bool:
        return file.stem != id if file.suffix == ".toml" else packaged_id(file) not in (None, id)

    findings = load_findings([], Anchors(root), is_another)
    games = [game for finding in findings.values() for game in finding.games]
    conditions = {game.condition: game for game in games if game.id == id}
    if not conditions:
        raise unknown_name("game", id, {*packaged_studies(), *study_files(root), *(game.id for game in games)})
    return conditions


def _show(game: Game, turns: Sequence[Rehearsed], in_full: bool) -> None:
    """Unless `in_full`, a prompt that extends the last one is shown from where the two part."""
    last = ""
    for turn in turns:
        request = turn.request
        place = [game.id, game.condition, f"seat {turn.seat}", turn.role, turn.round and f"round {turn.round}"]
        print(f"===== {', '.join(map(str, filter(None, place)))}: {turn.question} =====")
        if in_full or not last:
            print(f"[system]\n{request.system}\n")
        shared = 0 if in_full else _shared(last, request.user)
        print(f"{'[user, as above, and then]' if shared else '[user]'}\n{request.user[shared:]}\n")
        if request.schema:
            print(f"[schema]\n{json.dumps(request.schema, ensure_ascii=False)}\n")
        last = request.user


def _shared(last: str, prompt: str) -> int:
    """How many characters open both prompts, in whole lines."""
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(last.split("\n"), prompt.split("\n")[:-1], strict=False))
    return sum(len(line) + 1 for line, _ in alike)


def _a_few(turns: Sequence[Rehearsed]) -> list[Rehearsed]:
    """Each role's first turn at each question, and one later turn of the same seat."""
    by_question: dict[tuple[str, str], list[Rehearsed]] = {}
    for turn in turns:
        same = by_question.setdefault((turn.role, turn.question), [])
        if not same or same[0].seat == turn.seat:
            same.append(turn)
    shown = {id(turn) for same in by_question.values() for turn in (same[0], same[:LATER_TURN][-1])}
    return [turn for turn in turns if id(turn) in shown]
