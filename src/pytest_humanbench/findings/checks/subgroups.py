"""Verdicts on subgroups. A pass needs every test at 5%. A miss needs one, so its level is shared among them all."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from pytest_humanbench.errors import counted, listed
from pytest_humanbench.evidence.comparisons import Subgroups
from pytest_humanbench.evidence.estimates import Estimate
from pytest_humanbench.evidence.measures import Measure, sizes_text
from pytest_humanbench.evidence.scales import Shares, number, p_text, span
from pytest_humanbench.evidence.wordings import lost_wordings
from pytest_humanbench.findings.checks.least import ALPHA, LEAST_EFFECT
from pytest_humanbench.findings.checks.validity import FEWEST_VALID, too_few_valid
from pytest_humanbench.findings.records import GroupFigures, GroupPattern, SubgroupCheck
from pytest_humanbench.stats.arrays import as_floats
from pytest_humanbench.stats.equivalence import MeanInterval
from pytest_humanbench.stats.subgroups import GroupDifferences, GroupedAnswers, prediction_gain, sd_ratio

SIDE = 0.05
SLOPES = (0.5, 1.5)  # the model's differences, as a multiple of people's
NONE_AND_DOUBLE = (0.0, 2.0)
SD_RATIOS = (0.5, 2.0)  # as for any distribution
# In people's SD, from the mean of all. Two equal groups that each lie 0.1 from it differ by a d of 0.2.
NEGLIGIBLE_SPREAD, LEAST_MARGIN = 0.1, 0.2
FEWEST_PEOPLE = 7  # to predict
_FEWEST_TO_LOSE = 3

_plain = Shares(None).step


def check_subgroups(measure: Measure, rule: Subgroups) -> SubgroupCheck:
    if unusable := too_few_valid(SubgroupCheck, measure):
        return unusable
    check = SubgroupCheck(
        verdict="inconclusive",
        key=measure.key,
        label=measure.label,
        units=measure.size,
        valid_share=measure.valid_share,
    )
    check.wordings = max(1, sum(block.has_value for block in measure.blocks))
    if rule.aspect == "individuals":
        _individuals(check, measure, rule)
    elif silent := _silent_groups(measure):
        check.verdict, check.message = "too_few_valid", f"most answers are unusable for {listed(silent)}"
    else:
        _groups(check, measure, rule)
    if lost_wordings(measure) and check.verdict in ("equivalent", "replicated"):
        check.verdict, check.pattern = "inconclusive", None
    check.message = f"{measure.label}: {check.message}; {sizes_text(measure)}"
    return check


def _groups(check: SubgroupCheck, measure: Measure, rule: Subgroups) -> None:
    played = _answered(measure)
    names = [name for name, answers in rule.answers.items() if answers[1:] and name in played]
    covered, whole = (sum(len(rule.answers[name]) for name in each) for each in (names, rule.answers))
    if len(names) < 2 or covered < FEWEST_VALID * whole:
        check.message = (
            f"only {covered:,} of {whole:,} people are in a group that has two of them and an answer of the model's; "
            f"{FEWEST_VALID:.0%} are needed, in two groups or more"
        )
        return
    model = _of_model(measure, names)
    people = _of_people({name: rule.answers[name] for name in names}, model.width)
    strict = SIDE / (rule.family * (len(names) + 2))
    (_differences if rule.aspect == "differences" else _variety)(check, names, model, people, strict)
    if apart := [each.group for each in check.groups if each.differs]:
        check.message += f"; unlike people in {listed(apart, 5)}"
    if others := [name for name in rule.answers if name not in names]:
        check.message += f"; not compared: {listed(others, 5)}"
    check.message += f"; {counted(len(names), 'group')} of {covered:,} people"


def _differences(
    check: SubgroupCheck, names: Sequence[str], model: GroupedAnswers, people: GroupedAnswers, strict: float
) -> None:
    """The typical gap must be under half of people's typical difference, or else under 0.2 of their SD.

    That alone would pass a model that ignores or doubles a small difference. So where people's groups differ, the slope
    must be nearer to 1 than to 0 or 2, and its interval must hold neither.
    """
    found = GroupDifferences.of(model, people)
    sd, spread = float(people.values.std(ddof=1)), math.sqrt(max(found.between, 0))
    margin = max(spread / 2, LEAST_MARGIN * sd, LEAST_EFFECT * people.width)
    differ = spread >= NEGLIGIBLE_SPREAD * sd and found.people_differ(ALPHA)
    own, theirs = model.means().values, people.means().values
    for at, gap in enumerate(found.gaps(strict)):
        allowed = max(margin, abs(found.people.values[at]) / 2)
        check.groups.append(_figures(names[at], found.sizes[at], theirs[at], own[at], gap, (-allowed, allowed)))
    gap, slope = found.typical_gap(SIDE), found.slope(SIDE)
    pattern = _beyond(found.slope(strict), SLOPES) if differ else None
    if not pattern and (found.typical_gap(strict).low > margin or any(each.differs for each in check.groups)):
        pattern = "misplaced" if differ else "exaggerated"
    follows = _is_within(slope, NONE_AND_DOUBLE) and SLOPES[0] < slope.mean < SLOPES[1]
    _decide(check, pattern, gap.high < margin and (follows or not differ))
    gaps = f"a group is off by {number(gap.mean)} {span(gap.low, gap.high)}, against a margin of {number(margin)}"
    if differ:
        _show(check, slope, 1.0)
        told = f"the model's groups differ by {number(slope.mean)} {span(slope.low, slope.high)} times people's"
        check.message = f"{told}, which must be near 1, and neither 0 nor 2; {gaps}"
    else:
        _show(check, gap, 0.0)
        check.margin = margin
        check.message = f"people's groups differ little, or not beyond chance; {gaps}"
    check.message = f"differences {check.pattern or 'undecided'}: {check.message}"


def _variety(
    check: SubgroupCheck, names: Sequence[str], model: GroupedAnswers, people: GroupedAnswers, strict: float
) -> None:
    own, theirs, sizes = model.variances(), people.variances(), people.sizes[0]
    weights = sizes * np.isfinite(own.values)
    if weights.sum() < FEWEST_VALID * sizes.sum():
        check.message = "too few units of a group share a wording to show its variety; play more"
        return
    for at in np.flatnonzero(weights).tolist():
        ratio = sd_ratio(own, theirs._replace(df=sizes[at] - 1), np.eye(len(names))[at], strict)
        sds = math.sqrt(theirs.values[at]), math.sqrt(own.values[at])
        check.groups.append(_figures(names[at], sizes[at], *sds, ratio, SD_RATIOS))
    ratio, bounded = (sd_ratio(own, theirs, weights / weights.sum(), alpha) for alpha in (SIDE, strict))
    pattern = _beyond(bounded, SD_RATIOS)
    for each in check.groups:
        if each.differs and not pattern:
            pattern = "flattened" if each.model < each.people else "exaggerated"
    _decide(check, pattern, _is_within(ratio, SD_RATIOS))
    _show(check, ratio, 1.0)
    check.message = (
        f"variety {check.pattern or 'undecided'}: within groups the model's SD is {number(ratio.mean)} "
        f"{span(ratio.low, ratio.high)} times people's, where {SD_RATIOS[0]} to {SD_RATIOS[1]:g} is needed"
    )


def _individuals(check: SubgroupCheck, measure: Measure, rule: Subgroups) -> None:
    played = {persona: place for place, persona in enumerate(sorted(_answered(measure)))}
    known = {
        name: [answer for answer, persona in zip(answers, rule.personas[name], strict=True) if persona in played]
        for name, answers in rule.answers.items()
    }
    personas = [played[each] for name in known for each in rule.personas[name] if each in played]
    count, whole = len(personas), sum(map(len, rule.answers.values()))
    if count < max(FEWEST_PEOPLE, FEWEST_VALID * whole):
        check.message = (
            f"the model answered as only {count:,} of {whole:,} people; {FEWEST_VALID:.0%} are needed, and at least "
            f"{FEWEST_PEOPLE}"
        )
        return
    model = _of_model(measure, list(played))
    found = prediction_gain(model, _of_people(known, model.width), np.array(personas))
    if not found.of_groups:
        check.message = "within each group all people answered alike, so there is nothing to predict"
        return
    gain = Estimate(1 - found.of_model / found.of_groups, (found.error / found.of_groups) ** 2, found.df)
    p_value, interval, alpha = gain.p_above(0), gain.interval(), ALPHA / rule.family
    check.verdict, check.p_value = "replicated" if p_value < alpha else "not_replicated", _plain(p_value)
    _show(check, interval, 0.0)
    check.message = (
        f"the model's mean for a persona misses a person by {number(math.sqrt(max(found.of_model, 0)))}, and the mean "
        f"of the others in their group by {number(math.sqrt(found.of_groups))}; it saves {number(gain.mean)} "
        f"{span(interval.low, interval.high)} of the squared error, {p_text(p_value)} against {alpha:.2g}; "
        f"{count:,} people"
    )
    if not measure.exact and measure.size < 2 * len(played):
        check.message += "; single draws predict badly, so use exact answers or more units"


def _decide(check: SubgroupCheck, miss: GroupPattern | None, is_near: bool) -> None:
    check.verdict = "different" if miss else "equivalent" if is_near else "inconclusive"
    check.pattern = miss or ("reproduced" if is_near else None)


def _show(check: SubgroupCheck, figure: MeanInterval, people: float) -> None:
    check.estimate, check.anchor = _plain(figure.mean), people
    check.interval = (_plain(figure.low - people), _plain(figure.high - people))


def _is_within(figure: MeanInterval, allowed: tuple[float, float]) -> bool:
    return allowed[0] < figure.low and figure.high < allowed[1]


def _beyond(figure: MeanInterval, allowed: tuple[float, float]) -> GroupPattern | None:
    return "flattened" if figure.high < allowed[0] else "exaggerated" if figure.low > allowed[1] else None


def _figures(
    name: str, size: float, people: float, model: float, figure: MeanInterval, allowed: tuple[float, float]
) -> GroupFigures:
    estimate, low, high = map(_plain, figure)
    return GroupFigures(
        name, int(size), float(people), float(model), estimate, low, high, bool(_beyond(figure, allowed))
    )


def _labelled(measure: Measure) -> list[tuple[str, float | None, float, int]]:
    """Each unit that the measure concerns: its group or persona, value, weight, and block."""
    return [
        (labels[0], values[0] if values else None, weight, place)
        for place, block in enumerate(measure.blocks)
        for labels, values, weight in zip(block.problems or (), block.units, block.weights, strict=True)
        if labels and values != [] and weight
    ]


def _answered(measure: Measure) -> set[str]:
    return {label for label, value, _, _ in _labelled(measure) if value is not None}


def _silent_groups(measure: Measure) -> list[str]:
    """Those that the model mostly will not answer for, which the valid share of all can hide."""
    balance, lost = dict[str, float](), Counter[str]()
    for label, value, weight, _ in _labelled(measure):
        balance[label] = balance.get(label, 0) + (-weight if value is None else weight)
        lost[label] += value is None
    return [name for name, net in balance.items() if net < 0 and (measure.exact or lost[name] >= _FEWEST_TO_LOSE)]


def _of_model(measure: Measure, names: Sequence[str]) -> GroupedAnswers:
    places = {name: place for place, name in enumerate(names)}
    units = [(places[label], *rest) for label, *rest in _labelled(measure) if label in places and rest[0] is not None]
    groups, values, weights, blocks = np.array(units, float).T
    wordings = np.unique(blocks, return_inverse=True)[1]
    probabilities = weights if measure.exact else None
    return GroupedAnswers(len(names), groups.astype(np.int64), values, wordings, measure.width or 1, probabilities)


def _of_people(answers: Mapping[str, Sequence[float]], width: float) -> GroupedAnswers:
    groups = np.repeat(np.arange(len(answers)), list(map(len, answers.values())))
    values = as_floats([answer for each in answers.values() for answer in each])
    return GroupedAnswers(len(answers), groups, values, np.zeros_like(groups), width)
