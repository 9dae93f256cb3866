"""How a guess weighs against other evidence. The model here always gives one answer, with a chosen confidence."""

import json
import math

import pytest

import orch_ci
from orch_ci.config.models.commit_model import LABELS

CODE = {"src/app.py": "print('changed')\n"}
WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}


@pytest.fixture
def believe(repo):
    def believe(label, confidence):
        weight = round(100 * math.log(9 * confidence / (1 - confidence)))
        model = {"format": 1, "labels": LABELS, "weights": {"commit": [weight * (each == label) for each in LABELS]}}
        repo.write({"configurations/commit-model.json": json.dumps(model)})

    return believe


@pytest.fixture
def route(repo):
    def route(message, files=CODE):
        repo.commit(message, files)
        return orch_ci.route(directory=repo.root)

    return route


@pytest.mark.parametrize(
    ("label", "confidence", "message", "task_type"),
    [
        ("fix", 0.9, "Add a missing check", "bug_fix"),
        ("fix", 0.75, "Add a missing check", "feature"),
        ("chore", 0.75, "Tweak it", "unknown"),
        ("chore", 0.75, "Fix it", "bug_fix"),
        ("feat", 0.55, "Tweak it", "unknown"),
        ("feat", 0.7, "Tweak it", "feature"),
        ("refactor", 0.7, "Fix it", "refactor"),
        ("refactor", 0.7, "Speed up the form", "performance"),
        ("docs", 0.95, "Tweak it", "unknown"),
    ],
)
def test_only_a_sure_guess_may_lighten_a_route(believe, route, label, confidence, message, task_type):
    believe(label, confidence)
    result = route(message)
    assert (result.task_type, result.commit_type) == (task_type, label)


def test_a_likely_guess_keeps_what_signals_found(believe, route):
    believe("feat", 0.7)
    assert route("Fix it").types == ("feature", "bug_fix")


def test_a_likely_guess_does_not_take_the_lead_from_another_commit(repo, believe):
    believe("refactor", 0.7)
    repo.commit("Tweak it", CODE)
    repo.commit("perf: cache it", {"src/cache.py": "x = 1\n"})
    assert repo.json("route", "--base", "HEAD~2")["task_type"] == "performance"


def test_paths_and_a_declared_type_are_stronger(believe, route):
    believe("feat", 0.99)
    assert route("Tweak it", {"README.md": "Hello\n"}).types == ("documentation",)
    declared = route("fix: tweak it")
    assert (declared.types, declared.commit_type) == (("bug_fix",), "fix")


def test_a_sure_guess_keeps_the_security_reviewer(believe, route):
    believe("chore", 0.99)
    assert "ciso" in route("Tweak it", {"src/auth/login.py": "x = 1\n"}).agents


def test_requests_and_the_index_get_no_guess(repo, believe):
    believe("feat", 0.99)
    repo.write(CODE)
    repo.git("add", "src")
    assert [repo.json("route", work)["commit_type"] for work in ("Tweak it", "--staged")] == [None, None]


def test_another_model_makes_another_task(repo, believe):
    believe("fix", 0.9)
    before = repo.json("route")["task_id"]
    believe("fix", 0.95)
    assert repo.json("route")["task_id"] != before


def test_explain_shows_the_words_and_paths_that_decided(repo):
    repo.commit("Prevent a crash when the cart is empty", CODE | {"tests/test_app.py": "assert 1\n"})
    explained = repo.cli("route", "--explain").stdout
    assert "the model guesses fix" in explained
    assert '"crash"' in explained.partition("from the words")[2].splitlines()[0]
    assert "src/app.py" in explained.partition("from the paths")[2]


def test_a_workflow_brings_in_the_security_reviewer_without_being_security_work(route):
    result = route("docs: typo", WORKFLOW)
    assert "ciso" in result.agents
    assert "workflow" in result.types
    assert "security" not in result.types


@pytest.mark.parametrize(
    "message", ["Merge commit from fork", "Merge pull request from GHSA-aaaa-bbbb-cccc", "Sanitise uploaded names"]
)
def test_security_fixes_that_do_not_say_security(route, message):
    assert "security" in route(message).types
