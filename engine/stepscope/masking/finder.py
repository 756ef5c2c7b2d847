"""Finds known values in text, JSON and events, however they are encoded.

A value is also recognised when it is escaped for JSON, a URL or HTML, or written in Base64 or hex. It is not
noticed when it is drawn in an image, reversed, encrypted or split up. A short or plain value can turn up by
chance, so it is not replaced in what a coding agent prints for its model.
"""

import base64
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from html.entities import html5
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_origin

from pydantic import BaseModel

from stepscope.data import Blob

T = TypeVar("T")
Spans = Callable[[str], Iterable[tuple[int, int]]]

JPEG = b"\xff\xd8\xff"

# These fields hold ids and fixed words. A password such as `1234` or `button` must not change them.
_OWN_FIELDS = frozenset(
    {"about", "api", "api_key_env", "attempt_id", "by", "carried_from", "cost_source", "env", "expected"}
    | {"hook", "id", "input_type", "kind", "model", "models", "operation", "operations", "origin"}
    | {"overflow", "pass_env", "protocol", "role", "setup", "setups", "sha256", "target_key", "task"}
    | {"teacher", "text_helper", "tool", "type", "use"}
)
_OWN_IN_EVENTS = _OWN_FIELDS | {"key", "options", "fingerprint", "versions"}
_OWN_IN_EVENTS |= {"suite_file", "with_file", "benchmark"}

# A shorter value counts only as a whole word or number, and its Base64 would match by chance.
_SHORT = 6
_BEGINNING = 4
_MAX_ESCAPE = 32
_MAX_URL = 2048
_HEX_OF_ALNUM = "(?:3[0-9]|[46][1-9a-f]|[57][0-9a])"
_ESCAPED_ALNUM = (
    re.compile(rf"%(?:25){{0,2}}(?i:{_HEX_OF_ALNUM})"),
    re.compile(rf"\\(?:u00|x)(?i:{_HEX_OF_ALNUM})"),
    re.compile(rf"&#(?i:x0*{_HEX_OF_ALNUM}|0*(?:4[89]|5[0-7]|6[5-9]|[78]\d|9[07-9]|1[012]\d));"),
)
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
_OPEN_ESCAPE = r"%(?:25){0,2}[0-9A-Fa-f]?|&(?:amp;)?#?\w*|(?:\\+u[0-9A-Fa-f]{4})?\\+(?:[ux][0-9A-Fa-f]{0,3})?"
_GAP = re.compile(r"\s+")
_JSON_STRING = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"(\s*:)?', re.DOTALL)


class Found(NamedTuple):
    """`Found` is one place in a text at which a value stands, in any encoding."""

    start: int
    end: int
    value: str


def is_common(value: str) -> bool:
    """Whether a value could turn up by chance: it is short, a number, or made of plain words."""
    return len(value) < 8 or bool(re.fullmatch(r"[\d.]{,20}|[A-Za-z][a-z_ -]{,19}|[A-Z_]{,20}", value))


