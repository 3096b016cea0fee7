"""Which of a study's participants a person is, or a model's unit.

A model knows only the columns that the texts show. So people who agree in those have one persona and one prediction,
and an id is needed only where a table lacks them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

from pytest_humanbench.errors import UsageError, listed, suggestion
from pytest_humanbench.games.records import Unit
from pytest_humanbench.studies.questionnaire.mistakes import used_placeholders
from pytest_humanbench.studies.questionnaire.names import PARTICIPANT_ROW
from pytest_humanbench.studies.questionnaire.rows import Rows
from pytest_humanbench.studies.questionnaire.selections import Value
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.tables import roles
from pytest_humanbench.tables.filters import value_key

_DIGEST = "sha256:"


class Unpaired(UsageError):
    """A person is none of the study's participants."""


def id_digest(id: Value) -> str:
    """What a run keeps of a person's id: enough to know it again. A digest is its own."""
    text = str(id)
    # Lists of plain digests of e-mail addresses are traded, and must not match.
    return text if text.startswith(_DIGEST) else _DIGEST + sha256(f"id {value_key(text)}".encode()).hexdigest()[:20]


@dataclass(frozen=True, eq=False)
class Cast:
    rows: Rows
    shown: Sequence[str]  # the columns that a text uses

    @classmethod
    def of(cls, study: Study) -> Self:
        if not (rows := study.materials.participants):
            raise UsageError(
                f"{study.id} does not say who its participants are. Add [participants], with "
                'population = "us_adults" or file = "people.csv".'
            )
        used = used_placeholders(study.materials)
        return cls(rows, [name for name, key in zip(rows.header, rows.placeholders, strict=True) if key in used])

    @cached_property
    def members(self) -> Sequence[Mapping[str, Value]]:
        return [self.rows.columns(row) for row in range(len(self.rows))]

    @cached_property
    def personas(self) -> Mapping[tuple[Value, ...], int]:
        """A number for each combination of the shown columns that the table holds."""
        kinds = dict.fromkeys(tuple(member[name] for name in self.shown) for member in self.members)
        return {kind: number for number, kind in enumerate(kinds)}

    @cached_property
    def ids(self) -> Mapping[str, Mapping[str, Mapping[str, Value]]]:
        """The members, by each column that tells them apart and is named as an id is, and by its digest."""
        names = [name for name in self.rows.header if roles.names_person(name) or roles.names_vague_id(name)]
        indices = {name: {id_digest(each[name]): each for each in self.members} for name in (*names, PARTICIPANT_ROW)}
        return {name: index for name, index in indices.items() if len(index) == len(self.members)}

    def traits(self, unit: Unit) -> Mapping[str, Value]:
        """The unit's own, with those of the member whom its id names. Two that contradict are another person's."""
        own = unit.decisions[0].columns if unit.decisions else {}
        for name, index in self.ids.items():
            member = index.get(id_digest(own[name])) if name in own else None
            if member and all(self._agree(each, own[each], member[each]) for each in own.keys() & member.keys()):
                return member
        return own

    def _agree(self, column: str, first: Value, second: Value) -> bool:
        return first == second or (column in self.ids and id_digest(first) == id_digest(second))

    def persona(self, traits: Mapping[str, Value]) -> int:
        if lacking := [name for name in self.shown if name not in traits]:
            raise Unpaired(self._lacks(lacking, traits))
        kind = tuple(traits[name] for name in self.shown)
        if kind not in self.personas:
            for name in self.shown:
                self.check_known(name, traits[name])
            raise Unpaired(f"Nobody in {self.rows.path.name} has {self.described(kind)}.")
        return self.personas[kind]

    def check_known(self, name: str, value: Value) -> None:
        if value not in (known := self.rows.values[name]):
            hint = suggestion(str(value), map(str, known))
            raise Unpaired(f"Nobody in {self.rows.path.name} has the {name} {str(value)[:60]!r}. {hint}")

    def described(self, kind: Sequence[Value]) -> str:
        return ", ".join(f"{name} = {str(value)[:40]}" for name, value in zip(self.shown, kind, strict=True))

    def _lacks(self, lacking: Sequence[str], traits: Mapping[str, Value]) -> str:
        for name in filter(traits.__contains__, self.ids):
            return f"The person with the {name} {str(traits[name])[:60]!r} is not that of {self.rows.path.name}."
        ids = "" if self.rows.counts else f", or their {' or '.join(self.ids)} in {self.rows.path.name}"
        return f"A person has no {listed(lacking)}. Give everybody's {listed(self.shown)}{ids}, or exclude the row."
