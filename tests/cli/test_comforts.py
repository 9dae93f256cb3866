"""Help, completion, colour and narrow screens."""

import re
import shlex
import subprocess

import click
import pytest

from orch_ci.cli import main
from tests.support.terminal import at_a_terminal


def commands(command=main, path=("orch-ci",)):
    yield " ".join(path), command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), (*path, name))


COMMANDS = dict(commands())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_and_their_flags_exist(name):
    examples = re.findall(rf"^ *({name}(?: .*?)?)(?:  .*| [|>] .*)?$", COMMANDS[name].help, re.M)
    assert examples
    for example in examples:
        called = max((each for each in COMMANDS if f"{example} ".startswith(f"{each} ")), key=len)
        parser = COMMANDS[called].make_parser(click.Context(COMMANDS[called]))
        assert parser.parse_args(shlex.split(example.removeprefix(called)))[1] == []


def test_every_flag_is_explained():
    flags = [(name, each) for name, command in COMMANDS.items() for each in command.params]
    assert [(name, each.name) for name, each in flags if isinstance(each, click.Option) and not each.help] == []


def test_bash_completes_commands_flags_and_the_repositorys_own_names(repo, tmp_path):
    repo.pipeline({"id": "one", "run": "true"})
    task = repo.run_own()["task_id"].split("-")[1]
    offers = {
        "val": "validate",
        "hook pre-p": "pre-push",
        "run --dry": "--dry-run",
        "run --pipeline o": "orchestrate own",
        "run --base ma": "main",
        "run --skill ct-r": "ct-research-agent",
    }
    offers |= {f"-C {repo.root} show {task[0]}": task, f"show {task[:2]}": task, "show _": ""}
    script = 'eval "$(_ORCH_CI_COMPLETE=bash_source orch-ci)"\n' + "".join(
        f'cd "{tmp_path if "show" in typed else repo.root}"; COMP_WORDS=(orch-ci {typed}); COMPREPLY=()\n'
        f'COMP_CWORD={len(typed.split())}; _orch_ci_completion orch-ci; echo "${{COMPREPLY[@]}}"\n'
        for typed in offers
    )
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == list(offers.values()), done.stderr


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color(repo, no_color, coloured):
    repo.pipeline({"id": "one", "run": "sleep 0.3"})
    with at_a_terminal(repo, "run", "--pipeline", "own", env={"NO_COLOR": no_color}) as screen:
        assert screen.finish() == 0
    assert bool(re.search(r"\x1b\[[\d;]*m", screen.raw)) is coloured


def test_status_and_help_fit_a_narrow_screen(repo):
    repo.commit("Say hello to all of the people who come to the shop", {"README.md": "# Hello\n"})
    repo.run()
    lines = repo.cli("status", env={"COLUMNS": "40"}).stdout.splitlines()
    assert lines[0].split() == ["TASK", "STATE", "DESCRIPTION"]
    assert "Say hello" in lines[1]
    assert max(map(len, lines)) <= 40
    assert max(map(len, repo.cli("show", "--help", env={"COLUMNS": "40"}).stdout.splitlines())) <= 40


def test_a_narrow_terminal_gets_a_report_in_whole_words_and_a_log_as_it_is(repo):
    said = "a line   that is longer than the forty columns of this screen"
    repo.pipeline({"id": "a-stage-with-a-long-name", "run": f"echo '{said}'; false"})
    task_id = repo.run_own(exits=1)["task_id"]
    with at_a_terminal(repo, "show", task_id, env={"COLUMNS": "40"}) as screen:
        screen.finish()
    assert max(map(len, screen.text.splitlines())) <= 40
    assert screen.text.split() == repo.cli("show", task_id).stdout.split()
    with at_a_terminal(repo, "show", task_id, "--log", "a-stage-with-a-long-name", env={"COLUMNS": "40"}) as screen:
        screen.finish()
    assert screen.text.strip() == said


def test_reviewers_who_disagree_outside_a_panel_are_shown_with_their_issues(repo):
    no = '{"approved": false, "issues": [{"severity": "high", "description": "Leaks."}]}'
    repo.agent(f"""[ $ORCH_STAGE = a ] && echo '{{"approved": true}}' || echo '{no}'""")
    repo.pipeline({"id": "a", "agent": "cto"}, {"id": "b", "agent": "ciso"})
    with at_a_terminal(repo, "run", "--pipeline", "own") as screen:
        screen.answer("What now?", "accept")
        screen.finish()
    assert "│ high: Leaks." in screen.text


def test_the_configuration_is_printed_without_a_password(repo):
    repo.configure(backends={"local": {"type": "openai", "model": "m", "base_url": "http://me:hunter2@127.0.0.1/v1"}})
    printed = repo.cli("config", "base_url").stdout
    assert ("http://127.0.0.1/v1" in printed, "hunter2" in printed) == (True, False)
