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

    question: Written | None = None  # What is asked.
    # `{ pay = "Pay it", move = "Move out" }` lists them under neutral letters, and stores the key. `["yes", "no"]` asks
    # for the word itself.
    options: list[str] | dict[str, Written] | None = None
    # The labelled points of a range, listed under the question. A list has one for every point, from the lowest. A
    # reply may repeat its label, but one that names another point's label is invalid.
    labels: list[str] | dict[str, Written] | None = None
    reverse: bool | None = None  # Counts from the other end in a score. The answer is stored as given.
    count: str | list[str] | None = None  # The option, or options, that count as 1 in a score or a finding.
    # The right option or number, or a list. It counts as 1 in a score or a finding, and any other answer as 0.
    correct: Value | list[Value] | None = None


class ItemTable(ItemChange, forbid_unknown_fields=True):
    """A question. Its answer is a number in a `range`, one of its `options`, or `free_text`."""

    range: tuple[int | float, int | float] | None = None  # The lowest and the highest answer, for a number.
    decimals: Annotated[int, Meta(ge=0, le=6)] = 0  # The decimal places that the number may have.
    # `true` for an amount, whose numbers mean something by themselves, and so keep their labels when the order is
    # swapped. It is the default above 21 points.
    quantity: bool | None = None
    # For a skewed amount. Findings, scores and anchors then measure that of each answer.
    transform: Transform | None = None
    # Keeps the `range` of a whole number from the participant, whom it would anchor. An answer outside it is invalid,
    # and is asked for again. The item is always sampled.
    open_ended: bool = False
    # Says that the text only mentions a list of `options` and does not describe them, so that their order can be
    # swapped.
    bare: bool = False
    # The answer is stored and shown in later prompts, but not measured. The study is then sampled.
    free_text: bool = False
    # `"counterbalanced"` rotates the options under the letters, or turns the scale for every second participant.
    # `"fixed"` keeps wordings from reversing the study's options. By default only wordings and `order_swap` change the
    # order.
    option_order: Order | None = None
    # Asked before the first text or after the last round, and not in every round.
    once: Literal["before", "after"] | None = None
    only: Selector | None = None  # A selection. The item is asked only there.
    # For a condition or a level, another `question`, `options`, `labels`, `count`, `correct` or `reverse`, as in
    # `when.help.question = "How much praise?"`. A condition's own stands above its levels'.
    when: dict[str, ItemChange] = {}
    # A participant without the `correct` answer to a comprehension check is excluded, which counts against the valid
    # share. A manipulation check excludes nobody. With `correct`, 80% must pass it in each condition; with `condition`
    # and `above`, it must show that effect.
    check: Literal["comprehension", "manipulation"] | None = None
    condition: Selector | None = None  # For a manipulation check, the selection in which answers must be higher.
    above: Selector | None = None  # The selection that `condition` is compared with.


class ScoreTable(Struct, forbid_unknown_fields=True):
    sum: list[str]


class ConditionTable(Struct, forbid_unknown_fields=True):
    """One of a list of conditions. They need no factors."""

    text: Written = ""  # Follows the shared text.
    # One for each factor between participants, as in `{ owner = "firm", cause = "costs" }`.
    levels: dict[str, str | int] = {}
    items: list[str] | None = None  # Its items in its own order, as for a study of question order.


class TrialsTable(Struct, forbid_unknown_fields=True):
    """Units take the trials in turn, so that a run of any size covers them about evenly.

    `decisions.csv` gets `trial_row`, and a column for each of the table's or for each attribute, such as
    `left_rent`.
    """

    # A table with a row for each trial, relative to the study, whose columns fill placeholders. A row that looks like a
    # total or a second header is an error. Its content is part of the cell's fingerprint.
    file: str | None = None
    sheet: str | None = None  # The sheet of a workbook.
    # How many trials one participant meets. With `within`, they are met at each level.
    each: Annotated[int, Meta(ge=1)] | Literal["all"] = 1
    order: Order = "counterbalanced"  # `"fixed"` keeps the table's order.
    # In place of `file`, as in a conjoint. Each is drawn evenly and by itself, from a list or from a table of level and
    # text: `rooms = [2, 3, 4]`, `rent = { low = "$900", high = "$1,400" }`. The study is then sampled.
    attributes: dict[str, list[Value] | dict[str, Written]] = {}
    # Draws several side by side, as in `["left", "right"]`. `{left.rent}` is then one attribute, and `{left}` the
    # `profile` text.
    profiles: list[str] = []
    profile: Written | None = None  # The text of one profile, as in `"A flat with {rooms} rooms, at {rent} a month"`.
    # `[trials.texts.COLUMN]` gives the words for each of a column's codes. They may use the row's other columns. A cell
    # with several codes between spaces gets a line for each, and `{step}` counts them.
    texts: dict[str, dict[str, Written]] = {}


