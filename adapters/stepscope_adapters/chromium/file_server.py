"""A folder of pages on loopback."""

import sys
import threading
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any, BinaryIO


class FileServer(ThreadingHTTPServer):
    """Serves from its own threads until `close`."""

    request_queue_size = 256  # many attempts load their pages at once

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), partial(_Files, directory=str(folder.resolve())))
        self.origin = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own also looks the host up, which can take seconds

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a tab that closes mid-reply is no news
            super().handle_error(request, client_address)


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_head(self) -> BinaryIO | None:
        try:
            path = Path(self.translate_path(self.path))
            inside = all(
                file.resolve().is_relative_to(self.directory)
                for file in (path, path / "index.html", path / "index.htm")
            )
        except ValueError:
            inside = False
        if not inside:
            self.send_error(HTTPStatus.NOT_FOUND)
            return None
        return super().send_head()

    def do_POST(self) -> None:
        """A form that posts to a page gets that page."""
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    def guess_type(self, path: Any) -> str:
        kind = super().guess_type(path)
        textual = kind.startswith("text/") or kind.endswith(("javascript", "json"))
        return f"{kind}; charset=utf-8" if textual else kind

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
