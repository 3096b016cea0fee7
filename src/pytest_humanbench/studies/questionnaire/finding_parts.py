"""What a `[findings]` table compares, and the anchors that it needs. None of them has to exist yet."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product
from math import isfinite

from pytest_humanbench.errors import UsageError
from pytest_humanbench.studies.questionnaire.finding_schema import FindingTable, StudyKind
from pytest_humanbench.studies.questionnaire.game import Questionnaire
from pytest_humanbench.studies.questionnaire.items import Item, Options
from pytest_humanbench.studies.questionnaire.measures import Outcome, answer_columns
from pytest_humanbench.studies.questionnaire.names import CONDITION, check_test_name, under
from pytest_humanbench.studies.questionnaire.quantities import (
    AnchorNeed,
    Quantity,
    Side,
    exclude_each_other,
    needs_of,
    selection_name,
)
from pytest_humanbench.studies.questionnaire.selections import Selector, Where, matches
from pytest_humanbench.studies.questionnaire.study import Selection, Study
from pytest_humanbench.studies.questionnaire.trials import DrawnTrials
from pytest_humanbench.tables.names import column_key

_COMMON_KEYS = ("kind", "description", "counted", "responds_to", "measure", "option", "scale", "condition")
_OTHER_SIDE = ("above", "below", "against")
_PEOPLE = ("anchor", "anchors", "margin")
_KEYS: Mapping[StudyKind, tuple[str, ...]] = {
    "effect": ("above", "below", "anchor", "anchors", "least"),
    "effect_size": (*_OTHER_SIDE, *_PEOPLE),
    "null": (*_OTHER_SIDE, *_PEOPLE),
    "interaction": ("above", "below", "larger_in", "than_in", *_PEOPLE, "least"),
    "level": ("anchor",),
    "distribution": ("anchor",),
    "tracking": ("human_share", "human_n", "human_se", "anchor"),
    "subgroups": ("by", "answers"),
}
_NEEDED = {"interaction": ("larger_in", "than_in"), "tracking": ("human_share",)}


@dataclass(frozen=True)
class Hypothesis:
    """A `[findings]` table, with its names looked up."""

    name: str
    table: FindingTable
    quantity: Quantity
    needs: Sequence[AnchorNeed]

    @property
    def over_all_options(self) -> AnchorNeed | None:
        """What a distribution of options needs. An item's `count` serves only the findings that need a number."""
        table, whole = self.table, self.quantity.outcome.nominal()
        if table.kind != "distribution" or table.option or table.scale or not whole.options:
            return None
        return replace(self.needs[0], kind="nominal", quantity=replace(self.quantity, outcome=whole))


def hypotheses(study: Study) -> Iterator[Hypothesis]:
    for name, table in study.findings.items():
        with under(study.path), under(f"[findings.{name}]"):
            check_test_name(name)
            _check_keys(table)
            wheres = _wheres(table, study)
            outcome = _outcome(table, study, wheres)
            _check_can_fail(table, outcome)
            sides = [side_of(study, outcome, where, sign) for where, sign in zip(wheres, (1, -1, -1, 1), strict=False)]
            _check_apart(sides)
            _check_no_empty_cell(sides, {name for where in wheres for name in where})
            quantity = Quantity(outcome, sides)
            hypothesis = Hypothesis(name, table, quantity, needs_of(name, table, quantity))
        yield hypothesis


def anchor_needs(study: Study) -> list[AnchorNeed]:
    """Each anchor that the study's findings name, once for each finding that names it."""
    needs: list[AnchorNeed] = []
    for hypothesis in hypotheses(study):
        whole = hypothesis.over_all_options
        # Of two options, one's share says all, and a level can have the same anchor.
        needs += [whole] if whole and whole.quantity.outcome.option_keys[2:] else hypothesis.needs
    return needs


