"""Draws styled text as a terminal would, one cached tile per cell, in a font that ships with the package."""

import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from stepscope_tui.monitor.theme import DARK, code_colours, console

Colour = tuple[int, int, int]

_FONTS = Path(__file__).parent / "fonts"
_ADVANCE = 0.602
"""A glyph's width, in ems."""
# Left, top, right and bottom, in eighths of a cell. The font's own blocks leave seams between cells.
_BLOCKS = {
    **{block: (0, 0, eighths, 8) for eighths, block in enumerate("▏▎▍▌▋▊▉█", 1)},
    **{block: (0, 8 - eighths, 8, 8) for eighths, block in enumerate("▁▂▃▄▅▆▇", 1)},
    "▀": (0, 0, 8, 4),
    "▔": (0, 0, 8, 1),
    "▐": (4, 0, 8, 8),
    "▕": (7, 0, 8, 8),
}


class Cells:
    """`Cells` paints rows of styled text onto an image, in character cells of one size."""

    def __init__(self, width: int, leading: int = 0, *, theme: str = DARK) -> None:
        """Box lines meet only without `leading`."""
        self.width, self.height = width, width * 2 + leading
        self._console, self._terminal = console(theme), code_colours(theme)

    def colour(self, name: str) -> Colour:
        """Return one of the theme's text or background colours."""
        style = self._console.get_style(name)
        found = style.color or style.bgcolor
        assert found
        return found.get_truecolor()

    def write(self, canvas: Image.Image, x: int, y: int, row: Text, ground: str = "ground") -> None:
        """`row` is already clean, and names the monitor's styles."""
        based = Text.assemble(row)
        based.stylize_before("text")
        self.paint(canvas, x, y, based.render(self._console), self.colour(ground))

    def paint(self, canvas: Image.Image, x: int, y: int, row: Iterable[Segment], ground: Colour) -> None:
        for text, style, _ in row:
            look = self._look(style or Style.null(), ground)
            for character in unicodedata.normalize("NFC", text):
                if span := cell_len(character):
                    canvas.paste(_tile(character, self.width, self.height, *look), (x, y))
                    x += span * self.width

    def _look(self, style: Style, ground: Colour) -> tuple[Colour, Colour, bool, bool]:
        foreground = style.color.get_truecolor(self._terminal) if style.color else self.colour("text")
        if style.bgcolor and not style.bgcolor.is_default:
            ground = style.bgcolor.get_truecolor(self._terminal, foreground=False)
        front, back = (ground, foreground) if style.reverse else (foreground, ground)
        return front, back, bool(style.bold), bool(style.underline)


@cache
def _font(width: int, bold: bool) -> ImageFont.FreeTypeFont:
    file = _FONTS / f"DejaVuSansMono{'-Bold' if bold else ''}.ttf"
    return ImageFont.truetype(file, width / _ADVANCE, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=20_000)
def _tile(
    character: str, width: int, height: int, foreground: Colour, ground: Colour, bold: bool, underlined: bool
) -> Image.Image:
    tile = Image.new("RGB", (width * cell_len(character), height), ground)
    pen = ImageDraw.Draw(tile)
    if block := _BLOCKS.get(character):
        sizes = (width, height) * 2
        left, top, right, bottom = (round(part * size / 8) for part, size in zip(block, sizes, strict=True))
        tile.paste(foreground, (left, top, right, bottom))
    else:
        baseline = (tile.width - width) // 2, round(height / 2 + width * 0.58)
        pen.text(baseline, character, foreground, _font(width, bold), anchor="ls")
    if underlined:
        pen.line((0, height - 2, tile.width, height - 2), foreground)
    return tile
