"""What a CI job trusts. A pull request runs under the configuration of its base commit, not under its own."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from orch_ci.config.models.settings import Settings
from orch_ci.engine.backend_scripts import with_scripts
from orch_ci.errors import UnavailableError
from orch_ci.git.history import fetch_commit
from orch_ci.git.repository import Repository
from orch_ci.git.submodules import pin_of, submodule_holding
from orch_ci.git.worktree import export_files
from orch_ci.outcomes import Finding, Judgement
from orch_ci.system.ci_event import CiEvent
from orch_ci.system.temporary_folders import temporary_folder
from orch_ci.values import replace

_FOR_AGENTS = re.compile(r"(^|/)(\.(agents|claude|codex|cursor|gemini|opencode)(/|$)|(AGENTS|CLAUDE|GEMINI)\.md$)")


class CiPolicy(Struct, frozen=True):
    """The limits that a CI job puts on the settings."""

    ci_event: CiEvent | None = None
    without_agents: str = ""  # The reason why no agent may run, if there is one.
    draft: bool = False
    spent_usd: float | None = None  # What the other tasks of the same pull request or issue have cost.
    may_push: bool = True
    records_locally: bool = False  # The work comes from a fork, so its record must not reach a shared store.
    refusals: tuple[Judgement, ...] = ()  # Those that the bot's comment remembers.
    overridden: tuple[str, ...] = ()  # The diffs whose refusals a maintainer has overridden there.
    reviews: tuple[Judgement, ...] = ()  # Each reviewer's latest, from the same comment.
    dismissed: tuple[Finding, ...] = ()  # Those that writers have dismissed there.
    pinned_by_base: str | None = None  # For a submodule, the commit at which the pull request's base has it.

    @property
    def trusted_commit(self) -> str | None:
        if self.ci_event and self.ci_event.kind == "proposal":
            return self.ci_event.base
        return self.pinned_by_base

    def for_submodule(self, parent: Repository, root: Path) -> "CiPolicy":
        """Return the policy for a submodule, which has no part in the job's event, nor a token to push with."""
        base = self.trusted_commit
        pin = base and pin_of(parent, base, root)
        if base and not pin and root.is_relative_to(parent.root):  # It would obey rules that the change has chosen.
            raise UnavailableError(
                f"The base branch has no submodule at {root.relative_to(parent.root)}, so there are no trusted rules "
                "for it. Merge the base branch into this one."
            )
        return replace(self, ci_event=None, may_push=False, pinned_by_base=pin)

    def applied_to(self, settings: Settings) -> Settings:
        budget = settings.budget
        if self.spent_usd is not None:
            left = max(0.0, budget.max_cost_usd_per_pull_request - self.spent_usd)
            budget = replace(budget, max_cost_usd=min(budget.max_cost_usd, left))
        state = replace(settings.state, store="git") if self.records_locally else settings.state
        agents = {} if self.why_no_agents(settings) else settings.agents
        return replace(settings, budget=budget, state=state, agents=agents)

    def why_no_agents(self, settings: Settings) -> str:
        return self.without_agents or ("agents skip drafts" if self.draft and not settings.github.drafts else "")


@contextmanager
def trusted_copy(repository: Repository, commit: str, folder: Path) -> Iterator[Path]:
    """Yield a temporary root that holds the commit's configuration ``folder`` and its instructions for agents."""
    own = folder.relative_to(repository.root).as_posix() if folder.is_relative_to(repository.root) else None

    def wanted(path: str) -> bool:
        return own == "." or f"{path}/".startswith(f"{own}/") or bool(_FOR_AGENTS.search(path))

    with temporary_folder() as scratch:
        root = scratch / "rules"
        export_files(repository, fetch_commit(repository, commit), root, wanted)
        yield root


def add_trusted_folder(repository: Repository, commit: str, folder: Path, copy: Path) -> None:
    """Add one more of the commit's folders to the copy. In a submodule, it is as the commit pins it."""
    inside = folder.relative_to(repository.root)
    if holder := submodule_holding(repository, commit, folder):
        submodule, pin = holder
        add_trusted_folder(submodule, pin, folder, copy / submodule.root.relative_to(repository.root))
    else:
        export_files(repository, commit, copy, lambda path: Path(path).is_relative_to(inside))


def trusted_folder(folder: Path, repository: Repository, copy: Path | None) -> Path:
    """Return the configuration folder to read. One outside the repository is safe from a pull request as it is."""
    if copy and folder.is_relative_to(repository.root):
        return copy / folder.relative_to(repository.root)
    return folder


def with_trusted_programs(settings: Settings, repository: Repository, commit: str, copy: Path) -> Settings:
    """Point back ends that are scripts in the repository at a full copy of the commit, where their imports work."""
    whole = copy.with_name("programs")

    def trusted(part: str) -> str | None:
        path = posixpath.normpath(part)
        if not re.search("[./]", part) or repository.ask("cat-file", "-t", f"{commit}:{path}") != "blob":
            return None
        if not whole.exists():
            export_files(repository, commit, whole, lambda _: True)
        return str(whole / path)

    backends = {
        name: replace(backend, command=with_scripts(backend.command, trusted))
        for name, backend in settings.backends.items()
    }
    return replace(settings, backends=backends)
