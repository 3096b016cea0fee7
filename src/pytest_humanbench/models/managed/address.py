"""Where a managed server listens, and whether what answers there is ours and healthy."""

import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp

from pytest_humanbench.errors import RunFailure

HEALTH_SECONDS = 20.0  # a server that is silent for this long counts as dead


@dataclass(frozen=True, repr=False)
class ServerAddress:
    port: int
    key: str
    served_name: str

    async def card(self, seconds: float) -> dict[str, Any] | None:
        """The model's card, if the server on our port is healthy and is ours."""
        if await self.get("/health", seconds) is None:
            return None
        listing = await self.get("/v1/models", seconds) or {}
        listed = listing.get("data")
        cards = [card for card in listed if isinstance(card, dict)] if isinstance(listed, list) else []
        if not any(card.get("id") == self.served_name for card in cards):
            return None
        # An adapter's card has no context length; its base model's does.
        return max(cards, key=lambda card: card.get("max_model_len") or 0)

    async def get(self, path: str, seconds: float = HEALTH_SECONDS) -> dict[str, Any] | None:
        """The JSON object in a 200 reply, which is empty if there is none. None for any other outcome."""
        headers = {"Authorization": f"Bearer {self.key}"}
        with suppress(aiohttp.ClientError, OSError):
            async with (
                aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(seconds)) as session,
                session.get(f"http://127.0.0.1:{self.port}{path}", allow_redirects=False) as reply,
            ):
                if reply.status == 200:
                    with suppress(ValueError):
                        body = await reply.json(content_type=None)
                        if isinstance(body, dict):
                            return body
                    return {}
        return None


def free_port() -> int:
    """A port below those that outgoing connections get, so that none takes it while the server loads."""
    problem = None
    for _ in range(100):
        port = 20_000 + secrets.randbelow(12_000)
        try:
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
            return port
        except OSError as error:
            problem = error.strerror
    raise RunFailure(f"Cannot listen on 127.0.0.1: {problem}. Allow this process to open loopback ports.")
