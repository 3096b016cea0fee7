"""A study's `[findings]` tables become test functions, as if it had been written in Python."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from msgspec import structs

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.measures import Measure, mean_of
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.assertions.anchored import assert_equivalent, assert_same_distribution
from pytest_humanbench.findings.assertions.directions import (
    assert_above,
    assert_below,
    assert_manipulated,
    check_people,
)
from pytest_humanbench.findings.assertions.robustness import assert_robust
from pytest_humanbench.findings.assertions.sizes import (
    assert_effect_size,
    assert_no_effect,
    is_negligible,
    null_margin,
    size_margin,
)
from pytest_humanbench.findings.assertions.tracking import assert_tracks
from pytest_humanbench.findings.cases import Contrast
from pytest_humanbench.findings.checks.least import peoples_effect
from pytest_humanbench.findings.declaration import finding, note_study_file
from pytest_humanbench.output import inert
from pytest_humanbench.people.anchors import Anchor, Anchors
from pytest_humanbench.studies.questionnaire.finding_parts import Hypothesis, hypotheses, side_of
from pytest_humanbench.studies.questionnaire.finding_people import existing_anchor, fitting_anchor, human_rates
from pytest_humanbench.studies.questionnaire.items import Check, FreeText
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.names import under
from pytest_humanbench.studies.questionnaire.people_table import directions
from pytest_humanbench.studies.questionnaire.quantities import Quantity
from pytest_humanbench.studies.questionnaire.reading import read_study
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.recorded.subgroups import subgroup_tests

# Asserts something of samples, which are by condition.
Assertion: TypeAlias = Callable[[Mapping[str, Sample]], None]

# The kinds that compare parts of the design, and so rest on its manipulation.
_MANIPULATED = ("effect", "effect_size", "null", "interaction")


def read_questionnaire(path: Path, anchors: Anchors) -> ModuleType:
    return study_module(read_study(path), anchors)


def study_module(study: Study, anchors: Anchors) -> ModuleType:
    """A module that holds the study's findings."""
    path = study.path
    module = ModuleType(study.id, study.description)
    module.__file__ = str(path)
    with under(path):
        checks = [_manipulation(study, check) for check in study.checks.values() if check.kind == "manipulation"]
    tests: dict[str, Callable[..., None]] = {}
    for hypothesis in hypotheses(study):
        name, kind = hypothesis.name, hypothesis.table.kind
        with under(path), under(f"[findings.{name}]"):
            if _is_too_small(hypothesis, study, anchors):
                continue
            if kind == "subgroups":
                tests |= _subgroups(hypothesis, study, tests)
                continue
            rests_on = checks if kind in _MANIPULATED else []
            tests[name] = _test(hypothesis, _assertion(hypothesis, study, anchors), rests_on)
            if kind == "interaction" and hypothesis.needs:
                if (size := f"{name}_size") in study.findings:
                    raise UsageError(f"Its size is the finding {size}, and another has that name. Rename one.")
                tests[size] = _test(replace(hypothesis, name=size), _size(hypothesis, anchors), rests_on, tier=3)
    if not any(game.variants for game in study.games.values()):
        tests.setdefault("robustness", _robustness(study))
    for name, test in tests.items():
        note_study_file(test, path)
        setattr(module, f"test_{name}", test)
    return module


def _subgroups(hypothesis: Hypothesis, study: Study, earlier: Collection[str]) -> dict[str, Callable[..., None]]:
    tests: dict[str, Callable[..., None]] = {}
    for each in subgroup_tests(hypothesis, study):
        if each.name in (*study.findings, *earlier, *tests):
            raise UsageError(f"It gives the finding {each.name}, and another has that name. Rename one.")
        table = structs.replace(hypothesis.table, description=each.description)
        tests[each.name] = _test(replace(hypothesis, name=each.name, table=table), each.assertion, [])
    return tests


def _is_too_small(hypothesis: Hypothesis, study: Study, anchors: Anchors) -> bool:
    """Whether it is a direction from `[people]` that is too slight to test: most human sites would fail it."""
    if not study.people or hypothesis.name not in directions(study.people):
        return False
    return is_negligible([fitting_anchor(need, "effect", anchors) for need in hypothesis.needs])


def _test(
    hypothesis: Hypothesis, assertion: Assertion, checks: Sequence[Quantity], tier: int | None = None
) -> Callable[..., None]:
    games = list(dict.fromkeys(game for each in (hypothesis.quantity, *checks) for game in each.games))

    def test(samples: list[Sample]) -> None:
        by_condition = {game.name: sample for game, sample in zip(games, samples, strict=True)}
        assertion(by_condition)
        for check in checks:
            assert_manipulated(*check.means(by_condition))

    test.__name__, test.__doc__ = f"test_{hypothesis.name}", inert(hypothesis.table.description)
    table = hypothesis.table
    return finding(*games, kind=table.kind, tier=tier, counted=table.counted, responds_to=table.responds_to)(test)