class Finder:
    """A finder finds some known values in a text. It gives matches in order and without overlaps."""

    def __init__(self, values: Iterable[str], also: Spans | None = None) -> None:
        """`also` finds further values by their form. They have no white space."""
        self._also = also
        self._sought = [_sought(value) for value in sorted(set(values)) if value.strip()]
        self.reach = _MAX_ESCAPE * max((len(sought.value) for sought in self._sought), default=0)
        """No match is longer."""
        if also:
            self.reach = max(self.reach, _MAX_URL)
        self.gaps = max((len(_GAP.findall(sought.value)) for sought in self._sought), default=0)
        """No match has more runs of white space."""
        self._shortest = 0 if also else min((sought.shortest for sought in self._sought), default=0)

    def __bool__(self) -> bool:
        return bool(self._sought or self._also)

    def in_text(self, text: str, *, common: bool = True) -> list[Found]:
        if len(text) < self._shortest or not self:
            return []
        escaped = self._sought and any(pattern.search(text) for pattern in _ESCAPED_ALNUM)
        matches = [
            Found(*match.span(), sought.value)
            for sought in self._sought
            if (common or not sought.common) and (escaped or sought.may_be_in(text))
            for match in sought.pattern.finditer(text)
        ]
        if self._also:
            matches += (Found(start, end, text[start:end]) for start, end in self._also(text))
        found: list[Found] = []
        for match in sorted(matches, key=lambda match: (match.start, -match.end)):
            if not found or match.start >= found[-1].end:
                found.append(match)
            elif match.end > found[-1].end:
                found.append(match._replace(start=found[-1].end))
        return found

    def unfinished_from(self, text: str) -> int:
        """Return where a value may have begun that is not yet whole, or else the text's length."""
        return min((start for sought in self._sought for start in sought.starts_in(text)), default=len(text))

    def in_content(self, text: str, *, common: bool = True) -> list[Found]:
        """Like `in_text`, but replacing the matches leaves JSON whole, with its names and numbers."""
        found = self.in_text(text, common=common)
        if not (found and _is_json(text)):
            return found
        strings, name = [], ""
        for string in _JSON_STRING.finditer(text):
            name = string[1] if string[2] else name
            strings.append((*string.span(1), bool(string[2]) or name in _OWN_FIELDS))

        def replaceable(match: Found) -> bool:
            place = bisect_right(strings, match.start, key=lambda string: string[0])
            start, end, own = strings[place - 1] if place else (0, 0, False)
            if match.end > end or (own and is_common(match.value)):
                return False
            return not _ends_in_escape(text[max(start, match.start - 16) : match.start])

        return list(filter(replaceable, found))


class Pieces:
    """Cuts a streamed text anew, so that no value lies across two pieces."""

    def __init__(self) -> None:
        self._held = ""

    def add(self, piece: str, finder: Finder) -> str:
        """What can be passed on now. The last words wait, since they may be the start of a value."""
        text = self._held + piece
        words = [0, *(gap.end() for gap in _GAP.finditer(text))]
        cut = max(words[max(0, len(words) - 1 - finder.gaps)], len(text) - finder.reach)
        for match in reversed(finder.in_text(text)):
            if match.start < cut < match.end:
                cut = match.start
        self._held = text[cut:]
        return text[:cut]


def replaced(text: str, found: Iterable[Found], by: Callable[[Found], str]) -> str:
    parts: list[str] = []
    position = 0
    for match in found:
        parts += text[position : match.start], by(match)
        position = match.end
    return "".join([*parts, text[position:]])


