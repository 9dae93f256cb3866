"""The job summary and the bot's comment: what happened and what to do first, and the rest folded away."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import quote

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.github.events import Assignment
from orch_ci.github.job import Job
from orch_ci.github.thread.conclusion import Conclusion
from orch_ci.github.thread.finding_counts import Tally
from orch_ci.github.thread.ledger import Ledger
from orch_ci.markup import render
from orch_ci.outcomes import Finding
from orch_ci.report.findings import group_findings
from orch_ci.report.graph import stage_graph
from orch_ci.report.stages import fold_stages, shown_stages
from orch_ci.values import replace

_COMMENT_BYTES, _SUMMARY_BYTES = 65_000, 1_000_000
_HEADER_BYTES = 32_000  # Of a comment, kept for the ledger, the conclusion and the notes.
_DETAILS = "\n<!-- details -->\n"
_ROWS = (200, 50, 20, 5, 0)  # How many findings, stages and log lines to show, until the page fits.


@dataclass(frozen=True)
class PageContext:
    """The facts that decide which next steps a page offers its reader."""

    job: Job
    is_pull: bool = False
    takes_commands: bool = False
    has_agents: bool = False
    is_from_fork: bool = False
    budget_usd: float = 0.0
    is_lost: bool = False  # The task's record ends with the job.

    @classmethod
    def of(cls, job: Job, assignment: Assignment, project: Project, is_lost: bool) -> "PageContext":
        commit, settings = project.ci_policy.trusted_commit or "HEAD", project.settings
        listens = project.repository.ask("grep", "-q", "issue_comment", commit, "--", ".github/workflows") is not None
        return cls(
            job,
            assignment.pull is not None,
            bool(assignment.number and (listens or assignment.command)),
            bool(settings.agents),
            assignment.is_from_fork,
            settings.budget.max_cost_usd_per_pull_request,
            is_lost,
        )


def summary_page(
    page_context: PageContext, conclusion: Conclusion, task: TaskResult | None, notes: Sequence[str] = ()
) -> str:
    top = _header(page_context, conclusion, notes, None)
    return f"{top}\n{_details(page_context, task, None, _SUMMARY_BYTES, graph=True)}" if task else top


def comment_details(page_context: PageContext, task: TaskResult, record: str | None, tally: Tally | None = None) -> str:
    return _details(page_context, task, record, _COMMENT_BYTES - _HEADER_BYTES, graph=False, tally=tally)


def details_in(comment: str) -> str:
    """Return an old comment's details, so that a command can change the conclusion without the record."""
    return comment.replace("\r\n", "\n").partition(_DETAILS)[2]


def comment_page(
    page_context: PageContext, conclusion: Conclusion, ledger: Ledger, notes: Sequence[str], details: str
) -> str:
    top = f"{ledger.line}\n{_header(page_context, conclusion, notes, ledger)}{_DETAILS}"
    return top + details if len((top + details).encode()) <= _COMMENT_BYTES else top


def _header(page_context: PageContext, conclusion: Conclusion, notes: Sequence[str], ledger: Ledger | None) -> str:
    return render(
        "github/conclusion.md.j2", {**vars(page_context), "conclusion": conclusion, "notes": notes, "ledger": ledger}
    )


def _stage_names(findings: Sequence[Finding]) -> str:
    return ", ".join(dict.fromkeys(finding.stage for finding in findings))


def _details(
    page_context: PageContext,
    task: TaskResult,
    record: str | None,
    most_bytes: int,
    *,
    graph: bool,
    tally: Tally | None = None,
) -> str:
    moved = set(task.subtasks[0].paths if task.subtasks else ())

    def link(finding: Finding) -> str | None:
        """Return the finding's address, or None in a submodule, whose files GitHub does not show here."""
        if not finding.file or moved.intersection(map(str, PurePosixPath(finding.file).parents)):
            return None
        line = f"#L{finding.line}" if finding.line else ""
        return f"{page_context.job.url}/blob/{task.head}/{quote(finding.file)}{line}"

    # A check's warning only counts its findings, which the page lists.
    with_findings = {finding.stage for each in (task, *task.subtasks) for finding in each.findings}
    checks = (stage for stage in task.all_stages if stage.kind == "check" and stage.id in with_findings)
    of_findings = tuple(stage.named_warning for stage in checks if stage.warning)
    listed, folds = fold_stages(task)
    context = {
        **vars(page_context),
        "task": task,
        "stages": shown_stages(task.stages),
        "listed": listed,
        "folds": folds,
        "findings": [replace(same[0], stage=_stage_names(same)) for same in group_findings(task.unfolded_findings)],
        "folded": [replace(same[0], stage=_stage_names(same)) for same in group_findings(task.folded_findings)],
        "tally": tally,
        "fixed": [each for each in task.findings if tally and each.id in tally.fixed],
        "warnings": [each for each in task.warnings if not each.endswith(of_findings)],
        "record": record,
        "link": link,
        "graph": stage_graph(task) if graph else None,
    }
    pages = (render("github/details.md.j2", {**context, "rows": rows}) for rows in _ROWS[0 if graph else 1 :])
    return next((page for page in pages if len(page.encode()) <= most_bytes), "")
