"""The `[findings.NAME]` tables and the `[people]` table, as they are written."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from pytest_humanbench.findings.declaration import Unrecited
from pytest_humanbench.studies.questionnaire.selections import Selector, Value

StudyKind: TypeAlias = Literal[
    "effect", "effect_size", "null", "interaction", "level", "distribution", "tracking", "subgroups"
]


class AnswersTable(Struct, forbid_unknown_fields=True):
    """A table of people's answers, with the options of `humanbench judge` for reading it."""

    file: str
    column: list[str] = []
    codes: list[str] = []
    where: list[str] = []
    exclude: list[str] = []
    missing: list[str] = []
    valid: list[str] = []
    unit: list[str] = []
    independent_rows: bool = False
    count: str | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    encoding: str | None = None


class FindingTable(Struct, forbid_unknown_fields=True):
    kind: StudyKind
    description: str = ""
    counted: bool | None = None  # by default, uniform play decides
    responds_to: Unrecited | None = None
    measure: str | None = None
    option: str | list[str] | None = None  # the options whose share is the measure
    scale: bool = False  # the options count as 1, 2, 3... in their declared order
    condition: Selector | None = None
    above: Selector | float | None = None
    below: Selector | float | None = None
    against: Selector | None = None  # for a difference that has no direction
    larger_in: Selector | None = None
    than_in: Selector | None = None
    anchor: str | None = None
    anchors: list[str] | None = None
    margin: Annotated[float, Meta(gt=0, le=1e15)] | None = None  # in the answer's own units
    least: Annotated[float, Meta(ge=0, le=1e15)] | None = None  # an effect's size, where people's is unknown
    human_share: str | None = None  # columns of the trials table
    human_n: str | None = None
    human_se: str | None = None  # in place of human_n, where a share is a mean of people's own rates
    by: str | list[str] | None = None  # columns of the participants, for subgroups
    answers: str | AnswersTable | None = None


class PeopleTable(Struct, forbid_unknown_fields=True):
    anchors: Annotated[str, Meta(pattern=r"^[\w-]+$")]  # the file that holds an anchor for each group
    protocol: str = ""  # where ours differs from people's
    measure: str | None = None
    scale: bool = False  # the measure's options count as 1, 2, 3... in their declared order
    groups: dict[str, Selector] = {}  # by default, the conditions
    effects: list[tuple[str, str]] = []  # in people, the first group is above the second
    no_effects: list[tuple[str, str]] = []
    uncounted: list[str] = []  # the findings that uniform play passes
    # Other samples of this design, by their ids: what each of their answers is among ours.
    other_ids: dict[str, dict[str, Value]] = {}
