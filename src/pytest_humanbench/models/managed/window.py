"""The context that vLLM is started with: what the run needs, within what the model and the GPUs have."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_humanbench.models.managed.logs import FailedStart

LEAST_CONTEXT = 4096

_LENGTH_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "max_sequence_length")
_STRETCHING_ROPES = ("linear", "dynamic")  # the other kinds' configs state the stretched length themselves
_REFUSED_LENGTH = re.compile(r"greater than the derived max_model_len \(\w+=(\d+)")
_AFFORDABLE_LENGTH = re.compile(r"estimated maximum model length is (\d+)")


@dataclass(frozen=True)
class ContextDemand:
    """What a run asks of a model's context, in tokens."""

    planned: int = 0  # the longest prompt with its reply
    wished: int = 0  # room for requests that no plan shows, if it costs nothing
    so_far: int = 0  # the context in which the run's answers so far were given


def context_size(demand: ContextDemand, config: Mapping[str, Any], failures: Sequence[FailedStart]) -> int:
    """The context to start with."""
    asked = max(demand.planned, demand.wished, LEAST_CONTEXT)
    size = max(1 << (asked - 1).bit_length(), demand.so_far)
    affordable = _least_named(_AFFORDABLE_LENGTH, failures)
    if affordable and affordable >= demand.planned:
        # The free memory varies a little from one start to the next.
        size = min(size, max(demand.planned, affordable * 9 // 10))
    return min(size, longest_context(demand, config, failures) or size)


def longest_context(demand: ContextDemand, config: Mapping[str, Any], failures: Sequence[FailedStart]) -> int | None:
    """The most that this run's context can grow to; None if the model does not say."""
    short = _short_context(config)
    if short and (demand.so_far or demand.planned) <= short:
        return short
    return _least_named(_REFUSED_LENGTH, failures) or _stated_length(config)


def changes_answers(first: int, second: int, config: Mapping[str, Any]) -> bool:
    """Whether vLLM computes the model in different ways under these two contexts."""
    short = _short_context(config)
    return short is not None and (first > short) != (second > short)


def _least_named(length: re.Pattern[str], failures: Sequence[FailedStart]) -> int | None:
    return min((int(found) for start in failures for found in length.findall(start.log)), default=None)


def _short_context(config: Mapping[str, Any]) -> int | None:
    """The context above which vLLM gives every prompt, however short, the model's long-range rotary factors."""
    rope = _rope(config)
    if rope.get("rope_type", rope.get("type")) not in ("longrope", "su"):
        return None
    length = config.get("original_max_position_embeddings") or rope.get("original_max_position_embeddings")
    return length if isinstance(length, int) else None


def _stated_length(config: Mapping[str, Any]) -> int | None:
    lengths = [length for key in _LENGTH_KEYS if isinstance(length := config.get(key), int)]
    if not lengths:
        return None
    rope = _rope(config)
    factor = rope.get("factor") if rope.get("rope_type", rope.get("type")) in _STRETCHING_ROPES else 1
    return int(min(lengths) * factor) if isinstance(factor, int | float) else min(lengths)


def _rope(config: Mapping[str, Any]) -> Mapping[str, Any]:
    rope = config.get("rope_parameters") or config.get("rope_scaling")
    return rope if isinstance(rope, dict) else {}
