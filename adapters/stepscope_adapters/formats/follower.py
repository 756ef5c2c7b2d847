"""Keeps a store up to date with files that other tools are still writing.

`import --follow` only reads, and only the paths that you name and the files that belong to them. An attempt
ends when its file says so, when the file has not changed for {IDLE_SECONDS} seconds, or when you quit. It
opens again if the file grows. If a file shrinks or vanishes, what was stored stays. An agent that waits at a
permission prompt shows as `silent`, since no file records that. On a network file system, set
`WATCHFILES_FORCE_POLLING=1`.

A follower keeps about 4 kB in memory for each step of the files that changed in the last hour.
"""

import os
import time
from collections import ChainMap
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.exchange.importer import Importer, ImportResult
from stepscope.log import events as ev
from stepscope.store.writer import Log
from stepscope_adapters.formats import companions
from stepscope_adapters.formats.discovery import Search
from stepscope_adapters.formats.partial_json import NoTrajectory
from stepscope_adapters.formats.source import TrajectoryFile
from stepscope_adapters.formats.whole_file import HalfWritten

IDLE_SECONDS = 3600
"""An attempt whose file has not changed for so long is ended. It opens again if the file grows."""
_SETTLE_SECONDS = 2
"""A document that has been broken for so long is not in the middle of being rewritten."""
_REST_FACTOR = 5
"""A file that has to be read whole rests so many times as long as its last reading took."""
_POLLED = 50
_PART_GONE = "a subagent's file is gone. What was read of it is kept."


