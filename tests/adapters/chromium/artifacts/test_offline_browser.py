import asyncio

import psutil
import pytest

from stepscope_adapters.chromium.artifacts import resource_limits
from stepscope_adapters.chromium.artifacts.offline_browser import OfflineChromium, blank_tab
from support.listener import Listener
from support.project import until

CANVAS = "<canvas></canvas><script>const pen = document.querySelector('canvas').getContext('2d');</script>"
# It has left the canvas after a quarter of a second.
FALLS = f"""{CANVAS}<script>let y = 0;
(function frame() {{ pen.reset(); pen.fillRect(9, y += 10, 9, 9); requestAnimationFrame(frame); }})();
</script>"""


def show(body):
    return OfflineChromium.show(f"<!doctype html>{body}".encode())


@pytest.mark.parametrize(
    "body",
    [
        f"<div style='height: 3000px'></div>{FALLS}",
        "<svg><circle r=9><animate attributeName=cx to=300 dur=7s repeatCount=indefinite /></circle></svg>",
        "<style>@keyframes go { to { margin: 90px } }</style><p style='animation: go 7s infinite'>o</p>",
        """<p id=n>0</p><script>alert("hi"); location.hash = "go"; setInterval(() => n.textContent++, 1000);
        for (const start = Date.now(); Date.now() < start + 8; ); window.stop()</script>""",
    ],
    ids=["canvas below the fold", "svg", "css", "slow dom with odd habits"],
)
async def test_movement_is_seen(body):
    showing = await show(body)
    assert (showing.moved, showing.error, showing.halted) == (True, None, None)


async def test_an_idle_loop_a_caret_a_fade_in_and_hidden_changes_are_no_movement():
    showing = await show(f"""{CANVAS}<input autofocus><p id=n hidden>0</p>
        <style>@keyframes in {{ from {{ opacity: 0 }} }}</style><h1 style='animation: in 1.5s'>Hello</h1>
        <script>setTimeout(() => pen.fillRect(50, 0, 9, 9), 450);
        (function frame() {{ pen.fillRect(0, 0, 9, 9); n.textContent++; requestAnimationFrame(frame); }})();
        </script>""")
    assert (showing.moved, showing.error, showing.halted) == (False, None, None)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("<script>let = = 1</script>", "SyntaxError"),
        ("<script>setTimeout(() => missing(), 1500)</script>", "missing is not defined"),
        ("<script>Promise.reject(new Error('nobody listens'))</script>", "nobody listens"),
        ("<script src='http://127.0.0.1:{port}/three.js'></script>", "three.js, and there is no network"),
    ],
)
async def test_errors_are_heard(fault, said):
    with Listener() as listener:
        showing = await show(FALLS + fault.format(port=listener.port))
    assert said in showing.error
    assert showing.moved
    assert not listener.heard


async def test_cancelling_leaves_no_process():
    def mine():
        return set(psutil.Process().children(recursive=True))

    before = mine()
    showing = asyncio.create_task(show("<script>for (;;);</script>"))
    await asyncio.to_thread(until, lambda: len(mine() - before) > 3)
    started = mine() - before
    showing.cancel()
    await asyncio.wait([showing])
    until(lambda: all(has_ended(process) for process in started))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_page_that_eats_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(resource_limits, "MEMORY_BYTES", 2**30)
    showing = await show("<script>for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))</script>")
    assert "memory" in showing.halted


async def test_a_page_may_not_leave():
    with Listener() as listener:
        showing = await show(f"{FALLS}<script>location = 'http://127.0.0.1:{listener.port}/'</script>")
    assert "tried to leave" in showing.error
    assert not listener.heard


async def test_the_browser_has_no_network_even_without_the_pages_policy():
    with Listener() as listener:
        async with blank_tab() as (tab, _):
            await tab.evaluate(
                """async (host) => {
                  document.head.innerHTML = `<link rel=preconnect href="http://${host}">`;
                  await fetch(`http://${host}/`, { mode: "no-cors" }).catch(() => {});
                  await new Promise((closed) => (new WebSocket(`ws://${host}/`).onclose = closed));
                  const turn = { urls: `turn:${host}?transport=tcp`, username: "a", credential: "b" };
                  const peer = new RTCPeerConnection({ iceServers: [{ urls: `stun:${host}` }, turn] });
                  peer.createDataChannel("out");
                  await peer.setLocalDescription();
                  while (peer.iceGatheringState !== "complete") await new Promise((go) => setTimeout(go, 20));
                }""",
                f"127.0.0.1:{listener.port}",
            )
    assert not listener.heard
