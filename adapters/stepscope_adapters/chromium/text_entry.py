"""This module enters text: in a field, a code editor or a slider."""

from stepscope_adapters.chromium import dragging
from stepscope_adapters.chromium.actions import ask, on_screen, press
from stepscope_adapters.chromium.observation import Target
from stepscope_adapters.chromium.window import Window

KEYED_CHARACTERS = 80
"""Of a longer text, the start is pasted and only this much is typed."""
_OPENERS = frozenset("<([{\"'`")
"""An editor may answer these by adding what closes them."""


async def type_text(window: Window, target: Target, text: str) -> None:
    text = text.encode(errors="replace").decode().replace("\r\n", "\n")
    keyboard, race = window.page.keyboard, window.signals.race
    aim = await ask(window, target, "aim", text)
    point = await on_screen(window, target, aim["point"])
    if "slide" in aim:
        await dragging.slide(window, target, aim["slide"], point)
        return
    if "value" in aim:
        if key := (await ask(window, target, "setValue", aim["value"])).get("key"):
            await race(keyboard.press(key))
            await ask(window, target, "confirmValue", aim["value"])
        return
    if not aim["focused"]:
        await press(window, point)
    field = await ask(window, target, "takeKeyboard")
    if not field["empty"]:
        await race(keyboard.press("ControlOrMeta+a"))
    if not (text := aim["text"]):
        await race(keyboard.press("Delete"))
    elif field["code"]:
        await _paste(window, target, text)
    else:
        # As keys, Enter and Tab would submit the field or leave it.
        pasted = max(len(text) - KEYED_CHARACTERS, text.rfind("\n") + 1, text.rfind("\t") + 1)
        if pasted:
            await race(keyboard.insert_text(text[:pasted]))
        await race(keyboard.type(text[pasted:]))
        if _OPENERS & set(text[pasted:]) and (await ask(window, target, "autoClosed", text))["closed"]:
            await race(keyboard.press("ControlOrMeta+a"))
            await _paste(window, target, text)


async def _paste(window: Window, target: Target, text: str) -> None:
    """An editor neither indents nor completes what is pasted. The browser's clipboard is not touched."""
    if not (await ask(window, target, "paste", text))["taken"]:
        await window.signals.race(window.page.keyboard.insert_text(text))
