"""Writes a reply: freely, as JSON, or by scoring the blanks of a form."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pytest_humanbench.models.exchange import Blank, Form
from pytest_humanbench.models.local.body import BadRequest, Body, Completion
from pytest_humanbench.models.local.lru import Lru
from pytest_humanbench.models.local.numerals import Numerals
from pytest_humanbench.models.local.reader import Reader, Work
from pytest_humanbench.models.local.sampler import Sampler
from pytest_humanbench.models.local.schema import properties
from pytest_humanbench.models.local.scoring import Scorer
from pytest_humanbench.models.local.trees import NumberTree, OptionTree, Tree
from pytest_humanbench.models.local.vocabulary import Tokens, TokenSet, Vocabulary

DEFAULT_MAX_TOKENS = 1024
MEMO_BYTES = 32 * 2**20
MARKER_LINE = re.compile(r"(?:^|\n)[ \t]*###")
LINE_END = re.compile(r"(?<=\S)[ \t]*[\r\n]")
STRING_END = re.compile(r'(?<!\\)"')


class Turn(NamedTuple):
    """What one request's reply is drawn with."""

    reader: Reader
    sampler: Sampler
    rng: np.random.Generator
    max_tokens: int


class Passage(NamedTuple):
    text: str
    tokens: int
    finished: bool


