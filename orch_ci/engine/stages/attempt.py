"""One attempt at a stage: what it is given, and the outcome that it returns."""

import json
import posixpath
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct, field, to_builtins
from msgspec.structs import asdict

from orch_ci.agents.replies import PipelineChoice
from orch_ci.agents.roles import RoleBackends
from orch_ci.config.models.pipeline import CODE_CHANGES, Stage
from orch_ci.config.models.settings import Package
from orch_ci.engine.graph.monorepo import Monorepo
from orch_ci.engine.graph.stage_context import StageContext
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.project import Project
from orch_ci.engine.reviews.machine_made import MachineMade, machine_made
from orch_ci.engine.reviews.memory import Memory
from orch_ci.engine.stages.copy_variables import has_python_project
from orch_ci.engine.stages.private_copy import PrivateCopy
from orch_ci.engine.stages.worktrees import Worktrees
from orch_ci.engine.tasks.definition import Unit, UnitKind
from orch_ci.engine.tasks.skip_reason import Scrutiny, SkipReason
from orch_ci.engine.tasks.states import StageState
from orch_ci.engine.tasks.task import Task
from orch_ci.git.change import Change, TouchedFile, files_between, files_changed_by_both, folders_in
from orch_ci.git.commits import scratch_commit, tree_with
from orch_ci.git.patch import write_patch
from orch_ci.git.readable_text import Unreadable
from orch_ci.outcomes import ErrorKind, Finding, Share, Usage
from orch_ci.planning.plan import PlanTask
from orch_ci.system.editable_installs import LIST_SITE_FOLDERS
from orch_ci.system.environment import asked_for
from orch_ci.system.process import Capture, Deadline, exit_error, launcher_for, run_process
from orch_ci.system.sandbox import Sandbox
from orch_ci.values import replace
from orch_ci.wording import series


class Edit(Struct, frozen=True):
    """What a stage did to the commit that it started from."""

    start: str
    tree: str
    files: tuple[TouchedFile, ...]
    subject: str = ""  # The commit's subject, if it is not the task's description.


class Outcome(Struct, frozen=True):
    summary: str = ""
    outputs: dict[str, Any] = {}
    findings: tuple[Finding, ...] = ()
    warning: str | None = None
    error_kind: ErrorKind | None = None
    blocking: bool = False
    unfit: bool = False
    skip_reason: SkipReason | None = None
    left_out: Scrutiny | None = None
    reusable: bool = True
    built: bool = False
    ran_no_tests: bool = False
    edit: Edit | None = None
    retry_after: float = 0.0
    pipeline_choice: PipelineChoice | None = None
    grounds: tuple[str, ...] = ()  # The ids of the findings that a review's refusal rests on.

    @property
    def state(self) -> StageState:
        if self.error_kind:
            return "failed"
        return "skipped" if self.skip_reason else "success"


