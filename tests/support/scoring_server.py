"""A loopback server with the token routes of vLLM or llama-server, over a made-up tokenizer and a scripted model.

    with ScoringServer(lambda prompt: {"40": 0.5, "50": 0.3}) as server:
        run(server.url)
    server.calls["/v1/completions"], server.scored

The function gets a game's system and user text, and gives each reply's probability at temperature 1. A reply without
"###" stands for "### " and itself. What is left of 1 goes to a reply that holds no answer. Chat requests draw from the
same replies.
"""

import json
import random
import re
from collections import Counter
from functools import lru_cache

import numpy as np
from aiohttp import web

from pytest_humanbench.models.sampler import Sampler
from support.fake_server import Completion, FakeServer, HttpFault, prompt_of

END, REPLY = "<|end|>", "<|assistant|>"
_WORDS = ["##", "###", " -", "\n\n", "\n ", *(f" {letter}" for letter in "abcdlnrsyABCD"), "es", "ay"]
SHAPES = {
    "digits": _WORDS,
    "whole": [*_WORDS, *(f" {n}" for n in range(101)), *map(str, range(10, 101)), "00"],  # as GPT-2's
    "groups": [*_WORDS, *(f"{n:02}" for n in range(100)), *(f"{n:03}" for n in range(1000))],  # as Llama 3's
    "sentencepiece": [*_WORDS, *"0123456789 \n"],  # with a byte for each too, and a space before a text
}


class Tokenizer:
    """Bytes, and some longer pieces. It takes the longest piece that fits."""

    def __init__(self, shape="digits"):
        self._adds_space = shape == "sentencepiece"
        longer = [END, REPLY, "<|system|>", "<|user|>", *SHAPES[shape]]
        self.pieces = [bytes([byte]) for byte in range(256)] + [piece.encode() for piece in longer]
        self._ids = {piece: token for token, piece in enumerate(self.pieces)}
        several = sorted((piece for piece in self.pieces if len(piece) > 1), key=len, reverse=True)
        self._piece = re.compile(b"|".join([*map(re.escape, several), b"."]), re.DOTALL)
        self.size = len(self.pieces)
        self.end, self.reply = self._ids[END.encode()], self._ids[REPLY.encode()]

    def within(self, text):
        """The tokens of a text in the middle of another."""
        return [self._ids[piece] for piece in self._piece.findall(text.encode())]

    def encode(self, text):
        return self.within(" " + text.replace(END, END + " ") if self._adds_space and text[:1] != "<" else text)

    def decode(self, tokens):
        return b"".join(self.pieces[token] for token in tokens).decode(errors="replace")


def template(body):
    """The chat as text. The template's options show in it, so that a test can see whether they arrived."""
    options = json.dumps(body.get("chat_template_kwargs") or {}, sort_keys=True)
    return options + "".join(f"<|{each['role']}|>{each['content']}{END}" for each in body["messages"]) + REPLY


