import gc
import itertools
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import forked
from tests.support.repo import Repo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

OF_THE_MACHINE = ("CI", "GIT_", "GITHUB_", "GITLAB_", "ORCH_", "SKILL_", "SURREAL_", "XDG_", "NO_COLOR")
OF_VENDORS = ("ANTHROPIC_", "CLAUDE_", "CODEX_", "CURSOR_", "GEMINI_", "GOOGLE_", "OPENAI_", "OPENROUTER_")
_test_numbers = itertools.count()


@pytest.fixture(autouse=True, scope="session")
def fork_server():
    forked.start_server()
    Repo.forks = True
    gc.freeze()  # All the tests have been collected, and stay until the end.


@pytest.fixture
def new_folder(tmp_path_factory):
    """Makes the test's folders, with few others beside them: a sandbox needs a rule for each neighbour of its path."""
    own = tmp_path_factory.getbasetemp().joinpath(*f"{next(_test_numbers):04}")

    def make(name):
        (own / name).mkdir(parents=True)
        return own / name

    return make


@pytest.fixture
def tmp_path(new_folder):
    return new_folder("test")


@pytest.fixture(autouse=True)
def bare_machine(request, new_folder, monkeypatch):
    """No CI, no keys, none of this machine's git settings, and a home and a temporary folder of the test's own."""
    for name in os.environ:
        if name.startswith(OF_THE_MACHINE + OF_VENDORS) or name in ("VIRTUAL_ENV", "PYTHONPATH"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(new_folder("home")))
    monkeypatch.setenv("TMPDIR", str(new_folder("temporary")))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(Path(__file__).parent / "support/gitconfig"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # A sample project's pytest needs none of ours.
    if not request.node.get_closest_marker("real"):  # No server here has a certificate, and loading them all is slow.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", os.environ["HOME"])
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def empty_repo(tmp_path):
    return Repo.create(tmp_path / "shop")


@pytest.fixture
def repo(empty_repo):
    """A repository on main with two commits, so that the last one is an ordinary change."""
    empty_repo.commit("Start", {"README.md": "# Shop\n"})
    empty_repo.commit("Say hello", {"src/app.py": "print('hello')\n"})
    return empty_repo
