"""Keeps typed passwords and this machine's paths out of a publication."""

import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

PASSWORD = "••••••"

_SHORT_FORMS = {
    " ": [r"\+", "%2B"],
    "\n": [r"\\{1,8}n"],
    "\t": [r"\\{1,8}t"],
    "&": ["&amp;"],
    "<": ["&lt;"],
    ">": ["&gt;"],
    '"': ["&quot;"],
    "'": ["&apos;"],
}
_HOME = re.compile(r"/(?:home|Users)/[^/]+")


class Mask:
    def __init__(self, passwords: Iterable[str], folders: Iterable[Path]) -> None:
        """`folders` are those that the run used; the usual ones of this machine are added."""
        longest_first = sorted({word for word in passwords if word.strip()}, key=len, reverse=True)
        self._passwords = re.compile(
            "|".join("".join(map(_spellings, word)) for word in longest_first) or "(?!)"
        )
        usual = Path.home(), Path(tempfile.gettempdir()), Path(sys.prefix), Path(__file__).parents[2]
        given = {form for folder in (*folders, *usual) for form in (folder.absolute(), folder.resolve())}
        given |= {Path(home[0]) for folder in given if (home := _HOME.match(str(folder)))}
        paths = sorted((str(folder) for folder in given if folder.name), key=len, reverse=True)
        # Not as the end of a URL or a tag, but after a line break in JSON.
        self._folders = re.compile(
            rf"(?:(?<![\w.<-])|(?<=\\[nt]))(?:{'|'.join(map(re.escape, paths))})(?![\w-])"
        )

    def __call__(self, text: str) -> str:
        return self._folders.sub("…", self._passwords.sub(PASSWORD, text))

    def finds_password(self, content: bytes) -> bool:
        return bool(self._passwords.search(content.decode(errors="replace")))


def _spellings(character: str) -> str:
    """A pattern for one character: plain, or escaped for JSON or a URL (also repeatedly) or for HTML."""
    units = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    encoded = [
        "".join(rf"\\{{1,8}}u{unit}" for unit in units),
        "".join(f"%(?:25){{0,2}}{byte:02x}" for byte in character.encode(errors="replace")),
        f"&#(?:0*{ord(character)}|x0*{ord(character):x});",
        *_SHORT_FORMS.get(character, []),
    ]
    backslashes = r"\\{0,7}" if character in "\"'/\\" else ""
    return f"(?:(?i:{'|'.join(encoded)})|{backslashes}{re.escape(character)})"
