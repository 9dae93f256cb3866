import json

import pytest

import orch_ci
from orch_ci.bundled import DEFAULTS, SCHEMAS
from tests.support.repo import schema

FOR_EDITORS = {
    "configurations/routing-table.yml": """
        version: 1
        description: Written for editor agents
        classification:
          task_types:
            bug_fix:
              signals: [fix, bug, 404]
              default_pipeline: hotfix
              default_agents: [senior-dev]
              complexity: low
              requires_plan: false
              examples: [Fix the form]
            research:
              signals: [investigate]
              default_pipeline: null
              default_agents: [vp-research]
          fallback: {pipeline: own, agents: [senior-dev], requires_plan: false, ask_user: true}
        telemetry: {enabled: true}
    """,
    "configurations/pipelines/own.yaml": """
        name: own
        version: 2
        stages:
          - id: look
            run: "true"
            inputs: [task_description, browser_state]
            partition_basis: by-mood
            colour: blue
    """,
}


def problems(repo, **files):
    repo.write({f"configurations/{name.replace('own', 'pipelines/own')}.yml": text for name, text in files.items()})
    return [(each.line, each.severity, each.rule) for each in orch_ci.validate(directory=repo.root).problems]


def test_the_defaults_pass_strictly(repo):
    validation = orch_ci.validate(config=DEFAULTS, directory=repo.root, strict=True)
    assert validation.problems == ()
    assert len(validation.files) >= 10


@pytest.mark.parametrize("file", sorted(SCHEMAS.iterdir()), ids=lambda file: file.name)
def test_a_schema_is_valid_and_describes_every_key(file):
    def keys(node):
        for name, inner in node.items() if isinstance(node, dict) else ():
            yield from inner.items() if name == "properties" else ()
            yield from keys(inner) if name != "properties" else (each for one in inner.values() for each in keys(one))

    data = json.loads(file.read_text())
    schema(file.name.removesuffix(".schema.json")).check_schema(data)
    assert [name for name, key in keys(data) if "description" not in key] == []


def test_a_misspelt_value_is_one_error_with_a_suggestion(repo):
    text = "stages:\n  - id: a\n    run: make\n    retry:\n      backoff: exponentail\n"
    repo.write({"configurations/pipelines/own.yml": text})
    assert repo.cli("validate", exits=6).stdout.splitlines()[:3] == [
        'configurations/pipelines/own.yml:5:16: error[unknown-value]: backoff is "exponentail"',
        '  did you mean "exponential"? It takes exponential, linear or fixed.',
        "",
    ]


def test_all_problems_come_in_one_pass(repo):
    own = """
        stages:
          - {id: plan, agent: cto, timeout_minutes: soon}
          - {id: build, run: make, inputs: [plan_text]}
          - {id: both, run: make, agent: cto}
          - {id: idle}
          - {id: gate, run: x, condition: "task_typ == 'a'"}
          - {id: loop, run: x, feedback_loop: {target_stage: last}}
          - {id: last, run: x, needs: [biuld], touches: ["src/[a"]}
          - {id: typo, check: secret}
          - {run: x}
          - 5
    """
    assert problems(repo, own=own) == [
        (2, "error", "wrong-type"),
        (3, "warning", "unknown-input"),
        (4, "error", "stage-kind"),
        (5, "error", "stage-kind"),
        (6, "error", "bad-expression"),
        (7, "error", "forward-feedback"),
        (8, "error", "unknown-stage"),
        (8, "error", "bad-glob"),
        (9, "error", "unknown-value"),
        (10, "error", "missing-key"),
        (11, "error", "wrong-type"),
    ]


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("- {id: a, run: x}\n- {id: a, run: y}", [(3, "error", "duplicate-stage")]),
        ("- {id: a, run: x, needs: [b]}\n- {id: b, run: y}", [(2, "error", "cycle")]),
        ("- {id: a, run: x, needs: [a]}", [(2, "error", "cycle")]),
        (
            "- {id: a, run: x, outputs: [o]}\n- {id: b, run: y, needs: [], inputs: [o]}",
            [(3, "warning", "unknown-input")],
        ),
        (
            "- {id: a, agent: x, touches: [src/**]}\n- {id: b, agent: x, needs: [], touches: [src/a.py]}",
            [(3, "error", "write-conflict")],
        ),
        ("- {id: a, agent: x, touches: [src/**]}\n- {id: b, agent: x, needs: [], touches: [docs/**]}", []),
        ("- {id: a, agent: x, touches: [src/**]}\n- {id: b, agent: x, touches: [src/**]}", []),
        (
            "- {id: a, agent: x, mode: agent}\n- {id: b, agent: x, mode: agent, needs: []}",
            [(3, "warning", "write-conflict")],
        ),
        ("- {id: ../a, run: x}", [(2, "error", "bad-name")]),
        ("- {id: a, run: x, timeout_minutes: 0}", [(2, "error", "out-of-range")]),
        ("- {id: a, run: x, touches: ['*a*a*a*a*a*b']}", [(2, "error", "bad-glob")]),
        ("\n".join(f"- {{id: s{n}, run: x}}" for n in range(1001)), [(2, "error", "too-large")]),
        ("\n".join(f"- {{id: s{n}, run: x}}" for n in range(1000)), []),
    ],
    ids=range(13),
)
def test_stages_must_fit_together(repo, stages, expected):
    assert problems(repo, own=f"stages:\n{stages}\n") == expected


