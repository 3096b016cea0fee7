"""From a study's file to a `Study`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import get_args, get_origin

import msgspec

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.files import read_toml
from pytest_humanbench.formats import Format, Plain, validated
from pytest_humanbench.games.base import PROFILES
from pytest_humanbench.games.populations import POPULATIONS, population
from pytest_humanbench.options import STUDIES
from pytest_humanbench.output import inert
from pytest_humanbench.studies.battery import (
    QUESTIONNAIRE_PROFILES,
    is_replaceable,
    packaged_id,
    packaged_studies,
    unperturbed_in,
)
from pytest_humanbench.studies.questionnaire.design import read_design
from pytest_humanbench.studies.questionnaire.family import check_family
from pytest_humanbench.studies.questionnaire.format_1 import to_format_2
from pytest_humanbench.studies.questionnaire.game import Questionnaire
from pytest_humanbench.studies.questionnaire.item_tables import read_checks, read_items, read_scores
from pytest_humanbench.studies.questionnaire.literature import StudyLiterature
from pytest_humanbench.studies.questionnaire.materials import Materials
from pytest_humanbench.studies.questionnaire.mistakes import check_materials
from pytest_humanbench.studies.questionnaire.names import PARTICIPANT_ROW, check_game_name, under
from pytest_humanbench.studies.questionnaire.needed_columns import hidden_picks, unused_columns
from pytest_humanbench.studies.questionnaire.people_table import with_people
from pytest_humanbench.studies.questionnaire.rows import Rows
from pytest_humanbench.studies.questionnaire.schema import EXAMPLES, StudyFile, Written
from pytest_humanbench.studies.questionnaire.sentences import read_language
from pytest_humanbench.studies.questionnaire.sizes import most_paths, sizes
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.questionnaire.swaps import keeps_letters, keeps_order
from pytest_humanbench.studies.questionnaire.texts import Words
from pytest_humanbench.studies.questionnaire.trials import ListedTrials, read_trials

STUDY = Format(StudyFile, [to_format_2])


def study_files(root: Path) -> dict[str, Path]:
    """By id, the packaged studies in TOML and those of the project at `root`."""
    files = [*packaged_studies().values(), *sorted((root / STUDIES).glob("[!.~]*.toml"))]
    return {file.stem: file for file in files if file.suffix == ".toml"}


def find_study(name: str, root: Path) -> Study:
    """A study by its id, or by its file's path."""
    if name.endswith(".toml"):
        return read_study(Path(name))
    if name not in (known := study_files(root)):
        raise unknown_name("study in TOML", name, known)
    return read_study(known[name])


def read_study(path: Path) -> Study:
    with under(path):
        written = read_toml(path)
        file = _validated(STUDY.migrated(written, path), path)
        if packaged_id(path):
            profiles = list(QUESTIONNAIRE_PROFILES) if file.profiles is None else file.profiles
            file = msgspec.structs.replace(file, domain=path.absolute().parent.name, profiles=profiles)
        elif not is_replaceable(path.stem):
            check_game_name(path.stem)
        materials = _materials(file, path.parent)
        scores = read_scores(file, materials.items)
        checks = read_checks(file, materials.design)
        if written["format"] > 1:  # format 1 took conditions that read the same, and has none of the other mistakes
            check_materials(materials)
        if file.variants:
            check_family(file, materials)
        games = _games(path, file, materials)
        study = Study(path.stem, path, file.description, file.domain, materials, games, scores, checks, file.findings)
        study = with_people(study, file.people) if file.people else study
        for game in games.values():
            type(game).literature = StudyLiterature(study)
        return study


def _validated(data: Plain, path: Path) -> StudyFile:
    """Named tables are checked one by one first, since an error in the whole would not say which it is in."""
    for field in msgspec.structs.fields(StudyFile):
        if get_origin(field.type) is dict and isinstance(tables := data.get(field.name), dict):
            for name, table in tables.items():
                with _with_example(field.name):
                    validated(table, get_args(field.type)[1], f"[{field.name}.{name}]")
    with _with_example():
        return validated(data, StudyFile, path)


@contextmanager
def _with_example(table: str = "") -> Iterator[None]:
    """After a value of the wrong type, show how its key is written, or else the table that it stands in."""
    try:
        yield
    except UsageError as error:
        wrong = re.search(r"Expected `.*?(?: - at `(?:\w+\.)*(\w+)\S*`| - at `\$\S*`)?\.$", str(error))
        if wrong and (example := EXAMPLES.get(wrong[1] or table)):
            raise UsageError(f"{error} Write it as in {example}.") from None
        raise


def _materials(file: StudyFile, folder: Path) -> Materials:
    design = read_design(file)
    # Only to find a table's header under any title rows.
    wanted = sorted(set(re.findall(r'\{([^{}"]+)\}', msgspec.json.encode(file).decode())))
    with under("[participants]"):
        participants, persona = _participants(file, folder, wanted)
    materials = Materials(
        design=design,
        items=read_items(file, design),
        intro=Words.parse(file.intro, "intro"),
        text=Words.parse(file.text, "text"),
        system=None if file.system is None else Words.parse(file.system, "system"),
        trials=read_trials(file.trials, folder, wanted) if file.trials else None,
        participants=participants,
        persona=Words.parse(persona, "[participants] persona"),
        paid=file.paid,
        earlier_answers=file.earlier_answers,
        items_counterbalanced=file.item_order == "counterbalanced",
        within_counterbalanced=file.within_order == "counterbalanced",
    )
    return replace(materials, unstored=unused_columns(file, materials))


def _participants(file: StudyFile, folder: Path, wanted: list[str]) -> tuple[Rows | None, Written]:
    """Their table, and their persona. A population brings one of its own."""
    if not (people := file.participants):
        return None, ""
    if people.file and people.population is None:
        return Rows.read(folder / people.file, people.sheet, wanted, PARTICIPANT_ROW), people.persona
    if people.file or people.sheet or people.population is None:
        raise UsageError('It takes either file = "people.csv", or population = "us_adults". Give one of them.')
    if people.population not in POPULATIONS:
        raise unknown_name("population", people.population, POPULATIONS)
    drawn_from = population(people.population)
    if not people.persona and file.language != "en":
        raise UsageError(f"The population's own persona is in English. Write one, as in {drawn_from.persona!r}.")
    return Rows.of_population(people.population, PARTICIPANT_ROW), people.persona or drawn_from.persona


def _games(path: Path, file: StudyFile, materials: Materials) -> dict[str, Questionnaire]:
    id = path.stem
    tables = [materials.trials.rows if isinstance(materials.trials, ListedTrials) else None, materials.participants]
    content = "".join(rows.digest for rows in tables if rows) + " ".join(hidden_picks(file, materials))
    played = sizes(materials, file.units, file.variants)
    constants = {
        "__doc__": inert(file.description),
        "id": id,
        "domain": file.domain,
        "materials": materials,
        "sizes": played,
        "profiles": PROFILES if file.profiles is None else tuple(file.profiles),
        "baseline_only_in": unperturbed_in(packaged_id(path)),
        "most_paths": most_paths(materials, played["standard"].baseline),
        "temperature": file.temperature,
        "study_version": file.version,
        "language": read_language(file),
        "content": content,
        "variants": file.variants,
        "keeps_order": keeps_order(materials),
        "keeps_letters": keeps_letters(materials),
    }
    kind = type(id, (Questionnaire,), constants)
    digest = sha256(msgspec.json.encode([file, content])).hexdigest()[:16]
    return {name: kind(name, digest) for name in materials.design.conditions}
