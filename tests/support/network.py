"""A network namespace with loopback alone, for real programs that would otherwise call their makers.

with loopback_only() as network, serving(Handler, network) as server:
    subprocess.run([*network.enter, "program", server.url])
"""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer

# A socket stays in the namespace in which it was made, so the test can serve from outside what only inside can reach.
_HAND_OUT_A_LISTENER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
socket.send_fds(socket.socket(fileno=int(sys.argv[1])), [b"."], [listener.fileno()])
"""


@dataclass(frozen=True)
class Network:
    enter: tuple  # What to put before a command to run it in there.

    def listener(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [*self.enter, sys.executable, "-c", _HAND_OUT_A_LISTENER, str(theirs.fileno())]
            subprocess.run(command, pass_fds=[theirs.fileno()], check=True)
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])


@contextmanager
def loopback_only():
    """It needs Linux, util-linux and iproute2, and either root or user namespaces."""
    hold = ["unshare", "--map-root-user", "--net", "sh", "-c", "PATH=$PATH:/sbin ip link set lo up && echo up && cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"up\n", "cannot make a network namespace"
        yield Network(("nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"))


@contextmanager
def serving(handler, network=None):
    """An HTTP server in a thread, on the network's loopback or else the machine's. Its address is ``server.url``."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = network.listener() if network else socket.create_server(("127.0.0.1", 0))
        server.server_address = server.socket.getsockname()
        server.url = "http://{}:{}".format(*server.server_address)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
