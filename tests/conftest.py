import gc
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import forked
from tests.support.repo import Repo, two_commits

gc.set_threshold(100_000)  # Importing and collecting make many objects, and little garbage.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

OF_THE_MACHINE = ("CI", "GIT_", "GITHUB_", "GITLAB_", "ORCH_", "SKILL_", "SURREAL_", "XDG_", "NO_COLOR")
OF_PYTHON = ("VIRTUAL_ENV", "PYTHONPATH")
OF_VENDORS = ("ANTHROPIC_", "CLAUDE_", "CODEX_", "CURSOR_", "GEMINI_", "GOOGLE_", "OPENAI_", "OPENROUTER_")
NEEDED = ("PATH", "LD_LIBRARY_PATH", "PYTHONDONTWRITEBYTECODE", "PYTEST_CURRENT_TEST")
PYTHON_FOLDER = str(Path(sys.executable).parent)
# A sandbox opens what is installed with a folder on PATH, and a virtual environment needs the Python that it came from.
BARE_PATH = os.pathsep.join([str(Path(shutil.which("git")).parent), str(Path(sys.base_prefix, "bin")), os.defpath])
SUPPORT = Path(__file__).parent / "support"


@pytest.fixture(autouse=True, scope="session")
def fork_server():
    forked.start_server()
    Repo.forks = True
    gc.freeze()  # All the tests have been collected, and stay until the end.


@pytest.fixture
def new_folder(request, tmp_path_factory):
    """Makes the test's folders, which stay only if it fails. A sandbox needs a rule for each folder beside its own."""
    own, failed = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp())), request.session.testsfailed

    def make(name):
        (own / name).mkdir()
        return own / name

    yield make
    if request.session.testsfailed == failed:
        shutil.rmtree(own, ignore_errors=True)


@pytest.fixture
def tmp_path(new_folder):
    return new_folder("test")


@pytest.fixture(autouse=True)
def bare_machine(request, new_folder, monkeypatch):
    """No CI, no keys, none of this machine's git settings, and a home and a temporary folder of the test's own."""
    is_real = request.node.get_closest_marker("real")  # It installs programs, as this machine is set up to.
    for name in os.environ:
        if name.startswith(OF_THE_MACHINE + OF_PYTHON + OF_VENDORS) or not (is_real or name in NEEDED):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(new_folder("home")))
    monkeypatch.setenv("TMPDIR", str(new_folder("temporary")))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(SUPPORT / "gitconfig"))
    monkeypatch.setenv("GIT_TEMPLATE_DIR", str(SUPPORT / "git-template"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # A sample project's pytest needs none of ours.
    monkeypatch.setenv("PATH", os.pathsep.join([PYTHON_FOLDER, os.environ["PATH"] if is_real else BARE_PATH]))
    if not is_real:  # No server here has a certificate, and loading them all is slow.
        monkeypatch.setenv("SSL_CERT_DIR", os.environ["HOME"])


@pytest.fixture
def empty_repo(tmp_path):
    return Repo.create(tmp_path / "shop")


@pytest.fixture
def copy_of(tmp_path, tmp_path_factory):
    """Gives a copy of the repository that a function builds. Each is built once, so none may hold its own path."""
    return lambda build: Repo(shutil.copytree(_built(build, tmp_path_factory.getbasetemp()), tmp_path / "shop"))


@cache
def _built(build, folder):
    repo = Repo.create(folder / build.__name__)
    build(repo)
    return repo.root


@pytest.fixture
def repo(copy_of):
    return copy_of(two_commits)
