"""The first download, from a hub on loopback into an empty cache."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from stepscope.data import sha256
from stepscope_adapters.models.local import download
from stepscope_adapters.models.local.model import HEAD

PREPARE = """
import sys
from stepscope_adapters.models.local.model import Local, LocalConfig
assert not {"numpy", "onnxruntime", "huggingface_hub"} & set(sys.modules)
print(Local.prepare(LocalConfig(api="local")))
"""
WRITE = """
import asyncio, contextlib
from stepscope.errors import StopAttempt
from stepscope.models.base import ModelContext
from stepscope.models.services import Services
from stepscope_adapters.models.local.model import Local, LocalConfig
config = LocalConfig(api="local")
helper = Local(ModelContext("local", config, None, Services(), print, contextlib.nullcontext))
try:
    asyncio.run(helper.write({"goal": "Search for owls", "field": {"label": "Search"}}))
except StopAttempt as ended:
    print(ended.reason, ended)
"""
CONTENT = b"not a model"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", download.REVISION)
        self.send_header("ETag", sha256(self.path.encode()))
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths, server.status = [], 200
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def python(code, hub):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | hub.env, capture_output=True, text=True, check=True)


def test_downloads_the_pinned_revision_once(hub):
    first = python(PREPARE, hub)
    assert f"/{download.REPOSITORY}/resolve/{download.REVISION}/{download.WEIGHTS}" in hub.paths
    assert "Downloading" in first.stderr
    assert download.REPOSITORY in first.stdout
    assert sha256(HEAD.read_bytes())[:8] in first.stdout

    hub.paths.clear()
    second = python(PREPARE, hub)
    assert (second.stdout, second.stderr, hub.paths) == (first.stdout, "", [])


def test_a_failed_download_stops_the_run_before_it_starts(hub, project, shop):
    hub.status = 403
    project.suite(tasks=[shop.task("dune", "Open Dune")])
    done = project.run("--model", "local", status=2, **hub.env)
    assert "local: cannot download" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert shop.visits == []


@pytest.mark.parametrize(("status", "cause"), [(403, "cannot download"), (200, "encoder is damaged")])
def test_a_helper_that_cannot_load_is_a_helper_error(hub, status, cause):
    hub.status = status
    said = python(WRITE, hub).stdout
    assert said.startswith("helper_error")
    assert cause in said