def side_of(study: Study, outcome: Outcome, where: Where, sign: int = 1) -> Side:
    """The conditions that `where` picks and that ask the outcome."""
    selection = study.selected(where)
    within = {name: values for name, values in selection.where.items() if name in study.factors}
    answered = [name for name in selection.where if name in answer_columns(study.materials)]
    for item in outcome.items:
        if item.name in answered:
            raise UsageError(f"It picks participants by {item.name}, which it also measures. Pick by another item.")
    if outcome.items[0].once and selection.where.keys() - {*_participant_columns(study), *answered}:
        raise UsageError(f"{outcome.name} is asked once, so it has no value for each level or trial. Name other parts.")

    def forms(game: Questionnaire) -> list[Item]:
        met = (each for each in study.materials.design.within if matches(within, each))
        asked = (study.materials.items.asked(game.group, levels) for levels in met)
        return [items[outcome.items[0].name] for items in asked if outcome.items[0].name in items]

    games = tuple(filter(forms, selection.games))
    if not games:
        raise UsageError(
            f"{outcome.name} is not asked in {selection_name(selection)}. Name a part of the design that asks it."
        )
    shapes = [item.shape for game in games for item in forms(game)]
    offered = {key for shape in shapes if isinstance(shape, Options) for key in shape.texts}
    if outcome.counted and offered.isdisjoint(outcome.counted):
        raise UsageError(
            f"{' or '.join(outcome.counted)} is not offered in {selection_name(selection)}. Count another option."
        )
    for game, name in product(games, answered):
        if name not in game.items:
            raise UsageError(f"{name} is not asked in {game.name}, so it picks nobody there. Name other conditions.")
    return Side(sign, Selection(games, selection.where))


def _participant_columns(study: Study) -> set[str]:
    return set(study.materials.participants.values if study.materials.participants else ())


def _check_keys(table: FindingTable) -> None:
    kind, allowed = table.kind, _KEYS[table.kind]
    given = [key for key in table.__struct_fields__ if key not in _COMMON_KEYS and getattr(table, key) is not None]
    for key in given:
        if key not in allowed:
            raise UsageError(f"It is of kind {kind}, which takes no {key}. Its own keys are: {', '.join(allowed)}.")
    sides = [key for key in _OTHER_SIDE if key in allowed]
    if sides and sum(key in given for key in sides) != 1:
        wanted = "a condition or a number" if kind == "effect" else "the part that condition is compared with"
        raise UsageError(f"It is of kind {kind}, which takes either {' or '.join(sides)}: {wanted}.")
    needed = _NEEDED.get(kind, () if sides else allowed)
    for key in needed:
        if key not in given:
            raise UsageError(f"It is of kind {kind}, which needs {key}. Add it.")
    has_people = "anchor" in given or bool(table.anchors)
    if "anchor" in given and "anchors" in given:
        raise UsageError("It takes either anchor or anchors. Delete one.")
    if has_people and "least" in given:
        raise UsageError("Its least size is half of people's effect, or else least. Delete the anchors, or least.")
    if not has_people and (kind == "effect_size" or (kind == "interaction" and table.margin)):
        raise UsageError("To judge a size it needs people's: anchors = [one for each group], or an anchor.")
    if not has_people and kind == "null" and not table.margin:
        raise UsageError("It needs anchors, whose SD sets the margin, or else a margin in the answer's own units.")


def _wheres(table: FindingTable, study: Study) -> list[Where]:
    """One part, or two, or an interaction's four: the two in `larger_in`, and then in `than_in`."""
    pickable, trials = study.pickable, study.materials.trials
    attributes = trials.attributes if isinstance(trials, DrawnTrials) else {}
    pickable = replace(pickable, columns={**answer_columns(study.materials), **pickable.columns, **attributes})
    other: Selector | float | None = next(
        (each for each in (table.above, table.below, table.against) if each is not None), None
    )
    if isinstance(other, float) and not (table.kind == "effect" and isfinite(other)):
        raise UsageError(f'It cannot be held against the number {other:g}. Name a condition, in quotes, as in "a".')
    parts = [pickable.where(table.condition)]
    if not (other is None or isinstance(other, float)):
        parts.append(pickable.where(other))
    if table.kind != "interaction":
        return list(parts)
    settings = [pickable.where(table.larger_in), pickable.where(table.than_in)]
    for shared in sorted({*parts[0], *parts[1]} & {*settings[0], *settings[1]}):
        raise UsageError(
            f"It names {shared} on both sides of the interaction. Give larger_in and than_in another factor."
        )
    return [part | setting for setting in settings for part in parts]


