"""Mouse and keys, on the node that was observed."""

from typing import Any

from stepscope.kinds.browser.driver import Refused, Stale
from stepscope.kinds.browser.page import Action, Operation
from stepscope_adapters.chromium.allowed_hosts import on_the_web, scheme_refusal
from stepscope_adapters.chromium.observation import FramePosition, Seen, Target
from stepscope_adapters.chromium.scroll_areas import Area
from stepscope_adapters.chromium.window import PageGone, Window

KEYED_CHARACTERS = 80
"""Of a longer text, the start is pasted and only this much is typed."""


def target_of(seen: Seen, action: Action) -> Target | None:
    """Raises `Refused` for an action that the observation did not offer."""
    if action.operation is Operation.PRESS_ENTER:
        if seen.page.focused is None:
            raise Refused("no field has the keyboard")
        return seen.targets[seen.page.focused - 1]
    if action.operation not in (Operation.CLICK, Operation.TYPE_TEXT, Operation.SELECT):
        return None
    if action.element is None or not 1 <= action.element <= len(seen.targets):
        raise Refused(f"there is no element {action.element}")
    element = seen.page.elements[action.element - 1]
    # Clicking a field is always possible, though offered only where it can matter.
    if action.operation not in (*element.operations, Operation.CLICK):
        raise Refused(f"element {element.index} does not take {action.operation}")
    if action.operation is Operation.SELECT and not 1 <= (action.option or 0) <= len(element.options or []):
        raise Refused(f"element {element.index} has no entry {action.option}")
    return seen.targets[action.element - 1]


async def click(window: Window, target: Target) -> None:
    aim = await _ask(window, target, "aim")
    if (link := aim.get("link")) and not on_the_web(link) and not link.startswith("javascript:"):
        raise Refused(scheme_refusal(link))
    await _press(window, await _on_screen(window, target, aim["point"]))


async def type_text(window: Window, target: Target, text: str) -> None:
    text = text.encode(errors="replace").decode().replace("\r\n", "\n")
    aim = await _ask(window, target, "aim", text)
    point = await _on_screen(window, target, aim["point"])
    if "value" in aim:
        await _ask(window, target, "setValue", aim["value"])
        return
    if not aim["focused"]:
        await _press(window, point)
    field = await _ask(window, target, "takeKeyboard")
    keyboard, race = window.page.keyboard, window.signals.race
    if not field["empty"]:
        await race(keyboard.press("ControlOrMeta+a"))
    if not (text := aim["text"]):
        await race(keyboard.press("Delete"))
    # As keys, Enter and Tab would submit the field or leave it.
    pasted = max(len(text) - KEYED_CHARACTERS, text.rfind("\n") + 1, text.rfind("\t") + 1)
    if pasted:
        await race(keyboard.insert_text(text[:pasted]))
    await race(keyboard.type(text[pasted:]))


async def origin(window: Window, target: Target) -> str:
    try:
        return str((await _ask(window, target, "origin"))["origin"])
    except PageGone as error:
        raise Stale("another page has loaded") from error


async def select(window: Window, target: Target, option: int) -> None:
    await _on_screen(window, target, (await _ask(window, target, "aim"))["point"])
    await _ask(window, target, "choose", option - 1)


async def press_enter(window: Window, target: Target) -> None:
    await _ask(window, target, "hasKeyboard")
    await window.signals.race(window.page.keyboard.press("Enter"))


async def scroll(seen: Seen, down: bool) -> None:
    window = seen.window
    await check_document(seen)
    if await _bring_back(window, window.turns.wake(seen.area, down)):
        return
    if not (areas := window.turns.take(seen.area, down)):
        raise Refused(f"there is nothing more {'below' if down else 'above'}")
    for area in areas:
        await window.call(area.frame, "scroll", area.node, area.step if down else -area.step)


async def _bring_back(window: Window, way: list[Area]) -> bool:
    """Puts the last of some nested areas on screen. Returns whether that moved anything."""
    moved = False
    for area in way:
        if area.away or not (area.up.edge_shown and area.down.edge_shown):
            frame, node = area.holder or (area.frame, area.node)
            moved |= await window.call(frame, "reveal", node)
    return moved


async def check_document(seen: Seen) -> None:
    await _ask(seen.window, Target(FramePosition(seen.window.top), seen.document, 0), "begin")


async def _press(window: Window, point: list[float]) -> None:
    await window.signals.race(window.page.mouse.click(*point))


async def _on_screen(window: Window, target: Target, point: list[float]) -> list[float]:
    """Carries a point out through the frames around it, any of which may cover it."""
    place = target.place
    while place.parent:
        [spot] = await window.call(
            place.parent.frame, "toParentFrame", place.holder, [{"point": point}], True
        )
        if not spot:
            raise Stale("something now covers the element")
        place, point = place.parent, spot["point"]
    return point


async def _ask(window: Window, target: Target, function: str, *arguments: object) -> Any:
    try:
        reply = await window.call(
            target.place.frame, "act", target.document, function, target.node, *arguments
        )
    except PageGone as error:
        if function in ("aim", "begin", "hasKeyboard"):
            raise Stale("another page has loaded") from error
        raise
    if "stale" in reply:
        raise Stale(reply["stale"])
    if "refused" in reply:
        raise Refused(reply["refused"])
    return reply
