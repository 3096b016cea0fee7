"""One forward pass for many requests, each a tree of tokens behind its own prompt.

The tokens of all requests form one row, so the weights are read once. Attention is replaced, through
transformers' attention interface, by one that runs each request against its own keys under its own mask.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from pytest_humanbench.models.local.prefixes import PrefixCache, States
from pytest_humanbench.models.local.sampler import Row
from pytest_humanbench.models.local.vocabulary import Tokens

ATTENTION = "humanbench_packed"
PROMPT_CHUNK = 384  # bounds the memory of a pass


@dataclass
class _Segment:
    """One request's share of a pass."""

    past: list[States]
    tokens: list[int]
    positions: list[int]
    visible: Any  # booleans: new tokens by past and new tokens
    prompt_tokens: int  # how many of the new tokens are the prompt's
    wanted: list[int] = field(default_factory=list)  # the new tokens whose logits are needed
    mask: Any = None
    fresh: list[Any] = field(default_factory=list)  # filled layer by layer


_segments: ContextVar[Sequence[_Segment]] = ContextVar("segments")


def _attend(
    module: Any, query: Any, key: Any, value: Any, mask: Any, scaling: float | None = None, **options: Any
) -> tuple[Any, None]:
    if any(options.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("attention with capped scores, sinks or a position bias")
    heads, groups = query.shape[1], query.shape[1] // key.shape[1]
    states = torch.cat([key, value])
    outputs, start = [], 0
    for segment in _segments.get():
        count, layer = len(segment.tokens), len(segment.fresh)
        segment.fresh.append(states[:, :, start : start + count])
        seen = torch.cat([*(past[layer] for past in segment.past), segment.fresh[-1]], dim=2)
        if segment.mask is None and not segment.visible.all():
            hidden = torch.from_numpy(~segment.visible).to(query.device).repeat(groups, 1)
            segment.mask = query.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)[None, None]
        # Heads that share their keys are stacked as further queries, so that no key is copied for each.
        queries = query[:, :, start : start + count].reshape(1, heads // groups, groups * count, -1)
        output = torch.nn.functional.scaled_dot_product_attention(
            queries, seen[:1], seen[1:], attn_mask=segment.mask, scale=scaling
        )
        outputs.append(output.reshape(1, heads, count, -1).transpose(1, 2))
        start += count
    return torch.cat(outputs, dim=1).contiguous(), None


AttentionInterface.register(ATTENTION, _attend)


class PackedContext:
    """A request's keys and values: its prompt but for the last token, then a tree that grows from that."""

    def __init__(self, prompt: Tokens, prefixes: PrefixCache) -> None:
        self._prompt = prompt
        self._prefixes = prefixes
        self._trunk = prefixes.take(prompt[:-1])
        self._done: int = sum(states.shape[-2] for states in self._trunk)
        self._branches: list[States] = []
        self._slots: dict[tuple[int, int], int] = {}  # (parent's slot, token) to slot
        self._ancestors: list[int] = []  # for each slot, a bit for every slot that it sees

    def extend(self, paths: Sequence[Tokens]) -> _Segment:
        """The next chunk of the prompt and, if that is its last, the nodes that `paths` add to the tree."""
        end = min(len(self._prompt) - 1, self._done + PROMPT_CHUNK)
        tokens, positions = list(self._prompt[self._done : end]), list(range(self._done, end))
        chunk, old, wanted = len(tokens), len(self._ancestors), []
        for path in paths if end == len(self._prompt) - 1 else ():
            slot = -1
            for depth, token in enumerate((self._prompt[-1], *path)):
                parent, slot = slot, self._slots.get((slot, token), -1)
                if slot < (old if depth == len(path) else 0):  # new, or its logits are wanted again
                    slot = len(self._ancestors)
                    self._slots.setdefault((parent, token), slot)
                    self._ancestors.append((self._ancestors[parent] if depth else 0) | 1 << slot)
                    tokens.append(token)
                    positions.append(end + depth)
            wanted.append(chunk + slot - old)
        # The tree only starts in the pass that ends the prompt, so keys always come in this order.
        slots = len(self._ancestors)
        visible = np.tri(len(tokens), end + slots, self._done, dtype=bool)
        for row, bits in zip(visible[chunk:], self._ancestors[old:], strict=True):
            packed = np.frombuffer(bits.to_bytes(slots // 8 + 1, "little"), np.uint8)
            row[:end], row[end:] = True, np.unpackbits(packed, count=slots, bitorder="little")
        return _Segment(self._trunk + self._branches, tokens, positions, visible, chunk, wanted)

    def keep(self, segment: _Segment) -> None:
        chunk = segment.prompt_tokens
        if chunk:
            self._trunk.append(torch.stack([layer[:, :, :chunk] for layer in segment.fresh]))
            self._done += chunk
            self._prefixes.add(self._prompt[: self._done], self._trunk[-1])
        if chunk < len(segment.tokens):
            states = torch.stack([layer[:, :, chunk:] for layer in segment.fresh])
            # Merging like a binary counter keeps both the list and the copying short.
            while self._branches and self._branches[-1].shape[-2] <= states.shape[-2]:
                states = torch.cat([self._branches.pop(), states], dim=-2)
            self._branches.append(states)


class PackedPasses:
    """For models whose every layer is full causal attention. The model's attention must be `ATTENTION`."""

    name = "packed"
    most_requests = 16

    def __init__(self, model: Any, cache_bytes: int) -> None:
        self._model = model
        self.prefixes = PrefixCache(cache_bytes)
        self._token_bytes = 1

    @property
    def most_tokens(self) -> int:
        return self.prefixes.budget // 2 // self._token_bytes

    def unread(self, prompt: Tokens) -> int:
        return len(prompt) - 1 - self.prefixes.known(prompt[:-1])

    def open(self, prompt: Tokens) -> PackedContext:
        return PackedContext(prompt, self.prefixes)

    def run(self, needs: Sequence[tuple[PackedContext, Sequence[Tokens]]]) -> list[list[Row] | None]:
        segments = [context.extend(paths) for context, paths in needs]
        tokens: list[int] = []
        positions, wanted = [], []
        for segment in segments:
            wanted += [len(tokens) + index for index in segment.wanted]
            tokens += segment.tokens
            positions += segment.positions
        device = self._model.device
        entered = _segments.set(segments)
        try:
            with torch.inference_mode():
                logits = self._model(
                    input_ids=torch.tensor([tokens], device=device),
                    position_ids=torch.tensor([positions], device=device),
                    logits_to_keep=torch.tensor(wanted or [0], device=device),
                    use_cache=False,
                ).logits[0]
                for (context, _), segment in zip(needs, segments, strict=True):
                    context.keep(segment)
        finally:
            _segments.reset(entered)
        self._token_bytes = sum(layer[:, :, 0].nbytes for layer in segments[0].fresh)
        rows = iter(logits.float().cpu().numpy())
        return [[next(rows).copy() for _ in segment.wanted] or None for segment in segments]
