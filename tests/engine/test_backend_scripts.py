import subprocess
import sys

import pytest

from orch_ci.engine.backend_scripts import scripts_in, with_scripts
from tests.support.repo import Repo

FILES = {"tools/agent.py": "/the base/agent.py"}


@pytest.mark.parametrize(
    ("command", "trusted"),
    [
        (["uv", "run", "tools/agent.py"], ("uv", "run", "/the base/agent.py")),
        (["sh", "-c", "python tools/agent.py | tee log"], ("sh", "-c", "python '/the base/agent.py' | tee log")),
    ],
)
def test_a_script_is_found_however_it_is_started(command, trusted):
    assert with_scripts(command, FILES.get) == trusted
    assert len(scripts_in(command, FILES.__contains__)) == 1


@pytest.mark.parametrize("command", [("llm", "-m", "gpt-5.5"), ("sh", "-c", "echo new > tools/agent.py")])
def test_another_command_stays_as_it_is(command):
    assert (with_scripts(command, FILES.get), scripts_in(command, FILES.__contains__)) == (command, [])


@pytest.mark.parametrize(("module", "file"), [("bot.agent", "bot/agent.py"), ("bot", "bot/__main__.py")])
def test_a_module_and_what_it_imports_come_from_the_other_folder(tmp_path, module, file):
    for name in ("base", "change"):
        code = "import sys; from . import words; print(words.NAME, __name__, sys.argv[1:])"
        Repo(tmp_path / name).write({file: code, "bot/words.py": f"NAME = {name!r}"})
    command = with_scripts([sys.executable, "-m", module, "-v"], {file: f"{tmp_path}/base/{file}"}.get)
    assert subprocess.check_output(command, cwd=tmp_path / "change", text=True) == "base __main__ ['-v']\n"
    assert scripts_in(["python", "-m", module], file.__eq__) == [file]
