"""What one command spends."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support.project import Project

# A process of its own, since a child's peak memory starts at its parent's.
_METER = """
import ctypes, json, os, resource, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # As a subreaper it also counts what ran in a sandbox.
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - began
try:
    while os.waitpid(-1, os.WNOHANG)[0]:
        pass
except ChildProcessError:
    pass
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))
"""


@dataclass(frozen=True)
class Spent:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def spent(project, *command, **env):
    meter = [sys.executable, "-S", "-c", _METER, *map(str, command)]
    return Spent(*json.loads(subprocess.check_output(meter, cwd=project.folder, env=project.env | env)))


@contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        project.env["XDG_STATE_HOME"] = folder
        yield project
