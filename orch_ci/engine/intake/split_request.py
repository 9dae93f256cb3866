"""Split a request among the repositories that own the paths in it."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from orch_ci.engine.workspace import Workspace
from orch_ci.errors import InvalidInputError, UnclearOwnerError
from orch_ci.git.submodules import enclosing_root, tracks
from orch_ci.routing.request import Request, looks_like_a_path, marked_words
from orch_ci.values import replace
from orch_ci.wording import series

Choose = Callable[[str, Sequence[str]], str]


def split_request(request: Request, workspace: Workspace, choose: Choose | None) -> dict[Path, Request]:
    """Return a request for each repository, with the same text but only the paths that it owns."""
    owned: dict[Path, list[str]] = {}
    text = request.text
    for word in dict.fromkeys([*request.files, *marked_words(request.text)]):
        candidates = _possible_owners(word, workspace, is_explicit=word in request.files)
        if not candidates:
            continue
        root = _pick_owner(f"'{word}'", list(candidates), workspace, choose)
        path, relative = candidates[root], ""
        if path != root:
            relative = path.relative_to(root).as_posix() + ("/" if os.path.isdir(path) else "")
        owned.setdefault(root, []).append(relative)
        if word.startswith(("/", "~")):  # It would mean nothing on another machine, and lead an agent to the checkout.
            text = text.replace(word, f"{root.name}/{relative}" if root != workspace.home else relative or ".")
    owned = owned or {_pick_owner("The request names no path, so it", workspace.roots, workspace, choose): []}
    requests = {}
    for root, paths in sorted(owned.items()):
        files, constraints = tuple(dict.fromkeys(filter(None, paths))), request.constraints
        if len(owned) > 1:
            constraints += (f"Do only the part that belongs in the repository {root.name}, which is your workspace.",)
        requests[root] = replace(request, text=text, files=files, constraints=constraints)
    return requests


def _possible_owners(word: str, workspace: Workspace, *, is_explicit: bool) -> dict[Path, Path]:
    """Map each repository that could own the word to the path that it would be there. A non-path maps to none."""
    if "\0" in word:
        return {}
    path = Path(os.path.realpath(workspace.directory / os.path.expanduser(word)))
    is_path = is_explicit or looks_like_a_path(word)
    if root := enclosing_root(path):
        # A quoted word that happens to be "." or "..", or the name of a role, is not about a folder.
        if not (is_path or (os.path.lexists(path) and word.strip("./~"))):
            return {}
        outer = enclosing_root(root.parent)
        return dict.fromkeys([root, outer] if outer and tracks(outer, path) else [root], path)
    if workspace.home or not path.is_relative_to(workspace.directory):
        if is_explicit:
            raise InvalidInputError(f"{word} is in no git repository. Check the path.")
        return {}
    # From a folder of repositories, a path may be written as from inside one of them.
    inside = {root: root / path.relative_to(workspace.directory) for root in workspace.roots}
    existing = {root: path for root, path in inside.items() if os.path.lexists(path)}
    if existing or not (is_explicit or (is_path and "/" in word)):
        return existing
    return {root: path for root, path in inside.items() if os.path.isdir(path.parent)} or inside


def _pick_owner(subject: str, candidates: Sequence[Path], workspace: Workspace, choose: Choose | None) -> Path:
    """Return the only candidate, or else ask the person. It never guesses."""
    if len(candidates) == 1:
        return candidates[0]
    by_name = {workspace.name_of(root): root for root in candidates}
    question = f"{subject} could belong to {series(by_name, 'or')}."
    if not choose:
        raise UnclearOwnerError(
            f"{question} Start the path with its repository's folder, or run orch-ci -C in the one."
        )
    return by_name[choose(question, list(by_name))]
