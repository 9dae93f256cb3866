import threading
import time
from pathlib import Path
from tempfile import mkdtemp

import pytest

from orch_ci.agents.backend import Call
from orch_ci.git.repository import Repository
from orch_ci.git.worktree import Worktree
from orch_ci.system.process import Capture, Deadline


@pytest.fixture
def worktree(repo, tmp_path):
    worktree = Worktree(Repository.find(repo.root), tmp_path / "copy", repo.git("rev-parse", "HEAD"))
    worktree.check_out("work")
    return worktree


@pytest.fixture
def make_call(worktree, new_folder):
    calls = new_folder("calls")

    def make(prompt="Review this.", seconds=60, **keys):
        scratch, file = Path(mkdtemp(dir=calls)), Path(mkdtemp(dir=calls)) / "prompt.md"
        file.write_text(prompt)
        usual = {
            "agent": "ciso",
            "unit": "ciso",
            "mode": "plan",
            "directory": worktree.path,
            "variables": {},
            "deadline": Deadline(seconds, time.monotonic(), threading.Event()),
            "references": (),
            "schema": {"type": "object"},
            "dollars_left": 2.5,
        }
        return Call(prompt=file, scratch=scratch, log=Capture(), **usual | keys)

    return make
