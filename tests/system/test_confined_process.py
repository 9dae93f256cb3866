import os
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from orch_ci.system.process import MARKER, launcher_for
from orch_ci.system.sandbox import Sandbox
from tests.support.repo import wait_for


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines")
def test_the_launcher_gets_no_key_whose_name_begins_like_a_setting_of_pythons(monkeypatch):
    for name, value in {"LANGSMITH_API_KEY": "dummy-key", "LD_SDK_KEY": "dummy-key", "LANG": "C.UTF-8"}.items():
        monkeypatch.setenv(name, value)

    def variables_of_launcher():
        launcher = psutil.Process(launcher_for("/marker").pid)
        wait_for(launcher.environ)
        return launcher.environ()

    with ThreadPoolExecutor(1) as thread:  # The launcher ends with its thread.
        variables = thread.submit(variables_of_launcher).result()
    assert (variables[MARKER], variables["LANG"]) == ("/marker", "C.UTF-8")
    assert "dummy-key" not in variables.values()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines")
def test_a_long_order_arrives_whole_with_a_python_that_was_built_for_an_old_libc(monkeypatch, tmp_path):
    monkeypatch.delattr(os, "memfd_create", raising=False)  # As in conda-forge's.
    env = {f"PART_{number}": "x" * 100_000 for number in range(3)}

    def count():
        launcher = launcher_for("/marker")
        with (tmp_path / "said").open("w") as said:
            argv = ["sh", "-c", "echo $((${#PART_0} + ${#PART_1} + ${#PART_2}))"]
            launcher.start(argv, tmp_path, env, Sandbox(), [said.fileno()] * 3)
        return launcher.wait(60)

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(count).result() == 0
    assert (tmp_path / "said").read_text() == "300000\n"
