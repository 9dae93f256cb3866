"""Route many commits, each as a change of its own. ``classify`` prints the results."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from orch_ci.config.expressions import names_in
from orch_ci.config.models.configuration import Configuration
from orch_ci.config.models.table import UNKNOWN
from orch_ci.engine.intake.reviewers import reviewers_of
from orch_ci.git.change import Change, Commit, commits_with_diffs
from orch_ci.git.repository import Repository
from orch_ci.routing import directives
from orch_ci.routing.classifier import Classification, Classifier
from orch_ci.routing.depth import depth_of, with_depth
from orch_ci.routing.inert.files import FileJudge
from orch_ci.routing.path_kinds import runs
from orch_ci.routing.risk import Assessment, assess
from orch_ci.routing.route import RouteDecision
from orch_ci.routing.router import decide
from orch_ci.routing.work import Work
from orch_ci.values import replace

_COMMITS_AT_ONCE = 50  # Each may hold a diff of some megabytes.


class RoutedCommit(Struct, frozen=True, omit_defaults=True):
    """A line of ``orch-ci classify``."""

    commit_type: str | None
    confidence: float  # In the commit type.
    task_type: str
    types: tuple[str, ...]
    pipeline: str | None
    risk: float
    reviewers: tuple[str, ...]
    sha: str = ""


class BulkRouter:
    """Gives each commit the route that ``route --commit`` would. Keep it between batches, since it caches much."""

    def __init__(self, configuration: Configuration, repository: Repository | None = None) -> None:
        self._configuration, self._repository = configuration, repository
        self._classifier = Classifier(configuration.table, configuration.model)
        read_blob = repository.blob if repository else None
        self._judge = FileJudge(configuration.table, configuration.settings.protected_paths, read_blob)
        stages = (stage for pipeline in configuration.own_pipelines.values() for stage in pipeline.stages)
        self._tested_names = {name for stage in stages for name in names_in(stage.condition or "true")}
        self._decisions: dict[object, RouteDecision] = {}
        self._reviewers: dict[object, tuple[str, ...]] = {}

    def history(self, ids: Sequence[bytes]) -> Iterator[tuple[Commit, RoutedCommit]]:
        """Yield each of these commits, which ``list_log`` lists, with its diff and its route."""
        assert self._repository
        commits = commits_with_diffs(self._repository, b"".join(ids))
        while batch := list(islice(commits, _COMMITS_AT_ONCE)):
            yield from zip(batch, self.route(batch), strict=True)

    def route(self, commits: Sequence[Commit]) -> list[RoutedCommit]:
        return list(map(self._route, commits, self._classifier.each(commits)))

    def _route(self, commit: Commit, found: Classification) -> RoutedCommit:
        """Run the router only for the first of the commits that agree in everything that it looks at."""
        commit, asked = self._with_directives(commit)
        types = tuple(dict.fromkeys([each.type for each in found.evidence if not each.lost]))
        has_code = any(self._judge.kind_of(file.path) == "code" for file in commit.files)
        has_program = self._classifier.declared_type("docs") in types and any(map(runs, commit.files))
        key = (types, found.breaking, asked, has_code, has_program, bool(commit.files))
        if key not in self._decisions:
            self._decisions[key] = decide(_work(commit), self._configuration, "", self._classifier)
        decision = self._decisions[key]
        risk, reviewers = self._review(commit, key, assess(self._judge, commit.files, commit.diff))
        route = decision.route
        confidence = found.guesses[0].confidence if found.guesses else float(bool(found.commit_type))
        shown = tuple([name for name in route.types if name != UNKNOWN])
        return RoutedCommit(
            found.commit_type, confidence, route.task_type, shown, route.pipeline, risk, reviewers, commit.sha
        )

    def _review(self, commit: Commit, key: object, assessment: Assessment) -> tuple[float, tuple[str, ...]]:
        decision, configuration = self._decisions[key], self._configuration
        risk = assessment.risk(has_own_reviewer=bool(decision.demands.always_include))
        depth = depth_of(assessment, risk, configuration.settings.review)
        # These differ in nearly every commit, so they are part of the key only if a stage's condition reads them.
        tested_risk = risk if "risk" in self._tested_names else None
        tested_paths = commit.paths if "touched" in self._tested_names else None
        key = (key, depth, bool(assessment.inert_as), tested_risk, tested_paths)
        if key not in self._reviewers:
            decision = with_depth(decision, assessment, configuration.settings.review, configuration.table)
            self._reviewers[key] = reviewers_of(_work(commit), decision, configuration)
        return risk, self._reviewers[key]

    def _with_directives(self, commit: Commit) -> tuple[Commit, directives.Directives | None]:
        configuration = self._configuration
        if not directives.may_have_any(commit.message, configuration.agent_names):
            return commit, None
        message = without_unknown_pipeline(commit.message, configuration)
        asked = directives.in_messages([message], configuration.pipeline_names, configuration.agent_names)
        return replace(commit, message=message), asked


def without_unknown_pipeline(message: str, configuration: Configuration) -> str:
    """Drop a directive for a pipeline that does not exist. It stops one run, but must not stop a whole history."""
    pipelines = configuration.pipeline_names
    asked = directives.in_messages([message], pipelines, configuration.agent_names)
    if asked.pipeline and asked.pipeline.lower() not in map(str.lower, pipelines):
        return directives.without_pipelines(message)
    return message


def _work(commit: Commit) -> Work:
    return Work(Path(), Change("", commit.sha, (commit,), commit.files), diff=commit.diff)
