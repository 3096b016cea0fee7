"""Which groups' figures a paper withholds, since they would show those of a few people, alone or by subtraction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.studies.questionnaire.measures import answer_columns
from pytest_humanbench.studies.questionnaire.names import CONDITION
from pytest_humanbench.studies.questionnaire.quantities import Quantity
from pytest_humanbench.studies.questionnaire.selections import Value, Where
from pytest_humanbench.studies.questionnaire.study import Selection, Study

Name = TypeVar("Name")
# The values that each can take.
Columns: TypeAlias = Mapping[str, Collection[Value]]

SMALLEST_GROUP = 11  # as in the packaged population
TOO_FEW = f"People's figures are withheld, since they would show those of a group of fewer than {SMALLEST_GROUP}."
_KINDS = 1024


class Group(NamedTuple):
    where: Where
    size: int


def withheld_groups(picked: Mapping[Name, Group], public: Sequence[Group], columns: Columns) -> set[Name]:
    """The groups to leave out, smallest first, so that the others and the public ones give no small one away."""
    groups = [*picked.values(), *public]
    members, sizes = _members(groups, columns), np.array([each.size for each in groups])
    is_shown = np.ones(len(groups), bool)
    for at in np.argsort(sizes[: len(picked)], kind="stable"):
        is_shown[at] = sizes[at] >= SMALLEST_GROUP and not _gives_away(at, is_shown, members, sizes)
    return {name for name, shown in zip(picked, is_shown, strict=False) if not shown}


def withheld_parts(figures: Iterable[tuple[Quantity, int]], study: Study) -> set[object]:
    """The keys of the parts to leave out, given the figures of one table of people, and how many are in each."""
    columns = picking_columns(study)
    picked: defaultdict[object, dict[object, Group]] = defaultdict(dict)
    public: defaultdict[object, list[Group]] = defaultdict(list)
    for quantity, size in figures:
        # Only figures of the same answers can be taken from each other.
        answers = quantity.outcome.name, *(without(side.selection, columns).key[1] for side in quantity.sides)
        part = quantity.sides[0].selection
        traits = {name: values for name, values in part.where.items() if name in columns}
        group = Group({CONDITION: tuple(game.name for game in part.games), **traits}, size)
        if traits:
            picked[answers][part.key] = group
        else:
            public[answers].append(group)
    known = {CONDITION: study.games, **columns}
    return {key for answers, groups in picked.items() for key in withheld_groups(groups, public[answers], known)}


def picking_columns(study: Study) -> Columns:
    """Those that pick people by who they are or by another answer, and not by the design."""
    people = study.materials.participants
    return {**(people.values if people else {}), **answer_columns(study.materials)}


def without(part: Selection, columns: Columns) -> Selection:
    return Selection(part.games, {name: values for name, values in part.where.items() if name not in columns})


def _members(groups: Sequence[Group], columns: Columns) -> NDArray[np.bool_]:
    """For each kind of person, the groups that hold them.

    Kinds are drawn, since a dozen traits make millions. One that is missed can only withhold more.
    """
    random = np.random.default_rng(0)
    members = np.ones((_KINDS, len(groups)), bool)
    for name in dict.fromkeys(name for each in groups for name in each.where):
        holds = [[name not in each.where or value in each.where[name] for each in groups] for value in columns[name]]
        members &= random.choice(np.unique(holds, axis=0), _KINDS)
    return np.unique(members, axis=0)


def _gives_away(at: int, is_shown: NDArray[np.bool_], members: NDArray[np.bool_], sizes: NDArray[np.int_]) -> bool:
    """Whether adding and subtracting that group and other shown ones can leave a few people, each counted once."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    constraints = [LinearConstraint(members.astype(float), 0, 1), LinearConstraint(sizes, 1, SMALLEST_GROUP - 1)]
    for sign in (-1, 1):
        low, high = -1.0 * is_shown, 1.0 * is_shown
        low[at] = high[at] = sign
        if milp(np.zeros(len(sizes)), integrality=1, bounds=Bounds(low, high), constraints=constraints).success:
            return True
    return False
