"""A connection to one model, whatever serves it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from pytest_humanbench.errors import RunFailure, RunStopped, UsageError
from pytest_humanbench.models.access import base_urls, read_key, uses_own_account
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import AnswerMode, BadRequest, Exchange, Reply, Request, Sampling
from pytest_humanbench.models.http.adaptations import ROOM
from pytest_humanbench.models.http.advice import cause_and_fix
from pytest_humanbench.models.http.bodies import limit_in
from pytest_humanbench.models.http.discovery import card_of, identify, list_models
from pytest_humanbench.models.http.exact.filling import Inexact
from pytest_humanbench.models.http.exact.line import ReplicaLine
from pytest_humanbench.models.http.exact.served import ServedForms, sampler_in
from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.http.meter import Allowance
from pytest_humanbench.models.http.preflight import Preflight
from pytest_humanbench.models.http.probes import TINY_TOKENS, Prober, tiny_probe, usual_probe
from pytest_humanbench.models.http.proxies import proxy_for
from pytest_humanbench.models.http.replays import ReplayWatch
from pytest_humanbench.models.http.sender import Patience, Sender
from pytest_humanbench.models.http.thought import lacked_room_to_think
from pytest_humanbench.models.http.transport import DirectTransport, SdkTransport, Transport, allow_connections
from pytest_humanbench.models.http.watch import TruncationWatch
from pytest_humanbench.models.managed.window import ContextDemand

if TYPE_CHECKING:
    from pytest_humanbench.models.managed.room import Room


class Client:
    """Asks one model. The caller limits how many requests are in flight."""

    def __init__(
        self, preflight: Preflight, source: str, key: str, server_info: dict[str, Any], room: "Room | None" = None
    ) -> None:
        """`source` is the model's own name, for which a managed server has another at each launch."""
        self._prober = prober = preflight.prober
        self._entry = prober.entry
        self._sender = prober.sender
        self._observe = preflight.observe
        self._source = source
        self._room = room
        self._forms = preflight.forms
        self.nodes_at_once = preflight.forms.dialect.nodes_at_once if preflight.forms else None
        self.answers = preflight.answers
        self.why_answers = preflight.why_answers
        self.url = self._sender.replicas[0].url
        self.key = key
        self.served_name = self._entry.source
        self.context_tokens = self._entry.context_length
        self.dropped = prober.adaptations.dropped.intersection(Sampling.__struct_fields__)
        self.info: dict[str, Any] = {
            "service": self._entry.service,
            "served_name": self.served_name,
            "context_tokens": self.context_tokens,
            **preflight.info,
            # The same list, so that what is seen during the games is stored with the results.
            "observations": preflight.info.setdefault("observations", []),
            **self._sender.cleaner.data(server_info),
            "adaptations": prober.adaptations.described(self._entry),
            "preflight_calls": prober.calls,
            **({"preflight_cost": prober.cost} if self._entry.prices else {}),
        }
        self._takes_temperature: dict[float, bool] = {}
        self._probing = asyncio.Lock()
        self._replays = ReplayWatch(prober, preflight.ids_vary, preflight.observe)
        self._truncation = TruncationWatch()
        self._truncation.cut(0, len(usual_probe(self._entry).user), preflight.prompt_tokens, None)

    @property
    def retries(self) -> int:
        """The attempts that failed so far."""
        return self._sender.retries

    async def complete(self, request: Request) -> Exchange:
        """The model's reply, after any retries. Raises RunFailure if there will be none, or RunStopped."""
        adaptations = self._prober.adaptations
        body = adaptations.body(self._entry, request)
        if request.form and self._forms:
            return await self._fill(self._forms, request, body)
        limit = limit_in(body)
        try:
            send = partial(self._sender.send, body, limit, request.conversation)
            exchange = await (self._room.exchange(send, request, limit) if self._room else send())
        except Fault as fault:
            raise _explained(fault, self._prober, schema=request.schema is not None) from None
        reply = exchange.reply
        if limit > TINY_TOKENS and lacked_room_to_think(reply):
            self._make_room(request)
        if self._entry.managed:  # the servers that we start reject a long prompt openly
            return replace(exchange, reply=replace(reply, model=self._source))
        if self._replays.must_ask_again(reply, adaptations):
            return await self.complete(request)
        self._check_uncut(request, reply)
        return exchange

    async def _fill(self, forms: ServedForms, request: Request, chat: dict[str, Any]) -> Exchange:
        line = ReplicaLine(self._sender, chat, request.seed, request.conversation, self._room)
        try:
            exchange = await forms.complete(request, line)
        except Fault as fault:
            raise _explained(fault, self._prober) from None
        except BadRequest as error:
            raise self._sender.end(f"a question cannot be scored ({error})", None, "Change its answers") from None
        except Inexact:
            cause = "the server shows too few of the model's tokens for a question's probabilities to be exact"
            raise self._sender.end(cause, None, forms.dialect.for_more_tokens) from None
        return replace(exchange, reply=replace(exchange.reply, model=self._source)) if self._entry.managed else exchange

    async def rejected(self, sampling: Sampling) -> list[str]:
        """The settings of `sampling` that the server does not take, or gives no exact probabilities under.

        Many servers bound the temperature, so one that the preflight did not cover is tried first.
        """
        names = sorted(name for name in self.dropped if getattr(sampling, name) is not None)
        if self._forms and self.answers == "exact":
            chat = self._prober.adaptations.body(self._entry, Request("", "", sampling, seed=0))
            names = names or self._forms.dialect.rejected(sampler_in(chat))
        temperature = sampling.temperature
        if names or temperature is None or 0 < temperature <= 1 or self._entry.managed:
            return names
        async with self._probing:
            if temperature not in self._takes_temperature:
                self._takes_temperature[temperature] = await self._takes(Sampling(temperature=temperature))
        return [] if self._takes_temperature[temperature] else [f"temperature {temperature:g}"]

    async def _takes(self, sampling: Sampling) -> bool:
        try:
            await self._prober.ask(tiny_probe(self._entry, sampling))
        except Fault as fault:
            if fault.kind != "rejected":
                raise _explained(fault, self._prober) from None
            return False
        return True

    def _make_room(self, request: Request) -> None:
        """Raise the token limit from now on, for a model that thinks about games and did not about the probes."""
        if self._entry.managed and not self.context_tokens:  # it would reject a limit beyond its window
            return
        adaptations = self._prober.adaptations
        usual, roomy = (each.body(self._entry, request) for each in (adaptations, adaptations.with_also(ROOM)))
        if limit_in(roomy) > limit_in(usual):
            self._prober.adaptations = adaptations.with_also(ROOM)
            self._observe("a reply was cut off while the model thought, so its limit is raised")

    def _check_uncut(self, request: Request, reply: Reply) -> None:
        """End the run if the server's token count shows that it cuts prompts."""
        length = len(request.system) + len(request.user)
        if self._truncation.cut(request.conversation, length, reply.prompt_tokens, self.context_tokens):
            raise self._sender.end(
                f"the server cuts prompts to fit its context without saying so: it counted "
                f"{reply.prompt_tokens} tokens in a prompt of {length} characters",
                None,
                "Serve the model with a longer context (on Ollama, OLLAMA_CONTEXT_LENGTH)",
                # Only a count that meets a known window shows the very first cut.
                spoilt=reply.prompt_tokens != self.context_tokens,
            )


