"""How much of a cell's prompts a server's prefix cache can spare it, as the rehearsal shows."""

import re
from bisect import bisect, insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

# How most tokenizers cut text. For plain English, nearly every piece is one token.
_PIECE = re.compile(r"[^\w\n]?[^\W\d]+|\d{1,3}| ?[^\s\w]+\n*|\s*\n+|\s+(?!\S)|\s+")
_TEMPLATE_TOKENS = 5  # on each side of the user's message
_WORTH_KEEPING = 32  # tokens of a seat's history; fewer may not fill a block of the cache


class Asked(NamedTuple):
    seat: int
    text: str  # the whole prompt
    at_once: int  # how many of the unit's requests were in flight with it


@dataclass(frozen=True)
class Prefixes:
    """Tokens are estimated, since no tokenizer is at hand before a run."""

    at_once: float  # requests that a unit has in flight
    prompt_tokens: float  # the mean of a prompt
    new_tokens: float  # of those, the ones after the longest start that it shares with any earlier prompt
    shared_tokens: float  # that a cell's first units compute for all the others
    grows: bool  # a seat's prompts begin with its own earlier ones
    kept_tokens: float  # of a unit's own, that one turn of each of its seats takes in the cache at most
    running_tokens: float  # of those, the ones that its requests in flight take

    def computed_share(self, calls: float, block: int) -> float:
        """The share of prompt tokens that a server computes if it evicts nothing, and caches whole blocks."""
        computed = self.shared_tokens + calls * (self.new_tokens + (block - 1) / 2)
        return min(1.0, computed / (calls * self.prompt_tokens)) if calls else 1.0


def prefixes_of(units: Sequence[Sequence[Asked]]) -> Prefixes:
    """The first half of the units warms the cache, and the second stands for all that follow."""
    earlier, later = units[: len(units) // 2], units[len(units) // 2 :]
    seen = SeenPrompts()
    opening = [seen.add(asked.text) for unit in earlier for asked in unit]
    new: list[int] = []
    kept: list[int] = []
    reused: list[int] = []
    for unit in later:
        others = seen.copy()
        new += [seen.add(asked.text) for asked in unit]
        by_length = sorted(zip(unit, new[-len(unit) :], strict=True), key=lambda pair: len(pair[0].text))
        longest = {asked.seat: (asked.text, tokens) for asked, tokens in by_length}.values()
        reused += [others.new_tokens(text) - tokens for text, tokens in longest]
        kept += [others.add(text) for text, _ in longest]

    turns = [asked for unit in later for asked in unit]
    at_once = 1 / fmean(1 / asked.at_once for asked in turns)  # a mean over time, not over requests
    grows = fmean(reused) >= _WORTH_KEEPING
    kept_tokens = sum(kept) / len(later) if grows else at_once * fmean(new)
    return Prefixes(
        at_once=at_once,
        prompt_tokens=fmean(prompt_tokens(asked.text) for asked in turns),
        new_tokens=fmean(new),
        shared_tokens=max(0.0, sum(opening) - len(opening) * fmean(new)),
        grows=grows,
        kept_tokens=kept_tokens,
        running_tokens=min(kept_tokens, at_once * fmean(kept)),
    )


class SeenPrompts:
    """Prompts in alphabetical order, where those that share the longest start are neighbours."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts = list(texts)

    def copy(self) -> "SeenPrompts":
        return SeenPrompts(self._texts)

    def new_tokens(self, text: str) -> int:
        place = bisect(self._texts, text)
        neighbours = self._texts[max(0, place - 1) : place + 1]
        rest = text[max((_common_length(text, other) for other in neighbours), default=0) :]
        return tokens_in(rest) + _TEMPLATE_TOKENS if rest else 1  # a server always computes the last token

    def add(self, text: str) -> int:
        """Add a prompt, and return how many of its tokens were new."""
        new = self.new_tokens(text)
        insort(self._texts, text)
        return new


def _common_length(text: str, other: str) -> int:
    return bisect(range(1, len(text) + 1), False, key=lambda end: not other.startswith(text[:end]))


def prompt_tokens(text: str) -> int:
    """With those of a chat template."""
    return tokens_in(text) + 3 * _TEMPLATE_TOKENS


def tokens_in(text: str) -> int:
    return sum(map(_line_tokens, text.splitlines(keepends=True)))


@lru_cache(maxsize=2048)
def _line_tokens(line: str) -> int:
    return len(_PIECE.findall(line))
