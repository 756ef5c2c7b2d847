"""`make check-apps`: examples/apps on the real apps and components. Only the model is scripted."""

from collections import Counter
from pathlib import Path

import pytest

from stepscope.suite.load import load
from stepscope.suite.source import read_file

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

SUITE = Path(__file__).parents[2] / "examples/apps/suite.toml"

ONLY_DONE = """
    from stepscope import Answer, Reply

    def decide(state, questions):
        first = {name: Answer(next(iter(question.options))) for name, question in questions.items()}
        return Reply(first | {"operation": Answer("DONE")}, cost_usd=0)
"""


@pytest.fixture
def tasks():
    ids = [task.id for task in load(read_file(SUITE)).tasks]
    assert len(ids) >= 30
    return ids


def stepscope(project, *arguments):
    print(printed := project.finish(project.start(*arguments), seconds=3500).stdout)
    return printed


def test_each_start_fails_and_each_solution_passes(project, tasks):
    assert f"{len(tasks)} of {len(tasks)} tasks pass their controls" in stepscope(project, "check", SUITE)


def test_the_solutions_pass_every_repeat_side_by_side(project, tasks):
    stepscope(project, "run", SUITE, "--model", "script", "--repeat", 3, "--jobs", 4, "--no-controls")
    endings = Counter(project.sql("SELECT task, outcome FROM attempts"))
    assert endings == {(task, "passed"): 3 for task in tasks}


def test_a_model_that_only_says_done_passes_none(project, tasks):
    project.write("only_done.py", ONLY_DONE)
    project.write("models.toml", '[models.only-done]\napi = "only_done:decide"\n')
    stepscope(project, "run", SUITE, "--with", "models.toml", "--no-controls")
    assert project.endings() == dict.fromkeys(tasks, ("failed", "false_done"))