def _outcome(table: FindingTable, study: Study, wheres: Sequence[Where]) -> Outcome:
    outcome, trials = study.outcome(table.measure, table.option), study.materials.trials
    keys = outcome.option_keys
    if isinstance(trials, DrawnTrials) and trials.profiles and any(trials.attributes.keys() & each for each in wheres):
        if table.option or table.scale or not set(map(column_key, trials.profiles)) <= set(map(column_key, keys)):
            raise UsageError(
                f"An attribute of any profile needs a choice between them. Give {outcome.name} the options "
                f"{' and '.join(trials.profiles)}, and the finding no option; or name one profile's attribute, as in "
                f"{trials.column(trials.profiles[0], next(iter(trials.attributes)))}."
            )
        return replace(outcome, counted=(), of_profiles=True)
    if table.scale:
        if table.option or not keys or outcome.name in study.scores:
            raise UsageError("Only an item with options takes scale = true, in place of option. Delete one of them.")
        return outcome.as_scale()
    if table.kind == "distribution" or outcome.score or outcome.counted:
        return outcome
    if outcome.items[0].correct:
        return replace(outcome, passing=True)
    if not keys:
        return outcome
    if len(keys) == 2 and table.kind != "tracking":
        return replace(outcome, counted=(keys[0],))
    raise UsageError(
        f"It needs option: which of the options of {outcome.name} it counts ({', '.join(keys)}). "
        "Or, if they are in order, write scale = true to count them as 1, 2, 3..."
    )


def _check_can_fail(table: FindingTable, outcome: Outcome) -> None:
    """Refuse a finding whose verdict is the same for every model."""
    if outcome.counted and set(outcome.counted) == set(outcome.option_keys):
        raise UsageError(f"It counts every option of {outcome.name}, so its share is always 1. Count fewer.")
    low, high = outcome.bounds or (0, 1)
    for key, number in (("above", table.above), ("below", table.below)):
        if isinstance(number, float) and not low <= number <= high:
            raise UsageError(
                f"{key} is {number:g}, but {outcome.key({})} runs from {low:g} to {high:g}. Give a number in between."
            )


def _check_apart(sides: Sequence[Side]) -> None:
    """No answer may stand on two sides."""
    for first, second in combinations((side.selection for side in sides), 2):
        shared = tuple(game for game in first.games if game in second.games)
        if shared and not exclude_each_other(first.where, second.where):
            raise UsageError(
                f"It compares the condition {shared[0].name} with itself. Name different levels of one factor."
            )


def _check_no_empty_cell(sides: Sequence[Side], named: Collection[str]) -> None:
    """Sides that average over different levels of another factor would pass its effect off as theirs.

    Sides that share none of its levels are let be: that factor is nested, as beside a control group.
    """

    def averaged(side: Side) -> set[str]:
        levels = (game.group.levels.items() for game in side.selection.games)
        return {", ".join(f"{name} = {level}" for name, level in each if name not in named) for each in levels}

    for first, second in () if CONDITION in named else permutations(sides, 2):
        own, other = averaged(first), averaged(second)
        if own & other and own - other:
            raise UsageError(
                f"A cell of its design is empty: {selection_name(first.selection)} has {min(own - other)}, and "
                f"{selection_name(second.selection)} has not. Add that condition, or name the other factor's levels."
            )
