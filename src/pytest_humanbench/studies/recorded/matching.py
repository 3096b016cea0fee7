"""Which of a table's columns hold a study's answers, and which say whose and where they are.

An item is found by its name, or by its question in the header, in a second header row or as an SPSS or Stata label.
A factor is found by its name, by `condition`, or by a name like `group` over cells that all name levels. A column
for each condition is found by the levels in its name (`fair_firm_costs`), or by their texts in its question. Trials
are found by `trial_row`, by their own columns, or by their text in the question.

Otherwise, say `--column fair=Q1`, `--column fair_firm_costs=Q5` or `--column 'choice_trial_row_*=*_choice'`.
`--column fair=` says that there is none. A table with a row for each answer has `participant`, `item` and `answer`,
or takes `--unit C`, `--column item=C` and `--column answer=C`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.studies.questionnaire.items import FreeText
from pytest_humanbench.studies.questionnaire.names import CONDITION, TRIAL_ROW, under
from pytest_humanbench.studies.recorded.codebook import Codebook, Picks, joined
from pytest_humanbench.studies.recorded.codes import Codes
from pytest_humanbench.studies.recorded.slots import Slot, Slots, tokens
from pytest_humanbench.tables.names import as_options, column_key, shown, squeezed
from pytest_humanbench.tables.surveys import ColumnHead, Survey

ITEM, ANSWER = "item", "answer"
ITEM_COLUMNS = (ITEM, "question", "measure", "variable", "name")
ANSWER_COLUMNS = (ANSWER, "value", "response", "rating")
# Qualtrics calls its randomisers FL_5_DO and the like.
_OF_CONDITIONS = re.compile(r"cond|treatment|group|arm|version|scenario|vignette|variant|bedingung|gruppe|fl\d+do")


@dataclass
class Matched:
    slots: dict[ColumnHead, Slot] = field(default_factory=dict)
    by_question: set[ColumnHead] = field(default_factory=set)  # these yield to a column that is named for the item
    levels: dict[ColumnHead, str] = field(default_factory=dict)  # the factor that each holds, or `condition`
    item_column: ColumnHead | None = None  # in a table with a row for each answer
    columns: dict[str, ColumnHead] = field(default_factory=dict)  # of the trials' and the participants' tables
    said: set[str] = field(default_factory=set)  # what --column has settled, if only as absent

    @property
    def headings(self) -> list[ColumnHead]:
        return [*self.slots, *self.levels, *filter(None, [self.item_column]), *self.columns.values()]

    @property
    def is_plain(self) -> bool:
        """Whether it has one column of answers, named `answer`, as a simulator's table or a table of counts does."""
        return [column_key(each.name) for each in self.slots] == [ANSWER]


def names_in_header(book: Codebook, renames: Sequence[str]) -> list[str]:
    """Names that a table's header may hold, and its other rows hardly can."""
    given = [column for rename in renames if (column := rename.partition("=")[2] if "=" in rename else rename)]
    return [*given, ANSWER, ITEM, *book.levels]


def levels_in(heading: ColumnHead, text: str, factor: str, slots: Slots, codes: Codes) -> Picks | None:
    """What a cell of a factor's column says, through the user's codes or SPSS's labels."""
    label = heading.value_labels.get(text, "")
    meaning = codes.meaning(text) or (label and codes.meaning(label))
    return slots.levels_in(meaning or label or text, factor)


