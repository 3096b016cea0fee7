"""Which setting to try next: all of a grid, some at random, or by Bayesian optimisation."""

import asyncio
import warnings
from collections.abc import Awaitable, Callable, Sequence
from math import log
from random import Random
from statistics import fmean, variance
from typing import Literal, TypeAlias

from msgspec import Struct

from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.tuning.space import FINE, TEMPERATURES, rule_of

Method: TypeAlias = Literal["bayes", "grid", "random"]

QUASI_RANDOM_POINTS = 10
# Runs that happen to agree must not pin the surrogate: a share of the variance between points.
_LEAST_NOISE = 1e-4


class RunScore(Struct, frozen=True):
    """One run of one setting."""

    distance: float | None  # None: too few valid answers
    completion: float  # the share of units that are complete
    replication: float | None = None  # the share of effects that replicate
    allowed_mass: float | None = None


class Point(Struct, frozen=True):
    """A setting and its runs. It has failed if any run did."""

    setting: Sampling  # a temperature, and at most one rule that cuts off unlikely tokens
    runs: list[RunScore]  # one for each seed

    @property
    def distances(self) -> list[float]:
        found = [run.distance for run in self.runs if run.distance is not None]
        return found if len(found) == len(self.runs) else []

    @property
    def distance(self) -> float | None:
        return fmean(self.distances) if self.distances else None


Evaluate: TypeAlias = Callable[[Sampling], Awaitable[Point]]


async def search(
    method: Method, candidates: Sequence[Sampling], evaluate: Evaluate, points: int, seed: int
) -> list[Point]:
    """The points in the order tried. The same seed and results give the same points, so a search can resume."""
    points = min(points, len(candidates))
    if method == "grid":
        first = list(candidates)
    elif method == "random":
        first = Random(seed).sample(list(candidates), points)
    else:
        first = await asyncio.to_thread(quasi_random, candidates, min(points, QUASI_RANDOM_POINTS), seed)
    tried = list(await asyncio.gather(*map(evaluate, first)))
    while method == "bayes" and len(tried) < points:
        tried.append(await evaluate(await asyncio.to_thread(most_promising, candidates, tried, seed)))
    return tried


def best_point(points: Sequence[Point]) -> Point | None:
    return min((point for point in points if point.distances), key=lambda point: fmean(point.distances), default=None)


def quasi_random(candidates: Sequence[Sampling], count: int, seed: int) -> list[Sampling]:
    """Distinct settings from a scrambled Sobol sequence over temperature, rule and threshold."""
    from torch.quasirandom import SobolEngine

    left, chosen = list(candidates), []
    for by_temperature, by_rule, by_threshold in SobolEngine(3, scramble=True, seed=seed % 2**31).draw(count).tolist():
        temperatures = list(dict.fromkeys(each.temperature for each in left))
        at = [each for each in left if each.temperature == temperatures[int(by_temperature * len(temperatures))]]
        rules = list(dict.fromkeys(map(rule_of, at)))
        under = [each for each in at if rule_of(each) == rules[int(by_rule * len(rules))]]
        chosen.append(under[int(by_threshold * len(under))])
        left.remove(chosen[-1])
    return chosen


def observations(points: Sequence[Point]) -> list[tuple[float, float]]:
    """Each point's distance and the variance of that mean. A failed one gets the worst distance so far."""
    valid = [point.distances for point in points if point.distances]
    noise = [variance(runs) / len(runs) if len(runs) > 1 else 0.0 for runs in valid]
    seen = iter(zip(map(fmean, valid), noise, strict=True))
    worst = max(map(fmean, valid)), fmean(noise)
    return [next(seen) if point.distances else worst for point in points]


def most_promising(candidates: Sequence[Sampling], tried: Sequence[Point], seed: int) -> Sampling:
    """The untried setting with the highest expected improvement under a Gaussian process."""
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.exceptions import ModelFittingError
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    done = {point.setting for point in tried}
    left = [setting for setting in candidates if setting not in done]
    if not best_point(tried):
        # Nothing has worked yet, and the coolest, hardest-cut setting is the likeliest to.
        return min(left, key=lambda setting: (setting.temperature, -sum(_features(setting)[1:])))
    distances, noise = torch.tensor(observations(tried), dtype=torch.float64).T.unsqueeze(-1)
    noise = noise.clamp_min(_LEAST_NOISE * float(distances.var()) + 1e-12)
    known = torch.tensor([_features(point.setting) for point in tried], dtype=torch.float64)
    unknown = torch.tensor([_features(setting) for setting in left], dtype=torch.float64)
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.manual_seed(seed % 2**31)
        model = SingleTaskGP(known, distances, noise)
        try:
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        except ModelFittingError:
            model.eval()  # its prior length scales still rank the settings
        with torch.no_grad():
            gains = LogExpectedImprovement(model, best_f=distances.min(), maximize=False)(unknown.unsqueeze(1))
    return left[int(gains.argmax())]


def _features(setting: Sampling) -> list[float]:
    """In the unit cube: the temperature on a log scale, and how hard each rule cuts, with 0 for not at all."""
    coolest, hottest = TEMPERATURES[0], TEMPERATURES[-1]
    heat = log((setting.temperature or coolest) / coolest) / log(hottest / coolest)
    cuts = ((getattr(setting, rule), steps) for rule, steps in FINE.items())
    return [heat, *((steps.index(value) + 1) / len(steps) if value in steps else 0.0 for value, steps in cuts)]
