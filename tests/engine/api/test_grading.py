"""`check` and `regrade` from Python."""

import pytest

import stepscope
from support import calc
from support.colours import FirstWord, colours


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.delenv("STEPSCOPE_DB", raising=False)


async def test_check_names_the_control_that_fails_also_in_a_running_loop(project):
    right = calc.task(project, "right", solution=[{"run": calc.RIGHT}])
    wrong = calc.task(project, "wrong", solution=[{"run": calc.WRONG}])
    heard = []
    checked = stepscope.check({"tasks": (right, wrong)}, on_task=heard.append)
    assert not checked and heard == checked.tasks and not project.db.exists()
    assert [(task.id, task.holds) for task in checked.tasks] == [("right", True), ("wrong", False)]
    (failed,) = (control for control in checked.tasks[1].controls if not control.holds)
    assert "Odd numbers are halved" in failed.failure
    assert stepscope.check(colours(project, items=project.folder / "items.csv"))


def test_regrade_gives_each_attempt_before_and_after(project):
    class AlwaysRed(FirstWord):
        async def choose(self, state, questions):
            return await super().choose({"text": "red"}, questions)

    named_as_a_built_in = colours(project, pass_score=40) | {"name": "tickets"}
    run = stepscope.run(named_as_a_built_in, models=AlwaysRed, controls=False)
    with pytest.raises(stepscope.BadInput, match=r"was in no file; name the suite with suite=$"):
        stepscope.regrade(run)
    (changed,) = stepscope.regrade(run, suite=colours(project, pass_score=90))
    assert (changed.before.result, changed.after.result, changed.flipped) == ("passed", "failed", True)
    assert stepscope.Store().attempts(run) == [changed.after]
