import gc
import os
import signal
import uuid

import pytest

from support.fork_server import without_the_machines_packages
from support.project import Project, forked_commands
from support.shop import Shop

pytest_plugins = ["support.fast_tier"]

# These are the command's own thresholds. With Python's, a third of the time to load the tests is garbage
# collection.
gc.set_threshold(20_000, 20, 50)


def pytest_collection_finish():
    # All modules and tests stay to the end, so no collection need search them.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """`nohup` and `&` make us ignore signals, and so would every program that a test must stop with one.

    A handler that does nothing shields this process as well, but is not inherited.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def commands_start_quickly(signals_reach_children, tmp_path_factory):
    # Playwright's driver is megabytes of JavaScript, which Node would compile at each start.
    os.environ["NODE_COMPILE_CACHE"] = str(tmp_path_factory.mktemp("node"))
    without_the_machines_packages()
    with forked_commands():
        yield


@pytest.fixture(autouse=True)
def no_site_is_remembered(tmp_path_factory, monkeypatch):
    """A later test's server may get the port of an earlier one."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state" / uuid.uuid4().hex))


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop
