"""Which columns of a table of participants a study needs. It may hold real people, so a run stores no others."""

from collections.abc import Iterator

from pytest_humanbench.studies.questionnaire.materials import Materials
from pytest_humanbench.studies.questionnaire.mistakes import used_placeholders
from pytest_humanbench.studies.questionnaire.schema import StudyFile
from pytest_humanbench.tables.names import column_key


def unused_columns(file: StudyFile, materials: Materials) -> list[str]:
    """Those that no text shows and no finding names. A population holds nobody, and keeps all."""
    people = materials.participants
    if not people or people.counts:
        return []
    named = {*used_placeholders(materials), *_picking(file), *_grouping(file)}
    return [name for name in people.header if column_key(name) not in named]


def hidden_picks(file: StudyFile, materials: Materials) -> list[str]:
    """The columns that findings pick by and no text shows. Units that were stored without one cannot serve."""
    people = materials.participants
    own = set(people.placeholders if people and not people.counts else ())
    return sorted(own.intersection(_picking(file)) - used_placeholders(materials))


def _picking(file: StudyFile) -> Iterator[str]:
    selectors: list[object] = list(file.people.groups.values()) if file.people else []
    for each in file.findings.values():
        selectors += [each.condition, each.above, each.below, each.against, each.larger_in, each.than_in]
    for selector in selectors:
        if isinstance(selector, dict):
            yield from map(column_key, selector)
        elif isinstance(selector, str) and "=" in selector:
            yield column_key(selector.partition("=")[0].strip())


def _grouping(file: StudyFile) -> Iterator[str]:
    for each in file.findings.values():
        yield from map(column_key, [each.by] if isinstance(each.by, str) else each.by or ())
