"""The allowed answers to a blank, as a tree of tokens that is built as it is walked."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_humanbench.models.exchange import BadRequest
from pytest_humanbench.models.numerals import Numerals
from pytest_humanbench.models.tokens import Lexicon, Tokens, TokenSet, common_length

NUMERIC_TOKEN = re.compile(r" *[-0-9.]*")


class Node(NamedTuple):
    children: Tokens
    answer: str | None  # what the path spells, if an end may follow


class Tree(ABC):
    """The allowed answers to one blank.

    Paths start after `stem`, the tokens of the prefix that no answer can merge with.
    """

    stem: Tokens
    longest: int  # no path is longer
    opening: TokenSet | None = None  # if the prefix reaches into the first token: the tokens that finish it, sorted

    @abstractmethod
    def node(self, path: Tokens) -> Node: ...

    def top(self, most: int) -> list[Tokens]:
        """The paths of as many whole levels as have at most `most` nodes together."""
        paths: list[Tokens] = []
        level: list[Tokens] = [()]
        while level and len(paths) + len(level) <= most:
            paths += level
            level = [(*path, child) for path in level for child in self.node(path).children]
        return paths


class OptionTree(Tree):
    """Each option as the tokenizer writes it behind the prefix."""

    def __init__(self, lexicon: Lexicon, prefix: str, options: Sequence[str]) -> None:
        spelt = {lexicon.encode(prefix + option): option for option in options}
        if not spelt or len(spelt) < len(set(options)):
            raise BadRequest(f"Give at least one option, and none that the tokenizer confuses: {options!r}.")
        whole = lexicon.encode(prefix)
        unmerged = min(common_length(whole, tokens) for tokens in spelt)
        self.stem = whole[:unmerged]
        self._answers = {tokens[len(self.stem) :]: option for tokens, option in spelt.items()}
        self._children: dict[Tokens, set[int]] = {}
        for path in self._answers:
            for depth, token in enumerate(path):
                self._children.setdefault(path[:depth], set()).add(token)
        self.longest = max(map(len, self._answers))
        if rest := lexicon.decode(whole[len(self.stem) :]):
            self.opening = np.union1d(lexicon.starting_with((rest,)), self.node(()).children)

    def node(self, path: Tokens) -> Node:
        return Node(tuple(sorted(self._children.get(path, ()))), self._answers.get(path))


class NumberTree(Tree):
    """Every run of tokens that spells an allowed number, however the tokenizer groups digits."""

    def __init__(self, lexicon: Lexicon, prefix: str, numerals: Numerals) -> None:
        self._texts = lexicon.texts
        self._numerals = numerals
        self._pieces = _numeric_tokens(lexicon)
        self._node = lru_cache(2048)(self._build)
        self.longest = numerals.longest + 1
        whole = lexicon.encode(prefix)
        self.stem = whole
        self._space = ""  # what is left of the prefix after the stem
        if not prefix.endswith(" ") or self._texts[whole[-1]] != " ":
            return
        joins_digit = lexicon.encode(prefix + "1")[: len(whole)] != whole
        joins_minus = lexicon.encode(prefix + "-")[: len(whole)] != whole
        if joins_digit or (joins_minus and numerals.low < 0):
            self.stem = whole[:-1]
            self._space = " "
            # Where digits never join the space, a bare space already means that a number follows, as it
            # does in a range without negative numbers. The first token then only picks the sign.
            signs = np.flatnonzero([text in (" ", " -") for text in self._texts])
            spaces = lexicon.starting_with((" ",)) if joins_digit else signs
            self.opening = np.union1d(spaces, self.node(()).children)

    def node(self, path: Tokens) -> Node:
        return self._node("".join(self._texts[token] for token in path))

    def _build(self, text: str) -> Node:
        """The node of every path that spells `text`."""
        # A tokenizer can have a thousand numbers, and most are ruled out by their first digit.
        firsts = {first for first in " -.0123456789" if self._begins(text + first)}
        children = tuple(token for token, piece in self._pieces if piece[0] in firsts and self._begins(text + piece))
        number = text[len(self._space) :]
        return Node(children, number if self._numerals.spells(number) else None)

    def _begins(self, text: str) -> bool:
        return text.startswith(self._space) and self._numerals.begins(text[len(self._space) :])


def texts_of_options(prefix: str, options: Sequence[str]) -> list[str]:
    """What an OptionTree encodes, for a lexicon that must fetch it first."""
    return [prefix, *(prefix + option for option in options)]


def texts_of_numbers(prefix: str) -> list[str]:
    """What a NumberTree encodes, beside the `numeric_texts`."""
    return [prefix, prefix + "1", prefix + "-"]


def numeric_texts(lexicon: Lexicon) -> dict[int, str]:
    """The tokens that can be part of a number."""
    return {token: text for token, text in enumerate(lexicon.texts) if text and NUMERIC_TOKEN.fullmatch(text)}


@lru_cache(4)
def _numeric_tokens(lexicon: Lexicon) -> list[tuple[int, str]]:
    """Tokens that can be part of a number, with their texts. Of two with one text (a byte fallback), the usual one."""
    found = []
    for token, text in numeric_texts(lexicon).items():
        usual = lexicon.encode(text)
        if len(usual) > 1 or token in usual:
            found.append((token, text))
    return found
