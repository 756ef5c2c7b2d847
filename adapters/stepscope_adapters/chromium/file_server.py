"""Serves a task's folder of pages on loopback."""

import html
import mimetypes
import os
import posixpath
from collections.abc import Collection, Iterable
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, unquote

from aiohttp import web

from stepscope.suite.ignored_files import is_credential
from stepscope_adapters.system.http_server import BackgroundServer

_INDEXES = ("index.html", "index.htm")
_FRESH = {"Cache-Control": "no-store"}
_CHUNK_BYTES = 2**18


class FileServer(BackgroundServer):
    """`FileServer` serves the files in one folder, less credentials and `private` ones, until `close`."""

    def __init__(self, folder: Path, private: Collection[Path] = ()) -> None:
        self._folder = folder.resolve()
        self._private = [path for path in map(Path.resolve, private) if self._folder in path.parents]
        # A store comes with NAME-wal, NAME-shm and its locks.
        self._companions = tuple(f"{path}-" for path in self._private if path.is_file())
        super().__init__(self._answer)

    def _serves(self, path: Path) -> bool:
        path = path.resolve()
        hidden = any(map(path.is_relative_to, self._private)) or str(path).startswith(self._companions)
        if hidden or not path.is_relative_to(self._folder):
            return False
        # An outside agent can ask for any path, whether or not a page links to it.
        return ".git" not in path.relative_to(self._folder).parts and not is_credential(path, self._folder)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.method not in ("GET", "HEAD", "POST"):  # A form that posts to a page gets that page.
            return _error(HTTPStatus.NOT_IMPLEMENTED)
        await request.release()
        asked = unquote(request.rel_url.raw_path, errors="surrogateescape")
        name, slash = posixpath.normpath(f"/{asked}").lstrip("/"), asked.endswith("/")
        path = self._folder / name
        try:
            indexes = [path / index for index in _INDEXES]
            if not all(map(self._serves, (path, *indexes))):
                return _error(HTTPStatus.NOT_FOUND)
            if path.is_dir() and not slash:
                place = request.rel_url.with_path(f"/{name}/" if name else "/", keep_query=True)
                moved = _FRESH | {"Location": str(place)}
                return web.Response(status=HTTPStatus.MOVED_PERMANENTLY, headers=moved)
            file = next(filter(Path.is_file, indexes if slash else [path]), None)
            if file is None:
                return _listing(filter(self._serves, path.iterdir()), asked)
            content = file.open("rb")
        except (OSError, ValueError, RuntimeError):  # The last is for a loop of links.
            return _error(HTTPStatus.NOT_FOUND)
        # `web.FileResponse` would send an outdated `page.html.gz` in place of `page.html`.
        with content:
            response = web.StreamResponse(headers=_FRESH | {"Content-Type": _content_type(file)})
            found = os.fstat(content.fileno())
            response.content_length, response.last_modified = found.st_size, found.st_mtime
            await response.prepare(request)
            while request.method != "HEAD" and (chunk := content.read(_CHUNK_BYTES)):
                await response.write(chunk)
        return response


def _content_type(file: Path) -> str:
    kind, compression = mimetypes.guess_type(file)
    if kind is None or compression:
        return "application/octet-stream"
    textual = kind.startswith("text/") or kind.endswith(("javascript", "json"))
    return f"{kind}; charset=utf-8" if textual else kind


def _listing(entries: Iterable[Path], asked: str) -> web.Response:
    """Links to what is in a folder that has no index."""
    names = sorted((entry.name + "/" * entry.is_dir() for entry in entries), key=str.lower)
    links = (f'<li><a href="{quote(os.fsencode(name))}">{html.escape(name)}</a></li>' for name in names)
    return _page(f"Directory listing for {asked}", f"<ul>{''.join(links)}</ul>")


def _error(status: HTTPStatus) -> web.Response:
    return _page(f"{status.value} {status.phrase}", status=status)


def _page(title: str, body: str = "", status: HTTPStatus = HTTPStatus.OK) -> web.Response:
    page = f"<!doctype html><title>{html.escape(title)}</title><h1>{html.escape(title)}</h1>{body}"
    headers = _FRESH | {"Content-Type": "text/html; charset=utf-8"}
    return web.Response(body=page.encode(errors="replace"), status=status, headers=headers)
