"""A connection to one model, whatever serves it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.access import base_urls, key_variable, read_key
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Exchange, Reply, Request, Sampling
from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.http.preflight import Preflight, probe_request
from pytest_humanbench.models.http.sender import Patience, Sender
from pytest_humanbench.models.http.transport import DirectTransport, SdkTransport, Transport, allow_connections
from pytest_humanbench.models.http.watch import TruncationWatch
from pytest_humanbench.models.managed.window import ContextDemand

if TYPE_CHECKING:
    from pytest_humanbench.models.managed.room import Room

_MORE_CONTEXT = "Serve the model with a longer context (context_length in a managed model's entry)"


class Client:
    """Asks one model. The caller limits how many requests are in flight."""

    def __init__(self, preflight: Preflight, key: str, server_info: dict[str, Any], room: "Room | None" = None) -> None:
        self._room = room
        self._entry = preflight.entry
        self._sender = preflight.sender
        self._adaptations = preflight.adaptations
        self.url = self._sender.replicas[0].url
        self.key = key
        self.served_name = self._entry.source
        self.context_tokens = self._entry.context_length
        self.dropped = self._adaptations.dropped.intersection(Sampling.__struct_fields__)
        self.info: dict[str, Any] = {
            "service": self._entry.service,
            "served_name": self.served_name,
            "context_tokens": self.context_tokens,
            **preflight.info,
            **server_info,
            "adaptations": self._adaptations.described(),
            "preflight_calls": preflight.calls,
        }
        self._truncation = TruncationWatch()
        self._truncation.cut(0, len(probe_request().user), preflight.prompt_tokens, None)

    @property
    def retries(self) -> int:
        """The attempts that failed so far."""
        return self._sender.retries

    async def complete(self, request: Request) -> Exchange:
        """The model's reply, after any retries. Raises RunFailure if there will be none."""
        body = self._adaptations.body(self._entry, request)
        limit = body.get("max_tokens") or body["max_completion_tokens"]
        try:
            send = partial(self._sender.send, body, limit, request.conversation)
            reply = await (self._room.reply(send, request, limit) if self._room else send())
        except Fault as fault:
            raise _explained(fault, self._entry, self._sender) from None
        if not self._entry.managed:  # the servers that we start reject a long prompt openly
            self._check_uncut(request, reply)
        return Exchange(body, self._without_key(reply))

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

    def _without_key(self, reply: Reply) -> Reply:
        """The reply, scrubbed if it repeats our key, as a proxy that echoes its headers does."""
        # A short key could be a word of an honest reply.
        if len(self.key) >= 12 and (self.key in reply.text or self.key in reply.thinking):
            scrub = self._sender.scrub
            return replace(reply, text=scrub(reply.text), thinking=scrub(reply.thinking))
        return reply


@asynccontextmanager
async def connect(
    entry: ModelEntry,
    *,
    concurrency: int,
    log_folder: Path,
    notify: Callable[[str], None],
    patience: Patience = Patience(),  # noqa: B008 (frozen)
    demand: ContextDemand = ContextDemand(),  # noqa: B008 (frozen)
) -> AsyncIterator[Client]:
    """Start the model's server if it is ours to start, check it, and yield a client for it."""
    if entry.classical:
        raise UsageError(f"{entry.name} is a rule-based player, and has no server.")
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
        transport: Transport
        if entry.hosted:
            transport = SdkTransport(entry.served_by, urls[0], key, concurrency)
        else:
            transport = DirectTransport(entry.served_by, key)
        stack.push_async_callback(transport.close)
        sender = Sender(entry, transport, urls, key, server=server, notify=notify, patience=patience)
        watching = asyncio.create_task(sender.stalls.run())
        stack.callback(watching.cancel)

        preflight = Preflight(entry, sender, notify)
        try:
            await preflight.run()
        except Fault as fault:
            raise _explained(fault, entry, sender) from None
        if server and server.longest_context != server.context_tokens:
            # Reply limits follow the context that the server can grow to, so that the plan changes no request.
            preflight.entry = replace(preflight.entry, context_length=server.longest_context)
        yield Client(preflight, key, dict(server.info) if server else {}, room)


def _explained(fault: Fault, entry: ModelEntry, sender: Sender) -> RunFailure:
    """A fault that no retry can mend, as its cause and its fix."""
    match fault.kind:
        case "key":
            return sender.end("the server refused the key", fault, f"Put a valid key in {key_variable(entry)}")
        case "quota":
            return sender.end("the account's quota or credit is used up", fault, "Add credit or raise the limit")
        case "context":
            return sender.end("a prompt does not fit the model's context", fault, _MORE_CONTEXT)
        case "name":
            return sender.end(f"the server no longer has the model {entry.source!r}", fault, "Load it again")
    if "response_format" in fault.text or "schema" in fault.text.lower():
        return sender.end(
            "the server rejects a JSON schema", fault, "Use a server that takes schemas, or marker answers"
        )
    return sender.end("the server rejects the request", fault, "Correct the URL or the model's entry")
