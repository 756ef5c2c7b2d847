"""This module draws the page as it was on screen, with a box on the target."""

import io

from PIL import Image, ImageChops, ImageDraw, ImageOps
from rich.text import Text

from stepscope.data import Blob
from stepscope.errors import Fault
from stepscope_tui import text
from stepscope_tui.recording.cells import Cells
from stepscope_tui.recording.recorded_attempt import Aim, RecordedAttempt

BOX = (255, 45, 120)
_AROUND = 80
"""Pixels beside the target that tell whether it is still the same page."""
_MAX_CHANGE = 0.02


def page_pixels(recorded: RecordedAttempt, size: tuple[int, int], cells: Cells) -> Image.Image | None:
    """Return None if there is no picture, or it cannot be read."""
    if (page := _opened(recorded, recorded.picture)) is None:
        return None
    fitted = ImageOps.pad(page, size, Image.Resampling.LANCZOS, cells.colour("ground"), centering=(0, 0))
    aim = recorded.aim
    if aim and (aim.picture == recorded.picture or _still_there(aim, _opened(recorded, aim.picture), page)):
        _mark(fitted, aim, min(size[0] / page.width, size[1] / page.height), cells)
    return fitted


def _opened(recorded: RecordedAttempt, jpeg: Blob | None) -> Image.Image | None:
    try:
        return Image.open(io.BytesIO(recorded.read(jpeg))).convert("RGB") if jpeg else None
    except (Fault, OSError, Image.DecompressionBombError):
        return None


def _still_there(aim: Aim, before: Image.Image | None, now: Image.Image) -> bool:
    """Filming goes on while the action runs, and the box must not end up on the next page."""
    if before is None:
        return False
    left, top, width, height = (max(0, min(part, max(now.size))) for part in aim.box)
    area = left - _AROUND, top - _AROUND, left + width + _AROUND, top + height + _AROUND
    change = ImageChops.difference(before.crop(area), now.crop(area)).convert("L")
    change.paste(0, (_AROUND - 4, _AROUND - 4, _AROUND + width + 4, _AROUND + height + 4))
    return sum(change.histogram()[32:]) < _MAX_CHANGE * change.width * change.height


def _mark(picture: Image.Image, aim: Aim, scale: float, cells: Cells) -> None:
    line = max(3, cells.width // 3)
    x, y, width, height = (round(part * scale) for part in aim.box)
    left, top = max(0, x - line - 2), max(0, y - line - 2)
    right = max(left, min(picture.width - 1, x + width + line + 1))
    bottom = max(top, min(picture.height - 1, y + height + line + 1))
    ImageDraw.Draw(picture).rounded_rectangle((left, top, right, bottom), 2 * line, outline=BOX, width=line)
    if aim.probability is not None:
        tag = Text(f" {text.percent(aim.probability)} ", "bold #ffffff on #{:02x}{:02x}{:02x}".format(*BOX))
        x = max(0, right - 2 * line - tag.cell_len * cells.width)
        cells.write(picture, x, top - cells.height + 1 if top >= cells.height else bottom, tag)
