"""Moving bytes: aiohttp for self-hosted servers, the openai SDK for hosted services. Nothing here retries."""

import asyncio
import math
import os
import re
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

import aiohttp

from pytest_humanbench.models.http.faults import Fault, FaultKind
from pytest_humanbench.models.services import Service

CONNECT_SECONDS = 4.0
LARGEST_BODY = 8 * 2**20  # after decompression
BODY_SECONDS = 10.0  # from its first byte that is not a blank; some services send blanks while the model works

_LARGE_BODY = 2**18
_CACHE_HEADER = re.compile(r"(?!.*(prompt|prefix|kv)).*cache", re.IGNORECASE)  # a cached prompt gets a new reply
_USUAL_HEADERS = {"Content-Type": "application/json", "Cache-Control": "no-cache, no-store"}


class HttpResponse(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str]


class Transport(Protocol):
    proxied: bool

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


class BodyReader:
    """Reads responses within the limits on their size and time."""

    def __init__(self) -> None:
        self._large = asyncio.Lock()  # one large body at a time, so that many endless ones cannot fill the memory

    async def read(self, chunks: AsyncIterator[bytes]) -> bytes:
        body = bytearray()
        try:
            if not await self._read_up_to(_LARGE_BODY, chunks, body):
                async with self._large:
                    if not await self._read_up_to(LARGEST_BODY, chunks, body):
                        raise Fault("endless", f"it is over {LARGEST_BODY // 2**20} MB")
            return bytes(body)
        finally:
            body.clear()  # a fault's traceback would keep it

    @staticmethod
    async def _read_up_to(size: int, chunks: AsyncIterator[bytes], body: bytearray) -> bool:
        """Add to `body`; true if it ends within `size`."""
        deadline = math.inf
        async for chunk in chunks:
            body += chunk
            if len(body) > size:
                return False
            now = time.monotonic()
            if now > deadline:
                raise Fault("stalled", f"the response was still arriving after {BODY_SECONDS:.0f} s")
            if deadline == math.inf and not chunk.isspace():
                deadline = now + BODY_SECONDS
        return True


class DirectTransport:
    """A bare aiohttp session, which keeps up with a fast server."""

    def __init__(self, service: Service, key: str, proxies: Mapping[str, str]) -> None:
        """`proxies` are by base URL. aiohttp's own reading of the environment is slow, and would add .netrc's keys."""
        self.proxied = bool(proxies)
        self._proxies = {urlsplit(url).netloc: proxy for url, proxy in proxies.items()}
        # Not the session's own headers, which aiohttp would show to a proxy as well.
        self._headers = {**_USUAL_HEADERS, **service.headers}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._reader = BodyReader()
        self._session = aiohttp.ClientSession(
            # Uvicorn and llama-server close a connection that idles for 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        )

    async def send(self, url: str, content: bytes | None = None) -> HttpResponse:
        method = "GET" if content is None else "POST"
        proxy = self._proxies.get(urlsplit(url).netloc) if self.proxied else None
        try:
            async with self._session.request(
                method, url, data=content, headers=self._headers, proxy=proxy, allow_redirects=False
            ) as response:
                body = await self._reader.read(response.content.iter_any())
                return HttpResponse(response.status, body, response.headers)
        except (aiohttp.ClientError, OSError) as error:
            raise _connection_fault(error) from None

    async def close(self) -> None:
        await self._session.close()


class SdkTransport:
    """The openai SDK's connection, without its retries and its parsing. It is imported late, being slow to load."""

    def __init__(
        self,
        service: Service,
        urls: Sequence[str],
        key: str,
        proxies: Mapping[str, str],
        concurrency: int,
        *,
        own_account: bool,
    ) -> None:
        """`own_account`: the service may have what the SDK reads from OpenAI's variables."""
        import httpx2
        import openai

        self.proxied = bool(proxies)
        self._openai, self._httpx = openai, httpx2
        self._reader = BodyReader()
        self._headers: dict[str, Any] = {**_USUAL_HEADERS, **service.headers}
        if not own_account:
            self._headers["Authorization"] = f"Bearer {key or 'none'}"
            ours = {name.lower() for name in self._headers}
            self._headers |= {name: openai.Omit() for name in account_headers() if name.lower() not in ours}
        pool = concurrency + 16  # room for the client's own checks
        self._sdks = {
            urlsplit(url).netloc: openai.AsyncOpenAI(
                api_key=key or "none",
                base_url=url,
                max_retries=0,
                timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
                http_client=openai.DefaultAioHttpClient(
                    limits=httpx2.Limits(max_connections=pool, max_keepalive_connections=pool),
                    follow_redirects=False,
                    event_hooks={"response": [self._read]},
                    proxy=proxies.get(url),
                    trust_env=False,
                    verify=httpx2.create_ssl_context(),  # which still reads SSL_CERT_FILE
                ),
            )
            for url in urls
        }

    async def _read(self, response: Any) -> None:
        """Read a response's body before the SDK does, which knows no limit."""
        response._content = await self._reader.read(response.aiter_bytes())

    async def send(self, url: str, content: bytes | None = None) -> HttpResponse:
        sdk = self._sdks[urlsplit(url).netloc]
        settings: dict[str, Any] = {"cast_to": self._httpx.Response, "options": {"headers": self._headers}}
        try:
            if content is None:
                response = await sdk.get(url, **settings)
            else:
                response = await sdk.post(url, content=content, **settings)
        except self._openai.APIStatusError as error:
            response = error.response
        except (self._openai.APIError, self._httpx.HTTPError, aiohttp.ClientError, OSError) as error:
            raise _connection_fault(error) from None
        return HttpResponse(response.status_code, response.content, response.headers)

    async def close(self) -> None:
        for sdk in self._sdks.values():
            await sdk.close()


def account_headers() -> list[str]:
    """The names of the headers that the SDK takes from the environment."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    return ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines if ":" in line)]


def says_cached(headers: Mapping[str, str]) -> bool:
    """Whether a gateway marks the response as one from its cache."""
    return any(_CACHE_HEADER.match(name) and "hit" in value.lower().split() for name, value in headers.items())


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
    """What an error of aiohttp means, or one of the SDK, which wraps it."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, Fault):
            return cause
        if isinstance(cause, aiohttp.ClientHttpProxyError):
            kind: FaultKind = "proxy" if cause.status < 500 else "unreachable"
            return Fault(kind, f"the proxy answers HTTP {cause.status}: {cause.message}")
        if isinstance(cause, aiohttp.ClientProxyConnectionError):
            return Fault("unreachable", f"the proxy: {_cause(cause)}")
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.InvalidURL):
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
