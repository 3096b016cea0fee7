"""The probability of each allowed reply under any sampling settings, from a tree of raw token probabilities.

A server may list only its likeliest tokens. The rest still count in every sum that a temperature or a cut needs, so
they are filled in: by a power law for the answer, and by a shorter and a flatter one for its error.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pytest_humanbench.models.exchange import Sampling, Step
from pytest_humanbench.models.sampler import Floats, Sampler

TOLERANCE = 0.002  # of total variation: probabilities with a larger error are not exact

LEAST_LOGPROB = -80  # keeps the tails within the range of floats
TAIL_GROUPS = 32
EXPONENTS = np.geomspace(0.05, 60, 48)
# Set on SmolLM2's lists of 20 and 100 tokens for the battery's prompts, and on no other model, so the error
# is an estimate and no bound. Of 24 prompts, those that it put within TOLERANCE had a true error of at most 0.0019.
HEAPED_LENGTH = 8
SPREAD_DROP = 3
HOT_CAUTION = 2  # above a temperature of 1, unseen tokens gain weight
CHILDREN_NEXT = 0.5  # the share of unseen children that is taken to come right after the list
ENDS_NEXT = 0.25  # tokens: all unseen ends together, since few of them are ever likely


class Weighed(NamedTuple):
    probabilities: dict[str, float]  # by reply; they sum to 1, and there are none at a mass of 0
    allowed_mass: float
    error: float  # a cautious estimate of the total variation that unseen tokens cause


def weigh(step: Step, sampling: Sampling) -> Weighed:
    """The distribution of the replies under `step`. To try many settings on one tree, keep its `Odds`."""
    return Odds(step).weigh(sampling)


def plain_number(spelling: str) -> str:
    """The spelling that stands for all of a number's: 5 for 5.0, and 0.5 for 0.50."""
    return spelling.rstrip("0").removesuffix(".") if "." in spelling else spelling


def distance(first: dict[str, float], second: dict[str, float]) -> float:
    """The total variation between two distributions of replies; 1 if only one has any."""
    if bool(first) != bool(second):
        return 1.0
    return math.fsum(abs(first.get(reply, 0) - second.get(reply, 0)) for reply in first.keys() | second.keys()) / 2


class _Unseen(NamedTuple):
    """What is known of the tokens that a list leaves out."""

    tokens: int
    mass: float
    ceiling: float  # none is likelier
    rank: float  # of the least likely token that was listed


# Groups of tokens, likeliest first: the probability of each of a group's tokens, and how many it has.
_Tail: TypeAlias = Callable[[_Unseen], tuple[Floats, Floats]]


def _power_law(unseen: _Unseen) -> tuple[Floats, Floats]:
    """The list goes on falling by a power of the rank, as language models' lists do."""
    edges = np.unique(np.rint(unseen.rank * (1 + unseen.tokens / unseen.rank) ** np.linspace(0, 1, TAIL_GROUPS + 1)))
    counts = np.diff(edges)
    ranks = np.sqrt((edges[:-1] + 1) * edges[1:]) / unseen.rank
    masses = unseen.ceiling * ranks ** -EXPONENTS[:, None] @ counts
    shape = ranks ** -np.interp(-math.log(unseen.mass), -np.log(masses), EXPONENTS)
    return np.minimum(shape * unseen.mass / (shape @ counts), unseen.ceiling), counts


def _heaped(unseen: _Unseen) -> tuple[Floats, Floats]:
    """The same, but the list ends early: at a few times the fewest tokens that could hold the mass."""
    fewest = math.ceil(unseen.mass / unseen.ceiling)
    return _power_law(unseen._replace(tokens=min(HEAPED_LENGTH * fewest, unseen.tokens)))


def _spread(unseen: _Unseen) -> tuple[Floats, Floats]:
    """The same, but the list first drops by a step, so that more of the mass lies far down."""
    return _power_law(unseen._replace(ceiling=max(unseen.ceiling / SPREAD_DROP, unseen.mass / unseen.tokens)))


