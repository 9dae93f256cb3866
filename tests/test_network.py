import subprocess
import sys
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.network import loopback_only, serving

LOOK_AROUND = """
import http.client, sys
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("GET", "/")
print(connection.getresponse().status, *(line.split()[0] for line in list(open("/proc/net/route"))[1:]))
"""


class Teapot(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(418)


@pytest.mark.real
def test_a_program_in_the_namespace_reaches_its_server_and_has_no_route_out():
    with loopback_only() as network, serving(Teapot, network) as server:
        command = [*network.enter, sys.executable, "-c", LOOK_AROUND, str(server.server_address[1])]
        assert subprocess.check_output(command, text=True).split() == ["418"]
