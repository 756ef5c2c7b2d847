"""This module wraps one page of a browser context."""

import asyncio
import json
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import CDPSession, Dialog, Error, Page, Request

from stepscope.data import Json, from_json
from stepscope.errors import Fault
from stepscope_adapters.chromium.allowed_hosts import on_the_web, scheme_refusal
from stepscope_adapters.chromium.frame_churn import FrameChurn
from stepscope_adapters.chromium.page_scripts import READER
from stepscope_adapters.chromium.scroll_areas import ScrollOrder

T = TypeVar("T")

ANSWER_SECONDS = 30.0


class PageGone(Exception):
    """The document went away during a call."""


class Blocked(Exception):
    """A native dialog is open, and the page runs nothing until it is answered."""


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0] or "no answer in time"


class Signals:
    """`Signals` holds what the windows of one context report, and cuts calls to them short on trouble."""

    def __init__(self) -> None:
        self.dialog: Dialog | None = None
        self.fault: str | None = None
        self.refusal: str | None = None
        self.popups_due = 0
        self.downloaded = False
        """A download has begun since the last action."""
        self.chooser: Json | None = None
        """The file chooser that has opened since then."""
        self._alarm: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def show(self, dialog: Dialog) -> None:
        self.dialog = dialog
        self._ring()

    def refuse(self, why: str) -> None:
        self.refusal = why

    def fail(self, fault: str) -> None:
        self.fault = self.fault or fault
        self._ring()

    def check(self) -> None:
        if self.fault:
            raise Fault(self.fault)
        if self.dialog:
            raise Blocked

    async def race(self, work: Awaitable[T], seconds: float | None = None) -> T:
        """Raises `PageGone`, `Blocked`, `Fault` or `TimeoutError`. Cut-off work goes on unwatched."""
        task = asyncio.ensure_future(work)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        if not self.fault:
            either: list[asyncio.Future[Any]] = [task, self._alarm]
            await asyncio.wait(either, timeout=seconds or ANSWER_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if task.done() and not task.exception():
            return task.result()
        self.check()
        if task.done() and (error := task.exception()):
            raise PageGone(first_line(error))
        if seconds:
            raise TimeoutError
        self.fail(f"the page did not respond for {ANSWER_SECONDS:g} s")
        raise Fault(self.fault)

    def _ring(self) -> None:
        self._alarm.set_result(None)
        self._alarm = asyncio.get_running_loop().create_future()


class Window:
    """A window is one browser page. It makes calls into its frames, and tracks what they are loading."""

    def __init__(self, page: Page, session: CDPSession, signals: Signals) -> None:
        self.page = page
        self.signals = signals
        self.top = ""
        """The id of the top frame."""
        self.title = ""
        """As it was last observed."""
        self.frames: set[str] = set()
        self.navigating: set[str] = set()
        """Frames whose next document has not arrived."""
        self.fetching: set[Request] = set()
        """Scripts and styles in flight."""
        self.unreachable: str | None = None
        """The address that an error page stands for."""
        self.dropped_at = -math.inf
        """When a navigation last ended without a document, as one does just before a download begins."""
        self.turns = ScrollOrder()
        self.churn = FrameChurn()
        self.acted_in: set[str] = set()
        """The frames that the last action went to, or through."""
        self._session = session
        self._arrival = asyncio.Event()
        self._children: dict[tuple[str, int], str] = {}
        self._worlds: dict[str, int] = {}
        self._previous: list[int] | None = None

    async def attach(self) -> None:
        on = self._session.on
        on("Page.frameAttached", self._attached)
        on("Page.frameDetached", self._detached)
        on("Page.frameRequestedNavigation", self._requested)
        on("Page.frameStartedNavigating", self._started)
        on("Page.frameStoppedLoading", self._stopped)
        on("Page.frameNavigated", lambda event: self._arrived(event["frame"]))
        on("Page.navigatedWithinDocument", self._moved)
        on("Page.windowOpen", self._opens)
        on("Page.fileChooserOpened", lambda event: setattr(self.signals, "chooser", event))
        self.page.on("request", self._sent)
        self.page.on("requestfinished", lambda request: self.fetching.discard(request))
        self.page.on("requestfailed", lambda request: self.fetching.discard(request))
        await self._session.send("Page.enable")
        await self._session.send("Page.setInterceptFileChooserDialog", {"enabled": True})
        tree = await self._session.send("Page.getFrameTree")
        self.top = tree["frameTree"]["frame"]["id"]
        self.unreachable = tree["frameTree"]["frame"].get("unreachableUrl")
        branches = [tree["frameTree"]]
        for branch in branches:
            self.frames.add(branch["frame"]["id"])
            branches.extend(branch.get("childFrames", []))

    def on(self, event: str, handler: Callable[[Json], None]) -> None:
        self._session.on(event, handler)

    async def send(self, method: str, params: Json | None = None, seconds: float | None = None) -> Json:
        self.signals.check()
        return await self.signals.race(self._session.send(method, params), seconds)

    async def call(self, frame: str, function: str, *arguments: object) -> Any:
        """Run one of the reader's functions in a frame."""
        if function in ("act", "scroll", "reveal", "toParentFrame"):
            self.acted_in.add(frame)
        reply = await self._run(frame, f"stepscope.call({json.dumps(function)}, {json.dumps(arguments)})")
        return from_json(reply["value"])

    async def handle(self, frame: str, node: int) -> str | None:
        """The id by which the debugging protocol knows an observed node."""
        return (await self._run(frame, f"stepscope.node({node})")).get("objectId")

    async def child(self, frame: str, node: int) -> str | None:
        """The id of the frame that an iframe holds."""
        if (known := self._children.get((frame, node))) in self.frames:
            return known
        if (handle := await self.handle(frame, node)) is None:
            return None
        described = await self.send("DOM.describeNode", {"objectId": handle})
        child: str | None = described["node"].get("frameId")
        if child:
            self._children = {key: it for key, it in self._children.items() if it in self.frames}
            self._children[frame, node] = child
        return child

    def churns(self, request: Request) -> bool:
        """Whether a frame that keeps being replaced has made this request."""
        with suppress(Error):  # A worker's request has no frame.
            frame = request.frame
            return bool(frame.parent_frame) and self.churn.has_address(frame.url)
        return False

    async def next_document(self, seconds: float) -> None:
        """Wait until the top frame gets a new document, or for `seconds`."""
        self._arrival.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._arrival.wait()

    async def previous(self) -> int | None:
        """The history entry before this one."""
        if self._previous is None:
            history = await self.send("Page.getNavigationHistory")
            earlier = history["entries"][: history["currentIndex"]]
            self._previous = [entry["id"] for entry in earlier if on_the_web(entry["url"])]
        return self._previous[-1] if self._previous else None

    async def _run(self, frame: str, expression: str) -> Json:
        if (world := self._worlds.get(frame)) is None:
            made = await self.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": "stepscope"})
            world = self._worlds[frame] = made["executionContextId"]
            expression = f"{READER};{expression}"
        try:
            reply = await self.send(
                "Runtime.evaluate", {"expression": expression, "contextId": world, "awaitPromise": True}
            )
            if problem := thrown(reply):
                if "stepscope is not defined" in problem:  # the id now means a world of another document
                    raise PageGone(problem)
                raise Fault(f"the page could not be read: {problem}")
        except PageGone:
            self._worlds.pop(frame, None)
            raise
        result: Json = reply["result"]
        return result

    def _requested(self, event: Json) -> None:
        frame, url = event["frameId"], event["url"]
        if event["disposition"] in ("newTab", "newWindow"):
            return
        if on_the_web(url):
            self.navigating.add(frame)
        elif frame == self.top and not url.startswith("javascript:"):
            self.signals.refuse(scheme_refusal(url))

    def _attached(self, event: Json) -> None:
        self.frames.add(event["frameId"])
        self.churn.began(event["frameId"], "")

    def _started(self, event: Json) -> None:
        if event["frameId"] != self.top:
            self.churn.began(event["frameId"], event["url"])
        if on_the_web(event["url"]):
            self.navigating.add(event["frameId"])

    def _stopped(self, event: Json) -> None:
        if event["frameId"] == self.top and self.top in self.navigating:
            self.dropped_at = time.monotonic()
        self.navigating.discard(event["frameId"])

    def _arrived(self, frame: Json) -> None:
        self._moved({"frameId": frame["id"]})
        self._worlds.pop(frame["id"], None)
        if "parentId" not in frame:
            self.unreachable = frame.get("unreachableUrl")
            self.frames = {frame["id"]}
            self.navigating.clear()
            self.fetching.clear()
            self.turns, self.churn = ScrollOrder(), FrameChurn()
            self._worlds.clear()
            self._arrival.set()

    def _moved(self, event: Json) -> None:
        self.navigating.discard(event["frameId"])
        self._previous = None

    def _detached(self, event: Json) -> None:
        self.frames.discard(event["frameId"])
        self.churn.ended(event["frameId"])
        self.navigating.discard(event["frameId"])
        self._worlds.pop(event["frameId"], None)

    def _opens(self, event: Json) -> None:
        if on_the_web(event["url"]) or event["url"].partition(":")[0] in ("", "about", "javascript"):
            self.signals.popups_due += 1
        else:
            self.signals.refuse(scheme_refusal(event["url"]))

    def _sent(self, request: Request) -> None:
        if request.resource_type in ("script", "stylesheet"):
            self.fetching.add(request)


def thrown(reply: Json) -> str | None:
    """What an evaluated expression threw."""
    if not (details := reply.get("exceptionDetails")):
        return None
    error = details.get("exception", {})
    return str(error.get("description") or error.get("value") or details["text"]).partition("\n")[0]
