"""vLLM's routes: one request scores a whole tree, since it takes many prompts and a choice of tokens."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.models.http.exact.dialect import (
    NEVER,
    Dialect,
    NextToken,
    TokenQuery,
    Unfit,
    View,
    Written,
    is_greedy,
)
from pytest_humanbench.models.http.exact.line import CallSize, Garbled, ReplicaLine, decoded
from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.http.transport import HttpResponse
from pytest_humanbench.models.http.usage import billed_tokens, cached_tokens
from pytest_humanbench.models.sampler import Sampler
from pytest_humanbench.models.tokens import Tokens

T = TypeVar("T")

PROCESSED = "Start vLLM with --logprobs-mode processed_logprobs"

_MOST_IDS = 256  # in one request
_FEW_NODES, _IDS_WORTH_A_REQUEST = 8, 64
_MOST_VALUES = 170_000  # in one response, which then stays under the transport's limit
_LONGEST_LIST = 200
_TREES_IN_FLIGHT = 16  # for each replica: more would only wait in its queue, and look stalled
_KEY_PREFIX = "token_id:"
_NEWER = "Use vLLM 0.35 or later"


class _VllmTokenized(Struct):
    tokens: Tokens


class _VllmDetokenized(Struct):
    prompt: str


class _Logprobs(Struct):
    top_logprobs: list[dict[str, float]]


class _VllmChoice(Struct):
    index: int
    text: str
    finish_reason: str
    token_ids: Tokens | None = None
    logprobs: _Logprobs | None = None


class _VllmCompletion(Struct):
    choices: list[_VllmChoice]
    usage: Any = None
    model: str = ""


class _Named(NamedTuple):
    """A node in one request, with the tokens that are read of it and their keys in the response."""

    path: Tokens
    tokens: Tokens
    keys: tuple[str, ...]
    pooled_keys: tuple[str, ...]

    def read(self, values: dict[str, float]) -> NextToken:
        value_of = values.__getitem__
        named = dict(zip(self.tokens, map(value_of, self.keys), strict=True)) if self.keys else {}
        return NextToken({}, named, sum(map(math.exp, map(value_of, self.pooled_keys))))


class Vllm(Dialect):
    for_more_tokens = PROCESSED
    nodes_at_once = 1024
    template_fields = frozenset(
        {"messages", "chat_template", "chat_template_kwargs", "reasoning_effort", "documents", "add_special_tokens"}
    )
    carried_fields = frozenset({"model", "user", "cache", "priority", "cache_salt"})

    def __init__(self) -> None:
        self._processed = False  # its probabilities come after the sampling settings
        self._longest_list = _LONGEST_LIST
        self._trees = asyncio.Semaphore(_TREES_IN_FLIGHT)

    async def prompt(self, line: ReplicaLine) -> Tokens:
        return (await line.tokenizer("/tokenize", line.fields({"model", *self.template_fields}), _VllmTokenized)).tokens

    async def encode(self, line: ReplicaLine, text: str) -> Tokens:
        body = {**line.fields({"model"}), "prompt": text, "add_special_tokens": False}
        return (await line.tokenizer("/tokenize", body, _VllmTokenized)).tokens

    async def decode(self, line: ReplicaLine, tokens: Sequence[int]) -> str:
        return (
            await line.tokenizer("/detokenize", {**line.fields({"model"}), "tokens": tokens}, _VllmDetokenized)
        ).prompt

    async def study(self, replicas: Sequence[ReplicaLine | None], prompt: Tokens) -> None:
        lines = [line for line in replicas if line]
        self._trees = asyncio.Semaphore(_TREES_IN_FLIGHT * len(replicas))
        self.vocabulary_size = await self._vocabulary_size(lines[0], prompt)
        modes = [await self._is_processed(line, prompt) for line in lines]
        # Requests for raw probabilities get them in either mode.
        self._processed = all(modes) and len(lines) == len(replicas)

    async def _vocabulary_size(self, line: ReplicaLine, prompt: Tokens) -> int:
        """vLLM tells it only when it refuses a token, which also shows that it takes a choice of them."""
        try:
            await self._complete(line, [prompt], Sampler(), {"logprobs": 0, "logprob_token_ids": [2**30]}, list)
        except Fault as fault:
            if not (told := re.search(r"vocabulary size\W+(\d{1,7})\b", fault.text, re.IGNORECASE)):
                raise
            return int(told[1])
        raise Unfit("the server ignores logprob_token_ids", _NEWER)

    async def _is_processed(self, line: ReplicaLine, prompt: Tokens) -> bool:
        """Whether half the temperature doubles the gaps between log-probabilities."""
        raw = {token: value for token, value in (await self._longest(line, prompt)).items() if value > NEVER}
        if not 0.5 / self.vocabulary_size < math.fsum(math.exp(min(value, 1)) for value in raw.values()) < 1.01:
            raise Unfit("the server gives logits in place of log-probabilities", PROCESSED)
        best, worst = max(raw, key=raw.__getitem__), min(raw, key=raw.__getitem__)
        [cold] = await self._named(line, prompt, [TokenQuery((), (best, worst))], Sampler(temperature=0.5))
        gap = raw[best] - raw[worst]
        return gap > 0.1 and 1.5 < (cold.named[best] - cold.named[worst]) / gap < 2.5

    async def _longest(self, line: ReplicaLine, prompt: Tokens) -> dict[int, float]:
        """The likeliest next tokens, as many as the server allows."""
        try:
            return (await self._listed(line, [prompt], self._longest_list))[0]
        except Fault as fault:
            if not (told := re.search(r"max allowed\W+(\d+)", fault.text)):
                raise
            self._longest_list = int(told[1])
        if self._longest_list < 20:
            raise Unfit(f"the server lists only {self._longest_list} tokens", "Start vLLM with --max-logprobs 200")
        return (await self._listed(line, [prompt], self._longest_list))[0]

    async def ends_turn(self, line: ReplicaLine, prompt: Tokens, token: int) -> bool:
        [choice] = await self._complete(line, [prompt], Sampler(), {"allowed_token_ids": [token]}, list)
        return choice.finish_reason == "stop"

    async def samples(
        self, line: ReplicaLine, prompt: Tokens, sampler: Sampler, count: int, most: int, stop: str | None
    ) -> list[Written | None]:
        def read(choices: list[_VllmChoice]) -> list[Written | None]:
            if not all(choice.token_ids for choice in choices):
                raise Garbled("has no token ids")
            return [Written(choice.token_ids or (), choice.text) for choice in choices]

        fields = {"n": count, "max_tokens": most, "stop": [stop] if stop else [], "return_token_ids": True}
        return await self._complete(line, [prompt], sampler, fields, read)

    @property
    def raw_view(self) -> View:
        return View(None, self._longest_list)

    def views(self, sampler: Sampler) -> list[View]:
        if sampler == Sampler() or (self._processed and not is_greedy(sampler)):
            return [View(sampler, 0)]
        return [] if self.rejected(sampler) else [self.raw_view]

    def rejected(self, sampler: Sampler) -> list[str]:
        if self._processed or is_greedy(sampler):
            return []
        # A short list shows neither the sum at a high temperature, nor where a cut falls below it.
        within_list = 0 < sampler.top_k <= self._longest_list
        beyond = {
            "temperature": sampler.temperature > 1,
            "top_p": sampler.top_p < 1,
            "top_k": sampler.top_k > 0,
            "min_p": sampler.min_p > 0,
        }
        return [f"{name} {getattr(sampler, name):g}" for name, is_set in beyond.items() if is_set and not within_list]

    async def rows(
        self, line: ReplicaLine, prompt: Tokens, queries: Sequence[TokenQuery], view: View
    ) -> list[NextToken]:
        async with self._trees:
            rows = await self._named(line, prompt, queries, view.applied or Sampler())
            if not view.listed:
                return rows
            listed: list[dict[int, float]] = []
            for part in _parts(queries, _MOST_VALUES // view.listed):
                listed += await self._listed(line, [prompt + query.path for query in part], view.listed)
        return [NextToken(likeliest, row.named) for likeliest, row in zip(listed, rows, strict=True)]

    async def _named(
        self, line: ReplicaLine, prompt: Tokens, queries: Sequence[TokenQuery], sampler: Sampler
    ) -> list[NextToken]:
        """Each query's tokens."""
        found: dict[Tokens, NextToken] = {}
        for ids, part in _requests_for(tuple(queries)):
            rows = await self._chosen(line, prompt, part, ids, sampler)
            for each, row in zip(part, rows, strict=True):
                known = found.get(each.path)
                found[each.path] = NextToken({}, known.named | row.named, known.pooled + row.pooled) if known else row
        return [found.get(query.path) or NextToken({}, {}) for query in queries]

    async def _chosen(
        self, line: ReplicaLine, prompt: Tokens, nodes: Sequence[_Named], ids: Sequence[int], sampler: Sampler
    ) -> list[NextToken]:
        def read(choices: list[_VllmChoice]) -> list[NextToken]:
            try:
                return list(map(_Named.read, nodes, map(_values, choices)))
            except KeyError:
                raise Garbled("lacks a token that was asked for") from None

        prompts = [prompt + node.path for node in nodes]
        return await self._complete(line, prompts, sampler, {"logprobs": 0, "logprob_token_ids": ids}, read)

    async def _listed(self, line: ReplicaLine, prompts: list[Tokens], length: int) -> list[dict[int, float]]:
        def likeliest(values: dict[str, float]) -> dict[int, float]:
            """The list without the token that was drawn, unless it belongs there."""
            keys = sorted(values, key=lambda key: (-values[key], key))[:length]
            if not all(key.removeprefix(_KEY_PREFIX).isdecimal() and key.startswith(_KEY_PREFIX) for key in keys):
                raise Garbled("has texts in place of token ids")
            return {int(key.removeprefix(_KEY_PREFIX)): values[key] for key in keys}

        def read(choices: list[_VllmChoice]) -> list[dict[int, float]]:
            return [likeliest(_values(choice)) for choice in choices]

        return await self._complete(line, prompts, Sampler(), {"logprobs": length}, read)

    async def _complete(
        self,
        line: ReplicaLine,
        prompts: list[Tokens],
        sampler: Sampler,
        fields: dict[str, Any],
        read: Callable[[list[_VllmChoice]], T],
    ) -> T:
        """What `read` makes of the choices, which it gets in order."""
        body = {
            **line.fields(self.carried_fields),
            "prompt": prompts,
            "max_tokens": 1,
            "seed": line.seed(),
            # All are set, or the model's own configuration would narrow the probabilities.
            **sampler._asdict(),
            "repetition_penalty": 1.0,
            "presence_penalty": 0.0,
            "frequency_penalty": 0.0,
            "return_tokens_as_token_ids": True,
            **fields,
        }
        count = len(prompts) * body.get("n", 1)

        def read_response(response: HttpResponse) -> tuple[T, Reply]:
            completion = decoded(response, _VllmCompletion)
            choices = sorted(completion.choices, key=lambda choice: choice.index)
            if [choice.index for choice in choices] != list(range(count)):
                raise Garbled(f"has {len(choices)} choices for {count} prompts")
            if ended := {choice.finish_reason for choice in choices} - {"stop", "length"}:
                raise Fault("failed", f"the generation ended without a reply ({min(ended)})", status=200)
            return read(choices), _usage(completion, prompts)

        lengths = list(map(len, prompts))
        size = CallSize(max(lengths) + body["max_tokens"], sum(lengths), count * body["max_tokens"])
        return await line.model("completions", body, read_response, size)


