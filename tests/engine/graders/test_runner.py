"""What a grader may return, driven by a task kind of the user's own, which needs no browser or sandbox."""

import json

import pytest

import stepscope

MINE = """
import sys, threading
import numpy
from stepscope import Check, Grader
from stepscope.attempt.context import AttemptResult
from stepscope.graders.base import Submission
from stepscope.graders.runner import run_graders
from stepscope.kinds.base import Kind
from stepscope.log.events import Graded
from stepscope.suite.graders import TaskWithGraders

class Talk(TaskWithGraders):
    brief = property(lambda self: "Talk.")
    has_solution = property(lambda self: True)

class Talking(Kind):
    task_type, budgets, played_by = Talk, (), frozenset({"chat"})

    @staticmethod
    async def play(attempt):
        checks = await run_graders(attempt, Submission(attempt.task, text="hello hunter2-x", html=None))
        attempt.emit(Graded(checks=checks))
        return AttemptResult.of_claim(checks)

def yes(submission): return submission.text.startswith("hello") and submission.request == "Talk."
async def no(submission): return False
def numeric(submission): return numpy.float32(1) > 0
def mixed(submission): return [Check(text="a", passed=True), Check(text="b", passed=False)]

class Has(Grader):
    async def grade(self, submission):
        return Check(text="has", passed=self.params["word"] in submission.text, detail=submission.text)

def none(submission): pass
def one(submission): return 1
def words(submission): return "False"
def empty(submission): return []
def flags(submission): return [False]
def asserts(submission): assert False
def exits(submission): sys.exit(0)
def hangs(submission): threading.Event().wait(30)
def absent(submission): return "TODO" not in submission.diff
def unstored(submission): return "Error" not in submission.html
async def blocks(submission): return submission.run("true")[0] == 0
"""
ASSERTS_LINE = MINE[: MINE.index("def asserts")].count("\n") + 1
NO_GRADE = "it must return True, False, a Check or a list of them, and not"
BROKEN = {
    "none": f"{NO_GRADE} None",
    "one": f"{NO_GRADE} 1",
    "words": f"{NO_GRADE} 'False'",
    "empty": f"{NO_GRADE} []",
    "flags": f"{NO_GRADE} [False]",
    "asserts": f"AssertionError (mine.py, line {ASSERTS_LINE})",
    "exits": "RuntimeError: it called sys.exit(0)",
    "hangs": "it gave no grade in 0.1 seconds",
    "absent": "the submission of this mine:Talking task has no diff",
    "unstored": "it reads the submission's html, which was not stored",
    "blocks": "an async grader must use `await submission.run_async(...)`, and not run",
}


@pytest.fixture
def graded(project):
    project.write("mine.py", MINE)

    def run(graders, **tables):
        tasks = [{"id": name, "kind": "mine:Talking", "graders": listed} for name, listed in graders.items()]
        stepscope.run(project.suite(tasks=tasks, **tables), db=project.db, models=["script"])
        rows = project.sql("SELECT task, outcome, detail FROM attempts")
        return {task: (outcome, detail) for task, outcome, detail in rows}

    return run


def test_every_check_of_every_grader_must_pass(graded):
    graders = {name: [f"mine:{name}"] for name in ("yes", "no", "numeric", "mixed")}
    assert graded(graders | {"both": [{"use": "mine:yes"}, {"use": "mine:no", "name": "it is polite"}]}) == {
        "yes": ("passed", ""),
        "numeric": ("passed", ""),
        "no": ("failed", "not met: mine:no"),
        "mixed": ("failed", "not met: b"),
        "both": ("failed", "not met: it is polite"),
    }


def test_a_broken_grader_gives_neither_a_pass_nor_a_failure(graded):
    graders = {name: [{"use": f"mine:{name}", "seconds": 0.1 if name == "hangs" else 60}] for name in BROKEN}
    assert graded(graders) == {
        name: ("invalid", f"grader mine:{name} failed: {cause}") for name, cause in BROKEN.items()
    }


def test_a_secret_reaches_the_grader_and_not_the_store(graded, project, monkeypatch):
    monkeypatch.setenv("WORD", "hunter2-x")
    graders = {"t": [{"use": "mine:Has", "params": {"word": "{{word}}"}}]}
    assert graded(graders, secrets={"word": {"env": "WORD"}}) == {"t": ("passed", "")}
    ((data,),) = project.sql("SELECT data FROM events WHERE type = 'graded'")
    assert json.loads(data)["checks"][0]["detail"] == "hello {{word}}"
