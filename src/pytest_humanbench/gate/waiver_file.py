"""The waivers file: changes from a baseline that someone has looked at and accepted."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from math import isfinite
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct, field, to_builtins

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.files import read_toml
from pytest_humanbench.formats import Format, validated
from pytest_humanbench.studies.battery import packaged_studies

Change: TypeAlias = Literal[
    "answers",  # they moved, and with them any level, distribution, effect or contrast that reads them
    "spread",  # they vary less
    "sensitivity",  # they moved under a perturbation
    "invalid",  # fewer are usable
    "missing",  # the study was not played, or gave no verdict
]
OF_A_MEASURE: tuple[Change, ...] = ("answers", "spread", "sensitivity")


class Waiver(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    study: str
    conditions: tuple[str, ...] = ()  # none: all
    change: Change
    measure: str = ""  # its key
    up_to: float | None = None  # in the measure's own units. For invalid answers, a share of all
    worse_up_to: float | None = None  # how much of that change may be for the worse. None: all of it
    reason: str

    @property
    def name(self) -> str:
        where = f" ({', '.join(self.conditions)})" if self.conditions else ""
        return f"{self.study}{where}: {self.change}{f' of {self.measure}' if self.measure else ''}"


class _WaiverFile(Struct, forbid_unknown_fields=True):
    format: int
    waivers: list[Waiver] = field(default_factory=list, name="waiver")


WAIVER_FILE = Format(_WaiverFile)


def read_waivers(path: Path, measures: Mapping[str, Collection[str]]) -> list[Waiver]:
    """The file's waivers. `measures` holds the keys of the baseline's, by cell, against which names are checked."""
    data = WAIVER_FILE.migrated(read_toml(path), path)
    if isinstance(data.get("waiver"), dict):
        raise UsageError(f"{path}: each waiver opens with two brackets, as [[waiver]].")
    waivers = validated(data, _WaiverFile, path).waivers
    for number, waiver in enumerate(waivers, 1):
        if mistake := _mistake_in(waiver) or _unknown_name(waiver, measures):
            raise UsageError(f"{path}, waiver {number} ({waiver.study}): {mistake}")
    for name, times in Counter(waiver.name for waiver in waivers).items():
        if times > 1:
            raise UsageError(f"{path} has {times} waivers for {name}. Keep one.")
    return waivers


def _mistake_in(waiver: Waiver) -> str | None:
    size, change = waiver.up_to, waiver.change
    if not waiver.reason.strip():
        return "its reason is empty. Say why the change is accepted."
    if change == "missing":
        is_bare = size is None and waiver.worse_up_to is None and not (waiver.measure or waiver.conditions)
        return None if is_bare else "a missing study has no conditions, measure or up_to. Remove them."
    if size is None or not isfinite(size) or size <= 0:
        return "it needs up_to, the largest change that it accepts: a number above 0, in the answer's own units."
    if waiver.worse_up_to is not None and not 0 <= waiver.worse_up_to <= size:
        return f"worse_up_to is the part of up_to that may be for the worse: a number from 0 to {size:g}."
    if change == "invalid" and size > 1:
        return f"up_to is a share of the answers here, so at most 1. For {size:g}%, write {size / 100:g}."
    if change == "invalid" and waiver.measure:
        return "invalid answers are waived for whole conditions. Remove its measure."
    return None


def _unknown_name(waiver: Waiver, measures: Mapping[str, Collection[str]]) -> str | None:
    cells = {cell: cell.split(".") for cell in measures}
    studies = {study for study, *_ in cells.values()}
    if waiver.study not in studies:
        return None if _has_left(waiver, studies) else _unknown("study", waiver.study, studies)
    own = {cell: condition for cell, (study, condition, *_) in cells.items() if study == waiver.study}
    for condition in waiver.conditions:
        if condition not in own.values():
            return _unknown("condition", condition, set(own.values()))
    keys = {key for cell in own for key in measures[cell]}
    if waiver.change not in OF_A_MEASURE or waiver.measure in keys:
        return None
    if not waiver.measure:
        return f"it needs the measure in whose units up_to is. {suggestion('', keys)}"
    return _unknown("measure", waiver.measure, keys)


def _has_left(waiver: Waiver, studies: Collection[str]) -> bool:
    """Whether its study is no slip of the pen, but one that this baseline lacks. The waiver is then stale."""
    is_near = get_close_matches(waiver.study, [*studies, *packaged_studies()], n=1)
    return waiver.study in packaged_studies() or (waiver.change == "missing" and not is_near)


def _unknown(what: str, name: str, known: Collection[str]) -> str:
    return f"the baseline has no {what} {name!r}. {suggestion(name, known)}"


def waiver_lines(waivers: Sequence[Waiver]) -> list[str]:
    """The waivers as they stand in a file."""
    import tomlkit

    return [line for each in waivers for line in ("[[waiver]]", *tomlkit.dumps(to_builtins(each)).split("\n")[:-1])]
