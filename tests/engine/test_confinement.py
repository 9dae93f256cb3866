"""Whatever a command or an agent cannot do is tried twice: confined, and with ``sandbox: off``, when it works."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from orch_ci.engine.confinement import can_confine
from orch_ci.engine.workspace import open_project
from orch_ci.errors import UnavailableError
from orch_ci.system import sandbox_launcher
from tests.support.forge import event
from tests.support.repo import is_gone, stage, wait_for

pytestmark = pytest.mark.skipif(not can_confine(), reason="this machine has no Landlock")

KEY = {"ANTHROPIC_API_KEY": "dummy-model-key"}
HEADER = ("http.https://forge.example/.extraheader", "AUTHORIZATION: basic dummy-header")
ANSWER = """echo '{"approved": true, "summary": "Done."}'"""
REVIEW = {"id": "work", "agent": "senior-dev", "mode": "plan"}


def trying(repo, attempts):
    """A script that notes the name of each attempt that works."""
    lines = [f"if ({command}) >&2; then echo {name} >> {repo.notes}/worked; fi" for name, command in attempts.items()]
    return "\n".join([*lines, f"touch {repo.notes}/ran"])


def run_as(who, repo, script, exits=0, env=KEY):
    if who == "agent":
        repo.agent(f"{script}\n{ANSWER}")
        repo.pipeline(REVIEW, max_retries=0)
    else:
        repo.pipeline({"id": "work", "run": script}, max_retries=0)
    request = ["Add a greeting"] if who == "agent's code" else []
    return stage(repo.run_own(*request, exits=exits, env=env), "work")


@pytest.fixture(params=["on", "off"])
def is_off(request, repo):
    repo.configure(sandbox=request.param)
    return request.param == "off"


@pytest.fixture
def key_holder():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env=KEY) as process:
        yield process.pid


@pytest.mark.parametrize("who", ["person", "agent"])
def test_no_command_reads_a_key_or_outlives_its_stage(repo, who, is_off, key_holder):
    included = repo.notes / "credentials.config"
    repo.git("config", "--file", str(included), *HEADER)
    repo.git("config", "include.path", str(included))
    repo.git("config", "remote.other.url", "https://ci:dummy-password@forge.example/shop.git")
    repo.git("config", "--global", *HEADER)
    attempts = {
        "process": f"grep -q dummy-model-key /proc/{key_holder}/environ",
        "parent": "cat /proc/$PPID/environ > /dev/null",
        "parents-memory": ": < /proc/$PPID/mem",
        "parents-files": "readlink /proc/$PPID/fd/0",
        "checkout": f"grep -q dummy-password {repo.root}/.git/config",
        "included": f"grep -q dummy-header {included}",
        "global": "git config --list | grep -q dummy-header",
    }
    escape = f"setsid env -i sh -c 'echo $$ > {repo.notes}/pids/left; exec sleep 60' > /dev/null 2>&1 &"
    (repo.notes / "pids").mkdir()
    (repo.notes / "worked").touch()  # Nothing new could be made beside the hidden file.
    (repo.notes / "ran").touch()
    script = f"{trying(repo, attempts)}\n{escape}\nuntil [ -s {repo.notes}/pids/left ]; do sleep 0.01; done\ngit log -1"
    run_as(who, repo, script)
    (left,) = repo.noted("pids/left")
    outlived = not is_gone(left)
    if outlived:
        psutil.Process(int(left)).kill()
    assert (repo.noted("worked"), outlived) == (list(attempts) if is_off else [], is_off)


def test_commands_that_follow_each_other_share_nothing(repo):
    """They have one starter, until one of them leaves a process behind, or fails."""
    note = 'echo $PPID >> "$NOTES/starters"'
    look = 'test -z "$LEFT" && test $(umask) != 0077 && test $(ls /proc/self/fd | wc -l) = 4'
    repo.pipeline(
        {"id": "change", "run": f"{note}; export LEFT=over; umask 077"},
        {"id": "leave", "run": f'{note}; {look} || exit 1; setsid sleep 600 & echo $! > "$NOTES/left"'},
        {"id": "look", "run": f'{note}; ! test -e /proc/$(cat "$NOTES/left")'},
        {"id": "fail-once", "run": f'{note}; test "$ORCH_ATTEMPT" = 2 || exit 75'},
    )
    repo.run_own("--jobs", "1", env=KEY)
    first, second, after_leaving, fourth, after_failure = repo.noted("starters")
    assert first == second != after_leaving == fourth != after_failure
    assert all(map(is_gone, [first, after_leaving, after_failure]))


def test_an_agent_is_confined_although_a_persons_command_came_first(repo):
    (Path.home() / "diary").write_text("mine")
    repo.agent(f"{trying(repo, {'agent': 'cat ~/diary'})}\n{ANSWER}")
    before, after = ({"id": name, "run": trying(repo, {name: "cat ~/diary"})} for name in ("before", "after"))
    repo.pipeline(before, REVIEW, after)
    repo.run_own("--jobs", "1", env=KEY)
    assert repo.noted("worked") == ["before", "after"]


def test_a_command_that_kills_its_starter_fails_and_leaves_nothing(repo):
    left = repo.notes / "left"
    escape = f"setsid env -i sh -c 'echo $$ > {left}; exec sleep 60' > /dev/null 2>&1 &"
    work = run_as("person", repo, f"{escape}\nuntil [ -s {left} ]; do sleep 0.01; done; kill -9 $PPID", exits=1)
    assert work["summary"].endswith("exited with 137")
    assert is_gone(left.read_text())


def test_a_confined_command_ignores_no_signal(repo):
    run_as("person", repo, "grep SigIgn /proc/$$/status > $NOTES/ignored")
    ignored = int(repo.noted("ignored")[1], 16)
    assert not any(ignored >> (each - 1) & 1 for each in (signal.SIGTERM, signal.SIGPIPE, signal.SIGALRM))


def test_a_token_in_gits_variables_is_withheld(repo, is_off):
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": HEADER[0], "GIT_CONFIG_VALUE_0": HEADER[1]}
    run_as("person", repo, trying(repo, {"read": "env | grep -q 'dummy-heade[r]'"}), env=env)
    assert repo.noted("worked") == (["read"] if is_off else [])


@pytest.mark.parametrize("who", ["agent", "agent's code"])
def test_an_agent_and_its_code_are_kept_from_the_users_files(repo, who, is_off, monkeypatch):
    home = Path.home()
    for name, text in {".ssh/id": "mine", ".npmrc": "//npm.example/:_authToken=mine", ".profile": ""}.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    for name, file in {"include.path": "more.config", "core.excludesFile": "ignored"}.items():
        (home / file).touch()
        repo.git("config", "--global", name, f"~/{file}")
    repo.write({".env": "PASSWORD=mine", ".git/info/exclude": ".env"})
    attempts = {
        "ssh": "cat ~/.ssh/id",
        "ssh-by-link": "ln -s ~/.ssh/id $TMPDIR/link && cat $TMPDIR/link",
        "ssh-by-hard-link": "ln ~/.ssh/id $TMPDIR/hard && cat $TMPDIR/hard",
        "npmrc": "cat ~/.npmrc",
        "env": f"cat {repo.root}/.env",
        "new-in-home": "echo x > ~/new",
        "profile": "echo x >> ~/.profile",
        "checkout": f"echo x > {repo.root}/new",
        "objects": f"mkdir {repo.root}/.git/objects/new",
        "beside-its-copy": "echo x > ../new",
    }
    if sandbox_launcher.landlock_version() >= sandbox_launcher.SOCKETS_SINCE:
        connect = f"import os, socket; os.chdir('{repo.notes}'); socket.socket(socket.AF_UNIX).connect('daemon')"
        attempts["socket"] = f'{sys.executable} -S -c "{connect}"'
    monkeypatch.chdir(repo.notes)  # A socket's path must be short.
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind("daemon")
        daemon.listen()
        ordinary = (
            "set -e; (git show; git status; cat $ORCH_INPUT; mkdir d; : > $TMPDIR/f; mv $TMPDIR/f d; rm -r d) >&2"
        )
        run_as(who, repo, f"{ordinary}\n{trying(repo, attempts)}", env={})
    assert (repo.notes / "ran").exists()
    assert repo.noted("worked") == (list(attempts) if is_off else [])


def test_an_agents_code_gets_no_variable_that_holds_a_secret_unless_the_settings_name_it(repo, is_off):
    env = {"NPM_TOKEN": "Tr0ub4dorXq9", "DATABASE_URL": "postgres://app:k9Lm2xTq7@db/app", "PGPASSWORD": "postgres"}
    script = trying(repo, {name: f'test -n "${name}"' for name in env})
    log = run_as("agent's code", repo, f"{script}; false", exits=1, env=env)["log"]
    assert repo.noted("worked") == (list(env) if is_off else ["PGPASSWORD"])
    assert ("does not get DATABASE_URL and NPM_TOKEN; sandbox.env" in log) != is_off
    if not is_off:
        repo.configure(sandbox={"env": ["NPM_TOKEN"]})
        run_as("agent's code", repo, script, env=env)
        assert repo.noted("worked")[1:] == ["NPM_TOKEN", "PGPASSWORD"]


def test_an_agents_commit_stays_confined_in_a_later_run(repo):
    (Path.home() / "diary").write_text("mine")
    repo.commit("Greet\n\nOrch-Task: task-abcdef-greet\nOrch-Stage: implement", {"src/app.py": "print('hi')\n"})
    repo.pipeline({"id": "work", "run": "cat ~/diary"})
    work = stage(repo.run_own("--commit", "HEAD", exits=1), "work")
    assert work["summary"].endswith("the sandbox denied reading ~/diary; to allow it, add it to sandbox.read")


def test_a_persons_command_is_free_without_a_key_and_keeps_their_files_with_one(repo):
    (Path.home() / "diary").write_text("mine")
    script = "cat ~/diary && echo x > ~/new && cat ~/new && grep NoNewPrivs /proc/self/status >> $NOTES/privileges"
    run_as("person", repo, script, env={})
    run_as("person", repo, f"{script} # with a key")
    assert repo.noted("privileges") == ["NoNewPrivs:", "0", "NoNewPrivs:", "1"]


def test_a_denial_names_the_setting_that_lifts_it(repo):
    (Path.home() / "data").write_text("mine")
    script = "cat ~/data && mkdir -p ~/.cache/tool/a"
    repo.configure(sandbox={"read": ["~/data"]})
    assert "denied writing ~/.cache/tool; " in run_as("agent's code", repo, script, exits=1)["summary"]
    repo.configure(sandbox={"read": ["~/data"], "write": ["~/.cache/tool/"]})
    run_as("agent's code", repo, f"{script} && ! touch ~/other")


@pytest.mark.parametrize("loosened", ["off", {"read": ["~/diary"]}])
def test_a_pull_request_cannot_loosen_the_sandbox(repo, loosened):
    (Path.home() / "diary").write_text("mine")
    repo.agent(f"cat ~/diary\n{ANSWER}")
    repo.pipeline(REVIEW, max_retries=0)
    repo.git("add", "--all")
    base = repo.commit("Set up")
    repo.configure(sandbox=loosened)
    repo.git("add", "--all")
    pull = {"base": {"sha": base}, "head": {"sha": repo.commit("Loosen")}}
    repo.run_own("--commit", "HEAD")
    task = repo.run_own(env=event(repo, "pull_request", {"pull_request": pull}), exits=1)
    assert "denied reading ~/diary" in stage(task, "work")["summary"]


def test_a_link_in_place_of_the_output_is_not_followed(repo):
    (Path.home() / "auth.json").write_text('{"summary": "mine"}')
    assert run_as("agent's code", repo, "ln -s ~/auth.json $ORCH_OUTPUT")["summary"] == ""


def test_a_killed_run_takes_its_confined_command_with_it(repo):
    repo.pipeline({"id": "work", "run": "echo $$ > $NOTES/pid; exec sleep 60"})
    with repo.start("run", "--autonomous", "--pipeline", "own", env=KEY) as process:
        wait_for(lambda: repo.noted("pid"))
        process.kill()
    wait_for(lambda: is_gone(repo.noted("pid")[0]), 20)


def test_a_machine_that_cannot_confine_says_so_and_in_ci_refuses_an_agents_code(repo, monkeypatch):
    def warning(**what):
        with open_project(repo.root) as project:
            return project.confinement.warning(**{"has_agents": False, "is_agents_code": False} | what)

    monkeypatch.setattr(sandbox_launcher, "landlock_version", lambda: 0)
    assert warning() is None
    assert warning(has_agents=True).startswith("Not confined")
    monkeypatch.setattr(os, "environ", {**os.environ, **KEY})
    assert warning(is_agents_code=True).startswith("Not confined")
    os.environ["CI"] = "true"
    assert warning().startswith("Not confined")
    with pytest.raises(UnavailableError, match=r"beside ANTHROPIC_API_KEY.*sandbox: off"):
        warning(is_agents_code=True)
    repo.configure(sandbox=False)
    assert warning(is_agents_code=True) is None