@asynccontextmanager
async def connect(
    entry: ModelEntry,
    *,
    concurrency: int,
    log_folder: Path,
    notify: Callable[[str], None],
    patience: Patience = Patience(),  # noqa: B008 (frozen)
    budget: Allowance | None = None,
    answers: AnswerMode | None = None,
    demand: ContextDemand = ContextDemand(),  # noqa: B008 (frozen)
) -> AsyncIterator[Client]:
    """Start the model's server if it is ours to start, check it, and yield a client for it.

    If neither `answers` nor the entry chooses a mode, the client's is exact where that can be had.
    """
    if entry.classical:
        raise UsageError(f"{entry.name} is a rule-based player, and has no server.")
    source = entry.source
    async with AsyncExitStack() as stack:
        server = room = None
        urls: tuple[str, ...]
        if entry.managed:
            from pytest_humanbench.models.managed.room import Room
            from pytest_humanbench.models.managed.server import managed_server

            server = await stack.enter_async_context(
                managed_server(replace(entry, concurrency=concurrency), log_folder, notify, demand)
            )
            room = Room(server)
            urls = (server.url,)
            key = server.key
            entry = replace(entry, source=server.served_name)
        else:
            urls = base_urls(entry)
            key = read_key(entry)

        allow_connections(concurrency * len(urls))
        transport = _transport(entry, urls, key, concurrency)
        stack.push_async_callback(transport.close)
        sender = Sender(entry, transport, urls, key, server=server, notify=notify, patience=patience, budget=budget)
        stack.enter_context(sender.cleaner.library_logs())
        watching = asyncio.create_task(sender.stalls.run())
        stack.callback(watching.cancel)

        preflight = Preflight(Prober(entry, sender), answers or entry.answers, notify)
        try:
            await preflight.run()
        except Fault as fault:
            raise _explained(fault, preflight.prober) from None
        except RunStopped as stop:
            raise RunStopped(f"{stop} The preflight of {entry.name}, which counts too, had not ended.") from None
        if server and server.longest_context != server.context_tokens:
            # Reply limits follow the context that the server can grow to, so that the plan changes no request.
            preflight.prober.entry = replace(preflight.prober.entry, context_length=server.longest_context)
        yield Client(preflight, source, key, dict(server.info) if server else {}, room)


async def told_weights(entry: ModelEntry) -> str | None:
    """The weights that a running server reports for the model now, without a call. None if it does not tell."""
    urls, key = base_urls(entry), read_key(entry)
    transport = _transport(entry, urls, key, concurrency=1)
    try:
        sender = Sender(
            entry, transport, urls, key, server=None, notify=lambda note: None, patience=Patience(unreachable=1)
        )
        listed = await list_models(entry, sender)
        return (await identify(entry, sender, card_of(entry.source, listed))).weights
    except RunFailure:
        return None
    finally:
        await transport.close()


def _transport(entry: ModelEntry, urls: tuple[str, ...], key: str, concurrency: int) -> Transport:
    # A managed server is on this machine, and its key is for no one else.
    proxies = {} if entry.managed else {url: proxy for url in urls if (proxy := proxy_for(url))}
    if entry.hosted:
        return SdkTransport(entry.served_by, urls, key, proxies, concurrency, own_account=uses_own_account(entry))
    return DirectTransport(entry.served_by, key, proxies)


def _explained(fault: Fault, prober: Prober, schema: bool = False) -> RunFailure:
    cause, fix = cause_and_fix(fault, prober.entry, proxied=prober.sender.transport.proxied, schema=schema)
    return prober.sender.end(cause, fault, fix)
