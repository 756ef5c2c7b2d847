"""Calls a task's graders, each under its deadline, and turns what they return into checks."""

import asyncio
import traceback
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from stepscope.attempt.context import AttemptContext
from stepscope.errors import Fault
from stepscope.graders.base import Submission
from stepscope.log.events import Check
from stepscope.models.user_code import call_user_code, described, new_instance
from stepscope.suite.graders import FunctionGraderConfig, GraderConfig, TaskWithGraders
from stepscope.suite.plugin_table import arguments_for


async def run_graders(attempt: AttemptContext, submission: Submission) -> list[Check]:
    """The checks of all the task's graders, in their order.

    Raises `Fault` if one raises, is late or returns no grade, since that says nothing about the model.
    """
    assert isinstance(attempt.task, TaskWithGraders)
    return [
        check for config in attempt.task.graders for check in await run_grader(attempt, config, submission)
    ]


async def run_grader(attempt: AttemptContext, config: GraderConfig, submission: Submission) -> list[Check]:
    deadline = asyncio.timeout(config.seconds)
    try:
        async with deadline:
            given = await call_user_code(_function(attempt, config), submission)
        return attempt.unseen.scrub_record(_checks(config.label, given))
    except Exception as error:
        cause = str(error) if isinstance(error, Fault) else described(error) + _place_of(error, config)
        late = f"it gave no grade in {config.seconds:g} seconds"
        raise Fault(f"grader {config.label} failed: {late if deadline.expired() else cause}") from error


def _place_of(error: Exception, config: GraderConfig) -> str:
    """The last line of the grader's own code that an error came through."""
    frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    own = [f" ({file.name}, line {line})" for file, line in frames if file.resolve() in config.files]
    return own[-1] if own else ""


def refuse_live(task: TaskWithGraders) -> None:
    """Raise `Fault` if a grader of the task cannot judge stored evidence."""
    for config in task.graders:
        if config.live:
            raise Fault(f"grader {config.label} is live, and grades only a live attempt; run it again")


def _function(attempt: AttemptContext, config: GraderConfig) -> Callable[[Submission], Any]:
    # One grading's changes to its params must reach no other.
    own = {key: deepcopy(value) for key, value in config if key not in GraderConfig.model_fields}
    config = config.model_copy(update=attempt.secrets.filled(own))
    if isinstance(config, FunctionGraderConfig):
        return partial(config.plugin, **arguments_for(config.plugin, config.params, "submission"))
    grade: Callable[[Submission], Any] = new_instance(config.plugin, config=config).grade
    return grade


def _checks(name: str, given: Any) -> list[Check]:
    if type(given).__module__ == "numpy" and given.ndim == 0:  # NumPy's comparisons give a bool of its own.
        given = given.item()
    if isinstance(given, bool):
        return [Check(text=name, passed=given)]
    checks = given if isinstance(given, list | tuple) else [given]
    if not checks or not all(isinstance(check, Check) for check in checks):
        raise Fault(f"it must return True, False, a Check or a list of them, and not {given!r:.200}")
    if any(check.points is not None for check in checks):
        raise Fault("its checks cannot have points, which are for an artifact's features")
    return [
        Check(text=_storable(check.text), passed=check.passed, detail=_storable(check.detail))
        for check in checks
    ]


def _storable(text: str) -> str:
    """Half an emoji becomes `?`, since neither SQLite nor pydantic will take it."""
    return text.encode(errors="replace").decode()
