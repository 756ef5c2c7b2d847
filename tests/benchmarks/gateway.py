"""What the gateway adds to a call, beside LiteLLM's proxy, and its memory and store with many agents."""

import json
import socket
import subprocess
import sys
import threading
import time
import venv
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks.figure import Figure
from benchmarks.spending import scratch_project
from support.model_server import ModelServer, Reply, openai_chat
from support.project import until
from support.streams import stream_of

LITELLM = "1.108.22"
CALLS, WARM_UP, ROUNDS = 110, 10, 3
AGENTS, CALLS_EACH = 64, 20
KEY = "sk-dummy-5f1c9a7e3b8d42069cfe71a5d0b3e8c4"
TALKER = Path(__file__).with_name("talker.py")
_AFTER_FIRST_TOKEN_SECONDS = 0.01
# LiteLLM would download each of these, the price list first.
_DOWNLOADED = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"


class Model(ModelServer):
    """It answers at once. Of a stream it sends the first token at once, and the rest a little later."""

    def __init__(self, together=1):
        """No call is answered until `together` are waiting."""
        super().__init__(self._answer)
        self._all_here = threading.Barrier(together, timeout=170)

    def _answer(self, request):
        self.requests.clear()  # They would take hundreds of MB.
        self._all_here.wait()
        reply = openai_chat("First, last")
        if b'"stream"' not in request.body:
            return Reply(reply)
        events = stream_of(reply)
        # With a length, the connection is kept for the next call, as a real server's is.
        framing = {"connection": "keep-alive", "content-length": str(sum(map(len, events)))}
        return Reply(_paced(events), headers={"content-type": "text/event-stream", **framing})


def _paced(events):
    yield b"".join(events[:2])
    time.sleep(_AFTER_FIRST_TOKEN_SECONDS)
    yield b"".join(events[2:])


def litellm():
    """In an environment of its own, so that its pins do not meet ours."""
    folder = Path(sys.prefix, f"litellm-{LITELLM}")
    if not (folder / "bin/litellm").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", f"litellm[proxy]=={LITELLM}"], check=True)
    return folder / "bin/litellm"


@contextmanager
def litellm_proxy(server):
    """Its address. It has no database, so it keeps no record."""
    with scratch_project() as project, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = free.getsockname()
        free.close()
        upstream = {"model": "openai/scripted", "api_base": f"{server.url}/v1", "api_key": KEY}
        config = {
            "model_list": [{"model_name": "scripted", "litellm_params": upstream}],
            "litellm_settings": {"telemetry": False},
        }
        env = {
            "HOME": str(project.folder),
            "LITELLM_MASTER_KEY": KEY,
            "LITELLM_MODE": "PRODUCTION",  # It would read a .env otherwise.
            "LITELLM_LOG": "ERROR",
            **{f"LITELLM_LOCAL_{name}": "True" for name in _DOWNLOADED.split()},
        }
        command = [litellm(), "--config", project.write("config.yaml", json.dumps(config))]
        command += ["--host", address[0], "--port", str(address[1]), "--telemetry", "False"]

        def listens():
            assert proxy.poll() is None, "LiteLLM's proxy has ended"
            with socket.socket() as probe:
                return probe.connect_ex(address) == 0

        with subprocess.Popen(command, cwd=project.folder, env=env, stdout=subprocess.DEVNULL) as proxy:
            try:
                until(listens, seconds=300)
                yield f"http://{address[0]}:{address[1]}"
            finally:
                proxy.kill()


def without_gateway(url, mode):
    """How long each call to this address took, in ms."""
    env = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY}
    return json.loads(subprocess.check_output([sys.executable, TALKER, str(CALLS), mode], env=env))["ms"]


@contextmanager
def played(server, calls, mode="whole", agents=1):
    """The project after a run of the real command, and the peak memory of the engine's process in MB."""
    with scratch_project() as project:
        project.write("repo/talker.py", TALKER.read_text())
        model = {"api": "openai", "model": "scripted", "base_url": f"{server.url}/v1", "api_key_env": "DUMMY"}
        project.suite(
            run={"repeat": agents, "max_cost": 1_000_000},
            limits={"turns": calls},
            models={
                "model": model | {"price": {"input": 1, "output": 1}, "concurrency": agents},
                "agent": {"api": "command", "command": f"python talker.py {calls} {mode}", "via": "model"},
            },
            tasks=[{"id": "talk", "kind": "coding", "repo": "repo", "request": "Talk."}],
        )
        started, peak = project.start("run", "suite.toml", "--model", "agent", "--jobs", agents, DUMMY=KEY), 0
        engine = psutil.Process(started.pid)
        while started.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, engine.memory_info().rss)
            time.sleep(0.05)
        project.finish(started)
        endings = project.sql("SELECT reason, steps, detail FROM attempts")
        assert [ending[:2] for ending in endings] == [("done", calls)] * agents, endings
        assert len(costs := project.calls("cost_usd")) == calls * agents and all(costs)
        yield project, peak / 2**20


def through_gateway(server, mode):
    with played(server, CALLS, mode) as (project, _):
        ((printed,),) = project.sql("""SELECT data FROM blobs WHERE CAST(data AS TEXT) LIKE '{"ms":%'""")
        return json.loads(printed)["ms"]


def added(what, mode, most, server, proxy):
    rounds = [
        (without_gateway(server.url, mode), through_gateway(server, mode), without_gateway(proxy, mode))
        for _ in range(ROUNDS)
    ]
    direct, ours, theirs = (
        median(ms for run in side for ms in run[WARM_UP:]) for side in zip(*rounds, strict=True)
    )
    yield Figure(f"The gateway adds to {what}", ours - direct, "ms", most=most)
    yield Figure("  beside what LiteLLM's proxy adds", ours - direct, "ms", theirs - direct)
    yield Figure("  the time through it, beside a direct call", ours, "ms", direct)


def stored_mb(server, calls):
    with played(server, calls) as (project, _):
        sql = "SELECT (SELECT sum(length(data)) FROM blobs) + (SELECT sum(length(data)) FROM events)"
        return project.sql(sql)[0][0] / 2**20


def measure():
    with Model() as server:
        with litellm_proxy(server) as proxy:
            yield from added("a call of 100 KB, its record included", "whole", 5, server, proxy)
            yield from added("the first token", "stream", 3, server, proxy)
        one, some, many = (stored_mb(server, calls) for calls in (1, 51, 501))
    yield Figure("What 500 further calls add to the store, beside 50", many - one, "MB", some - one, 11)
    yield Figure("  for each call of 100 KB or more", (many - one) * 1024 / 500, "KB", most=5)
    with Model(together=AGENTS) as server, played(server, CALLS_EACH, agents=AGENTS) as (_, peak_mb):
        yield Figure(f"Engine memory with {AGENTS} agents at once", peak_mb, "MB", most=300)
