import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stepscope

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"

MORE = """
from stepscope import Answer, DecisionModel, Reply, StopHook, Verdict

class Metered(DecisionModel):
    async def choose(self, state, questions):
        return Reply({"operation": Answer(self.params["says"])}, **self.params.get("usage", {}))

class Numerical(DecisionModel):
    async def choose(self, state, questions):
        from numpy import float32, int64
        return Reply({"operation": Answer("DONE", {"DONE": float32(1)})}, float32(0.25), int64(7))

class Bare(DecisionModel):
    async def choose(self, state, questions):
        return {"operation": Answer("DONE")}

class Cancelling(DecisionModel):
    async def choose(self, state, questions):
        import asyncio
        own = asyncio.create_task(asyncio.sleep(60))
        own.cancel()
        await own

class Broken(StopHook):
    async def check(self, claim):
        return Verdict("block", f"You said: {claim.said}") if claim.number == 1 else 1 / 0

class Silent(StopHook):
    async def check(self, claim):
        pass
"""
MORE_POINTS = """
[stepscope.apis]
metered = more:Metered
numerical = more:Numerical
bare = more:Bare
cancelling = more:Cancelling
[stepscope.hooks]
broken = more:Broken
silent = more:Silent
"""
MORE_TABLES = """
[models.priced]
api = "metered"
price = { input = 10, output = 100 }
params = { says = "DONE", usage = { input_tokens = 1000, output_tokens = 100 } }
[models.unpriced]
api = "metered"
params = { says = "DONE" }
[models.raising]
api = "metered"
[models.negative]
api = "metered"
params = { says = "DONE", usage = { cost_usd = -1 } }
[models.numerical]
api = "numerical"
[models.bare]
api = "bare"
[models.cancelling]
api = "cancelling"
[setups.broken]
hooks = ["broken"]
[setups.silent]
hooks = ["silent"]
"""


def test_the_example_installs_and_adds_a_model_and_a_hook(project):
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True)
    with pytest.raises(stepscope.BadInput, match="unknown api 'overlap'"):
        stepscope.run(project.folder / "suite.toml", db=project.db)

    packages = project.folder / "packages"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", packages, project.folder], check=True
    )
    # A second package, of plug-ins that go wrong, shares the run.
    project.write("packages/more.py", MORE)
    project.write("packages/more-1.dist-info/METADATA", "Name: more\nVersion: 1\n")
    project.write("packages/more-1.dist-info/entry_points.txt", MORE_POINTS)
    project.write("suite.toml", (EXAMPLE / "suite.toml").read_text() + MORE_TABLES)
    path = os.pathsep.join(filter(None, [str(packages), project.env.get("PYTHONPATH")]))
    project.run("--setup", "tidy", "--setup", "broken", "--setup", "silent", "--no-controls", PYTHONPATH=path)

    assert set(project.sql("SELECT model, reason, steps, cost_usd FROM attempts WHERE kind = 'browser'")) == {
        ("overlap", "done", 2, 0),
        ("script", "done", 2, 0),
        ("priced", "false_done", 1, 0.02),
        ("unpriced", "false_done", 1, None),
        ("raising", "harness_error", 0, None),
        ("negative", "harness_error", 0, None),
        ("numerical", "false_done", 1, 0.25),
        ("bare", "harness_error", 0, None),
        ("cancelling", "harness_error", 0, None),
    }
    causes = dict(project.sql("SELECT model, detail FROM attempts"))
    assert "choose must return a Reply, and not a dict" in causes["bare"]
    assert "Reply.cost_usd: Input should be greater than or equal to 0" in causes["negative"]
    clicks = "SELECT target FROM steps JOIN attempts ON id = attempt_id WHERE model = 'overlap' AND n = 1"
    assert project.sql(clicks) == [("Ferry timetable",)]
    assert project.sql("SELECT hook, verdict, reason FROM verdicts ORDER BY hook, step") == [
        ("broken", "block", "You said: Done."),
        ("broken", "error", "ZeroDivisionError: division by zero"),
        ("no-todo", "block", "Finish these first:\nRETURN = None  # TODO"),
        ("no-todo", "allow", ""),
        ("silent", "error", "TypeError: check must return a Verdict of allow, block or error, and not None"),
    ]
    endings = project.endings("setup")
    assert [endings[setup][1] for setup in ("tidy", "broken", "silent")] == ["done", *["harness_error"] * 2]
