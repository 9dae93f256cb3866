"""The back end that runs Gemini CLI."""

import json
from pathlib import Path
from typing import Any

from msgspec import Struct

from orch_ci.agents.backend import Call
from orch_ci.agents.backends.faults import REFUSED, TURN_LIMIT, Fault
from orch_ci.agents.backends.program import Launch, Program, Reading, Transcript, option, prompt_in_tree
from orch_ci.agents.prices import Tokens
from orch_ci.outcomes import Usage
from orch_ci.values import replace

# No approval mode is read-only: the model can leave "plan" by itself. Only the list of tools holds.
_READING_TOOLS = ["read_file", "list_directory", "glob", "grep_search"]
_SETTINGS: dict[str, dict[str, Any]] = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 2},
    "privacy": {"usageStatisticsEnabled": False},
    "advanced": {"ignoreLocalEnv": True},
    "skills": {"enabled": False},
    # Else it refuses to read a file that .gitignore matches, be that the diff or a file under review.
    "context": {"fileFiltering": {"respectGitIgnore": False}},
}
# Its exit status is the HTTP status modulo 256.
_HTTP_STATUSES = {status % 256: status for status in (400, 401, 402, 403, 404, 408, 413, 429, 500, 502, 503, 504)}
_MOST_ATTACHED = 2000  # Lines, and characters in a line. It cuts off the rest.
_NOT_SIGNED_IN, _OUT_OF_TURNS = 41, 53


class _Tokens(Struct, frozen=True):
    input_tokens: int = 0
    cached: int = 0
    output_tokens: int = 0
    total_tokens: int = 0  # Only this counts its thinking, which is paid for as output.

    def of(self, model: str | None) -> Tokens:
        written = max(self.output_tokens, self.total_tokens - self.input_tokens)
        return Tokens(self.input_tokens, written, self.cached, model)


class _Stats(_Tokens, frozen=True):
    models: dict[str, _Tokens] = {}


class _Error(Struct, frozen=True):
    message: str = ""


class _Event(Struct, frozen=True):
    type: str
    role: str = ""
    content: str = ""
    message: str = ""
    status: str = ""
    tool_name: str = ""
    tool_id: str = ""
    error: _Error = _Error()
    stats: _Stats = _Stats()


class Gemini(Program):
    executable = "gemini"
    installation = "npm install --global @google/gemini-cli"
    keys = ("GEMINI_API_KEY",)
    variables = ("GOOGLE_GEMINI_BASE_URL",)
    vendors_url = "https://generativelanguage.googleapis.com"
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    headers_variable = "GEMINI_CLI_CUSTOM_HEADERS"
    between_headers = r",(?=[^,:]+:)"

    def launch(self, call: Call, home: Path) -> Launch:
        settings, edits = self.settings, call.mode == "agent"
        auth = {"selectedType": "gemini-api-key"} if self.key else {}
        own = {
            **_SETTINGS,
            "model": {"maxSessionTurns": settings.max_turns},
            "tools": {} if edits else {"core": _READING_TOOLS},
            "security": {"auth": auth, "environmentVariableRedaction": {"enabled": True}},
        }
        (home / ".gemini").mkdir()
        (home / ".gemini/settings.json").write_text(json.dumps(own))
        # Unlike GEMINI_CLI_TRUST_WORKSPACE, --skip-trust leaves the repository's hooks off.
        arguments = ["--output-format=stream-json", "--skip-trust", *option("--model", settings.model)]
        if edits:
            arguments.append("--approval-mode=yolo")
        endpoint = {"GOOGLE_GEMINI_BASE_URL": call.base_url} if call.base_url else {}
        return Launch(arguments, endpoint, _attach_prompt(call))

    def read(self, transcript: Transcript) -> Reading:
        pieces: list[str] = []
        complaint, result = "", None
        reads: dict[str, bool] = {}  # Whether each worked, by its id.
        for event in transcript.events(_Event):
            if event.type == "message" and event.role == "assistant":
                pieces.append(event.content)
            elif event.type == "tool_use":  # Its answer is what it says after the last of these.
                pieces.clear()
                if event.tool_name in _READING_TOOLS:
                    reads[event.tool_id] = True
            elif event.type == "tool_result" and event.tool_id in reads:
                reads[event.tool_id] = event.status != "error"
            elif event.type == "error":
                complaint = event.message
            elif event.type == "result":
                result = event
        if not result:
            return Reading(fault=Fault("not logged in", cause=REFUSED) if transcript.status == _NOT_SIGNED_IN else None)
        total = result.stats.of(None)
        by_model = tuple(each.of(model) for model, each in result.stats.models.items() if each.input_tokens)
        spent = Reading(usage=Usage(0, total.input, total.output), tokens=by_model or (total,))
        if result.status == "success":
            return replace(spent, text="".join(pieces), could_read=any(reads.values()) or not reads)
        if transcript.status == _OUT_OF_TURNS:
            return replace(spent, fault=Fault("", cause=TURN_LIMIT))
        said = (result.error.message or complaint).partition("\n")[0].strip("[]")
        return replace(spent, fault=Fault(said, _HTTP_STATUSES.get(transcript.status)))


def _attach_prompt(call: Call) -> Path | None:
    """Pass a prompt that holds "@" as an attachment. On stdin, once one "@" names a file, Gemini alters the rest."""
    prompt = call.prompt.read_bytes()
    lines = prompt.split(b"\n")
    if b"@" not in prompt or max(len(lines), *map(len, lines)) > _MOST_ATTACHED:
        return None
    pointer = call.scratch / "pointer.txt"
    pointer.write_text(f"Do exactly what this file says: @{prompt_in_tree(call)}")
    return pointer
