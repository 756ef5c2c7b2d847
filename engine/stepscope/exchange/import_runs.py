"""Opens and ends the runs that an import writes to: its own, and earlier ones whose files have grown."""

import secrets
from dataclasses import dataclass, field
from importlib.metadata import version

from stepscope.data import Blob, to_json
from stepscope.exchange import to_events
from stepscope.log import events as ev
from stepscope.log.outcomes import Reason, RunStatus
from stepscope.store import paging, queries
from stepscope.store.locks import RunLock
from stepscope.store.writer import Log

SUITE = "import"


@dataclass
class _OpenRun:
    lock: RunLock
    versions: dict[str, str]
    taken: set[tuple[str, str, str, int]] = field(default_factory=set)
    highest: dict[tuple[str, str, str], int] = field(default_factory=dict)

    def place(self, planned: ev.Planned) -> ev.Planned:
        """Attempts that agree in task, model and setup are told apart by their repeat."""
        contest = planned.task, planned.model, planned.setup
        repeat = self.highest[contest] + 1 if (*contest, planned.repeat) in self.taken else planned.repeat
        self.taken.add((*contest, repeat))
        self.highest[contest] = max(repeat, self.highest.get(contest, 0))
        return planned.model_copy(update={"repeat": repeat})


class ImportRuns:
    """These are the runs whose locks an import holds."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._open: dict[str, _OpenRun] = {}
        self.own: str | None = None
        """The run that new attempts go into."""

    def start(self) -> str:
        if self.own is None:
            run_id, versions = secrets.token_hex(4), {"stepscope": version("stepscope")}
            self._open[run_id] = _OpenRun(RunLock.take(self._log.path, run_id), versions)
            suite = {"name": SUITE, "run": {}, "models": {}, "setups": {}, "tasks": []}
            started = ev.RunStarted(
                suite=SUITE,
                resolved=Blob(to_json(suite)),
                plan=Blob(b"[]"),
                files=Blob(b"{}"),
                planned=0,
                versions=versions,
                imported=True,
            )
            self._log.append(run_id, [started])
            self.own = run_id
        return self.own

    def reopen(self, run_id: str) -> None:
        """Raises `BadInput` if another process is writing the run."""
        if run_id not in self._open:
            versions = self._log.run(run_id).versions
            run = self._open[run_id] = _OpenRun(RunLock.take(self._log.path, run_id), versions)
            for planned in self._log.plan(run_id):
                run.place(planned)
            self._log.append(run_id, [ev.RunResumed(versions=versions)])

    def holds(self, run_id: str) -> bool:
        return run_id in self._open

    def add(self, planned: ev.Planned, stated: ev.Imported) -> ev.PlanGrew:
        """Return the event that gives a new attempt its place in the own run."""
        run = self._open[self.start()]
        if stated.agent and stated.agent_version:
            run.versions = {stated.agent: stated.agent_version} | run.versions
        return ev.PlanGrew(added=run.place(planned), planned=len(run.taken), versions=run.versions)

    def end(self, status: RunStatus) -> None:
        """An attempt that is still open was left by an import that was stopped, and ends with the run."""
        for run_id in self._open:
            endings: list[ev.Event] = []
            for attempt in paging.unended(self._log, run_id):
                stated = queries.latest_event(self._log, attempt, ev.Imported)
                ended = to_events.ending(stated.claim if stated else None, Reason.INTERRUPTED)
                place = {"attempt_id": attempt.id, "clock": attempt.seconds or 0}
                endings.append(ended.model_copy(update=place))
            self._log.append(run_id, [*endings, ev.RunEnded(status=status)])

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].lock.close()
