"""Real processes on loopback, as apps that are started for an attempt or shared."""

import asyncio
import os
import secrets
import sys

import httpx
import pytest

from stepscope.attempt.apps import AppFailed
from stepscope.suite.apps import App
from stepscope_adapters.apps.launcher import open_app
from support import tracker
from support.project import processes_with

pytestmark = pytest.mark.slow

SERVE = f"{sys.executable} {tracker.__file__}"


def opened(output=None, **keys):
    return open_app(App(**keys), os.environ, (bytearray() if output is None else output).extend)


async def test_each_start_has_its_own_port_and_a_writable_copy_of_the_seed(tmp_path):
    (seed := tmp_path / "seed").mkdir()
    (tmp_path / "original").touch(0o444)
    (seed / "1.closed").symlink_to(tmp_path / "original")
    output = bytearray()
    async with opened(output, start=SERVE, seed=seed) as one, opened(start=SERVE, seed=seed) as other:
        httpx.post(f"{one.url}/ticket/3", trust_env=False)
        assert sorted(path.name for path in one.state.iterdir()) == ["1.closed", "3.closed"]
        (copy,) = other.state.iterdir()
        assert not copy.is_symlink() and copy.stat().st_mode & 0o200
        assert await one.failure() is None
    assert output == b"closed /ticket/3\n"
    assert not one.state.exists() and len(list(seed.iterdir())) == 1


async def test_a_daemon_is_waited_for_and_ends_with_children_that_left_its_group():
    marker = secrets.token_hex(8)
    start = f"setsid env -i MARK={marker} sleep 600 & (sleep 0.3; setsid {SERVE} &) &"
    async with opened(start=start, env={"MARK": marker}) as app:
        assert "is open" in httpx.get(app.url, trust_env=False).text
        assert len(processes_with(marker)) >= 3
    assert processes_with(marker) == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"start": "echo why; exit 3"}, "exited with status 3 before it answered"),
        ({"start": "echo why; sleep 600", "seconds": 3}, "did not come up in 3 seconds: .* gave no answer"),
        ({"start": f"echo why; {SERVE}", "ready": "/missing", "seconds": 4}, "/missing answers HTTP 404"),
    ],
)
async def test_an_app_that_does_not_come_up_says_why_and_is_ended(keys, cause):
    marker, output = secrets.token_hex(8), bytearray()
    with pytest.raises(AppFailed, match=cause):
        async with opened(output, env={"MARK": marker}, **keys):
            pass
    assert output == b"why\n" and processes_with(marker) == []


async def test_a_shared_app_is_reset_for_one_user_at_a_time(tmp_path):
    async def use(name):
        async with opened(url=server.url, reset='echo "reset $APP_URL" >> order', folder=tmp_path):
            await asyncio.sleep(0.1)
            with (tmp_path / "order").open("a") as order:
                order.write(f"{name}\n")

    with tracker.Tracker(tmp_path) as server:
        await asyncio.gather(use("used"), use("used"))
        assert (tmp_path / "order").read_text().splitlines() == [f"reset {server.url}", "used"] * 2
        output = bytearray()
        with pytest.raises(AppFailed, match="could not be reset: the command exited with status 4"):
            async with opened(output, url=server.url, reset="echo why; exit 4"):
                pass
    assert output == b"why\n"
