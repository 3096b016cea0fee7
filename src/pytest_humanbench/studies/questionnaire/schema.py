"""A study's file as it is written, in format 2."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from pytest_humanbench.games.base import Game, Profile
from pytest_humanbench.studies.questionnaire.finding_schema import FindingTable, PeopleTable
from pytest_humanbench.studies.questionnaire.selections import Selector, Value

# A text; or a list of it and its paraphrases; or a table of `plain` and named variants.
Written: TypeAlias = str | list[str] | dict[str, str | list[str]]
# A text, or a table of named parts, each of which is one.
WrittenLevel: TypeAlias = str | list[str] | dict[str, Written]
Order: TypeAlias = Literal["fixed", "counterbalanced"]
Transform: TypeAlias = Literal["sqrt", "log"]

# How a key, or a table of such a name, is written, for errors that would otherwise name only a type.
EXAMPLES = {
    "factors": '[factors.price], and under it low = "$5" and high = "$20"',
    "items": "[items.NAME], and under it its question",
    "findings": "[findings.NAME], and under it its kind",
    "scores": 'approval = ["fair", "kind"]',
    "profiles": 'profiles = ["quick", "release"]',
    "within": 'within = ["price"]',
    "range": "range = [1, 7]",
    "labels": 'labels = { 1 = "never", 5 = "always" }',
    "options": 'options = { pay = "Pay it", move = "Move out" }, or ["yes", "no"]',
    "measure": 'measure = "fair"; several items make one under [scores]',
    "anchor": 'anchor = "pilot.fair"',
    "anchors": 'anchors = ["pilot.gain", "pilot.loss"]',
    "effects": 'effects = [["harm", "help"]]',
    "no_effects": 'no_effects = [["heat", "cold"]]',
    "participants": '[participants], and under it file = "people.csv" or population = "us_adults"',
    "each": 'each = 5, or each = "all"',
}


class ItemChange(Struct, forbid_unknown_fields=True):
    """What may differ in an item from one condition to the next."""

    question: Written | None = None
    options: list[str] | dict[str, Written] | None = None
    labels: list[str] | dict[str, Written] | None = None
    reverse: bool | None = None
    count: str | list[str] | None = None
    correct: Value | list[Value] | None = None


class ItemTable(ItemChange, forbid_unknown_fields=True):
    range: tuple[int | float, int | float] | None = None
    decimals: Annotated[int, Meta(ge=0, le=6)] = 0
    quantity: bool | None = None
    transform: Transform | None = None
    open_ended: bool = False
    bare: bool = False
    free_text: bool = False
    option_order: Order | None = None  # None: only wordings and order_swap change it
    once: Literal["before", "after"] | None = None
    only: Selector | None = None
    when: dict[str, ItemChange] = {}
    check: Literal["comprehension", "manipulation"] | None = None
    condition: Selector | None = None
    above: Selector | None = None


class ScoreTable(Struct, forbid_unknown_fields=True):
    sum: list[str]


class ConditionTable(Struct, forbid_unknown_fields=True):
    text: Written = ""
    levels: dict[str, str | int] = {}
    items: list[str] | None = None


class TrialsTable(Struct, forbid_unknown_fields=True):
    file: str | None = None
    sheet: str | None = None
    each: Annotated[int, Meta(ge=1)] | Literal["all"] = 1
    order: Order = "counterbalanced"
    attributes: dict[str, list[Value] | dict[str, Written]] = {}
    profiles: list[str] = []
    profile: Written | None = None
    texts: dict[str, dict[str, Written]] = {}  # by column, what stands for each of its codes


class ParticipantsTable(Struct, forbid_unknown_fields=True):
    file: str | None = None
    population: str | None = None  # in place of a file
    sheet: str | None = None
    persona: Written = ""


class StudyFile(Struct, forbid_unknown_fields=True):
    format: int
    items: dict[str, ItemTable]
    findings: dict[str, FindingTable] = {}
    people: PeopleTable | None = None
    description: str = ""
    domain: str = ""
    profiles: list[Profile] | None = None
    version: Annotated[int, Meta(ge=1)] = 1
    units: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] = Game.temperature
    language: str = "en"
    sentences: dict[str, str] = {}
    translations: dict[str, str] = {}
    system: Written | None = None
    paid: bool = False
    variants: bool = False
    intro: Written = ""
    text: Written = ""
    earlier_answers: bool = True
    item_order: Order = "fixed"
    within: list[str] = []
    within_order: Order = "counterbalanced"
    factors: dict[str, dict[str, WrittenLevel]] = {}
    conditions: dict[str, ConditionTable] = {}
    scores: dict[str, list[str] | ScoreTable] = {}
    trials: TrialsTable | None = None
    participants: ParticipantsTable | None = None
