"""This module grades a task of WebArena-Infinity with the benchmark's own verifier."""

import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import requests

from stepscope.errors import Fault
from stepscope.graders.base import Grader, Submission
from stepscope.log.events import Check
from stepscope.suite.graders import GraderConfig
from stepscope_adapters.benchmarks.webarena_infinity import server

_LOAD_SECONDS = 10
_POLL_SECONDS = 0.05
_PASSES = "the benchmark's verifier passes"


class WebArenaVerifier(Grader):
    """This grader calls `verify(server_url)` in the Python file among its `files`."""

    config_type = GraderConfig

    def grade(self, submission: Submission) -> Check:
        root = f"{submission.app_url}/{(submission.state / server.KEY_FILE).read_text()}"
        with requests.Session() as session:
            session.trust_env = False  # A user's proxy cannot reach this machine's loopback.
            if _status(session, root)["scripted"]:
                found = "found that a script of the agent's wrote it"
                return Check(
                    text="the app's state is changed only through its pages", passed=False, detail=found
                )
            verify = _loaded(next(file for file in self.config.files if file.suffix == ".py"), session)
            try:
                passed, message = verify(f"{root}/{server.LATEST}")
            except requests.RequestException:
                raise
            except Exception as error:
                # The benchmark counts this as a failure. It is one only if the untouched app can be graded.
                verify(f"{root}/{server.FIRST}")
                passed, message = False, f"it raised {error!r}"
        return Check(text=_PASSES, passed=bool(passed), detail=str(message))


def _status(session: requests.Session, root: str) -> Any:
    deadline = time.monotonic() + _LOAD_SECONDS
    while not (status := session.get(f"{root}/{server.STATUS}", timeout=60).json())["loaded"]:
        if time.monotonic() > deadline:
            raise Fault(f"the app's page sent no state in {_LOAD_SECONDS} seconds")
        time.sleep(_POLL_SECONDS)
    return status


def _loaded(file: Path, session: requests.Session) -> Any:
    """Importing it would write compiled files into the user's checkout."""
    names: dict[str, Any] = {"__name__": "verifier", "__file__": str(file)}
    exec(compile(file.read_bytes(), file, "exec"), names)
    if names.get("requests") is requests:
        names["requests"] = SimpleNamespace(**vars(requests) | {"get": session.get})
    return names["verify"]
