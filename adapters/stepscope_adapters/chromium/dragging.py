"""This module drags with the real mouse: one element to another, and a slider to a value."""

import asyncio
import math
from contextlib import suppress

from stepscope.kinds.browser.driver import Refused, Stale
from stepscope_adapters.chromium.actions import ask, on_screen
from stepscope_adapters.chromium.observation import Target
from stepscope_adapters.chromium.window import Window

_NUDGE = 12
"""Pixels. A drag begins only once the mouse has moved a little."""
_REST_SECONDS = 0.08
"""Sortable lists look at the mouse on a timer."""
_HOLD_SECONDS = 0.3
"""Some lists begin a drag only after a long press."""
_FEW_KEYS, _MAX_KEYS = 25, 500


async def drag(window: Window, source: Target, target: Target) -> None:
    mouse, race = window.page.mouse, window.signals.race
    await ask(window, target, "check")
    x, y = await on_screen(window, source, (await ask(window, source, "grab"))["point"])
    await race(mouse.move(x, y))
    await race(mouse.down())
    try:
        await asyncio.sleep(_HOLD_SECONDS)
        await race(mouse.move(x + _NUDGE, y, steps=3))
        await _rest(window)
        # The mouse jumps, since a list would rearrange itself under each place on the way.
        x, y = await on_screen(
            window, target, (await ask(window, target, "dropPoint"))["point"], covered=True
        )
        for offset in (2, 1, 0):
            await race(mouse.move(x + offset, y))
            await _rest(window)
    except Stale:
        await race(window.page.keyboard.press("Escape"))
        raise
    finally:
        await race(mouse.up())


async def slide(window: Window, slider: Target, wanted: float, point: list[float]) -> None:
    """The arrow keys are exact. The mouse covers a long way, and moves a slider that takes no keys."""
    first = await _value(window, slider)
    now = await _step(window, slider, wanted, _FEW_KEYS)
    if now != wanted:
        with suppress(Stale):
            point = await on_screen(window, slider, (await ask(window, slider, "thumb"))["point"])
        await _drag_to(window, slider, wanted, point)
        now = await _step(window, slider, wanted, _MAX_KEYS)
    if now == first != wanted:
        raise Refused(f"the slider does not move from {first:g} towards {wanted:g}")


async def _step(window: Window, slider: Target, wanted: float, most: int) -> float:
    """Press arrow keys while that leads closer, unless it would take more than `most` presses."""
    await ask(window, slider, "focus")
    now = await _value(window, slider)
    for _ in range(most):
        if now == wanted:
            break
        forth, back = ("ArrowUp", "ArrowDown") if wanted > now else ("ArrowDown", "ArrowUp")
        if not (await ask(window, slider, "thumb"))["upright"]:
            forth, back = ("ArrowRight", "ArrowLeft") if wanted > now else ("ArrowLeft", "ArrowRight")
        await window.signals.race(window.page.keyboard.press(forth))
        before, now = now, await _value(window, slider)
        if abs(now - wanted) > abs(before - wanted):
            await window.signals.race(window.page.keyboard.press(back))
            return await _value(window, slider)
        if abs(now - wanted) == abs(before - wanted) or abs(now - wanted) > most * abs(now - before):
            break
    return now


async def _drag_to(window: Window, slider: Target, wanted: float, point: list[float]) -> None:
    """Nothing says where the track ends, so the place is found by halving."""
    mouse, race = window.page.mouse, window.signals.race
    axis = int((await ask(window, slider, "thumb"))["upright"])
    size = window.page.viewport_size
    assert size

    async def value_at(place: int) -> float:
        await race(mouse.move(*((point[0], place) if axis else (place, point[1]))))
        return await _value(window, slider)

    await race(mouse.move(*point))
    await race(mouse.down())
    try:
        ends = [0, size["height" if axis else "width"] - 1]
        values = {place: await value_at(place) for place in ends}
        low, high = sorted(ends, key=values.__getitem__)
        while abs(high - low) > 1 and values[low] < wanted < values[high]:
            middle = (low + high) // 2
            values[middle] = await value_at(middle)
            low, high = (middle, high) if values[middle] < wanted else (low, middle)
        await value_at(min(low, high, key=lambda place: abs(values[place] - wanted)))
    finally:
        await race(mouse.up())


async def _value(window: Window, slider: Target) -> float:
    value = (await ask(window, slider, "sliderValue")).get("value")
    return math.nan if value is None else float(value)


async def _rest(window: Window) -> None:
    await asyncio.sleep(_REST_SECONDS)
    await window.call(window.top, "pending", True)
