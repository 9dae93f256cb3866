"""A task's stages as a JUnit XML report: a suite for each repository, and a test case for each stage."""

from io import BytesIO

from junitparser import Failure, JUnitXml, Skipped, TestCase, TestSuite

from orch_ci.engine.tasks.results import StageResult, TaskResult
from orch_ci.engine.tasks.states import RETRIABLE_STATES
from orch_ci.report.stages import shown_stages, withholds_approval
from orch_ci.wording import printable


def junit_report(task: TaskResult) -> bytes:
    report, file = JUnitXml("orch-ci"), BytesIO()
    for part in (task, *task.subtasks):
        suite = TestSuite("orch-ci" if part is task else _xml_text(f"orch-ci.{part.target_repo}"))
        cases = [_case(part, stage, suite.name) for stage in shown_stages(part.stages)]
        for caveat in part.caveats:
            cases.append(TestCase(caveat, suite.name))
            cases[-1].result = [Skipped(f"The change is {caveat}.")]
        if part.state in RETRIABLE_STATES and not any(stage.state == "failed" for stage in part.stages):
            cases.append(TestCase("task", suite.name))
            cases[-1].result = [Failure(_xml_text(part.summary), part.state)]
        suite.add_testcases(cases)
        report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    report.write(file)
    return file.getvalue()


def _case(task: TaskResult, stage: StageResult, suite: str) -> TestCase:
    """Only a stage that ran and passed is a passed test."""
    case, summary = TestCase(_xml_text(stage.id), suite, stage.seconds), _xml_text(stage.summary or stage.state)
    findings = [f"{each.place} {each.severity}: {each.message}" for each in task.findings if each.stage == stage.id]
    details = _xml_text("\n".join(filter(None, [summary, stage.warning, *map(str.strip, findings)])))
    if stage.state == "failed" or withholds_approval(stage):
        failure = Failure(summary, stage.error_kind or "not_approved")
        failure.text = f"{details}\n\n{_xml_text(stage.log)}".rstrip()
        case.result = [failure]
    else:
        case.system_out = details
        if stage.state != "success":
            case.result = [Skipped(summary)]
    return case


def _xml_text(text: str) -> str:
    """Leave out the characters that XML cannot hold."""
    return printable(text).replace("\ufffe", "").replace("\uffff", "")
