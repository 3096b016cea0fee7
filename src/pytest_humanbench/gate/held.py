"""A measure as a baseline holds it: only what the gate reads, packed, so that 48 wordings can be committed."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from math import fsum, nan
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.blocks import Block, UnitValues
from pytest_humanbench.evidence.measures import Bounds, Measure
from pytest_humanbench.stats.arrays import Floats, as_floats

UNUSABLE = -1
_NEGLIGIBLE = 1e-6  # of a wording's probability
_MOST_BYTES = 2**28
# Of wordings, lengths, weights, masses, the distinct values, each value's place among those, and problems.
_TYPES = ("<u2", "<i4", "<f2", "<f2", "<f8", "<u4", "<u4")


class UnitArrays(NamedTuple):
    # By unit.
    wordings: NDArray[np.int64]
    lengths: NDArray[np.int64]  # how many values it has, or UNUSABLE
    weights: Floats  # 1 if it is sampled; exact ones sum to 1 in each wording
    masses: Floats  # on allowed answers; NaN if it was not scored
    # By value, unit after unit.
    values: Floats
    problems: NDArray[np.int64]  # places among the measure's; empty if it has none


class HeldMeasure(Struct, kw_only=True, omit_defaults=True, dict=True):
    """A measure as a baseline holds it. Values keep six digits and probabilities three."""

    cell: str
    key: str  # names it from run to run, and in a waiver
    label: str  # names it to readers
    bounds: Bounds | None = None  # the lowest and the highest possible value
    options: list[int | float | str] | None = None  # of a nominal scale
    keyed_by_label: bool = False  # its author gave no key
    answer_width: float | None = None  # of the answers' range, if it is a sum or a difference of them
    exact: bool = False  # its units are paths, weighted by their probabilities
    pooled: bool = False  # each value counts equally in the mean, and not each unit
    excludes: bool = False  # a unit without a value counts as unusable
    problems: list[str] = []  # the names of those that its values answer
    packed: bytes  # its units' wordings, weights and values, as compressed arrays

    @cached_property
    def arrays(self) -> UnitArrays:
        try:
            pieces = msgspec.msgpack.decode(zlib.decompressobj().decompress(self.packed, _MOST_BYTES), type=list[bytes])
            found = [_array(piece, kind) for piece, kind in zip(pieces, _TYPES, strict=True)]
            wordings, lengths, weights, masses, distinct, places, problems = found
            return UnitArrays(wordings, lengths, weights, masses, distinct[places], problems)
        except (zlib.error, msgspec.DecodeError, ValueError, IndexError):
            raise UsageError(f"The baseline's {self.label} in {self.cell} is damaged. Restore the file.") from None

    @cached_property
    def wordings(self) -> frozenset[int]:
        return frozenset(np.unique(self.arrays.wordings).tolist())

    def units_in(self, wording: int) -> list[tuple[UnitValues, float]]:
        """Each with its weight."""
        wordings, lengths, weights, _, values, _ = self.arrays
        ends = np.maximum(lengths, 0).cumsum()
        return [
            (None if lengths[at] == UNUSABLE else values[ends[at] - lengths[at] : ends[at]].tolist(), weights[at])
            for at in np.flatnonzero(wordings == wording)
        ]

    @property
    def valid_share(self) -> float:
        """The usable units' share of the weight of those that it concerns."""
        lengths, weights = self.arrays.lengths, self.arrays.weights
        usable, lost = weights[lengths > 0].sum(), weights[lengths == UNUSABLE].sum()
        return float(usable / (usable + lost)) if lost else float(lengths.size > 0)


class _HeldUnit(NamedTuple):
    values: Sequence[float] | None
    problems: Sequence[str]
    weight: float
    mass: float | None


def held(measure: Measure, whole: bool) -> HeldMeasure:
    """Unless its values are wanted `whole`, as against people's distribution, a unit is kept as its mean."""
    whole = whole or measure.options is not None or any(block.pooled or block.problems for block in measure.blocks)
    by_block = [list(_rows(block, whole)) for block in measure.blocks]
    rows = list(chain.from_iterable(by_block))
    units, named, weights, masses = zip(*rows, strict=True) if rows else ((), (), (), ())
    distinct, places = np.unique(as_floats(list(chain.from_iterable(filter(None, units)))), return_inverse=True)
    problems: dict[str, int] = {}
    arrays = (
        np.repeat([block.wording for block in measure.blocks], list(map(len, by_block))),
        [UNUSABLE if values is None else len(values) for values in units],
        np.where(as_floats(weights) < _NEGLIGIBLE, 0, weights),
        np.array(masses, float),
        list(map(rounded, distinct.tolist())),
        places,
        [problems.setdefault(name, len(problems)) for name in chain.from_iterable(named)],
    )
    pieces = [_bytes(array, kind) for array, kind in zip(arrays, _TYPES, strict=True)]
    return HeldMeasure(
        cell=measure.cell,
        key=measure.key,
        label=measure.label,
        bounds=measure.bounds and (rounded(measure.bounds[0]), rounded(measure.bounds[1])),
        options=measure.options,
        keyed_by_label=measure.keyed_by_label,
        answer_width=measure.answer_width,
        exact=measure.exact,
        pooled=measure.pooled,
        excludes=any(block.excluded for block in measure.blocks) and not measure.by_design,
        problems=list(problems),
        packed=zlib.compress(msgspec.msgpack.encode(pieces)),
    )


def without_point(number: float) -> float:
    """A whole number as an int, which JSON writes shorter and every formatter writes alike."""
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else number


def rounded(value: float) -> float:
    return without_point(float(f"{value:.6g}") if value % 1 else value)


def _rows(block: Block, whole: bool) -> Iterator[_HeldUnit]:
    """Exact units with equal values are one, which holds their probability."""
    units = block.units if whole else list(map(_as_mean, block.units))
    problems: Iterable[Sequence[str]] = repeat(())
    if block.problems:  # a participant may belong to no group
        problems = (named or [""] * len(values or ()) for values, named in zip(units, block.problems, strict=True))
    if not block.exact:
        masses = block.allowed_mass or repeat(None)
        for values, named, mass in zip(units, problems, masses, strict=False):
            yield _HeldUnit(values, named if values else (), 1.0, mass)
        return
    summed: defaultdict[tuple[tuple[float, ...] | None, tuple[str, ...]], float] = defaultdict(float)
    for values, named, probability in zip(units, problems, block.weights, strict=False):
        summed[None if values is None else tuple(values), tuple(named) if values else ()] += probability
    total, mass = fsum(block.weights) or 1, _mean_mass(block)
    yield from (_HeldUnit(*outcome, probability / total, mass) for outcome, probability in summed.items())


def _as_mean(values: UnitValues) -> UnitValues:
    return [fsum(values) / len(values)] if values and len(values) > 1 else values


def _mean_mass(block: Block) -> float:
    masses = np.array(block.allowed_mass or [None] * len(block.units), float)
    weights = np.where(masses == masses, block.weights, 0)
    return float(np.nansum(masses * weights) / weights.sum()) if weights.any() else nan


def _bytes(array: Any, kind: str) -> bytes:
    """All the first bytes, then all the second ones, which compress far better."""
    typed = np.asarray(array).astype(kind)
    return typed.view(np.uint8).reshape(-1, typed.itemsize).T.tobytes()


def _array(piece: bytes, kind: str) -> NDArray[Any]:
    by_item = np.frombuffer(piece, np.uint8).reshape(np.dtype(kind).itemsize, -1).T
    return np.frombuffer(by_item.tobytes(), kind).astype(np.float64 if "f" in kind else np.int64)