@dataclass
class Matcher:
    survey: Survey
    slots: Slots
    codes: dict[str, Codes]
    matched: Matched = field(default_factory=Matched)

    @property
    def book(self) -> Codebook:
        return self.slots.book

    def match(self, renames: Sequence[str]) -> Matched:
        """What the user says comes first, then columns' names, then the questions in their titles."""
        for rename in renames:
            with under(f"--column {rename!r}"):
                self._take(rename)
        self._find_named(self.book.levels)
        self._find_long_layout()
        if not self.matched.item_column:
            self._find_items()
        if not self.matched.slots:
            self._find_lone_answers()
        self._find_levels()
        self._find_named(self._table_columns)
        return self.matched

    @property
    def _table_columns(self) -> list[str]:
        return list(self.book.study.pickable.columns) if self.book.study else []

    @property
    def _free(self) -> list[ColumnHead]:
        taken = set(self.matched.headings)
        return [each for each in self.survey.headings if each not in taken]

    def _take(self, rename: str) -> None:
        name, equals, columns = map(str.strip, rename.partition("="))
        if not equals or self.survey.named(rename):
            name, columns = ANSWER, rename
        if "*" in name:
            for own_name, heading in self._starred(name, columns):
                self._assign(own_name, [heading])
        elif columns:
            listed = [columns] if self.survey.named(columns) else columns.split(",")
            self._assign(name, [heading for each in listed for heading in self.survey.required(each.strip())])
        else:
            self._assign(name, [])

    def _starred(self, name: str, columns: str) -> list[tuple[str, ColumnHead]]:
        before, star, after = map(re.escape, columns.partition("*"))
        matches = ((re.fullmatch(f"{before}(.+){after}", each.name, re.I), each) for each in self.survey.headings)
        found = [(name.replace("*", match[1]), heading) for match, heading in matches if star and match]
        if not found:
            raise UsageError("No column fits. Put a * for the same part on both sides, as in 'fair_*=Q1_*'.")
        return found

    def _assign(self, name: str, headings: Sequence[ColumnHead]) -> None:
        matched = self.matched
        for heading in set(headings) & set(matched.headings):
            raise UsageError(f"The column {heading} is named twice. Give it one meaning.")
        if name in self.book.levels and name not in self.book.items:
            matched.levels |= dict.fromkeys(headings, name)
        elif slot := self.slots.by_name(name) or (Slot(None, {}) if name == ANSWER else None):
            matched.slots |= dict.fromkeys(headings, slot)
            name = slot.item or ANSWER
        elif name not in (ITEM, *self._table_columns):
            known = [*self.book.items, *self.book.levels, *self._table_columns, ITEM, ANSWER]
            raise UsageError(
                f"{name!r} is no item or factor of {self.book.id}, nor an item followed by levels that fit in only "
                f"one way. {suggestion(name, known)}"
            )
        elif len(headings) > 1:
            raise UsageError(f"{name} takes one column. Name one of {shown([each.column for each in headings])}.")
        elif headings and name == ITEM:
            matched.item_column = headings[0]
        elif headings:
            matched.columns[name] = headings[0]
        matched.said.add(name)

    def _named(self, name: str) -> list[ColumnHead]:
        return [each for each in self._free if column_key(each.name) == column_key(name)]

    def _find_named(self, names: Iterable[str]) -> None:
        for name in names:
            for heading in [] if name in self.matched.said or name in self.book.items else self._named(name):
                if name in self.book.levels:
                    self.matched.levels[heading] = name
                elif self.matched.columns.setdefault(name, heading) is not heading:
                    self.survey.only(name)

    def _find_long_layout(self) -> None:
        """A column of items' names beside one of answers."""
        matched = self.matched
        answers = [each for name in ANSWER_COLUMNS for each in self._named(name)][:1]
        if ITEM not in matched.said and (answers or ANSWER in matched.said):
            candidates = (each for name in ITEM_COLUMNS for each in self._named(name))
            matched.item_column = next((each for each in candidates if any(map(self.slots.in_cell, each.top))), None)
        if matched.item_column:
            matched.slots = dict.fromkeys(matched.slots or answers, Slot(None, {}))

    def _find_items(self) -> None:
        matched = self.matched
        if any(slot.item is None for slot in matched.slots.values()):
            return
        for heading in self._free:
            slot = self.slots.by_name(heading.name)
            asked = self.slots.by_question(f"{heading.name} {heading.title}") or self.slots.by_question(heading.name)
            if not (slot and slot.item) and len(asked) == 1:
                slot = self._with_levels_in_name(asked[0], heading)
                matched.by_question.add(heading)
            elif slot and len(asked) == 1 and asked[0].item == slot.item:
                slot = Slot(slot.item, joined(slot.picks, asked[0].picks) or slot.picks)
            item = self.book.items[slot.item] if slot and slot.item else None
            if slot and item and item.name not in matched.said and not isinstance(item.shape, FreeText):
                matched.slots[heading] = slot

    def _with_levels_in_name(self, slot: Slot, heading: ColumnHead) -> Slot:
        """A short name such as `Q3_loss` may add levels to those that the title shows."""
        words = tokens(heading.name) if heading.title else ()
        for start, end in sorted(_spans(len(words)), key=lambda span: span[0] - span[1]):
            part = " ".join(words[start:end])
            named = None if re.fullmatch(r"[\d ]*|.", part) else self.slots.by_name(part)
            if named and not named.item and named.picks.keys() - slot.picks.keys():
                picks = self.book.narrowed({**named.picks, **slot.picks}, slot.item)
                return Slot(slot.item, picks or slot.picks)
        return slot

    def _find_lone_answers(self) -> None:
        """Where each condition asks one question, its column may be `answer`, or be named for the levels alone."""
        by_levels = {each: slot for each in self._free if (slot := self.slots.by_name(each.name)) and not slot.item}
        plain = dict.fromkeys(self._named(ANSWER), Slot(None, {}))
        self.matched.slots = plain or (by_levels if len(by_levels) > 1 else {})
        if not self.matched.slots:
            item = next(iter(self.book.items))
            raise UsageError(
                f"{self.survey.body.sheet.path} has no column that is named for an item of {self.book.id} or titled "
                f"with its question. Say which holds each, as in {as_options('--column', [f'{item}=COLUMN'])}. "
                f"It has {shown([each.column for each in self.survey.headings])}."
            )

    def _find_levels(self) -> None:
        """Keep the columns that are needed or can be read, and add any whose name and cells both speak of levels."""
        matched = self.matched
        for heading, factor in list(matched.levels.items()):
            if factor not in matched.said and not self.reads(heading, factor) and self._is_known(factor, heading):
                del matched.levels[heading]
        for heading in [] if CONDITION in matched.said else self._free:
            names = [name for name in self.book.levels if set(tokens(name)) <= set(tokens(heading.name))]
            is_short = len(tokens(heading.name)) <= 4 and len(heading.name) <= 30
            if is_short and (names or _OF_CONDITIONS.search(squeezed(heading.name))):
                for factor in (*names, CONDITION):
                    if not self._is_known(factor, heading) and self.reads(heading, factor):
                        matched.levels.setdefault(heading, factor)

    def _is_known(self, factor: str, but_for: ColumnHead) -> bool:
        """Whether other columns tell a factor's level, or every factor's."""
        told = {name for heading, name in self.matched.levels.items() if heading is not but_for}
        has_own_columns = all(factor in slot.picks for slot in self.matched.slots.values())
        if has_own_columns and len(self.book.levels[factor]) > 1 and not self.reads(but_for, factor):
            return True
        if factor != CONDITION:
            return factor in told
        factors = [name for name in self.book.levels if name != CONDITION]
        cells = {tuple(each.levels[name] for name in factors) for each in self.book.settings}
        return CONDITION in told or (told >= set(factors) and len(cells) == len(self.book.settings) > 1)

    def reads(self, heading: ColumnHead, factor: str) -> bool:
        """Whether a column's first cells all name levels."""
        return bool(heading.top) and all(
            levels_in(heading, text, factor, self.slots, self.codes[factor]) for text in heading.top
        )

    def could_hold(self, factor: str) -> str:
        """A column that was not taken for a factor, though its cells name levels; or else a word in its place."""
        return next((each.column for each in self._free if self.reads(each, factor)), "COLUMN")


def where_text(picks: Picks) -> str:
    """Levels as a name for --column would list them."""
    levels = [f"{name}_{level}" if name == TRIAL_ROW else level for name, level in picks.items() if name != CONDITION]
    return "_".join(levels) or picks.get(CONDITION, "")


def _spans(length: int) -> list[tuple[int, int]]:
    return [(start, end) for end in range(1, min(length, 8) + 1) for start in range(end)]
