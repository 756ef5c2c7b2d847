"""A tiny site that records every visit, and a scripted System One model that plays it."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.model_server import system_one

FILLER = "<p>" + "A small shop with a page for everything, and enough words on each of them. " * 2 + "</p>"

PAGES = {
    "/": '<a href="/dune">Dune</a> <a href="/emma">Emma</a> <a href="/bare">Bare</a> '
    "<button>Nothing</button>",
    "/dune": '<h1>Dune (Dune #1)</h1><p class="price">£54.86</p><a href="/">Home</a>',
    "/emma": '<h1>Emma</h1><p hidden>Dune (Dune #1)</p><a href="/">Home</a>',
    "/search": '<form action="/found"><label>Title <input name="q"></label><button>Go</button></form>',
    "/clock": "<p>Now: <b></b></p><button>Nothing</button><script>"
    "setInterval(() => document.querySelector('b').textContent = Date.now(), 5)</script>",
    "/counter": '<p>Count: <b></b></p><button onclick="n++">Add</button><script>n = 0;'
    "setInterval(() => document.querySelector('b').textContent = n, 5)</script>",
    "/found": "<h1>Results</h1>",
}


class Shop(ThreadingHTTPServer):
    """`/walk/NAME/N` links to the page N + 1, without end."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.visits = []
        self.on_visit = lambda path: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def task(self, name, goal, path="/", **keys):
        expect = {"urls": ["*/dune"], "text": ["Dune (Dune #1)"]}
        return {"id": name, "kind": "browser", "url": self.url + path, "goal": goal, "expect": expect, **keys}

    def walk(self, name, clicks, **keys):
        goal = ", ".join(["Next"] * clicks)
        return self.task(name, goal, f"/walk/{name}/0", **{"expect": {"urls": [f"*/{clicks}"]}, **keys})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        if path != "/favicon.ico":
            self.server.visits.append(self.path)
            self.server.on_visit(self.path)
        if path == "/hang-up":
            return
        if path.startswith("/walk/"):
            number = int(path.rpartition("/")[2])
            body = f'<h1>Page {number}</h1><a href="{number + 1}">Next</a> <a href="/">Home</a>{FILLER}'
        else:
            body = "<h1>Dune (Dune #1)</h1>" if path == "/bare" else PAGES.get(path, "") + FILLER
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("content-type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"<!doctype html><title>Shop</title>{body}".encode())

    def log_message(self, *_):
        pass


def goal_of(request):
    return request.json["questions"]["operation"]["instructions"]["goal"]


def follows_goal(request):
    """Reads the goal as a list of labels to click or fill and operations in capitals, then says DONE."""
    recent = request.json["state"]["recent_actions"]
    moves = [*filter(None, goal_of(request).split(", ")), "DONE"]
    move = moves[min(recent[-1]["step"] if recent else 0, len(moves) - 1)]
    if move.isupper():
        return system_one(request, operation=move)
    fields = [
        element for element in request.json["state"]["elements"] if "TYPE_TEXT" in element["operations"]
    ]
    if any(field["label"] == move for field in fields):
        return system_one(request, operation="TYPE_TEXT")
    return system_one(request, operation="CLICK", click_target=request.option("click_target", move))


def decider(server, **keys):
    """A `[models]` entry. The server reports 1,000 input tokens, so that a call costs one cent."""
    return {"api": "systemone", "model": "scripted", "base_url": server.url, "price": {"input": 10}, **keys}