def as_text(data: bytes) -> str:
    """Any bytes, so that `as_bytes` gives them back."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def rewritten(
    value: T, text: Callable[[str, bool], str], blob: Callable[[Blob], Blob], own: bool = False
) -> T:
    """A record with its texts and blobs changed, or the record itself if none changes.

    `text` is also told whether the text is in a field of ids or fixed words.
    """
    if value is None or type(value) in (int, float, bool):  # Most fields of an event are such.
        return value
    result: Any = value
    if type(value) is str:
        result = text(cast(str, value), own)
    elif isinstance(value, Blob):
        result = blob(value)
    elif isinstance(value, BaseModel):
        changes = {}
        for name, is_own in _fields(type(value)):
            old = getattr(value, name)
            if (new := rewritten(old, text, blob, is_own)) is not old:
                changes[name] = new
        result = value.model_copy(update=changes) if changes else value
    elif isinstance(value, list | tuple):
        make = getattr(value, "_make", type(value))  # A named tuple is not made from an iterable.
        result = make(rewritten(item, text, blob, own) for item in value)
    elif isinstance(value, dict):
        result = {
            rewritten(key, text, blob, True): rewritten(item, text, blob, own) for key, item in value.items()
        }
    return value if result == value else result


@cache
def _fields(model: type[BaseModel]) -> list[tuple[str, bool]]:
    own = _OWN_IN_EVENTS if model.__module__.startswith("stepscope.log.events") else _OWN_FIELDS
    return [
        (name, name in own)
        for name, field in model.model_fields.items()
        if name != "removed" and get_origin(field.annotation) is not Literal
    ]


class _Sought:
    def __init__(self, value: str) -> None:
        self.value, self.common = value, is_common(value)
        # A page shows text with its white space collapsed, and a style may change its case.
        self._shown = {value, " ".join(value.split())} if len(value) >= _SHORT else {value}
        if not self.common:
            self._shown |= {value.upper(), value.lower()}
        self._encoded = set(_encodings(value)) if len(value) >= _SHORT else set()
        forms = self._shown | self._encoded
        self.shortest = min(map(len, forms))
        self._anchors = {max(re.findall("[A-Za-z0-9]*", form), key=len) for form in forms}

    def may_be_in(self, text: str) -> bool:
        """This is a quick test, which holds unless letters or digits are escaped too."""
        return any(anchor in text for anchor in self._anchors)

    def starts_in(self, text: str) -> Iterator[int]:
        """A start counts even where something else follows it, since a slip may yet be corrected."""
        if ending := self._first_characters.search(text, max(0, len(text) - _BEGINNING * _MAX_ESCAPE)):
            yield ending.start()
        if len(self.value) >= _SHORT and (begun := self._beginning.search(text)):
            yield begun.start()

    @cached_property
    def _first_characters(self) -> re.Pattern[str]:
        """This matches a text's end that is too short to be sure of, and may stop within an escape."""
        starts = {form[:_BEGINNING] for form in self._shown | self._encoded}
        nested = ("".join(f"(?:{_spellings(c)}" for c in start) + ")?" * len(start) for start in starts)
        return re.compile(rf"(?:{'|'.join(nested)})(?:{_OPEN_ESCAPE})?\Z")

    @cached_property
    def _beginning(self) -> re.Pattern[str]:
        forms = self._shown | self._encoded
        return re.compile("|".join("".join(map(_spellings, form[:_BEGINNING])) for form in forms))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        forms = sorted(self._shown | self._encoded, key=lambda form: (-len(form), form))
        pattern = "|".join(
            "".join(re.escape(c) if c.isalnum() and form not in self._shown else _spellings(c) for c in form)
            for form in forms
        )
        if len(self.value) < _SHORT:
            before, after = _like(self.value[0]), _like(self.value[-1])
            pattern = f"(?:(?<!{before})|{_AFTER_ESCAPE})(?:{pattern})(?!{after})"
        return re.compile(pattern)


_sought = lru_cache(maxsize=4096)(_Sought)


def _like(character: str) -> str:
    return r"\d" if character.isdigit() else r"[^\W\d_]" if character.isalpha() else r"[^\s\S]"


def _encodings(value: str) -> Iterator[str]:
    """Hex, and Base64 of the value alone or within a longer text, such as a Basic login."""
    data = value.encode(errors="replace")
    yield from (data.hex(), data.hex().upper())
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield from (encode(data).decode(), encode(data).decode().rstrip("="))
        for shift, mixed in enumerate((0, 2, 3)):
            yield encode(bytes(shift) + data).decode()[mixed : (shift + len(data)) * 4 // 3]


@cache
def _spellings(character: str) -> str:
    """A pattern for one character: plain, or escaped for JSON, JavaScript, a URL or HTML, also repeatedly."""
    code = ord(character)
    units = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    names = [name for name, meant in html5.items() if meant == character and name.endswith(";")]
    escaped = [
        "".join(rf"\\{{1,8}}u{unit}" for unit in units),
        "".join(f"%(?:25){{0,2}}{byte:02x}" for byte in character.encode(errors="replace")),
        f"&(?:amp;)?(?:{'|'.join([f'#0*{code};', f'#x0*{code:x};', *names])})",
        *([rf"\\{{1,8}}x{code:02x}", f"%{code:02x}"] if code < 256 else []),
        *{" ": [r"\+", "%2B"], "\n": [r"\\{1,8}n"], "\r": [r"\\{1,8}r"], "\t": [r"\\{1,8}t"]}.get(
            character, []
        ),
    ]
    plain = {"\\": r"(?:\\{8}|\\{4}|\\{2}|\\)"}.get(character, re.escape(character))
    backslashes = r"\\{0,7}" if character in "\"'/" else ""
    return f"(?:(?i:{'|'.join(dict.fromkeys(escaped))})|{backslashes}{plain})"


def _is_json(text: str) -> bool:
    try:
        return text.startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False


def _ends_in_escape(text: str) -> bool:
    return bool(re.search(r"(?<!\\)(?:\\\\)*\\(?:u[0-9a-fA-F]{,3})?$", text))
