"""A few tiny calls that find what a server takes, before a run spends anything."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

import msgspec

from pytest_humanbench.errors import RunFailure, UsageError, suggestion
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import Reply, Request, Sampling
from pytest_humanbench.models.http.bodies import request_body, token_limit
from pytest_humanbench.models.http.replies import SYSTEM_ROLE, Fault, loose_json, storable
from pytest_humanbench.models.http.sender import Sender
from pytest_humanbench.models.http.watch import Replica
from pytest_humanbench.models.registry import builtin_models

_PROBE_TOKENS = 16
_EVERY_SAMPLER = Sampling(temperature=0.9, top_p=0.99, top_k=100, min_p=0.001, max_tokens=_PROBE_TOKENS)
_NEUTRAL = Sampling(max_tokens=_PROBE_TOKENS)
_EXTENSIONS = frozenset({"top_k", "min_p", "repetition_penalty", "repeat_penalty"})
_SWITCHES = ("chat_template_kwargs", "reasoning_effort", "reasoning", "thinking")
_OPTIONAL = (*sorted(_EXTENSIONS), "seed", "top_p", "temperature", *_SWITCHES)
_LIMIT_FIELDS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


def probe_request(sampling: Sampling = _NEUTRAL, seed: int = 1) -> Request:
    return Request("This is a connection check.", "Write five unrelated words, picked at random.", sampling, seed)


@dataclass(frozen=True)
class Adaptations:
    """How bodies must differ from the service's usual ones for this server to take them."""

    fold_system: bool = False
    dropped: frozenset[str] = frozenset()
    limit_field: str | None = None
    thinks: bool = False

    def body(self, entry: ModelEntry, request: Request) -> dict[str, Any]:
        if self.fold_system and request.system:
            request = msgspec.structs.replace(request, system="", user=f"{request.system}\n\n{request.user}")
        body = request_body(entry, request)
        for name in self.dropped:
            body.pop(name, None)
        if self.limit_field or self.thinks:
            usual = "max_tokens" if "max_tokens" in body else "max_completion_tokens"
            del body[usual]
            body[self.limit_field or usual] = token_limit(entry, request.sampling, thinks=self.thinks)
        return body

    def described(self) -> list[str]:
        notes = [f"{name} is not sent, as the server rejects it" for name in sorted(self.dropped)]
        if self.fold_system:
            notes.append("the system prompt is folded into the user's turn, as the server rejects its role")
        if self.limit_field:
            notes.append(f"the token limit is sent as {self.limit_field}")
        if self.thinks:
            notes.append("the model thinks before it answers, so its token limit is raised")
        return notes


