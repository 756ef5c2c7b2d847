"""Records what a program prints, while it runs."""

import asyncio
import codecs
from collections.abc import Callable

from stepscope.attempt.context import AttemptContext
from stepscope.attempt.suspension import monotonic
from stepscope.data import Blob
from stepscope.log import events as ev
from stepscope.masking.finder import Pieces
from stepscope.suite.api_keys import Keys
from stepscope_adapters.sandbox import process

_HALF = 2**19
"""This many bytes are kept of the output's start, and as many of its end."""


class Output:
    """The output goes into the log in whole lines, so that no key is cut in two and missed."""

    def __init__(self, attempt: AttemptContext, step: Callable[[], int]) -> None:
        """`step` gives the step that whatever is printed now belongs to."""
        self._attempt, self._current = attempt, step
        self._all, self._answer = process.Capture(2 * _HALF), process.Capture(2 * _HALF)
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._finder, self._pieces = Keys.of(attempt.suite).finder, Pieces()
        self._step, self._new, self._recorded = step(), "", 0
        self.heard_at = monotonic()

    @property
    def size(self) -> int:
        return self._all.size

    @property
    def text(self) -> str:
        return self._all.text()

    @property
    def answer(self) -> str:
        """The last line on standard output."""
        return self._answer.text().strip().rpartition("\n")[2].strip()

    async def read(self, stream: asyncio.StreamReader | None, *, is_stdout: bool) -> None:
        while stream and self.size <= process.MAX_BYTES and (chunk := await stream.read(2**20)):
            self.add(chunk, is_stdout=is_stdout)

    def add(self, chunk: bytes, *, is_stdout: bool) -> None:
        if self._current() != self._step:
            self.flush()
        self._step, self.heard_at = self._current(), monotonic()
        self._new += self._decode(chunk[: max(0, _HALF - self.size)])
        self._all.add(chunk)
        if is_stdout:
            self._answer.add(chunk)

    def flush(self) -> None:
        end = max(self._new.rfind("\n"), self._new.rfind("\r")) + 1
        lines, self._new = self._new[:end], self._new[end:]
        self._record(lines and self._pieces.add(lines, self._finder))

    def close(self) -> None:
        self._record(self.text[self._recorded :])

    def _record(self, text: str) -> None:
        if text:
            self._recorded += len(text)
            with self._attempt.in_step(self._step):
                self._attempt.emit(ev.Printed(output=Blob.of(text)))
