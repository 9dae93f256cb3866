"""Find submodules and other nested repositories, and the changes inside them."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from orch_ci.errors import UnavailableError
from orch_ci.git.change import SUBMODULE, Change, read_change
from orch_ci.git.history import fetch_commit, fork_point, require_commit
from orch_ci.git.origin import Origin, OriginError
from orch_ci.git.repository import Repository
from orch_ci.system.files import locked
from orch_ci.values import replace


def enclosing_root(path: Path) -> Path | None:
    """Return the root of the nearest checkout around the path, which need not exist."""
    return next(filter(is_checkout, (path, *path.parents)), None)


def is_checkout(folder: Path) -> bool:
    """Tell whether the folder has a real ``.git``: a file, or a folder that is not empty as sandboxes leave it."""
    return os.path.isfile(folder / ".git") or os.path.lexists(folder / ".git/HEAD")


def tracks(root: Path, path: Path) -> bool:
    """Tell whether this repository tracks files at the path. A submodule's entry does not count."""
    entries = Repository.find(root).text("ls-files", "--stage", "-z", "--", f":(literal){path.relative_to(root)}")
    return any(not entry.startswith(SUBMODULE) for entry in entries.split("\0")[:-1])


def moved_submodules(repository: Repository, change: Change) -> Iterator[tuple[Repository, Change]]:
    """Yield each checked-out submodule that the change moves forward, with the commits that it gains."""
    for file in change.files:
        if file.mode == file.old_mode == SUBMODULE and is_checkout(repository.root / file.path):
            submodule = Repository.find(repository.root / file.path)
            old, new = (require_commit(submodule, commit) for commit in (file.old_blob, file.blob))
            if (base := fork_point(submodule, new, old)) != new:
                inner = read_change(submodule, base, new)
                yield submodule, inner
                yield from moved_submodules(submodule, inner)


def submodule_holding(repository: Repository, commit: str, folder: Path) -> tuple[Repository, str] | None:
    """Return the commit's checked-out submodule that is the folder or holds it, and the commit that it is pinned at."""
    inside = folder.relative_to(repository.root)
    for part in [inside, *inside.parents][:-1]:
        entry = repository.text("ls-tree", commit, "--", part.as_posix()).split()
        if entry[1:2] == ["commit"] and is_checkout(repository.root / part):
            submodule = Repository.find(repository.root / part)
            return submodule, fetch_commit(submodule, entry[2])
    return None


def pin_of(repository: Repository, commit: str, root: Path) -> str | None:
    """Return the commit at which this one pins the submodule in ``root``, however deeply that is nested."""
    if not root.is_relative_to(repository.root):
        return None
    holder = submodule_holding(repository, fetch_commit(repository, commit), root)
    if not holder:
        return None
    submodule, pin = holder
    return pin if submodule.root == root else pin_of(submodule, pin, root)


def repository_with_pin(parent: Repository, commit: str, path: str, pin: str) -> Repository | None:
    """Return a repository that has the submodule's pinned commit. One of our own fetches it if the user's lacks it.

    None if git itself would leave the folder empty. Raises ``UnavailableError`` if the commit cannot be fetched.
    """
    declared = (parent.ask("config", "-z", "--blob", f"{commit}:.gitmodules", "--list") or "").split("\0")
    settings = {key: value for key, _, value in (row.partition("\n") for row in declared)}
    section = next((key[:-5] for key, value in settings.items() if key.endswith(".path") and value == path), None)
    folder = parent.root / path
    if is_checkout(folder) and (checkout := Repository.find(folder)).resolve(pin):
        return checkout
    if not section or (parent.ask("config", f"{section}.update") or settings.get(f"{section}.update")) == "none":
        return None
    modules = parent.git_dir / "modules"
    stored = (modules / section.removeprefix("submodule.")).resolve()
    if stored.is_relative_to(modules) and (stored / "HEAD").is_file() and _bare(stored, parent).resolve(pin):
        return _bare(stored, parent)
    approved = parent.ask("config", f"{section}.url")
    url = approved or _absolute_url(parent, settings.get(f"{section}.url", ""))
    try:
        return _fetched(parent, url, pin, is_approved=bool(approved))
    except OriginError as error:
        raise UnavailableError(
            f"The submodule {path} cannot be had at {pin[:7]}: {error.reason}. Push that commit, or check it out here; "
            f"if no command needs it, run git config {section}.update none."
        ) from None


def _bare(git_dir: Path, parent: Repository) -> Repository:
    return replace(parent, root=git_dir, git_dir=git_dir, common_dir=git_dir, index=git_dir / "index")


def _absolute_url(parent: Repository, url: str) -> str:
    """Resolve ``../lib.git`` as git does: against the parent's origin, or else its folder."""
    base = (parent.remotes.get("origin") or str(parent.root)).rstrip("/") + "/"
    if not url.startswith(("./", "../")):
        return url
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = re.sub(r"[^/:]*/$", "", base)
    return base + url


def _fetched(parent: Repository, url: str, pin: str, *, is_approved: bool) -> Repository:
    cache = _bare(parent.own_folder / "modules" / hashlib.sha256(url.encode()).hexdigest()[:16], parent)
    cache.root.mkdir(parents=True, exist_ok=True)
    with locked(cache.root, lambda: None):
        if not (cache.root / "HEAD").exists():
            parent.init_compatible(cache.root, "--bare")
            cache.git("config", "--", "remote.origin.url", url)
        if not cache.resolve(pin):
            # An address that only the change names may not be a local path, unless the user's git allows those.
            may_read_files = is_approved or parent.ask("config", "protocol.file.allow") == "always"
            origin = Origin(cache, [("protocol.file.allow", "always" if may_read_files else "never")])
            with suppress(OriginError):  # Some servers give only what a branch or a tag names.
                origin.fetch([f"{pin}:refs/pins/{pin}"])
            if not cache.resolve(pin):
                origin.fetch(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
    if not cache.resolve(pin):
        raise OriginError("its remote does not have that commit")
    return cache
