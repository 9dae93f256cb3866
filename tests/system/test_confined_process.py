import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from orch_ci.system.process import MARKER, launcher_for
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
