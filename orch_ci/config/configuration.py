"""A repository's whole configuration: its own files over the defaults."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec

from orch_ci.bundled import DEFAULTS
from orch_ci.config.checks.conformance import hold_to_schema
from orch_ci.config.document import Document, read_document
from orch_ci.config.files import Kind, SourceFile, bundled_data
from orch_ci.config.models.commit_model import CommitModel, bundled_model, read_model
from orch_ci.config.models.pipeline import CODE_CHANGES, Pipeline, Stage, build_pipeline
from orch_ci.config.models.settings import Settings, build_settings
from orch_ci.config.models.skills import SkillRules, build_skill_rules, dispatch_matrix_alone
from orch_ci.config.models.table import Table, build_table, bundled_table
from orch_ci.config.problems import Problem, Validation
from orch_ci.system.text import as_written


@dataclass(frozen=True)
class Configuration:
    table: Table
    settings: Settings
    skills: SkillRules
    own_pipelines: Mapping[str, Pipeline]
    digest: str  # Of the data, so that comments and layout do not make a new task.
    own_roles: frozenset[str] = frozenset()  # Those that the repository has instructions for.
    own_model: CommitModel | None = None

    @property
    def model(self) -> CommitModel:
        return self.own_model or bundled_model()

    @cached_property
    def pipeline_names(self) -> list[str]:
        bundled = (path.stem for path in (DEFAULTS / "pipelines").iterdir())
        return sorted({*bundled, *self.own_pipelines, *(entry.id for entry in self.table.entrypoints)})

    def pipeline(self, name: str) -> Pipeline:
        if name in self.own_pipelines:
            return self.own_pipelines[name]
        for entry in self.table.entrypoints:
            if entry.id == name:
                return Pipeline((Stage(name, entry.description, agent=entry.agent, mode="agent"),))
        return bundled_pipeline(name)

    def agents_in(self, pipeline: str) -> list[str]:
        return [stage.agent for stage in self.pipeline(pipeline).stages if stage.agent]

    def checks_only(self, agent: str, *, is_request: bool) -> Pipeline:
        """What ``default_pipeline: null`` runs. The agent may advise on a request, or mend a change under ``--fix``."""
        checks = [stage for stage in bundled_pipeline("light").stages if stage.check]
        if not is_request:
            return Pipeline((Stage("implement", agent=agent, outputs=(CODE_CHANGES,)), *checks))
        adviser = Stage("advise", "Say what should be done about the request.", agent=agent, mode="plan")
        return Pipeline((adviser, *(replace(stage, needs=(), feedback_loop=None) for stage in checks)))

    @cached_property
    def agent_names(self) -> set[str]:
        """Every role that we ship, or that the configuration names."""
        table = self.table
        return {
            *(path.stem for path in (DEFAULTS / "roles").iterdir()),
            *(agent for entry in table.task_types.values() for agent in entry.default_agents + entry.always_include),
            *(agent for rule in table.compound_rules for agent in rule.always_include),
            *(entry.agent for entry in table.entrypoints),
            *self.own_roles,
            *table.fallback.agents,
            *table.agent_resolution.org_agents,
            *(stage.agent for pipeline in self.own_pipelines.values() for stage in pipeline.stages if stage.agent),
            *(self.settings.agents.keys() - {"default"}),
        }


@cache
def bundled_pipeline(name: str) -> Pipeline:
    return build_pipeline(bundled_data(f"pipelines/{name}.yml"))


def read_configuration(files: Iterable[SourceFile]) -> tuple[Configuration, Validation]:
    """Every problem in one pass. Where there are errors, the configuration is only what could be read."""
    documents: dict[tuple[Kind, str], Document] = {}
    everything: list[Document] = []
    for file in files:
        if document := _read(file):
            everything.append(document)
            first = documents.setdefault((file.kind, file.name), document)
            if first is not document:
                document.report(
                    (), "duplicate-file", f"{Path(first.file).name} has the same name\nKeep one of the two."
                )
    configuration = _build({key: document.data for key, document in documents.items()})
    if any(kind != "model" for kind, _ in documents):
        from orch_ci.config.checks.consistency import check_consistency

        check_consistency(configuration, documents)
    problems = sorted({problem for document in everything for problem in document.problems})
    return configuration, Validation(tuple(problems), tuple(document.file for document in everything))


def _read(file: SourceFile) -> Document | None:
    if file.kind == "model":
        return read_model(file.label, file.content)
    # Many programs have a manifest.json. Only one with a dispatch matrix is meant for us.
    if file.kind == "manifest" and "dispatch_matrix" not in (text := as_written(file.content)):
        message = "the file is empty\nIt is ignored. Fill it in, or delete it."
        blank = Document(file.label, problems=[Problem(file.label, 1, 1, "warning", "empty-file", message)])
        return None if text.strip() else blank
    document = read_document(file.label, file.content)
    if file.kind == "manifest" and document.data is not None:
        if not isinstance(document.data, dict) or "dispatch_matrix" not in document.data:
            return None
        document.data = dispatch_matrix_alone(document.data)
    if document.data is not None:
        hold_to_schema(document, "skills" if file.kind == "manifest" else file.kind)
    return document


def _build(data: Mapping[tuple[Kind, str], Any]) -> Configuration:
    def own(kind: Kind) -> dict[str, Any]:
        return data.get((kind, kind)) or {}

    model = data.get(("model", "model"))
    written = sorted((key, each) for key, each in data.items() if key[0] != "model")
    return Configuration(
        build_table(own("routing-table")) if own("routing-table") else bundled_table(),
        build_settings(bundled_data("orch-ci.yml"), own("settings")),
        build_skill_rules(bundled_data("skills.yml"), own("skills"), own("manifest")),
        {name: build_pipeline(pipeline or {}) for (kind, name), pipeline in data.items() if kind == "pipeline"},
        hashlib.sha256(repr(written).encode() + (msgspec.json.encode(model.weights) if model else b"")).hexdigest(),
        own_model=model,
    )
