"""What a program's routes must do for forms to be filled through them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_humanbench.models.http.exact.line import ReplicaLine
from pytest_humanbench.models.sampler import GREEDY_BELOW, Sampler
from pytest_humanbench.models.tokens import Tokens

NEVER = -1000.0  # a log-probability under this is a server's way to write a probability of 0


class Unfit(Exception):
    """Exact answers cannot be had."""

    def __init__(self, why: str, fix: str) -> None:
        super().__init__(why)
        self.why = why
        self.fix = fix


class View(NamedTuple):
    """One way to read next-token probabilities."""

    applied: Sampler | None  # the server applies these settings first; None: the probabilities are raw
    listed: int  # how many of the likeliest tokens to ask for

    @property
    def is_plain(self) -> bool:
        """Whether its rows are the probabilities themselves."""
        return self.applied is not None and not self.listed


@dataclass(frozen=True, eq=False)
class TokenQuery:
    """The next token after the prompt and `path`."""

    path: Tokens
    wanted: Tokens  # the tokens whose probabilities matter
    helpful: Tokens = ()  # asked for only where that is free
    pooled: Tokens = ()  # those whose sum alone matters, in a plain view


class NextToken(NamedTuple):
    """What is known of the next token, as log-probabilities."""

    listed: dict[int, float]  # the likeliest tokens
    named: dict[int, float]  # those that were asked for
    pooled: float = 0.0  # the sum of the pooled ones' probabilities, and no logarithm


class Written(NamedTuple):
    """What the model wrote, with the token that stopped it."""

    tokens: Tokens
    text: str


class Dialect(ABC):
    """One program's routes. What `study` learns of a server holds for the connection."""

    for_more_tokens: str  # what to do where its lists are too short
    nodes_at_once: int  # that one request can score
    template_fields: frozenset[str]  # of a chat body: they shape the prompt
    carried_fields: frozenset[str]  # they mean the same in every request to the model

    vocabulary_size = 0

    @abstractmethod
    async def prompt(self, line: ReplicaLine) -> Tokens:
        """The tokens of the line's chat, up to where the reply starts."""

    @abstractmethod
    async def encode(self, line: ReplicaLine, text: str) -> Tokens: ...

    @abstractmethod
    async def decode(self, line: ReplicaLine, tokens: Sequence[int]) -> str: ...

    @abstractmethod
    async def study(self, replicas: Sequence[ReplicaLine | None], prompt: Tokens) -> None:
        """Find the vocabulary's size and what the probabilities mean. None is a replica that is down. Raises Unfit."""

    @abstractmethod
    async def ends_turn(self, line: ReplicaLine, prompt: Tokens, token: int) -> bool:
        """Whether the server stops at this token."""

    @abstractmethod
    async def samples(
        self, line: ReplicaLine, prompt: Tokens, sampler: Sampler, count: int, most: int, stop: str | None
    ) -> list[Written | None]:
        """From one to `count` continuations of at most `most` tokens. None is one that is no text."""

    @abstractmethod
    async def rows(
        self, line: ReplicaLine, prompt: Tokens, queries: Sequence[TokenQuery], view: View
    ) -> list[NextToken]: ...

    @property
    @abstractmethod
    def raw_view(self) -> View:
        """Raw probabilities, with a list for other settings to be tried on."""

    @abstractmethod
    def views(self, sampler: Sampler) -> list[View]:
        """The ways to read probabilities under `sampler`, the cheapest first. None can if it has `rejected` ones."""

    def rejected(self, sampler: Sampler) -> list[str]:
        """The settings under which probabilities cannot be had."""
        return []


def is_greedy(sampler: Sampler) -> bool:
    return sampler.temperature < GREEDY_BELOW
