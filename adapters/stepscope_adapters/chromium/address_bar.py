"""This module finds the addresses that an attempt may open without a link."""

import re
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from stepscope.kinds.browser.driver import MoreActions, Refused
from stepscope.kinds.browser.page import OTHER, Page
from stepscope_adapters.chromium.allowed_hosts import Hosts, on_the_web, scheme_refusal

MAX_ADDRESSES = 20
_URL = re.compile(r"""https?://[^\s<>"“”`]+""")
_PATH = re.compile(r"""(?<![^\s"'“‘(`])/[\w#?][^\s<>"“”`]*""")
_PUNCTUATION = ".,;:!?)]'’"


class AddressBar:
    """Where a suite lists no hosts, an attempt may go to those of its start page and its goal."""

    def __init__(self, start: str, more: MoreActions, hosts: Hosts | None) -> None:
        self._any = [OTHER] * more.address_bar
        # An address with a secret's placeholder in it leads nowhere.
        named = [urljoin(start, it) for it in _found(more.goal, _URL, _PATH) if "{{" not in it]
        origins = [f"{it.scheme}://{it.netloc.rpartition('@')[2]}" for it in map(urlsplit, [start, *named])]
        self._hosts, self._in_goal = hosts or Hosts([], origins), named

    def offered(self, page: Page) -> list[str]:
        """A link that shows its own address is clicked, as ever."""
        in_text = _found(page.text, _URL) if "://" in page.text else []
        labels = {element.label for element in page.elements} if in_text else set()
        named = dict.fromkeys([*self._in_goal, *(url for url in in_text if url not in labels)])
        allowed = [url for url in named if url != page.url and not self._hosts.refusal(url)]
        return allowed[:MAX_ADDRESSES] + self._any

    def resolve(self, written: str, base: str) -> str:
        """Raises `Refused`."""
        try:
            url = urljoin(base, written.strip())
            why = self._hosts.refusal(url) if on_the_web(url) else scheme_refusal(url)
        except ValueError:
            why = "that is no address"
        # A browser reads a backslash as a slash, and so may see another host than the check did.
        if why or (why := "an address cannot hold a backslash" * ("\\" in url)):
            raise Refused(why)
        return url


def _found(text: str, *patterns: re.Pattern[str]) -> list[str]:
    found = []
    for written in (it.rstrip(_PUNCTUATION) for pattern in patterns for it in pattern.findall(text)):
        with suppress(ValueError):
            if urlsplit(written) and "\\" not in written:
                found.append(written)
    return found
