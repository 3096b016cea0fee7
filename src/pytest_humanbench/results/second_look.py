"""second-look.json: what findings measured in the further wordings. Only the gate reads it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import add_measure
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.files import write_json, writing
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.formats import Format, damaged

SECOND_LOOK = "second-look.json"

CaseKey: TypeAlias = tuple[str, str]  # a finding's id, and a perturbation


class FurtherCase(Struct, frozen=True):
    id: str
    perturbation: str
    measures: dict[str, Measure] = {}  # under their names in the first look's evidence
    reason: str = ""  # why it lacks some, or all

    @property
    def key(self) -> CaseKey:
        return self.id, self.perturbation


class Sequels:
    """What follows a measure of the first look. Many cases read one measure, and each holds a copy of its own."""

    def __init__(self) -> None:
        self._pairs: defaultdict[tuple[str, str], list[tuple[Measure, Measure]]] = defaultdict(list)

    def of(self, first: Measure) -> Measure | None:
        return next((sequel for known, sequel in self._pairs[first.cell, first.key] if known == first), None)

    def keep(self, first: Measure, sequel: Measure) -> Measure:
        """The one that it has already, or else this one from now on."""
        if known := self.of(first):
            return known
        self._pairs[first.cell, first.key].append((first, sequel))
        return sequel


@dataclass(frozen=True)
class SecondLook:
    cases: list[FurtherCase] = field(default_factory=list)

    @classmethod
    def of(cls, cases: Iterable[FurtherCase]) -> Self:
        """The last record of each case, in an order that does not show how the run was split or resumed."""
        by_key = {case.key: case for case in cases}
        return cls([by_key[key] for key in sorted(by_key)])

    @property
    def reasons(self) -> dict[CaseKey, str]:
        """Why a case that was due a second look had none."""
        return {case.key: case.reason for case in self.cases if case.reason}

    def joined_to(self, cases: Sequence[Judged]) -> list[Judged]:
        """The cases, with the further blocks behind their measures' own. Cases that share a measure share those too."""
        first_look = {case.key[1:]: case.evidence.measures for case in cases}
        whole = Sequels()
        for further in self.cases:
            for name, measure in further.measures.items():
                if first := first_look.get(further.key, {}).get(name):
                    whole.keep(first, _joined(first, measure))

        def lengthened(case: Judged) -> Judged:
            measures = {name: whole.of(measure) or measure for name, measure in case.evidence.measures.items()}
            return replace(case, evidence=replace(case.evidence, measures=measures))

        return list(map(lengthened, cases))

    def save(self, folder: Path, is_required: bool) -> None:
        if not (self.cases or is_required):
            with writing(folder):
                (folder / SECOND_LOOK).unlink(missing_ok=True)
            return
        stored = _StoredLook(SECOND_LOOK_FILE.version, [], {})
        for case in self.cases:
            names = {name: add_measure(stored.measures, measure) for name, measure in case.measures.items()}
            stored.cases.append(_StoredCase(case.id, case.perturbation, names, case.reason))
        write_json(folder / SECOND_LOOK, stored, indent=False)


class _StoredCase(Struct):
    id: str
    perturbation: str
    measures: dict[str, str]  # from a name in its first look to one in this file
    reason: str


class _StoredLook(Struct):
    format: int
    cases: list[_StoredCase]
    measures: dict[str, Measure]  # each once


SECOND_LOOK_FILE = Format(_StoredLook)


def read_second_look(folder: Path, is_required: bool) -> SecondLook:
    """It is required of a run that played further wordings, whose light could be another without them."""
    path = folder / SECOND_LOOK
    if is_required and not path.is_file():
        raise UsageError(f"{path} is missing. Copy the run's whole folder, or resume the run to make it again.")
    if not path.is_file():
        return SecondLook()
    stored = SECOND_LOOK_FILE.read_json(path)

    def expanded(case: _StoredCase) -> FurtherCase:
        if unknown := set(case.measures.values()) - stored.measures.keys():
            raise damaged(path, f"it lacks the measure {min(unknown)}")
        measures = {name: stored.measures[own] for name, own in case.measures.items()}
        return FurtherCase(case.id, case.perturbation, measures, case.reason)

    return SecondLook(list(map(expanded, stored.cases)))


def _joined(first: Measure, further: Measure) -> Measure:
    if first.options is None or further.options is None:
        return replace(first, blocks=[*first.blocks, *further.blocks])
    # A nominal value is a place among the options that were given, and each look may have met others.
    options = [*first.options, *(option for option in further.options if option not in first.options)]
    places = [float(options.index(option)) for option in further.options]

    def renumbered(block: Block) -> Block:
        return replace(block, units=[unit and [places[int(value)] for value in unit] for unit in block.units])

    return replace(first, blocks=[*first.blocks, *map(renumbered, further.blocks)], options=options)
