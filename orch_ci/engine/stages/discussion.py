"""``builtin: discussion``: put what a person has said on the task's branch, for the planner."""

from json import detect_encoding

from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.edits import with_edit
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.markup import render
from orch_ci.outcomes import StageError
from orch_ci.planning.documents import CONTEXT
from orch_ci.values import replace


def write_context(attempt: Attempt) -> Outcome:
    answers = {topic: answer.strip() for topic, answer in attempt.answers.items() if answer.strip()}
    if not answers:
        return Outcome("there was nothing to add", skip_reason=SkipReason.NOTHING_TO_DO)
    with attempt.worktrees.private(attempt.task.tip) as copy:
        file = copy.directory / attempt.task.definition.options.folder / CONTEXT
        if file.resolve() != file:
            raise StageError("validation_error", f"{CONTEXT} is a link, so nothing is written to it")
        file.parent.mkdir(parents=True, exist_ok=True)
        before = file.read_bytes() if file.is_file() else b""
        with file.open("a", encoding=detect_encoding(before), newline="\r\n" if b"\r" in before else "\n") as stream:
            stream.write(render("context.md.j2", {"answers": answers, "is_new": not before}))
        outcome = with_edit(attempt, copy, Outcome())
    if not outcome.edit:
        return replace(outcome, warning=f"git ignores {CONTEXT}, so the planner will not see your answers")
    edit = replace(outcome.edit, subject=f"Write down the preferences in {CONTEXT}")
    return Outcome(f"written to {CONTEXT}", {"context": answers}, edit=edit)
