"""A real Elasticsearch on loopback, from Elastic's own test distribution."""

import os
import shutil
import socket
import subprocess
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from elasticsearch import ApiError, Elasticsearch, TransportError

from slurm import free_ports
from support import need, tool, wait_until

VERSION = "8.19.4"
ARTIFACT = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{VERSION}:zip"
ARCHIVE = f"elasticsearch-{VERSION}.zip"
USER, PASSWORD = "tester", "only-for-tests"
NOBODY = 65534
CONFIG = """\
discovery.type: single-node
network.host: 127.0.0.1
http.port: {0}
transport.port: {1}
cluster.routing.allocation.disk.threshold_enabled: false
xpack.security.enabled: true
xpack.security.autoconfiguration.enabled: false
"""


class Server:
    def __init__(self, directory):
        zipfile.ZipFile(tool(ARCHIVE)).extractall(directory)
        self._home = Path(directory, f"elasticsearch-{VERSION}")
        self._ports = free_ports(2)
        self.url = f"http://127.0.0.1:{self._ports[0]}"
        self.client = Elasticsearch(self.url, basic_auth=(USER, PASSWORD), request_timeout=120)
        (self._home / "config/elasticsearch.yml").write_text(CONFIG.format(*self._ports))
        java = Path(shutil.which("java")).resolve().parent.parent
        self._options = {
            "env": {"PATH": os.defpath, "ES_JAVA_HOME": java, "ES_JAVA_OPTS": "-Xms512m -Xmx512m"},
            "cwd": self._home,
        }
        for path in [Path(directory), *Path(directory).rglob("*")]:
            path.chmod(0o755)
            # It refuses to run as root.
            if os.geteuid() == 0:
                os.chown(path, NOBODY, NOBODY)
                self._options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        add = ["bin/elasticsearch-users", "useradd", USER, "-p", PASSWORD, "-r", "superuser"]
        subprocess.run(add, check=True, **self._options)

    def start(self):
        self._process = subprocess.Popen(["bin/elasticsearch", "--quiet"], **self._options)
        wait_until(self._is_ready, 240)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _is_ready(self):
        assert self._process.poll() is None, "Elasticsearch ended"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self._ports[0])):
                return False
        try:
            return self.client.cluster.health(wait_for_status="yellow")["status"] != "red"
        except (ApiError, TransportError):
            return False

    def count(self, index):
        self.client.indices.refresh(index=index, ignore_unavailable=True)
        return self.client.count(index=index, ignore_unavailable=True)["count"]


@contextmanager
def running():
    need("java")
    # Not pytest's directory, which another user cannot enter.
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory)
        try:
            server.start()
            yield server
        finally:
            server.stop()
