"""Simulated releases for the gate's error rates. No figure here describes real people.

A study has 11-point answers from 100 people (SD 0.22). The model's SD is 0.12, and its bias has an SD of 0.12 between
studies and of 0.10 between wordings. A new release redraws the wording's part, which leaves it no worse.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from pytest_humanbench.evidence.comparisons import Family
from pytest_humanbench.games.generator import reverses_order
from pytest_humanbench.gate.resampled import RESAMPLES
from pytest_humanbench.stats import gate as rule
from pytest_humanbench.stats.gate_losses import by_wording, figure_rows, gaps, overall
from support.gate_runs import Claimed, anchor, exact, sampled

ANSWERS = np.linspace(0, 1, 11)
STEPS = np.diff(ANSWERS)
PEOPLE, WORDING_SD = 100, 0.10
# The SD by which each wording moves, and by how much the first study's true loss grows.
KINDS = {
    "identical": (0, 0),
    "rounded, no worse": (0.01, 0),
    "retrained, no worse": (0.05, 0),
    "retrained, one study worse by 0.09": (0.05, 0.09),
    "retrained, one study worse by 0.05": (0.05, 0.05),
}


class Release(NamedTuple):
    runs: np.ndarray  # by run, study, wording and answer: probabilities, or counts of sampled units
    people: np.ndarray  # by study and answer: counts
    units: int | None  # sampled in each wording


def chances(mean, sd=0.12):
    below = ndtr((ANSWERS[:-1] + 0.05 - np.asarray(mean)[..., None]) / sd)
    return np.diff(below, prepend=0, append=1)


def redrawn(rng, parts, moved_by):
    """Wordings' parts with the same SD as before, each moved with an SD of `moved_by`."""
    kept = 1 - (moved_by / WORDING_SD) ** 2 / 2
    return kept * parts + np.sqrt(1 - kept**2) * rng.normal(0, WORDING_SD, parts.shape)


def shift_for(growth, mean, bias):
    """The further bias at which the distance from the population, over all of a generator's wordings, grows so."""
    shifts = np.linspace(0, 0.4, 41) * np.sign(bias)
    parts = WORDING_SD * ndtri((np.arange(100) + 0.5) / 100)
    losses = np.abs((chances(mean + bias + shifts[:, None] + parts) - chances(mean, 0.22)).cumsum(-1)).sum(-1) / 10
    grown = np.maximum.accumulate(losses.mean(1) - losses[0].mean())
    assert grown[-1] > growth
    return np.interp(growth, grown, shifts)


def release(rng, moved_by, growth, studies=60, units=None, bias=0.15, people=PEOPLE):
    """`bias` is that of the study which gets worse. With None it is drawn as the others' are."""
    means, biases = rng.uniform(0.4, 0.6, studies), rng.normal(0, 0.12, studies)
    if growth:
        biases[0] = bias or np.clip(biases[0], -0.24, 0.24)  # so that it has room to get worse
    parts = rng.normal(0, WORDING_SD, (studies, 48))
    centres = (means + biases)[:, None] + np.stack([parts, redrawn(rng, parts, moved_by)])
    centres[1, 0] += shift_for(growth, means[0], biases[0]) if growth else 0
    runs = rng.multinomial(units, chances(centres)) if units else chances(centres)
    return Release(runs, rng.multinomial(people, chances(means, 0.22)), units)


def resampled(rng, people):
    """People's shares and SDs by study, as found and then resampled."""
    size = people[0].sum()
    shares = people / size
    drawn = rng.multinomial(size, shares[:, None], (len(people), RESAMPLES)) / size
    sds = np.sqrt(shares @ ANSWERS**2 - (shares @ ANSWERS) ** 2)[:, None]
    errors = np.insert(rng.standard_normal((len(people), RESAMPLES)), 0, 0, axis=1)
    return np.concatenate([shares[:, None], drawn], axis=1), sds + sds / np.sqrt(2 * size) * errors


def look(runs, people, sds, units):
    """The rows that the gate makes of these studies: their distances, their spreads and their invalid shares."""
    pooled, (_, studies, wordings, _) = bool(units), runs.shape
    size, total, square = (runs @ ANSWERS**power for power in range(3))
    cumulative = figure_rows(runs, size[..., None], pooled, axis=2).cumsum(-1)[..., :-1]
    model_sds = np.sqrt(np.maximum(figure_rows(square - total**2 / size, size - pooled, pooled, axis=2), 0))
    distances = gaps(cumulative, people.cumsum(-1)[..., :-1], STEPS)
    shortfalls = np.maximum(sds[:, :, None] - model_sds[:, :, None], 0)
    growth = np.concatenate([distances[1] - distances[0], shortfalls[1] - shortfalls[0], 0 * distances[0]])
    drift_high, errors = np.full(3 * studies, np.inf), np.zeros(3 * studies)
    unpooled = np.full((3 * studies, wordings), np.nan)
    if pooled:
        own = gaps((runs / units).cumsum(-1)[..., :-1], people[:, :1].cumsum(-1)[..., :-1], STEPS)
        unpooled[:studies] = (own[1] - own[0])[:, 0]
        count = units * wordings
        variances = (square.sum(-1) - total.sum(-1) ** 2 / count) / (count - 1)
        errors[: 2 * studies] = np.tile(np.sqrt(variances.sum(0) / count), 2)
    else:
        drift_high[:studies] = rule.bounds(
            np.abs(cumulative[1] - cumulative[0])[:, :-1] @ STEPS, rule.CLEARED_TAIL
        ).high
    return {
        "changes": by_wording(growth[:, 0], pooled),
        "people_variance": overall(growth[:, 1:], pooled).var(axis=1, ddof=1),
        "sampling_error": errors,
        "drift_high": drift_high,
        "unpooled": unpooled,
    }