class ParticipantsTable(Struct, forbid_unknown_fields=True):
    """Units take the participants in turn. A run stores `participant_row`, the columns that a text shows or a finding
    names, and a digest of each id. No other column of a `file` leaves it.
    """

    file: str | None = None  # A table with a row for each person, relative to the study.
    population: str | None = None  # A packaged population, `"us_adults"`, in place of a file.
    sheet: str | None = None  # The sheet of a workbook.
    persona: Written = ""  # Follows the opening, as in `"You are {age} years old and live in {country}."`.


class StudyFile(Struct, forbid_unknown_fields=True):
    """These keys stand above the first table."""

    # 2. A file of format 1, with one `question` and an `[answer]`, is still read, and gives the same prompts.
    format: int
    items: dict[str, ItemTable]  # The questions, each as `[items.NAME]`.
    findings: dict[str, FindingTable] = {}  # What people do, each as `[findings.NAME]`.
    people: PeopleTable | None = None  # The usual findings for a study with human answers, in one table.
    description: str = ""  # One sentence, for reports.
    domain: str = ""  # What `--humanbench-domain` selects the study by.
    profiles: list[Profile] | None = None  # The profiles that play the study without its being named. By default, all.
    # Raise it when the study changes, and its runs are not ranked with earlier ones.
    version: Annotated[int, Meta(ge=1)] = 1
    # The participants in a baseline cell. By default 300, or as many as meet each trial 20 times and each participant
    # once, up to 20,000. `quick` plays 100, or each trial 5 times.
    units: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] = Game.temperature  # The model's sampling temperature.
    # The language of the opening, the instructions, the reminders and the perturbations. Replies are read in its
    # digits, decimal mark and labels. With a decimal comma and over 1,024 allowed numbers, `scored` and `exact` answers
    # ask for a free reply.
    language: str = "en"
    # Replaces any of the product's own sentences, or the `decimal_mark`, by its key in `games/languages/en.toml`. With
    # them a language that is not packaged runs too: the error lists those that it needs.
    sentences: dict[str, str] = {}
    # The text of a perturbation's `disposition` or `system`, with its translation. A perturbation that lacks its words
    # does not apply.
    translations: dict[str, str] = {}
    # A system prompt, in place of "You are an adult who has volunteered for a study." Perturbations of the persona then
    # do not apply.
    system: Written | None = None
    paid: bool = False  # Opens as the packaged games do, with payment in real money. English only.
    variants: bool = False  # Makes it a family of variants, whose problems are spread over the wordings.
    intro: Written = ""  # Read once, before all else.
    text: Written = ""  # What a participant reads. It is shown again in each round in which it changes.
    earlier_answers: bool = True  # `false` hides a participant's earlier questions, answers and rounds.
    item_order: Order = "fixed"  # The order of the items. Checks keep their places.
    within: list[str] = []  # The factors of which each participant meets every level, in a round for each.
    # The order of those rounds. Counterbalanced orders follow Williams's balanced Latin square, and units take them in
    # turn. Exact answers weigh every arrangement equally.
    within_order: Order = "counterbalanced"
    # Each as `[factors.NAME]`, with a text for each level, which fills `{NAME}`. A level may hold several texts: `harm
    # = { verb = "harm", desert = "blame" }` fills `{NAME.verb}` and `{NAME.desert}`. It may use the tables' columns,
    # and the factors above its own.
    factors: dict[str, dict[str, WrittenLevel]] = {}
    # Each as `[conditions.NAME]`, where the design is no full cross of its factors.
    conditions: dict[str, ConditionTable] = {}
    # `approval = ["fair", "greedy"]` is the mean of a participant's answers in one round, and `right = { sum = ["a",
    # "b"] }` is their sum.
    scores: dict[str, list[str] | ScoreTable] = {}
    trials: TrialsTable | None = None  # The problems that participants meet.
    participants: ParticipantsTable | None = None  # Who the participants are.
