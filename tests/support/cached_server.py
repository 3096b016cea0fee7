"""A simulated vLLM with a prefix cache, on a clock that never waits: the whole client runs, and is never the limit."""

import asyncio
import json
import random
import re
import selectors
from collections import OrderedDict
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from unittest.mock import patch

from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.models.http import client
from pytest_humanbench.models.http.transport import HttpResponse
from pytest_humanbench.settings import Settings
from support.answers import any_allowed
from support.fake_server import is_probe

# How the tokenizers of GPT-4, Llama 3 and OLMo 2 cut text. For plain English, nearly every piece is one token.
_PIECE = re.compile(r"[^\w\n]?[^\W\d]+|\d{1,3}| ?[^\s\w]+\n*|\s*\n+|\s+(?!\S)|\s+")
_SMALL_PIECE = re.compile(_PIECE.pattern.replace("{1,3}", ""))  # and those of Qwen and Gemma


@lru_cache(maxsize=2**17)
def _pieces(line, spells_digits):
    return tuple((_SMALL_PIECE if spells_digits else _PIECE).findall(line))


def tokens_of(body, spells_digits):
    turns = "".join(f"{message['role']}\n{message['content']}\nend\n" for message in body["messages"])
    lines = f"{turns}assistant\n".splitlines(keepends=True)
    return tuple(chain.from_iterable(_pieces(line, spells_digits) for line in lines))


class BlockCache:
    """Whole blocks, each known by all the tokens up to its end. The least recently used go first, as in vLLM."""

    def __init__(self, tokens, block):
        self._room, self._block, self._held = tokens // block, block, OrderedDict()

    def read(self, tokens):
        """How many of the tokens were cached. The last one is always computed."""
        keys, key = [], 0
        for end in range(self._block, len(tokens) + 1, self._block):
            keys.append(key := hash((key, tokens[end - self._block : end])))
        hits = next((index for index, key in enumerate(keys) if key not in self._held), len(keys))
        for key in reversed(keys):  # a prompt's end goes before its start
            self._held[key] = None
            self._held.move_to_end(key)
        while len(self._held) > self._room:
            self._held.popitem(last=False)
        return min(hits, (len(tokens) - 1) // self._block) * self._block


@dataclass
class CachedServer:
    """A request holds a slot while its prompt is read, at a rate that all share, and for its reply's latency."""

    cache_tokens: int = 450_000
    block: int = 16
    slots: int = 256
    tells: bool = True  # its cache's size, in /metrics
    spells_digits: bool = False
    tokens_a_second: float = float("inf")
    spread: float = 0.2  # of the latency's logarithm
    latency: float = 0.2
    proxied = False

    def __post_init__(self):
        self._cache, self._slots = BlockCache(self.cache_tokens, self.block), asyncio.Semaphore(self.slots)
        self.requests = self.prompt_tokens = self.computed_tokens = 0
        self._first, self._last, self._busy_seconds, self._read_until = None, 0.0, 0.0, 0.0

    @property
    def computed_share(self):
        return self.computed_tokens / self.prompt_tokens

    @property
    def seconds(self):
        return self._last - self._first

    @property
    def busy(self):
        """The share of its slots in use, from the first request to the last reply."""
        return self._busy_seconds / self.seconds / self.slots

    async def send(self, url, content=None):
        if url.endswith("/v1/chat/completions"):
            return HttpResponse(200, json.dumps(await self._complete(json.loads(content))).encode(), {})
        if url.endswith("/v1/models"):
            return HttpResponse(200, b'{"data": [{"id": "m", "owned_by": "vllm"}]}', {})
        if url.endswith("/metrics") and self.tells:
            labels = f'block_size="{self.block}",num_gpu_blocks="{self.cache_tokens // self.block}"'
            return HttpResponse(200, f"vllm:cache_config_info{{{labels}}} 1.0\n".encode(), {})
        return HttpResponse(404, b"Not Found", {})

    async def close(self):
        pass

    async def _complete(self, body):
        tokens = tokens_of(body, self.spells_digits)
        text, cached = (str(body["seed"]), 0) if is_probe(body) else (any_allowed(body), await self._work(body, tokens))
        details = {"cached_tokens": cached}
        usage = {"prompt_tokens": len(tokens), "completion_tokens": 3, "prompt_tokens_details": details}
        return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage, "model": "m"}

    async def _work(self, body, tokens):
        clock = asyncio.get_running_loop().time
        async with self._slots:
            began, cached = clock(), self._cache.read(tokens)
            self._first = began if self._first is None else self._first
            self._read_until = max(self._read_until, began) + (len(tokens) - cached) / self.tokens_a_second
            writing = self.latency * random.Random(body["seed"]).lognormvariate(0, self.spread)
            await asyncio.sleep(self._read_until - began + writing)
        self._last = clock()
        self._busy_seconds += self._last - began
        self.requests += 1
        self.prompt_tokens += len(tokens)
        self.computed_tokens += len(tokens) - cached
        return cached


class _Skipping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0.0
        return super().select(timeout and 0)


class _VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Skipping()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def settings_for(out, **options):
    models = {"m": {"source": "m", "urls": ["http://simulated.invalid/v1"]}}
    return Settings(model=("m",), out=str(out), models=models, answers="marker", **{"profile": "standard", **options})


def play_on(server, out, cells):
    """Play the cells of the model "m", as a run would. Returns the plan, and each cell's calls by its id."""
    settings = settings_for(out, concurrency=server.slots)

    async def play():
        async with Lab(settings, make_roster(settings), notify=lambda message: None) as lab:
            plan = lab.planner.in_order([await lab.planner.plan(cell) for cell in cells])
            await asyncio.gather(*map(lab.start, plan))
        lab.release()
        return plan, {id: state.log.usage.calls for id, state in lab.runs["m"].cells.items()}

    with patch.object(client, "_transport", lambda *_: server), asyncio.Runner(loop_factory=_VirtualLoop) as runner:
        return runner.run(play())
