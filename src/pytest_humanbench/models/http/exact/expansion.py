"""A tree of answers whose nodes are fetched as they are needed, the likeliest first."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from msgspec.structs import replace

from pytest_humanbench.models.exchange import Sampling, Step
from pytest_humanbench.models.http.exact.blanks import BlankAnswers
from pytest_humanbench.models.http.exact.dialect import NEVER, Dialect, NextToken, View
from pytest_humanbench.models.http.exact.line import ReplicaLine
from pytest_humanbench.models.odds import Weighed, weigh
from pytest_humanbench.models.sampler import Sampler
from pytest_humanbench.models.tokens import Tokens, TokenSet

NEGLIGIBLE = 1e-5  # of the allowed mass: what may stay in nodes that are not opened
MOST_OPENED = 8000
MOST_OPENED_FOR_A_DRAW = 2000
_AT_ONCE_FOR_A_DRAW = 32
_END = -1


class OpenedNode(NamedTuple):
    """An opened node. Its step has leaves for children, each with its token for a reply."""

    step: Step | None  # None where the server has applied the settings, and nothing is left to weigh
    tokens: Tokens  # of the step's children
    shares: dict[int, float]  # under the sampling settings: of each child, and of an end


class Drawn(NamedTuple):
    path: Tokens | None  # None: the settings leave no allowed answer, or the search gave up
    allowed_mass: float


class Expansion:
    """The answers to one blank after the tokens `before`, as one view shows them."""

    def __init__(
        self, dialect: Dialect, line: ReplicaLine, before: Tokens, answers: BlankAnswers, sampler: Sampler, view: View
    ) -> None:
        self.finished: dict[Tokens, float] = {}  # the probability of each answer's path and an end
        self._unopened: dict[Tokens, float] = {(): 1.0}
        self._nodes: dict[Tokens, OpenedNode] = {}
        self._dialect = dialect
        self._line = line
        self._start = before + answers.tree.stem
        self._answers = answers
        self.view = view
        self._sampling = Sampling() if view.applied else Sampling(**sampler._asdict())
        self._is_plain = view.is_plain

    async def complete(self, *, for_any_sampling: bool = False) -> None:
        """Open all that matters under these settings, or under any."""
        at_once = self._dialect.nodes_at_once
        await self._open(self._answers.top(at_once))
        while self._unopened and len(self._nodes) < MOST_OPENED:
            left = math.fsum(self._unopened.values())
            if left <= NEGLIGIBLE * math.fsum(self.finished.values()) and not for_any_sampling:
                return
            await self._open(self._likeliest(at_once, even_impossible=for_any_sampling))

    def weighed(self) -> Weighed:
        """The replies' probabilities. What lies in nodes that were not opened counts as error."""
        found = self._as_finished() if self._is_plain else weigh(self.step(), self._sampling)
        left = math.fsum(self._unopened.values())
        return found._replace(error=found.error + (left / (left + found.allowed_mass) if left else 0.0))

    def _as_finished(self) -> Weighed:
        masses: dict[str, float] = defaultdict(float)
        for path, mass in self.finished.items():
            masses[self._answers.reply(path) or ""] += mass
        total = math.fsum(masses.values())
        return Weighed({reply: mass / total for reply, mass in masses.items()}, min(total, 1.0), 0.0)

    def step(self, path: Tokens = ()) -> Step:
        """The tree under `path`. A node that was not opened leads to no answer."""
        if path not in self._nodes:
            return Step(others=[(0.0, 1)])
        step, tokens, _ = self._nodes[path]
        assert step, "steps are those of a raw view"
        pairs = zip(step.children, tokens, strict=True)
        children = [(logprob, self.step((*path, token))) for (logprob, _), token in pairs]
        return replace(step, reply=self._answers.reply(path), children=children)

    async def draw(self) -> Drawn:
        """One allowed answer by its probability, and an unbiased estimate of the allowed mass.

        It tries what is not yet known to fail, by its probability. Each failure opens nodes, and so rules more out.
        """
        await self._open(self._answers.top(min(self._dialect.nodes_at_once, 4 * _AT_ONCE_FOR_A_DRAW)))
        mass = None
        while len(self._nodes) < MOST_OPENED_FOR_A_DRAW:
            weights = [*self.finished.values(), *self._unopened.values()]
            if not (possible := math.fsum(weights)):
                break
            paths = [*self.finished, *self._unopened]
            [chosen] = self._line.rng.choices(paths, weights)
            path = chosen if chosen in self.finished else await self._descend(chosen)
            if mass is None:
                mass = 0.0 if path is None else min(possible, 1.0)
            if path is not None:
                return Drawn(path, mass)
        return Drawn(None, 0.0)

    async def _descend(self, path: Tokens) -> Tokens | None:
        """The answer that the model reaches from `path`, token by token; None if it strays."""
        while True:
            if path not in self._nodes:
                likely = self._likeliest(min(self._dialect.nodes_at_once, _AT_ONCE_FOR_A_DRAW) - 1)
                await self._open(list(dict.fromkeys([path, *likely])))
            shares = self._nodes[path].shares
            astray = max(1 - math.fsum(shares.values()), 0.0)
            [token] = self._line.rng.choices([*shares, None], [*shares.values(), astray])
            if token is None:
                return None
            if token == _END:
                return path
            path = (*path, token)

    def _likeliest(self, count: int, even_impossible: bool = False) -> list[Tokens]:
        paths = heapq.nlargest(count, self._unopened, key=self._unopened.__getitem__)
        return [path for path in paths if self._unopened[path] or even_impossible]

    async def _open(self, paths: Sequence[Tokens]) -> None:
        """Fetch these nodes. Parents come before their children."""
        queries = list(map(self._answers.query, paths, repeat(self._is_plain)))
        rows = await self._dialect.rows(self._line, self._start, queries, self.view)
        for path, row in zip(paths, rows, strict=True):
            if (reach := self._unopened.pop(path, None)) is None:  # no token leads here
                continue
            node = self._nodes[path] = self._node(path, row)
            if ended := reach * node.shares.get(_END, 0.0):
                self.finished[path] = ended
            for token in node.tokens:
                self._unopened[*path, token] = reach * node.shares.get(token, 0.0)

    def _node(self, path: Tokens, row: NextToken) -> OpenedNode:
        size = self._dialect.vocabulary_size
        lists_all_possible = bool(row.listed) and min(row.listed.values()) <= NEVER
        if not path and (opening := self._answers.tree.opening) is not None:
            row, size = _within(row, opening), len(opening)
        node = self._answers.node(path)
        if self._is_plain:
            return _plain_node(row.named, node.children, row.pooled)
        ends = () if node.answer is None else self._answers.ends
        known = row.listed | row.named
        possible = {token: logprob for token, logprob in known.items() if logprob > NEVER}
        allowed = {*node.children, *ends}
        tokens = tuple(token for token in node.children if token in possible)
        step = Step(
            reply=str(_END),
            ends=[possible[token] for token in ends if token in possible],
            children=[(possible[token], Step(reply=str(token), ends=[0.0])) for token in tokens],
        )
        if row.listed:
            others = [(logprob, 1) for token, logprob in row.listed.items() if token not in allowed and logprob > NEVER]
            step = replace(step, others=others)
            if not lists_all_possible:
                step = replace(
                    step,
                    unseen=max(size - len(row.listed.keys() | allowed.intersection(known)), 0),
                    unseen_children=sum(token not in known for token in node.children),
                    unseen_ends=sum(token not in known for token in ends),
                )
        elif self.view.listed and not lists_all_possible:  # the list held no token that may come first
            step = replace(step, unseen=size, unseen_children=sum(token not in known for token in node.children))
        elif (rest := 1 - math.fsum(math.exp(possible[token]) for token in allowed if token in possible)) > 0:
            step = replace(step, others=[(math.log(rest), 1)])  # no setting is applied to it any more
        if not (step.children or step.ends or step.others or step.unseen):
            step = replace(step, others=[(0.0, 1)])
        found = weigh(step, self._sampling)
        return OpenedNode(
            step, tokens, {int(key): share * found.allowed_mass for key, share in found.probabilities.items()}
        )


