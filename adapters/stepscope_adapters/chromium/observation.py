"""Joins what each frame shows into one page.

The model sees the text and elements that are on screen, in open shadow roots and frames of any origin too.
Elements are links, buttons, fields, dropdowns, code editors, sliders, ARIA widgets, and whatever has a mouse
listener or a pointer cursor. Anything disabled, invisible or covered is left out. A native dialog shows as a
small page. An element's label is its accessible name, and where labels repeat, `context` gives its row or
heading. Canvas content, image maps, closed shadow roots and PDFs are not read. A code editor shows only the
lines in view. Nothing can be pasted, and there is no screenshot while a native dialog is open.

In a block of over 100 plain links, a link that a style alone has covered with a part of that block may still
be offered for up to 32 steps. A click on it is stale: nothing is clicked, and the model is asked again.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from stepscope.data import Json
from stepscope.errors import BadTask
from stepscope.kinds.browser.page import FinalPage, OffScreen, Page
from stepscope_adapters.chromium.scroll_areas import Area, Room
from stepscope_adapters.chromium.window import PageGone, Window


@dataclass(frozen=True, slots=True)
class FramePosition:
    """`FramePosition` is a frame, and where it lies in the frame around it."""

    frame: str
    parent: "FramePosition | None" = None
    holder: int = 0
    """The iframe, as a node of the parent."""
    title: str = ""


class Target(NamedTuple):
    """A target is the DOM node behind one of a page's numbered elements."""

    place: FramePosition
    document: str
    node: int


@dataclass(frozen=True, slots=True)
class Seen:
    """`Seen` is one observation: the page for the model, and the nodes and scroll areas behind it."""

    window: Window
    document: str
    page: Page
    targets: list[Target]
    """One for each of the page's elements."""
    area: Area
    places: dict[str, FramePosition]
    """By frame."""
    work: set[str]
    """What its frames were still doing, if they were asked."""
    raw: Json
    """What the reader said of the top frame."""


@dataclass(frozen=True, slots=True)
class Reading:
    """`Reading` says how a page is to be read."""

    ignore: Sequence[str] = ()
    more: bool = False
    """Whether to look for what gives cause for more than the basic operations."""
    uploads: bool = False
    dragging: bool = False
    work: bool = False
    """Whether to ask each frame what it is still doing."""


@dataclass(slots=True)
class _Shown:
    """A frame with the frames inside it. Positions are in its own pixels."""

    raw: Json
    area: Area
    text: str = ""
    text_boxes: list[list[int]] = field(default_factory=list)
    elements: list[tuple[Json, Target]] = field(default_factory=list)
    above: int = 0
    below: int = 0
    places: dict[str, FramePosition] = field(default_factory=dict)
    repeated: set[int] = field(default_factory=set)
    """The positions of the elements that are as in the last observation."""


async def observe(window: Window, reading: Reading, in_popup: bool, last: Seen | None) -> Seen:
    shown = await _read(window, FramePosition(window.top), asdict(reading), None, last)
    window.title = shown.raw["title"]
    if len(window.frames) > 1:
        _tell_frames_apart(shown.elements)
    elements = [element for element, _ in shown.elements]
    known = last.page.elements if last and shown.repeated else []
    for index, element in enumerate(elements, 1):
        element["index"] = index
    page = Page.model_validate(
        {
            "url": shown.raw["url"],
            "title": shown.raw["title"],
            "text": shown.text,
            "text_boxes": shown.text_boxes,
            "clocks": shown.raw["clocks"],
            "unread": shown.raw["unread"],
            "styling": shown.raw["styling"],
            "elements": [known[at] if at in shown.repeated else it for at, it in enumerate(elements)],
            "above": _off_screen(window.turns.pixels(shown.area, down=False), shown.above),
            "below": _off_screen(window.turns.pixels(shown.area, down=True), shown.below),
            "focused": next((element["index"] for element in elements if element.get("focused")), None),
            "can_go_back": in_popup or await window.previous() is not None,
            "keys": list(dict.fromkeys(shown.raw["keys"])),
            "selectable": shown.raw["selectable"],
            "selection": shown.raw["selection"] or None,
        }
    )
    targets = [target for _, target in shown.elements]
    work = set(shown.raw["work"])
    return Seen(window, shown.raw["document"], page, targets, shown.area, shown.places, work, shown.raw)


async def final(window: Window, frame: str, selectors: Sequence[str]) -> FinalPage:
    raw = await window.call(frame, "final", selectors, frame == window.top)
    _check_selectors(raw)
    texts = raw["texts"][:1]
    for holder, after in zip(raw["frames"], raw["texts"][1:], strict=True):
        with suppress(PageGone):
            if (child := await window.child(frame, holder)) and child not in window.navigating:
                inner = await final(window, child, selectors)
                texts.append(inner.text)
                raw["documents"] += inner.documents
                for selector, matches in inner.matches.items():
                    raw["matches"][selector] += matches
        texts.append(after)
    return FinalPage.model_validate({**raw, "text": "\n".join(filter(None, texts))})


