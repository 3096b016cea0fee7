"""The part of the preflight that finds out whether exact answers can be had."""

import re
from hashlib import sha256
from time import monotonic
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.models.exchange import Request, Sampling
from pytest_humanbench.models.forms import LINE_BREAKS
from pytest_humanbench.models.http.bodies import NEUTRAL, OTHER_SERVER, STOP_THINKING, THINKS
from pytest_humanbench.models.http.exact.blanks import Blanks
from pytest_humanbench.models.http.exact.dialect import NEVER, Dialect, TokenQuery, Unfit
from pytest_humanbench.models.http.exact.lexicon import ServedLexicon
from pytest_humanbench.models.http.exact.line import ReplicaLine
from pytest_humanbench.models.http.exact.llama import Llama
from pytest_humanbench.models.http.exact.served import ServedForms, sampler_in
from pytest_humanbench.models.http.exact.vllm import PROCESSED, Vllm
from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.http.probes import Prober, tiny_probe, usual_probe
from pytest_humanbench.models.http.thought import opens_thinking, shows_thinking
from pytest_humanbench.models.tokens import Tokens
from pytest_humanbench.models.trees import numeric_texts, texts_of_numbers

DIALECTS: dict[str, type[Dialect]] = {"vllm": Vllm, "llamacpp": Llama}

_PREFIX = "### "
_SPECIAL = re.compile(r"(<\S+>|\[\S{2,}\])?")  # some servers spell special tokens as nothing
_NAMED_AS_END = re.compile(r"[<\[]\W*(/s|eo[a-z](_id)?|(im_)?end(.?of\S*)?|return)\W*[>\]]", re.IGNORECASE)
_MOST_CANDIDATES = 16
# Of a chat body: what is applied here too, and what does no harm at these values.
_APPLIED = frozenset({*NEUTRAL, "max_tokens", "max_completion_tokens", "seed"})
_HARMLESS = {"repetition_penalty": 1, "repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}


class _Rendered(Struct):
    prompt: str


class ExactCheck:
    """Each check raises Unfit if the server or the model cannot do it. A failure that may pass is tried again."""

    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        self._probe = replace(usual_probe(prober.entry), sampling=Sampling(max_tokens=1))
        self._lines: list[ReplicaLine] = []
        self.template: dict[str, str] = {}  # digests of what the chat template puts around the messages

    async def of_local_engine(self) -> None:
        line = self._line(self._probe)
        try:
            rendered = await line.tokenizer("/apply-template", line.chat, _Rendered)
        except Fault as fault:
            raise self._unfit(fault) from None
        self._check_template(rendered.prompt)
        if shows_thinking(await self._prober.ask(tiny_probe(self._prober.entry))):
            raise Unfit(THINKS, STOP_THINKING)

    async def of_server(self, program: str | None, needs_lists: bool) -> ServedForms:
        """`needs_lists`: probabilities will be asked for, and not only draws."""
        if program not in DIALECTS:
            raise Unfit("the server is neither vLLM nor llama-server", OTHER_SERVER)
        try:
            return await self._of_server(DIALECTS[program](), needs_lists)
        except Fault as fault:
            raise self._unfit(fault) from None
        finally:
            self._prober.calls += sum(line.used.requests for line in self._lines)
            self._prober.cost += sum(line.cost or 0.0 for line in self._lines)

    async def _of_server(self, dialect: Dialect, needs_lists: bool) -> ServedForms:
        sender, entry = self._prober.sender, self._prober.entry
        now = monotonic()
        lines = [
            self._line(self._probe, number) if replica.down_until <= now else None
            for number, replica in enumerate(sender.replicas)
        ]
        lines = lines if any(lines) else [self._line(self._probe), *lines[1:]]
        line = next(filter(None, lines))
        _check_fields(dialect, line.chat)

        prompt = await dialect.prompt(line)
        counted = (await self._prober.ask(self._probe)).prompt_tokens
        if counted != len(prompt):
            why = f"the server's tokenizer makes {len(prompt)} tokens of a chat for which it counts {counted}"
            raise Unfit(why, "Give the URL of the server itself, and not of a gateway")
        await dialect.study(lines, prompt)
        own = self._prober.adaptations.body(entry, replace(self._probe, sampling=entry.sampling))
        if needs_lists and (rejected := dialect.rejected(sampler_in(own))):
            raise Unfit(f"the server gives no probabilities under {' and '.join(rejected)}", PROCESSED)

        lexicon = ServedLexicon(dialect)
        await lexicon.fetch_texts(line)
        self._check_template(lexicon.decode(prompt))
        stops = await _stops(dialect, lexicon, line, prompt)
        await lexicon.find_separator(line, stops)
        await lexicon.learn(line, [*texts_of_numbers(_PREFIX), *numeric_texts(lexicon).values()])
        ends = tuple(sorted({*stops, *lexicon.starting_with(LINE_BREAKS).tolist()}))
        forms = ServedForms(dialect, Blanks(lexicon, ends))
        await dialect.samples(line, prompt, sampler_in(line.chat), 1, 1, None)
        return forms

    def _line(self, request: Request, replica: int = 0) -> ReplicaLine:
        prober = self._prober
        chat = prober.adaptations.body(prober.entry, request)
        self._lines.append(ReplicaLine(prober.sender, chat, request.seed, replica, checking=True))
        return self._lines[-1]

    def _check_template(self, prompt: str) -> None:
        frame = prompt.replace(self._probe.user, "USER").replace(self._probe.system or "SYSTEM", "SYSTEM")
        # Engines spell special tokens in their own ways, so only the words can be compared between two.
        texts = {"whole": frame, "words": re.sub(r"<\S+?>|\[\S{2,}?\]|\s", "", frame)}
        self.template = {name: sha256(text.encode()).hexdigest()[:8] for name, text in texts.items()}
        if opens_thinking(prompt.rpartition(self._probe.user[-20:])[2]):
            raise Unfit(THINKS, STOP_THINKING)

    def _unfit(self, fault: Fault) -> Exception:
        if fault.kind == "quota":
            return fault
        why = f"the server refuses a route that they need ({self._prober.sender.quote(fault)})"
        return Unfit(why, "Give the URL of the server itself, in a current version")


def _check_fields(dialect: Dialect, chat: dict[str, Any]) -> None:
    honoured = dialect.template_fields | dialect.carried_fields | _APPLIED
    lost = [name for name, value in chat.items() if name not in honoured and _HARMLESS.get(name, ...) != value]
    if lost:
        names = " and ".join(lost)
        raise Unfit(f"the entry sets {names}, which probabilities would ignore", "Remove that from its extra_body")


async def _stops(dialect: Dialect, lexicon: ServedLexicon, line: ReplicaLine, prompt: Tokens) -> list[int]:
    """The tokens that end a turn. No route names them, so those that might are tried."""
    [answer] = await lexicon.encode_all(line, [_PREFIX + "1"])
    [row] = await dialect.rows(line, prompt, [TokenQuery(answer, answer[-1:])], dialect.raw_view)
    likely = [token for token, logprob in row.listed.items() if logprob > NEVER]
    texts = lexicon.texts
    seen = [token for token in (*reversed(prompt), *likely) if token < len(texts) and _SPECIAL.fullmatch(texts[token])]
    named = [token for token, text in enumerate(texts) if _NAMED_AS_END.fullmatch(text)]
    candidates = list(dict.fromkeys([*named, *seen]))[:_MOST_CANDIDATES]
    stops = [token for token in candidates if await dialect.ends_turn(line, prompt, token)]
    if not stops:
        raise Unfit("no token was found that ends the model's turn", "Use the local engine")
    return stops
