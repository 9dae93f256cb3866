"""One of origin's branches, seen through a private repository that fetches only what is looked at.

The user's repository could not do this without becoming shallow and partial itself.
"""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from orch_ci.git.commits import delete_reference, set_reference
from orch_ci.git.objects import ObjectDatabase
from orch_ci.git.origin import Origin, OriginError
from orch_ci.git.repository import Repository
from orch_ci.git.trees import Trees
from orch_ci.values import replace

_TIP = "refs/heads/tip"
_MAX_PACKS = 300  # Each fetch adds one. It is cheaper to start again than to repack.
_CONNECTION_SETTINGS = (
    r"^(http|url|credential|ssh|protocol)\.|^core\.(sshcommand|askpass|gitproxy)$"
    r"|^remote\.origin\.(url|pushurl|proxy|proxyauthmethod|uploadpack|receivepack|vcs)$"
)
_TRANSFER = (("protocol.version", "2"), ("pack.useSparse", "true"))
# Set for fetches alone: any other command would then fetch what it misses by itself, one object at a time.
_PARTIAL = (("remote.origin.promisor", "true"), ("remote.origin.partialCloneFilter", "tree:0"))
_NOTHING_IN_COMMON = ("fetch.negotiationAlgorithm", "noop")  # Having a commit does not mean having its files.
_OBJECT_ONLY, _WITH_CONTENTS = "--filter=tree:0", "--filter=blob:limit=1g"


class Mirror:
    """The private repository. One process at a time may use it, between ``open`` and ``close``."""

    database: ObjectDatabase
    trees: Trees

    def __init__(self, repository: Repository, folder: Path, branch: str) -> None:
        self._user = repository
        self._folder = folder
        self._repository = replace(repository, git_dir=folder, common_dir=folder, index=folder / "index")
        self._reference = f"refs/heads/{branch}"
        self.tip: str | None = None

    def open(self, *, anew: bool = False) -> None:
        interrupted = any((self._folder / name).exists() for name in ("shallow.lock", f"{_TIP}.lock"))
        if anew or interrupted or len(list(self._folder.glob("objects/pack/*.pack"))) > _MAX_PACKS:
            self.discard()
        if not (self._folder / "objects").is_dir():
            self._user.init_compatible(self._folder, "--bare")
        self.database = ObjectDatabase(self._repository)
        self.trees = Trees(self.database)
        self.tip = self.database.resolve(_TIP)

    def close(self) -> None:
        self.database.close()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def fetch(self, *, whole: bool = False) -> None:
        """Fetch the branch's tip. A server that cannot filter sends its files too, which does no harm."""
        object_filter = _WITH_CONTENTS if whole else _OBJECT_ONLY
        try:
            self._origin(*_PARTIAL).fetch([f"+{self._reference}:{_TIP}"], "--depth=1", object_filter)
        except OriginError as error:
            if "couldn't find remote ref" not in error.reason:
                raise
            if self.tip:
                delete_reference(self._repository, _TIP)
        self.tip = self.database.resolve(_TIP)

    def fetch_paths(self, paths: Iterable[str], *, whole: Iterable[str] = ()) -> None:
        """Fetch the folders on the way to these paths, a level at a time, and all that is at those in ``whole``."""
        if not self.tip:
            return
        whole = set(whole)
        on_the_way = {path[: index + 1] for path in {*paths, *whole} for index, c in enumerate(path) if c == "/"}
        level, targets = {"": self.trees.root(self.tip)}, []
        while level:
            self._fetch_missing(level.values(), _OBJECT_ONLY)
            found = {
                folder + name: child
                for folder, tree in level.items()
                for name, child in self.trees.children(tree).items()
            }
            targets += [child for path, child in found.items() if path.rstrip("/") in whole]
            level = {path: child for path, child in found.items() if path in on_the_way}
        self._fetch_missing(targets, _WITH_CONTENTS)

    def push(self, commit: str, *, replace: bool = False) -> None:
        """Push the commit. This fails if the branch has moved since it was fetched, even with ``replace``."""
        lease = [f"--force-with-lease={self._reference}:{self.tip}"] if replace else []
        self._origin().push([f"{commit}:{self._reference}"], "--no-thin", *lease)
        set_reference(self._repository, _TIP, commit)
        self.tip = commit

    def _fetch_missing(self, wanted: Iterable[str], object_filter: str) -> None:
        if missing := sorted({each for each in wanted if not self.database.has(each)}):
            self._origin(*_PARTIAL, _NOTHING_IN_COMMON).fetch(missing, object_filter)

    def _origin(self, *more: tuple[str, str]) -> Origin:
        settings = [*self._connection, *self._user.token_setting(), *_TRANSFER, *more]
        return Origin(self._repository, settings)

    @property
    def _connection(self) -> list[tuple[str, str]]:
        """Return the user's local git settings for reaching origin, such as the token of a CI job's checkout."""
        if not Origin(self._user).exists:
            raise OriginError("this repository has no remote of that name")
        own = (each for each in self._user.settings if each.scope in ("local", "worktree"))
        return [(each.name, each.value) for each in own if re.search(_CONNECTION_SETTINGS, each.name)]