async def _read(
    window: Window, place: FramePosition, reading: Json, view: Json | None, last: Seen | None = None
) -> _Shown:
    # The elements of a page with frames are numbered and named anew, so there the reader gives them all.
    before = last.raw if last and not last.raw["frames"] and len(window.frames) == 1 else None
    known = before and f"{before['document']} {before['number']}"
    raw = await window.call(place.frame, "observe", reading, view, known)
    _check_selectors(raw)
    repeated = _fill_in(raw, before) if before else set()
    areas: list[Area] = []
    for area in raw["areas"]:
        areas.append(
            Area(
                place.frame,
                area["node"],
                Room(*area["up"]),
                Room(*area["down"]),
                area["step"],
                area["pinned"],
                area["away"],
            )
        )
        if area["parent"] is not None:
            areas[area["parent"]].inner.append(areas[-1])
    if not areas:  # A document that has been opened and not yet written has no root element.
        areas.append(Area(place.frame, 0, Room(0, True), Room(0, True), 0, False))
    shown = _Shown(raw, areas[0], above=raw["above"], below=raw["below"], places={place.frame: place})
    shown.repeated = repeated
    own = [(element, Target(place, raw["document"], element["node"])) for element in raw["elements"]]
    texts, taken = raw["texts"][:1], 0
    shown.text_boxes += raw["textBoxes"][0]
    inners = await _read_frames(window, place, reading, raw["frames"]) if raw["frames"] else []
    for holder, inner, after, boxes in zip(
        raw["frames"], inners, raw["texts"][1:], raw["textBoxes"][1:], strict=True
    ):
        shown.elements += own[taken : holder["position"]]
        taken = holder["position"]
        if inner:
            texts.append(inner.text)
            shown.text_boxes += (_in_parent(box, *holder["origin"]) for box in inner.text_boxes)
            raw["clocks"] += inner.raw["clocks"]
            raw["unread"] += inner.raw["unread"]
            raw["styling"] += inner.raw["styling"]
            raw["keys"] += inner.raw["keys"]
            raw["work"] += inner.raw["work"]
            raw["selection"] = raw["selection"] or inner.raw["selection"]
            shown.places |= inner.places
            shown.elements += inner.elements
            shown.above += inner.above
            shown.below += inner.below
            if holder["exposed"] or not holder["whole"]:
                inner.area.pinned, inner.area.away = holder["pinned"], not holder["exposed"]
                inner.area.holder = place.frame, holder["node"]
                areas[holder["area"]].inner.append(inner.area)
        texts.append(after)
        shown.text_boxes += boxes
    shown.elements += own[taken:]
    shown.text = "\n".join(filter(None, texts))
    return shown


def _fill_in(raw: Json, before: Json) -> set[int]:
    """Put back what the reader left out as unchanged, and return the positions of such elements."""
    elements, boxes, old_boxes = raw["elements"], raw["textBoxes"][0], before["textBoxes"][0]
    repeated = {at for at, element in enumerate(elements) if element is None}
    raw["elements"] = [element or before["elements"][at] for at, element in enumerate(elements)]
    raw["textBoxes"][0] = [box or old_boxes[at] for at, box in enumerate(boxes)]
    return repeated


async def _read_frames(
    window: Window, place: FramePosition, reading: Json, holders: list[Json]
) -> list[_Shown | None]:
    """The frames are read side by side, and their elements are placed in one call."""
    read = await asyncio.gather(
        *(_read_inner(window, place, reading, holder) for holder in holders), return_exceptions=True
    )
    inners: list[_Shown | None] = []
    for inner in read:
        if isinstance(inner, BaseException) and not isinstance(inner, PageGone):
            raise inner
        inners.append(None if isinstance(inner, BaseException) else inner)
    filled = [
        (holder, inner) for holder, inner in zip(holders, inners, strict=True) if inner and inner.elements
    ]
    spots = [
        (
            holder["node"],
            [{"point": element.get("point"), "box": element.get("box")} for element, _ in inner.elements],
        )
        for holder, inner in filled
    ]
    lifted = await window.call(place.frame, "fromFrames", spots) if spots else []
    for (_, inner), placed in zip(filled, lifted, strict=True):
        covered = (element for (element, _), spot in zip(inner.elements, placed, strict=True) if not spot)
        inner.raw["unread"] += filter(None, (element.get("value") for element in covered))
        inner.elements = [
            ({**element, **spot}, target)
            for (element, target), spot in zip(inner.elements, placed, strict=True)
            if spot
        ]
    return inners


async def _read_inner(window: Window, place: FramePosition, reading: Json, holder: Json) -> _Shown | None:
    child = await window.child(place.frame, holder["node"])
    if child is None or child in window.navigating:
        return None
    if not window.churn.steady({child}):
        reading = {**reading, "work": False}
    return await _read(
        window, FramePosition(child, place, holder["node"], holder["title"]), reading, holder["view"]
    )


def _in_parent(box: list[int], x: float, y: float, scale: float) -> list[int]:
    left, top, width, height, length = box
    return [*map(round, (x + left * scale, y + top * scale, width * scale, height * scale)), length]


def _tell_frames_apart(elements: list[tuple[Json, Target]]) -> None:
    """Each frame has told its own repeated labels apart; this is for those repeated across frames."""
    repeats = Counter((element["label"], element.get("context")) for element, _ in elements)
    frames = list(dict.fromkeys(target.place.frame for _, target in elements if target.place.parent))
    for element, target in elements:
        if repeats[element["label"], element.get("context")] > 1:
            place = target.place
            where = (place.title or f"frame {frames.index(place.frame) + 1}") if place.parent else "main page"
            element["context"] = ", ".join(filter(None, (element.get("context"), where)))


def _off_screen(pixels: int, elements: int) -> OffScreen:
    return OffScreen(pixels=pixels, elements=elements if pixels else 0)


def _check_selectors(raw: Json) -> None:
    if "invalid" in raw:
        raise BadTask(f"not a valid CSS selector: {raw['invalid']}")
