"""The relay between a program and its vendor, both of which the test plays."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import httpx
import pytest

from orch_ci.agents.backends.faults import Fault
from orch_ci.agents.backends.meter import Exchange
from orch_ci.agents.backends.relay import Relay
from orch_ci.agents.prices import Tokens, cost_of
from orch_ci.config.models.settings import BackendSettings, Prices
from orch_ci.system.process import Deadline
from tests.support.network import serving
from tests.support.repo import wait_for

KEY = "the-real-key"
START = {"type": "message_start", "message": {"model": "claude-sonnet-4-5", "usage": {"input_tokens": 1000}}}
DELTA = {"type": "content_block_delta", "delta": {"text": "word"}}
END = {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 50}}
STREAM = {"content-type": "text/event-stream"}


def events(*bodies):
    return "".join(f"event: any\r\ndata: {json.dumps(body)}\r\n\r\n" for body in bodies).encode()


class Vendor(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
        status, headers, *parts = self.server.reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for part in parts:
            if isinstance(part, threading.Event):
                part.wait(30)
            else:
                self.wfile.write(part)

    def log_message(self, *_):
        pass


@pytest.fixture
def vendor():
    with serving(Vendor) as server:
        server.requests, server.reply = [], (200, STREAM, events(START, DELTA, END))
        yield server


@pytest.fixture
def relayed(vendor, make_call):
    """The relay, and a client that has its token."""

    @contextmanager
    def start(address=None, key=KEY, **call):
        relay = Relay(make_call(**call), BackendSettings(base_url=address or vendor.url), key, {"X-Gate": "open"})
        with relay.serving() as url:
            headers = {"x-api-key": relay.token}
            with httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False) as client:
                yield relay, client

    return start


def test_the_key_is_put_in_on_the_way_and_the_token_lasts_for_one_call(vendor, relayed):
    with relayed(f"{vendor.url}/team/?api-version=2") as (relay, client):
        headers = {"anthropic-beta": relay.token, "x-target-url": "elsewhere", "host": "elsewhere"}
        assert client.post("/v1/messages?beta=true", headers=headers).content == events(START, DELTA, END)
    ((path, sent),) = vendor.requests
    assert path == "/team/v1/messages?beta=true&api-version=2"
    assert [name for name, value in sent.items() if KEY in value] == ["x-api-key"]
    assert (sent["x-gate"], "elsewhere" in str(sent)) == ("open", False)
    with pytest.raises(httpx.ConnectError):
        httpx.post(client.base_url, trust_env=False, verify=False)


def test_the_token_buys_only_a_models_replies(vendor, relayed):
    paths = ["/v1/files", "/v1/messages/batches", "/v1/%2e%2e/messages", "/v1/x%2fy/messages", "/messages%3fx"]
    with relayed() as (_, client):
        assert {client.post(path).status_code for path in paths} == {404}
        assert client.get("/v1/messages").status_code == 405
        assert {client.post("/v1/messages", headers={"x-api-key": each}).status_code for each in ("", b"\xff")} == {401}
    assert vendor.requests == []


def test_a_server_that_needs_no_key_is_sent_no_token(vendor, relayed):
    with relayed(key=None) as (relay, client):
        client.post("/responses")
    assert relay.token not in str(vendor.requests[0])


def test_a_redirect_is_followed_by_neither_side(vendor, relayed):
    vendor.reply = (307, {"location": f"{vendor.url}/other/v1/messages"})
    with relayed() as (relay, client):
        assert client.post("/v1/messages", follow_redirects=True).status_code == 400
    assert len(vendor.requests) == 1
    assert "was sent on to another address" in str(relay.explain(Fault("400")).error("claude", ""))


def test_a_refusal_is_free_keeps_its_wait_and_does_not_quote_the_key(vendor, relayed):
    vendor.reply = (429, {"retry-after": "7", "content-type": "text/plain; charset=utf-8"}, f"Slow, {KEY}".encode())
    with relayed() as (relay, client):
        reply = client.post("/v1/messages", content=b" " * 4000)
    assert (reply.status_code, reply.text, reply.headers["retry-after"]) == (429, "Slow, ***", "7")
    assert (relay.explain(Fault("failed")), relay.meter.usage.input_tokens) == (Fault("failed", 429, 7), 0)


@pytest.mark.parametrize("address", ["http://127.0.0.1:9", "nonsense", "http://[bad"])
def test_a_vendor_that_cannot_be_reached_is_named_as_that(relayed, address):
    with relayed(address) as (relay, client):
        assert client.post("/v1/messages", content=b" " * 4000).status_code == 502
    assert "cannot reach its service" in str(relay.explain(Fault("502")).error("claude", ""))
    assert relay.meter.usage.input_tokens == 0


def test_the_users_proxy_is_used(vendor, relayed, monkeypatch):
    for name, value in {"http_proxy": vendor.url, "no_proxy": "", "all_proxy": "socks5://127.0.0.1:9"}.items():
        monkeypatch.setenv(name, value)
    with relayed("http://127.0.0.1:9") as (_, client):
        assert client.post("/v1/messages").status_code == 200
    assert vendor.requests[0][0] == "http://127.0.0.1:9/v1/messages"


def test_a_reply_streams_and_what_passed_before_an_interruption_counts(vendor, relayed):
    held, reports = threading.Event(), []
    vendor.reply = (200, STREAM, events(START, DELTA, DELTA), held)
    with relayed(report_usage=reports.append) as (relay, client), client.stream("POST", "/v1/messages") as reply:
        assert next(reply.iter_bytes()) == events(START, DELTA, DELTA)
        wait_for(lambda: reports[-1].input_tokens == 1000)
    held.set()
    assert (relay.meter.usage.input_tokens, relay.meter.usage.output_tokens) == (1000, 2)


def test_a_reply_that_breaks_off_does_not_pass_for_a_whole_one(vendor, relayed):
    vendor.reply = (200, {**STREAM, "content-length": "9999"}, events(START))
    with relayed() as (relay, client), pytest.raises(httpx.RemoteProtocolError):
        client.post("/v1/messages")
    assert relay.meter.usage.input_tokens == 1000


@pytest.mark.parametrize(
    ("model", "share", "advice"),
    [("claude-sonnet-4-5", {"dollars_left": 0.005}, "max_cost_usd"), ("own", {"tokens_left": 2000}, "unpriced_tokens")],
)
def test_no_request_passes_once_the_share_is_spent(vendor, relayed, model, share, advice):
    vendor.reply = (200, STREAM, events({"message": {**START["message"], "model": model}}, END))
    with relayed(**share) as (relay, client):
        assert [client.post("/v1/messages").status_code for _ in range(4)] == [200, 200, 402, 402]
    assert (len(vendor.requests), relay.meter.usage.input_tokens) == (2, 2000)
    assert advice in str(relay.over_budget.error("claude", ""))


@pytest.mark.parametrize("ending", ["stopped", "timed out"])
def test_no_request_passes_while_the_program_is_being_ended(vendor, relayed, ending):
    deadline = Deadline(0 if ending == "timed out" else 60, time.monotonic(), threading.Event())
    if ending == "stopped":
        deadline.stop.set()
    with relayed(deadline=deadline) as (relay, client), pytest.raises(httpx.ReadTimeout):
        client.post("/v1/messages", content=b" " * 4000, timeout=httpx.Timeout(30, read=0.3))
    assert (vendor.requests, relay.meter.usage.input_tokens) == ([], 0)


ANTHROPIC = {"input_tokens": 100, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 300}
RESPONSES = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 50}
CHAT = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600}, "completion_tokens": 50}
GOOGLE = {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 9, "totalTokenCount": 1050}


@pytest.mark.parametrize(
    ("model", "reply", "cache_written"),
    [
        ("claude-sonnet-4-5", events({"message": {"usage": {**ANTHROPIC, "output_tokens": 1}}}, DELTA, END), 300),
        ("claude-sonnet-4-5", json.dumps({"usage": {**ANTHROPIC, "output_tokens": 50}}, indent=1).encode(), 300),
        ("gpt-5", events({"response": {"usage": None}}, {"delta": "a"}, {"response": {"usage": RESPONSES}}), 0),
        ("gpt-5", events({"choices": [{"delta": {}}], "usage": None}, {"usage": CHAT}) + b"data: [DONE]\n\n", 0),
        ("gemini-2.5-pro", events({"usageMetadata": {"promptTokenCount": 1000}}, {"usageMetadata": GOOGLE}), 0),
        ("gemini-2.5-pro", json.dumps([{"usageMetadata": GOOGLE}]).encode(), 0),
    ],
)
@pytest.mark.parametrize("size", [1, 1 << 16])
def test_each_vendors_count_is_read_however_it_is_split(model, reply, cache_written, size):
    exchange = Exchange("/v1/messages", json.dumps({"model": model}).encode())
    for start in range(0, len(reply), size):
        exchange.read(reply[start : start + size], is_stream=reply.startswith(b"event"))
    exchange.finish()
    usage = exchange.usage(BackendSettings())
    assert (usage.input_tokens, usage.output_tokens) == (1000, 50)
    expected = cost_of(Tokens(1000, 50, 600, model, cache_written), BackendSettings())
    assert usage.cost_usd == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("reply", [b"", b"data: {\n", b'data: {"usage": {"input_tokens": -5}}\n', b"data: \xff\n"])
def test_a_reply_with_no_count_is_estimated(reply):
    exchange = Exchange("/v1/messages", b" " * 4000)
    exchange.read(reply, is_stream=True)
    exchange.finish()
    assert exchange.usage(BackendSettings(prices=Prices(2, 10))).cost_usd == 0.002
