"""Which groups' figures a paper withholds, since they would show those of a few people, alone or by subtraction."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pytest_humanbench.studies.questionnaire.names import CONDITION
from pytest_humanbench.studies.questionnaire.selections import Value, Where, matches

SMALLEST_GROUP = 11  # as in the packaged population
TOO_FEW = (
    f"People's figures are withheld, since they would show those of a group of fewer than {SMALLEST_GROUP}: "
    "this one, or the few that it leaves of a larger one."
)


class Respondents(NamedTuple):
    """The people behind a figure."""

    where: Where
    size: int
    answers: object = None  # groups with the same are of one table, and of one part of a design within participants


# The kinds of people in some columns, each with its values. Any kind of one such list may go with any of another.
Kinds = Sequence[Mapping[str, Value]]


def withheld_groups(groups: Sequence[Respondents], kinds: Iterable[Kinds]) -> set[int]:
    """The places of those to leave out, smallest first. A whole condition is always shown."""
    nesting, shown = _Nesting(groups, kinds), set(range(len(groups)))
    for at in sorted(shown, key=lambda at: groups[at].size):
        is_picked = groups[at].where.keys() - {CONDITION}
        if is_picked and (groups[at].size < SMALLEST_GROUP or nesting.leaves_few(at, shown)):
            shown.remove(at)
    return set(range(len(groups))) - shown


class _Nesting:
    """Which groups lie within which, each by its place."""

    def __init__(self, groups: Sequence[Respondents], kinds: Iterable[Kinds]) -> None:
        self._groups = groups
        self._cuts = [frozenset(group.where) for group in groups]
        self._people = [frozenset(group.where.items()) for group in groups]
        self._shared = np.ones((len(groups), len(groups)))  # how many kinds of people two have in common
        for own in kinds:
            wheres = ({name: values for name, values in each.where.items() if name in own[0]} for each in groups)
            members = np.array([[matches(where, kind) for kind in own] for where in wheres], float)
            self._shared *= members @ members.T

    def leaves_few(self, at: int, shown: Iterable[int]) -> bool:
        """Whether taking it, and then other groups, from one that holds them can leave a few people."""
        groups, cuts = self._groups, self._cuts
        # Of several figures of one group, the nearest comes last: missing answers make the others' sizes differ.
        by_nearness = sorted(shown, key=lambda each: groups[each].answers == groups[at].answers)
        others = {self._people[each]: each for each in by_nearness if self._people[each] != self._people[at]}
        ordered = sorted(others.values(), key=lambda each: (cuts[each] != cuts[at], -groups[each].size, each))
        for whole in self._wholes(at, ordered):
            inside = np.isclose(self._shared[whole].sum(axis=0), self._shared.diagonal(), atol=0, rtol=1e-12)
            if inside[at]:
                parts = self._apart([at, *(each for each in ordered if inside[each] and each not in whole)])
                size = sum(groups[each].size for each in whole)
                if any(0 < size - taken < SMALLEST_GROUP for taken in accumulate(groups[each].size for each in parts)):
                    return True
        return False

    def _wholes(self, at: int, others: Sequence[int]) -> Iterator[list[int]]:
        """Each group that overlaps it, and those that the same columns pick, taken together."""
        overlapping = [each for each in others if self._shared[at, each]]
        yield from ([each] for each in overlapping)
        for cut in {self._cuts[each] for each in overlapping}:
            yield self._apart(each for each in overlapping if self._cuts[each] == cut)

    def _apart(self, groups: Iterable[int]) -> list[int]:
        """Those that overlap none that was kept before them."""
        kept, overlap = [], np.zeros(len(self._groups))
        for each in groups:
            if not overlap[each]:
                kept.append(each)
                overlap += self._shared[each]
        return kept