def _assertion(hypothesis: Hypothesis, study: Study, anchors: Anchors) -> Assertion:
    """All that can be wrong with people's side is refused here, when the study is loaded."""
    table, quantity = hypothesis.table, hypothesis.quantity
    if table.kind in ("effect", "interaction"):
        return _direction(hypothesis, study, anchors)
    if table.kind in ("effect_size", "null"):
        return _size(hypothesis, anchors)
    if table.kind == "tracking":
        (side,) = quantity.sides
        people, where = human_rates(hypothesis, study), side.selection.where
        source = existing_anchor(table.anchor, anchors) if table.anchor else None
        return lambda samples: assert_tracks(
            mean_of(*(quantity.outcome.by_trial(samples[game.name], where) for game in quantity.games)), people, source
        )
    (need,) = hypothesis.needs
    if need.id in anchors and anchors[need.id].options:
        need = hypothesis.over_all_options or need
    anchor = fitting_anchor(need, table.kind, anchors)
    against = assert_equivalent if table.kind == "level" else assert_same_distribution
    return lambda samples: against(need.quantity.operand(samples), anchor)


def _direction(hypothesis: Hypothesis, study: Study, anchors: Anchors) -> Assertion:
    """People's size comes from the finding's anchors, or else from those of an `effect_size` of the same quantity."""
    table, quantity = hypothesis.table, hypothesis.quantity
    beyond, sign, other = (assert_above, 1, table.above) if table.below is None else (assert_below, -1, table.below)
    null = other if isinstance(other, float) else 0
    people = [fitting_anchor(need, table.kind, anchors) for need in hypothesis.needs]
    if people:
        check_people(people, sign, null)
    elif table.least is None:
        sizes = (each for each in hypotheses(study) if each.table.kind == "effect_size" and each.quantity == quantity)
        known = (_fitting_or_none(each, anchors) for each in sizes)
        people = next((each for each in known if each and peoples_effect(each, sign, null).mean > 0), [])
    return lambda samples: beyond(quantity.operand(samples), null, people=people, least=table.least)


def _fitting_or_none(hypothesis: Hypothesis, anchors: Anchors) -> list[Anchor]:
    """Anchors that do not fit are refused under their own finding's name."""
    try:
        return [fitting_anchor(need, hypothesis.table.kind, anchors) for need in hypothesis.needs]
    except UsageError:
        return []


def _size(hypothesis: Hypothesis, anchors: Anchors) -> Assertion:
    table, quantity = hypothesis.table, hypothesis.quantity
    people = [fitting_anchor(need, table.kind, anchors) for need in hypothesis.needs]
    low, high = quantity.outcome.bounds or (0, 1)
    margin_of, judge = (null_margin, assert_no_effect) if table.kind == "null" else (size_margin, assert_effect_size)
    margin = margin_of(people, high - low, table.margin)
    return lambda samples: judge(quantity.operand(samples), *people, margin=margin)


def _manipulation(study: Study, check: Check) -> Quantity:
    """The share that passes the check, or the check in the two parts that it should tell apart."""
    with under(f"[items.{check.item}]"):
        outcome = study.outcome(check.item)
        if check.higher is None or check.lower is None:
            passing = replace(outcome, score=None, counted=(), passing=True)
            return Quantity(passing, [side_of(study, passing, {})])
        return Quantity(outcome, [side_of(study, outcome, check.higher), side_of(study, outcome, check.lower, -1)])


def watched(study: Study) -> list[Outcome]:
    """Each item that gives numbers. One with options that counts none gives the share of each but the last."""
    outcomes = []
    for name, item in study.items.items():
        if not (item.check or isinstance(item.shape, FreeText)):
            whole = study.outcome(name)
            outcomes += [study.outcome(name, key) for key in whole.options[:-1]] if whole.options else [whole]
    return outcomes


def _robustness(study: Study) -> Callable[..., None]:
    games = list(study.games.values())

    def in_condition(outcome: Outcome, index: int, *samples: Sample) -> Measure:
        return outcome.measure(samples[index], {}).renamed(lambda name: f"{name} in {games[index].name}")

    measures = [
        partial(in_condition, outcome, index)
        for outcome in watched(study)
        for index, game in enumerate(games)
        if outcome.is_asked_in(game)
    ]

    @finding(*games, kind="robustness")
    def test_robustness(contrast: Contrast) -> None:
        """The mean answer in each condition stays where it was."""
        assert_robust(contrast, *measures)

    return test_robustness