class ScoringServer(FakeServer):
    """`dialect` is "vllm" or "llamacpp", and `logprobs_mode` and `max_logprobs` are vLLM's flags.

    With `ignores_sampling`, vLLM in processed mode gives the games' replies their probabilities at any temperature.
    `model(prompt, written)` replaces `replies`: from a text and the reply's tokens so far, each token's probability.
    `spoil(path, body, response)` may return what to send instead. `calls` counts the games' requests by path, `bodies`
    holds every path and body, and `scored` counts the requests to the model for each game's prompt.
    """

    def __init__(
        self,
        replies=lambda prompt: {"5": 1.0},
        dialect="vllm",
        *,
        logprobs_mode="processed_logprobs",
        max_logprobs=20,
        ignores_sampling=False,
        shape="digits",
        model=None,
        template=template,
        spoil=lambda path, body, response: None,
        name="m",
        **settings,
    ):
        self.tokenizer = Tokenizer(shape)
        card = {"id": name, "owned_by": dialect, "meta": {"n_vocab": self.tokenizer.size}}
        super().__init__(self._chat, **{"models": [card], "answer_probes": True, **settings})
        self.replies, self.model, self.template, self.spoil = replies, model or self._scripted, template, spoil
        self.logprobs_mode, self.max_logprobs, self.ignores_sampling = logprobs_mode, max_logprobs, ignores_sampling
        self.calls, self.scored, self.bodies = Counter(), Counter(), []
        self._spelt = lru_cache(256)(self._spell)
        self._text_of = lru_cache(256)(self._read_prompt)
        self._handlers = {"/tokenize": self._tokenize, "/detokenize": self._detokenize}
        if dialect == "vllm":
            self._handlers["/v1/completions"] = self._completions
        else:
            self._handlers |= {"/completion": self._completion, "/apply-template": self._apply_template}
        self._playing = False

    async def other_route(self, request):
        if request.path not in self._handlers:
            return await super().other_route(request)
        body = await request.json()
        self.bodies.append((request.path, body))
        self._playing |= "messages" in body and "connection check" not in prompt_of(body)
        self.calls[request.path] += self._playing
        outcome = self.random_fault() or self._handlers[request.path](body)
        outcome = self.spoil(request.path, body, outcome) or outcome
        return web.json_response(outcome) if isinstance(outcome, dict) else outcome

    # The model.

    def _spell(self, prompt):
        replies = {text if "###" in text else f"### {text}": share for text, share in self.replies(prompt).items()}
        prefix = re.match(r"### (\w+: )?|", next(iter(replies), "### "))[0]
        replies[prefix + "~~"] = max(1 - sum(replies.values()), 0)
        return [(tuple(self.tokenizer.within(text + END)), share) for text, share in replies.items() if share]

    def _scripted(self, prompt, written):
        row = np.zeros(self.tokenizer.size)
        for tokens, share in self._spelt(prompt):
            if tokens[: len(written)] == written and len(tokens) > len(written):
                row[tokens[len(written)]] += share
        if not row.any():
            row[ord("~")] = 1
        return row

    def _read_prompt(self, tokens):
        return "\n".join(re.findall(r"<\|(?:system|user)\|>(.*?)<\|end\|>", self.tokenizer.decode(tokens), re.DOTALL))

    def _split(self, tokens):
        cut = tokens.index(self.tokenizer.reply) + 1
        return self._text_of(tuple(tokens[:cut])), tuple(tokens[cut:])

    def _row(self, tokens, body=None):
        """The next token's probabilities, after the sampling settings of `body` if there is one."""
        prompt, written = self._split(tokens)
        if is_probe := "connection check" in prompt:
            row = 0.7 ** np.roll(np.arange(self.tokenizer.size), ord("a"))
        else:
            row = self.model(prompt, written)
        if body and (is_probe or not self.ignores_sampling):
            sampler = Sampler(body["temperature"], max(body["top_k"], 0), body["top_p"], body["min_p"])
            row = sampler.weights(_log(row))
        return row / row.sum()

    def _write(self, tokens, body, most, seed, forced=None):
        """The tokens that follow, their text, and whether the turn ended."""
        rng, written = np.random.default_rng(seed), []
        while len(written) < most:
            row = self._row(tokens + written, body)
            written.append(int(rng.choice(len(row), p=row)) if forced is None else forced)
            if written[-1] == self.tokenizer.end:
                return written, self.tokenizer.decode(written[:-1]), True
            text = self.tokenizer.decode(written)
            if stop := next((stop for stop in body.get("stop", ()) if stop in text), None):
                return written, text.partition(stop)[0], False
        return written, text, False

    def _count(self, tokens):
        if "connection check" not in (prompt := self._split(tokens)[0]):
            self.scored[prompt] += 1

    def _chat(self, body):
        prompt = prompt_of(body)
        if "connection check" in prompt:
            text = str(len(self.probes))
        else:
            replies, shares = zip(*self._spelt(prompt), strict=True)
            text = self.tokenizer.decode(random.Random(body.get("seed")).choices(replies, shares)[0][:-1])
        return Completion(text, usage=(len(self.tokenizer.encode(self.template(body))), len(text)))

    # The routes.

    def _tokenize(self, body):
        text = self.template(body) if "messages" in body else body.get("prompt", body.get("content"))
        return {"tokens": self.tokenizer.encode(text)}

    def _detokenize(self, body):
        return dict.fromkeys(("prompt", "content"), self.tokenizer.decode(body["tokens"]))

    def _apply_template(self, body):
        return {"prompt": self.template(body)}

    def _completions(self, body):
        ids, listed, size = body.get("logprob_token_ids", ()), body.get("logprobs"), self.tokenizer.size
        if len(ids) > 256 or len(body["prompt"]) > 1024:
            return HttpFault(400, "Too many logprob_token_ids, or prompts.")
        if any(token >= size for token in ids):
            return HttpFault(400, f"logprob_token_ids contain out-of-vocab token ids. Vocabulary size: {size}")
        if (listed or 0) > self.max_logprobs:
            return HttpFault(400, f"{listed} logprobs is greater than max allowed: {self.max_logprobs}")
        self._count(body["prompt"][0])
        choices = []
        for tokens in body["prompt"]:
            for number in range(body.get("n", 1)):
                forced = body.get("allowed_token_ids", [None])[0]
                written, text, ended = self._write(tokens, body, body["max_tokens"], body["seed"] + number, forced)
                choice = {"index": len(choices), "text": text, "finish_reason": "stop" if ended else "length"}
                choices.append(choice | {"token_ids": written if body.get("return_token_ids") else None})
                if listed is not None:
                    values = _log(self._row(tokens, body if self.logprobs_mode.startswith("processed") else None))
                    values = np.maximum(values, -9999) + (12 if self.logprobs_mode.endswith("logits") else 0)
                    shown = [*written, *(ids or np.argsort(-values, kind="stable")[:listed])]
                    choices[-1]["logprobs"] = {"top_logprobs": [{f"token_id:{each}": values[each] for each in shown}]}
        lengths = list(map(len, body["prompt"]))
        usage = {"prompt_tokens": sum(lengths), "completion_tokens": len(choices)}
        usage["prompt_tokens_details"] = {"cached_tokens": (lengths[-1] - 1) // 16 * 16}
        return {"model": body["model"], "choices": choices, "usage": usage}

    def _completion(self, body):
        tokens = body["prompt"]
        self._count(tokens)
        forced = body.get("logit_bias", [[None]])[0][0]
        written, text, ended = self._write(tokens, body, body["n_predict"], body["seed"], forced)
        if "\ufffd" in text[:-1]:
            return HttpFault(500, "Failed to parse input at pos 0")
        response = {"model": body["model"], "content": text, "tokens": written, "tokens_evaluated": len(tokens)}
        response |= {"stop_type": "eos" if ended else "limit", "timings": {"cache_n": len(tokens) - 1}}
        if body.get("n_probs") and "\ufffd" not in text:  # half a character leaves the list out
            row = self._row(tokens, body if body.get("post_sampling_probs") else None)
            # Of equally likely tokens, those that could open an answer are the first to be left out.
            opens = [piece.startswith(b" ") for piece in self.tokenizer.pieces]
            likeliest = np.lexsort((opens, -row))[: body["n_probs"]].tolist()
            if body.get("post_sampling_probs"):
                lists = {"top_probs": [{"id": token, "prob": row[token]} for token in likeliest if row[token]]}
            else:
                values = np.maximum(_log(row), -3.4e38)
                lists = {"top_logprobs": [{"id": token, "logprob": values[token]} for token in likeliest]}
            response["completion_probabilities"] = [lists]
        return response


def _log(row):
    with np.errstate(divide="ignore"):
        return np.log(row)