class Writer:
    def __init__(self, vocabulary: Vocabulary, context_length: int) -> None:
        self._vocabulary = vocabulary
        self._context_length = context_length
        self._memo: Lru[Any] = Lru(MEMO_BYTES)
        self._tree = lru_cache(256)(self._build_tree)
        self._encode = lru_cache(256)(vocabulary.encode)
        self._line_ends = np.union1d(vocabulary.starting_with(("\n", "\r\n")), list(vocabulary.stops)).astype(int)

    def reply(self, body: Body, reader: Reader) -> Work[Completion]:
        temperature = 1.0 if body.temperature is None else body.temperature
        sampler = Sampler(temperature, max(body.top_k or 0, 0), body.top_p or 1.0, body.min_p or 0.0)
        rng = np.random.default_rng(None if body.seed is None else body.seed % 2**64)
        room = self._context_length - len(reader.prompt.tokens)
        max_tokens = body.max_completion_tokens or body.max_tokens or min(DEFAULT_MAX_TOKENS, max(room // 2, 1))
        turn = Turn(reader, sampler, rng, max_tokens)
        if body.form:
            return self._scored(turn, body.form)
        return self._free(turn) if body.schema is None else self._json(turn, body.schema)

    def scorer(self, reader: Reader, before: Tokens, tree: Tree, sampler: Sampler) -> Scorer:
        return Scorer(reader, before, tree, self._line_ends, sampler, self._memo)

    def tree(self, blank: Blank, lead: str = "") -> Tree | None:
        """The answers that `blank` allows after the text `lead`; None for free text."""
        if blank.options is not None:
            return self._tree(lead + blank.prefix, blank.options)
        if blank.low is None and blank.high is None:
            return None
        if blank.low is None or blank.high is None:
            raise BadRequest("A blank for a number needs both `low` and `high`.")
        return self._tree(lead + blank.prefix, Numerals.between(blank.low, blank.high, blank.decimals))

    def _free(self, turn: Turn) -> Work[Completion]:
        self._check_room(turn, turn.max_tokens)
        text, tokens, finished = yield from self._generate(turn, (), turn.max_tokens)
        return Completion(text, "stop" if finished else "length", len(turn.reader.prompt.tokens), tokens)

    def _scored(self, turn: Turn, form: Form) -> Work[Completion]:
        prompt_tokens = len(turn.reader.prompt.tokens)
        longest = turn.max_tokens + 1 if form.reason_first else 0
        for blank in form.blanks:
            tree = self.tree(blank)
            longest += len(self._encode(blank.prefix)) + 1
            longest += tree.longest if tree else blank.max_tokens or turn.max_tokens
        self._check_room(turn, longest)
        lines, masses = [], []
        written: Tokens = ()
        if form.reason_first:
            reasoning = yield from self._generate(turn, (), turn.max_tokens, MARKER_LINE)
            if text := reasoning.text.rstrip():
                lines.append(text)
                written = self._vocabulary.encode(text)
        for blank in form.blanks:
            lead = "\n" if lines else ""
            if tree := self.tree(blank, lead):
                path, mass = yield from self.scorer(turn.reader, written, tree, turn.sampler).draw(turn.rng)
                if path is None:
                    return Completion("", "stop", prompt_tokens, len(written), allowed_mass=0.0)
                masses.append(mass)
                lines.append(f"{blank.prefix}{tree.node(path).answer}")
                written += tree.stem + path
            else:
                # The model writes the prefix's last space itself, as part of its first word.
                start = written + self._encode(lead + blank.prefix.rstrip(" "))
                passage = yield from self._generate(turn, start, blank.max_tokens or turn.max_tokens, LINE_END)
                lines.append(blank.prefix + passage.text.strip())
                written += self._vocabulary.encode(lead + lines[-1])
        return Completion("\n".join(lines), "stop", prompt_tokens, len(written), min(masses, default=None))

    def _json(self, turn: Turn, schema: dict[str, Any]) -> Work[Completion]:
        fields = []
        lead, longest = "{", 2
        for name, field in properties(schema).items():
            quote = '"' if field.type == "string" else ""
            prefix = f"{lead}{json.dumps(name, ensure_ascii=False)}: {quote}"
            tree = None
            if not quote:
                tree = self._tree(prefix, field.numerals())
            elif field.enum is not None:
                tree = self._tree(prefix, tuple(map(_escaped, field.enum)))
            fields.append((prefix, quote, tree, field.max_length))
            longest += len(self._encode(prefix)) + (tree.longest if tree else 0)
            lead = f"{quote}, "
        spare = turn.max_tokens if any(tree is None for _, _, tree, _ in fields) else 0
        self._check_room(turn, longest + spare)
        text = ""
        written: Tokens = ()
        for prefix, quote, tree, max_length in fields:
            if tree:
                ends = self._vocabulary.starting_with((quote,) if quote else (",", "}", "\n"))
                path = yield from self._walk(turn, written + tree.stem, tree, ends)
                text += f"{prefix}{tree.node(path).answer}"
                written += tree.stem + path
            else:
                passage = yield from self._generate(turn, written + self._encode(prefix), spare, STRING_END)
                spare -= passage.tokens
                part = prefix + _escaped(_unescaped(passage.text)[:max_length])
                text += part
                written += self._vocabulary.encode(part)
        return Completion(f"{text}{quote}}}", "stop", len(turn.reader.prompt.tokens), len(written) + 1)

    def _walk(self, turn: Turn, start: Tokens, tree: Tree, ends: TokenSet) -> Work[Tokens]:
        """Sample token by token among those that the tree allows, as a grammar engine does."""
        path: Tokens = ()
        while children := (node := tree.node(path)).children:
            allowed = [*children, *(() if node.answer is None else ends)]
            index = 0
            if len(allowed) > 1:
                likely = (start + other for other in tree.top(12) if tree.node(other).children)
                [row] = yield from turn.reader.rows([start + path], likely)
                index = turn.sampler.draw(row[allowed], turn.rng)
            if index >= len(children):
                break
            path += (children[index],)
        return path

    def _generate(self, turn: Turn, start: Tokens, most: int, until: re.Pattern[str] | None = None) -> Work[Passage]:
        """Free text after `start`, up to the end of the turn or the first match of `until`."""
        tokens: Tokens = ()
        while len(tokens) < most:
            token = turn.sampler.draw((yield from turn.reader.row_once(start + tokens)), turn.rng)
            if token in self._vocabulary.stops:
                return Passage(self._vocabulary.decode(tokens), len(tokens) + 1, True)
            tokens += (token,)
            if until and (match := until.search(self._vocabulary.decode(tokens))):
                return Passage(match.string[: match.start()], len(tokens), True)
        return Passage(self._vocabulary.decode(tokens), len(tokens), False)

    def _build_tree(self, prefix: str, allowed: Numerals | Sequence[str]) -> Tree:
        if isinstance(allowed, Numerals):
            return NumberTree(self._vocabulary, prefix, allowed)
        return OptionTree(self._vocabulary, prefix, allowed)

    def _check_room(self, turn: Turn, reply_tokens: int) -> None:
        prompt_tokens = len(turn.reader.prompt.tokens)
        if prompt_tokens + reply_tokens > self._context_length:
            raise BadRequest(
                f"This model's maximum context length is {self._context_length} tokens. However, you "
                f"requested {prompt_tokens + reply_tokens} tokens ({prompt_tokens} in the messages, "
                f"{reply_tokens} in the completion). Shorten the messages or lower max_tokens."
            )


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _unescaped(text: str) -> str:
    """What the model meant by the inside of a JSON string; with broken escapes, the text as it stands."""
    try:
        return str(json.loads(f'"{text}"', strict=False)).encode().decode()
    except ValueError:
        return text