class Odds:
    """A tree of steps, ready to be weighed. It takes a fraction of the steps' memory."""

    def __init__(self, step: Step) -> None:
        self._reply = step.reply
        self._children = [Odds(child) for _, child in step.children]
        self._is_whole: bool = not step.unseen and all(child._is_whole for child in self._children)
        allowed = [*(logprob for logprob, _ in step.children), *step.ends]
        others = np.array(step.others).reshape(-1, 2)
        self._allowed = len(allowed)
        self._logits = np.concatenate([allowed, others[:, 0]])
        self._counts = np.concatenate([np.ones(len(allowed)), others[:, 1]])
        self._unseen = self._rest(step.unseen) if step.unseen else None
        unseen_end = step.unseen_ends and step.reply is not None
        self._allowed_next = step.unseen_children * CHILDREN_NEXT + (ENDS_NEXT if unseen_end else 0)
        self._rows: dict[_Tail, tuple[Floats, Floats]] = {}

    def weigh(self, sampling: Sampling) -> Weighed:
        sampler = Sampler.of(sampling)
        best = self._weigh(sampler, _power_law)
        if self._is_whole:
            return best
        others = [self._weigh(sampler, tail) for tail in (_heaped, _spread)]
        drift = max(distance(best.probabilities, other.probabilities) for other in others)
        caution = HOT_CAUTION if sampler.temperature > 1 else 1
        return best._replace(error=min(best.error + caution * drift, 1.0))

    def _weigh(self, sampler: Sampler, tail: _Tail) -> Weighed:
        """The distribution if unseen tokens follow `tail`. Its error is the share of allowed replies among them."""
        masses: dict[str, float] = defaultdict(float)
        missed = 0.0
        reached = [(self, 1.0)]
        while reached:
            node, reach = reached.pop()
            logits, counts = node._row(tail)
            weights = sampler.weights(logits, counts)
            weights *= reach / weights.sum()
            children = len(node._children)
            onward = zip(node._children, weights[:children].tolist(), strict=True)
            reached += [(child, share) for child, share in onward if share]
            ended = float(weights[children : node._allowed].sum())
            if node._reply is not None and ended:
                masses[node._reply] += ended
            missed += node._missed(weights, counts)
        total = math.fsum(masses.values())
        probabilities = {reply: mass / total for reply, mass in masses.items()}
        return Weighed(probabilities, min(total, 1.0), missed / (total + missed) if missed else 0.0)

    def _missed(self, weights: Floats, counts: Floats) -> float:
        """How much of a row's weight may be on allowed tokens that are unseen."""
        if not self._allowed_next:
            return 0.0
        known = len(self._logits)
        return float(np.interp(self._allowed_next, [0, *counts[known:].cumsum()], [0, *weights[known:].cumsum()]))

    def _row(self, tail: _Tail) -> tuple[Floats, Floats]:
        """Log-probabilities and counts: of the children, the ends, the others, and then the unseen tokens."""
        if self._unseen is None:
            return self._logits, self._counts
        if tail not in self._rows:
            probabilities, counts = tail(self._unseen)
            logits = np.concatenate([self._logits, np.log(probabilities)])
            self._rows[tail] = logits, np.concatenate([self._counts, counts])
        return self._rows[tail]

    def _rest(self, tokens: int) -> _Unseen:
        logits, counts = self._logits, self._counts
        # Rounding can hide the rest of a very sure list, and a high temperature would bring it back.
        left = max(1 - float(np.exp(logits) @ counts), math.exp(max(logits.min(initial=0), LEAST_LOGPROB)) * 1e-3)
        # Children and ends may have been asked for by name, so only the others show where the list stops.
        others = logits[self._allowed :]
        least = max(others.min() if len(others) else math.log(left), LEAST_LOGPROB)
        return _Unseen(tokens, left, math.exp(least), rank=max(float(counts[logits >= least].sum()), 1))
