"""What a ``state`` command did, as data and as text."""

from orch_ci.engine.upkeep.tally import Tally
from orch_ci.report.style import paint


def tally_data(tally: Tally) -> dict[str, object]:
    problems = [{"task_id": each, "kind": error.kind, "message": str(error)} for each, error in tally.problems.items()]
    return {**vars(tally), "problems": problems}


def tally_text(tally: Tally, conclusion: str) -> str:
    problems = [f"{paint('error', 'error')}: {paint(str(problem))}" for problem in tally.problems.values()]
    warnings = [f"{paint('warning', 'warning')}: {paint(warning)}" for warning in tally.warnings]
    return "\n".join([*problems, *warnings, paint(conclusion)])
