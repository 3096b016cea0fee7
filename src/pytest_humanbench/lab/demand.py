"""What the prompts of a plan ask of a server: requests and tokens, worked out with no model and no tokenizer."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from pytest_humanbench.models.exchange import Blank, Form
from pytest_humanbench.models.forms import allowed_in
from pytest_humanbench.models.managed.weights import read_config
from pytest_humanbench.models.numerals import Numerals

CACHE_BLOCK = 16  # tokens, as in a managed vLLM
# A prefix cache holds whole blocks, so a pass computes this much of what was read before.
LAST_BLOCK = (CACHE_BLOCK - 1) / 2

_IDS_A_REQUEST, _NODES_A_REQUEST, _IDS_WORTH_A_REQUEST = 256, 1024, 64  # on vLLM
_DIGITS = 10  # many nodes want these, and few any other token of an answer
_MOST_NODES = 8000
_LABEL_PIECE = re.compile(r"[^\W\d]{1,7}|\d{1,3}|[^\w\s]")


class Demand(NamedTuple):
    calls: float = 0  # requests that reach the model, which are what a budget counts
    tokenizing: float = 0  # requests for its tokenizer alone
    passes: float = 0  # prompts that the model reads: a call can hold many
    prompt_tokens: float = 0
    computed_tokens: float = 0  # of those, the ones that no prefix cache holds
    reply_tokens: float = 0

    @property
    def requests(self) -> float:
        return self.calls + self.tokenizing

    def times(self, factor: float) -> "Demand":
        return Demand(*(factor * each for each in self))


def total(demands: Iterable[Demand]) -> Demand:
    return Demand(*map(sum, zip(*demands, strict=True)))


@dataclass(frozen=True)
class Tokenizer:
    """A kind of tokenizer. Real ones lie between the two below."""

    digits: int  # in one token, at most

    def growth(self, text: str, pieces: int) -> float:
        """Its tokens for each of the text's pieces, as `lab.prefixes` counts them."""
        if self.digits > 1:
            return 1.0
        further_digits = len(re.findall(r"(?<=\d)\d", text))
        foreign_letters = len(text) - len(text.encode("ascii", "ignore"))
        return 1.08 + (further_digits + foreign_letters) / pieces  # it also splits the rarer words


# The first makes the shorter prompts, but it can spell a number in several ways, each of which is scored.
TOKENIZERS = (Tokenizer(digits=3), Tokenizer(digits=1))


@lru_cache(maxsize=16)
def tokenizers_of(source: str, revision: str | None) -> tuple[Tokenizer, Tokenizer]:
    """The two kinds; or the model's own twice, if its files are on this machine."""
    described = read_config(source, revision, "tokenizer.json").get("model")
    vocabulary = described.get("vocab") if isinstance(described, dict) else None
    if not isinstance(vocabulary, dict):
        return TOKENIZERS
    own = TOKENIZERS[0] if "42" in vocabulary else TOKENIZERS[1]
    return own, own


class TreeSize(NamedTuple):
    """The work of scoring every answer to a form on vLLM."""

    nodes: int
    requests: int


@lru_cache(maxsize=1024)
def tree_of(form: Form, tokenizer: Tokenizer) -> TreeSize:
    """Each answer to a blank is followed by the whole tree of the next."""
    nodes, requests, starts = 0, 0, 1
    for blank in form.blanks:
        own, tokens, answers = _nodes(blank, tokenizer)
        nodes += starts * own
        apart = rare if (rare := tokens - _DIGITS) >= _IDS_WORTH_A_REQUEST else 0
        requests += starts * (math.ceil(own / _NODES_A_REQUEST) + math.ceil(apart / _IDS_A_REQUEST))
        starts *= answers
    return TreeSize(nodes, requests)


def _nodes(blank: Blank, tokenizer: Tokenizer) -> tuple[int, int, int]:
    """How many nodes the blank's tree has, how many different tokens, and how many answers."""
    allowed = allowed_in(blank) or ()
    if not isinstance(allowed, Numerals):
        labels = [tuple(_LABEL_PIECE.findall(option)) for option in allowed]
        starts = {label[:end] for label in labels for end in range(len(label) + 1)}
        return len(starts), len(starts), len(labels)
    ways = {"": 1}  # of writing each start of a number in tokens
    tokens: set[str] = set()
    level = [""]
    while level and sum(ways.values()) < _MOST_NODES:
        level = [text + sign for text in level for sign in "-.0123456789" if allowed.begins(text + sign)]
        for text in level:
            sizes = range(2, min(len(text), tokenizer.digits) + 1)
            last = [text[-1], *(text[-size:] for size in sizes if text[-size:].isdigit())]
            ways[text] = sum(ways[text.removesuffix(token)] for token in last)
            tokens.update(last)
    answers = sum(count for text, count in ways.items() if allowed.spells(text))
    return min(sum(ways.values()), _MOST_NODES), len(tokens), answers
