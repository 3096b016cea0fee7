"""Moving bytes: aiohttp for self-hosted servers, the openai SDK for hosted services. Nothing here retries."""

import math
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

import aiohttp

from pytest_humanbench.errors import UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.http.replies import Fault
from pytest_humanbench.models.registry import SERVER_KEY_VARIABLE, checked_url

CONNECT_SECONDS = 4.0

_SERVICES = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", SERVER_KEY_VARIABLE),
}


def base_urls(entry: ModelEntry) -> tuple[str, ...]:
    """Where an unmanaged model is asked."""
    if entry.urls:
        return entry.urls
    if entry.service == "openai" and (url := os.environ.get("OPENAI_BASE_URL")):
        return (checked_url(url, "OPENAI_BASE_URL"),)
    if entry.service == "ollama" and (host := os.environ.get("OLLAMA_HOST")):
        url = host if "://" in host else f"http://{host}" if ":" in host else f"http://{host}:11434"
        return (checked_url(url, "OLLAMA_HOST"),)
    return (_SERVICES[entry.service][0],)


def key_variable(entry: ModelEntry) -> str:
    return entry.key_variable or _SERVICES.get(entry.service, ("", SERVER_KEY_VARIABLE))[1]


def read_key(entry: ModelEntry) -> str:
    """An unmanaged model's key; empty where a server may need none."""
    variable = key_variable(entry)
    key = os.environ.get(variable, "").strip()
    if not key and entry.hosted and not entry.urls:
        raise UsageError(f"{entry.name} needs a key. Set the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no key has, such as a line break. Set it again.")
    return key


def allow_connections(count: int) -> None:
    """Raise this process's limit on open files, often 256 or 1,024, to hold `count` sockets more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + 256 if hard == resource.RLIM_INFINITY else min(count + 256, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Transport(Protocol):
    async def send(self, url: str, content: bytes | None = None) -> tuple[int, bytes, float]:
        """POST `content`, or GET without it: the status, the body and Retry-After. Raises Fault."""

    async def close(self) -> None: ...


class DirectTransport:
    def __init__(self, key: str) -> None:
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self._session = aiohttp.ClientSession(
            # Uvicorn and llama-server close a connection that idles for 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        )

    async def send(self, url: str, content: bytes | None = None) -> tuple[int, bytes, float]:
        method = "GET" if content is None else "POST"
        try:
            async with self._session.request(method, url, data=content, allow_redirects=False) as response:
                return response.status, await response.read(), retry_after(response.headers)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            raise Fault("unreachable", _cause(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise Fault("failed", f"the connection broke ({_cause(error)})") from None

    async def close(self) -> None:
        await self._session.close()


class SdkTransport:
    def __init__(self, service: str, url: str, key: str, concurrency: int) -> None:
        import httpx2
        import openai

        self._openai, self._httpx = openai, httpx2
        self._headers: dict[str, Any] = {"Content-Type": "application/json"}
        if service != "openai":  # the SDK takes these from the environment
            self._headers |= dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
        if service == "openrouter":  # a cached reply would give every unit the same answer
            self._headers["X-OpenRouter-Cache"] = "false"
        pool = concurrency + 16  # room for the client's own checks
        self._sdk = openai.AsyncOpenAI(
            api_key=key or "none",
            base_url=url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=pool, max_keepalive_connections=pool),
                follow_redirects=False,
            ),
        )

    async def send(self, url: str, content: bytes | None = None) -> tuple[int, bytes, float]:
        settings: dict[str, Any] = {"cast_to": self._httpx.Response, "options": {"headers": self._headers}}
        try:
            if content is None:
                response = await self._sdk.get(url, **settings)
            else:
                response = await self._sdk.post(url, content=content, **settings)
        except self._openai.APIStatusError as error:
            response = error.response
        except (self._openai.APIError, self._httpx.HTTPError, aiohttp.ClientError, OSError) as error:
            cause: BaseException | None = error
            while cause is not None:
                if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
                    raise Fault("unreachable", _cause(cause)) from None
                cause = cause.__cause__ or cause.__context__
            raise Fault("failed", f"the connection broke ({_cause(error)})") from None
        return response.status_code, response.content, retry_after(response.headers)

    async def close(self) -> None:
        await self._sdk.close()


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response asks us to wait."""
    value = headers.get("Retry-After")
    if value is None:
        return 0.0
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0.0
    return seconds if 0 < seconds < math.inf else 0.0


def _cause(error: BaseException) -> str:
    if isinstance(getattr(error, "os_error", None), ConnectionRefusedError):
        return "connection refused"
    if isinstance(error, aiohttp.ClientResponseError):  # its full text would list the request's headers
        return error.message
    return str(error) or type(error).__name__
