"""Reads one file with its companions, again and again as they change."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stepscope.data import Json
from stepscope.errors import BadInput
from stepscope.exchange.import_format import Format
from stepscope.exchange.reply_owners import ReplyOwners
from stepscope.exchange.to_events import digest
from stepscope.exchange.trajectory import Trajectory, TrialFile
from stepscope_adapters.formats import companions, compressed, whole_file
from stepscope_adapters.formats.fields import unix_time
from stepscope_adapters.formats.row_reader import PART, RowFormat, RowReader
from stepscope_adapters.formats.tail import Tail, has_a_row_per_line

_BYTES_AT_ONCE = 4 * 2**20
_ROWS_TO_RECOGNISE = 200


class TrajectoryFile:
    """This is a file that may hold trajectories. One with a row on each line is read only where it is new."""

    def __init__(self, path: Path, formats: Sequence[Format], owners: ReplyOwners) -> None:
        self.path, self._formats, self._owners = path, formats, owners
        self.parts: set[Path] = set()
        """The other files that belong to its attempt."""
        self._tails: dict[Path, Tail] = {}
        self._reader: RowReader | None = None
        self._name = ""

    @property
    def is_tailed(self) -> bool:
        return self._reader is not None

    def can_be_tailed(self) -> bool:
        with suppress(OSError, BadInput):
            self._reader = self._reader or self._new_reader()
        return self.is_tailed

    def start_over_if_changed(self) -> str | None:
        """Say whether what was read has shrunk or was replaced. It is then read from its start."""
        for tail in self._tails.values():
            with suppress(OSError, BadInput):
                if change := tail.change():
                    self.start_over()
                    return f"{tail.file} {change}"
        return None

    def start_over(self) -> None:
        self._tails, self._reader = {}, None

    def read(self, *, is_final: bool = True) -> Iterator[Trajectory]:
        """A long file's trajectory comes several times. Raises `BadInput`, whose message follows the name.

        Unless `is_final`, the file may be in the middle of being written.
        """
        try:
            self._reader = self._reader or self._new_reader()
            if self._reader:
                found = self._new_rows(self._reader, is_final=is_final)
            else:
                found = whole_file.read(self.path, self._formats, self._owners, self.parts, is_final)
            trial = companions.harbor_trial(file := self.path.absolute())
            for trajectory in found:
                if trial:
                    _place_in_trial(trajectory, file, trial)
                yield trajectory
        except OSError as error:
            raise BadInput(error.strerror or str(error)) from error

    def _new_reader(self) -> RowReader | None:
        if not self.path.is_file():
            return None
        with compressed.opened(self.path) as stream:
            head = stream.read(whole_file.HEAD_BYTES)
        if not (whole_file.may_be_json(head) and has_a_row_per_line(head)):
            return None
        if b"\n" not in head and b'"type"' not in head[:4096]:  # a document on one long line
            return None
        for row in islice(Tail(self.path).rows(is_final=False), _ROWS_TO_RECOGNISE):
            if form := next((form for form in self._formats if form.recognises(row)), None):
                self._name = form.name
                return form.reader(self.path, self._owners) if isinstance(form, RowFormat) else None
        return None

    def _new_rows(self, reader: RowReader, *, is_final: bool) -> Iterator[Trajectory]:
        if not self._tails:
            self.parts.update(companions.subagent_files(self.path))
        files = [self.path, *sorted(part for part in self.parts if part.is_file())]
        tails = [self._tails.setdefault(file, Tail(file)) for file in files]
        main, handed_on = tails[0], sum(tail.offset for tail in tails)
        timed = (_timed(tail.rows(is_final=is_final), None if tail is main else tail.file) for tail in tails)
        for _, row in heapq.merge(*timed, key=lambda pair: pair[0]):
            reader.take(row)
            if (read := sum(tail.offset for tail in tails)) - handed_on > _BYTES_AT_ONCE:
                handed_on = read
                yield from _marked(reader, is_partial=True)
        found = _marked(reader, is_partial=False)
        if is_final:
            whole_file.refuse_if_none(found, self._name, cut_off=main.notes.cut_off)
        for trajectory in found[-1:]:
            trajectory.notes[:0] = main.notes.notes()
            trajectory.notes += (f"{it.file.name}: {note}" for it in tails[1:] for note in it.notes.notes())
        yield from found


def _place_in_trial(trajectory: Trajectory, file: Path, trial: Path) -> None:
    # A retry has the same folder, with its configuration written anew.
    trial_id = digest(ascii(trial.resolve()), (trial / "config.json").stat().st_mtime_ns)
    trajectory.file_of = TrialFile(trial_id, is_own_log=file != trial / companions.HARBORS_FILE)
    trajectory.task = trajectory.task or trial.name.rpartition("__")[0] or None


def _timed(rows: Iterator[Json], part: Path | None) -> Iterator[tuple[float, Json]]:
    """The agent's first rows come before any subagent's, whatever their times."""
    at, has_begun = 0.0, part is not None
    for row in rows:
        at = (has_begun and unix_time(row.get("timestamp"))) or at
        has_begun |= "message" in row or "payload" in row
        yield at, row | {PART: part.name} if part else row


def _marked(reader: RowReader, *, is_partial: bool) -> list[Trajectory]:
    found = [trajectory for trajectory in reader.trajectories() if trajectory.turns or trajectory.claim]
    for trajectory in found:
        assert trajectory.progress
        trajectory.progress.is_partial = is_partial
    return found
