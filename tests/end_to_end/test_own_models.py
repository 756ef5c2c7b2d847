"""Models in a file beside the suite, from the run to what is done with it later."""

import shutil

import pytest
from click.testing import CliRunner

import stepscope
from stepscope import plugin_files, plugins
from stepscope_tui.cli.main import cli
from support import calc
from support.manual import CHECKOUT

CHAT = """
    from pathlib import Path
    from stepscope import ChatReply, ToolCall
    from commands import RIGHT

    with Path(__file__).with_name("imports.log").open("a") as log:
        log.write("imported\\n")

    def author(messages, tools):
        if not tools:
            return ChatReply(Path(__file__).with_name("page.html").read_text(), cost_usd=1)
        if messages[-1].role == "user":
            return ChatReply(calls=[ToolCall("1", tools[0].name, {"command": RIGHT})], cost_usd=1)
        return ChatReply("Done.", cost_usd=1)

    async def verifier(messages, tools):
        return ChatReply("Verdict: PASS" if "n / 2" in messages[1].text else "Verdict: FAIL", cost_usd=1)
"""
PAGE = """<!doctype html><html><p id="block" style="position: absolute">■</p><script>
let y = 0, lift = 3; setInterval(() => { block.style.top = (y += lift) + "px"; }, 20);
</script></html>"""


def command(project, *arguments, status=0):
    """The command line in this process, which is in another folder than the suite."""
    done = CliRunner().invoke(cli, [*map(str, arguments), "--db", str(project.db)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture
def chatting(project):
    project.write("chat.py", CHAT)
    project.write("commands.py", f"RIGHT = {calc.RIGHT!r}")
    project.write("page.html", PAGE)
    return project


def test_the_example_runs_with_nothing_installed(project):
    shutil.copytree(CHECKOUT / "examples/model", project.folder, dirs_exist_ok=True)
    project.run()
    assert project.endings("model") == {
        "longest": ("failed", "wrong"),
        "words": ("passed", "done"),
        "renamer": ("passed", "done"),
    }
    assert set(zip(project.calls("model"), project.calls("cost_source"), strict=True)) == {
        ("longest", "provider"),
        ("words", "estimate from usd_per_hour"),
        ("renamer", "suite price"),
    }
    assert not list(project.folder.rglob("__pycache__"))

    assert "words" in command(project, "ask", "--model", "words")
    project.write("my_models.py", "def longest(:")
    assert project.refusal("run", "suite.toml").endswith(
        "models.longest.api: my_models.py, line 1: SyntaxError: invalid syntax"
    )


def test_a_chat_model_codes_verifies_and_makes_an_artifact(chatting):
    artifact = {"id": "page", "kind": "artifact", "prompt": "Rise", "features": {"lift": ["lift"]}}
    artifact["pass_score"] = 2
    suite = chatting.suite(
        run={"setups": ["verifier"], "verifier": "chat:verifier"},
        models={"mine": {"api": "chat:author"}},
        tasks=[calc.task(chatting), artifact],
    )
    stepscope.run(suite, db=chatting.db)
    assert chatting.endings() == {"half": ("passed", "done"), "page": ("passed", "done")}
    assert chatting.sql("SELECT verdict, reason FROM verdicts") == [("allow", "Verdict: PASS")]
    assert chatting.sql("SELECT sum(cost_usd) FROM attempts") == [(4,)]


def test_a_run_stops_at_its_money_limit_and_goes_on_from_anywhere_with_unchanged_files(chatting, monkeypatch):
    tasks = [calc.task(chatting, name) for name in ("first", "second")]
    suite = chatting.suite(models={"mine": {"api": "chat:author"}}, tasks=tasks)
    assert stepscope.run(suite, db=chatting.db, max_cost=2, jobs=1).status == "cost_limit"
    assert chatting.calls("cost_usd") == [1, 1]

    before = (chatting.folder / "commands.py").read_text()
    chatting.write("commands.py", f"RIGHT = {calc.WRONG!r}")
    with pytest.raises(stepscope.BadInput, match=r"commands\.py has changed since the run began"):
        stepscope.resume(db=chatting.db, max_cost=10)
    chatting.write("commands.py", before)
    monkeypatch.setattr(plugin_files, "_packages", {})  # as in a new process
    first = stepscope.resume(db=chatting.db, max_cost=10)
    assert chatting.endings() == {"first": ("passed", "done"), "second": ("passed", "done")}
    stepscope.regrade(first, db=chatting.db)

    # A fork is a new run, and so may try the model as it is now.
    chatting.write("commands.py", f"RIGHT = {calc.WRONG!r}")
    store = stepscope.Store(chatting.db)
    fork = stepscope.fork(store.attempts(first)[0], step=1, db=chatting.db)
    assert [attempt.outcome for attempt in store.attempts(fork)] == ["failed"]


def test_reading_a_store_runs_none_of_the_code_that_it_names(chatting, monkeypatch):
    stepscope.run(
        chatting.suite(models={"mine": {"api": "chat:author"}}, tasks=[calc.task(chatting)]), db=chatting.db
    )
    (chatting.folder / "imports.log").unlink()
    monkeypatch.setattr(plugin_files, "_packages", {})
    monkeypatch.chdir(chatting.folder)
    monkeypatch.syspath_prepend(chatting.folder)
    (attempt,) = stepscope.Store(chatting.db).attempts()
    assert "mine" in command(chatting, "report")
    for arguments in (
        ["watch", "--plain"],
        ["verify"],
        ["replay", attempt.id, "--plain"],
        ["publish", "--output", "site"],
    ):
        command(chatting, *arguments)
    assert not (chatting.folder / "imports.log").exists()


def test_a_run_with_python_objects_is_read_anywhere_and_resumed_with_them(project, monkeypatch):
    def mine(state, questions):
        return stepscope.Reply({"label": stepscope.Answer("low")}, cost_usd=1)

    items = project.write("items.csv", "text,label\na,low\nb,low\nc,low\n")
    task = {"id": "t", "kind": "classify", "items": str(items), "question": "?", "options": ["low", "high"]}
    suite = {"name": "objects", "models": {"mine": mine}, "tasks": [task | {"pass_score": 100}]}
    with pytest.raises(stepscope.BadInput, match="a cluster's workers cannot be given Python objects"):
        stepscope.run(suite, db=project.db, cluster="local")
    assert stepscope.run(suite, db=project.db, max_cost=1).status == "cost_limit"

    monkeypatch.setattr(plugins, "_objects", {})  # as in another process
    assert "mine" in command(project, "report")
    with pytest.raises(stepscope.BadInput, match=r"models.mine.api: <mine \w+> was given .* objects=\["):
        stepscope.resume(db=project.db, max_cost=10)
    stepscope.resume(db=project.db, max_cost=10, objects=[mine])
    assert project.endings() == {"t": ("passed", "done")}


def test_a_built_in_suite_takes_a_model_from_the_working_folder(project, monkeypatch):
    shutil.copy(CHECKOUT / "examples/model/my_models.py", project.folder)
    monkeypatch.chdir(project.folder)
    run = stepscope.run("tickets", db=project.db, models="my_models:longest")
    assert {attempt.outcome for attempt in stepscope.Store(project.db).attempts(run)} == {"failed"}
