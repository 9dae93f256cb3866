"""What a whole process costs, with the children that it waits for."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import click

import orch_ci

ORCH_CI = Path(sys.executable).with_name("orch-ci")


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # Of the largest process.


def cost(*command: str | Path, cwd: Path, exits: int = 0, **how: Any) -> Cost:
    with TemporaryFile() as said:
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=said, stderr=said, **how) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if (code := os.waitstatus_to_exitcode(status)) != exits:
            said.seek(0)
            name = " ".join(map(str, command))[:200]
            raise click.ClickException(f"{name} exited with {code}:\n{said.read().decode(errors='replace')[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


@contextmanager
def bare_machine() -> Iterator[Path]:
    """A scratch folder that is also the home of every tool, so that no setting or cache of the user's has a say."""
    compileall.compile_dir(Path(orch_ci.__file__).parent, quiet=1)  # As pip does when it installs.
    with TemporaryDirectory() as folder:
        for name in os.environ:
            if name.startswith(("CI", "GIT", "ORCH_", "XDG_", "PRE_COMMIT")):
                del os.environ[name]
        os.environ.update(HOME=folder, GIT_CONFIG_NOSYSTEM="1")
        yield Path(folder)
