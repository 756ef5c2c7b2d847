"""A benchmark's folder as a suite, and `--with`."""

from importlib.metadata import EntryPoint

import pytest

import stepscope
from stepscope import plugins
from stepscope.log.events import Noticed
from stepscope.runs import start
from stepscope.store.reader import StoreReader
from stepscope.suite.load import load
from stepscope.suite.source import Source, find
from support.colours import colours

MODEL = """
    import stepscope

    class Red(stepscope.DecisionModel):
        async def choose(self, state, questions):
            return stepscope.Reply({"label": stepscope.Answer("red")}, input_tokens=1, output_tokens=0)

    def never(claim):
        return False
"""


@pytest.fixture
def paints(project, monkeypatch):
    """A benchmark whose folder holds its pass mark, and a file with a model in another folder."""
    task = colours(project, items=str(project.folder / "items.csv"))["tasks"][0]

    def read(folder):
        keys = task | {"pass_score": int((folder / "mark").read_text())}
        tasks = [keys | {"id": f"app/{n}", "group": "ab"[n % 2]} for n in range(6)]
        return Source("", {"tasks": tasks}, folder, notices=[Noticed(text="2 tasks need a GPU")])

    load_plugin = plugins.load
    monkeypatch.setitem(plugins.installed("benchmarks"), "paints", EntryPoint("paints", "", ""))
    monkeypatch.setattr(plugins, "load", lambda *name: read if name[1] == "paints" else load_plugin(*name))
    monkeypatch.chdir(project.folder)
    monkeypatch.delenv("STEPSCOPE_DB", raising=False)
    project.write("checkout/mark", "40")
    project.write("mine/red.py", MODEL)
    project.write("mine/with.toml", '[models.red]\napi = "red:Red"\n[run]\ncontrols = false\njobs = 2\n')
    return "paints:checkout"


def test_a_sample_of_a_benchmark_is_run_reported_and_regraded_from_another_folder(
    project, paints, monkeypatch
):
    run = stepscope.run(paints, with_file="mine/with.toml", sample=2, seed=5)
    attempts = stepscope.Store().attempts(run)
    assert stepscope.Store().report(run)["samples"] == [{"run": run.id, "tasks": 2, "of": 6, "seed": 5}]
    assert (run.suite, [(a.model, a.outcome) for a in attempts]) == ("paints", [("red", "passed")] * 2)
    assert project.sql("SELECT data FROM events WHERE type = 'noticed' AND data LIKE '%need a GPU%'")

    project.write("checkout/mark", "90")
    monkeypatch.chdir(project.folder / "mine")
    assert [each.flipped for each in stepscope.regrade(run, db=project.db)] == [True, True]
    again = stepscope.run(from_run=run, db=project.db, dry_run=True)
    assert {each.task for each in again.attempts} == {each.task for each in attempts}


def test_a_stored_run_sees_what_the_added_file_says_now(project, paints):
    run = stepscope.run(paints, with_file="mine/with.toml", sample=1)
    project.write(
        "mine/with.toml", '[models.red]\napi = "red:Red"\nconcurrency = 3\n[models.new]\napi = "red:Red"\n'
    )
    with StoreReader(project.db) as store:
        revised, _ = start.resume_changes.revise(store, run.id, start.stored_suite(store, run.id))
        forked = load(start.stored_source(store, run.id), models=["new"])
    assert revised == {"red": {"concurrency": 3}}
    assert forked.run.models == ["new"] and forked.sampled_from is None


def test_the_readers_notices_reach_a_dry_run_and_check(paints):
    assert "2 tasks need a GPU" in stepscope.run(paints, with_file="mine/with.toml", dry_run=True).warnings
    assert stepscope.check(paints, sample=1).warnings == ["2 tasks need a GPU"]


def test_added_models_play_in_place_of_a_built_in_suites_own(project):
    project.write("red.py", MODEL)
    file = project.write(
        "with.toml",
        """
        [models.mine]
        api = "command"
        command = "true"
        [setups.strict]
        hooks = ["red:never"]
        [limits]
        turns = 7
        [run]
        setups = ["strict"]
        """,
    )
    suite = load(find("demo").adding(file))
    assert suite.run.models == ["mine"] and suite.models["mine"].folder == project.folder
    assert suite.limits.turns == 7 and file in suite.private
    assert (suite.plugin_scope.folder, suite.plugin_scope.files) == (
        project.folder,
        [project.folder / "red.py"],
    )
    assert load(find("demo").adding(file), models=["local"]).run.models == ["local"]


@pytest.mark.parametrize(
    ("suite", "added", "message"),
    [
        ("paint:checkout", "", "unknown benchmark format 'paint'; did you mean 'paints'"),
        ("paints:", "", "give the benchmark's folder"),
        ("paints:gone", "", "paints:gone: no folder at"),
        ("paints:mine", "", "mine/mark: No such file"),
        ("paints:checkout", "[[tasks]]", "bad.toml: tasks: an added file may have only"),
        ("paints:checkout", "limits = 3", "bad.toml: limits: must be a table"),
        ("paints:checkout", "[limits]\nturn = 3", "^bad.toml: limits.turn: unknown key"),
        ("paints:checkout", "[run]\nseed = 3", "run.seed: only draws a sample"),
    ],
)
def test_bad_input_names_its_cause(project, paints, suite, added, message):
    project.write("bad.toml", added)
    with pytest.raises(stepscope.BadInput, match=message):
        stepscope.run(suite, with_file="bad.toml", dry_run=True)
