"""Where a terminal has no pixels, the Screenshot tab draws the page's text and controls in their places."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from PIL import Image
from rich.text import Text

from stepscope.kinds.browser.page import Element, Operation, Page
from stepscope_tui import text
from stepscope_tui.kinds.browser.page_colours import ground_row, style_of, without_text
from stepscope_tui.kinds.browser.page_layout import Box, Phrase, place, text_parts
from stepscope_tui.kinds.browser.page_tab import weighed
from stepscope_tui.monitor.state.step_view import StepView
from stepscope_tui.monitor.views.rows import Row, Rows, cell, heading, message, paragraph
from stepscope_tui.monitor.widgets.screenshot import screenshot

_CHOSEN, _RIVAL = "bold #ffffff on #e0185f", "bold #ffffff on #6652c4"
_WINDOW = (1120, 780)
_MAX_PARTS = 1500
"""More parts than this cannot be read in a terminal, and take too long to lay out."""


def page_map(step_view: StepView, width: int, height: int) -> Rows:
    step, page = step_view.step, step_view.page
    if step is None or page is None:
        return message(
            width, height, "No page yet" if step_view.running else "No page was stored for this step"
        )
    image = screenshot(step_view) or Image.new("RGB", _WINDOW, "white")
    # A password may lie across several parts, so a page that shows one has its text apart, and masked.
    parts = text_parts(page) if len(page.text_boxes) <= _MAX_PARTS else []
    parts = parts if parts and step_view.masked(page.text) == page.text else []
    phrases = list(_phrases(step_view, page, parts, image, width))
    length = max(place(phrases, image.size, width, height), height if parts else 0)
    lines: dict[int, list[tuple[int, Text]]] = defaultdict(list)
    for phrase in phrases:
        for row, line in enumerate(phrase.lines, phrase.row):
            lines[row].append((phrase.column, line))
    bare = without_text(image, (box for _, _, box in parts))
    heights = _heights(phrases, length, image.height)
    rows: list[Row] = [partial(_row, bare, heights[row], lines[row], width) for row in range(length)]
    if not parts and page.text:
        rows += [Text(), heading("TEXT", width), *paragraph(step_view.block(page.text), width)]
    marked = sorted((each for each in phrases if each.rank is not None), key=lambda each: -(each.rank or 0))
    return Rows.of(rows, [phrase.row for phrase in marked])


def _phrases(
    step_view: StepView, page: Page, parts: list[tuple[str, str, Box]], image: Image.Image, width: int
) -> Iterator[Phrase]:
    assert step_view.step
    chosen, shares = weighed(step_view.step)
    boxed = sorted(
        ((element, element.box) for element in page.elements[:_MAX_PARTS] if element.box),
        key=lambda each: each[1][2] * each[1][3],
    )
    unseen = {element.index for element, _ in boxed}

    def marked(phrase: Phrase, element: Element) -> Phrase:
        index = str(element.index)
        unseen.discard(element.index)
        if index == chosen or index in shares:
            share = f" {text.percent(shares[index])}" if index in shares else ""
            words = f"{'▶' if index == chosen else '▷'} {phrase.text.plain}{share}"
            phrase.text = Text.assemble((words, _CHOSEN if index == chosen else _RIVAL))
            phrase.rank = 2 if index == chosen else shares[index]
        return phrase

    flowing: Phrase | None = None
    for gap, words, box in parts:
        if box[2] < 2 or box[3] < 2:  # it is scrolled aside, or only for screen readers
            continue
        inside = (each for each in boxed if _holds(each[1], box) and not _is_field(each[0]))
        element, around = next(inside, (None, box))
        phrase = Phrase(box, Text.assemble((text.one_line(words, 4000), style_of(image, box))))
        if element and element.index in unseen:
            is_button = element.role == "button" and around[3] < 3 * box[3] and words == element.label
            if is_button:
                phrase.text = Text.assemble((f"[{phrase.text.plain}]", style_of(image, box)))
            elif element.role == "link":
                phrase.text.stylize("underline")
            marked(phrase, element)
        if flowing and "\n" not in gap and flowing.touches(box):
            phrase.text = Text.assemble((" " * bool(gap), style_of(image, box)), phrase.text)
            flowing.extend(phrase)
        else:
            yield (flowing := phrase)
    for element, box in boxed:
        if element.index in unseen:
            words = _control(step_view, element, box[2] * width // image.width)
            yield marked(Phrase(box, Text.assemble((words, style_of(image, box)))), element)


def _is_field(element: Element) -> bool:
    is_toggle = element.checked is not None and element.role in ("checkbox", "radio", "switch")
    return is_toggle or Operation.TYPE_TEXT in element.operations or element.options is not None


def _holds(outer: Box, inner: Box) -> bool:
    return all(outer[at] <= inner[at] + inner[at + 2] / 2 <= outer[at] + outer[at + 2] for at in (0, 1))


def _control(step_view: StepView, element: Element, columns: int) -> str:
    """Put into characters a control that has no text of its own on the page."""
    placed = bool(step_view.page and step_view.page.text_boxes)
    words = step_view.line(element.value or element.label or element.role, max(columns, 12 if placed else 60))
    if element.checked is not None:
        sign = "◉○" if element.role == "radio" else "☑☐"
        return sign[not element.checked] + ("" if placed else f" {step_view.line(element.label, 60)}")
    if element.options is not None:
        return f"[{words} ▾]"
    if Operation.TYPE_TEXT in element.operations:
        shown = (
            words
            if element.value or not (placed and step_view.page and element.label in step_view.page.text)
            else ""
        )
        return f"[{shown:_<{max(4, columns - 2)}}]"
    return words if element.role == "link" else f"[{words}]"


def _heights(phrases: list[Phrase], rows: int, page_height: int) -> list[float]:
    """Return the height on the page that each row stands for. Between lines of text it rises evenly."""
    known: dict[int, float] = {-1: 0, rows: page_height}
    for phrase in sorted(phrases, key=lambda each: (-each.row, -each.middle)):
        known[phrase.row] = phrase.middle
    for phrase in phrases:
        for row in range(phrase.row + 1, phrase.row + len(phrase.lines)):
            known.setdefault(row, known[row - 1])
    anchors, heights = sorted(known.items()), []
    for (first, top), (last, bottom) in pairwise(anchors):
        heights += [top + (bottom - top) * row / (last - first) for row in range(last - first)]
    return heights[1:]


def _row(image: Image.Image, y: float, lines: list[tuple[int, Text]], width: int) -> Text:
    ground, row = ground_row(image, y, width), Text()
    for column, line in sorted(lines, key=lambda each: each[0]):
        row.append_text(ground[row.cell_len : max(column, row.cell_len)])
        row.append_text(line)
    return cell(row + ground[min(row.cell_len, width) :], width)