def test_references_between_files(repo):
    repo.write(
        {
            "configurations/routing-table.yml": """
                classification:
                  task_types: {feature: {signals: [add]}}
                  fallback: {pipeline: bugfix}
                  compound_rules:
                    - {if: [feature, securty], then: {pipeline: nope}}
            """,
            "configurations/orch-ci.yml": "agents: {ciso: [claude, codx]}\nbackends: {mine: {env: [A]}}\n",
            "configurations/skills.yml": "dispatch_matrix:\n  by_keyword:\n    '(a': x\n    '(a{9999}){9999}': y\n",
        }
    )
    found = repo.json("validate", exits=6)["problems"]
    assert [(each["file"].split("/")[1], each["line"], each["rule"]) for each in found] == [
        ("orch-ci.yml", 1, "unknown-backend"),
        ("orch-ci.yml", 2, "missing-key"),
        ("routing-table.yml", 3, "unknown-pipeline"),
        ("routing-table.yml", 5, "unknown-task-type"),
        ("routing-table.yml", 5, "unknown-pipeline"),
        ("skills.yml", 3, "bad-regex"),
        ("skills.yml", 4, "bad-regex"),
    ]
    assert 'did you mean "codex"?' in found[0]["message"]
    assert 'did you mean "bug-fix"?' in found[2]["message"]


def test_files_written_for_editor_agents_load_and_run_with_warnings(repo):
    repo.write(FOR_EDITORS)
    repo.commit("fix: the form", {"src/app.py": "print(1)\n"})
    found = repo.json("validate")["problems"]
    assert {each["severity"] for each in found} == {"warning"}
    assert {each["rule"] for each in found} == {"unknown-key", "unknown-pipeline", "unknown-input", "unknown-hint"}
    task = repo.run()
    assert (task["task_type"], task["pipeline"], task["stages_completed"]) == ("bug_fix", "own", ["look"])
    assert repo.json("validate", "--strict", exits=6)["problems"][0]["severity"] == "error"


def test_prose_criteria_reach_the_agent_and_the_expressions_beside_them_still_count(repo):
    repo.agent("""cat > $NOTES/prompt; echo '{"approved": true, "gaps": 1}'""")
    prose = ["Tests pass", "No new TODO is left"]
    stage = {"id": "look", "agent": "ciso", "outputs": ["gaps"]}
    repo.pipeline(stage | {"success_criteria": [*prose, "stage_outputs.gaps == 1"]})
    task = repo.run_own()
    assert task["warnings"] == [f'configurations/pipelines/own.yml:7: nothing checks "{prose[0]}" and "{prose[1]}"']
    assert all(each in (repo.notes / "prompt").read_text() for each in prose)
    repo.pipeline(stage | {"success_criteria": [*prose, "stage_outputs.gaps == 0"]})
    assert "success_criteria is false" in repo.run_own(exits=1)["stages"][0]["summary"]
    repo.pipeline(stage | {"success_criteria": [*prose, "stage_output.gaps == 0"]})
    assert "own.yml:9:5: error[bad-expression]" in repo.error("run", exits=6)


