"""Serves a publication on loopback: its pages from one port, and its artifacts from the next."""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from markupsafe import escape

from stepscope.data import sha256
from stepscope.errors import BadInput
from stepscope_adapters.chromium.artifacts import security_policy
from stepscope_tui.report.site.artifact_wrapper import uncase
from stepscope_tui.report.site.manifest import Manifest

_HOST = "127.0.0.1"
_PAGE = re.compile(r"/(index\.html|style\.css|stepscope\.json|attempts/[\w-]+\.html|screenshots/\w+\.jpg)")
_ARTIFACT = re.compile(r"/([0-9a-f]{64})\.html")
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".json": "application/json",
    ".jpg": "image/jpeg",
}


@dataclass(frozen=True)
class _Answer:
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK


_NOT_FOUND = _Answer(b"Not found\n", status=HTTPStatus.NOT_FOUND)


@contextmanager
def serving(folder: Path, port: int) -> Iterator[tuple[str, str]]:
    """Serve from threads until the block ends. Gives the origins of the pages and of the artifacts."""
    if Manifest.of(folder) is None:
        raise BadInput(f"{folder}: is no publication; make one with: stepscope publish -o {folder}")
    site, artifacts = f"http://{_HOST}:{port}", f"http://{_HOST}:{port + 1}"
    with ExitStack() as stack:
        for server_port, answer, headers in (
            (port + 1, partial(_artifact, folder), security_policy.HEADERS),
            (port, partial(_page, folder, artifacts), {"X-Content-Type-Options": "nosniff"}),
        ):
            try:
                server = stack.enter_context(_Server(server_port, answer, headers))
            except OSError as error:
                raise BadInput(f"port {server_port}: {error.strerror}; choose another with --port") from error
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(server.shutdown)
        yield site, artifacts


def _page(folder: Path, artifact_origin: str, path: str) -> _Answer:
    named, listed = _PAGE.fullmatch("/index.html" if path == "/" else path), Manifest.of(folder)
    if not (named and listed and (file := folder / named[1]).is_file()):
        return _NOT_FOUND
    body = file.read_bytes()
    if file.suffix == ".html":
        # Outside text cannot imitate either place, since its `<` and `"` are escaped.
        body = body.replace(
            f'src="{escape(listed.artifact_base)}/'.encode(), f'src="{artifact_origin}/'.encode()
        )
        body = re.sub(rb'(<meta [^<>]*frame-src )[^";]*', rb"\g<1>" + artifact_origin.encode(), body, count=1)
    return _Answer(body, _TYPES[file.suffix])


def _artifact(folder: Path, path: str) -> _Answer:
    named = _ARTIFACT.fullmatch(path)
    if not (named and (file := folder / "artifacts" / f"{named[1]}.html").is_file()):
        return _NOT_FOUND
    content = uncase(file.read_bytes())
    if content is None or sha256(content) != named[1]:
        return _Answer(b"This file has changed; publish again\n", status=HTTPStatus.INTERNAL_SERVER_ERROR)
    return _Answer(content, _TYPES[".html"])


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, answer: Callable[[str], _Answer], headers: dict[str, str]) -> None:
        self.answer, self.headers = answer, headers
        super().__init__((_HOST, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        answer = self.server.answer(self.path.partition("?")[0])
        self.send_response(answer.status)
        described = {"Content-Type": answer.content_type, "Content-Length": str(len(answer.body))}
        for name, value in (described | self.server.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(answer.body)

    do_HEAD = do_GET

    def log_message(self, *_: Any) -> None:
        """Quiet: the terminal keeps the addresses."""
