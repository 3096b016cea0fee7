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

    file: str  # The table, relative to the study.
    column: list[str] = []  # The columns of items and factors, as in `["fair=Q1"]`.
    codes: list[str] = []  # How the table writes an item or a factor, as in `["fair:0..6"]`.
    where: list[str] = []  # Filters for the rows to keep, as in `["wave=1"]`.
    exclude: list[str] = []  # Filters for the rows to drop.
    missing: list[str] = []  # Further ways to write no answer, as in `["-99"]`.
    valid: list[str] = []  # Real answers that look like a code for none.
    unit: list[str] = []  # The columns in which one person's rows agree.
    independent_rows: bool = False  # Each row is another person's, whatever repeats.
    count: str | None = None  # The column that says how many gave each row's answer.
    decimal: Literal["point", "comma"] | None = None  # The decimal mark, where the numbers leave it open.
    sheet: str | None = None  # The sheet of a workbook.
    encoding: str | None = None  # For text that is not UTF-8, UTF-16 or Windows-1252.


class FindingTable(Struct, forbid_unknown_fields=True):
    """Something that people do. A study that is no family also gets a finding of robustness over all its conditions."""

    kind: StudyKind  # What is asked of the answers.
    description: str = ""  # For reports.
    # `false` if uniform play passes it, so that it earns nothing. By default that is tried when it is first judged, on
    # 1,200 units a condition under fixed seeds.
    counted: bool | None = None
    # What a player must read to pass it, where one who recites published results cannot. Tier 2 needs such a finding.
    responds_to: Unrecited | None = None
    measure: str | None = None  # An item or a score. It may be left out where there is one item.
    # The option, or options, whose share is the measure. By default the item's `count`, or else its `correct` answer,
    # or else the first of two. `tracking` never takes the first by itself, and a `distribution` is over all options.
    option: str | list[str] | None = None
    scale: bool = False  # The options count as 1, 2, 3… in their declared order.
    # A selection, which may also name a table's columns; by default the whole design. It may pick participants by a
    # choice or a rating that each gives once, as in `{ mood = [6, 7] }`; in exact answers, a group of under 1% counts
    # as empty. In a conjoint whose options have the profiles' names, `{ rent = "low" }` is the share of such profiles
    # that are chosen, and `{ left_rent = "low" }` picks trials by one profile.
    condition: Selector | None = None
    # The selection that `condition` lies above. For an `effect` it may be a number within the measure's range. Where
    # the design has an empty cell, sides that would average over different levels of another factor are refused.
    above: Selector | float | None = None
    below: Selector | float | None = None  # The selection, or the number, that `condition` lies below.
    against: Selector | None = None  # For an `effect_size` or a `null`, the other selection, with no direction.
    # For an `interaction`, the setting of another factor in which the effect is the larger.
    larger_in: Selector | None = None
    than_in: Selector | None = None  # The setting in which it is the smaller.
    # People's figures, as `FILE.NAME`: a level, a distribution, or the difference between the two sides. For
    # `tracking`, it names the source for reports.
    anchor: str | None = None
    # People's effect, with one anchor for each separate group of people. Between participants, those are two levels:
    # `condition`, then the other side. Within participants it is one difference. An interaction takes four levels,
    # first those in `larger_in`, or two differences in a mixed design. It then gives a second finding, `NAME_size`,
    # which tier 3 needs.
    anchors: list[str] | None = None
    # In the answer's units. Without it, an `effect_size` takes the rule's margin. A `null` takes 0.2 of people's SD,
    # which needs over 135 people in each of two groups; without anchors it is held against 0. A margin within which
    # people's own effect is not known is refused.
    margin: Annotated[float, Meta(gt=0, le=1e15)] | None = None
    # The size that an `effect` or an `interaction` must exceed, in the answer's units. Where it has anchors, or an
    # `effect_size` of the same comparison has, that is half of people's effect. Otherwise it is by default 0.02 of the
    # range.
    least: Annotated[float, Meta(ge=0, le=1e15)] | None = None
    # For `tracking`, the column of the trials with people's share, written as `0.4` or `40%`.
    human_share: str | None = None
    # The column of how many they were. Without it or `human_se`, the share is taken as exact, which flattens the slope.
    human_n: str | None = None
    # In place of `human_n`, the column of the share's standard error, as for a mean of people's own rates.
    human_se: str | None = None
    # For `subgroups`, the column or columns of the participants that make the groups.
    by: str | list[str] | None = None
    # For `subgroups`, the file of people's answers, or a table that also says how to read it.
    answers: str | AnswersTable | None = None


class PeopleTable(Struct, forbid_unknown_fields=True):
    """Each group gets a finding `level_GROUP` and, where there are over two answers, `distribution_GROUP`."""

    # The name of the file that holds an anchor named after each group.
    anchors: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    protocol: str = ""  # Where your protocol differs from people's, for the anchors' file.
    measure: str | None = None  # An item or a score. By default `answer`, or the only item.
    # Counts the options as 1, 2, 3… in their declared order. Use it for a list of amounts, where a numbered place could
    # be taken for one.
    scale: bool = False
    # Selections of different people, by name, as in `signs = { choice = "signs" }`. By default, the conditions.
    groups: dict[str, Selector] = {}
    # Pairs of groups such as `[["harm", "help"]]`, of which the first is the higher in people. Each gives
    # `effect_harm_vs_help` and `effect_size_harm_vs_help`. Under 0.2 of people's SD there is only the size, since most
    # human sites would fail a test of direction.
    effects: list[tuple[str, str]] = []
    # Pairs in which people do not differ. Each gives a finding such as `null_heat_vs_cold`.
    no_effects: list[tuple[str, str]] = []
    uncounted: list[str] = []  # The findings that uniform play passes. Any other is tried when it is first judged.
    # For `humanbench judge`, another sample's id, with each of its answers as one of yours: `other_ids.panel = { 1 =
    # "yes", 2 = "no" }`.
    other_ids: dict[str, dict[str, Value]] = {}
