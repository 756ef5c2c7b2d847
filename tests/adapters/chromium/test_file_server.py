import re
from contextlib import closing
from http.client import HTTPConnection

import httpx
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


def test_private_files_are_neither_served_nor_listed(folder):
    for name in ("in/checks.py", "in/run.db", "in/run.db-wal", "in/keys/a.txt", "in/page.html"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    (folder / "in/.env").write_text("KEY=1")
    (folder / "in/.git").mkdir()
    (folder / "alias").symlink_to(folder / "in/checks.py")
    private = [folder.parent, *(folder / "in" / name for name in ("checks.py", "run.db", "keys"))]
    with closing(FileServer(folder, private)) as site, httpx.Client(trust_env=False) as client:
        for path in ("in/checks.py", "in/run.db", "in/run.db-wal", "in/keys/", "in/keys/a.txt", "alias"):
            assert client.get(f"{site.origin}/{path}").status_code == 404
        assert {client.get(f"{site.origin}/in/{path}").status_code for path in (".env", ".git/")} == {404}
        assert re.findall('href="(.*?)"', client.get(f"{site.origin}/in/").text) == ["page.html"]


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
