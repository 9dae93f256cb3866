"""The server on loopback through which a vendor's program reaches its model, so that it never holds the key.

It lasts for one call. The program gets a random token in place of the key, and so may any command that the program
runs. So the token buys only what can be counted: a model's replies, from one address, within the call's share.
"""

import logging
import os
import re
import secrets
import socket
import ssl
import urllib.request
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager

import anyio
import httpx
from aiohttp import web
from anyio.from_thread import start_blocking_portal

from orch_ci.agents.backend import Call
from orch_ci.agents.backends.faults import OVER_BUDGET, OVER_TOKENS, REDIRECTED, UNREACHABLE, Fault, asked_wait
from orch_ci.agents.backends.meter import Exchange, Meter
from orch_ci.config.models.settings import BackendSettings
from orch_ci.values import replace

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # Else a malformed request prints a traceback amid the run's progress.
_FOLDERS = r"(/\w[\w.@-]*)*"
_ASKS_A_MODEL = re.compile(
    rf"{_FOLDERS}(/messages|/responses|/responses/compact|/chat/completions|:(streamG|g)enerateContent)"
)
_ONLY_COUNTS = re.compile(rf"{_FOLDERS}(/messages/count_tokens|:countTokens)")
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
# No other passes, since some headers tell a gateway to send the request, with the key, somewhere else.
_REQUEST_HEADERS = re.compile(
    r"accept|content-type|user-agent|http-referer|originator|x-app|x-title|x-goog-api-client|x-client-request-id"
    r"|(x-)?(anthropic|claude|codex|openai|opencode|session|stainless|thread)[_-].+"
)
_REPLY_HEADERS = re.compile(r"content-type|retry-after.*|x-should-retry|.*request-id|(x-)?(anthropic|codex|openai)-.+")
_LARGEST_REQUEST = 64 << 20
_CONNECT_SECONDS = 20.0
_CLOSING_SECONDS = 0.1
_SHORTEST_SECRET = 8  # A header's value may be just "1".


