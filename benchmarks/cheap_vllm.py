"""A loopback stand-in for vLLM that takes little CPU, so that the client's own time can be measured beside it.

Its tokens are like Llama 3's: words, groups of up to three digits, and 45 line breaks. Its answers are arbitrary, and
depend on the prompt alone. Every allowed answer has some probability, so every path is played. /stats gives its
requests, and the tokens that a prefix cache with blocks of 16 would leave to compute if it evicted nothing.
"""

import random
import re
import sys
import time
from collections import Counter
from functools import lru_cache
from pathlib import Path
from zlib import crc32

import msgspec
import numpy as np
from aiohttp import web

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.fake_server import Completion, HttpFault, prompt_of  # noqa: E402
from support.scoring_server import END, REPLY, SHAPES, ScoringServer, Tokenizer  # noqa: E402

BLOCK, VARIANTS = 16, 61
LINE_BREAKS = ["\n" + " " * spaces + "\n" for spaces in range(1, 43)]
_PIECE = re.compile(r"<\|\w+\|>| ?[A-Za-z]+|\d{1,3}|###?| -|\n *\n|.", re.DOTALL)
_RANGE = re.compile(r"number from (-?\d+)[.\d]* to (\d+)")


class WordTokenizer(Tokenizer):
    """A token for each word of the packaged studies."""

    def __init__(self):
        super().__init__("groups")
        files = (file for name in ("suites", "src/pytest_humanbench/games") for file in (ROOT / name).rglob("*.*"))
        texts = (file.read_text() for file in files if file.suffix in (".py", ".toml", ".csv"))
        words = sorted({word for text in texts for word in re.findall(r"[A-Za-z]+", text)})
        pieces = dict.fromkeys([*LINE_BREAKS, *words, *(f" {word}" for word in words)])
        self.pieces += [piece.encode() for piece in pieces if len(piece) > 1 and piece not in SHAPES["groups"]]
        self._ids = {piece: token for token, piece in enumerate(self.pieces)}
        self.size = len(self.pieces)
        self._line = lru_cache(20_000)(self._encode_line)

    def within(self, text):
        return [token for line in re.split(r"(?<=\n)(?![ \n])", text) for token in self._line(line)]

    def _encode_line(self, line):
        pieces = (piece.encode() for piece in _PIECE.findall(line))
        return [token for piece in pieces for token in ([self._ids[piece]] if piece in self._ids else piece)]


class CheapVllm(ScoringServer):
    def __init__(self, name):
        super().__init__(name=name, max_logprobs=200, keep_requests=False)
        self.tokenizer = WordTokenizer()
        self._ranges = {}  # by a prompt's hash
        self._blocks = set()
        self._counts = Counter()
        self._values = lru_cache(20_000)(self._make_values)

    def stats(self):
        stats, self._counts, self._blocks = dict(self._counts), Counter(), set()
        return stats

    def _chat(self, body):
        if "connection check" in prompt_of(body):
            return super()._chat(body)
        self._counts["requests"] += 1
        return Completion("It is a question about sharing.")

    async def other_route(self, request):
        if request.path not in self._handlers:
            return HttpFault(404, raw="Not Found")
        body = msgspec.json.decode(await request.content.read())  # of any size
        self._counts["requests"] += 1
        response = self._handlers[request.path](body)
        if not isinstance(response, dict):
            return response
        return web.Response(body=msgspec.json.encode(response, enc_hook=float), content_type="application/json")

    def _tokenize(self, body):
        response = super()._tokenize(body)
        if "messages" in body and "connection check" not in prompt_of(body):
            ranges = _RANGE.findall(body["messages"][-1]["content"][-600:]) or [(0, 100)]
            self._ranges[hash(tuple(response["tokens"]))] = tuple(map(int, ranges[-1]))
        return response

    def _completions(self, body):
        prompts = body["prompt"]
        key = hash(tuple(prompts[0][: prompts[0].index(self.tokenizer.reply) + 1]))
        if key not in self._ranges:  # the preflight
            return super()._completions(body)
        if "n" in body:
            choices = [self._draw(prompts[0], key, body["seed"] + number) for number in range(body["n"])]
        else:
            choices = [self._score(prompt, key, tuple(body["logprob_token_ids"])) for prompt in prompts]
        cached = self._read(prompts)
        usage = {"prompt_tokens": sum(map(len, prompts)), "completion_tokens": len(choices)}
        return {
            "model": body["model"],
            "choices": [{"index": index, **choice} for index, choice in enumerate(choices)],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
        }

    def _draw(self, prompt, key, seed):
        text = str(random.Random(seed).randint(*self._ranges[key]))
        tokens = self.tokenizer.within(text if prompt[-1] == ord(" ") else f" {text}")
        return {"text": text, "finish_reason": "stop", "token_ids": [*tokens, self.tokenizer.end]}

    def _score(self, prompt, key, ids):
        may_end = self.tokenizer.pieces[prompt[-1]] not in (b" ", b"###", b":")
        values = self._values(ids, may_end, (key + prompt[-1]) % (3 if may_end else VARIANTS))
        return {"text": "", "finish_reason": "length", "logprobs": {"top_logprobs": [values]}}

    def _make_values(self, ids, may_end, variant):
        rng = np.random.default_rng([variant, crc32(str(sorted(ids)).encode())])
        is_end = np.array([self.tokenizer.decode([token]).startswith(("\n", END, REPLY)) for token in ids])
        shares = rng.gamma(0.7, size=len(ids)) + 1e-6
        for chosen, mass in ((is_end, 0.9 if may_end else 0.001), (~is_end, 0.09 if may_end else 0.98)):
            shares[chosen] *= mass / (shares[chosen].sum() or 1)
        values = zip(ids, np.log(shares).tolist(), strict=True)
        return msgspec.Raw(msgspec.json.encode({f"token_id:{token}": value for token, value in values}))

    def _read(self, prompts):
        """Count what is computed of a request's prompts, and return how much of the last was cached."""
        first, chain = prompts[0], [0]
        for start in range(0, len(first) - BLOCK + 1, BLOCK):
            chain.append(hash((chain[-1], *first[start : start + BLOCK])))
        known = sum(link in self._blocks for link in chain[1:])
        self._blocks.update(chain)
        for prompt in prompts:
            cached = min(known, (len(prompt) - 1) // BLOCK) * BLOCK
            self._counts["computed tokens"] += len(prompt) - cached
            known = len(chain) - 1
        self._counts["nodes"] += len(prompts)
        return cached


if __name__ == "__main__":
    with CheapVllm(sys.argv[1]) as server:
        print(server.url, flush=True)
        while True:
            time.sleep(3600)
