"""This module defines how a screenshot travels with a request.

A request is stored, masked and measured with a reference in the picture's place, and only the bytes that are
sent have the picture. So a picture is stored once, as the step's screenshot, and is masked as that.
"""

import base64
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stepscope.data import Json, sha256

_PIXELS_PER_TOKEN = 750
_USUAL_TOKENS = 1500
# An outside agent's request has its JPEG, PNG or WebP itself.
_IN_REQUEST = re.compile(rb"\[screenshot (\d{1,5})x(\d{1,5}) \w{64}\]|(?:/9j/|iVBORw0K|UklGR)[\w+/=\\]{200,}")


@dataclass(frozen=True)
class MarkedScreenshot:
    """This is a JPEG of a page, on which each element has its number."""

    jpeg: bytes
    width: int
    height: int

    @cached_property
    def reference(self) -> str:
        """What a request has where the Base64 will be."""
        return f"[screenshot {self.width}x{self.height} {sha256(self.jpeg)}]"

    def put_into(self, request: bytes) -> bytes:
        return request.replace(self.reference.encode(), base64.b64encode(self.jpeg))


class WithScreenshot(dict[str, Any]):
    """This is a state or a helper's request, with a screenshot for the models that have `vision`."""

    def __init__(self, content: Json, screenshot: MarkedScreenshot) -> None:
        super().__init__(content)
        self.screenshot = screenshot


def text_bytes_and_image_tokens(request: bytes) -> tuple[int, int]:
    """A picture is billed by its pixels, and not by the length of its Base64."""
    size, tokens = len(request), 0
    for image in _IN_REQUEST.finditer(request):
        size -= len(image[0])
        tokens += math.ceil(int(image[1]) * int(image[2]) / _PIXELS_PER_TOKEN) if image[1] else _USUAL_TOKENS
    return size, tokens
