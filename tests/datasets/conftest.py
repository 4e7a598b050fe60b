"""A loopback server that speaks the parts of OpenML's API that a download uses."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

import pytest

NAMESPACE = 'xmlns:oml="http://openml.org/openml"'
UNKNOWN = (
    f"<oml:error {NAMESPACE}><oml:code>111</oml:code>"
    "<oml:message>Unknown dataset</oml:message></oml:error>"
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append(path)
        fault = server.faults.get(path.rpartition(".")[2] if "." in path else "description")
        if fault == "silent":
            server.closing.wait()
            return
        if fault == "loop" or (fault == "moved" and not path.startswith("/moved")):
            self.send_response(302)
            self.send_header("Location", f"{server.url}/moved{path.removeprefix('/moved')}")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        path = path.removeprefix("/moved")
        body = server.files.get(path, UNKNOWN.encode())
        self.send_response(200 if path in server.files else 412)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        if self.command == "HEAD":
            return
        if fault == "slow":
            step = len(body) // 6 + 1
            for start in range(0, len(body), step):
                self.wfile.write(body[start : start + step])
                time.sleep(0.3)
            return
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            server.closing.wait()

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


class OpenMLServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests = {}, []
        #: From "description", "pq" or "arff" to "silent", "cut", "stall", "slow", "moved", "loop".
        self.faults = {}
        self.closing = threading.Event()

    def publish(self, data_id, *, arff="", parquet=None, **fields):
        arff_path, parquet_path = f"/data/{data_id}.arff", f"/datasets/dataset_{data_id}.pq"
        fields = {
            "id": data_id,
            "name": "toy",
            "version": 1,
            "format": "ARFF",
            "url": self.url + arff_path,
            "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
            **fields,
        }
        self.files[arff_path] = arff.encode()
        if parquet is not None:
            fields["parquet_url"] = self.url + parquet_path
            self.files[parquet_path] = parquet
        tags = "".join(f"<oml:{k}>{escape(str(v))}</oml:{k}>" for k, v in fields.items())
        self.files[f"/api/v1/xml/data/{data_id}"] = (
            f"<oml:data_set_description {NAMESPACE}>{tags}</oml:data_set_description>".encode()
        )


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Point the real client at a new server and cache; for every test, so that none goes online."""
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "OPENML_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    from openml import config

    with OpenMLServer() as server:
        monkeypatch.setattr(config, "server", f"{server.url}/api/v1/xml")
        monkeypatch.setattr(config, "apikey", "")
        monkeypatch.setattr(config, "connection_n_retries", 1)
        server.cache = tmp_path / "cache"
        config.set_root_cache_directory(server.cache)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
