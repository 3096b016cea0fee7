"""What a paper leaves out, since it could show a real participant's answers or traits."""

import re
from collections.abc import Mapping
from dataclasses import replace

from pytest_humanbench.studies.questionnaire.measures import answer_columns
from pytest_humanbench.studies.questionnaire.mistakes import used_placeholders
from pytest_humanbench.studies.questionnaire.rows import Rows
from pytest_humanbench.studies.questionnaire.study import Selection, Study
from pytest_humanbench.studies.questionnaire.texts import Phrasing, Words

SMALLEST_GROUP = 11  # as in the packaged population
TOO_FEW = f"People's figures are withheld, since a group has fewer than {SMALLEST_GROUP}."
_PERSONAL = "Withheld, since it may show a participant's traits. `humanbench preview` prints it."


def withheld_groups(sizes: Mapping[str, int]) -> set[str]:
    """The small groups, with the next smallest if they are too few together: the mean of all would give theirs away."""
    withheld, count = set(), 0
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] < SMALLEST_GROUP or 0 < count < SMALLEST_GROUP:
            withheld.add(name)
            count += sizes[name]
    return withheld


def picks_by_trait(selection: Selection, study: Study) -> bool:
    """Whether it picks people by who they are or by another answer, and not only by the design."""
    people = study.materials.participants
    return not selection.where.keys().isdisjoint([*(people.values if people else ()), *answer_columns(study.materials)])


def real_participants(study: Study | None) -> Rows | None:
    """The study's file of participants. A population holds nobody."""
    people = study.materials.participants if study else None
    return people if people and not people.counts else None


def without_person(prompt: str, study: Study | None) -> str:
    """The prompt with placeholders for a real participant's traits. It is withheld if any is outside the persona."""
    if not study or not (people := real_participants(study)):
        return prompt
    materials, traits = study.materials, set(people.placeholders)
    if traits.isdisjoint(used_placeholders(materials)):
        return prompt
    if traits.isdisjoint(used_placeholders(replace(materials, persona=Words.literal("", "persona")))):
        found = [(match, each) for each in materials.persona.phrasings if (match := _find(each, people, prompt))]
        if found:
            match, phrasing = max(found, key=lambda pair: len(pair[0]))
            return prompt.replace(match, phrasing.filled({name: f"{{{name}}}" for name in phrasing.placeholders}))
    return _PERSONAL


def _find(phrasing: Phrasing, people: Rows, prompt: str) -> str:
    """The phrasing as it stands in the prompt, filled with anybody's traits."""
    pattern = re.escape(phrasing.pieces[0])
    columns = dict(zip(people.placeholders, zip(*people.cells, strict=True), strict=True))
    for name, piece in zip(phrasing.placeholders, phrasing.pieces[1:], strict=True):
        values = sorted(set(columns.get(name, ())), key=len, reverse=True)
        pattern += f"(?:{'|'.join(map(re.escape, values)) or '(?!)'}){re.escape(piece)}"
    return max(re.findall(pattern, prompt), key=len, default="")
