"""The store that keeps the record as commits on an orphan branch."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from orch_ci.git.commits import BranchMover, expire_reflog, require_unused
from orch_ci.git.objects import ObjectDatabase
from orch_ci.git.repository import Repository
from orch_ci.git.trees import Trees
from orch_ci.store.layout import BRANCH
from orch_ci.store.protocol import cannot_write
from orch_ci.store.tree import Edits, Tree, TreeStore

FETCHED = f"refs/remotes/origin/{BRANCH}"
_LOCAL = f"refs/heads/{BRANCH}"


class CommitTree(Tree):
    def __init__(self, trees: Trees, commit: str | None) -> None:
        self.trees, self.commit = trees, commit

    def text(self, path: str) -> str | None:
        content = self.trees.read(self.trees.root(self.commit), path) if self.commit else None
        return None if content is None else content.decode(errors="replace")

    def names(self, folder: str) -> list[str]:
        return list(self.children(folder))

    def children(self, folder: str) -> dict[str, str]:
        """Return the git id of each entry in the folder, by name."""
        return self.trees.children(self.trees.root(self.commit), folder) if self.commit else {}

    def edited(self, edits: Edits, summary: str, *, with_history: bool = True) -> str:
        """Return a new commit with these edits. No branch is moved to it."""
        files = {path: None if text is None else text.encode() for path, text in edits.items()}
        try:
            return self.trees.commit(self.commit, files, summary, orphan=not with_history)
        except OSError as error:
            raise cannot_write(error) from None


class GitStore(TreeStore):
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._database = ObjectDatabase(repository)
        self._trees = Trees(self._database)
        self._branch = BranchMover(repository, BRANCH)
        self._writable = False

    def forget_history(self) -> None:
        if self._tree(self._database.resolve(_LOCAL)).commit:
            self._change(lambda _: {}, "Start the history anew", with_history=False)
            expire_reflog(self._repository, _LOCAL)

    def close(self) -> None:
        self._branch.close()
        self._database.close()

    def _reading(self) -> AbstractContextManager[Tree]:
        return nullcontext(self._tree(self._database.resolve(_LOCAL)))

    def _change(self, plan: Callable[[Tree], Edits], summary: str, *, with_history: bool = True) -> None:
        if not self._writable:
            require_unused(self._repository, BRANCH)
            self._writable = True
        while True:  # Each lost race is another writer's progress, so this ends.
            local = self._database.resolve(_LOCAL)
            tree = self._tree(local)
            commit = tree.edited(plan(tree), summary, with_history=with_history)
            if self._branch.move(commit, local):
                return

    def _tree(self, local: str | None) -> CommitTree:
        """Return the local branch's tree, or that of origin's branch, which is all that a fresh clone has."""
        return CommitTree(self._trees, local or self._database.resolve(FETCHED))
