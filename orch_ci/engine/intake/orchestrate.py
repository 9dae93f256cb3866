"""The input of ``orchestrate``: the project to build, and the documents that describe it."""

from posixpath import join, normpath

from orch_ci.engine.intake.routed_work import RoutedWork, route_work
from orch_ci.engine.project import Project
from orch_ci.engine.scheduler.listeners import Person
from orch_ci.engine.tasks.definition import ORCHESTRATE, Options
from orch_ci.engine.tasks.record import read_task
from orch_ci.errors import AwaitingPersonError, InvalidInputError
from orch_ci.git.change import Change
from orch_ci.git.worktree import tracked_files
from orch_ci.markup import render
from orch_ci.planning import documents
from orch_ci.routing.request import Request
from orch_ci.routing.route import Requirements
from orch_ci.routing.task_id import make_slug, make_task_id, slug_of
from orch_ci.routing.work import Overrides, Work
from orch_ci.values import replace
from orch_ci.wording import as_sentence, did_you_mean

_REQUEST = "Implement the features of the product"


def unfinished_task(project: Project, options: Options) -> str | None:
    name = options.project
    tasks = (read_task(project.store, each) for each in project.store.ids("task-") if slug_of(each) == _slug(options))
    unfinished = [task.definition for task in tasks if not task.has_ended]
    same = [each for each in unfinished if each.route.pipeline == ORCHESTRATE and each.options.project == name]
    return max(same, key=lambda each: each.started_at).id if same else None


def with_documents(project: Project, options: Options, person: Person | None) -> Options:
    """Return the options, with the location of the documents if it is not the usual one. This may ask the person."""
    paths = tracked_files(project.repository, project.repository.head_or_empty_tree())
    _require_project(project, options, paths)
    usual = documents.usual_folder(paths, options.folder)
    if usual and any(map(documents.is_product, documents.documents_at(paths, usual))):
        return options
    if options.mode == "hitl" and (at_the_root := join(options.folder, documents.PRODUCT)) in paths:
        return replace(options, documents=at_the_root)
    wanted = documents.usual_product(paths, options.folder)
    if not person or (project.repository.root / wanted).exists():
        raise InvalidInputError(documents.missing_product_message(paths, options.folder))
    question = f"There is no {wanted}."
    while (choice := person.choose(question, ("template", "elsewhere", "without"))) == "elsewhere":
        place = normpath(person.answer("Which committed folder or file, from the repository's root?").strip())
        if documents.documents_at(paths, place):
            return replace(options, documents=place)
        question = f"The last commit has no Markdown in {place}."
    if choice == "without":
        return replace(options, documents=usual or "")
    (project.repository.root / wanted).parent.mkdir(parents=True, exist_ok=True)
    (project.repository.root / wanted).write_text(render("product.md.j2", {}), encoding="utf-8")
    raise AwaitingPersonError(f"{wanted} is now a template. Fill it in, commit it, and run this again.")


def route_project(project: Project, options: Options) -> RoutedWork:
    """Route the project to the orchestrate pipeline, whose own reviewers replace any that routing would add."""
    head, pipeline = project.repository.head_or_empty_tree(), project.configuration.pipeline(ORCHESTRATE)
    work = Work(project.repository.root, Change(head, head, (), ()), Request(_REQUEST), Overrides(ORCHESTRATE))
    routed = route_work(project, work, options, options.project, options.documents)
    route = replace(
        routed.decision.route,
        task_id=make_task_id(routed.fingerprint, _slug(options)),
        agents=tuple(dict.fromkeys(role for stage in pipeline.stages for role in stage.roles)),
        routing_reason=f"the documents of {options.folder or 'the repository'} say what to build",
    )
    return replace(routed, decision=replace(routed.decision, route=route, demands=Requirements()))


def _require_project(project: Project, options: Options, paths: list[str]) -> None:
    known = {path.split("/")[1] for path in paths if path.startswith("projects/") and path.count("/") > 1}
    is_a_name = options.project not in ("", ".", "..") and "/" not in (options.project or "")
    if not is_a_name or not (options.project in (None, *known) or (project.repository.root / options.folder).is_dir()):
        hint = as_sentence(did_you_mean(options.project or "", known))
        raise InvalidInputError(f"There is no project '{options.project}'. {hint}Name a folder in projects/.")


def _slug(options: Options) -> str:
    return make_slug(f"{ORCHESTRATE} {options.project or ''}")
