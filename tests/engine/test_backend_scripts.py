import pytest

from orch_ci.engine.backend_scripts import scripts_in, with_scripts

FILES = {"tools/agent.py": "/the base/agent.py", "bot/__main__.py": "/the base/main.py"}


@pytest.mark.parametrize(
    ("command", "trusted"),
    [
        (["uv", "run", "tools/agent.py"], ("uv", "run", "/the base/agent.py")),
        (["python", "-m", "tools.agent", "-v"], ("python", "/the base/agent.py", "-v")),
        (["python", "-m", "bot"], ("python", "/the base/main.py")),
        (["sh", "-c", "python tools/agent.py | tee log"], ("sh", "-c", "python '/the base/agent.py' | tee log")),
    ],
)
def test_a_script_is_found_however_it_is_started(command, trusted):
    assert with_scripts(command, FILES.get) == trusted
    assert len(scripts_in(command, FILES.__contains__)) == 1


@pytest.mark.parametrize("command", [("llm", "-m", "gpt-5.5"), ("sh", "-c", "echo new > tools/agent.py")])
def test_another_command_stays_as_it_is(command):
    assert (with_scripts(command, FILES.get), scripts_in(command, FILES.__contains__)) == (command, [])
