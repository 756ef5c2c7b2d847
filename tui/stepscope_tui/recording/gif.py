"""This module writes a GIF as its frames come. Only what changed is stored, and the delays add up exactly."""

from typing import BinaryIO

from PIL import GifImagePlugin, Image, ImageChops

_CLEAR = 255
"""The palette entry of a pixel that stays as it was."""
_KEEP_PREVIOUS = 1
_TRAILER = b";"


class Gif:
    """`Gif` writes each frame at once, where Pillow and ffmpeg would hold all of them in memory."""

    def __init__(self, file: BinaryIO, fps: int) -> None:
        self._file, self._tick = file, 100 // fps
        self._screen: Image.Image | None = None
        self._patch: tuple[Image.Image, tuple[int, int]] | None = None
        """The latest change, which waits until its delay is known."""
        self._written = self._now = 0
        """In hundredths of a second."""

    def add(self, frame: Image.Image) -> None:
        if self._screen is None:
            whole = _quantised(frame)
            self._file.writelines(GifImagePlugin.getheader(whole, info={"loop": 0})[0])
            self._screen, self._patch = frame.copy(), (whole, (0, 0))
        elif box := (difference := ImageChops.difference(frame, self._screen)).getbbox():
            self._write_until(self._now)
            self._screen, self._patch = (
                frame.copy(),
                (_changes(frame.crop(box), difference.crop(box)), box[:2]),
            )
        self._now += self._tick

    def finish(self, seconds: float) -> None:
        self._write_until(round(seconds * 100))
        self._file.write(_TRAILER)

    def _write_until(self, hundredths: int) -> None:
        assert self._patch
        parts = GifImagePlugin.getdata(
            *self._patch,
            duration=(hundredths - self._written) * 10,
            transparency=_CLEAR,
            disposal=_KEEP_PREVIOUS,
            include_color_table=True,
        )
        self._file.writelines(parts)
        self._written = hundredths


def _changes(region: Image.Image, difference: Image.Image) -> Image.Image:
    """Return the region in a palette of its own, transparent wherever it is unchanged."""
    red, green, blue = difference.split()
    same = ImageChops.lighter(ImageChops.lighter(red, green), blue).point([255] + [0] * 255)
    region.paste((0, 0, 0), mask=same)  # so that the palette is spent on what is new
    patch = _quantised(region)
    patch.paste(_CLEAR, mask=same)
    return patch


def _quantised(image: Image.Image) -> Image.Image:
    # Median cut would give a thin line's colour to whatever there is more of.
    indexed = image.quantize(_CLEAR, Image.Quantize.FASTOCTREE)
    palette = indexed.getpalette() or []
    indexed.putpalette(palette + [0] * (768 - len(palette)))
    return indexed
