"""What git is about to push when it runs the pre-push hook."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from orch_ci.errors import InvalidInputError
from orch_ci.git.change import Change, commits_of, files_between
from orch_ci.git.history import fetched_tips, newest_of
from orch_ci.git.repository import Repository
from orch_ci.system.process_table import ancestors

_TAKE_A_VALUE = ("-o", "--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules")
_REFS_BY_FLAG = {"--all": "refs/heads/*", "--branches": "refs/heads/*", "--tags": "refs/tags/*", "--mirror": "refs/*"}


class Push(Struct, frozen=True):
    """One branch or tag on its way to a remote."""

    local: str
    name: str  # On the remote.
    remote_tip: str = ""


def read_pushes(given: bytes) -> list[Push]:
    """Parse a pre-push hook's input. It is split as bytes, since a name may hold what Unicode calls white space."""
    # The first field is what the user typed, and may hold plain spaces too.
    rows = [line.rsplit(maxsplit=3) for line in given.splitlines() if line.strip()]
    if any(len(row) != 4 for row in rows):
        raise InvalidInputError("The pre-push hook's input is not what git gives it. Pass git's on unchanged.")
    return [Push(*map(os.fsdecode, row[1:])) for row in rows if row[1].strip(b"0")]


def pushes_on_command_line(repository: Repository, remote: str) -> list[Push]:
    """Read the pushes from the ``git push`` that started us. pre-commit and prek keep all but one from a hook."""
    command = next((each for each in ancestors() if Path(each[0]).stem == "git"), [])
    if "push" not in command:
        return []
    pushes = []
    for refspec in _refspecs(repository, remote, command[command.index("push") + 1 :]):
        source, _, name = refspec.removeprefix("+").partition(":")
        if "*" in source:
            refs = _names(repository, "for-each-ref", "--format=%(refname)", source.removesuffix("/*"))
            pushes += [Push(ref, ref) for ref in refs]
        elif source:
            pushes.append(Push(source, name or source))
    return pushes


def _refspecs(repository: Repository, remote: str, arguments: Sequence[str]) -> list[str]:
    words = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if word and not word.startswith("-") and before not in _TAKE_A_VALUE
    ]
    refspecs = words[1:] + [refs for flag, refs in _REFS_BY_FLAG.items() if flag in arguments]
    refspecs = refspecs or repository.values_of(f"remote.{remote}.push")
    is_matching = not refspecs and repository.ask("config", "push.default") == "matching"
    if is_matching or ":" in refspecs or "+:" in refspecs:  # The branches that both sides have.
        theirs = _names(repository, "for-each-ref", "--format=%(refname:lstrip=3)", f"refs/remotes/{remote}")
        refspecs += [f"refs/heads/{name}" for name in theirs]
    return refspecs


def _names(repository: Repository, *args: str) -> list[str]:
    """Return the references that git lists, in a form that it takes back even if they are not UTF-8."""
    return list(map(os.fsdecode, repository.git(*args).splitlines()))


def tag_messages(repository: Repository, push: Push) -> dict[str, str]:
    """Return the message of each annotated tag that the push sends, by its id. A tag can name another tag."""
    messages, name = {}, push.local
    while (found := repository.objects.read(name)) and found.kind == "tag":
        headers, _, messages[found.id] = found.content.decode(errors="replace").partition("\n\n")
        name = headers.partition("\n")[0].removeprefix("object ")
    return messages


def outgoing_change(repository: Repository, push: Push, remote: str) -> tuple[Change, set[str]] | None:
    """Return the change that the remote lacks, and the paths that its commits touch, less what merges bring in.

    Commits that were fetched from another remote are other people's, and are left out.
    """
    head = repository.resolve(push.local)
    if not head:  # A tag can name a blob.
        return None
    named = remote in repository.remotes
    theirs = fetched_tips(repository, besides=remote) if named else set()
    if push.remote_tip.strip("0") and (tip := repository.resolve(push.remote_tip)):
        theirs.add(tip)
    new = (head, "--stdin", "--not", f"--remotes={remote}" if named else "--remotes", "--")
    excluded = "".join(f"^{each}\n" for each in theirs).encode()
    listed = repository.text("rev-list", "--boundary", "--topo-order", *new, stdin=excluded).split()
    shas = [sha for sha in listed if not sha.startswith("-")]
    if not shas:
        return None
    boundary = [sha[1:] for sha in listed if sha.startswith("-")]
    base = next(iter(newest_of(repository, boundary)), repository.empty_tree)
    # With -c, a merge shows what its author made of the conflicts, and nothing else.
    touching = ("diff-tree", "--stdin", "-r", "-c", "--root", "--no-renames", "--no-commit-id", "--name-only", "-z")
    paths = set(repository.text(*touching, stdin="\n".join([*shas, ""]).encode()).split("\0"))
    files = tuple(file for file in files_between(repository, base, head) if file.path in paths)
    oldest_first = repository.git("rev-list", "--no-merges", "--reverse", "--topo-order", *new, stdin=excluded)
    return Change(base, head, tuple(commits_of(repository, oldest_first)), files), paths
