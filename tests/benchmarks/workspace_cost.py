"""What a large repo costs an attempt, and a turn's overhead beside mini-swe-agent's local environment."""

import asyncio
import json
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.clicking import all_passed
from benchmarks.figure import Figure
from benchmarks.spending import scratch_project, spent
from stepscope.kinds.coding.saved_turns import MAX_TURN_BYTES
from support import calc
from support.model_server import ModelServer
from support.project import STEPSCOPE
from support.workspaces import task, workspace_of

FILES, TURNS = 20_000, 30
EDITS = [f"echo {turn} > note.txt" for turn in range(TURNS)]
MINI_PYTHON = Path(__file__).parents[2] / "build/agents/venvs/mini-swe-agent/bin/python"

_MINI = """
import json, sys, time
from minisweagent.environments.local import LocalEnvironment
environment, seconds = LocalEnvironment(cwd=sys.argv[1]), []
for command in sys.argv[2:]:
    began = time.perf_counter()
    assert environment.execute({"command": command})["returncode"] == 0
    seconds.append(time.perf_counter() - began)
print(json.dumps(seconds))
"""


def fill(repo):
    """Modules of about 1 KB, 50 to a folder, in a git repo as a user has one."""
    for number in range(FILES):
        (path := repo / f"part{number // 1000}/unit{number // 50}/module{number}.py").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text("".join(f"def step_{line}(n):\n    return n + {number}\n\n" for line in range(30)))
    subprocess.run("git init -q && git add -A", shell=True, cwd=repo, check=True)


def run_cpu_seconds(project, keys, repeat):
    """Of the whole command and all that it starts. The model edits a file, and then claims done."""
    with ModelServer(calc.plays(half=[calc.RIGHT])) as server:
        project.suite(run={"repeat": repeat}, models={"author": calc.author(server)}, tasks=[keys])
        used = spent(project, STEPSCOPE, "run", "suite.toml", "--plain")
    all_passed(project)
    return used.cpu_seconds


async def our_ms(project, commands):
    """A command alone, and with the diff and the saved files that the built-in agent takes after it."""
    alone, whole = [], []
    async with workspace_of(task(project.folder, repo="repo")) as workspace:
        for command in commands:
            began = time.perf_counter()
            assert (await workspace.run(command, 60)).exit_code == 0
            alone.append(time.perf_counter() - began)
            await workspace.diff()
            assert await workspace.checkpoint(MAX_TURN_BYTES)
            whole.append(time.perf_counter() - began)
    return median(alone) * 1000, median(whole) * 1000


def their_ms(project):
    env = {"MSWEA_SILENT_STARTUP": "1", "MSWEA_GLOBAL_CONFIG_DIR": str(project.folder / "mini")}
    argv = [MINI_PYTHON, "-c", _MINI, project.folder / "repo", *EDITS]
    return median(json.loads(subprocess.check_output(argv, env=project.env | env))) * 1000


def measure():
    with scratch_project() as project:
        keys = calc.task(project)
        (command, small), theirs = asyncio.run(our_ms(project, EDITS)), their_ms(project)
        fill(project.folder / "repo")
        first, one, five = (run_cpu_seconds(project, keys, repeat) for repeat in (1, 1, 5))
        (_, editing), (_, reading) = (asyncio.run(our_ms(project, each)) for each in (EDITS, ["ls"] * TURNS))
    return [
        Figure(f"CPU of a run of one two-turn attempt on {FILES:,} files", first, "s", most=8),
        Figure("  of the next run on that repo", one, "s"),
        Figure("  each further attempt", (five - one) / 4, "s"),
        Figure("A command in the sandbox, beside mini-swe-agent's local environment", command, "ms", theirs),
        Figure("  with its diff and saved files, in a small repo", small, "ms", theirs),
        Figure(f"  on {FILES:,} files", editing, "ms", theirs),
        Figure(f"  on {FILES:,} files, if it changes nothing", reading, "ms", theirs),
    ]
