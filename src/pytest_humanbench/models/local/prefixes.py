"""Keys and values of prompts seen before, shared by longest common prefix."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from pytest_humanbench.models.tokens import Tokens, common_length

# A tensor of shape (layers, keys or values, heads, tokens, head size), never written to again.
States: TypeAlias = Any


@dataclass(eq=False)
class _Stretch:
    """Tokens that follow the parent's with no branch among them."""

    tokens: Tokens
    states: States
    parent: "_Stretch | None"
    children: dict[int, "_Stretch"] = field(default_factory=dict)


class _Match(NamedTuple):
    stretch: _Stretch
    length: int  # how many of its tokens match


class PrefixCache:
    """A radix tree of at most `budget` bytes, which loses its least recently used leaves."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._root = _Stretch((), None, None)
        self._by_age: OrderedDict[_Stretch, None] = OrderedDict()

    def known(self, tokens: Tokens) -> int:
        """How many leading tokens are held."""
        return sum(match.length for match in self._matches(tokens))

    def take(self, tokens: Tokens) -> list[States]:
        """The states of those tokens, in order."""
        matches = self._matches(tokens)
        if matches:
            self._touch(matches[-1].stretch)
        return [match.stretch.states[..., : match.length, :] for match in matches]

    def add(self, tokens: Tokens, states: States) -> None:
        """Keep `states`, which belong to the last of `tokens`."""
        matches = self._matches(tokens)
        held = sum(match.length for match in matches)
        start = len(tokens) - states.shape[-2]
        if not start <= held < len(tokens):  # its beginning was dropped meanwhile, or it is there already
            return
        if held > start:
            states = states[..., held - start :, :].clone()
        parent = self._split(matches[-1]) if matches else self._root
        added = _Stretch(tokens[held:], states, parent)
        parent.children[added.tokens[0]] = added
        self.used += states.nbytes
        self._touch(added)
        while self.used > self.budget:
            self._drop_oldest()

    def _matches(self, tokens: Tokens) -> list[_Match]:
        """The stretches along the longest held beginning of `tokens`."""
        matches = []
        parent = self._root
        at = 0
        while at < len(tokens) and tokens[at] in parent.children:
            child = parent.children[tokens[at]]
            length = common_length(child.tokens, tokens[at : at + len(child.tokens)])
            matches.append(_Match(child, length))
            if length < len(child.tokens):
                break
            parent = child
            at += length
        return matches

    def _split(self, match: _Match) -> _Stretch:
        """The stretch that ends where the match does, cut from the front of a longer one if need be."""
        tail, length = match
        if length == len(tail.tokens):
            return tail
        assert tail.parent
        head = _Stretch(tail.tokens[:length], tail.states[..., :length, :].clone(), tail.parent)
        tail.parent.children[head.tokens[0]] = head
        tail.tokens = tail.tokens[length:]
        tail.states = tail.states[..., length:, :].clone()
        tail.parent = head
        head.children[tail.tokens[0]] = tail
        if not tail.children:  # most often last round's question, which nobody will ask again
            self._by_age.move_to_end(tail, last=False)
        return head

    def _touch(self, stretch: _Stretch) -> None:
        """Mark a stretch as used, and then its parents, so that the oldest stretch is always a leaf."""
        while stretch.parent:
            self._by_age[stretch] = None
            self._by_age.move_to_end(stretch)
            stretch = stretch.parent

    def _drop_oldest(self) -> None:
        oldest, _ = self._by_age.popitem(last=False)
        assert oldest.parent
        del oldest.parent.children[oldest.tokens[0]]
        self.used -= oldest.states.nbytes
