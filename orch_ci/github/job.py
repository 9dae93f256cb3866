"""The Actions job that we are a step of: its inputs, its addresses, and the files that take its outputs."""

import json
import os
import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.task import now
from orch_ci.errors import UnavailableError
from orch_ci.github.rest.api import ACTIONS_BOT
from orch_ci.report.matrix import matrix_json
from orch_ci.routing.route import Route
from orch_ci.store.layout import BRANCH, page_path

Mode = Literal["all", "route", "plan", "run", "export", "publish", "withdraw"]


class Inputs(Struct, frozen=True):
    mode: Mode = "all"
    handover: Path | None = None
    task: str | None = None
    unit: str | None = None
    pipeline: str | None = None
    strict: bool = False
    push: bool = False
    login: str = ACTIONS_BOT
    config: Path | None = None
    artifacts: Path | None = None


class Job(Struct, frozen=True):
    event: str
    repository: str  # OWNER/NAME
    server: str
    run_id: str
    is_rerun: bool

    @classmethod
    def current(cls) -> "Job":
        variables = os.environ
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", variables.get("GITHUB_REPOSITORY", "")):
            raise UnavailableError(
                "This is no GitHub Actions job. Run it in one, or set GITHUB_REPOSITORY to OWNER/NAME."
            )
        return cls(
            variables.get("GITHUB_EVENT_NAME", ""),
            variables["GITHUB_REPOSITORY"],
            (variables.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/"),
            variables.get("GITHUB_RUN_ID", ""),
            variables.get("GITHUB_RUN_ATTEMPT", "1") != "1",
        )

    @property
    def url(self) -> str:
        return f"{self.server}/{self.repository}"

    @property
    def run_url(self) -> str | None:
        return f"{self.url}/actions/runs/{self.run_id}" if self.run_id else None

    def record_url(self, task_id: str) -> str:
        return f"{self.url}/blob/{BRANCH}/{page_path(task_id)}"


def github_now() -> str:
    """Return the current time to the second, as GitHub writes the time of a comment."""
    return f"{now()[:19]}Z"


def step_outputs(route: Route | None, units: Sequence[str] = ()) -> dict[str, str]:
    """Return the step's outputs. Lists are JSON, for ``fromJSON``, and parse even when there is no route."""
    if route is None:
        names = ("task-id", "task-type", "pipeline", "complexity", "risk", "state", "branch")
        return dict.fromkeys(names, "") | {
            "types": "[]",
            "agents": "[]",
            "participants": "[]",
            "reviewers": "[]",
            "matrix": matrix_json("", ()),
        }
    state, branch = (route.state, route.branch) if isinstance(route, TaskResult) else ("routed", None)
    return {
        "task-id": route.task_id,
        "task-type": route.task_type,
        "types": json.dumps(route.types),
        "pipeline": route.pipeline or "",
        "agents": json.dumps(route.agents),
        "participants": json.dumps(route.participants),
        "reviewers": json.dumps(route.reviewers),
        "risk": "" if route.risk is None else str(route.risk),
        "complexity": route.complexity,
        "state": state,
        "branch": branch or "",
        "matrix": matrix_json(route.task_id, units),
    }


def output_lines(outputs: Mapping[str, str]) -> str:
    end = secrets.token_hex(16)
    return "".join(
        f"{name}<<{end}\n{value}\n{end}\n" if re.search(r"[\r\n]", value) else f"{name}={value}\n"
        for name, value in outputs.items()
    )


def write_outputs(outputs: Mapping[str, str]) -> None:
    _append("GITHUB_OUTPUT", output_lines(outputs))


def write_summary(page: str) -> None:
    _append("GITHUB_STEP_SUMMARY", page)


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8", errors="replace") as file:  # noqa: PTH123
            file.write(text)
