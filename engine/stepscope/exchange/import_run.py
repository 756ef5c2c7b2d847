"""Stores other tools' trajectories as one ordinary run, whose attempts nobody has graded."""

import os
import pickle
import re
import secrets
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from stepscope.data import Blob, to_json
from stepscope.errors import BadInput
from stepscope.exchange import to_events
from stepscope.exchange.trajectory import Trajectory
from stepscope.log import events as ev
from stepscope.log.outcomes import RunStatus
from stepscope.store import connect, queries
from stepscope.store.locks import RunLock
from stepscope.store.reader import PLAN, StoreReader
from stepscope.store.writer import Log
from stepscope.suite.api_keys import Keys

SUITE = "import"

_KEY_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PAT)(_\d+)?$", re.IGNORECASE)
_SAYS_NOTHING = ("trajectory", "agent")  # Harbor saves each trial as TRIAL/agent/trajectory.json
_ID_LENGTH = 12


@dataclass
class ImportResult:
    """`ImportResult` says what became of one imported trajectory."""

    file: Path
    attempt_id: str
    planned: ev.Planned
    stated: ev.Imported
    steps: int
    counts_cache_apart: bool
    new: bool = True
    earlier: str | None = None
    """An attempt of the same session: before its transcript grew, or in another format."""


def environment_keys() -> Keys:
    """Find keys by their variables' names, since no suite names those that another tool's agent had."""
    values = (value for name, value in os.environ.items() if _KEY_NAME.search(name))
    return Keys(value for value in values if not value.isdigit())  # a number would match inside others


def store(db: Path, found: Iterable[tuple[Path, Trajectory]]) -> tuple[str | None, list[ImportResult]]:
    """Returns the new run, or None if the store held everything. An attempt's id is a hash of its content."""
    connect.check(db, write=True)
    results = []
    # A run starts with its whole plan, and a folder may not fit in memory.
    with tempfile.TemporaryFile() as waiting:
        for file, trajectory in found:
            results.append(_result_of(file, trajectory))
            pickle.dump(trajectory, waiting)
        if not results:
            return None, []
        waiting.seek(0)
        with Log(db, environment_keys()) as log, closing(_our_turn(db)):
            if not (new := _new_results(log, results)):
                return None, results
            run_id = secrets.token_hex(4)
            with closing(RunLock.take(db, run_id)):
                log.append(run_id, [_start(new)])
                for result in results:
                    trajectory = pickle.load(waiting)
                    if result.new:
                        told = result.attempt_id, result.planned, result.stated
                        log.append(run_id, list(to_events.events(trajectory, *told)))
                log.append(run_id, [ev.RunEnded(status=RunStatus.FINISHED)])
    return run_id, results


def _result_of(file: Path, trajectory: Trajectory) -> ImportResult:
    planned = ev.Planned(
        task=trajectory.task or _task_name(file),
        kind="coding",
        model=trajectory.model or trajectory.agent,
        setup=trajectory.setup or (trajectory.agent if trajectory.model else "plain"),
        repeat=trajectory.repeat,
        scripted=trajectory.scripted,
    )
    return ImportResult(
        file,
        trajectory.fingerprint()[:_ID_LENGTH],
        planned,
        to_events.stated(trajectory, _storable(file.name)),
        len(trajectory.turns),
        trajectory.counts_cache_apart,
    )


def _task_name(file: Path) -> str:
    names = [file.stem.removesuffix(".traj").removesuffix(".trajectory"), *file.absolute().parts[-2:0:-1]]
    return _storable(next((name for name in names if name and name not in _SAYS_NOTHING), file.name))


def _storable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _our_turn(db: Path) -> RunLock:
    """Wait for other imports, which might be about to add the same attempts."""
    while True:
        with suppress(BadInput):
            return RunLock.take(db, SUITE)


def _new_results(log: StoreReader, results: Sequence[ImportResult]) -> list[ImportResult]:
    """Return the new trajectories, each with an entry of its own in the plan."""
    imported = queries.imported_sessions(log)
    held = set(imported)
    sessions = {session: attempt_id for attempt_id, session in imported.items() if session}
    first_of_session: dict[str, ImportResult] = {}
    taken: set[tuple[str, str, str, int]] = set()
    highest: dict[tuple[str, str, str], int] = {}
    for result in results:
        result.new = result.attempt_id not in held
        if not result.new:
            continue
        held.add(result.attempt_id)
        if session := result.stated.session:
            # Files of one format may share a session, as an agent's and its subagents' do in ATIF.
            first = first_of_session.setdefault(session, result)
            retold = first.stated.format != result.stated.format
            result.earlier = first.attempt_id if retold else sessions.get(session)
        planned = result.planned
        contest = planned.task, planned.model, planned.setup
        repeat = highest[contest] + 1 if (*contest, planned.repeat) in taken else planned.repeat
        result.planned = planned.model_copy(update={"repeat": repeat})
        taken.add((*contest, repeat))
        highest[contest] = max(repeat, highest.get(contest, 0))
    return [result for result in results if result.new]


def _start(results: Sequence[ImportResult]) -> ev.RunStarted:
    plan = [result.planned for result in results]
    tasks = [{"id": task, "kind": "coding"} for task in dict.fromkeys(planned.task for planned in plan)]
    agents = {result.stated.agent: result.stated.agent_version for result in results}
    return ev.RunStarted(
        suite=SUITE,
        resolved=Blob(to_json({"name": SUITE, "run": {}, "models": {}, "setups": {}, "tasks": tasks})),
        plan=Blob(PLAN.dump_json(plan)),
        files=Blob(b"{}"),
        planned=len(plan),
        versions={
            **{agent: known for agent, known in agents.items() if agent and known},
            "stepscope": version("stepscope"),
        },
        imported=True,
    )
