"""Imported by the fork server, so that no fork loads the package, reads its bundled files or compiles a regex again."""

import gc
import importlib
import os
import pkgutil
import signal
import tempfile
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

import orch_ci
from orch_ci import markup
from orch_ci.bundled import DEFAULTS, bundled_data
from orch_ci.cli import main
from orch_ci.config.loading import read_configuration
from tests.support.repo import Repo

LIBRARIES = """
    bracex certifi difflib encodings.idna genai_prices.data git httpcore httpx pathspec psutil pytest regex simpleeval
    tests.support.forked
"""
FILES = ("src/app.py", "tests/test_app.py", "README.md", "package.json")


def load_everything():
    for name in [*LIBRARIES.split(), *(module.name for module in pkgutil.walk_packages(orch_ci.__path__, "orch_ci."))]:
        importlib.import_module(name)
    for template in (DEFAULTS / "templates").rglob("*.j2"):
        markup._environment().get_template(template.relative_to(DEFAULTS / "templates").as_posix())
    for file in DEFAULTS.glob("*.yml"):
        bundled_data(file.name)
    defaults, _ = read_configuration([])
    assert defaults.model
    for name in defaults.pipeline_names:
        defaults.pipeline(name)


def run_once(folder):
    """This fills the caches that only use can. It has no sandbox, whose launcher the forks would inherit."""
    repo = Repo.create(folder / "shop")
    repo.commit("Start", dict.fromkeys(FILES, "{}\n"))
    repo.commit("Say hello", dict.fromkeys(FILES, '{"hello": 1}\n'))
    repo.configure(commands={"test": "true"}, sandbox="off")
    repo.agent("""echo '{"approved": true, "score": 9}'""")
    repo.pipeline({"id": "greet", "run": "true"})
    for command in ("run", "run --pipeline own --format json", "status"):
        done = CliRunner().invoke(main, ["-C", str(repo.root), *command.split()], catch_exceptions=False)
        assert done.exit_code == 0, done.output


load_everything()
with (
    tempfile.TemporaryDirectory() as home,
    mock.patch.dict(os.environ, {"PATH": os.environ["PATH"], "HOME": home}, clear=True),
    mock.patch.object(signal, "signal"),
):
    run_once(Path(home))
    os.chdir("/")
gc.freeze()
