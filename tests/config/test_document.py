import codecs

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from orch_ci.config.document import read_document
from orch_ci.config.files import SourceFile
from orch_ci.config.loading import read_configuration

CLEAN = """\
stages:
  - id: build
    description: Bâtir
    run: make
    timeout_minutes: 5
  - id: test
    run: make test
    timeout_minutes: 5
"""
WITH_ANCHORS = """\
common: &common
  timeout_minutes: 5
  run: make
stages:
  - {<<: *common, id: build, description: Bâtir}
  - <<: *common
    id: test
    run: make test
"""
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 9)
)


def read(content, kind="pipeline"):
    content = content if isinstance(content, bytes) else content.encode()
    configuration, validation = read_configuration([SourceFile(kind, "own.yml", content)])
    return configuration.own_pipelines.get("own"), validation.problems


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.replace("\n", "\r\n").encode("utf-16-be"),
        f"---\n{CLEAN}",
        f"---\n{CLEAN}...\n",
        f"{CLEAN}---\n",
        CLEAN.rstrip(),
        CLEAN + "    inputs:\n",
        WITH_ANCHORS,
        CLEAN.replace(" ", "\xa0"),
        f"```yaml\n{CLEAN}```\n",
        CLEAN.replace("make test", "\u201cmake test\u201d").replace("run: make\n", "\u2018run\u2019: make\n"),
    ],
    ids=str.split("crlf bom utf16 utf16be dashes dots end-dashes no-newline blank-key anchors nbsp fence curly"),
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == (read(CLEAN)[0], ())


@pytest.mark.parametrize(
    ("content", "rule", "line", "says"),
    [
        (CLEAN + "    run: again\n", "duplicate-key", 9, "on line 7 and line 9"),
        ("stages:\n\t- id: a\n", "tab-indent", 2, "a tab is used as indentation"),
        ("stages:\n  - id: a\n\trun: b\n", "tab-indent", 3, "a tab is used as indentation"),
        (f"```yaml\n{CLEAN}    run: again\n```\n", "duplicate-key", 10, "on line 8 and line 10"),
        (f"```yaml\n{CLEAN}```\nThat should do it.\n", "syntax", 1, "Markdown fence"),
        (CLEAN.replace("5", '"5"', 1), "wrong-type", 5, "take the quotes off"),
        ("stages:\n  - id: é\x01\n", "encoding", 2, "not readable text"),
        ("", "empty-file", 1, "the file is empty"),
        ("# soon\n---\n", "empty-file", 1, "the file is empty"),
        (BOMB, "too-large", 5, "100,000 values once its aliases are expanded"),
        ("# " + "x" * (1 << 20), "too-large", 1, "over 1 MiB"),
        ("[" * 500_000, "too-deep", 1, "50 levels"),
        ("a: &a [*a]", "too-deep", 1, "contains itself"),
        (CLEAN.encode("cp1252"), "encoding", 3, "Save it as UTF-8"),
        ("stages:\n  - id: a\n    touches: [**/x]\n", "syntax", 3, "starts with * in quotes"),
        ("stages:\n  - id: a\n    run: echo a: b\n", "syntax", 3, 'holds ": " in quotes'),
        (CLEAN + "    success_criteria:\n      - Coverage: 80%\n", "wrong-type", 10, 'holds ": " in quotes'),
        ("stages: !!python/object/apply:os.system [id]", "syntax", 1, "is read as a YAML tag"),
        (f"{CLEAN}---\n{CLEAN}", "syntax", 10, "a second document"),
        ("- a\n- b\n", "wrong-type", 1, "the file is a list"),
    ],
    ids=lambda value: value if value in range(99) else str(value)[:14],
)
def test_a_fault_is_one_problem_that_names_its_cause(content, rule, line, says):
    (problem,) = read(content)[1]
    assert (problem.severity, problem.rule, problem.line) == ("error", rule, line)
    assert says in problem.message


def test_json_may_have_comments_and_what_only_looks_like_one_is_kept():
    text = '// Ours\n{"a": "https://b/*c*/ //d", // Why: so\n /* "e": 1,\n */ "f": ["\\"//"]}'
    document = read_document("plan.json", text.encode())
    assert (document.data, document.problems) == ({"a": "https://b/*c*/ //d", "f": ['"//']}, [])
    assert document.node(["f"]).start_mark.line == 3


@pytest.mark.parametrize(("content", "rules"), [(b" \n", ["empty-file"]), (b'{"name": "an app"', [])])
def test_a_manifest_that_is_not_ours_is_passed_over_but_an_empty_one_is_mentioned(content, rules):
    problems = read(content, "manifest")[1]
    assert [problem.rule for problem in problems if problem.severity == "warning"] == rules
    assert len(problems) == len(rules)


@given(st.lists(st.sampled_from([*b"{}[]:,-#&*!|>'\"\\/ \n\t\r\0\xff\xfe\xc2\xa0`au1"])).map(bytes))
def test_any_bytes_give_data_or_a_problem(content):
    for name in ("own.yml", "plan.json"):
        document = read_document(name, content)
        assert document.data is not None or document.problems


def test_a_flood_of_errors_is_cut_short_and_one_of_warnings_is_no_error():
    errors = read(f"protected_paths: [{'1,' * 1100}]", "settings")[1]
    assert (len(errors), errors[-1].rule) == (1001, "too-large")
    pipeline, warnings = read(CLEAN + "".join(f"k{number}: 1\n" for number in range(1100)))
    assert (pipeline, {each.severity for each in warnings}) == (read(CLEAN)[0], {"warning"})


def test_aliases_count_towards_depth():
    chain = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 60))
    assert [problem.rule for problem in read(chain)[1]] == ["too-deep"]


def test_what_yaml_takes_for_other_types_is_read_as_typed():
    pipeline, problems = read("version: 2024-01-01\nstages:\n  - {id: a, run: true, condition: false}\n")
    assert problems == ()
    assert (pipeline.stages[0].run, pipeline.stages[0].condition) == ("true", "false")


def test_a_commands_arguments_and_a_types_signals_are_read_as_typed():
    words = ("3.10", "0755", "no", "12:30", "404", "null")
    table = f"classification: {{task_types: {{bug_fix: {{signals: [{', '.join(words)}]}}}}}}"
    settings = f"backends: {{mine: {{command: [{', '.join(words)}]}}}}"
    files = [SourceFile("routing-table", "a.yml", table.encode()), SourceFile("settings", "b.yml", settings.encode())]
    configuration, _ = read_configuration(files)
    assert configuration.table.task_types["bug_fix"].signals == configuration.settings.backends["mine"].command == words


KEYS = st.sampled_from(
    str.split("""
        stages id run agent needs retry backoff feedback_loop target_stage touches condition success_criteria review
        classification task_types compound_rules if then signals paths fallback pipeline entrypoints checks secrets
        commands test backends command agents dispatch_matrix by_keyword labels default_pipeline a
    """)
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats(0, 2) | KEYS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=15,
)


@given(st.sampled_from(["pipeline", "routing-table", "settings", "skills"]), KEYS, VALUES)
def test_any_data_gives_problems_and_never_a_crash(kind, key, value):
    text = yaml.safe_dump({key: value, "stages": [value], "classification": {"task_types": {"a": value}, key: value}})
    assert all(1 <= problem.line <= text.count("\n") for problem in read(text, kind)[1])