class Relay:
    def __init__(self, call: Call, settings: BackendSettings, key: str | None, headers: Mapping[str, str]) -> None:
        """``settings.base_url`` is the one address that gets the key, and the further ``headers``."""
        self.token = f"orch-ci-{secrets.token_hex(16)}"
        self.meter = Meter(call, settings)
        self.was_asked = False
        self.over_budget: Fault | None = None
        self._last_failure: Fault | None = None
        self._call = call
        self._address = settings.base_url or ""
        self._key = key
        self._headers = headers
        self._client: httpx.AsyncClient | None = None

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Serve in a thread, and yield the address to give the program."""
        self.meter.report()
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(self._server()) as address:
            yield address

    def explain(self, fault: Fault) -> Fault:
        """Add to a program's failure what it cannot know or does not say."""
        last = self._last_failure
        if not last or fault.cause:
            return fault
        if last.cause:
            return last
        return replace(fault, status=fault.status or last.status, retry_after=last.retry_after)

    @asynccontextmanager
    async def _server(self) -> AsyncIterator[str]:
        application = web.Application(client_max_size=_LARGEST_REQUEST)
        application.router.add_post("/{path:.*}", self._handle)
        runner = web.AppRunner(
            application, handler_cancellation=True, shutdown_timeout=_CLOSING_SECONDS, access_log=None, logger=_log
        )
        await runner.setup()
        listener = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(runner, listener).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            await runner.cleanup()
            if self._client:
                await self._client.aclose()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        path = request.rel_url.raw_path
        if not any(self._is_token(request.headers.get(name, "")) for name in _KEY_HEADERS):
            return _error(401, "this is not the token of this call")
        if not (_ASKS_A_MODEL.fullmatch(path) or _ONLY_COUNTS.fullmatch(path)):
            return _error(404, f"only requests for a model's reply are passed on, and {path} is none")
        exchange = Exchange(path, await request.read())
        if self._call.deadline.has_passed:
            # A program that is being ended may see its command die, and ask what to do next. That would be paid for.
            # An error in reply could end the program first, and pass for its own failure.
            await anyio.sleep_forever()
        if _ONLY_COUNTS.fullmatch(path):  # That is free.
            return await self._forward(request, exchange)
        self.was_asked = True
        self.over_budget = self.over_budget or self._budget_fault()
        if self.over_budget:
            return _error(402, "this call has used up its share of the budget")
        self.meter.begin(exchange)
        try:
            return await self._forward(request, exchange)
        finally:
            self.meter.end(exchange)

    def _is_token(self, header: str) -> bool:
        return header.isascii() and secrets.compare_digest(header.removeprefix("Bearer "), self.token)

    def _budget_fault(self) -> Fault | None:
        used, call = self.meter.usage, self._call
        if used.known_usd >= call.dollars_left:
            return Fault(f"stopped at ${used.known_usd:.2f} of ${call.dollars_left:.2f}", cause=OVER_BUDGET)
        if used.unpriced_tokens >= call.tokens_left:
            return Fault(f"stopped at {used.unpriced_tokens:,} of {call.tokens_left:,} tokens", cause=OVER_TOKENS)
        return None

    async def _forward(self, request: web.Request, exchange: Exchange) -> web.StreamResponse:
        try:
            reply = await self._send(request)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:  # The last: SOCKS.
            # The vendor may charge for a request that it took and did not answer.
            exchange.is_free = not isinstance(error, httpx.ReadError | httpx.RemoteProtocolError)
            self._last_failure = Fault(self._without_key(str(error) or type(error).__name__), cause=UNREACHABLE)
            return _error(502, self._last_failure.said)
        response = web.StreamResponse(status=reply.status_code, headers=_matching(_REPLY_HEADERS, reply.headers))
        try:
            if not reply.is_success:
                exchange.is_free = True
                return await self._refusal(reply)
            self._last_failure = None
            await response.prepare(request)
            async for chunk in reply.aiter_bytes():
                if exchange.read(chunk, is_stream="event-stream" in response.content_type):
                    self.meter.report()
                await response.write(chunk)
        except (httpx.HTTPError, ConnectionError) as error:
            self._last_failure = Fault(str(error) or "the reply broke off", cause=UNREACHABLE)
            if request.transport:  # An orderly end would pass the part off as the whole reply.
                request.transport.close()
        finally:
            await reply.aclose()
        return response

    async def _send(self, request: web.Request) -> httpx.Response:
        base = httpx.URL(self._address)
        url = base.copy_with(path=base.path.rstrip("/") + request.path)
        if request.query or base.query:  # The address may have a query, as Azure's api-version is.
            url = url.copy_with(params={**request.query, **base.params})
        headers = httpx.Headers(_matching(_REQUEST_HEADERS, request.headers))
        for name in _KEY_HEADERS:
            if self._key and self._is_token(request.headers.get(name, "")):
                headers[name] = request.headers[name].replace(self.token, self._key)
        headers.update(self._headers)
        _log.debug("POST %s", url.copy_with(userinfo=b"", query=None))
        self._client = self._client or _client_for(base)
        outgoing = self._client.build_request("POST", url, headers=headers, content=await request.read())
        return await self._client.send(outgoing, stream=True)

    async def _refusal(self, reply: httpx.Response) -> web.Response:
        """Pass on the vendor's error, which may quote the key. A redirect is followed by neither side."""
        if reply.is_redirect:
            self._last_failure = Fault(reply.headers.get("location", ""), reply.status_code, cause=REDIRECTED)
            return _error(400, "the service redirects to another address")
        self._last_failure = Fault("", reply.status_code, asked_wait(reply.headers))
        said = self._without_key((await reply.aread()).decode(errors="replace"))
        return web.Response(status=reply.status_code, headers=_matching(_REPLY_HEADERS, reply.headers), text=said)

    def _without_key(self, text: str) -> str:
        for secret in filter(None, [self._key, *self._headers.values()]):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text


def _client_for(address: httpx.URL) -> httpx.AsyncClient:
    """Return a client with the proxy and the certificates that the program itself would have used."""
    certificates: ssl.SSLContext = httpx.create_ssl_context()
    certificates.load_default_certs()
    if os.path.isfile(extra := os.environ.get("NODE_EXTRA_CA_CERTS", "")):
        certificates.load_verify_locations(extra)
    proxy = None
    if not urllib.request.proxy_bypass(address.netloc.decode()):
        proxy = urllib.request.getproxies().get(address.scheme)
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    timeout = httpx.Timeout(None, connect=_CONNECT_SECONDS)
    return httpx.AsyncClient(verify=certificates, proxy=proxy, timeout=timeout, trust_env=False)


def _matching(names: re.Pattern[str], headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if names.fullmatch(name.lower())}


def _error(status: int, message: str) -> web.Response:
    """Return an error in a form that all the programs read."""
    error = {"type": "api_error", "code": status, "message": f"orch-ci: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)