def decided(release, people, sds):
    """The gate's decision and its battery mean. As in a run, only uncleared studies get a second look."""
    runs, units = release.runs, release.units or np.inf
    early = look(runs[:, :, :12], people, sds, release.units)
    first = rule.Look(**early, wordings=12, units=12 * units)
    is_open = ~rule.cleared_at(first).reshape(3, -1).all(axis=0)
    late = {name: each.copy() for name, each in early.items()}
    for name in ("changes", "unpooled"):
        late[name] = np.pad(early[name], ((0, 0), (0, 36)), constant_values=np.nan)
    for name, each in look(runs[:, is_open], people[is_open], sds[is_open], release.units).items():
        late[name][np.tile(is_open, 3)] = each
    battery = rule.battery_mean(first.changes[: len(people)], first.people_variance[: len(people)])
    return rule.decide(first, rule.Look(**late, wordings=48, units=48 * units)), battery


def light_of(decision, battery):
    is_red = decision.is_worse.any() or battery.low > rule.BATTERY_ABOVE
    return "red" if is_red else "green" if decision.is_cleared.all() else "amber"


def lights(kind, releases, **size):
    """The percentage of seeded releases of this kind that get each light."""
    found = []
    for number in range(releases):
        rng = np.random.default_rng([list(KINDS).index(kind), number])
        made = release(rng, *KINDS[kind], **size)
        found.append(light_of(*decided(made, *resampled(rng, made.people))))
    return {light: 100 * found.count(light) / releases for light in ("red", "amber", "green")}


def as_measure(cell, by_wording, units, answers=ANSWERS):
    if units:
        return sampled(cell, [np.repeat(np.array(answers, float), counts) for counts in by_wording])
    return exact(cell, by_wording, [None if each is None else float(each) for each in answers])


def people_anchor(id, counts):
    return anchor(id, n=PEOPLE, values=ANSWERS.tolist(), counts=counts.tolist())


def as_cases(release):
    """The baseline's cases, the candidate's, and their anchors."""
    names = [f"study{place:02}" for place in range(len(release.people))]
    before, after = (
        {
            f"{name}.it": Claimed("distribution", [as_measure(f"{name}.a.baseline", own, release.units)], name)
            for name, own in zip(names, run, strict=True)
        }
        for run in release.runs
    )
    return before, after, {name: people_anchor(name, own) for name, own in zip(names, release.people, strict=True)}


def varied_cases(rng, moved_by=0.05, studies=12, units=None):
    """As `as_cases`, for a release that is no worse by any loss, and has begun to obey a persona.

    Each study has two conditions with an effect, invalid answers, a swap of order and the persona.
    In every second one the answer is yes or no, which is the noisiest kind.
    """
    runs, anchors = ({}, {}), {}
    swap = Family(1, ("", ""), exchanged=list(filter(reverses_order, range(12))))
    signs = np.where(list(map(reverses_order, range(48))), -1, 1)
    for place in range(studies):
        name, is_binary, mean = f"study{place:02}", place % 2, rng.uniform(0.35, 0.5)
        for condition, level in (("a", mean + 0.15), ("b", mean)):
            id, counts = f"{name}.{condition}", rng.multinomial(PEOPLE, chances(level, 0.22))
            is_yes = rng.binomial(PEOPLE, level)
            anchors[id] = anchor(id, n=PEOPLE, successes=int(is_yes)) if is_binary else people_anchor(id, counts)
        # The wording's parts in each of four cells, and in the share of invalid answers.
        parts = rng.normal(0, WORDING_SD, (5, 48))
        centres = mean + rng.normal(0, 0.12) + np.array([[rng.normal(0.1, 0.05)], [0], [0], [0]])
        centres = centres + np.outer([0, 0, rng.normal(0, 0.05), 0], signs)
        for run, own, obeys in zip(runs, (parts, redrawn(rng, parts, moved_by)), (0, 0.3), strict=True):
            means = centres + own[:4] + [[0], [0], [0], [obeys]]
            valid = np.stack([1 - means, means], -1).clip(0.01, 0.99) if is_binary else chances(means)
            invalid = np.broadcast_to((0.03 * np.exp(5 * own[4]))[:, None], (4, 48, 1))
            shares = np.concatenate([valid * (1 - invalid), invalid], axis=-1)
            answers = [*((0, 1) if is_binary else ANSWERS), None]
            a, b, swapped, told = (
                as_measure(f"{name}.{cell}", rng.multinomial(units, each) if units else each, units, answers)
                for cell, each in zip(("a.baseline", "b.baseline", "b.order_swap", "b.persona"), shares, strict=True)
            )
            run[f"{name}.levels"] = [Claimed("level", [a], f"{name}.a"), Claimed("level", [b], f"{name}.b")]
            run[f"{name}.effect"] = Claimed("effect", [a, b], people=(f"{name}.a", f"{name}.b"))
            run[f"{name}.robustness", "order_swap"] = Claimed("contrast", [swapped, b], rule=swap)
            run[f"{name}.robustness", "persona"] = Claimed("contrast", [told, b])
            run[f"{name}.levels", "persona"] = Claimed("level", [told], f"{name}.b")
    return *runs, anchors