class FileFollower:
    """A follower reads the files that it is told have changed. It never writes to one."""

    def __init__(self, log: Log, importer: Importer, search: Search) -> None:
        self._log, self._importer, self._search = log, importer, search
        search.owners.stored = importer.reply_owners
        self._sources: dict[Path, TrajectoryFile] = {}
        self._attempts: dict[Path, set[str]] = {}
        self._whole_lines: dict[Path, dict[str, ImportResult]] = {}
        """The attempts of each file that are a line each, and so cannot grow."""
        self._active: dict[Path, float] = {}
        """When each file that is not idle was last changed, the latest last."""
        self._due: dict[Path, float] = {}
        self._rests_until: dict[Path, float] = {}
        self._said: dict[Path, set[str]] = {}
        self._states: dict[Path, object] = {}
        self._next_sweep = 0.0
        groups = search.grouped(search.paths)
        # A restart goes on with the run that it left, so that its board is whole.
        if run_id := importer.run_holding([*groups, *chain(*groups.values())]):
            importer.runs.reopen(run_id)
            importer.runs.own = run_id
        self.run_id = importer.runs.start()
        self._said_before = log.run_events(self.run_id, ev.Noticed)

    def changed(self, paths: Iterable[Path]) -> None:
        """Note files and folders that may have changed, come or gone."""
        present = []
        for path in paths:
            if os.path.isfile(path) or os.path.isdir(path):  # noqa: PTH112, PTH113 (these never raise)
                present += [path] * self._search.is_named(path)
            elif path in self._sources:
                self._due[path] = 0
            elif owner := next(
                (it for it in self._sources.values() if it.is_tailed and path in it.parts), None
            ):
                self._say(path, f"{owner.path}: {_PART_GONE} It was {path.name}.")
            elif not path.suffix:
                self._due |= {file: 0 for file in self._attempts if file.is_relative_to(path)}
        for file, parts in self._search.grouped(present).items():
            source = self._sources.get(file) or TrajectoryFile(
                file, self._search.formats, self._search.owners
            )
            source.parts.update(parts)
            self._sources[file], self._due[file] = source, self._rests_until.get(file, 0)
        while self._search.refusals:
            self._say(Path(), self._search.refusals.pop())

    def work(self) -> bool:
        """Read one file that is due, and say whether there was one."""
        now = time.time()
        if file := next((file for file, due in self._due.items() if due <= now), None):
            del self._due[file]
            self._read(self._sources[file])
        elif now >= self._next_sweep:
            self._next_sweep = now + 10
            for idle in [each for each, changed in self._active.items() if now - changed > IDLE_SECONDS]:
                self._rest(idle)
        return file is not None

    def poll_companions(self) -> None:
        """The companions of a file that was named by itself may lie in folders that are not watched."""
        named = [path for path in self._search.paths if path in self._active]
        for file in sorted(named, key=self._active.__getitem__)[-_POLLED:]:
            source = self._sources[file]
            source.parts.update(companions.subagent_files(file))
            state = [_modified(part) for part in (*sorted(source.parts), *companions.expected(file))]
            if self._states.get(file, []) != state:
                self._states[file], self._due[file] = state, 0

    def _read(self, source: TrajectoryFile) -> None:
        file, began = source.path, time.time()
        if not os.path.isfile(file):  # noqa: PTH113
            if file in self._attempts:
                self._say(file, f"{file} is gone. What was read of it is kept.")
            self._rest(file)
            del self._sources[file]
            return
        if change := source.start_over_if_changed():
            self._say(file, f"{change}, and is read again. What was read of it is kept.")
            self._importer.end(file)
        changed_at = min(began, max(map(_modified, [file, *source.parts])))
        heard_at = changed_at if began - changed_at <= IDLE_SECONDS else None
        is_settled = began - changed_at >= _SETTLE_SECONDS
        is_final = heard_at is None or (is_settled and not source.can_be_tailed())
        results: dict[str, ImportResult] = {}
        goes_on = source.has_begun
        if not goes_on:
            self._whole_lines[file] = {}
        taken = ChainMap(results, self._whole_lines[file])
        try:
            for trajectory in source.read(is_final=is_final):
                is_whole_line = source.is_tailed and not trajectory.progress
                result = self._importer.put(file, trajectory, None if is_whole_line else heard_at, taken)
                results[result.attempt_id] = result
                if is_whole_line:
                    self._whole_lines[file][result.attempt_id] = result
        except BadInput as error:
            source.start_over()
            is_ours = file in self._attempts or not isinstance(error, NoTrajectory)
            if not is_settled and (is_ours or isinstance(error, HalfWritten)):
                self._due[file] = changed_at + _SETTLE_SECONDS
            elif is_ours:
                self._say(file, f"{file}: {error}")
        else:
            if not goes_on:
                self._importer.end(file, but=results)
            self._tell(file, results, has_told=bool(change), goes_on=goes_on)
        if not source.is_tailed:
            took = time.time() - began
            self._rests_until[file] = time.time() + _REST_FACTOR * took if took > 0.05 else 0
        if heard_at is None:
            self._rest(file)
        elif results:
            self._active[file] = heard_at

    def _tell(self, file: Path, results: dict[str, ImportResult], *, has_told: bool, goes_on: bool) -> None:
        if results and not goes_on and self._attempts.pop(file, set()) - results.keys() and not has_told:
            self._say(file, f"{file} was replaced. What was read of it is kept.")
        if results:
            self._attempts.setdefault(file, set()).update(results)
        for result in results.values():
            if result.is_behind and result.lacks_subagent and not has_told:
                self._say(file, f"{file}: {_PART_GONE}")
            elif result.is_behind and not has_told:
                self._say(file, f"{file} has shrunk: the store holds more of its attempt, and keeps it.")
            elif result.run_id != self.run_id and (result.grew or result.is_followed):
                self._say(file, f"{file} goes on as attempt {result.attempt_id} of run {result.run_id}.")
            elif result.run_id != self.run_id:
                # It is said once for each run, since a folder may hold thousands of such files.
                text = f"Sessions that run {result.run_id} already holds are not listed here."
                if not any(it.text == text for it in self._said_before):
                    self._say(Path(), text)
            elif result.grew or result.new:
                self._said.pop(file, None)

    def _rest(self, file: Path) -> None:
        self._importer.end(file)
        self._sources[file].start_over()
        self._active.pop(file, None)
        self._whole_lines.pop(file, None)

    def _say(self, file: Path, text: str) -> None:
        if text not in (said := self._said.setdefault(file, set())):
            said.add(text)
            text, changed = os.fsencode(text).decode(errors="replace"), _modified(file)
            # What was said before a restart is no news, unless the file has changed since.
            if not any(0 < changed <= it.at and it.text.startswith(text) for it in self._said_before):
                self._log.append(self.run_id, [ev.Noticed(text=text)])


def _modified(file: Path) -> float:
    with suppress(OSError):
        return file.stat().st_mtime
    return 0
