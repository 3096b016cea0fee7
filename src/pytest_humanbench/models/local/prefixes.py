"""Keys and values of prompts seen before, shared by longest common prefix."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from pytest_humanbench.models.local.vocabulary import Tokens, common_length

# A tensor of shape (layers, keys or values, heads, tokens, head size), never written to again.
States: TypeAlias = Any


@dataclass(eq=False)
class _Run:
    tokens: Tokens
    states: States
    parent: "_Run | None"
    children: dict[int, "_Run"] = field(default_factory=dict)


class PrefixCache:
    """A radix tree of at most `budget` bytes, which loses its least recently used leaves."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._root = _Run((), None, None)
        self._by_age: OrderedDict[_Run, None] = OrderedDict()

    def known(self, tokens: Tokens) -> int:
        """How many leading tokens are held."""
        return sum(length for _, length in self._match(tokens))

    def take(self, tokens: Tokens) -> list[States]:
        """The states of those tokens, in order."""
        matched = self._match(tokens)
        if matched:
            self._touch(matched[-1][0])
        return [run.states[..., :length, :] for run, length in matched]

    def add(self, tokens: Tokens, states: States) -> None:
        """Keep `states`, which belong to the last of `tokens`."""
        matched = self._match(tokens)
        held = sum(length for _, length in matched)
        start = len(tokens) - states.shape[-2]
        if not start <= held < len(tokens):  # its beginning was dropped meanwhile, or it is there already
            return
        parent = self._split(*matched[-1]) if matched else self._root
        run = _Run(tokens[held:], states if held == start else states[..., held - start :, :].clone(), parent)
        parent.children[run.tokens[0]] = run
        self.used += run.states.nbytes
        self._touch(run)
        while self.used > self.budget:
            oldest, _ = self._by_age.popitem(last=False)
            assert oldest.parent
            del oldest.parent.children[oldest.tokens[0]]
            self.used -= oldest.states.nbytes

    def _match(self, tokens: Tokens) -> list[tuple[_Run, int]]:
        matched, run, at = [], self._root, 0
        while at < len(tokens) and (child := run.children.get(tokens[at])):
            length = common_length(child.tokens, tokens[at : at + len(child.tokens)])
            matched.append((child, length))
            if length < len(child.tokens):
                break
            run, at = child, at + length
        return matched

    def _split(self, run: _Run, length: int) -> _Run:
        """The run that ends after `length` of this one's tokens."""
        if length == len(run.tokens):
            return run
        assert run.parent
        head = _Run(run.tokens[:length], run.states[..., :length, :].clone(), run.parent)
        run.parent.children[head.tokens[0]] = head
        run.tokens, run.states, run.parent = run.tokens[length:], run.states[..., length:, :].clone(), head
        head.children[run.tokens[0]] = run
        if not run.children:  # most often last round's question, which nobody will ask again
            self._by_age.move_to_end(run, last=False)
        return head

    def _touch(self, run: _Run) -> None:
        """Parents stay younger than their children, so the oldest run is always a leaf."""
        while run.parent:
            self._by_age[run] = None
            self._by_age.move_to_end(run)
            run = run.parent
