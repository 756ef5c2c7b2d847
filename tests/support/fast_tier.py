"""A pytest plug-in that keeps browsers and servers out of `make test-fast`."""

import socket
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
SLOW_FOLDERS = [
    "adapters/agents",
    "adapters/chromium",
    "adapters/gateway",
    "adapters/models/local",
    "adapters/mqtt",
    "end_to_end",
    "scripts",
    "tui/monitor",
    "tui/recording",
    "tui/report/site",
]
SLOW_FIXTURES = {"bench", "project", "shop"}
# Playwright starts browsers through its own copy of node.
SLOW_PROGRAMS = ("driver/node", "stepscope", "mosquitto")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        in_slow_folder = any(item.path.is_relative_to(TESTS / folder) for folder in SLOW_FOLDERS)
        if in_slow_folder or SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def refuse_browsers_and_servers(request):
    if request.node.get_closest_marker("slow"):
        yield
        return
    start = subprocess.Popen.__init__

    def checked_start(self, args, *more, **keywords):
        program = str(args[0] if isinstance(args, list | tuple) else args)
        if program.endswith(SLOW_PROGRAMS):
            pytest.fail(f"Mark this test as slow, since it starts {program}.")
        start(self, args, *more, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess.Popen, "__init__", checked_start)
        patch.setattr(
            socket.socket, "listen", lambda *_: pytest.fail("Mark this test as slow, since it serves.")
        )
        yield
