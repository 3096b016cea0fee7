"""What a played unit leaves behind."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

Status: TypeAlias = Literal["valid", "refused", "unparseable", "out_of_range", "truncated"]


class MissingAnswer(Exception):
    """An answer stayed invalid. Unless the game can go on without it, the unit is incomplete."""


class Decision(Struct, omit_defaults=True, gc=False):
    """One answer. Each part of a `Fields` answer is a decision, with the question `name.part`."""

    seat: int  # The seat's number, from 1.
    round: int | None  # None outside `Table.rounds`.
    question: str  # Its name.
    status: Status  # That of the last attempt.
    value: int | float | str | None = None  # None unless it is valid. An exact decimal is kept as text.
    bounds: tuple[float, float] | None = None  # The lowest and the highest allowed number.
    columns: dict[str, Any] = {}  # The facts that were shown, and what `Seat.note` stored. `decision[name]` reads one.
    attempts: int = 1  # How often it was asked.
    allowed_mass: float | None = None  # The probability that the allowed answers held, if they were scored.

    def __getitem__(self, column: str) -> Any:
        return self.columns[column]

    @property
    def number(self) -> float:
        """The answer as a number. Raises MissingAnswer if it is invalid."""
        if self.value is None:
            raise MissingAnswer
        return float(self.value)


class Unit(Struct, omit_defaults=True):
    """One independent observation: a participant, or a group whose members interact.

    An exact unit is not drawn: it is one whole path of answers, with the probability of that path.
    """

    number: int  # Within its cell, from 1.
    complete: bool  # False if an invalid answer ended it.
    decisions: list[Decision]  # Those of all its seats, round by round.
    outcomes: dict[str, Any] = {}  # What `Table.record` stored.
    wording: int = 0  # 0 is the plain one.
    probability: float | None = None  # Of an exact unit's path, within its wording. None if the unit was sampled.

    @property
    def weight(self) -> float:
        return 1.0 if self.probability is None else self.probability

    def select(self, question: str, **where: Any) -> list[Decision]:
        """The decisions on a question, in order, with the given `round`, `seat` or game columns.

        Raises MissingAnswer if one of them is invalid, which makes the unit unusable for that measure.
        """
        parts = question + "."
        chosen = [each for each in self.decisions if each.question == question or each.question.startswith(parts)]
        for key, wanted in where.items():
            if key in ("round", "seat"):
                chosen = [each for each in chosen if getattr(each, key) == wanted]
            else:
                chosen = [each for each in chosen if each.columns.get(key) == wanted]
        if any(each.status != "valid" for each in chosen):
            raise MissingAnswer
        return chosen

    def numbers(self, question: str, **where: Any) -> list[float]:
        """The numbers answered in the decisions that `select` picks."""
        return [each.number for each in self.select(question, **where)]
