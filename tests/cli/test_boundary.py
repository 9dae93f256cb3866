import subprocess
import sys

import pytest

import orch_ci
from orch_ci.cli import main
from tests.support.repo import Repo


@pytest.mark.parametrize(
    "args",
    [
        ("run", "--nope"),
        ("run", "--staged", "--commit", "HEAD"),
        ("run", "Fix it", "--staged"),
        ("route", "--label", "a"),
        ("show",),
        ("rnu",),
    ],
)
def test_wrong_usage_is_exit_2_in_json_too(repo, args):
    assert repo.json(*args, exits=2)["error"]["kind"] == "usage"
    assert len(repo.cli(*args, exits=2).stderr.splitlines()) == 1


@pytest.mark.parametrize("command", main.commands)
def test_the_installed_program_can_import_each_command_on_its_own(repo, command):
    """Most tests fork from a process that has imported everything, which would hide an import cycle."""
    with repo.start_installed(command, "--help") as process:
        stdout, stderr = process.communicate()
    assert (process.returncode, stderr) == (0, "")
    assert f"Usage: orch-ci {command}" in stdout


def test_dash_c_stands_before_the_command(repo, tmp_path):
    assert "src/app.py" in Repo(tmp_path).cli("-C", "shop", "route").stdout


def test_a_console_without_unicode_and_an_argument_that_is_not_utf_8(repo):
    assert "success" in repo.cli("run", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert repo.json("route", b"Fix caf\xe9")["task_type"] == "bug_fix"


@pytest.mark.parametrize("command", ["route", "validate"])
def test_it_imports_nothing_heavy_and_nothing_that_windows_lacks(repo, command):
    repo.configure()
    script = f"import sys\nfrom orch_ci.cli import main\ntry: main(['{command}'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=repo.root, capture_output=True, text=True
    ).stdout.split()
    assert "orch_ci.config.validators.consistency" in loaded
    assert {"git", "jsonschema", "rich", "jinja2", "psutil", "termios", "pty", "resource"}.isdisjoint(loaded)


def test_the_python_api(repo):
    assert all(hasattr(orch_ci, name) for name in orch_ci.__all__)
    task = orch_ci.run(directory=repo.root)
    assert isinstance(task, orch_ci.TaskResult)
    assert task.task_id == orch_ci.route(directory=repo.root).task_id
    with pytest.raises(orch_ci.OrchError) as raised:
        orch_ci.route(directory=repo.root, commit="nope")
    assert (raised.value.kind, raised.value.exit_code) == ("invalid_input", 6)


def test_the_api_takes_one_string_for_a_list_and_refuses_no_jobs(repo):
    route = orch_ci.route("Fix it", directory=repo.root, files="src/app.py", agents="ciso")
    assert (route.paths, route.agents[0]) == (("src/app.py",), "ciso")
    with pytest.raises(orch_ci.OrchError, match="Give 1 or more"):
        orch_ci.run(directory=repo.root, jobs=0)


def test_a_run_needs_neither_stdout_nor_stderr(repo):
    Repo(repo.root, launcher=("sh", "-c", '"$@" >&- 2>&-', "sh")).cli("run")
    assert [task["state"] for task in repo.json("status")["tasks"]] == ["success"]
