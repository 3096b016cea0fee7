"""Tokens, and what a tree of answers needs to know of a model's tokenizer."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tokens: TypeAlias = tuple[int, ...]
TokenSet: TypeAlias = NDArray[np.intp]


class Lexicon(Protocol):
    """A tokenizer, as it works in the middle of a reply. It is hashable, since results are cached by it."""

    @property
    def texts(self) -> Sequence[str]:
        """What each token spells."""

    def encode(self, text: str) -> Tokens: ...

    def decode(self, tokens: Tokens) -> str: ...

    def starting_with(self, starts: tuple[str, ...]) -> TokenSet:
        """The tokens whose text has one of these starts."""

    def __hash__(self) -> int: ...


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many leading tokens two sequences share."""
    shorter = min(len(first), len(second))
    if first[:shorter] == second[:shorter]:
        return shorter
    return next(index for index in range(shorter) if first[index] != second[index])
