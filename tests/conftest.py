import signal

import pytest

from support.project import Project
from support.shop import Shop

pytest_plugins = ["support.fast_tier"]


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """`nohup` and `&` make us ignore signals, and so would every program that a test must stop with one.

    A handler that does nothing shields this process as well, but is not inherited.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop
