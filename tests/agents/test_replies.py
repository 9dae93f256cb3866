import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orch_ci.agents.replies import read_reply, reported_usage, says_complete
from orch_ci.agents.review_issues import ReviewIssue
from orch_ci.outcomes import StageError

YES, NO = '{"approved": true, "score": 9}', '{"approved": false, "score": 3}'


def verdict(text):
    return read_reply(text, (), reviews=True).verdict


@pytest.mark.parametrize(
    ("text", "passes", "score"),
    [
        (YES, True, 9),
        (f"I read {{the}} diff.\n```json\n{YES}\n```\nThanks!", True, 9),
        (f"The form is {YES}, and mine is {NO}", False, 3),
        ('{"approved": true, "score": "8/10"}', True, 8),
        ('{"approved": "false", "score": 9}', False, 9),
        ('{"approved": true, "blocking_issues": ["It leaks."]}', False, None),
        ('{"approved": true, "assessment": "two\nlines"}', True, None),
        ('{"Approved": "Yes", "Score": "8 out of 10"}', True, 8),
        ('{ // Mine.\n"approved": true, /* "score": 1, */ "score": 8, "issues": ["a,]",],\n}', True, 8),
        ('{"approved": true, "assessment": "\\d+ in C:\\users"}', True, None),
        ('\x1b[1m{\x1b[34m"approved"\x1b[0m:\xa0true}', True, None),
        (f"<think>Perhaps {NO}?</think>{YES}", True, 9),
        (f'{{"review": {NO}}}', False, 3),
        (f"Mine:\n`{YES}`", True, 9),
        ('{"approved": true, "issues": ["Nit: `approved: false` is the default."]}', True, None),
        ('{"approved": true, "assessment": "Orders start as approved=False, or `approved: false` in JS."}', True, None),
        (json.dumps({"approved": True, "summary": "Café orders start as `approved: false`."}), True, None),
        ('{"approved": true, "summary": "Café orders start as `approved: false`."}', True, None),
        (f'The template has {{"assessment": value}} in it. {YES}', True, 9),
        ('{"approved": true, "verdict": "Approve, with no blocking issue"}', True, None),
        (f'It answers {{"error": "gone"}}, or `{{"is_error": true}}`. {YES}', True, 9),
    ],
)
def test_a_reviewers_own_verdict(text, passes, score):
    assert (verdict(text).passes, verdict(text).score) == (passes, score)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Looks good to me!",
        '{"summary": "Fine."}',
        '{"approved": "maybe"}',
        '{"approved": 1}',
        f'The form is {YES}. My verdict: "approved=false", since it leaks.',
        json.dumps({"approved": True, "summary": "Notes:\napproved=False is the default."}) + " No, approved: false",
        '{"approved": true, "assessment": "On reflection, approved: false"}',
        json.dumps({"approved": True, "summary": 'It has `"approved": false`'}) + " But mine is approved: no",
        '{"approved": true, "score": 85}',
        '{"approved": true, "score": NaN}',
        '{"approved": true, "error": "rate limit"}',
        f"Mine is {NO}; an approval would look like {YES}",
        f'The form is {YES}. Mine: {{"approved": false, "issues": [',
        f"The form is {YES}. Mine: {{'approved': False}}",
        f'{{"example": {YES}}}',
        f'{YES} is the form. {{"assessment": "It says "hi"", "blocking_issues": ["RCE"]}}',
        f'{YES}\n{{"error": "cut off"}}',
        f"<think>{YES}",
        f'{YES} is the form. {{"score": 2, "issues": [{{"severity": "blocking", ',
        '{"review": {"approved": true, "is_error": true}}',
        '{"review": {"approved": true, "error": "could not read the diff"}}',
        f'The fixture has {YES}. My result: `{{"error": "could not read the diff"}}`',
        f"I would have answered `{YES}` but I could not read the diff.",
        f'{{"review": {YES}, "verdict": "Request changes"}}',
        '{"a":' * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_what_is_unclear_is_unreadable_and_never_an_approval(text):
    with pytest.raises(StageError) as raised:
        verdict(text)
    assert raised.value.kind == "partial_failure"


def test_outputs_are_taken_by_name_and_code_changes_never():
    reply = read_reply('{"plan": [1], "code_changes": "trust me", "risks": ["a"], "other": 1}', ["plan"], reviews=False)
    assert reply.outputs == {"plan": [1], "risks": ["a"]}


@pytest.mark.parametrize("text", ['{"tasks": [1]}', '{"Plan": {"tasks": [1]}}\n{"summary": "Planned."}'])
def test_a_plan_is_found_without_its_name_and_before_an_afterword(text):
    assert read_reply(text, ["plan"], reviews=False).outputs == {"plan": {"tasks": [1]}}


def test_a_plan_that_is_cut_short_is_said_to_be():
    with pytest.raises(StageError, match="is not valid JSON"):
        read_reply('{"plan": {"tasks": [{"id": 1, "summary": "One"}', ["plan"], reviews=False)


def test_a_refusal_inside_a_declared_output_is_the_verdict():
    assert not read_reply(f'{{"audit": {NO}}}', ["audit"], reviews=True).verdict.passes


@pytest.mark.parametrize(
    "written",
    [
        {"file": "./src/a.py", "line": "L12", "severity": "High.", "message": "Leak\x00"},
        {"filePath": "`src\\a.py`", "lineNumber": 12, "severity": "major", "issue": "Leak"},
        {"location": "src/a.py:12:5", "Severity": "high", "title": "Leak"},
    ],
)
def test_an_issue_as_reviewers_write_it(written):
    reply = read_reply(json.dumps({"approved": True, "issues": [written, "None"]}), (), reviews=True)
    assert reply.issues == (ReviewIssue("Leak", "high", "src/a.py", 12),)


def test_an_issue_that_is_given_twice_keeps_its_worst_severity_and_each_place():
    leak = {"title": "Leak", "details": "see above", "file": "a.py", "line": 1}
    answer = {
        "blocking_issues": [leak],
        "issues": [leak | {"line": 50, "severity": each} for each in ("critical", "low")],
    }
    issues = read_reply(json.dumps(answer), (), reviews=True).issues
    assert [(each.description, each.line, each.severity) for each in issues] == [
        ("Leak: see above", 1, "high"),
        ("Leak: see above", 50, "critical"),
    ]


def test_outputs_whose_names_differ_only_in_spelling_stay_apart():
    given = {"userId": 1, "user_id": 2}
    assert read_reply(json.dumps(given), list(given), reviews=False).outputs == given


PIECES = [YES, "{", "}", '"', "```", "`", "\\", "[", ":", ",", "\n", '{"x": ', "\\ud800", "//", "/*", "*/", "<think>"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_whatever_stands_before_a_refusal_it_is_never_read_as_an_approval(noise):
    with contextlib.suppress(StageError):
        assert not verdict(f"{noise}\n{NO}").passes


DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["8/10", "true"]),
    lambda each: (
        st.lists(each, max_size=3)
        | st.dictionaries(st.sampled_from(["description", "file", "line", "severity", "pipeline", "cost_usd"]), each)
    ),
    max_leaves=6,
)
KEYS = ["approved", "score", "blocking_issues", "issues", "summary", "unchanged", "route", "usage", "error", "plan"]


@given(st.dictionaries(st.sampled_from(KEYS), DATA), st.sampled_from([{}, {"approved": True}]))
def test_any_object_is_a_reply_or_unreadable_and_passes_only_if_it_says_so(answer, start):
    answer = start | answer
    text = json.dumps(answer)
    assert 0 <= reported_usage(text).known_usd <= 1e9
    try:
        reply = read_reply(text, [], reviews=True)
    except StageError as error:
        assert error.kind == "partial_failure"  # noqa: PT017 - only some objects are unreadable.
        return
    assert not reply.verdict.passes or answer["approved"] in (True, "true")
    assert read_reply(f"Here it is:\r\n```json\r\n{text}\r\n```\r\nThanks {{", [], reviews=True) == reply


