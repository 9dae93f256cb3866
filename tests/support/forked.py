"""Run orch-ci in a process that is forked from one which has already imported it.

Starting Python and importing the package is most of what a short command costs. The fork is still a process of its
own, with its own environment, folder and streams.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection

from orch_ci.__main__ import main

_forks = multiprocessing.get_context("forkserver")


def start_server():
    _forks.set_forkserver_preload(["tests.support.warm_up"])
    forkserver.ensure_running()


class Fork:
    """A running orch-ci, with the methods of ``Popen``. Its streams are all a ``terminal``, or else files."""

    def __init__(self, args, cwd, env, terminal=None):
        self.args = list(map(os.fspath, args))
        self._files = [] if terminal else [_new_file() for _ in range(3)]
        descriptors = [terminal] * 3 if terminal else [file.fileno() for file in self._files]
        streams = [Connection(os.dup(each)) for each in descriptors]  # In this form they can be sent to the server.
        self._process = _forks.Process(target=_become_orch_ci, args=(self.args, cwd, env, streams))
        self._process.start()
        self.pid = self._process.pid
        for stream in streams:
            stream.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()
        for file in self._files:
            file.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def wait(self, timeout=300):
        self._process.join(timeout)
        if self.returncode is None:
            self.kill()
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=300):
        self.wait(timeout)
        for file in self._files:
            file.seek(0)
        return tuple(file.read() for file in self._files[1:])

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _new_file():
    return tempfile.TemporaryFile("w+", encoding="utf-8")


def _become_orch_ci(args, cwd, env, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for descriptor, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), descriptor)
    sys.stdin = sys.__stdin__ = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, encoding="utf-8", closefd=False)
    sys.argv = ["orch-ci", *args]
    main()
