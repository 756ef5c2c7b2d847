"""Reads text files as editors, shells and spreadsheets save them."""

import logging
import re
from pathlib import Path

from stepscope.errors import BadInput

# Almost any bytes decode as Windows-1252. Other alphabets and damaged UTF-8 then look like this,
# and so does the "cafŽ" of Mac Roman. One character repeated, as in "¡¡¡¡", is honest text.
_GARBLED = re.compile(r"([¡-ÿ])(?!\1)[¡-ÿ]{3}|[ÂÃ][¡-¿]|â€|ðŸ|[‚ƒ].[‚ƒ].[‚ƒ]|[a-z][ŽŸŠˆ]|\0")

# The library warns on standard error of a file that is empty, or that we refuse with a message of our own.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_text(path: Path) -> str:
    """The file's text, with "\\n" for every line end. Raises `BadInput` or `OSError`."""
    data = path.read_bytes()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _decode_other_than_utf8(data)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode_other_than_utf8(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit  # Importing it takes 0.15 s, which a UTF-8 file need not wait for.

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    legible = encoding.startswith("utf-") or (encoding == "cp1252" and not _GARBLED.search(text))
    if text and (decoded.contains_replacement_characters or not legible):
        raise BadInput("is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return text
