"""Draws from the model's distribution over allowed answers, without computing all of it.

Give every complete reply an exponential waiting time, at a rate equal to its probability. The allowed reply
that arrives first is an exact draw from the distribution conditioned on allowed replies. A subtree's first
arrival can be drawn before its leaves are known, so only subtrees that arrive before the winner are opened.
"""

import heapq
from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.models.local.lru import Lru
from pytest_humanbench.models.local.reader import Reader, Work
from pytest_humanbench.models.local.sampler import Row, Sampler
from pytest_humanbench.models.local.trees import Tree
from pytest_humanbench.models.local.vocabulary import Tokens, TokenSet

TOP_NODES = 32  # scored with the prompt, in one pass
POPULAR_NODES = 128  # scored together once a prompt has come back
POPULAR_FROM = 3
MOST_OPENED = 2000
MOST_AT_ONCE = 64

Weights: TypeAlias = NDArray[np.float64]


class Arrival(NamedTuple):
    time: float
    path: Tokens
    ended: bool
    probability: float


class Top(NamedTuple):
    """What the top of a tree leads to: first its finished answers, then the subtrees under it."""

    paths: list[Tokens]
    probabilities: Weights
    ended: int


class Draw(NamedTuple):
    path: Tokens | None
    allowed_mass: float


class Scorer:
    """The distribution of one blank that follows the tokens `before`. `memo` is shared between requests."""

    def __init__(
        self, reader: Reader, before: Tokens, tree: Tree, ends: TokenSet, sampler: Sampler, memo: Lru[Any]
    ) -> None:
        self._reader, self._tree, self._ends, self._sampler, self._memo = reader, tree, ends, sampler, memo
        self._start = before + tree.stem
        self._key: Hashable = (reader.prompt.digest, before, tree)
        self._opened: dict[Tokens, list[Arrival]] = {}
        self._remember(self._key, (memo.get(self._key) or 0) + 1, 0)

    def draw(self, rng: np.random.Generator) -> Work[Draw]:
        top = yield from self._top()
        with np.errstate(divide="ignore", over="ignore"):
            times = rng.standard_exponential(len(top.paths)) / top.probabilities
        ended, under = top.probabilities[: top.ended], top.probabilities[top.ended :]
        # Nothing after the first answer can win; the first subtree is needed for the allowed mass.
        firsts = [part.min(initial=np.inf) for part in (times[: top.ended], times[top.ended :])]
        queue = [
            Arrival(float(times[index]), top.paths[index], index < top.ended, float(top.probabilities[index]))
            for index in np.flatnonzero((times <= firsts[0]) | (times == firsts[1])).tolist()
            if times[index] < np.inf
        ]
        heapq.heapify(queue)
        mass = float(ended.sum()) + float(under.sum()) * (yield from self._share_allowed(queue, rng))
        while queue and len(self._opened) < MOST_OPENED:
            arrival = heapq.heappop(queue)
            if arrival.ended:
                return Draw(arrival.path, min(mass, 1.0))
            for later in (yield from self._open(arrival, queue, rng)):
                heapq.heappush(queue, later)
        return Draw(None, 0.0)

    def steps(self, paths: list[Tokens], likely: Iterator[Tokens] | None = None) -> Work[list[Weights]]:
        """For each node, the probability of an allowed end, of each child, and of anything else."""
        keys = [(self._key, self._sampler, path) for path in paths]
        steps = [self._memo.get(key) for key in keys]
        missing = [index for index, step in enumerate(steps) if step is None]
        if missing:
            further = (self._start + path for path in chain(likely or (), self._popular(paths[-1])))
            rows = yield from self._reader.rows([self._start + paths[index] for index in missing], further)
            for index, row in zip(missing, rows, strict=True):
                steps[index] = step = self._step(paths[index], row)
                self._remember(keys[index], step, step.nbytes)
        return [step for step in steps if step is not None]

    def _step(self, path: Tokens, row: Row) -> Weights:
        if not path and self._tree.opening is not None:
            row, whole = np.full_like(row, -np.inf), row
            row[self._tree.opening] = whole[self._tree.opening]
        weights = self._sampler.weights(row)
        node = self._tree.node(path)
        end = 0.0 if node.answer is None else weights[self._ends].sum(dtype=np.float64)
        step: Weights = np.array([end, *weights[list(node.children)], 0.0]) / float(weights.sum())
        step[-1] = max(0.0, 1 - step.sum())
        return step

    def _top(self) -> Work[Top]:
        key = (self._key, self._sampler)
        top: Top | None = self._memo.get(key)
        if top is None:
            paths = self._tree.top(TOP_NODES)
            ended: dict[Tokens, float] = {}
            under: dict[Tokens, float] = {(): 1.0}
            for path, step in zip(paths, (yield from self.steps(paths)), strict=True):
                end, *children, _ = (under.pop(path) * step).tolist()
                ended[path] = end
                under.update(zip(self._children(path), children, strict=True))
            top = Top([*ended, *under], np.array([*ended.values(), *under.values()]), len(ended))
            self._remember(key, top, 100 * len(top.paths))
        return top

    def _share_allowed(self, arrivals: list[Arrival], rng: np.random.Generator) -> Work[float]:
        """An unbiased estimate of how much of these subtrees' probability ends in an allowed answer.

        It follows the first to arrive, which is one drawn by its probability and the one the race opens next.
        """
        share, reach = 0.0, 1.0
        while subtrees := [arrival for arrival in arrivals if not arrival.ended]:
            first = min(subtrees)
            arrivals = yield from self._open(first, [], rng)
            share += reach * sum(later.probability for later in arrivals if later.ended) / first.probability
            reach *= sum(later.probability for later in arrivals if not later.ended) / first.probability
        return share

    def _open(self, arrival: Arrival, queue: list[Arrival], rng: np.random.Generator) -> Work[list[Arrival]]:
        """The arrivals within a subtree, given its first."""
        if arrival.path not in self._opened:
            [step] = yield from self.steps([arrival.path], self._next_in(queue))
            with np.errstate(divide="ignore", over="ignore"):
                waits = rng.standard_exponential(len(step)) / step
                times = (arrival.time + (waits - waits.min()) / arrival.probability).tolist()
            probabilities = (arrival.probability * step).tolist()
            self._opened[arrival.path] = [
                Arrival(times[index], path, index == 0, probabilities[index])
                for index, path in enumerate([arrival.path, *self._children(arrival.path)])
                if probabilities[index] > 0
            ]
        return self._opened[arrival.path]

    def _next_in(self, queue: list[Arrival]) -> Iterator[Tokens]:
        """Subtrees that the race may open next: more of them, the longer it has run."""
        for arrival in heapq.nsmallest(min(2 * len(self._opened) + 1, MOST_AT_ONCE), queue):
            if arrival.ended:
                return
            yield arrival.path

    def _popular(self, path: Tokens) -> Iterator[Tokens]:
        """Nodes that other units with this prompt will need."""
        if (self._memo.get(self._key) or 0) >= POPULAR_FROM:
            yield from self._tree.top(POPULAR_NODES)
            if path and len(siblings := self._children(path[:-1])) <= TOP_NODES:
                yield from siblings

    def _children(self, path: Tokens) -> list[Tokens]:
        return [(*path, child) for child in self._tree.node(path).children]

    def _remember(self, key: Hashable, value: Any, size: int) -> None:
        self._memo.put(key, value, size + 500 + 8 * len(self._start))
