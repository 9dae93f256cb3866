import os
import subprocess
from dataclasses import dataclass

import pytest

from orch_ci.git.repository import Repository
from orch_ci.hooks.installation import install_hooks
from tests.support.repo import Repo


@dataclass
class Hooked(Repo):
    def tries(self, *args, refused=False, env=None):
        """All that git and its hooks said."""
        done = subprocess.run(
            ["git", *args],
            cwd=self.root,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        assert "Traceback" not in done.stdout
        assert bool(done.returncode) == refused, done.stdout
        return done.stdout

    def stage(self, files):
        self.write(files)
        self.git("add", "--", *files)

    def install(self, only=None):
        install_hooks(Repository.find(self.root))
        for name in {"pre-commit", "commit-msg", "pre-push"} - {only} if only else ():
            (self.root / ".git/hooks" / name).unlink()
        return self

    def editor(self, text):
        """An environment whose editor types this above whatever git offers."""
        (self.notes / "typed").write_text(text)
        script = f'sh -c \'cat "{self.notes}/typed" "$1" > "$1.new" && mv "$1.new" "$1"\' editor'
        return {"GIT_EDITOR": script}

    @property
    def message(self):
        return self.git("log", "-1", "--format=%B")


@pytest.fixture
def shop(repo):
    """A repository whose main is on origin."""
    origin = repo.root.parent / "origin.git"
    repo.git("clone", "--quiet", "--bare", ".", str(origin))
    repo.git("remote", "add", "origin", str(origin))
    repo.git("fetch", "--quiet")
    return Hooked(repo.root)