class Attempt(Struct, dict=True):
    """What a stage runs with. It runs in a thread of its own, so it sees only a snapshot of the task."""

    project: Project
    graph: StageGraph
    role_backends: RoleBackends
    worktrees: Worktrees
    task: Task
    stage: Stage
    context: StageContext
    deadline: Deadline
    answers: Mapping[str, str]  # A person's answers to the stage's questions.
    other_pipelines: Sequence[str]  # The pipelines that a planner may choose instead.
    share: Share | None  # Of the budget, if the stage is an agent's.
    memory: Memory | None  # Of earlier reviews, if the stage judges the diff.
    # These three outlast a failure: a reply that cannot be read was still paid for.
    log: Capture = field(default_factory=Capture)
    usage: Usage = Usage()
    backend: str | None = None
    unshown: Mapping[str, Unreadable] = {}  # What ``diff`` leaves out, once it is written.
    last_sandbox: Sandbox | None = None
    summed_up: Mapping[str, MachineMade] = {}  # What an agent's copy of it also leaves out.

    @property
    def change(self) -> Change:
        return self.context.snapshot.change

    @property
    def unit(self) -> Unit | None:
        return self.graph.units.get(self.stage.id)

    @property
    def unit_kind(self) -> UnitKind | None:
        return self.graph.unit_kind(self.stage.id)

    @property
    def has_open_blocker(self) -> bool:
        """Say whether this reviewer has a blocking finding from an earlier review, which no error may excuse."""
        blockers = [each for each in self.memory.own if each.blocking and each.status == "open"] if self.memory else []
        if self.is_on_panel:
            return any(each.raised_by.partition(",")[0] == self.stage.agent for each in blockers)
        return bool(blockers)

    @property
    def package(self) -> Package | None:
        return self.project.settings.packages.get(self.graph.package_of(self.stage.id))

    @property
    def is_on_panel(self) -> bool:
        return self.graph.is_on_panel(self.stage.id)

    @property
    def lacks_a_reviewer(self) -> bool:
        """Say whether this is a panel, one of whose reviewers has a back end and has not answered."""
        graph, settings = self.graph, self.project.settings
        units = graph.panel(self.stage.id) if self.stage.review else ()
        silent = (graph.pipeline.by_id[unit] for unit in units if "approved" not in self.context.outputs[unit])
        return any(self.role_backends.names(graph.role_for(each, settings)) for each in silent)

    @property
    def plan_task(self) -> PlanTask | None:
        if self.unit and self.unit.job in ("task", "trial") and self.context.plan:
            return self.context.plan.by_id.get(self.unit.name)
        return None

    @cached_property
    def draft(self) -> Edit | None:
        """Return the draft that this unit fixes or tests, applied to the tip, or None if it no longer applies."""
        repository, tip = self.project.repository, self.task.tip
        commit = self.task.stages[self.unit.drafted_by if self.unit else self.stage.id].draft
        parent = commit and repository.resolve(f"{commit}^")
        if not (commit and parent) or files_changed_by_both(repository, parent, commit, tip):
            return None
        files = files_between(repository, parent, commit)
        return Edit(tip, tree_with(repository, tip, files), files)

    @cached_property
    def start(self) -> str:
        """Return the commit that the attempt's worktree starts from."""
        return scratch_commit(self.project.repository, self.draft.tree, self.task.tip) if self.draft else self.task.tip

    @cached_property
    def folder(self) -> Path:
        return self.worktrees.folder()

    @cached_property
    def writable_folder(self) -> Path:
        """Return the folder of ORCH_OUTPUT. An agent, or a command on its code, may write no other file of ours."""
        if not self.stage.agent and not self.worktrees.hold_agents_code:
            return self.folder
        (self.folder / "out").mkdir()
        return self.folder / "out"

    @cached_property
    def output_file(self) -> Path:
        return self.writable_folder / "output.json"

    @cached_property
    def diff(self) -> Path:
        file = self.folder / "changes.diff"
        self.unshown = write_patch(self.project.repository, self.change.base, self.task.tip, file)
        return file

    @cached_property
    def machine_made(self) -> Mapping[str, MachineMade]:
        repository, files = self.project.repository, {file.path: file for file in self.change.files}
        if self.memory and self.memory.since:  # The last push may have taken a file out of the change.
            files = {file.path: file for file in files_between(repository, self.memory.since, self.task.tip)} | files
        return machine_made(repository, self.project.ci_policy.trusted_commit or self.change.base, (*files.values(),))

    @cached_property
    def variables(self) -> dict[str, str]:
        """Return the ORCH_* variables, and write their files. Users' text reaches a command only through those."""
        inputs = {**self.context.common_inputs(), **self.context.inputs(self.stage)}
        if self.plan_task:
            inputs["task"] = asdict(self.plan_task)
        if CODE_CHANGES in self.stage.inputs:
            inputs[CODE_CHANGES] = self.diff.read_text(encoding="utf-8", errors="replace")
        input_file, paths_file = self.folder / "input.json", self.folder / "paths.txt"
        input_file.write_bytes(json.dumps(inputs).encode())
        paths = (self.unit and self.unit.paths) or self.context.snapshot.paths
        paths_file.write_bytes("".join(f"{path}\n" for path in paths).encode())
        stage, unit = self.stage.id, self.stage.agent or self.stage.id
        if self.unit:
            stage, unit = self.unit.stage, self.unit.name
        return {
            "ORCH_TASK_ID": self.task.id,
            "ORCH_STAGE": stage,
            "ORCH_UNIT": unit,
            "ORCH_PROJECT": self.task.definition.options.folder or ".",
            "ORCH_ATTEMPT": str(self.task.stages[self.stage.id].attempts),
            "ORCH_BASE": self.change.base,
            "ORCH_HEAD": self.task.tip,
            "ORCH_PATHS_FILE": str(paths_file),
            "ORCH_INPUT": str(input_file),
            "ORCH_OUTPUT": str(self.output_file),
        }

    @property
    def environment(self) -> Mapping[str, str]:
        """Return the variables that the stage's commands inherit."""
        if not self.worktrees.hold_agents_code:
            return self.project.environment
        withheld = self.project.kept_from_agents_code
        return {name: value for name, value in self.project.environment.items() if name not in withheld}

    def shell(self, command: str, copy: PrivateCopy, arguments: Sequence[str] = (), log: Capture | None = None) -> int:
        # Stages share what the setup command makes, so it must not depend on which of them comes first.
        asked = {} if command == self.project.settings.commands.setup else asked_for(self.stage.env)
        env = {**self.environment, **asked, **copy.variables, **self.variables}
        sandbox = self.sandbox(copy, for_agent=self.worktrees.hold_agents_code)
        env = self.project.confinement.environment_for(env, sandbox, self.writable_folder)
        argv, log = ["/bin/sh", "-c", command, "sh", *arguments], log or self.log
        status = run_process(argv, cwd=copy.directory, env=env, deadline=self.deadline, log=log, sandbox=sandbox)
        withheld = self.project.kept_from_agents_code if status and self.worktrees.hold_agents_code else []
        if lacked := series(name for name in withheld if name not in env):
            log.write(f"\norch-ci: an agent's code does not get {lacked}; sandbox.env allows one\n".encode())
        return status

    def start_launcher(self) -> None:
        """If commands will be confined, let what starts them get ready while the private copy is made."""
        if self.project.confinement.confines(for_agent=self.worktrees.hold_agents_code):
            launcher_for(str(self.output_file))

    def sandbox(self, copy: PrivateCopy, *, for_agent: bool) -> Sandbox | None:
        """Return the sandbox for a process that works in this copy, if it is to have one."""
        sandbox = self.project.confinement.sandbox(for_agent=for_agent)
        if sandbox:
            read = [self.folder, *copy.worktree.object_folders]
            self.last_sandbox = sandbox = sandbox.allowing(read, [copy.directory, self.writable_folder])
        return sandbox

    def monorepo(self, commit: str) -> Monorepo:
        """Return the packages, without those that the work up to this commit has removed."""
        whole, repository = Monorepo.of(self.project.configuration), self.project.repository
        folders = {name: posixpath.normpath(package.path) for name, package in self.project.settings.packages.items()}
        if not folders:
            return whole
        removed = folders_in(repository, self.change.base) - folders_in(repository, commit)
        kept = {name: package for name, package in whole.packages.items() if folders.get(name) not in removed}
        return replace(whole, packages=kept)

    def test_command(self, commit: str) -> str:
        """Return the script that tests all that the work up to this commit affects. It is empty if there is none."""
        paths = [file.path for file in files_between(self.project.repository, self.change.base, commit)]
        return self.monorepo(commit).script("test", Monorepo.of(self.project.configuration).affected(paths))

    def set_up(self, copy: PrivateCopy) -> None:
        if not (setup := self.project.settings.commands.setup):
            return
        if not self.worktrees.knows_site_folders and has_python_project(copy.worktree):
            listing = Capture()
            if not self.shell(LIST_SITE_FOLDERS, copy, log=listing):
                self.worktrees.note_site_folders(map(Path, listing.text().splitlines()))
        if status := self.shell(setup, copy):
            raise exit_error("commands.setup", status)


def as_output(value: Any) -> Any:
    """Convert a value to the JSON form that the record gives back, so that a resumed run sees the same."""
    return json.loads(json.dumps(to_builtins(value)))
