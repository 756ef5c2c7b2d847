"""This module reads a page's colours from its screenshot."""

from collections.abc import Iterable

from PIL import Image, ImageStat
from rich.text import Text

from stepscope_tui.kinds.browser.page_layout import Box

Rgb = tuple[int, int, int]

_SAME, _READABLE = 12, 100
"""Differences in a colour channel, and in brightness."""
_SAMPLES = 3


def style_of(image: Image.Image, box: Box) -> str:
    """Return the style of the text in a box: its commonest colour, and on that the one that differs most."""
    area = image.crop(_inside(image, (*box[:2], min(box[2], 300), min(box[3], 60))))
    red, green, blue = ImageStat.Stat(area).median
    ground = red, green, blue
    # A few colours stand for all, so that neither the edge of a letter nor JPEG's noise is taken for the ink.
    palette = area.quantize(8, Image.Quantize.FASTOCTREE).convert("RGB")
    ink = max(set(_pixels(palette)), key=lambda colour: abs(_brightness(colour) - _brightness(ground)))
    if abs(_brightness(ink) - _brightness(ground)) < _READABLE:
        ink = (20, 20, 20) if _brightness(ground) > 128 else (245, 245, 245)
    return f"{_hex(ink)} on {_hex(ground)}"


def without_text(image: Image.Image, boxes: Iterable[Box]) -> Image.Image:
    """Return the screenshot with each text painted over in the colour around it."""
    bare = image.copy()
    for box in boxes:
        left, top, right, bottom = _inside(image, box)
        bare.paste(
            tuple(ImageStat.Stat(image.crop((left, top, right, bottom))).median), (left, top, right, bottom)
        )
    return bare


def ground_row(image: Image.Image, y: float, width: int) -> Text:
    """Return a row of blank cells in the colours that the page has around a height."""
    top = max(0, min(round(y) - 12, image.height - 24))
    strip = image.crop((0, top, image.width, min(top + 24, image.height)))
    pixels = _pixels(
        strip.resize((width * _SAMPLES, _SAMPLES + 2), Image.Resampling.NEAREST).transpose(
            Image.Transpose.TRANSPOSE
        )
    )
    each, row, start, shown = len(pixels) // width, Text(" " * width), 0, None
    for x in range(width):
        colour = sorted(pixels[x * each : (x + 1) * each], key=sum)[each // 2]
        if shown and max(abs(one - other) for one, other in zip(colour, shown, strict=True)) < _SAME:
            continue
        if shown:
            row.stylize(f"on {_hex(shown)}", start, x)
        start, shown = x, colour
    row.stylize(f"on {_hex(shown or (255, 255, 255))}", start)
    return row


def _inside(image: Image.Image, box: Box) -> tuple[int, int, int, int]:
    """Return the corners of the part of a box that is on the picture, which is at least one pixel."""
    left, top = max(0, min(box[0], image.width - 1)), max(0, min(box[1], image.height - 1))
    return left, top, min(left + max(1, box[2]), image.width), min(top + max(1, box[3]), image.height)


def _pixels(image: Image.Image) -> list[Rgb]:
    data = image.tobytes()
    return list(zip(data[::3], data[1::3], data[2::3], strict=True))


def _brightness(colour: Rgb) -> float:
    return 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2]


def _hex(colour: Rgb) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)
