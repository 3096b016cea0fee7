"""Which of a gate's parts the waivers cover, and which waivers would cover the others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from math import ceil, floor, log10
from typing import NamedTuple

from msgspec.structs import replace

from pytest_humanbench.gate.report import GateCase, GatePart, GateReport, WaiverState, WaiverUse
from pytest_humanbench.gate.waiver_file import Change, Waiver

# A waiver that accepts no change above this share of the range is stale.
NOTICEABLE = 0.02
# A proposed size leaves this much room for the next run's noise.
_HEADROOM = 1.1
_MOST_CONDITIONS_NAMED = 3


def change_of(part: GatePart) -> Change:
    """The kind of waiver that it takes. A contrast that grew since its unperturbed side moved is no new sensitivity."""
    if part.loss in ("invalid", "allowed_mass"):
        return "invalid"
    if part.loss == "sensitivity" and part.moved.split(".")[2] != "baseline":
        return "sensitivity"
    return "spread" if part.loss == "spread" else "answers"


def size_of(part: GatePart) -> float:
    """In its own units: how much the loss grew, or how far the answers moved, if that is more."""
    moved = part.drift if change_of(part) in ("answers", "sensitivity") else 0
    return max(part.change or 0, moved or 0) * part.scale


class _Held(NamedTuple):
    """What is held against a waiver, in the units of its measure."""

    size: float
    worse: float  # how much a loss grew. Drift is none
    scale: float

    def is_within(self, waiver: Waiver) -> bool:
        is_too_much_worse = waiver.worse_up_to is not None and self.worse > waiver.worse_up_to + 1e-9
        return self.size <= (waiver.up_to or 0) + 1e-9 and not is_too_much_worse


class Waivers:
    """The waivers over one gate. A part belongs to the cell that moved, whichever study reads it."""

    def __init__(self, waivers: Sequence[Waiver], drifts: Iterable[GatePart]) -> None:
        """`drifts` tell how far each measure moved."""
        self._waivers = waivers
        self._drifts: defaultdict[str, list[GatePart]] = defaultdict(list)
        for part in drifts:
            self._drifts[part.moved].append(part)

    def along_with(self, others: Sequence[Waiver]) -> "Waivers":
        return Waivers([*self._waivers, *others], chain(*self._drifts.values()))

    def without(self, others: Sequence[Waiver]) -> "Waivers":
        return Waivers([each for each in self._waivers if each not in others], chain(*self._drifts.values()))

    def covering(self, part: GatePart) -> str | None:
        """The name of the waiver that covers it."""
        for waiver in self._waivers:
            if (held := self._held_against(waiver, part)) and held.is_within(waiver):
                return waiver.name
        return None

    def covering_case(self, case: GateCase) -> str | None:
        missing = (each for each in self._waivers if each.change == "missing" and each.study == case.game)
        return next((each.name for each in missing), None)

    def uses(self, report: GateReport, replays: Sequence[GatePart], needed: Sequence[GatePart] = ()) -> list[WaiverUse]:
        """What became of each waiver. Drift needs one only in `replays`, or where it has a limit.

        The `needed` parts count as changed, however little.
        """
        parts = [*report.parts, *replays]
        parts += [part for study in report.studies if report.max_drift is not None for part in study.drifted]
        changed = [part for part in parts if (part.change or 0) > min(NOTICEABLE, report.max_drift or 1)]
        changed += needed
        left_out = {case.game for case in report.not_gated}.difference(report.games)
        return [
            WaiverUse(waiver, "not_gated") if waiver.study in left_out else self._use(waiver, changed, report.missing)
            for waiver in self._waivers
        ]

    def proposed(self, parts: Sequence[GatePart], report: GateReport) -> list[Waiver]:
        """The fewest waivers that cover these parts, and that no other part exceeds. A person writes their reasons."""
        changed = [part for part in report.parts if (part.change or 0) > NOTICEABLE]
        groups: defaultdict[tuple[str, Change, str], list[GatePart]] = defaultdict(list)
        for part in parts:
            if part.change is not None or part.drift is not None:
                groups[part.moved.partition(".")[0], change_of(part), self._yardstick(part)].append(part)
        waivers = []
        for (study, change, measure), own in groups.items():
            conditions = tuple(sorted({part.moved.split(".")[1] for part in own}))
            conditions = conditions if len(conditions) <= _MOST_CONDITIONS_NAMED else ()
            bare = Waiver(study=study, conditions=conditions, change=change, measure=measure, reason="")
            held = self._all_held_against(bare, [*own, *changed])
            size = _rounded_up(_HEADROOM * max(each.size for each in held))
            size = min(size, 1) if change == "invalid" else size
            # Answers can move far, each wording its own way, and be hardly worse. That is no leave to be as much worse.
            worse = _rounded_up(max(_HEADROOM * each.worse + NOTICEABLE * each.scale for each in held))
            waivers.append(replace(bare, up_to=size, worse_up_to=worse if worse < size else None))
        return waivers

    def _all_held_against(self, waiver: Waiver, parts: Iterable[GatePart]) -> list[_Held]:
        return [held for part in parts if (held := self._held_against(waiver, part))]

    def _held_against(self, waiver: Waiver, part: GatePart) -> _Held | None:
        """None if the waiver does not speak of this part.

        A measure that is derived from the waiver's, as a share of its answers is, goes by how far that one moved, and
        is worse by the same share of that one's range.
        """
        study, condition, *_ = part.moved.split(".")
        if (study, change_of(part)) != (waiver.study, waiver.change):
            return None
        if waiver.conditions and condition not in waiver.conditions:
            return None
        if part.change is None and part.drift is None:
            return None
        worse = 0 if part.loss == "drift" else max(part.change or 0, 0)
        if waiver.change == "invalid" or part.key == waiver.measure:
            return _Held(size_of(part), worse * part.scale, part.scale)
        source = self._source(part)
        if not source or source.key != waiver.measure:
            return None
        return _Held((source.drift or 0) * source.scale, worse * source.scale, source.scale)

    def _source(self, part: GatePart) -> GatePart | None:
        """The drift of the one measure that its own is made from. None if several of those moved, or none did."""
        moved = (each for each in self._drifts[part.moved] if each.drift and each.key != part.key)
        sources = [each for each in moved if _is_made_from(part.key, each.key)]
        return next((root for root in sources if all(_is_made_from(each.key, root.key) for each in sources)), None)

    def _yardstick(self, part: GatePart) -> str:
        return "" if change_of(part) == "invalid" else (self._source(part) or part).key

    def _use(self, waiver: Waiver, changed: Sequence[GatePart], missing: Sequence[GateCase]) -> WaiverUse:
        if waiver.change == "missing":
            return WaiverUse(waiver, "used" if any(case.game == waiver.study for case in missing) else "stale")
        if not (held := self._all_held_against(waiver, changed)):
            return WaiverUse(waiver, "stale")
        state: WaiverState = "used" if all(each.is_within(waiver) for each in held) else "exceeded"
        return WaiverUse(waiver, state, max(each.size for each in held), max(each.worse for each in held))


def _is_made_from(key: str, other: str) -> bool:
    """A derived measure's key holds those of its sources, as `share of gift = 0` does."""
    return bool(re.search(rf"(?<!\w){re.escape(other)}(?!\w)", key))


def _rounded_up(size: float) -> float:
    """To two digits."""
    step = 10.0 ** (floor(log10(max(size, 1e-6))) - 1)
    rounded = float(f"{max(ceil(size / step), 1) * step:.2g}")
    return int(rounded) if rounded.is_integer() else rounded
