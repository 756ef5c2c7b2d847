import socket
import struct
import threading
from contextlib import contextmanager
from socketserver import BaseRequestHandler, TCPServer

from support import calc
from support.model_server import ModelServer, Reply, openai_chat

JUNK = {
    "html": b"<html>\x1b[2JSign in to this network</html>",
    "bytes": bytes(range(256)),
    "cut": b'{"choices": [{"message": {"content": "Do',
    "deep": b"[" * 100_000,
    "nothing": b"",
    "misshapen": b'{"choices": "yes", "usage": {"prompt_tokens": NaN, "completion_tokens": -1}}',
}


class Resets(BaseRequestHandler):
    def handle(self):
        self.request.recv(1)
        self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.request.close()


@contextmanager
def resetting():
    with TCPServer(("127.0.0.1", 0), Resets) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_model_that_hangs_drips_resets_or_returns_junk_ends_only_its_own_attempt(project):
    def drip():
        while not server.closing.wait(0.05):
            yield b" "

    def script(request):
        """Each makes one good step first."""
        if calc.turn_of(request) == 0:
            return openai_chat(bash=calc.RIGHT)
        match request.json["model"]:
            case "hangs":
                server.closing.wait()
            case "drips":
                return Reply(drip())
            case "breaks-off":
                return Reply(iter([b'{"choi']), headers={"content-length": "1000"})
            case junk if junk in JUNK:
                return Reply(JUNK[junk])
        return openai_chat("Done.")

    with ModelServer(script) as server, resetting() as address:
        models = {name: calc.author(server, model=name) for name in ("sound", "breaks-off", *JUNK)}
        models |= {name: calc.author(server, model=name, timeout_seconds=1) for name in ("hangs", "drips")}
        models["resets"] = calc.author(server, base_url=address)
        project.suite(models=models, tasks=[calc.task(project)])
        done = project.run("--jobs", len(models), "--no-controls")

    assert project.endings("model") == {
        "sound": ("passed", "done"),
        **dict.fromkeys(("hangs", "drips", "breaks-off", "resets"), ("invalid", "unavailable")),
        **dict.fromkeys(JUNK, ("invalid", "unavailable")),
        "misshapen": ("failed", "api_error"),
    }
    details = dict(project.sql("SELECT model, detail FROM attempts WHERE model != 'sound'"))
    assert all(detail and detail in done.stdout for detail in details.values())
    assert all("sent no whole reply in 1 s" in details[name] for name in ("hangs", "drips"))
    assert all("the connection broke" in details[name] for name in ("breaks-off", "resets")), details
    assert project.sql("SELECT count(*) FROM steps WHERE n = 1 AND operation = 'bash'") == [
        (len(models) - 1,)
    ]
    assert done.stderr == "" and "\x1b" not in done.stdout
