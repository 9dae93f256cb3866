"""A real git repository, and orch-ci run in it as a real process."""

import gzip
import json
import os
import re
import subprocess
import sys
import time
from base64 import b64decode
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import dedent
from typing import ClassVar

import psutil
import yaml
from jsonschema import Draft202012Validator

from orch_ci.bundled import SCHEMAS
from tests.support.forked import Fork

ORCH_CI = [str(Path(sys.executable).with_name("orch-ci"))]
READ_AT_START = ("PYTHON", "LC_", "LANG", "COLUMNS")  # A fork would not notice these variables.
SCHEMA_OF = {
    "dismiss": "task",
    "route": "route",
    "status": "status",
    "validate": "validate",
    "init": "init",
    "publish": "github",
} | dict.fromkeys(["run", "orchestrate", "show", "resume", "retry", "approve", "reject", "cancel"], "task")


@cache
def schema(name):
    return Draft202012Validator(json.loads((SCHEMAS / f"{name}.schema.json").read_text()))


def wait_for(condition, seconds=60, every=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stage(task, name):
    return next(each for each in task["stages"] if each["id"] == name)


def states(task):
    return {each["id"]: each["state"] for each in task["stages"]}


def packed_details(page):
    """What the HTML report shows of each task once it is opened."""
    return gzip.decompress(b64decode(re.search(r'id="details">(.*?)</script>', page)[1])).decode()


def two_commits(repo):
    """On main, so that the last one is an ordinary change."""
    repo.commit("Start", {"README.md": "# Shop\n"})
    repo.commit("Say hello", {"src/app.py": "print('hello')\n"})


@dataclass
class Repo:
    root: Path
    launcher: tuple = ()  # What starts orch-ci, such as a network's ``enter``.
    forks: ClassVar[bool] = (
        False  # Whether ``start`` may fork. The tests turn it on; a benchmark times whole processes.
    )

    @classmethod
    def create(cls, root, *flags):
        root.mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "--quiet", "--initial-branch=main", *flags)
        return repo.with_identity()

    def with_identity(self):
        self.add_git_settings("[user]\n\tname = Test User\n\temail = user@example.com\n")
        return self

    def add_git_settings(self, text):
        with Path(self.git_folder, "config").open("a") as settings:
            settings.write(text)

    @property
    def git_folder(self):
        for folder in (self.root / ".git", self.root):
            if (folder / "HEAD").is_file():
                return folder
        return self.git("rev-parse", "--path-format=absolute", "--git-common-dir")

    def clone(self, name, *flags):
        """Through file://, for which --depth is honoured."""
        self.git("clone", "--quiet", *flags, self.root.as_uri(), str(self.root.parent / name))
        return Repo(self.root.parent / name).with_identity()

    def git(self, *args, check=True):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True, errors="replace")
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())

    def commit(self, message, files=None):
        self.write(files or {})
        if files:
            self.git("add", "--all", "--force", "--", *{name.partition("/")[0] for name in files})
        flags = ("--allow-empty", "--cleanup=verbatim", "--message", message)
        said = self.git("-c", "core.abbrev=no", "commit", *flags)
        return re.search(r"^\[.*? ([0-9a-f]{40,64})\]", said, re.M)[1]

    def configure(self, **settings):
        """Add to the settings, in which retries do not wait."""
        path = self.root / "configurations/orch-ci.yml"
        before = yaml.safe_load(path.read_text()) if path.exists() else {"retry": {"backoff": {"base_ms": 0}}}
        self.write({"configurations/orch-ci.yml": yaml.safe_dump(before | settings)})

    def pipeline(self, *stages, name="own", **keys):
        self.write({f"configurations/pipelines/{name}.yml": yaml.safe_dump({**keys, "stages": list(stages)})})

    def agent(self, script, name="scripted"):
        """Have a shell script play every role. It can keep notes in $NOTES."""
        path = self.root.parent / f"{name}.sh"
        path.write_text(f"set -e\nNOTES='{self.notes}'\n{dedent(script)}\n")
        self.configure(backends={name: {"command": ["sh", str(path)]}}, agents={"default": name})

    @property
    def notes(self):
        """A folder outside the repository, in which stages leave their traces."""
        folder = self.root.parent / "notes"
        folder.mkdir(exist_ok=True)
        return folder

    def noted(self, name):
        return (self.notes / name).read_text().split() if (self.notes / name).exists() else []

    def start(self, *args, env=None, terminal=None):
        """A new process: a fork, unless only the installed program would notice how it is started."""
        if self.forks and not self.launcher and not any(name.startswith(READ_AT_START) for name in env or ()):
            return Fork(args, self.root, self._environment(env), terminal)
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], terminal) if terminal else {}
        return self.start_installed(*args, env=env, **pipes)

    def start_installed(self, *args, env=None, **pipes):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | pipes
        command = [*self.launcher, *ORCH_CI, *args]
        return subprocess.Popen(command, cwd=self.root, env=self._environment(env), encoding="utf-8", **pipes)

    def _environment(self, env):
        return {**os.environ, "NOTES": str(self.notes), **(env or {})}

    def cli(self, *args, exits=0, env=None):
        with self.start(*args, env=env) as process:
            stdout, stderr = process.communicate(timeout=300)
        assert "Traceback" not in stderr, stderr
        assert process.returncode == exits, stdout + stderr
        return subprocess.CompletedProcess(args, exits, stdout, stderr)

    def json(self, command, *args, exits=0, env=None):
        """The command's output, held to its schema."""
        data = json.loads(self.cli(command, *args, "--format", "json", exits=exits, env=env).stdout)
        schema("error" if "error" in data else SCHEMA_OF.get(command, command)).validate(data)
        return data

    def error(self, *args, exits, env=None):
        return self.json(*args, exits=exits, env=env)["error"]["message"]

    def run(self, *args, exits=0, env=None):
        return self.json("run", "--autonomous", *args, exits=exits, env=env)

    def run_own(self, *args, exits=0, env=None):
        return self.run("--pipeline", "own", *args, exits=exits, env=env)

    def record(self):
        """Every file on the state branch."""
        paths = self.git("ls-tree", "-r", "--name-only", "orch-ci/state").splitlines()
        return {path: self.git("show", f"orch-ci/state:{path}") for path in paths}

    def recorded(self, ending):
        paths = self.git("ls-tree", "-r", "--name-only", "orch-ci/state").splitlines()
        (path,) = (path for path in paths if path.endswith(ending))
        return self.git("show", f"orch-ci/state:{path}")

    def checkout_state(self):
        """All that a run promises to leave alone."""
        files = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return (
            {path: path.read_bytes() for path in files},
            (self.root / ".git/index").read_bytes(),
            (self.root / ".git/config").read_bytes(),
            self.git("symbolic-ref", "HEAD", check=False),
            self.git("rev-parse", "HEAD"),
            self.git("stash", "list"),
            self.git("worktree", "list"),
        )
