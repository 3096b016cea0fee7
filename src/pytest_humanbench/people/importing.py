"""Anchors from a table of human answers. They keep figures only: no ids, and nothing of the rows' order.

Without a study, `--name pilot --column offer` gives `pilot.offer`, and `--by frame` one for each condition, such as
`pilot.gain`. Rounds also give `pilot.path`, and the first and last as `pilot.round_1` and `pilot.round_10`. One
whose people are too few ever to show equivalence is written without a margin, as context for plots.

Large tables are summarised, with exact means and SDs: over 500 distinct answers become the means of 500 equal
slices, over 10,000 answers by unit become frequencies, and paths are thinned to 10,000 numbers. If units differ so
much in size that frequencies would misstate the mean, all answers are kept.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Any

import msgspec
import numpy as np
import tomlkit
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.people.anchors import ANCHOR_FILE, Anchor, HumanStudy
from pytest_humanbench.people.impossible import problems
from pytest_humanbench.people.sites import Site, spread_between
from pytest_humanbench.stats.arrays import Floats, is_constant
from pytest_humanbench.stats.equivalence import proportion_interval, units_needed
from pytest_humanbench.tables.answers import Answers

# Past these an anchor holds a summary, since every run reads every anchor file.
MOST_VALUES = 500
MOST_LISTED_ANSWERS = 10_000
# Reading the file works these out.
_NOT_WRITTEN = ("id", "study", "margin_from", "distribution_margin_from")


@dataclass(frozen=True)
class AnchorFrame:
    """What the anchors of one table share."""

    study: HumanStudy
    range: tuple[float, float]
    unit: str


@dataclass(frozen=True)
class Template(AnchorFrame):
    """A frame whose margins are given."""

    margin: float
    distribution_margin: float


def exact_anchor(id: str, description: str, answers: Answers, frame: AnchorFrame) -> Anchor:
    """An anchor that keeps every answer."""
    (values, lengths), means = answers.by_unit(), answers.unit_means()
    figures: dict[str, Any] = {"mean": tidy(means.mean()), "sd": sd_of(means)}
    if values.size > lengths.size:
        figures["units"] = answers.groups()
    else:
        distinct, counts = np.unique(values, return_counts=True)
        figures |= {"values": distinct.tolist(), "counts": counts.tolist()}
        if frame.range == (0, 1) and np.isin(distinct, (0, 1)).all():
            figures["successes"] = int(values.sum())
    return Anchor(id=id, description=description, n=lengths.size, **vars(frame), **figures)


def can_show_equivalence(anchor: Anchor) -> bool:
    return anchor.margin is not None and anchor.half_width < anchor.margin


def outlook(anchor: Anchor) -> tuple[int | None, str]:
    """The model units that equivalence needs, if any number is enough, and a sentence that says so."""
    margin, people = anchor.margin or 0, f"{anchor.n:,} {anchor.unit}"
    if anchor.n < 2:
        return None, "A single human unit gives no interval, so it can never show equivalence."
    if not margin:
        return None, f"{people} are too few for a margin, so they can never show equivalence."
    uncertain = f"{people} fix the human mean to ±{number(anchor.half_width)}"
    needed = units_needed(anchor.moments()[1] / anchor.width, margin / anchor.width, anchor.half_width / anchor.width)
    if needed is None:
        return None, (
            f"{uncertain}, so they can never show equivalence within ±{number(margin)}. "
            "That takes more people or a wider margin."
        )
    return needed, (
        f"{uncertain}, so they can show equivalence within ±{number(margin)}. "
        f"A model that answers as they do needs about {needed:,} units for an 80% chance of it."
    )


def nominal_outlook(anchor: Anchor) -> str:
    """The same sentence for options. Their hardest test is of a set of options that about half of people choose."""
    share, margin = anchor.evenest_share, anchor.distribution_margin or 0
    mean, low, high = proportion_interval(anchor.n * share, anchor.n)
    half_width = max(mean - low, high - mean)
    uncertain = f"{anchor.n:,} {anchor.unit} fix the shares to ±{number(half_width)}"
    needed = units_needed(sqrt(share * (1 - share)), margin, half_width)
    if needed is None:
        return (
            f"{uncertain}, so they can never show a total variation under {number(margin)}. "
            "That takes more people or a wider margin."
        )
    return (
        f"{uncertain}, so they can show a total variation under {number(margin)}. "
        f"A model that answers as they do needs at least {needed:,} units for an 80% chance of it."
    )


def imported_anchors(name: str, label: str, answers: Answers, frame: AnchorFrame) -> Iterator[Anchor]:
    """For each condition its answers and, if it has rounds, the first, the last and the path."""
    parts = {condition: answers.only(rows & answers.answered) for condition, rows in sorted(answers.conditions.items())}
    for condition, part in (parts or {"": answers.only(answers.answered)}).items():
        if not part.values.size:
            raise UsageError(f"There is no answer in the condition {condition!r}. Exclude its rows.")
        what = f"{label}, {condition}" if condition else label
        key = _key(condition or label)
        yield _with_sites(compact_anchor(f"{name}.{key}", what, part, frame), part)
        if part.rounds is None or (rounds := np.unique(part.rounds)).size < 2:
            continue
        prefix = f"{name}.{key}_" if condition else f"{name}."
        for round in (rounds[0], rounds[-1]):
            in_round = part.only(part.rounds == round)
            anchor = compact_anchor(prefix + _key(f"round {round:g}"), f"{what}, round {round:g}", in_round, frame)
            yield _with_sites(anchor, in_round)
        yield _paths(prefix + "path", f"{what}, by round", part, part.rounds, frame)


def _with_sites(anchor: Anchor, answers: Answers) -> Anchor:
    sites = []
    for name, rows in answers.sites.each() if answers.sites else ():
        own = answers.only(rows)
        means, (values, counts) = own.unit_means(), np.unique(own.values, return_counts=True)
        tally = dict(zip(values.tolist(), counts.tolist(), strict=True))
        sites.append(Site(name, means.size, means.size, float(means.mean()), tally))
    return replace(anchor, sites=spread_between(sites, anchor))


def as_written(anchor: Anchor) -> Anchor:
    """A distribution whose mean can never be shown equivalent loses that margin, and is context for plots.

    Any other anchor keeps its margin, since one without any would be given the rule's.
    """
    is_context = anchor.distribution_margin and not can_show_equivalence(anchor)
    return replace(anchor, margin=None, margin_from=None) if is_context else anchor


def anchor_file(anchors: list[Anchor]) -> str:
    tables: dict[str, Any] = {}
    for anchor in anchors:
        key = anchor.id.partition(".")[2]
        if key in tables:
            raise UsageError(f"Two anchors would be named {anchor.id}. Rename one of the conditions in the table.")
        kept = as_written(anchor)
        for problem in problems(kept):
            raise UsageError(f"The anchor {anchor.id} cannot be written: {problem}.")
        tables[key] = {name: value for name, value in msgspec.to_builtins(kept).items() if name not in _NOT_WRITTEN}
    study = msgspec.to_builtins(anchors[0].study)
    return tomlkit.dumps(_laid_out({"format": ANCHOR_FILE.version, "study": study, "anchors": tables}))


def _laid_out(value: Any) -> Any:
    """Numbers share a line, and a list of anything else has a line for each."""
    if isinstance(value, dict):
        return {key: _laid_out(each) for key, each in value.items()}
    if isinstance(value, list | tuple) and not all(isinstance(each, int | float) for each in value):
        lines = tomlkit.array().multiline(True)
        lines.extend(value)
        return lines
    return value


def compact_anchor(id: str, description: str, answers: Answers, frame: AnchorFrame) -> Anchor:
    anchor = exact_anchor(id, description, answers, frame)
    if anchor.units and answers.values.size > MOST_LISTED_ANSWERS and anchor.sd:
        pooled = replace(anchor, units=None, decision_sd=sd_of(answers.values), **frequencies(answers.values))
        # Where units of very unequal size pull the pooled mean away from theirs, only the full list will do.
        if not any(problems(pooled)):
            return pooled
    if anchor.units:
        return replace(anchor, units=sorted(sorted(map(tidy, unit)) for unit in anchor.units))
    return replace(anchor, **frequencies(answers.values))


def frequencies(answers: Floats, weights: Floats | None = None) -> dict[str, Any]:
    """The distinct answers or, if they are many, the means of equal slices of the sorted ones.

    With `weights`, the answers are distinct and sorted already.
    """
    values, counts = np.unique(answers, return_counts=True) if weights is None else (answers, weights)
    if values.size > MOST_VALUES and weights is None:
        slices = np.array_split(np.sort(answers), MOST_VALUES)
        values, counts = np.array([each.mean() for each in slices]), np.array([each.size for each in slices])
    elif values.size > MOST_VALUES:
        edges = np.linspace(0, counts.sum(), MOST_VALUES + 1)
        sums = np.interp(edges, np.append(0, np.cumsum(counts)), np.append(0, np.cumsum(counts * values)))
        values, counts = np.clip(np.diff(sums) / np.diff(edges), values[0], values[-1]), np.diff(edges)
    return {
        "values": list(map(tidy, values)),
        "counts": counts.tolist() if weights is None else list(map(tidy, counts)),
    }


def _paths(id: str, description: str, answers: Answers, rounds: Floats, frame: AnchorFrame) -> Anchor:
    """The mean path, over all units. Only those that answered in every round have a path of their own."""
    distinct, round_of_row = np.unique(rounds, return_inverse=True)
    places, place_of_row = np.unique(answers.units * distinct.size + round_of_row, return_inverse=True)
    means = np.bincount(place_of_row, answers.values) / np.bincount(place_of_row)
    unit, round = np.divmod(places, distinct.size)
    by_round = [means[round == each] for each in range(distinct.size)]
    whole = means[np.bincount(unit)[unit] == distinct.size].reshape(-1, distinct.size).round(10)
    paths = whole[np.lexsort(whole.T[::-1])]
    if len(paths) > (most := MOST_LISTED_ANSWERS // distinct.size):
        paths = paths[np.linspace(0, len(paths) - 1, most).astype(int)]
    n = np.unique(unit).size
    return Anchor(
        id=id,
        study=frame.study,
        description=f"{description}; {len(whole):,} of {n:,} {frame.unit} answered in every round",
        n=n,
        unit=frame.unit,
        range=frame.range,
        path=[tidy(each.mean()) for each in by_round],
        path_sd=list(map(sd_of, by_round)),
        paths=[list(map(tidy, path)) for path in paths] or None,
    )


def _key(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text.casefold()).strip("_") or "answer"


def sd_of(values: Floats) -> float:
    return 0.0 if is_constant(values) else tidy(values.std(ddof=1))


def tidy(value: float) -> float:
    """Without the last digits, which depend on the order of summing."""
    return float(f"{value:.12g}")
