"""Takes the keys out of a conversation's requests, without searching the same text again for each."""

from stepscope.attempt.conversations import shared_start
from stepscope.masking.finder import as_text
from stepscope.suite.api_keys import Keys

_MAX_BYTES_PER_CHARACTER = 4


class RequestScrubber:
    """This gives what `Keys.scrub` gives. It skips the start that a request shares with a clean one."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._clean, self._searched_by = b"", keys.finder

    def scrub(self, request: bytes) -> bytes:
        if not (finder := self._keys.finder):
            return request
        shared = shared_start(self._clean, request) if finder is self._searched_by else 0
        # A key may begin in the shared part and end in the new one.
        start = max(0, shared - finder.reach * _MAX_BYTES_PER_CHARACTER)
        if finder.in_text(as_text(request[start:])):
            return self._keys.scrub(request)
        self._clean, self._searched_by = request, finder
        return request
