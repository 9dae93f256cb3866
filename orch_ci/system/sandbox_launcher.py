"""The program that starts confined commands, one at a time, and ends every process that each of them leaves.

It runs as ``python -I -S sandbox_launcher.py``, so it has only the standard library. Its stdin is a socket. An order on
that is its length, then the command and its rules, and comes with the descriptors of the command's three streams. The
reply is one byte, the exit status.

It is two processes. The *guard* stays outside the sandbox, where no command can touch it, and does the killing. Its
child, the *starter*, enters the sandbox and starts the command. Forking Python costs more than many commands do, so a
starter whose sandbox closes no path goes on to the next order, unless the command failed or left a process behind.
"""

import ctypes
import marshal
import os
import signal
import socket
import struct
import sys
from contextlib import suppress
from functools import cache

# Landlock's system calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH = 1, 1
_WRITE_FILE, _READ_FILE, _TRUNCATE, _CONNECT = 1 << 1, 1 << 2, 1 << 14, 1 << 16
_CHANGE_FOLDER = 0b11_1111_1111 << 4  # Make, remove and move every kind of entry.
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1, 2
# The first version of Landlock that can do each thing. In version 1, no file can be moved to another folder.
MOVES_SINCE, _TRUNCATION_SINCE, SCOPES_SINCE, SOCKETS_SINCE = 2, 3, 6, 9

_SET_PARENT_DEATH_SIGNAL, _SET_DUMPABLE, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 1, 4, 36, 38
_CAPABILITIES_VERSION = 0x20080522
# Root keeps what a package manager needs: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE,
# SYS_CHROOT, AUDIT_WRITE and SETFCAP. With some of the others it could read any process, whatever Landlock says.
_KEPT_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 5, 6, 7, 10, 18, 29, 31))
_GRACE_SECONDS = 1.5
_CANNOT_START = 126
LENGTH_BYTES = 4
_NO_PATH_CLOSED = {"readable": ["/"], "writable": ["/"], "sockets": None}


@cache
def landlock_version() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none."""
    if sys.platform == "linux":
        with suppress(OSError):
            return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    return 0


@cache
def _c_function(name: str) -> "ctypes._NamedFuncPointer":
    return ctypes.CDLL(None, use_errno=True)[name]


def _call(function: str, *arguments: object) -> int:
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = _c_function(function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _restrict(readable: list[str], writable: list[str], sockets: list[str] | None) -> None:
    """Confine this process and all that it starts, for good. With ``sockets`` as None, every socket stays open."""
    version = landlock_version()
    write = _WRITE_FILE | _CHANGE_FOLDER
    if version >= _TRUNCATION_SINCE:
        write |= _TRUNCATE
    allowed = {_READ_FILE: readable, write: writable}
    if sockets is not None and version >= SOCKETS_SINCE:
        allowed[_CONNECT] = sockets
    scopes = 0
    if version >= SCOPES_SINCE:
        scopes = _SCOPE_SIGNALS if sockets is None else _SCOPE_SIGNALS | _SCOPE_ABSTRACT_SOCKETS
    attributes = struct.pack("=QQQ", sum(allowed), 0, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for rights, paths in allowed.items():
        for path in paths:
            with suppress(OSError):  # A path that is gone, or that takes no rule, stays closed.
                _allow(ruleset, path, rights)
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _allow(ruleset: int, path: str, rights: int) -> None:
    if not os.path.isdir(path):
        rights &= ~_CHANGE_FOLDER
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)


def _drop_capabilities() -> None:
    header = ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITIES_VERSION, 0))
    sets = (ctypes.c_uint32 * 6)()  # Effective, permitted and inheritable: their low halves, then their high halves.
    _call("capget", header, sets)
    _call("capset", header, (ctypes.c_uint32 * 6)(*(low & _KEPT_CAPABILITIES for low in sets[:3])))


def _run_command(argv: list[str], cwd: str, env: dict[str, str], streams: list[int]) -> int:
    moves = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    we_ignore = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGALRM, signal.SIGTERM)
    os.chdir(cwd)
    os.putenv("PATH", env.get("PATH", os.defpath))  # Where posix_spawnp looks.
    command = os.posix_spawnp(argv[0], argv, env, file_actions=moves, setpgroup=0, setsigdef=we_ignore)
    for stream in streams:
        os.close(stream)
    return _wait_for(command)


def _obey_orders(channel: socket.socket) -> int:
    """Be the starter. Return the exit status of the last command, which the guard is to report."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Or the command would lose its moment to end by itself.
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _drop_capabilities()
    # Commands share our sandbox. Without this, they could read our memory or take us over.
    _call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)
    rules_in_force = None
    while True:
        length, streams, _, _ = socket.recv_fds(channel, LENGTH_BYTES, 3)
        if not streams:
            return _CANNOT_START
        for each in streams:
            os.set_inheritable(each, False)
        command, rules = marshal.loads(channel.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL))
        try:
            if rules != rules_in_force:
                _restrict(**rules)
                rules_in_force = rules
            status = _run_command(**command, streams=streams)
        except (OSError, ValueError) as error:
            os.write(streams[2], os.fsencode(f"cannot start {command['argv'][0]}: {error}\n"))
            return _CANNOT_START
        if status or rules != _NO_PATH_CLOSED or _has_children():
            return status
        channel.send(bytes([status]))


def _wait_for(child: int) -> int:
    """Return the child's exit status, as a shell gives it. Orphans that end meanwhile are reaped too."""
    while True:
        ended, status = os.wait()
        if ended == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _guard(starter: int, channel: socket.socket) -> int:
    """Return the starter's exit status once nothing below us runs. After SIGTERM, it has a moment to end by itself."""

    def wind_up(*_: object) -> None:
        channel.shutdown(socket.SHUT_RDWR)
        signal.setitimer(signal.ITIMER_REAL, _GRACE_SECONDS)

    signal.signal(signal.SIGALRM, lambda *_: _kill(starter))
    signal.signal(signal.SIGTERM, wind_up)
    status = _wait_for(starter)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    while _has_children():  # Each orphan below us becomes our child, whatever it has done to hide.
        for child in _children():
            _kill(child)
    return status


def _children() -> list[int]:
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            if stat.read().rpartition(b")")[2].split()[1:2] == [b"%d" % os.getpid()]:
                children.append(int(pid))
    return children


def _kill(child: int) -> None:
    """Kill the child's whole group, which is never ours, since the starter began a session."""
    with suppress(ProcessLookupError):
        os.killpg(os.getpgid(child), signal.SIGKILL)


def _become_starter(channel: socket.socket) -> None:
    status = _CANNOT_START
    try:
        status = _obey_orders(channel)
    finally:
        os._exit(status)


def main() -> None:
    channel = socket.socket(fileno=sys.stdin.fileno())
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _call("prctl", _SET_PARENT_DEATH_SIGNAL, signal.SIGTERM, 0, 0, 0)
    landlock_version()
    with suppress(ConnectionError):  # The channel is closed, by either side.
        while True:
            if starter := os.fork():
                channel.send(bytes([_guard(starter, channel)]))
            else:
                _become_starter(channel)


if __name__ == "__main__":
    main()
    os._exit(0)  # There is nothing to tidy, and orch-ci waits for this.
