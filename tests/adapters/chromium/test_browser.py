"""Starting, crashing and stopping. Only processes that a test started are signalled."""

import asyncio
import os
import signal
import sys
import tempfile

import psutil
import pytest

from stepscope.errors import Fault
from stepscope.kinds.browser.page import Action, Operation
from stepscope_adapters.chromium import page_memory, window
from stepscope_adapters.chromium.browser import Chromium

pytestmark = pytest.mark.asyncio(loop_scope="module")

CLICK = Action(operation=Operation.CLICK, element=1)

ENGINE = """
import asyncio, signal, sys
from stepscope_adapters.chromium.browser import Chromium

async def main():
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop.set)
    async with Chromium.launch() as browser, browser.open(sys.argv[1]) as tab:
        info = await browser._running[1].session.send("SystemInfo.getProcessInfo")
        print(*(process["id"] for process in info["processInfo"]), flush=True)
        await stop.wait()
        print((await tab.observe()).text)

asyncio.run(main())
"""


async def processes(browser, kind):
    info = await browser._running[1].session.send("SystemInfo.getProcessInfo")
    return [process["id"] for process in info["processInfo"] if process["type"] == kind]


def is_alive(process):
    try:
        return psutil.Process(int(process)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def all_ended(ids):
    async with asyncio.timeout(60):
        while any(map(is_alive, ids)):
            await asyncio.sleep(0.05)
    return True


@pytest.fixture
def engine(web):
    async def start():
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", ENGINE, web.add("/", "<p>Still here")),
            stdout=-1,
            stderr=-1,
            start_new_session=True,
        )
        ids = (await process.stdout.readline()).decode().split()
        assert ids
        return process, ids

    return start


@pytest.mark.parametrize("kind", ["browser", "renderer"])
async def test_a_crash_is_a_fault_and_the_next_attempt_works(visit, browser, kind):
    async with visit("<button>Go</button>") as v:
        for process in await processes(browser, kind):
            os.kill(process, signal.SIGKILL)
        with pytest.raises(Fault):
            await v.tab.act(CLICK)
        with pytest.raises(Fault):
            await v.tab.observe()
        assert await v.tab.screenshot() is None
    async with visit("<p>Again") as v:
        assert v.page.text == "Again"


async def test_a_killed_driver_is_a_fault_and_is_replaced(visit, browser):
    async with visit("<p>Before") as v:
        [process] = await processes(browser, "browser")
        while (parent := psutil.Process(process).ppid()) != os.getpid():
            process = parent
        os.kill(process, signal.SIGKILL)
        with pytest.raises(Fault, match="connection to the browser was lost"):
            await v.look()
    async with visit("<p>Again") as v:
        assert v.page.text == "Again"


async def test_a_page_in_an_endless_loop_ends_only_its_own_attempt(visit, monkeypatch):
    async with visit("<p>Fine") as other:
        async with visit("<button onclick='for (;;);'>Go</button>") as v:
            with monkeypatch.context() as patch, pytest.raises(Fault, match="did not respond"):
                patch.setattr(window, "ANSWER_SECONDS", 0.5)
                await v.tab.act(CLICK)
        assert (await other.look()).text == "Fine"


async def test_a_page_that_eats_memory_ends_only_its_own_attempt(visit, browser, monkeypatch):
    async with visit("<p>Fine") as other:
        usual = max(psutil.Process(pid).memory_info().rss for pid in await processes(browser, "renderer"))
        monkeypatch.setattr(page_memory, "MAX_BYTES", usual + 100 * 2**20)
        with pytest.raises(Fault, match=r"the page was stopped: it took more than \d+ MB of memory"):
            async with visit("<button onclick='kept = new Uint8Array(17e7).fill(1)'>Go</button>") as v:
                await v.tab.act(CLICK)
                async with asyncio.timeout(30):
                    while True:
                        await v.look()
        assert (await other.look()).text == "Fine" and await other.tab.screenshot()


async def test_cancelling_at_any_moment_leaves_no_context(browser, web):
    url = web.add("/", "<script>setTimeout(() => { for (;;); }, 50)</script>")

    async def attempt():
        async with browser.open(url):
            await asyncio.Event().wait()

    for seconds in (0, 0.005, 0.03, 0.1, 0.6):
        task = asyncio.create_task(attempt())
        await asyncio.wait([task], timeout=seconds)
        task.cancel()
        await asyncio.sleep(0)
        task.cancel()  # a second Ctrl-C, during the clean-up
        with pytest.raises(asyncio.CancelledError):
            await task
    async with asyncio.timeout(60):
        while browser._chores:
            await asyncio.sleep(0.02)
    assert browser._running[0].contexts == []


async def test_a_start_page_that_cannot_be_reached(browser, web):
    with pytest.raises(Fault, match=r"cannot open http://127\.0\.0\.1:\d+/: net::ERR_EMPTY_RESPONSE"):
        async with browser.open(web.add("/", status=None)):
            pass


async def test_every_attempt_at_once_gets_its_screenshot(browser, web):
    async def attempt(n):
        async with browser.open(web.add(f"/{n}", f"<h1>{n}")) as tab:
            await all_open.wait()
            return await tab.screenshot()

    all_open = asyncio.Barrier(3)
    pictures = await asyncio.gather(*map(attempt, range(3)))
    assert len(set(pictures)) == 3 and all(picture.startswith(b"\xff\xd8") for picture in pictures)


async def test_ctrl_c_to_the_whole_group_leaves_the_browser_to_the_engine(engine):
    process, ids = await engine()
    os.killpg(process.pid, signal.SIGINT)
    assert await process.communicate() == (b"Still here\n", b"")
    assert process.returncode == 0 and await all_ended(ids)


async def test_the_browser_dies_with_a_killed_engine(engine):
    process, ids = await engine()
    process.kill()
    await process.wait()
    assert await all_ended(ids)


async def test_the_profile_of_a_browser_killed_with_its_engine_goes_at_the_next_start(
    engine, tmp_path_factory, monkeypatch
):
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    process, ids = await engine()
    os.killpg(process.pid, signal.SIGKILL)  # The driver is in its group.
    await process.wait()
    assert await all_ended(ids) and list(folder.glob("*profile*"))
    async with Chromium.launch() as browser:
        os.kill(*await processes(browser, "browser"), signal.SIGKILL)
    assert not [*folder.glob("playwright*"), *folder.glob("stepscope-*")]


async def test_a_driver_that_is_killed_while_the_browser_starts_leaves_no_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "t").mkdir()
    slow = tmp_path / "slow-browser"
    adopted = 'until [ -L "$TMPDIR"/stepscope-browser-*/adopted ]; do sleep 0.02; done'
    slow.write_text(f"#!/bin/sh\n{adopted}\nkill -KILL $PPID\n")
    slow.chmod(0o755)
    monkeypatch.setenv("STEPSCOPE_BROWSER", str(slow))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with pytest.raises(Fault, match="the browser did not start"):
        async with Chromium.launch():
            pass
    assert not list(folder.iterdir())
