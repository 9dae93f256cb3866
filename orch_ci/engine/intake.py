"""From what the user gave to routed work."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from orch_ci import __version__
from orch_ci.engine.definition import Options
from orch_ci.engine.project import Project
from orch_ci.errors import InvalidInputError, UsageError
from orch_ci.git.change import Change
from orch_ci.git.selection import Selection, select_change
from orch_ci.routing.request import Request, looks_like_a_path, marked_words
from orch_ci.routing.route import Decision
from orch_ci.routing.router import decide
from orch_ci.routing.work import Overrides, Work

# What tells one run of a workflow from the next, and stays the same when its jobs are tried again.
_WORKFLOW_RUN = ("GITHUB_RUN_ID", "CI_PIPELINE_ID")


@dataclass(frozen=True)
class Order:
    """What the user asked for: a request, or a change."""

    directory: Path
    request: Request | None = None
    selection: Selection = Selection()
    overrides: Overrides = Overrides()

    def __post_init__(self) -> None:
        if self.request and self.selection.flags:
            raise UsageError(f"Text makes a request, and {self.selection.flags[0]} names a change. Give one of them.")


@dataclass(frozen=True)
class Routed:
    work: Work
    decision: Decision
    fingerprint: str


def route_order(project: Project, order: Order, options: Options = Options()) -> Routed:
    repository = project.repository
    if order.request:
        head = repository.resolve("HEAD") or repository.empty_tree
        request = replace(order.request, files=tuple(dict.fromkeys(_paths(order.request, order.directory, project))))
        work = Work(repository.root, Change(head, head, (), ()), request, order.overrides)
    else:
        work = Work(repository.root, select_change(repository, order.selection), None, order.overrides)
    return route_work(project, work, options)


def route_work(project: Project, work: Work, options: Options, *context: object) -> Routed:
    flags = (options.backend, options.fix, options.strict)  # A person may take over what ran unattended.
    fingerprint = work.fingerprint(project.configuration.digest, flags, __version__, workflow_run(), *context)
    return Routed(work, decide(work, project.configuration, fingerprint), fingerprint)


def workflow_run() -> str | None:
    return next((os.environ[name] for name in _WORKFLOW_RUN if os.environ.get(name)), None)


def _paths(request: Request, directory: Path, project: Project) -> Iterator[str]:
    """The request's paths, from the repository's root. They need not exist."""
    root = project.repository.root
    for word in [*request.files, *marked_words(request.text)]:
        if word in request.files or looks_like_a_path(word) or os.path.lexists(directory / word):
            path = Path(os.path.realpath(directory / os.path.expanduser(word)))
            if path.is_relative_to(root):
                if path != root and word not in project.configuration.agent_names:
                    yield path.relative_to(root).as_posix() + ("/" if os.path.isdir(path) else "")
            elif word in request.files:
                raise InvalidInputError(f"{word} is outside {root.name}. Run this in the repository that has it.")
