"""The settings of the checks that judge a change. The change can tighten them, and cannot loosen them."""

from functools import lru_cache

from msgspec import Struct

from orch_ci.config.files import SourceFile, prefix_of
from orch_ci.config.globs import Globs
from orch_ci.config.loading import read_configuration
from orch_ci.config.models.settings import Settings
from orch_ci.engine.committed_layers import committed_layers
from orch_ci.engine.project import Project
from orch_ci.git.repository import Repository
from orch_ci.outcomes import Finding

BASE_HOLDS = "a change cannot loosen its own checks, so the base's settings hold until it is merged"

_LEVELS = ("ignore", "warn", "fail")
_NAMES = ("orch-ci.yaml", "orch-ci.yml")


class CheckRules(Struct, frozen=True):
    """Several versions of the settings, of which the strictest holds."""

    versions: tuple[Settings, ...]  # The project's own come first.

    def level(self, rule: str) -> str:
        return max((each.checks[rule].level for each in self.versions), key=_LEVELS.index)

    def fails(self, finding: Finding) -> bool:
        """Return whether the finding fails its check. A low one never does, since the check is unsure of it."""
        return self.level(finding.rule) == "fail" and finding.severity != "low"

    def covers(self, rule: str, path: str) -> bool:
        checks = (each.checks[rule] for each in self.versions)
        return any(check.level != "ignore" and path not in Globs(check.exclude) for check in checks)

    def protects(self, path: str) -> bool:
        return any(path in Globs(each.protected_paths) for each in self.versions)

    def is_stricter_than_own(self, finding: Finding) -> bool:
        """Return whether the finding fails, although the project's own settings would let it pass."""
        own = CheckRules(self.versions[:1])
        is_excluded = finding.file and not own.covers(finding.rule, finding.file)
        return self.fails(finding) and bool(is_excluded or not own.fails(finding))


def check_rules(project: Project, base: str, head: str) -> CheckRules:
    return CheckRules((project.settings, *_committed_settings(project, base, head)))


def _committed_settings(project: Project, base: str, head: str) -> list[Settings]:
    repository = project.repository
    if not project.folder.is_relative_to(repository.root):
        return []
    folder = prefix_of(repository, project.folder)
    before, after = (_settings_file(repository, commit, folder) for commit in (base, head))
    # A file that git has never seen is no part of the change, and is its owner's business.
    if not (before or after) or (base == repository.empty_tree and not project.trusted):
        return []
    old, new = _settings_at(project, base, before), _settings_at(project, head, after)
    if project.trusted:  # The project's own are the base's already.
        return [new] if new != old else []
    return [old, new]


def _settings_at(project: Project, commit: str, own: SourceFile | None) -> Settings:
    files = committed_layers(project, commit, [own] if own else []).files
    return _settings_in(tuple(file for file in files if file.kind == "settings"))


def _settings_file(repository: Repository, commit: str, folder: str) -> SourceFile | None:
    for name in _NAMES:
        found = repository.objects.read(f"{commit}:{folder}{name}")
        if found and found.kind == "blob":
            return SourceFile("settings", _NAMES[-1], found.content)
    return None


@lru_cache
def _settings_in(files: tuple[SourceFile, ...]) -> Settings:
    return read_configuration(files)[0].settings
