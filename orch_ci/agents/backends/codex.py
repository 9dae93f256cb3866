"""The back end that runs Codex."""

import json
import re
from pathlib import Path

from msgspec import Struct

from orch_ci.agents.backend import Call
from orch_ci.agents.backends.faults import BLIND, Fault
from orch_ci.agents.backends.program import Launch, Program, Reading, Transcript, option
from orch_ci.agents.prices import Tokens
from orch_ci.outcomes import Usage
from orch_ci.system.environment import for_backend
from orch_ci.system.process import MARKER, Capture, run_process
from orch_ci.values import replace

_ALWAYS = ("exec", "--json", "--ephemeral", "--ignore-user-config", "--ignore-rules")
_SANDBOXES = {"plan": "read-only", "agent": "workspace-write"}
_CONFIGURATION = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "shell_environment_policy.ignore_default_excludes": False,  # Keeps the key from the commands that it runs.
    "allow_login_shell": False,  # A login shell would reset PATH, and lose the project's own programs.
    # Else it can write to all of /tmp, other stages' trees included, and leaves a .git there when it is stopped.
    "sandbox_workspace_write.exclude_slash_tmp": True,
    "features.unbounded_connection_retries": False,
    "check_for_update_on_startup": False,
    "analytics.enabled": False,
}
_NO_SANDBOX = replace(
    BLIND, advice="its sandbox cannot start. On Ubuntu 24.04: sysctl kernel.apparmor_restrict_unprivileged_userns=0"
)
_SANDBOX_ERROR = re.compile(r"^(bwrap|sandbox-exec): .*", re.M)
_STATUS = re.compile(r"\bstatus:? (\d{3})\b")


class _Tokens(Struct, frozen=True):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _Detail(Struct, frozen=True):
    type: str = ""
    text: str = ""
    message: str = ""
    exit_code: int | None = None
    aggregated_output: str = ""


class _Event(Struct, frozen=True):
    type: str
    item: _Detail = _Detail()
    error: _Detail = _Detail()
    usage: _Tokens = _Tokens()


class Codex(Program):
    executable = "codex"
    installation = "npm install --global @openai/codex"
    keys = ("CODEX_API_KEY", "OPENAI_API_KEY")
    login = ".codex/auth.json"
    vendors_url = "https://api.openai.com/v1"

    def launch(self, call: Call, home: Path) -> Launch:
        # Its --output-schema is of no use: the API takes only schemas in which every key is required.
        configuration = {**_CONFIGURATION, **self._provider(call.base_url)}
        overrides = [f"--config={key}={json.dumps(value, ensure_ascii=False)}" for key, value in configuration.items()]
        model = option("--model", self.settings.model)
        own_sandbox = "danger-full-access" if call.sandbox else _SANDBOXES[call.mode]  # It cannot start inside ours.
        return Launch([*_ALWAYS, f"--sandbox={own_sandbox}", *model, *overrides, "-"])

    def _provider(self, base_url: str | None) -> dict[str, object]:
        """Return the settings for a provider of our own, since the built-in one's retries cannot be limited."""
        if not base_url:
            return {}
        provider = {
            "name": "orch-ci",
            "base_url": base_url,
            "wire_api": "responses",
            "request_max_retries": 1,
            "stream_max_retries": 1,
            **({"env_key": self.key} if self.key else {"requires_openai_auth": self.signed_in}),
        }
        return {"model_provider": "orch", **{f"model_providers.orch.{key}": value for key, value in provider.items()}}

    def read_failure(self, call: Call, reading: Reading) -> Fault | None:
        """Look at its sandbox unless a command has worked, since it reads only through commands."""
        if call.sandbox:
            return super().read_failure(call, reading)
        events = Transcript(call.scratch / "stdout").events(_Event)
        complaint = ""
        for command in (event.item for event in events if event.item.type == "command_execution"):
            if command.exit_code == 0:
                return None
            if found := _SANDBOX_ERROR.search(command.aggregated_output):
                complaint = found[0]
        if call.wants_verdict and not complaint:
            complaint = self._try_sandbox(call)
        return Fault(complaint, cause=_NO_SANDBOX) if complaint else super().read_failure(call, reading)

    def _try_sandbox(self, call: Call) -> str:
        """Run a command in the sandbox, which needs no model and no key. Return the sandbox's complaint, if any."""
        home, said = str(call.scratch / "home"), Capture()
        env = {**for_backend(()), "HOME": home, MARKER: str(call.scratch / "output.json")}
        argv = [*self._command, "sandbox", "--", "true"]
        status = run_process(argv, cwd=call.scratch / "tmp", env=env, deadline=call.deadline, log=said)
        return (said.text().strip() or f"exit {status}").splitlines()[-1] if status else ""

    def read(self, transcript: Transcript) -> Reading:
        text, worked = "", []
        for event in transcript.events(_Event):  # One of type "error" only announces a retry.
            if event.type == "item.completed" and event.item.type == "agent_message":
                text = event.item.text
            elif event.type == "item.completed" and event.item.type == "command_execution":
                worked.append(event.item.exit_code == 0)
            elif event.type == "turn.completed":
                used = event.usage
                tokens = Tokens(used.input_tokens, used.output_tokens, used.cached_input_tokens)
                usage = Usage(0, tokens.input, tokens.output)
                return Reading(text, usage, tokens=(tokens,), could_read=any(worked) or not worked)
            elif event.type == "turn.failed":
                status = _STATUS.search(event.error.message)
                return Reading(fault=Fault(event.error.message, int(status[1]) if status else None))
        return Reading()
