"""`run`, `resume` and `fork` from Python, on classify tasks, which need no browser."""

import copy
import inspect
import json

import pytest
from click.testing import CliRunner

import stepscope
from stepscope import plugins
from stepscope_tui.cli.main import cli
from support import calc
from support.colours import FirstWord, colours

ONLY_FOR_THE_SCREEN = {"plain", "debug"}
ONLY_FOR_PYTHON = {"_driver", "objects", "on_task"}


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.delenv("STEPSCOPE_DB", raising=False)


def differences(name, function):
    flags = {each.name.removesuffix("_id") for each in cli.get_command(None, name).params}
    return (flags - ONLY_FOR_THE_SCREEN) ^ (set(inspect.signature(function).parameters) - ONLY_FOR_PYTHON)


@pytest.mark.parametrize("name", ["run", "resume", "fork", "check", "regrade"])
def test_a_function_has_exactly_the_flags_of_its_command(name):
    assert differences(name, getattr(stepscope, name)) == set()
    assert differences(name, lambda db: None)


def test_switches_that_are_not_given_leave_the_suite_alone(project):
    project.suite(run={"film": True, "screenshots": False}, tasks=colours(project)["tasks"])

    def stored(*flags):
        assert CliRunner().invoke(cli, ["run", "suite.toml", "--model", "script", *flags]).exit_code == 0
        return last_run_table()

    assert stored().items() >= {"film": True, "screenshots": False, "controls": False}.items()
    project.suite(run={"controls": True}, tasks=colours(project)["tasks"])
    assert stored().items() >= {"film": False, "screenshots": True, "controls": True}.items()
    switched = stored("--film", "--no-screenshots", "--no-controls", "--pace", "0.001", "--jobs", "2")
    assert switched.items() >= {"film": True, "screenshots": False, "controls": False, "jobs": 2}.items()


def last_run_table():
    (row,) = stepscope.Store().sql(
        "SELECT CAST(data AS TEXT) AS suite FROM runs JOIN blobs ON sha256 = resolved_suite"
        " ORDER BY runs.rowid DESC LIMIT 1"
    )
    return json.loads(row["suite"])["run"]


def test_a_dict_and_a_model_class_run_and_the_dict_is_left_as_it_was(project):
    suite = colours(project)
    before = copy.deepcopy(suite)
    run = stepscope.run(suite, models=[FirstWord, "script"], controls=False)
    made = stepscope.Store().attempts(run)
    assert [(each.model, each.result, each.score) for each in made] == [
        ("FirstWord", "passed", 100),
        ("script", "passed", 100),
    ]
    assert (run.suite, run.status, suite) == ("suite", "finished", before)


@pytest.mark.parametrize("table", [FirstWord, {"api": FirstWord}])
def test_a_model_is_named_by_its_key_in_the_suite_or_in_the_keyword(project, table):
    in_suite = stepscope.run({**colours(project), "models": {"mine": table}}, dry_run=True)
    in_keyword = stepscope.run(colours(project), models={"mine": table}, dry_run=True)
    assert in_suite == in_keyword and [each.model for each in in_suite.attempts] == ["mine"]
    assert not project.db.exists()


def test_two_objects_of_one_name_are_two_contestants(project):
    other = type("FirstWord", (FirstWord,), {})
    plan = stepscope.run(colours(project), models=[FirstWord, other, FirstWord], dry_run=True)
    assert [each.model for each in plan.attempts] == ["FirstWord", "FirstWord-2"]


def test_an_object_does_not_replace_a_model_or_setup_that_is_named_beside_it(project):
    def guarded(claim): ...

    majority = type("majority", (FirstWord,), {})
    plan = stepscope.run(colours(project), models=[majority, "majority"], dry_run=True)
    assert [each.model for each in plan.attempts] == ["majority-2", "majority"]
    plan = stepscope.run("tinydb", models="script", setups=[guarded, "guarded"], dry_run=True)
    assert {each.setup for each in plan.attempts} == {"guarded-2", "guarded"}


def test_a_hook_is_refused_where_no_task_takes_hooks(project):
    def never_asked(claim): ...

    with pytest.raises(stepscope.BadInput, match="would never run, since classify tasks take no hooks"):
        stepscope.run(colours(project), models=FirstWord, setups=never_asked)


def test_resume_needs_the_objects_again_only_in_a_new_process(project, monkeypatch):
    class Flaky(FirstWord):
        down = True

        async def choose(self, state, questions):
            if Flaky.down:
                raise RuntimeError("not yet")
            return await super().choose(state, questions)

    run, store = stepscope.run(colours(project), models=Flaky, controls=False), stepscope.Store()
    assert stepscope.resume(run).status == "finished"
    Flaky.down = False
    monkeypatch.setattr(plugins, "_objects", {})
    with pytest.raises(stepscope.BadInput, match="objects="):
        stepscope.resume(run)
    assert stepscope.resume(run, objects=[Flaky]) == stepscope.resume() == store.run(run)
    assert [each.result for each in store.attempts(run)] == ["invalid", "invalid", "passed"]


def test_only_takes_the_tasks_of_an_earlier_run(project):
    suite = colours(project)
    suite["tasks"].append({**suite["tasks"][0], "id": "other"})
    first = stepscope.run(suite, models="script", tasks="other")
    assert [each.task for each in stepscope.run(only="passed", from_run=first, dry_run=True).attempts] == [
        "other"
    ]
    with pytest.raises(stepscope.NothingToRun, match="has no failed task"):
        stepscope.run(only="failed")


def test_a_fork_goes_on_from_a_step_as_an_assisted_run(project):
    task = calc.task(project, solution=[{"run": "ls"}, {"run": calc.RIGHT}])
    store = stepscope.run({"tasks": [task]}, models="script") and stepscope.Store()
    (first,) = store.attempts()
    (again,) = store.attempts(stepscope.fork(first, 2, text="Go on."))
    assert (first.result, again.outcome, again.result) == ("passed", "passed", "assisted")
    assert [step.text for step in store.steps(first)] == [
        row["text"] for row in store.sql("SELECT text FROM steps WHERE attempt_id = ? ORDER BY n", first.id)
    ]
    with pytest.raises(stepscope.BadInput, match="there is no step 9"):
        stepscope.fork(first, 9)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"setups": ["verifier"]}, "name one with verifier=$"),
        ({"remote_steering": True}, "^remote_steering= needs mqtt=$"),
        ({"cluster": "local", "workers": 0}, "^workers= must be a whole number"),
        ({"only": "broken"}, "^only= must be one of"),
        ({"url": "http://localhost"}, "both url= and goal=$"),
        ({"mqtt": "http://localhost"}, "mqtt://"),
        ({"models": [3]}, "and not int"),
    ],
)
def test_a_mistake_is_told_in_keywords_before_anything_is_stored(project, keywords, message):
    with pytest.raises(stepscope.BadInput, match=message):
        stepscope.run("tinydb", **keywords)
    assert not project.db.exists()


def test_the_same_mistake_keeps_its_flag_for_the_command_line():
    with pytest.raises(stepscope.BadInput) as caught:
        stepscope.run("tinydb", setups="verifier")
    assert caught.value.with_flags.endswith("name one with --verifier")
    plan = stepscope.run("tinydb", models="script", setups="verifier", verifier="openai/gpt-4o", dry_run=True)
    assert {each.setup for each in plan.attempts} == {"verifier"}
