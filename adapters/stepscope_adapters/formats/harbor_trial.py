"""This module joins the files of one Harbor trial: its continuations, its subagents and its result."""

from collections.abc import Callable, Iterator
from pathlib import Path

from stepscope.data import Json
from stepscope.exchange.trajectory import Trajectory
from stepscope.log.outcomes import Reason
from stepscope_adapters.formats.fields import name, objects, score, table, words
from stepscope_adapters.json_access import dig, string

Load = Callable[[Path], Json | None]


class TrialFiles:
    """These are the documents that an ATIF file refers to. Only its own folder is looked in."""

    def __init__(self, file: Path | None, load: Load) -> None:
        self._file, self._load = file, load
        self._taken = {file.name} if file else set()

    def chain(self, root: Json) -> Iterator[Json]:
        """Yield the document, and those that continue it."""
        part: Json | None = root
        while part:
            yield part
            part = self._named(part.get("continued_trajectory_ref"))

    def subagent(self, root: Json, reference: Json) -> Json | None:
        wanted = name(reference.get("trajectory_id"))
        for embedded in objects(root, "subagent_trajectories"):
            if wanted and name(embedded.get("trajectory_id")) == wanted:
                return embedded
        return self._named(reference.get("trajectory_path"))

    def _named(self, reference: object) -> Json | None:
        if self._file is None or not (given := Path(string(reference) or "").name):
            return None
        # The files of a trial may all have been given one new name.
        for file_name in given, f"{self._file.stem}.{given.partition('.')[2]}":
            if file_name not in self._taken and (found := self._load(self._file.parent / file_name)):
                self._taken.add(file_name)
                return found
        return None

    def add_result(self, trajectory: Trajectory) -> None:
        """Harbor keeps a trial's rewards in TRIAL/result.json, and its steps in TRIAL/agent/."""
        if self._file is None or (folder := self._file.absolute().parent).name != "agent":
            return
        trial = folder.parent
        result = self._load(trial / "result.json") or {}
        if "trial_name" not in result and "verifier_result" not in result:
            if (trial / "config.json").is_file():
                trajectory.task = trial.name.rpartition("__")[0] or None
            return
        trajectory.task = string(result.get("task_name")) or trial.name.rpartition("__")[0] or None
        rewards = {key: score(value) for key, value in table(result, "verifier_result", "rewards").items()}
        trajectory.scores = {key: value for key, value in rewards.items() if value is not None}
        trajectory.scored_by = "Harbor"
        claims = [trajectory.claim, *(f"Harbor's {key} is {it:g}" for key, it in trajectory.scores.items())]
        trajectory.reason = Reason.DONE
        if failure := words(dig(result, "exception_info", "exception_type")):
            claims.append(f"error: {failure}")
            trajectory.reason = Reason.TIME_LIMIT if failure == "AgentTimeoutError" else Reason.HARNESS_ERROR
        trajectory.claim = "; ".join(filter(None, claims)) or "ended, with no reward"
