"""This module is the engine's side of catching a watcher up."""

from collections.abc import Iterator
from itertools import islice

from stepscope.data import sha256
from stepscope.store.masked_copy import MaskedCopy
from stepscope_adapters.mqtt.messages import Ask, Events, Part, Want, pack, whole_event

# One answer stays within these, so that the watcher sets the pace and no broker's queue fills up.
_MAX_EVENTS = 500
_EVENT_BYTES = 128 * 1024
_PART_BYTES = 512 * 1024
_HEADER_BYTES = 160


class CatchUp:
    """`CatchUp` reads the events and blobs that a watcher lacks from the store, with passwords masked."""

    def __init__(self, copy: MaskedCopy, run_id: str, max_bytes: int) -> None:
        self._copy, self._run_id, self._max_bytes = copy, run_id, max_bytes

    def events(self, after: int) -> list[Events]:
        packed = pack(self._run_id, self._copy.logged(after, _MAX_EVENTS), self._max_bytes)
        return list(islice(packed, max(1, _EVENT_BYTES // self._max_bytes)))

    def agrees(self, ask: Ask) -> bool:
        """Say whether the watcher's last event is ours. A watcher of the engine's own store has it
        unmasked.
        """
        forms = [*self._copy.logged(ask.have - 1, 1), *self._copy.unmasked(ask.have)] if ask.have else []
        return not ask.have or any(sha256(whole_event(self._run_id, it)) == ask.sha256 for it in forms)

    def parts(self, wants: list[Want]) -> Iterator[bytes]:
        left, step = _PART_BYTES, self._max_bytes - _HEADER_BYTES
        for want in wants:
            data, size = self._read(want, left)
            for start in range(0, len(data) or 1, step):
                header = Part(sha256=want.sha256, offset=want.offset + start, size=size)
                yield header.encode() + b"\n" + data[start : start + step]
            left -= len(data) + _HEADER_BYTES
            if left <= 0:
                return

    def _read(self, want: Want, most: int) -> tuple[bytes, int]:
        """Return a piece and the size of the whole. What is not of this run reads as empty."""
        if want.seq is not None:
            whole = self._event(want.seq)
            return whole[want.offset : want.offset + most], len(whole)
        return self._copy.piece(want.sha256, want.offset, most)

    def _event(self, seq: int) -> bytes:
        found = self._copy.logged(seq - 1, 1)
        return whole_event(self._run_id, found[0]) if found else b""
