"""second-look.json: what findings measured in the further wordings. Only the gate reads it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.files import write_json, writing
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.formats import Format

SECOND_LOOK = "second-look.json"

CaseKey: TypeAlias = tuple[str, str]  # a finding's id, and a perturbation


class FurtherCase(Struct, frozen=True, omit_defaults=True):
    id: str
    perturbation: str
    measures: dict[str, Measure] = {}  # under their names in the first look's evidence
    reason: str = ""  # why it has none

    @property
    def key(self) -> CaseKey:
        return self.id, self.perturbation


class SecondLook(Struct):
    format: int = 1
    cases: list[FurtherCase] = []

    @classmethod
    def of(cls, cases: Iterable[FurtherCase]) -> Self:
        """The last record of each case, in an order that does not show how the run was split or resumed."""
        by_key = {case.key: case for case in cases}
        return cls(cases=[by_key[key] for key in sorted(by_key)])

    @property
    def reasons(self) -> dict[CaseKey, str]:
        """Why a case that was due a second look had none."""
        return {case.key: case.reason for case in self.cases if case.reason}

    def joined_to(self, cases: Sequence[Judged]) -> list[Judged]:
        """The cases, with the further blocks behind their measures' own. Cases that share a measure share those too."""
        if not self.cases:
            return list(cases)
        first_look = {case.key[1:]: case.evidence.measures for case in cases}
        longer: defaultdict[tuple[str, str], list[tuple[Measure, Measure]]] = defaultdict(list)
        for further in self.cases:
            for name, measure in further.measures.items():
                if first := first_look.get(further.key, {}).get(name):
                    longer[first.cell, first.key].append((first, _joined(first, measure)))

        def whole(measure: Measure) -> Measure:
            return next((joined for first, joined in longer[measure.cell, measure.key] if first == measure), measure)

        def lengthened(case: Judged) -> Judged:
            measures = {name: whole(measure) for name, measure in case.evidence.measures.items()}
            return replace(case, evidence=replace(case.evidence, measures=measures))

        return list(map(lengthened, cases))

    def save(self, folder: Path) -> None:
        if self.cases:
            write_json(folder / SECOND_LOOK, self, indent=False)
            return
        with writing(folder):
            (folder / SECOND_LOOK).unlink(missing_ok=True)


SECOND_LOOK_FILE = Format(SecondLook)


def read_second_look(folder: Path, is_required: bool) -> SecondLook:
    path = folder / SECOND_LOOK
    if path.is_file():
        return SECOND_LOOK_FILE.read_json(path)
    if is_required:
        raise UsageError(f"{path} is missing. Copy the run's whole folder, or make it again with --humanbench-resume.")
    return SecondLook()


def _joined(first: Measure, further: Measure) -> Measure:
    if first.options is None or further.options is None:
        return replace(first, blocks=[*first.blocks, *further.blocks])
    # A nominal value is a place among the options that were given, and each look may have met others.
    options = [*first.options, *(option for option in further.options if option not in first.options)]
    places = [float(options.index(option)) for option in further.options]

    def renumbered(block: Block) -> Block:
        return replace(block, units=[unit and [places[int(value)] for value in unit] for unit in block.units])

    return replace(first, blocks=[*first.blocks, *map(renumbered, further.blocks)], options=options)
