"""Tidy data: a file for each study, with a row for each decision, and a codebook for them all."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO

from pytest_humanbench.games.records import Decision, Unit
from pytest_humanbench.lab.store import read_units
from pytest_humanbench.reports.paper.privacy import personal_answers, real_participants
from pytest_humanbench.reports.text import spreadsheet
from pytest_humanbench.results.played import PlayedStudy
from pytest_humanbench.results.runs import CellRecord
from pytest_humanbench.studies.questionnaire.items import Item, Options, Range
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.questionnaire.texts import Words

CODEBOOK_COLUMNS = ("file", "column", "value", "meaning")
_COMMON = {
    "condition": "The condition. Levels of several factors are joined by +.",
    "perturbation": "The change to the prompt or the sampling. The tables use only baseline.",
    "wording": "Which wording of the prompts was played. 0 is the plain one.",
    "unit": "A simulated participant or group, numbered within its condition and perturbation. Where there is a "
    "probability it is no participant, but one possible path of answers.",
    "probability": "Of an exact path; those of a condition and perturbation add up to 1. Weigh by it, and never count "
    "such rows as a sample. Empty where the unit was sampled.",
    "complete": "Whether the unit was played to its end.",
    "seat": "The player within the unit, from 1.",
    "round": "The round or trial, from 1.",
    "question": "What was asked.",
    "status": "valid, or why there is no answer: refused, unparseable, out_of_range or truncated.",
    "value": "The answer as it was given, never reversed or transformed. Empty unless it is valid. Text that a "
    "spreadsheet would run as a formula has an apostrophe before it.",
    "allowed_mass": "The probability that the model gave to all allowed answers together.",
}
_WITHHELD = "(withheld: it may repeat a participant's traits)"
_OF_STUDIES = {
    "position": "The question's place among those that the participant was asked, from 1.",
    "passed": "Whether the answer is a correct one.",
    "trial_row": "The row of the table of trials, from 1.",
    "participant_row": "The row of the table of participants, from 1. The columns of a file of them are left out, "
    "since they may be real people's.",
}


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """With no cell that a spreadsheet would run."""

    def cell(value: object) -> object:
        text = " ".join(map(str, value)) if isinstance(value, list | tuple) else value
        return spreadsheet(text) if isinstance(text, str) else text

    writer = csv.writer(text := StringIO())
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)
    return text.getvalue()


def tidy_data(played: PlayedStudy) -> tuple[str, list[tuple[str, str, str]]]:
    """The file, and for the codebook what each column and each coded value means. Unused columns are left out.

    An exact cell stands as its paths. Draws from them, as in decisions.csv, would pass for participants.
    """
    run = played.run
    cells = [cell for cell in run.results.cells if cell.game == played.id]
    units = ((cell, unit) for cell in cells for unit in read_units(run.folder, cell.id, cell.stored_units))
    rows = [_row(cell, unit, decision) for cell, unit in units for decision in unit.decisions]
    personal = personal_answers(played.study)
    rows = [{**row, "value": _WITHHELD} if row["question"] in personal and row["value"] else row for row in rows]
    used = dict.fromkeys(name for row in rows for name, value in row.items() if value is not None)
    people = real_participants(played.study)
    traits = {_own_column(name) for name in people.header} if people else set()
    header = [
        *(name for name in _COMMON if name in used or name == "value"),
        *(name for name in used if name not in _COMMON and name not in traits),
    ]
    return csv_text(header, (list(map(row.get, header)) for row in rows)), list(_codebook(header, played.study))


def _row(cell: CellRecord, unit: Unit, decision: Decision) -> Mapping[str, object]:
    return {
        "condition": cell.condition,
        "perturbation": cell.perturbation,
        "wording": unit.wording,
        "unit": unit.number,
        "probability": None if unit.probability is None else unit.probability / cell.wordings,
        "complete": unit.complete,
        **{name: getattr(decision, name) for name in ("seat", "round", "question", "status", "value", "allowed_mass")},
        **{_own_column(name): value for name, value in decision.columns.items()},
    }


def _own_column(name: str) -> str:
    return f"game_{name}" if name in _COMMON else name


def _codebook(header: Sequence[str], study: Study | None) -> Iterator[tuple[str, str, str]]:
    for name in header:
        if study and (factor := study.factors.get(name)):
            yield name, "", f"A factor {'within' if factor.within else 'between'} participants."
            yield from (
                (name, level, " / ".join(map(plain_wording, texts.values()))) for level, texts in factor.levels.items()
            )
        else:
            yield name, "", _COMMON.get(name) or _own_meaning(name, study)
        if study and name == "question":
            yield from ((name, item.name, _item_meaning(item, study)) for item in study.items.values())


def _own_meaning(name: str, study: Study | None) -> str:
    if name.startswith("persona_"):
        return "Of the persona that was drawn for the seat."
    if study is None:
        return "Recorded by the game with each decision."
    trials = study.materials.trials
    if trials and name in trials.values and name not in _OF_STUDIES:
        return "Of the trial that was shown."
    return _OF_STUDIES.get(name, "Of the person whom the model was told to be.")


def _item_meaning(item: Item, study: Study) -> str:
    parts, shape, forms = [plain_wording(item.question)], item.shape, study.materials.items.forms[item.name]
    if isinstance(shape, Range):
        parts.append(f"From {item.bounds[0]:g} to {item.bounds[1]:g}")
        parts += [f"{point:g} = {plain_wording(label)}" for point, label in shape.labels.items()]
    if isinstance(shape, Options):
        parts += [f"{key} = {plain_wording(text)}" for key, text in shape.texts.items()]
    parts += [f"In the score {name}" for name, score in study.scores.items() if item.name in score.items]
    facts = {
        "Reversed in scores": item.reverse,
        f"Measured as its {item.transform}": item.transform,
        f"A {item.check} check": item.check,
        f"Correct: {', '.join(map(str, item.correct))}": item.correct,
        "Put otherwise in some cells": any(form != forms[0] for form in forms),
    }
    return " | ".join([*parts, *(fact for fact, holds in facts.items() if holds)])


def plain_wording(words: Words) -> str:
    """The plain wording, with its placeholders."""
    return words.plain.filled({name: f"{{{name}}}" for name in words.plain.placeholders})
