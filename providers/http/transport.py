"""All HTTP: one client for one endpoint. The only module that imports httpx, and itself imported on first use."""

import asyncio
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import httpx
from httpx_sse import EventSource
from socksio import SOCKSError

from providers.base import ProviderError
from providers.http.event_stream import MAX_EVENT_BYTES, Feed, as_frames, gathered, whole_body
from providers.http.failures import RETRIES, Rejection, parse_error_body
from providers.http.network import proxy_for, tls_context
from providers.jsontext import Json, dump
from providers.protocols.assembler import cut_off
from providers.protocols.base import VendorError

CONNECT_SECONDS = 15
ERROR_BODY_SECONDS = 10
MAX_ERROR_BYTES = 64 * 2**10

LINK_ERRORS = (httpx.HTTPError, httpx.InvalidURL, SOCKSError, OSError, UnicodeError)


class Transport:
    """The HTTP connection to one endpoint, with its proxy and its CAs."""

    def __init__(self, base_url: str) -> None:
        self._place = urlsplit(base_url).netloc
        proxy_url = proxy_for(base_url)
        # Loading CAs is slow, so plain HTTP gets a context that trusts nobody.
        uses_tls = base_url.startswith("https:") or proxy_url.startswith("https:")
        context = tls_context() if uses_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            proxy_context = context if proxy_url.startswith("https:") else None
            proxy = httpx.Proxy(proxy_url, ssl_context=proxy_context) if proxy_url else None
            self._client = httpx.AsyncClient(
                verify=context,
                proxy=proxy,
                trust_env=False,
                follow_redirects=False,
                timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
                headers={"user-agent": f"getssh/{version('getssh')}"},
            )
        except (ValueError, httpx.InvalidURL):
            advice = "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an http://, https:// or socks5:// URL."
            raise ProviderError("network", f"The proxy setting cannot be used. {advice}") from None
        self._proxy = proxy.url.netloc.decode() if proxy else ""

    async def events(
        self, url: str, headers: Mapping[str, str], body: Json, *, json_lines: bool = False
    ) -> AsyncGenerator[Json, None]:
        accept = "application/x-ndjson" if json_lines else "text/event-stream"
        async with self._open(url, {"accept": accept, **headers}, body) as response:
            chunks = gathered(response.aiter_bytes())
            try:
                async with aclosing(read_events(as_frames(chunks) if json_lines else chunks)) as events:
                    async for event in events:
                        yield event
            except LINK_ERRORS as error:
                raise cut_off() from error

    async def fetch(self, url: str, headers: Mapping[str, str], body: Json | None = None) -> Any:
        """GET, or POST `body`, and return the JSON answer."""
        async with self._open(url, headers, body) as response:
            return whole_body(await _read(response.aiter_bytes(), MAX_EVENT_BYTES))

    async def aclose(self) -> None:
        await self._client.aclose()

    @asynccontextmanager
    async def _open(self, url: str, headers: Mapping[str, str], body: Json | None) -> AsyncIterator[httpx.Response]:
        if body is not None:
            headers = {"content-type": "application/json", **headers}
        method, content = ("GET", None) if body is None else ("POST", dump(body).encode())
        try:
            async with self._client.stream(method, url, headers=headers, content=content) as response:
                if not response.is_success:
                    raise await _failure(response)
                try:
                    yield response
                except VendorError as error:
                    error.headers = response.headers
                    raise
        except LINK_ERRORS as error:
            raise self._unreachable(error) from error

    def _unreachable(self, error: BaseException) -> Rejection:
        cause = _system_error(error)
        if isinstance(cause, ConnectionError) and cause.errno:
            reason = os.strerror(cause.errno)
        else:
            reason = str(error).rstrip(".") or "timed out"
        if isinstance(cause, ssl.SSLCertVerificationError):
            advice = "If your network uses its own CA, add it to the system store or name its file in SSL_CERT_FILE."
        elif self._proxy:
            advice = f"Check the proxy at {self._proxy}, or list the host in NO_PROXY."
        else:
            advice = "Check base_url and the network, and that the server is running."
        rejection = Rejection("network", f"Could not get an answer from {self._place}: {reason}. {advice}")
        # A server that took the request and hung up has a fault. One that cannot be reached will not change in seconds.
        if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError | httpx.WriteError):
            rejection.retries = RETRIES
        return rejection


def _system_error(error: BaseException | None) -> BaseException | None:
    """The error that httpx wrapped, if it is one that tells the user more."""
    while error and not isinstance(error, ssl.SSLError | ConnectionError):
        error = error.__cause__ or error.__context__
    return error


async def _failure(response: httpx.Response) -> Exception:
    if response.is_redirect:
        place = response.headers.get("location", "another address").partition("?")[0][:200]
        message = f"The endpoint redirects to {place}. getssh never follows a redirect; if it is right, set base_url."
        return ProviderError("bad_request", message, status=response.status_code)
    body = b""
    with suppress(*LINK_ERRORS):
        async with asyncio.timeout(ERROR_BODY_SECONDS):
            body = await _read(response.aiter_bytes(), MAX_ERROR_BYTES)
    text = body[:MAX_ERROR_BYTES].decode("utf-8-sig", "replace")
    return VendorError(response.status_code, parse_error_body(text), response.headers)


async def _read(chunks: AsyncIterator[bytes], limit: int) -> bytes:
    """Stops once it has more than `limit` bytes."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > limit:
            break
    return bytes(body)


async def read_events(chunks: AsyncIterator[bytes]) -> AsyncGenerator[Json, None]:
    """The JSON objects of an event stream, and `DONE`. Plain JSON in place of a stream is one object."""
    feed = Feed(chunks)
    # Vendors' content types cannot be relied on, and httpx-sse keeps a BOM unless the charset drops it.
    response = httpx.Response(200, headers={"content-type": "text/event-stream; charset=utf-8-sig"}, content=feed)
    async with aclosing(EventSource(response).aiter_sse()) as frames, aclosing(feed.events(frames)) as events:
        async for event in events:
            yield event
