"""This module draws each element's box and number on a screenshot, for a model with `vision`."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from stepscope.kinds.browser.page import Element
from stepscope.models.images import MarkedScreenshot

# Neighbours get different colours, so that it is plain which number belongs to which box.
COLOURS = ((200, 0, 0), (0, 70, 200), (0, 115, 0), (150, 0, 160), (160, 80, 0))
_FONT_SIZE, _TAG_HEIGHT = 13, 15


def marked(jpeg: bytes, elements: Sequence[Element]) -> MarkedScreenshot:
    picture = Image.open(io.BytesIO(jpeg)).convert("RGB")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(_FONT_SIZE)
    boxes = [(e.index, e.box, COLOURS[e.index % len(COLOURS)]) for e in elements if e.box]
    for _, (left, top, width, height), colour in boxes:
        draw.rectangle((left - 1, top - 1, left + max(width, 0), top + max(height, 0)), outline=colour)
    for index, (left, top, width, _), colour in boxes:
        tag_width = draw.textlength(str(index), font) + 4
        # A tag stands on the box's upper right corner, where it covers the least of a label or a value.
        x, y = max(0, min(left + width - 1, picture.width - tag_width)), max(0, top - _TAG_HEIGHT * 2 // 3)
        draw.rectangle((x, y, x + tag_width, y + _TAG_HEIGHT - 1), fill=colour)
        draw.text((x + 2, y + _TAG_HEIGHT / 2), str(index), fill="white", font=font, anchor="lm")
    picture.save(written := io.BytesIO(), "JPEG", quality=80, subsampling=0)
    return MarkedScreenshot(written.getvalue(), *picture.size)
