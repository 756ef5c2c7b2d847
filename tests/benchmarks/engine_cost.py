"""The engine's own CPU time and memory, beside Inspect AI's, and how they grow."""

import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from pathlib import Path
from statistics import mean, median

from benchmarks.clicking import all_passed
from benchmarks.figure import Figure
from benchmarks.spending import Spent, scratch_project, spent
from support.project import STEPSCOPE

INSPECT = "0.3.298"
ATTEMPTS, STEPS = 200, 10
ROUNDS = 4

_INSPECT_TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import solver


def reply(*_):
    output = ModelOutput.from_content("mockllm", "CLICK 1")
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # or it would count them
    return output


@solver
def steps():
    async def solve(state, generate):
        for left in range({STEPS}):
            state.messages.append(ChatMessageUser(content=f"{{left}} left"))
            state = await generate(state)
        return state

    return solve


@task
def count():
    samples = [Sample(input=f"Count {{n}}.", target="CLICK") for n in range({ATTEMPTS})]
    model = get_model("mockllm/model", custom_outputs=reply)
    return Task(samples, solver=steps(), scorer=includes(), model=model)
"""


def inspect():
    """In an environment of its own, so that its pins do not meet ours."""
    folder = Path(sys.prefix, f"inspect-{INSPECT}")
    if not (folder / "bin/inspect").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", f"inspect-ai=={INSPECT}"], check=True)
    return folder / "bin/inspect"


def theirs():
    with scratch_project() as project:
        project.write("count.py", _INSPECT_TASK)
        used = spent(
            project, inspect(), "eval", "count.py", "--display", "none", XDG_DATA_HOME=str(project.folder)
        )
        (log,) = project.folder.glob("logs/*.eval")
        header = subprocess.check_output([inspect(), "log", "dump", "--header-only", log], text=True)
        assert f'"output_tokens": {ATTEMPTS * STEPS}' in header and '"status": "success"' in header
    return used


def ours(attempts, steps):
    """What the whole command spent, report included, and the store's size in MB."""
    with scratch_project() as project:
        task = {"kind": "browser", "goal": "Count down.", "expect": {"text": ["Left: 0."]}}
        project.suite(
            run={"controls": False, "screenshots": False, "repeat": attempts},
            limits={"actions": steps, "decisions": steps},
            models={"instant": {"api": "instant", "text_helper": "instant"}},
            tasks=[{"id": "count", "url": f"http://counter.invalid/{steps}", **task}],
        )
        used = spent(
            project, sys.executable, "-P", Path(__file__).with_name("in_process.py"), "run", "suite.toml"
        )
        all_passed(project)
        assert project.sql("SELECT count(*) FROM steps") == [(attempts * steps,)]
        return used, project.db.stat().st_size / 2**20


def help_ms(program):
    with scratch_project() as project:
        return median(spent(project, program, "--help").seconds * 1000 for _ in range(7))


def growth(what, small, large):
    (less, less_mb), (more, more_mb) = small, large
    yield Figure(f"Ten times {what}: time", more.seconds, "s", less.seconds, 11)
    yield Figure("  store size", more_mb, "MB", less_mb, 11)
    yield Figure("  engine memory", more.peak_mb, "MB", less.peak_mb, 1.15)


def mean_of(runs):
    return Spent(*map(mean, zip(*map(astuple, runs), strict=True)))


def side_by_side():
    """A core's speed can change within seconds, so both share one core, and ours repeats meanwhile."""
    inspect()
    cores, own = os.sched_getaffinity(0), []
    os.sched_setaffinity(0, [min(cores)])
    try:
        with ThreadPoolExecutor(1) as thread:
            others = [thread.submit(theirs) for _ in range(ROUNDS)]
            while not others[-1].done():
                own.append(ours(ATTEMPTS, STEPS)[0])
    finally:
        os.sched_setaffinity(0, cores)
    # The last run of ours had the core to itself for a while.
    return mean_of(own[:-1]), mean_of([each.result() for each in others])


def measure():
    used, peer = side_by_side()
    alone = [ours(ATTEMPTS, STEPS) for _ in range(ROUNDS)]
    base = mean_of([each for each, _ in alone]), alone[0][1]
    per_step = 1000 / (ATTEMPTS * STEPS)
    return [
        Figure(
            f"Engine CPU per step, {ATTEMPTS} attempts of {STEPS} steps, beside Inspect AI",
            used.cpu_seconds * per_step,
            "ms",
            peer.cpu_seconds * per_step,
            0.15,
        ),
        Figure("  peak memory", used.peak_mb, "MB", peer.peak_mb, 0.5),
        Figure("stepscope --help, beside inspect --help", help_ms(STEPSCOPE), "ms", help_ms(inspect()), 0.06),
        *growth(f"{ATTEMPTS} attempts", base, ours(10 * ATTEMPTS, STEPS)),
        *growth("1,000 steps in one attempt", ours(1, 1000), ours(1, 10_000)),
    ]
