"""Shows a run that is published on a broker, from its mirror in the user's own store."""

import sys
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue

from stepscope.errors import BadInput, Fault
from stepscope.store import connect
from stepscope_adapters.mqtt.broker import Broker
from stepscope_adapters.mqtt.follower import Notice
from stepscope_adapters.mqtt.mirror_process import mirroring
from stepscope_tui import text
from stepscope_tui.cli import progress, session
from stepscope_tui.cli.options import command_line


class _Heard:
    """This holds what the mirror has reported so far."""

    def __init__(self, notices: SimpleQueue[Notice]) -> None:
        self._notices = notices
        self.run_id: str | None = None
        self.ending: Notice | None = None
        self.dropped = ""

    def words(self, *, wait: bool = False) -> Iterator[str]:
        """Catch up, and give what the user should be told."""
        while wait or not self._notices.empty():
            notice, wait = self._notices.get(), False
            if notice.kind == "following":
                self.run_id, self.ending = notice.text, None
            elif notice.kind == "note":
                yield notice.text
            elif notice.kind == "dropped":
                self.dropped = f"Malformed or oversized messages dropped: {notice.text}"
                yield self.dropped
            else:
                self.ending = notice

    def goes_on(self, *, wait: bool = False) -> bool:
        """Catch up, and print what there is to tell."""
        for words in self.words(wait=wait):
            _say(words)
        return self.ending is None

    def toasts(self) -> Iterator[str]:
        before = self.ending
        yield from self.words()
        if self.ending and self.ending is not before and self.ending.text:
            yield f"No longer live: {self.ending.text}"


def watch(
    db: Path, url: str, password: str | None, wanted: str | None, *, plain: bool, sandbox: bool
) -> None:
    """Raises `Fault` if the engine went away before the mirror was whole."""
    broker = Broker.at(url, password)
    connect.check(db, write=True)
    with mirroring(db, url, password, wanted) as notices:
        heard, last_shown = _Heard(notices), None
        while heard.goes_on(wait=True) and heard.run_id is None:
            pass
        if heard.run_id and plain:
            progress.follow(db, heard.run_id, heard.goes_on)
        elif heard.run_id:
            last_shown = session.monitor(db, run_id=heard.run_id, sandbox=sandbox, notices=heard.toasts)
            if heard.dropped:
                _say(heard.dropped)
    heard.goes_on()
    if heard.ending and heard.ending.kind != "whole":
        raise (BadInput if heard.ending.kind == "bad_input" else Fault)(heard.ending.text)
    assert heard.run_id
    if heard.ending:
        session.conclude(db, heard.run_id, mirrored=True)
    else:
        again = command_line(db, "watch", heard.run_id, "--mqtt", broker.url)
        print(text.clean(f"Run {heard.run_id} goes on. To see it again: {again}"))
    if last_shown not in (None, heard.run_id):  # the last run shown may be a fork that still runs here
        session.conclude(db, str(last_shown))


def _say(words: str) -> None:
    print(text.one_line(words, 1000), file=sys.stderr, flush=True)