def test_other_files_in_the_folder_are_ignored(repo):
    repo.write({"configurations/nginx.yml": "\tbroken: [", "configurations/manifest.json": '{"name": "app"}'})
    assert repo.json("validate") == {"problems": []}
    assert repo.json("validate", "configurations/nginx.yml") == {"problems": []}
    assert repo.cli("validate", "configurations/nginx.yml").stdout.startswith("Nothing was checked")


def test_a_named_file_is_checked_against_its_neighbours_and_reported_alone(repo):
    repo.pipeline({"id": "a"})
    repo.write({"configurations/routing-table.yml": "classification: {task_types: {}, fallback: {pipeline: own}}"})
    assert repo.json("validate", "configurations/routing-table.yml") == {"problems": []}
    assert len(repo.json("validate", "configurations/pipelines/own.yml", exits=6)["problems"]) == 1


@pytest.mark.parametrize("folder", [".", "configurations", "configurations/pipelines"])
def test_a_named_folder_is_never_passed_unread(repo, folder):
    repo.pipeline({"id": "a"})
    assert [each.rule for each in orch_ci.validate([folder], directory=repo.root).problems] == ["stage-kind"]


def test_a_file_elsewhere_is_known_by_its_content(repo):
    repo.write({"draft.yml": "classification: {task_types: {a: {complexity: huge}}}"})
    (problem,) = repo.json("validate", "draft.yml", exits=6)["problems"]
    assert (problem["file"], problem["rule"]) == ("draft.yml", "unknown-value")
    assert "Cannot read missing.yml" in repo.error("validate", "missing.yml", exits=6)


def test_yml_beside_yaml_is_ambiguous(repo):
    repo.write({"configurations/orch-ci.yml": "version: 1", "configurations/orch-ci.yaml": "version: 1"})
    assert [each["rule"] for each in repo.json("validate", exits=6)["problems"]] == ["duplicate-file"]


def test_the_folder_can_be_elsewhere(repo):
    repo.write({"ops/orch-ci.yml": "checks: {secrets: never}"})
    assert repo.json("validate", "--config", "ops", exits=6) == repo.json(
        "validate", exits=6, env={"ORCH_CI_CONFIG": "ops"}
    )
    assert "not a folder" in repo.error("validate", "--config", "nowhere", exits=6)


def test_bad_configuration_stops_a_run_before_anything_happens(repo):
    repo.pipeline({"id": "a", "run": "touch $NOTES/ran"}, {"id": "b", "run": "x", "needs": ["c"]})
    assert repo.error("run", "--pipeline", "own", exits=6).startswith("configurations/pipelines/own.yml:6:5: error[")
    assert list(repo.notes.iterdir()) == []
    assert repo.git("branch", "--list", "orch-ci/*") == ""


def test_a_misspelt_task_type_in_a_condition_is_a_warning(repo):
    repo.pipeline({"id": "a", "run": "true", "condition": "task_type in ['feature', 'bugfix', 'unknown', 'payroll']"})
    (problem,) = repo.json("validate")["problems"]
    assert (problem["rule"], problem["severity"]) == ("unknown-task-type", "warning")
    assert 'did you mean "bug_fix"' in problem["message"]


def test_a_misspelt_complexity_in_a_condition_is_a_warning(repo):
    repo.pipeline({"id": "a", "run": "true", "condition": "complexity == 'hihg' or complexity >= 'medium'"})
    assert [(each["rule"], each["severity"]) for each in repo.json("validate")["problems"]] == [
        ("unknown-complexity", "warning")
    ]


@pytest.mark.parametrize(
    "settings",
    [
        "review: {high: {at_least: 80, panel: [ciso]}}",
        "review: {high: {at_least: 0.8, panel: ciso}}",
        "review: {low: {below: 0.2}}",
        "backends: {claude: {prices: {input: 1}}}",
    ],
)
def test_a_setting_that_lacks_a_sound_key_is_reported(repo, settings):
    assert [(line, severity) for line, severity, _ in problems(repo, **{"orch-ci": settings})] == [(1, "error")]
