"""Masks the passwords and credentials that a store holds, wherever its content is shown or leaves it."""

from collections.abc import Container, Iterable
from typing import Any

from stepscope.data import Json
from stepscope.masking import credentials
from stepscope.masking.finder import JPEG, Finder, Found, as_bytes, as_text, replaced

MASK = "••••••••"


class Passwords:
    """`Passwords` masks some known passwords, and any credential in a URL, in text and JSON."""

    def __init__(self, passwords: Iterable[str]) -> None:
        """A credential in a URL is masked even if it is none of these."""
        self.finder = Finder(passwords, credentials.spans_in_urls)

    def found_in(self, text: str) -> bool:
        return bool(self.finder.in_text(text))

    def shown_on(self, page: Json) -> bool:
        """Whether a screenshot of this observed page would show one. It has no address bar."""
        texts = [page.get("text", "")]
        for element in page.get("elements", []):
            texts += element.get("label") or "", element.get("value") or ""
        return self.found_in("\n".join(texts))

    def masked(self, text: str, own: bool = False) -> str:
        """In one of our `own` ids or fixed words, a password that may be there by chance stays."""
        return replaced(text, self.finder.in_text(text, common=not own), _mask)

    def masked_content(self, data: bytes) -> bytes:
        if data.startswith(JPEG):
            return data
        text = as_text(data)
        return as_bytes(replaced(text, self.finder.in_content(text), _mask))

    def masked_in(self, value: Any, spared: Container[str] = ()) -> Any:
        """A JSON value with every text in it masked, but for keys, and what is under the `spared` ones."""
        if isinstance(value, dict):
            return {
                key: part if key in spared else self.masked_in(part, spared) for key, part in value.items()
            }
        if isinstance(value, list):
            return [self.masked_in(part, spared) for part in value]
        return self.masked(value) if isinstance(value, str) else value

    def masked_start(self, text: str, length: int) -> str:
        """Only the start of a long text, but never cut inside a password."""
        found = [it for it in self.finder.in_text(text[: length + self.finder.reach]) if it.start < length]
        return replaced(text[: max([length, *(it.end for it in found)])], found, _mask)


def _mask(_: Found) -> str:
    return MASK
