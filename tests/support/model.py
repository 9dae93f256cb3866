"""A scripted model, which speaks just enough of each vendor's API to drive the real agent programs."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.network import serving

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50  # Of every request.


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Write:
    path: str
    content: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: dict


@dataclass(frozen=True)
class Refuse:
    status: int
    message: str = "scripted refusal"
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def answer(**keys):
    return Say(json.dumps(keys))


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every string in it: instructions, the prompt and the results of tools."""
        return "\n".join(_strings(self.body))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class Anthropic:
    """For Claude Code and OpenCode, whose tools have different names."""

    def __init__(self, request):
        self.is_opencode = "opencode" in request.headers["user-agent"]
        parts = [part for message in request.body["messages"] for part in message["content"]]
        self.turn = sum(isinstance(part, dict) and part["type"] == "tool_result" for part in parts)

    def tool(self, step):
        named, path = (str.lower, "filePath") if self.is_opencode else (str, "file_path")
        match step:
            case Read():
                return Tool(named("Read"), {path: step.path})
            case Write():
                return Tool(named("Write"), {path: step.path, "content": step.content})
            case Shell():
                return Tool(named("Bash"), {"command": step.command, "description": "Run it"})

    def events(self, step):
        if isinstance(step, Say):
            block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}, "end_turn"
        else:
            block = {"type": "tool_use", "id": f"toolu_{self.turn}", "name": step.name, "input": {}}
            delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
        message = {"id": f"msg_{self.turn}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
        return [
            {"type": "message_start", "message": {**message, "content": [], "usage": {"input_tokens": INPUT_TOKENS}}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}},
            {"type": "message_stop"},
        ]


class Google:
    def __init__(self, request):
        self.turn = sum("functionResponse" in part for each in request.body["contents"] for part in each["parts"])

    def tool(self, step):
        match step:
            case Read():
                return Tool("read_file", {"file_path": step.path})
            case Write():
                return Tool("write_file", {"file_path": step.path, "content": step.content})
            case Shell():
                return Tool("run_shell_command", {"command": step.command})

    def events(self, step):
        said = isinstance(step, Say)
        part = {"text": step.text} if said else {"functionCall": {"name": step.name, "args": step.arguments}}
        return [
            {
                "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
                "usageMetadata": {
                    "promptTokenCount": INPUT_TOKENS,
                    "candidatesTokenCount": OUTPUT_TOKENS,
                    "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
                },
            }
        ]


class Responses:
    """OpenAI's Responses API, for Codex, which does everything through its shell."""

    def __init__(self, request):
        self.turn = sum(item.get("type") == "function_call_output" for item in request.body["input"])

    def tool(self, step):
        match step:
            case Read():
                return self.tool(Shell(f"cat {step.path}"))
            case Write():
                lines = "".join(f"+{line}\n" for line in step.content.splitlines())
                patch = f"*** Begin Patch\n*** Add File: {step.path}\n{lines}*** End Patch"
                return self.tool(Shell(f"apply_patch <<'PATCH'\n{patch}\nPATCH"))
            case Shell():
                return Tool("exec_command", {"cmd": step.command})

    def events(self, step):
        if isinstance(step, Say):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
        else:
            arguments = json.dumps(step.arguments)
            item = {"type": "function_call", "call_id": f"call_{self.turn}", "name": step.name, "arguments": arguments}
        total = INPUT_TOKENS + OUTPUT_TOKENS
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": total}
        return [
            {"type": "response.created", "response": {"id": "resp"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "resp", "usage": usage}},
        ]


_DIALECTS = {"/v1/messages": Anthropic, ":streamGenerateContent": Google, "/v1/responses": Responses}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, json.loads(self.rfile.read(int(headers["content-length"]))))
        dialect = next((each for ending, each in _DIALECTS.items() if self.path.split("?")[0].endswith(ending)), None)
        if not dialect:
            return self.send_error(404)
        self.server.requests.append(request)
        speaker, steps = dialect(request), self.server.script(request)
        step = steps[min(speaker.turn, len(steps) - 1)]
        if isinstance(step, Refuse):
            error = {"type": "error", "error": {"type": "api_error", "code": step.status, "message": step.message}}
            return self.reply(step.status, {"content-type": "application/json", **step.headers}, json.dumps(error))
        events = speaker.events(speaker.tool(step) or step)
        stream = "".join(f"{_name(event)}data: {json.dumps(event)}\n\n" for event in events)
        return self.reply(200, {"content-type": "text/event-stream"}, stream)

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "content-length": len(body.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _name(event):
    return f"event: {event['type']}\n" if "type" in event else ""


@contextmanager
def scripted_model(network):
    """Set its ``script`` to a function from a request to the steps of that conversation. The last step repeats."""
    with serving(_Handler, network) as server:
        server.requests = []
        yield server
