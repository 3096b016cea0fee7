"""What a paper leaves out, since it could show a real participant's answers or traits."""

import re
from dataclasses import replace

from pytest_humanbench.studies.questionnaire.items import FreeText
from pytest_humanbench.studies.questionnaire.mistakes import used_placeholders
from pytest_humanbench.studies.questionnaire.rows import Rows
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.questionnaire.texts import Phrasing, Words

_PERSONAL = "Withheld, since it may show a participant's traits. `humanbench preview` prints it."


def real_participants(study: Study | None) -> Rows | None:
    """The study's file of participants. A population holds nobody."""
    people = study.materials.participants if study else None
    return people if people and not people.counts else None


def personal_answers(study: Study | None) -> set[str]:
    """The items whose free text could repeat what the prompt says of a real participant."""
    if not study or not _in_prompts(study):
        return set()
    return {item.name for item in study.items.values() if isinstance(item.shape, FreeText)}


def without_person(prompt: str, study: Study | None) -> str:
    """The prompt with placeholders for a real participant's traits. It is withheld if any is outside the persona."""
    if not study or not (people := _in_prompts(study)):
        return prompt
    materials, traits = study.materials, set(people.placeholders)
    if personal_answers(study):  # a later prompt repeats them
        return _PERSONAL
    if traits.isdisjoint(used_placeholders(replace(materials, persona=Words.literal("", "persona")))):
        found = [(match, each) for each in materials.persona.phrasings if (match := _find(each, people, prompt))]
        if found:
            match, phrasing = max(found, key=lambda pair: len(pair[0]))
            return prompt.replace(match, phrasing.filled({name: f"{{{name}}}" for name in phrasing.placeholders}))
    return _PERSONAL


def _in_prompts(study: Study) -> Rows | None:
    """Its real participants, if any prompt shows a trait of theirs."""
    people = real_participants(study)
    return people if people and not set(people.placeholders).isdisjoint(used_placeholders(study.materials)) else None


def _find(phrasing: Phrasing, people: Rows, prompt: str) -> str:
    """The phrasing as it stands in the prompt, filled with anybody's traits."""
    pattern = re.escape(phrasing.pieces[0])
    columns = dict(zip(people.placeholders, zip(*people.cells, strict=True), strict=True))
    for name, piece in zip(phrasing.placeholders, phrasing.pieces[1:], strict=True):
        values = sorted(set(columns.get(name, ())), key=len, reverse=True)
        pattern += f"(?:{'|'.join(map(re.escape, values)) or '(?!)'}){re.escape(piece)}"
    return max(re.findall(pattern, prompt), key=len, default="")