def _plain_node(logprobs: dict[int, float], children: Tokens, ended: float) -> OpenedNode:
    shares = {token: math.exp(value) for token in children if (value := logprobs.get(token, NEVER)) > NEVER}
    tokens = tuple(shares)
    if ended:
        shares[_END] = ended
    if (total := sum(shares.values())) > 1:  # by rounding
        shares = {token: share / total for token, share in shares.items()}
    return OpenedNode(None, tokens, shares)


def _within(row: NextToken, opening: TokenSet) -> NextToken:
    """The row, given that the token is one of `opening`. Tokens that nothing is known of are taken to be among them."""
    known = row.listed | row.named
    kept = set(opening.take(opening.searchsorted(list(known)), mode="clip").tolist()).intersection(known)
    inside = [math.exp(known[token]) for token in kept]
    unknown = max(1 - math.fsum(map(math.exp, known.values())), 0.0)
    likeliest_unknown = math.exp(min(row.listed.values(), default=0.0))
    total = math.fsum(inside) + min(unknown, (len(opening) - len(inside)) * likeliest_unknown)
    shift = math.log(total) if total else 0.0
    parts = row.listed, row.named
    listed, named = ({token: value - shift for token, value in part.items() if token in kept} for part in parts)
    return NextToken(listed, named)
