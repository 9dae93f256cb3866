"""What a stage can know of its task: the values in its expressions, and its inputs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from orch_ci.config.expressions import holds
from orch_ci.config.globs import Globs
from orch_ci.config.models.pipeline import CODE_CHANGES, Pipeline, Stage
from orch_ci.config.models.table import Table
from orch_ci.config.validators.pipelines import ROUTE_INPUTS
from orch_ci.engine.tasks.definition import Definition
from orch_ci.engine.tasks.merged_outputs import join_values
from orch_ci.git.change import Change
from orch_ci.planning.plan import PLAN, Plan
from orch_ci.routing.route import UNKNOWN_RISK


class WorkSnapshot(Struct, frozen=True, dict=True):
    """The work at one commit. The paths that agents edit can add tags and agents to those of the route."""

    definition: Definition
    change: Change
    table: Table

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return self.change.paths or self.definition.route.paths

    @cached_property
    def names(self) -> dict[str, Any]:
        definition, route = self.definition, self.definition.route
        touched = {
            name: entry
            for name, entry in self.table.task_types.items()
            if entry.paths and any(map(Globs(entry.paths).__contains__, self.change.paths))
        }
        required_agents = [agent for entry in touched.values() for agent in entry.always_include]
        return {
            "task_type": route.task_type,
            "complexity": route.complexity,
            "requires_plan": route.requires_plan,
            "risk": UNKNOWN_RISK if route.risk is None else route.risk,
            "tags": list(dict.fromkeys([*definition.tags, *touched])),
            "agents": list(dict.fromkeys([*route.agents, *required_agents])),
            "always_include": list(dict.fromkeys([*definition.demands.always_include, *required_agents])),
        }


class StageContext(Struct, frozen=True, dict=True):
    snapshot: WorkSnapshot
    pipeline: Pipeline
    # Of earlier stages only: what a parallel stage has given so far is a matter of chance.
    outputs: Mapping[str, Mapping[str, Any]]
    error_context: str = ""
    last_answer: Mapping[str, Any] = {}  # The stage's last outputs, if it runs again.
    new_roles: Mapping[str, str] = {}  # The files of a team that this task has written.
    check_results: str = ""  # For a reviewer: how tests and lint came out.

    @cached_property
    def plan(self) -> Plan | None:
        written = self.earlier_output(PLAN)
        try:
            return msgspec.convert(written, Plan) if written else None
        except msgspec.ValidationError:  # A pipeline with no for_each may call any text its plan.
            return None

    def earlier_output(self, name: str) -> Any:
        """Return an earlier stage's output, whether or not it is among this stage's inputs."""
        return self._outputs_by_name.get(name)

    def condition_applies(self, condition: str) -> bool:
        """Return whether the condition holds, or would if the author's own words had not changed the route."""
        natures = self.snapshot.definition.demands.owed_natures
        return self.holds(condition) or any(self.holds(condition, asdict(nature)) for nature in natures)

    def holds(self, expression: str, overrides: Mapping[str, Any] | None = None) -> bool:
        names = {**self.snapshot.names, "stage_outputs": {**self._outputs_by_name, **self.outputs}, **(overrides or {})}
        return holds(expression, names, lambda glob: any(map(Globs([glob]).__contains__, self.snapshot.paths)))

    def inputs(self, stage: Stage) -> dict[str, Any]:
        """Return the stage's declared inputs. One that no stage gave is empty."""
        if not stage.inputs:
            return {}
        known = {**self.route(), **self._outputs_by_name, **self.common_inputs()}
        return {name: known.get(name, "") for name in stage.inputs if name != CODE_CHANGES}

    def common_inputs(self) -> dict[str, Any]:
        description = self.snapshot.definition.description
        return {"task_description": description, "error_context": self.error_context, "route": self.route()}

    def route(self) -> dict[str, Any]:
        return {name: getattr(self.snapshot.definition.route, name) for name in ROUTE_INPUTS}

    @cached_property
    def _outputs_by_name(self) -> dict[str, Any]:
        """Merge the earlier stages' outputs. A later stage's value wins, and parallel stages' values are joined."""
        by_name: dict[str, dict[str, Any]] = {}
        for stage, outputs in self.outputs.items():
            for name, value in outputs.items():
                by_name.setdefault(name, {})[stage] = value
        return {name: join_values(self._latest(values)) for name, values in by_name.items()}

    def _latest(self, values: Mapping[str, Any]) -> dict[str, Any]:
        replaced = frozenset().union(*(self.pipeline.ancestors[stage] for stage in values))
        return {stage: value for stage, value in values.items() if stage not in replaced}
