"""The Screenshot tab shows real pixels where the terminal has them."""

import io
import logging
import os
import shutil
import sys
import termios
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw

from stepscope.errors import Fault
from stepscope_tui.monitor.state.step_view import StepView

if TYPE_CHECKING:
    from textual_image.widget import AutoImage, HalfcellImage, SixelImage

_STDOUT = 1
_BOX = "#ff2d78"


@cache
def image_widget() -> "type[AutoImage | HalfcellImage | SixelImage]":
    """Asks the terminal what it can draw, which is possible only before Textual reads the keyboard."""
    # A terminal that does not answer would otherwise get a logged traceback.
    logging.getLogger("textual_image").addHandler(logging.NullHandler())
    # A container's terminal may have no size, which textual-image divides by.
    with suppress(OSError):
        if not all(os.get_terminal_size(_STDOUT)):
            columns, rows = shutil.get_terminal_size()
            termios.tcsetwinsize(_STDOUT, (rows, columns))
    from textual_image import widget

    return widget.Image if sys.__stdout__ and sys.__stdout__.isatty() else widget.HalfcellImage


def has_pixels() -> bool:
    """Say whether the terminal has Sixel or Kitty graphics."""
    widget = image_widget()
    from textual_image import renderable
    from textual_image.widget import HalfcellImage

    return widget is not HalfcellImage and renderable.Image in (renderable.SixelImage, renderable.TGPImage)


def screenshot(step_view: StepView) -> Image.Image | None:
    """Return the step's screenshot, or None if it has none that can be read."""
    step = step_view.step
    if step is None or step.screenshot is None:
        return None
    try:
        return Image.open(io.BytesIO(step_view.read(step.screenshot))).convert("RGB")
    except (Fault, OSError, Image.DecompressionBombError):
        return None


def picture(step_view: StepView) -> Image.Image | None:
    """Return the step's screenshot with a box on the target."""
    if (step := step_view.step) is None or (image := screenshot(step_view)) is None:
        return None
    chosen = (step.target_key or "").partition(":")[0]
    for element in step_view.page.elements if step_view.page else []:
        if str(element.index) == chosen and element.box:
            left, top, width, height = element.box
            # The line is thick enough to survive being shrunk.
            line = max(3, image.width // 90)
            corners = left - line, top - line, left + max(width, 0) + line, top + max(height, 0) + line
            ImageDraw.Draw(image).rectangle(corners, outline=_BOX, width=line)
    return image
