"""The hook runner, driven by a task kind of the user's own, which needs no browser and no sandbox."""

import pytest

import stepscope

MINE = """
import sys, threading
import pytest
from stepscope import Claim, StopHook, Verdict
from stepscope.attempt.context import AttemptResult
from stepscope.hooks.runner import HookRunner
from stepscope.kinds.base import Kind
from stepscope.log.outcomes import Outcome, Reason
from stepscope.suite.schema import Task

class Talk(Task):
    brief = property(lambda self: "Talk.")
    has_solution = property(lambda self: True)

class Talking(Kind):
    task_type, budgets, played_by, takes_setups = Talk, (), frozenset({"chat"}), True

    @staticmethod
    async def play(attempt):
        hooks, number = HookRunner(attempt), 1
        attempt.begin_step()
        while await hooks.judge(Claim(number=number, request="Talk.")):
            number += 1
        return AttemptResult(Outcome.PASSED, Reason.DONE)

class Counting(StopHook):
    kinds = ("mine:Talking",)

    def __init__(self, *given):
        super().__init__(*given)
        self.params = {"blocks": self.params["blocks"]}  # A hook may use this name for state of its own.
        self.left = self.params["blocks"]

    def check(self, claim):
        return Verdict("block", self.left.pop()) if self.left else Verdict("allow")

class Running(StopHook):
    kinds = ("mine:Talking",)

    async def check(self, claim):
        await self.run("true")

def twice(claim, reason: str):
    return Verdict("block", reason + "\\ud83d") if claim.number < 2 else Verdict("allow")

async def vetoes(claim):
    return Verdict("block", "Never.", stuck=True)

def hangs(claim): threading.Event().wait(30)
def exits(claim): sys.exit(0)
def fails(claim): pytest.fail("no")
def true(claim): return True
def numeric(claim): return Verdict("block", 3)
"""
BROKEN = {
    "hangs": "gave no verdict in 0.1 seconds",
    "exits": "RuntimeError: it called sys.exit(0)",
    "fails": "RuntimeError: Failed: no",
    "true": "TypeError: check must return a Verdict of allow, block or error, and not True",
    "numeric": "TypeError: Verdict.reason: Input should be a valid string",
    "Running": "Fault: a mine:Talking task has no workspace to run a command in",
}


@pytest.fixture
def judged(project):
    project.write("mine.py", MINE)

    def run(repeat=1, **hooks):
        setups = {name: {"hooks": [{"use": f"mine:{name}", **keys}]} for name, keys in hooks.items()}
        suite = project.suite(setups=setups, tasks=[{"id": "t", "kind": "mine:Talking"}])
        stepscope.run(suite, db=project.db, models=["script"], setups=list(setups), repeat=repeat, jobs=1)
        return project.sql("SELECT hook, verdict, reason FROM verdicts ORDER BY rowid")

    return run


def test_a_class_keeps_state_within_one_attempt_only(judged):
    one = [("count", "block", "b"), ("count", "block", "a"), ("count", "allow", "")]
    assert judged(repeat=2, Counting={"name": "count", "params": {"blocks": ["a", "b"]}}) == one * 2


def test_a_function_blocks_allows_or_ends_the_attempt(judged, project):
    assert judged(twice={"params": {"reason": "Again"}}, vetoes={}) == [
        ("mine:twice", "block", "Again?"),
        ("mine:twice", "allow", ""),
        ("mine:vetoes", "block", "Never."),
    ]
    assert project.endings("setup") == {"twice": ("passed", "done"), "vetoes": ("failed", "stuck")}


def test_a_broken_hook_makes_only_its_own_attempt_invalid(judged, project):
    verdicts = judged(**{name: {"seconds": 0.1 if name == "hangs" else 60} for name in BROKEN})
    assert verdicts == [(f"mine:{name}", "error", reason) for name, reason in BROKEN.items()]
    assert project.endings("setup") == dict.fromkeys(BROKEN, ("invalid", "harness_error"))
