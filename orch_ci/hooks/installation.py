"""Install our hooks, by way of the hook manager if there is one; take them out; and tell which of them git runs."""

import os
from pathlib import Path

from msgspec import Struct

from orch_ci.config.files import label
from orch_ci.errors import UnavailableError
from orch_ci.git.hooks import hooks_folder
from orch_ci.git.repository import Repository
from orch_ci.hooks.managers.detection import find_manager
from orch_ci.hooks.managers.joining import join, leave, run_installer
from orch_ci.hooks.managers.manager import HookManager, calls_us
from orch_ci.hooks.own_scripts import HOOKS, own_script, remove_scripts, write_script, write_scripts
from orch_ci.values import replace

_OWN_FOLDER = "To give this repository its own in their place, first run: git config core.hooksPath .git/hooks"
_FRAMEWORK_IDS = {"pre-commit": b"orch-ci-validate", "commit-msg": b"orch-ci-route", "pre-push": b"orch-ci-check"}


class Installed(Struct, frozen=True):
    """What ``hook install`` and ``hook uninstall`` print. The lists hold paths."""

    written: tuple[str, ...] = ()
    chained: tuple[str, ...] = ()  # Hooks that were there, and now run before ours.
    removed: tuple[str, ...] = ()
    restored: tuple[str, ...] = ()
    manager: str | None = None
    next_step: str | None = None  # What is left to do before git goes by this.


def install_hooks(repository: Repository, *, everywhere: bool = False) -> Installed:
    """Install the hooks. Doing it again is harmless, and points them at this interpreter."""
    folder, manager = hooks_folder(repository), find_manager(repository)
    if folder.exists() and not folder.is_dir():
        raise UnavailableError(f"Hooks are off: core.hooksPath is {folder}. Run git config --unset core.hooksPath.")
    if everywhere and not _is_shared(repository, folder):
        raise UnavailableError(f"The hooks in {label(folder)} are this repository's alone. Leave out --global.")
    if manager and not everywhere:
        installed = _join(repository, manager)
    elif _is_shared(repository, folder) and not everywhere:
        raise UnavailableError(
            f"Git takes its hooks from {folder}, which other repositories may share. "
            "To install there, run: orch-ci hook install --global. "
            f"{_OWN_FOLDER}"
        )
    else:
        written, chained = write_scripts(folder)
        installed = Installed(written=_labels(written), chained=_labels(chained))
    write_script(_launcher(repository), "launcher.sh.j2")
    if (repository.root / ".gitmodules").exists() and not (everywhere or installed.next_step):
        return replace(installed, next_step="A submodule has hooks of its own. Run orch-ci hook install in each.")
    return installed


def uninstall_hooks(repository: Repository, *, everywhere: bool = False) -> Installed:
    """Remove our hooks, and put back those that they displaced. Nobody else's hook is deleted."""
    folder, manager = hooks_folder(repository), find_manager(repository)
    result = Installed()
    if everywhere or not _is_shared(repository, folder):
        removed, restored = remove_scripts(folder)
        result = Installed(removed=_labels(removed), restored=_labels(restored))
    elif any(own_script(folder, name) for name in HOOKS):
        result = Installed(
            next_step=f"Other repositories may share the hooks in {folder}. To remove them, add --global."
        )
    if manager and not everywhere and (changed := leave(manager, HOOKS)):
        result = replace(
            result,
            removed=result.removed + _labels([file for file in changed if not file.exists()]),
            restored=result.restored + _labels([file for file in changed if file.exists()]),
            manager=manager.name,
        )
        _update_git(repository, manager)
        if any(calls_us(folder / name, name) and not manager.calls_us(name) for name in HOOKS):
            result = replace(result, next_step=manager.next_step)
    _launcher(repository).unlink(missing_ok=True)
    return result


def running_hooks(repository: Repository, manager: HookManager | None) -> list[str]:
    """Return those of our hooks that git would run now."""
    folder = hooks_folder(repository)
    running = []
    for name in HOOKS:
        script = folder / name
        if not (script.is_file() and os.access(script, os.X_OK)):
            continue
        by_manager = manager and manager.calls_us(name) and manager.passes_on(script)
        if by_manager or own_script(folder, name) or calls_us(script, name):
            running.append(name)
    return running


def hooks_of_framework(repository: Repository) -> dict[str, bool]:
    """Map each hook of ours that the configuration of pre-commit or prek names to whether git runs that tool."""
    file, folder = repository.root / ".pre-commit-config.yaml", hooks_folder(repository)
    named = file.read_bytes() if file.is_file() else b""
    scripts = [folder / name for name, hook_id in _FRAMEWORK_IDS.items() if hook_id in named]
    return {script.name: script.is_file() and b"--hook-type" in script.read_bytes() for script in scripts}


def how_to_start(repository: Repository, manager: HookManager) -> str:
    """Say what makes git call the manager. Its installer writes to a folder that a global hooksPath overrules."""
    folder = hooks_folder(repository)
    if not (manager.installer and _is_shared(repository, folder)):
        return manager.next_step
    return f"Git takes its hooks from {folder}, so {manager.name} is not called. {_OWN_FOLDER}. {manager.next_step}"


def were_installed(repository: Repository) -> bool:
    """Tell whether ``hook install`` was run in this clone, and not undone."""
    return _launcher(repository).exists()


def _join(repository: Repository, manager: HookManager) -> Installed:
    folder = hooks_folder(repository)
    removed: list[Path] = []
    restored: list[Path] = []
    if not _is_shared(repository, folder):  # Scripts of our own would now run twice, or be committed.
        removed, restored = remove_scripts(folder)
    written = join(manager, HOOKS)
    _update_git(repository, manager)
    return Installed(
        written=_labels(written),
        removed=_labels([file for file in removed if file not in written]),
        restored=_labels(restored),
        manager=manager.name,
        next_step=None if len(running_hooks(repository, manager)) == len(HOOKS) else how_to_start(repository, manager),
    )


def _update_git(repository: Repository, manager: HookManager) -> None:
    folder = hooks_folder(repository)
    if not _is_shared(repository, folder):
        run_installer(manager, folder)


def _is_shared(repository: Repository, folder: Path) -> bool:
    return not (folder.is_relative_to(repository.root) or folder.is_relative_to(repository.common_dir))


def _launcher(repository: Repository) -> Path:
    """Return the place where the line in a manager's configuration looks for orch-ci, after PATH."""
    return repository.own_folder / "bin/orch-ci"


def _labels(paths: list[Path]) -> tuple[str, ...]:
    return tuple(map(label, paths))
