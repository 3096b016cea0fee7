"""Moving bytes: aiohttp for self-hosted servers, the openai SDK for hosted services. Nothing here retries."""

import math
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Protocol

import aiohttp

from pytest_humanbench.models.http.faults import Fault
from pytest_humanbench.models.services import Service

CONNECT_SECONDS = 4.0

_JSON = {"Content-Type": "application/json"}


class HttpResponse(NamedTuple):
    status: int
    body: bytes
    retry_after: float  # seconds; 0 if the server names none


class Transport(Protocol):
    async def send(self, url: str, content: bytes | None = None) -> HttpResponse:
        """The response to a POST of `content`, or to a GET without it. Raises Fault if there is none."""

    async def close(self) -> None: ...


def allow_connections(count: int) -> None:
    """Raise this process's limit on open files, often 256 or 1,024, to hold `count` sockets more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + 256 if hard == resource.RLIM_INFINITY else min(count + 256, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class DirectTransport:
    """A bare aiohttp session, which keeps up with a fast server."""

    def __init__(self, service: Service, key: str) -> None:
        headers = {**_JSON, **service.headers}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        self._session = aiohttp.ClientSession(
            # Uvicorn and llama-server close a connection that idles for 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        )

    async def send(self, url: str, content: bytes | None = None) -> HttpResponse:
        method = "GET" if content is None else "POST"
        try:
            async with self._session.request(method, url, data=content, allow_redirects=False) as response:
                return HttpResponse(response.status, await response.read(), retry_after(response.headers))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            raise Fault("unreachable", _cause(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise Fault("failed", f"the connection broke ({_cause(error)})") from None

    async def close(self) -> None:
        await self._session.close()


class SdkTransport:
    """The openai SDK's connection, without its retries and its parsing. It is imported late, being slow to load."""

    def __init__(self, service: Service, url: str, key: str, concurrency: int) -> None:
        import httpx2
        import openai

        self._openai, self._httpx = openai, httpx2
        self._headers: dict[str, Any] = {**_JSON, **service.headers}
        if not service.takes_openai_account:
            self._headers |= dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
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

    async def send(self, url: str, content: bytes | None = None) -> HttpResponse:
        settings: dict[str, Any] = {"cast_to": self._httpx.Response, "options": {"headers": self._headers}}
        try:
            if content is None:
                response = await self._sdk.get(url, **settings)
            else:
                response = await self._sdk.post(url, content=content, **settings)
        except self._openai.APIStatusError as error:
            response = error.response
        except (self._openai.APIError, self._httpx.HTTPError, aiohttp.ClientError, OSError) as error:
            raise _connection_fault(error) from None
        return HttpResponse(response.status_code, response.content, retry_after(response.headers))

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


def _connection_fault(error: BaseException) -> Fault:
    """What an error of the SDK means. It wraps aiohttp's, which tells a failed connection from a broken one."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Fault("unreachable", _cause(cause))
        cause = cause.__cause__ or cause.__context__
    return Fault("failed", f"the connection broke ({_cause(error)})")


def _cause(error: BaseException) -> str:
    """An error in a few words."""
    if isinstance(getattr(error, "os_error", None), ConnectionRefusedError):
        return "connection refused"
    if isinstance(error, aiohttp.ClientResponseError):  # its full text would list the request's headers
        return error.message
    return str(error) or type(error).__name__