@lru_cache(256)
def _requests_for(queries: tuple[TokenQuery, ...]) -> list[tuple[Sequence[int], Sequence[_Named]]]:
    """The ids and the nodes of each request."""
    requests = []
    for ids in _ids_for(queries):
        keys = {token: f"{_KEY_PREFIX}{token}" for token in ids}
        nodes = []
        for query in queries:
            # A blank's first node may be normalised over all that is known of it.
            own = tuple(token for token in query.wanted + query.helpful if token in keys)
            read = own if query.path or not own else tuple(ids)
            pooled = tuple(keys[token] for token in query.pooled if token in keys)
            if read or pooled:
                nodes.append(_Named(query.path, read, tuple(map(keys.__getitem__, read)), pooled))
        requests += [(ids, part) for part in _parts(nodes, _MOST_VALUES // len(ids))]
    return requests


def _ids_for(queries: Sequence[TokenQuery]) -> list[Sequence[int]]:
    """Those of each request. Tokens that most queries want come first, so that few nodes are asked twice.

    A response holds each id for each of its nodes. So where few nodes want many tokens, as the first of a wide range
    of numbers does, those are asked for apart.
    """
    wanted = Counter(chain.from_iterable(query.wanted + query.pooled for query in queries))
    helpful = chain.from_iterable(query.helpful for query in queries)
    tokens = list(dict.fromkeys([*(token for token, _ in wanted.most_common()), *helpful]))
    tokens = tokens[: math.ceil(len(wanted) / _MOST_IDS) * _MOST_IDS]
    rare = sum(nodes <= _FEW_NODES for nodes in wanted.values())
    common = len(wanted) - rare if rare >= _IDS_WORTH_A_REQUEST else 0
    return [*_parts(tokens[:common], _MOST_IDS), *_parts(tokens[common:], _MOST_IDS)]


def _values(choice: _VllmChoice) -> dict[str, float]:
    if not (choice.logprobs and choice.logprobs.top_logprobs and choice.logprobs.top_logprobs[0]):
        raise Garbled("has no probabilities")
    return choice.logprobs.top_logprobs[0]


def _usage(completion: _VllmCompletion, prompts: list[Tokens]) -> Reply:
    billed = billed_tokens(completion.usage)
    cached = cached_tokens(completion.usage)
    if cached is not None and len(prompts) > 1:
        # vLLM counts the last prompt alone. The first is taken to be read whole, and the others to be like the last.
        cached = sum(min(cached, len(prompt) - 1) for prompt in prompts[1:])
    return Reply(
        "",
        prompt_tokens=billed.prompt,
        completion_tokens=billed.completion,
        cached_tokens=cached,
        model=completion.model,
    )


def _parts(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
