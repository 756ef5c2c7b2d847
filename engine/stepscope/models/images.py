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
_REFERENCE = re.compile(rb"\[screenshot (\d{1,5})x(\d{1,5}) \w{64}\]")
# An outside agent's request has its JPEG, PNG or WebP itself. A fixed start is found quickly.
_ENCODED = [re.compile(start + rb"[\w+/=\\]{200,}") for start in (b"/9j/", b"iVBORw0K", b"UklGR")]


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
    if b"image/" not in request:  # Every API gives a picture's media type.
        return len(request), 0
    tokens = 0
    for width, height in _REFERENCE.findall(request):
        tokens += math.ceil(int(width) * int(height) / _PIXELS_PER_TOKEN)
    for pattern in (_REFERENCE, *_ENCODED):
        request, found = pattern.subn(b"", request)
        tokens += found * _USUAL_TOKENS * (pattern is not _REFERENCE)
    return len(request), tokens
