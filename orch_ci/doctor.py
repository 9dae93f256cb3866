"""The checks of ``orch-ci doctor``: what is configured, found and missing. They start no agent and spend nothing."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from orch_ci.agents.backend import Backend
from orch_ci.agents.roles import RoleBackends
from orch_ci.config.detection.ecosystems import detect_ecosystem
from orch_ci.config.files import label
from orch_ci.engine.confinement import can_confine
from orch_ci.engine.project import Project
from orch_ci.engine.workspace import Workspace, open_workspace
from orch_ci.errors import BackendUnavailableError, InvalidConfigurationError, OrchError, UnavailableError
from orch_ci.git.origin import Origin
from orch_ci.git.repository import Repository, run_git
from orch_ci.hooks.installation import hooks_of_framework, how_to_start, running_hooks, were_installed
from orch_ci.hooks.managers.detection import find_manager
from orch_ci.hooks.own_scripts import HOOKS
from orch_ci.system.sandbox_launcher import SCOPES_SINCE, SOCKETS_SINCE, landlock_version
from orch_ci.values import replace
from orch_ci.wording import count, series

State = Literal["ok", "off", "warning", "missing", "invalid"]
_OLDEST_GIT = (2, 32)
_SHELL_BUILTINS = ("case", "cd", "command", "eval", "exec", "exit", "export", "for", "if", "set", "source", "while")
_BUILDER = "senior-dev"  # A role that every request needs, and that edits.


class Item(Struct, frozen=True):
    name: str
    state: State
    detail: str
    next_step: str | None = None
    repository: str | None = None  # In a folder of repositories, the one that this is about.


class Diagnosis(Struct, frozen=True):
    items: tuple[Item, ...]

    @property
    def exit_code(self) -> int:
        states = {item.state for item in self.items}
        if "invalid" in states:
            return InvalidConfigurationError.exit_code
        return UnavailableError.exit_code if "missing" in states else 0


def diagnose(directory: Path, config: Path | None) -> Diagnosis:
    items = []
    try:
        items.append(_git(directory))
        with open_workspace(directory, config, to_read=True) as workspace:
            for root in workspace.roots:
                name = None if workspace.home else workspace.name_of(root)
                items += [replace(item, repository=name) for item in _repository(workspace, root)]
    except UnavailableError as error:
        items.append(_error_item("repository" if items else "git", "missing", error))
    return Diagnosis(tuple(items))


def _repository(workspace: Workspace, root: Path) -> Iterator[Item]:
    try:
        project = workspace.project(root)
        yield from (_history(project.repository), _configuration(project), _tests(project), _record(project))
        yield from (_hooks(project.repository), _workflow(root), _sandbox(project), *_agents(project))
    except UnavailableError as error:
        yield _error_item("repository", "missing", error)


def _error_item(name: str, state: State, error: OrchError) -> Item:
    if isinstance(error, BackendUnavailableError):
        return Item(name, state, error.problem, error.next_step)
    return Item(name, state, str(error))  # Its message ends with the next step.


def _git(directory: Path) -> Item:
    version = run_git("version", cwd=directory).decode(errors="replace").removeprefix("git version").strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise UnavailableError(f"{version} is too old. Install git {'.'.join(map(str, _OLDEST_GIT))} or later.")
    return Item("git", "ok", version)


def _history(repository: Repository) -> Item:
    if not repository.resolve("HEAD"):
        return Item("repository", "warning", "it has no commit yet", "Make one, or use orch-ci run --staged.")
    shallow = "; shallow, and deepened as a change needs" if repository.shallow_commits() else ""
    return Item("repository", "ok", f"{repository.root.name}, on {repository.current_branch or 'no branch'}{shallow}")


def _configuration(project: Project) -> Item:
    validation = project.validation
    if validation.problems:
        faults = validation.errors or validation.problems
        detail = f"{count(len(faults), faults[0].severity)}, from {faults[0].file}:{faults[0].line}"
        return Item("configuration", "warning" if validation.ok else "invalid", detail, "Run orch-ci validate.")
    if not validation.files:
        return Item("configuration", "off", "none, so the defaults serve", "Run orch-ci init to write some.")
    return Item("configuration", "ok", f"{count(len(validation.files), 'file')} in {label(project.folder)}")


def _tests(project: Project) -> Item:
    tests = [commands.test for commands in project.settings.all_commands if commands.test]
    if tests:
        command = tests[0]
        # A setup may install what the tests need, so then it is its own program that must be there.
        if program := _missing_program(project.settings.commands.setup or command, project.repository.root):
            detail = f"{command}; {program} is not installed"
            return Item("tests", "warning", detail, "Install it, or edit orch-ci.yml.")
        return Item("tests", "ok", f"{command}, and {len(tests) - 1} more in packages" if tests[1:] else command)
    ecosystem = detect_ecosystem(project.repository.root)
    detected = ecosystem.commands.get("test") if ecosystem else None
    likely = f"; it is likely to be: {detected}" if detected else "."
    return Item("tests", "warning", "no command, so none are run", f"Set commands.test in orch-ci.yml{likely}")


def _missing_program(command: str, root: Path) -> str | None:
    """Return the program that the command starts with, if that is a plain name and is not installed."""
    named = re.match(r"\s*(\w[\w.+-]*)(?!\S)", command)
    if not named or named[1] in _SHELL_BUILTINS or shutil.which(named[1]) or (root / ".venv/bin" / named[1]).exists():
        return None
    return named[1]


def _record(project: Project) -> Item:
    state = project.settings.state
    try:
        tasks = count(len(project.own_store.ids("task-")), "task")
    except OrchError as error:
        return _error_item("record", "missing", error)
    if state.push and not Origin(project.repository).exists:
        return Item("record", "missing", "state.push is on, and there is no origin", "Run git remote add origin URL.")
    return Item("record", "ok", f"{tasks} in the {state.store} store{', pushed to origin' if state.push else ''}")


def _hooks(repository: Repository) -> Item:
    manager, install = find_manager(repository), "Run orch-ci hook install."
    running = running_hooks(repository, manager)
    missing = [name for name in HOOKS if name not in running]
    if manager and all(map(manager.calls_us, HOOKS)):
        if missing:
            detail = f"named in {manager.name}, but git does not run {series(missing)}"
            return Item("hooks", "warning", detail, how_to_start(repository, manager))
        return Item("hooks", "ok", f"{series(running)}, through {manager.name}")
    if not missing:
        if manager:
            return Item("hooks", "warning", f"installed, but not in a form that {manager.name} keeps", install)
        return Item("hooks", "ok", series(running))
    if running or were_installed(repository):
        return Item("hooks", "warning", f"git no longer runs {series(missing)}", install)
    return _hooks_through_pre_commit(repository) or Item("hooks", "off", "not installed", install)


def _hooks_through_pre_commit(repository: Repository) -> Item | None:
    hooks = hooks_of_framework(repository)
    if not hooks:
        return None
    idle = [name for name, is_run in hooks.items() if not is_run]
    if idle:
        flags = " ".join(f"-t {name}" for name in idle)
        detail = f"named in .pre-commit-config.yaml, but git does not run {series(idle)}"
        return Item("hooks", "warning", detail, f"Run pre-commit install {flags}")
    return Item("hooks", "ok", f"{series(list(hooks))}, through .pre-commit-config.yaml")


def _workflow(root: Path) -> Item:
    files = [*sorted(root.glob(".github/workflows/*.y*ml")), root / ".gitlab-ci.yml"]
    if ours := [file.relative_to(root).as_posix() for file in files if _mentions_us(file)]:
        return Item("CI", "ok", series(ours))
    return Item("CI", "off", "no workflow names orch-ci", "Run orch-ci init --github.")


def _mentions_us(file: Path) -> bool:
    return file.is_file() and b"orch-ci" in file.read_bytes()


def _sandbox(project: Project) -> Item:
    if not project.settings.sandbox.enabled:
        return Item("sandbox", "off", "commands and agents can reach your keys and files", "Take out sandbox: off.")
    if not can_confine():
        detail = "this machine cannot confine, so commands and agents can reach your keys and files"
        return Item("sandbox", "warning", detail, "Run agents on Linux 5.19 or later, with Landlock on.")
    version = landlock_version()
    if version < SOCKETS_SINCE:
        signals = ", or stop them signalling other processes" if version < SCOPES_SINCE else ""
        detail = f"Landlock {version}, which cannot close sockets such as Docker's to agents{signals}"
        return Item("sandbox", "warning", detail, "Use Linux 7.1 or later, or a user who may not use Docker.")
    return Item("sandbox", "ok", f"Landlock {version}")


def _agents(project: Project) -> Iterator[Item]:
    settings = project.settings
    role_backends = RoleBackends(settings, project.repository.root)
    named = {name for names in settings.agents.values() for name in names}
    ready: dict[str, Backend] = {}
    for name in settings.backend_names:
        try:
            ready[name] = role_backends.backend(name)
        except UnavailableError as error:
            if name in named or name in settings.backends:
                yield _error_item(name, "warning", error)  # The roles' items say whether it is needed.
            elif name not in ("command", "openai"):  # These two cannot run without settings.
                yield _error_item(name, "off", error)
        else:
            yield Item(name, "ok", ready[name].describe())
    yield from _roles(role_backends, list(settings.agents), ready)


def _roles(role_backends: RoleBackends, roles: list[str], ready: dict[str, Backend]) -> Iterator[Item]:
    if "default" not in roles:
        example = next(iter(ready), "claude")
        detail = f"no back end plays {'the other roles' if roles else 'any role'}, so they review and edit nothing"
        yield Item("agents", "off", detail, f"Add to orch-ci.yml: agents: {{default: {example}}}")
    builder = _BUILDER if _BUILDER in roles else "default"
    for role in roles:
        name, usable = f"agents.{role}", [ready[each] for each in role_backends.names(role) if each in ready]
        order = ", then ".join(backend.name for backend in usable)
        if not usable:
            yield Item(name, "missing", "none of its back ends can run", "See above, or name another.")
        elif role == builder and not any(backend.edits for backend in usable):
            yield Item(name, "warning", f"{order} cannot edit files", f"Name one that can under agents.{_BUILDER}.")
        else:
            yield Item(name, "ok", order)
