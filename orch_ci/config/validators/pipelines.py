"""The checks that a pipeline's stages fit together."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from graphlib import CycleError
from itertools import combinations
from pathlib import Path

from orch_ci.config.complexity import WEIGHT
from orch_ci.config.criteria import as_expression, is_prose, spellings
from orch_ci.config.defaults import bundled_pipeline_names
from orch_ci.config.document import Document, Where
from orch_ci.config.expressions import ExpressionError, parse_expression, strings_compared_with
from orch_ci.config.globs import Globs, glob_fault
from orch_ci.config.models.pipeline import (
    CODE_CHANGES,
    KINDS,
    MAX_INCLUDES,
    Pipeline,
    PipelineData,
    Stage,
    included_files,
    written_criteria,
)
from orch_ci.config.validators.references import check_globs, check_name
from orch_ci.wording import did_you_mean, series, shorten

ROUTE_INPUTS = ("task_id", "task_type", "pipeline", "agents", "complexity", "requires_plan", "paths", "skill")
_GIVEN_INPUTS = {"task_description", "error_context", "route", CODE_CHANGES, *ROUTE_INPUTS}
_MAX_ID_BYTES = 150
_MAX_STAGES = 1000
_PARTITIONS = ("path-prefix", "module", "service", "single")


def check_includes(document: Document, own: Mapping[str, PipelineData]) -> bool:
    """Report unknown names and cycles under ``include``. Return whether there were none."""
    before = len(document.problems)
    for position, name in enumerate(document.data.get("include", ())):
        check_name(document, ("include", position), "pipeline", name, sorted({*own, *bundled_pipeline_names()}))
        if name in own and any(file is document.data for file in included_files(own[name], own)):
            message = f'including "{name}" leads back to this pipeline\nMove the stages that they share to a third.'
            document.report(("include", position), "cycle", message)
    if len(included_files(document.data, own)) > MAX_INCLUDES + 1:
        document.report(("include",), "too-large", f"it includes over {MAX_INCLUDES} pipelines\nJoin some of them.")
    return len(document.problems) == before


def check_pipeline(pipeline: Pipeline, task_types: Collection[str], document: Document) -> None:
    name = Path(document.file).stem
    if document.data.get("name", name) != name and Path(document.file).parent.name == "pipelines":
        message = f'name is "{document.data["name"]}", but the file\'s name is what counts\nRoutes call it "{name}".'
        document.report(("name",), "name-mismatch", message, "warning")
    if len(pipeline.stages) > _MAX_STAGES:
        message = f"with those that it includes, it has over {_MAX_STAGES:,} stages\nTake some out."
        document.report(("include",), "too-large", message)
        return
    # A fault in a stage that this file only includes is reported at the include.
    places: dict[str, Where] = {stage.id: ("include",) for stage in pipeline.stages}
    for index, written in enumerate(document.data.get("stages", ())):
        if "id" in written:
            stage, where = pipeline.by_id[written["id"]], ("stages", index)
            places[stage.id] = where
            _check_stage(stage, document, where)
            _check_expressions(stage, written_criteria(written), document, where)
            _check_compared_names(stage, task_types, document, where)
    if _check_ids(pipeline, document) and _check_acyclic(pipeline, document, places):
        for stage in (stage for stage in pipeline.stages if stage.id):
            _check_order(pipeline, stage, document, places[stage.id])
        _check_writers(pipeline, document, places)


def _check_stage(stage: Stage, document: Document, where: Where) -> None:
    # A kind with a bad value was reported and dropped. Its key still stands in the file.
    dropped = any((node := document.node((*where, kind))) and node is not document.node(where) for kind in KINDS)
    blank = not stage.kinds and not (dropped and any(problem.severity == "error" for problem in document.problems))
    if blank or len(stage.kinds) > 1:
        message = f'"{stage.id}" has {series(stage.kinds) or "nothing to do"}\nGive it one of {series(KINDS, "or")}.'
        document.report(where, "stage-kind", message)
    if len(stage.id.encode()) > _MAX_ID_BYTES:
        message = f"the id is too long for the name of a file\nKeep it to {_MAX_ID_BYTES} bytes of UTF-8."
        document.report((*where, "id"), "bad-name", message)
    if stage.for_each and (stage.review or stage.builtin):
        message = f'"{stage.id}" cannot be repeated\nUse for_each with agent, run or check.'
        document.report((*where, "for_each"), "stage-kind", message)
    if stage.env and stage.roles:
        message = (
            f'"{stage.id}" runs no command, so its env is ignored\nGive an agent variables with its back end\'s env.'
        )
        document.report((*where, "env"), "stage-kind", message, "warning")
    if stage.partition_basis:
        hint = (*where, "partition_basis")
        check_name(document, hint, "hint", stage.partition_basis, _PARTITIONS, instead="It is ignored.")
    check_globs(document, (*where, "touches"), stage.touches)
    check_globs(document, (*where, "artifacts"), stage.artifacts)
    check_globs(document, (*where, "reports"), stage.reports)


def _check_expressions(stage: Stage, criteria: list[str], document: Document, where: Where) -> None:
    if aims := list(filter(is_prose, criteria)):
        what = series((f'"{shorten(aim, 40)}"' for aim in aims), most=2)
        advice = "Prose goes into the prompt." if stage.roles else "Prose is ignored in a stage with no agent."
        message = f"nothing checks {what}\n{advice} Only an expression can fail a stage."
        first = (*where, "success_criteria", criteria.index(aims[0]))
        document.report(first, "unchecked-criteria", message, "warning")
    for position, text in enumerate(criteria):
        if not is_prose(text) and (fault := _fault(as_expression(text), spellings(stage.criteria_names))):
            advice = "To compare a value that the stage gives, list it under outputs. For prose, use words."
            message = f"success_criteria cannot be read: {fault}\n{advice}"
            document.report((*where, "success_criteria", position), "bad-expression", message)
    if stage.condition is not None and (fault := _fault(stage.condition)):
        document.report((*where, "condition"), "bad-expression", f"condition cannot be read: {fault}")


def _fault(expression: str, own_names: Collection[str] = ()) -> str | None:
    try:
        parse_expression(expression, own_names)
    except ExpressionError as error:
        return str(error)
    return None


def _check_compared_names(stage: Stage, task_types: Collection[str], document: Document, where: Where) -> None:
    """Warn of a type only if it looks like a typo, since a pipeline may have been written for several tables."""
    condition, place = stage.condition or "true", (*where, "condition")
    with suppress(ExpressionError):
        for name in strings_compared_with("task_type", condition):
            if did_you_mean(name, task_types):
                check_name(document, place, "task type", name, task_types, instead="No task will have it.")
        for name in strings_compared_with("complexity", condition):
            check_name(document, place, "complexity", name, WEIGHT, instead="Use low, medium or high.")


def _check_ids(pipeline: Pipeline, document: Document) -> bool:
    """Return whether each stage has an id of its own, without which there is no graph to check."""
    first: dict[str, int] = {}
    for index, stage in enumerate(document.data.get("stages", ())):
        name = stage.get("id", "")
        if first.setdefault(name, index) != index and name:
            node = document.node(("stages", first[name], "id"))
            line = node.start_mark.line + 1 if node else 1
            message = f'the stage on line {line} is also called "{name}"\nRename one of them.'
            document.report(("stages", index, "id"), "duplicate-stage", message)
        for key, instead in (("needs", ""), ("parallelizable_with", "It is ignored.")):
            for position, other in enumerate(stage.get(key, ())):
                check_name(document, ("stages", index, key, position), "stage", other, pipeline.by_id, instead=instead)
    names = [stage.id for stage in pipeline.stages if stage.id]
    return len(set(names)) == len(names)


def _check_acyclic(pipeline: Pipeline, document: Document, places: Mapping[str, Where]) -> bool:
    try:
        return bool(pipeline.ancestors)
    except CycleError as error:
        cycle = error.args[1][::-1]
        where = min((places[name] for name in cycle), key=lambda where: (where[0] == "include", where))
        message = f"stages wait for each other: {' needs '.join(cycle)}\nWith no needs, a stage follows the last."
        document.report((*where, "needs"), "cycle", message)
        return False


def _check_order(pipeline: Pipeline, stage: Stage, document: Document, where: Where) -> None:
    earlier = pipeline.ancestors[stage.id]
    if stage.inputs:
        given = _GIVEN_INPUTS.union(*(pipeline.by_id[name].outputs for name in earlier))
        for position, name in enumerate(stage.inputs):
            if name not in given:
                message = f'no stage before "{stage.id}" gives "{name}"\n{did_you_mean(name, given)}It will be empty.'
                document.report((*where, "inputs", position), "unknown-input", message, "warning")
    if stage.for_each and not any("plan" in pipeline.by_id[name].outputs for name in earlier):
        message = f'no stage before "{stage.id}" gives "plan"\nAdd it to the outputs of a planning stage.'
        document.report((*where, "for_each"), "unknown-input", message)
    if loop := stage.feedback_loop:
        target, place = loop.target_stage, (*where, "feedback_loop", "target_stage")
        if not target:
            document.report(place, "missing-key", 'feedback_loop has no "target_stage"\nName an earlier stage.')
        elif check_name(document, place, "stage", target, pipeline.by_id) and target not in {*earlier, stage.id}:
            advice = "A feedback loop goes back to a stage that it needs."
            document.report(place, "forward-feedback", f'"{target}" does not come before "{stage.id}"\n{advice}')


def _check_writers(pipeline: Pipeline, document: Document, places: Mapping[str, Where]) -> None:
    writers = [stage for stage in pipeline.stages if stage.may_edit and not any(map(glob_fault, stage.touches))]
    reported = set()
    for one, other in combinations(writers, 2):
        where = places[other.id]
        is_ordered = one.id in pipeline.ancestors[other.id] or other.id in pipeline.ancestors[one.id]
        if other.id in reported or is_ordered or one.id == other.id:
            continue
        both = f'"{one.id}" and "{other.id}" may run together, and'
        if one.destructive or other.destructive:
            document.report(where, "write-conflict", f"{both} one is destructive\nOrder them with needs.")
        elif not (one.touches and other.touches):
            message = f"{both} both may edit any file\nGive each its own touches, or order them with needs."
            document.report(where, "write-conflict", message, "warning")
        elif shared := _overlapping_glob(one.touches, other.touches) or _overlapping_glob(other.touches, one.touches):
            message = f"{both} both write {shared}\nNarrow their touches, or order them with needs."
            document.report((*where, "touches"), "write-conflict", message)
        else:
            continue
        reported.add(other.id)


def _overlapping_glob(globs: tuple[str, ...], others: tuple[str, ...]) -> str | None:
    """Return a glob whose typical path matches ``others`` too. What this misses is caught when diffs merge."""
    for glob in globs:
        typical = re.sub(r"\{([^,}]*)[^}]*\}", r"\1", glob).lstrip("/")
        typical = re.sub(r"\*+|\?|(?<=/)$", "x", typical.replace("**/", ""))
        if not glob.startswith("!") and (glob in others or typical in Globs(others)):
            return glob
    return None
