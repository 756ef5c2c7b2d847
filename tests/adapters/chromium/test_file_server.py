from http.client import HTTPConnection

import pytest

from stepscope.errors import Fault
from stepscope_adapters.chromium.browser import Chromium
from stepscope_adapters.chromium.file_server import FileServer


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "site").mkdir()
    (folder / "index.html").write_text("Café", encoding="utf-8")
    return folder


@pytest.fixture
def ask(folder):
    def ask(path, method="GET", body=None):
        connection = HTTPConnection(*site.server_address)
        connection.request(method, path, body)
        reply = connection.getresponse()
        return reply.status, reply.read().decode(), reply.headers

    site = FileServer(folder)
    yield ask
    site.close()


def test_pages_are_utf8_fresh_and_served_silently(ask, folder, capsys):
    status, text, headers = ask("/")
    assert (status, text) == (200, "Café")
    assert (headers["Content-Type"], headers["Cache-Control"]) == ("text/html; charset=utf-8", "no-store")
    (folder / "index.html").write_text("New")
    assert ask("/index.html", "POST", "a=1")[:2] == (200, "New")
    assert ask("/missing")[0] == 404
    assert capsys.readouterr() == ("", "")


def test_nothing_outside_the_folder_is_served(ask, folder):
    (outside := folder.parent / "outside.txt").write_text("private")
    (folder / "link.txt").symlink_to(outside)
    (folder / "sub").mkdir()
    (folder / "sub/index.html").symlink_to(outside)
    for path in ("/../outside.txt", "/%2e%2e/outside.txt", "/link.txt", "/sub/", "/%00"):
        assert ask(path)[0] == 404


def test_private_paths_and_credentials_in_the_folder_are_not_served(folder):
    hidden = ["suite.toml", "runs.db", "runs.db-wal", "answers/a.txt", ".env", ".git/config"]
    for name in [*hidden, "app.toml"]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("content")
    (folder / "link.txt").symlink_to(folder / "suite.toml")
    site = FileServer(folder, [folder / "suite.toml", folder / "runs.db", folder / "answers"])

    def status(name):
        connection = HTTPConnection(*site.server_address)
        connection.request("GET", f"/{name}")
        return connection.getresponse().status

    try:
        assert {status(name) for name in [*hidden, "link.txt", "answers/", "answers/../suite.toml"]} == {404}
        assert status("app.toml") == 200
    finally:
        site.close()


async def test_one_server_for_each_folder_until_the_browser_closes(folder):
    async with Chromium.launch() as browser:
        origin = await browser.serve(folder)
        assert origin == await browser.serve(folder / ".." / "site") != await browser.serve(folder.parent)
        with pytest.raises(Fault, match="no such folder"):
            await browser.serve(folder / "missing")
    with pytest.raises(ConnectionRefusedError):
        HTTPConnection(origin.removeprefix("http://")).connect()


def test_a_folder_gives_its_index_or_a_listing(ask, folder):
    (folder / "a b").mkdir()
    (folder / "a b/<é>.txt").write_text("Inside")
    for path in ("/a%20b?x=1", "//a%20b?x=1"):
        status, _, headers = ask(path)
        assert (status, headers["Location"]) == (301, "/a%20b/?x=1")
    assert '<a href="%3C%C3%A9%3E.txt">&lt;é&gt;.txt</a>' in ask("/a%20b/")[1]
    assert ask("/a%20b/%3C%C3%A9%3E.txt")[:2] == (200, "Inside")
    assert ask("/index.html/")[0] == 404
    (folder / "a b/index.htm").write_text("Index")
    assert ask("/a%20b/")[1] == "Index"


def test_large_files_long_addresses_and_head_requests_are_served(ask, folder):
    (folder / "data.json").write_text("1" * 1_000_000)
    assert ask(f"/data.json?{'q' * 30_000}", "POST", "b" * 3_000_000)[1] == "1" * 1_000_000
    status, text, headers = ask("/data.json", "HEAD")
    assert (status, text, headers["Content-Length"]) == (200, "", "1000000")
    assert ask("/data.json", "DELETE")[0] == 501
