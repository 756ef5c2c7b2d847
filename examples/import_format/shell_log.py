"""An import format for the log of a small shell agent, which writes one JSON object per line."""

from collections.abc import Iterator
from typing import Any

import stepscope


class ShellLog(stepscope.Format):
    name = "shell log"

    def recognises(self, row: dict[str, Any]) -> bool:
        return row.get("event") == "start" and "ticket" in row

    def read(self, rows: list[dict[str, Any]]) -> Iterator[stepscope.Trajectory]:
        """Each `start` begins an attempt."""
        trajectories: list[stepscope.Trajectory] = []
        for row in rows:
            if self.recognises(row):
                trajectories.append(
                    stepscope.Trajectory(
                        "shell-log", "shell-agent", model=row["model"], task=row["ticket"], goal=row["goal"]
                    )
                )
            elif not trajectories:
                raise stepscope.BadInput("has events before its first start")
            elif row["event"] == "step":
                trajectories[-1].turns.append(_turn(row))
            elif row["event"] == "finish":
                trajectories[-1].claim, trajectories[-1].reason = row["summary"], "done"
        yield from trajectories


def _turn(row: dict[str, Any]) -> stepscope.Turn:
    call = stepscope.TrajectoryToolCall("bash", row["run"], output=row["output"], exit_code=row["status"])
    usage = stepscope.TrajectoryUsage(
        input_tokens=row["tokens"]["in"], output_tokens=row["tokens"]["out"], cost_usd=row.get("usd")
    )
    return stepscope.Turn(said=row["thought"], calls=[call], usage=usage, seconds=row["seconds"])