@dataclass
class Preflight:
    """Once run, `entry` holds the served name and window, and `info` what the server said of itself."""

    entry: ModelEntry
    sender: Sender
    notify: Callable[[str], None]
    adaptations: Adaptations = field(default_factory=Adaptations)
    info: dict[str, Any] = field(default_factory=dict)
    calls: int = 0
    prompt_tokens: int = 0  # of the last probe
    _seconds: float = 0.0

    async def run(self) -> None:
        stalls = self.sender.stalls
        if self.entry.service == "local":  # our own engine takes what we send
            self.sender.check_body = request_body(self.entry, probe_request())
            return
        listed = [] if self.entry.hosted else await self._list_models()
        self._note_window(self._card(listed).get("max_model_len"))
        # Nothing is known of the server's speed yet, and Ollama loads a model on its first request.
        floor = stalls.floor
        stalls.floor = max(floor, self.sender.patience.stall * (30 if self.entry.service == "ollama" else 3))
        reply = await self._find_name(listed)
        stalls.floor = floor
        await self._identify(listed)
        if not (reply.thinking or (reply.finish == "length" and not reply.text)):
            await self._check_sampler(reply)
        elif token_limit(self.entry, _NEUTRAL) == _PROBE_TOKENS:
            self.adaptations = replace(self.adaptations, thinks=True)
        stalls.expect_pace(self._seconds / max(reply.completion_tokens, _PROBE_TOKENS))
        for note in self.adaptations.described():
            self.notify(f"{self.entry.name}: {note}.")

    async def _get(self, url: str) -> dict[str, Any]:
        """An optional route's JSON object, or an empty one. Raises Fault only if nothing listens."""
        try:
            async with asyncio.timeout(self.sender.patience.stall / 2):
                status, body, _ = await self.sender.transport.send(url)
        except TimeoutError:
            return {}
        except Fault as fault:
            if fault.kind == "unreachable":
                raise
            return {}
        data = loose_json(body)
        return data if status == 200 and isinstance(data, dict) else {}

    async def _listing(self, replica: Replica) -> list[dict[str, Any]] | Fault:
        give_up = monotonic() + self.sender.patience.unreachable
        while True:
            try:
                cards = (await self._get(f"{replica.url}/models")).get("data")
            except Fault as fault:
                if monotonic() > give_up:
                    return fault
                await asyncio.sleep(self.sender.patience.unreachable / 5)
            else:
                cards = cards if isinstance(cards, list) else []
                return [card for card in cards if isinstance(card, dict) and isinstance(card.get("id"), str)]

    async def _list_models(self) -> list[dict[str, Any]]:
        replicas = self.sender.replicas
        listings = dict(zip(replicas, await asyncio.gather(*map(self._listing, replicas)), strict=True))
        down = {replica: found for replica, found in listings.items() if isinstance(found, Fault)}
        if len(down) == len(replicas) and not self.entry.managed:
            causes = "; ".join(f"{replica.url} ({self.sender.quote(fault)})" for replica, fault in down.items())
            raise RunFailure(f"{self.entry.name}: cannot reach {causes}. Start the server, or correct the URL.")
        for replica, fault in down.items():
            if replica.failed(fault) and len(replicas) > 1:
                self.notify(f"{replica.url} is down ({self.sender.quote(fault)}). The other replicas take its work.")
        lists = {replica.url: found for replica, found in listings.items() if found and isinstance(found, list)}
        names = {url: {card["id"] for card in cards} for url, cards in lists.items()}
        if names and not set.intersection(*names.values()):
            served = "; ".join(f"{url} serves {min(ids)!r}" for url, ids in names.items())
            raise UsageError(f"{self.entry.name}: its URLs must be replicas of one model, but {served}.")
        return next(iter(lists.values()), [])

    def _names(self, listed: list[dict[str, Any]]) -> list[str]:
        """The names that the server may know the model by, the likeliest first."""
        source = self.entry.source
        short = [name for name, builtin in builtin_models().items() if builtin.source == source]
        if not short or self.entry.service != "server":
            return [source]
        names = [*short, source] if self.entry.name in short else [source, *short]
        exact = [name for name in names if any(card["id"] == name for card in listed)]
        stems = set(map(_stem, names))
        alike = [card["id"] for card in listed if not card.get("parent") and stems & _stems(card)]
        return exact[:1] or alike[:1] or names

    async def _find_name(self, listed: list[dict[str, Any]]) -> Reply:
        ids = [storable(card["id"]) for card in listed]
        asked = self.entry.source
        for name in self._names(listed):
            self.entry = msgspec.structs.replace(self.entry, source=name)
            try:
                reply = await self._adapt()
            except Fault as fault:
                if fault.kind != "name":
                    raise
                said = self.sender.quote(fault)
                continue
            if ids and not {name, f"{name}:latest"} & set(ids):
                self.info["listed_models"] = ids[:20]
                self.notify(
                    f"{self.entry.name}: the server answers to {name!r} but lists {ids[:3]}. "
                    "Make sure that it serves the model you mean."
                )
            return reply
        hint = suggestion(asked, ids) if ids else "Check the model's name, and that the URL ends in /v1."
        if self.entry.service == "ollama":
            hint += f" To fetch it: ollama pull {asked}"
        raise UsageError(f"{self.sender.replicas[0].url} has no model {asked!r} ({said}). {hint}")

    async def _probe(self, request: Request) -> Reply:
        body = self.sender.check_body = self.adaptations.body(self.entry, request)
        self.calls += 1
        reply = await self.sender.send(body, _PROBE_TOKENS)
        self._seconds = self.sender.stalls.last_latency
        self.prompt_tokens = reply.prompt_tokens
        return reply

    async def _adapt(self) -> Reply:
        """Probe until the server takes a body, giving up one rejected thing at a time."""
        while True:
            try:
                return await self._probe(probe_request(_EVERY_SAMPLER))
            except Fault as fault:
                if fault.kind != "rejected":
                    raise
                if (remedy := self._remedy(fault)) is None:
                    return await self._guess(fault)
                self.adaptations = remedy

    def _remedy(self, fault: Fault) -> Adaptations | None:
        now, sent = self.adaptations, self.sender.check_body
        for said in (fault.param, fault.text.partition("'input':")[0]):  # an echo names every field
            named = [word for word in re.findall(r"\w+", said) if word in sent]
            if SYSTEM_ROLE.search(said) and not now.fold_system:
                return replace(now, fold_system=True)
            for name in named:
                if name in _LIMIT_FIELDS and not now.limit_field:
                    return replace(now, limit_field=_LIMIT_FIELDS[name])
                if name in _OPTIONAL and name not in self.entry.extra_body:
                    return replace(now, dropped=now.dropped | {name})
        return None

    async def _guess(self, fault: Fault) -> Reply:
        """The server does not say what it rejects, so try the usual causes, the least change first."""
        base = self.adaptations
        extensions = _EXTENSIONS.intersection(self.sender.check_body)
        with_seed = extensions | {"seed"}.intersection(self.sender.check_body)
        tried = {base}
        for fold, names in (
            (False, extensions),
            (True, frozenset[str]()),
            (False, with_seed),
            (True, with_seed),
        ):
            self.adaptations = replace(base, fold_system=base.fold_system or fold, dropped=base.dropped | names)
            if self.adaptations not in tried:
                tried.add(self.adaptations)
                try:
                    return await self._probe(probe_request(_EVERY_SAMPLER))
                except Fault as again:
                    if again.kind != "rejected":
                        raise
        raise fault

    async def _check_sampler(self, first: Reply) -> None:
        for seed in (1_000_003, 2_000_003, 3_000_017):
            if (await self._probe(probe_request(seed=seed))).text != first.text:
                return
        self.info["stuck_sampler"] = True
        self.notify(
            f"{self.entry.name}: four calls with different seeds gave the same text. The server may be "
            "sampling greedily, ignoring seeds or replaying a cache, and every unit would then answer alike."
        )

    async def _identify(self, listed: list[dict[str, Any]]) -> None:
        """Note the server's version, weights and window, where it tells them."""
        names = (self.entry.source, f"{self.entry.source}:latest")
        card = self._card(listed)
        owner = card.get("owned_by")
        root = min(self.sender.replicas, key=lambda each: each.down_until).url.removesuffix("/v1")
        version = None
        weights, window = card.get("root"), card.get("max_model_len")
        with suppress(Fault, LookupError, TypeError):
            if owner == "vllm":
                version = (await self._get(f"{root}/version"))["version"]
            elif owner == "llamacpp":
                props = await self._get(f"{root}/props")
                version, weights = props.get("build_info"), props.get("model_path")
                window = props["default_generation_settings"]["n_ctx"]
            elif owner == "library" or self.entry.service == "ollama":
                version = (await self._get(f"{root}/api/version"))["version"]
                for loaded in (await self._get(f"{root}/api/ps"))["models"]:
                    if loaded["name"] in names:
                        weights, window = loaded["digest"], loaded.get("context_length")
        for name, value in (("server_version", version), ("weights", weights)):
            if isinstance(value, str):
                self.info[name] = self.sender.scrub(storable(value))
        self._note_window(window)

    def _card(self, listed: list[dict[str, Any]]) -> dict[str, Any]:
        names = (self.entry.source, f"{self.entry.source}:latest")
        return next((card for card in listed if card["id"] in names), listed[0] if len(listed) == 1 else {})

    def _note_window(self, window: object) -> None:
        if type(window) is int and window > 0:
            self.entry = msgspec.structs.replace(self.entry, context_length=window)


def _stem(name: str) -> str:
    """A model's name without its owner, case or punctuation."""
    return re.sub(r"[^a-z0-9]", "", name.rstrip("/").rpartition("/")[2].lower().removeprefix("meta-"))


def _stems(card: dict[str, Any]) -> set[str]:
    return {_stem(card["id"]), _stem(str(card.get("root")))}
