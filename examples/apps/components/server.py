"""Serves the bundles in the folder that is given, each as a page, and keeps what a page saves."""

import os
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

BUNDLES = Path(sys.argv[1])


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        name = Path(urlsplit(self.path).path).name
        if not (BUNDLES / f"{name}.js").is_file():
            return super().do_GET()
        style = f'<link rel="stylesheet" href="/{name}.css">' if (BUNDLES / f"{name}.css").is_file() else ""
        return self.reply(
            f'<!doctype html><meta charset="utf-8">{style}<body><script src="/{name}.js"></script>'
        )

    def do_POST(self):
        Path(os.environ["STATE"], "saved.json").write_bytes(
            self.rfile.read(int(self.headers["Content-Length"]))
        )
        self.reply("")

    def reply(self, html):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(html.encode())


ThreadingHTTPServer(
    ("127.0.0.1", int(os.environ["PORT"])), partial(Handler, directory=BUNDLES)
).serve_forever()