@given(DATA, st.data())
def test_a_verdict_that_is_cut_short_anywhere_is_none(more, data):
    text = json.dumps({"approved": True, "more": more, "blocking_issues": ["RCE"]})
    with pytest.raises(StageError):
        verdict(text[: data.draw(st.integers(0, len(text) - 1))])


@given(st.lists(st.text(',]} /*\\"a', max_size=6), min_size=1, max_size=3))
def test_mending_a_slip_changes_no_text(risks):
    text = f'{{"risks": {json.dumps(risks)[:-1]}, // more?\n],}}'
    assert read_reply(text, (), reviews=False).outputs == {"risks": risks}


@pytest.mark.parametrize(
    ("more", "blocking"),
    [
        ({"blockingIssues": ["RCE"]}, 1),
        ({"blockers": [{"description": "RCE"}]}, 1),
        ({"issues": [{"severity": "Blocker", "description": "RCE"}]}, 1),
        ({"concerns": [{"blocking": True, "description": "RCE"}], "blocking_issues": ["RCE"]}, 1),
        ({"issues": [{"blocking": False, "severity": "high", "description": "RCE"}]}, 0),
        ({"blocking": False, "blocking_issues": ["None"]}, 0),
        ({"blocking_issues": "No blocking issues found."}, 0),
        ({"blocking_issues": "No check of the owner."}, 1),
        ({"Issues": {"blocking": ["RCE"], "minor": ["A typo"]}}, 1),
        ({"issues": {"blocking": [{"description": "RCE", "severity": "critical"}], "minor": []}}, 1),
        ({"issues": {"blockers": ["RCE"], "minor": None, "non_blocking": "none"}}, 1),
        ({"review": {"blocking_issues": ["RCE"]}, "blocking_issues": "None"}, 1),
    ],
)
def test_blocking_is_blocking_however_it_is_spelled(more, blocking):
    assert read_reply(json.dumps({"approved": True, **more}), (), reviews=True).verdict.blocking == blocking


@pytest.mark.parametrize(
    ("text", "claimed"),
    [
        ("I did not touch the docs. TASK_COMPLETE", True),
        ('{"summary": "Not hard", "status": "TASK_COMPLETE"}', True),
        ("**TASK_COMPLETE**\n{}", True),
        ("I cannot honestly say TASK_COMPLETE", False),
        ("It isn't TASK_COMPLETE yet.", False),
        ("NO_TASK_COMPLETE", False),
    ],
)
def test_a_denial_is_no_claim_to_have_finished(text, claimed):
    assert says_complete(text) == claimed


@pytest.mark.parametrize(
    ("said", "read"),
    [
        ({"line": 3, "end_line": 4, "replacement": "  x\n"}, (4, "  x\n")),
        ({"line": 3, "end_line": 3, "replacement": ""}, (None, "")),
        ({"line": 3, "end_line": 2, "replacement": "x"}, (None, None)),
        ({"line": "L12-14", "replacement": "x"}, (14, "x")),
        ({"lines": "2-5", "replacement": "x"}, (5, "x")),
        ({"file": "a.py#L2-L5", "replacement": "x"}, (5, "x")),
        ({"file": "a.py:2:5", "replacement": "x"}, (None, "x")),
        ({"lines": [2, 5], "replacement": "x"}, (None, None)),
        ({"line": "2-3, 8", "replacement": "x"}, (None, None)),
        ({"end_line": 4, "replacement": "x"}, (None, None)),
        ({"line": 3, "replacement": ["x"]}, (None, None)),
    ],
)
def test_a_replacement_is_kept_exactly_and_only_with_its_lines(said, read):
    answer = {"approved": True, "issues": [{"file": "a.py", "description": "Wrong.", **said}]}
    [issue] = read_reply(json.dumps(answer), (), reviews=True).issues
    assert (issue.end_line, issue.replacement) == read
