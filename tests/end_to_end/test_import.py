"""`import` and `export --format atif`, as a user runs them."""

import json
import shutil
from pathlib import Path

import pytest

from stepscope.data import Blob
from stepscope.errors import BadInput
from stepscope.exchange import import_run
from stepscope.kinds.browser.page import Page
from stepscope.log import events as ev
from stepscope.masking.passwords import MASK
from stepscope.runs import imported
from stepscope.store.reader import StoreReader
from stepscope.store.verify import verify
from stepscope_adapters.formats.atif_export import write_atif
from stepscope_adapters.formats.discovery import Search
from support import stored
from support.agent_logs import Claude, rollout, write
from support.following import following, until

SAMPLES = Path(__file__).parents[1] / "adapters/formats/samples"
KEY = "sk-made-up/0123456789"

TOTALS = "SELECT task, model, setup, repeat, steps, seconds, cost_usd, input_tokens, output_tokens, blocks"
STEPS = "SELECT task, n, operation, target, probability, probabilities, target_probabilities, steps.cost_usd"


def test_a_folder_becomes_one_ungraded_run_and_only_once(project):
    logs = shutil.copytree(SAMPLES, project.folder / "logs")
    codex = logs / "codex.jsonl"
    codex.write_bytes(codex.read_bytes().replace(b"1 failed", b"key: " + KEY.encode()))
    project.write("logs/notes/README.md", "About these")
    project.write("logs/notes/deep.json", "[" * 500)

    done = project.stepscope("import", "logs", "gone.json", status=2, ACME_API_KEY=KEY)
    assert done.stderr.splitlines() == [
        "stepscope: logs/notes/deep.json: its JSON is nested more than 200 levels deep, the limit",
        "stepscope: gone.json: No such file or directory",
    ]
    for said in (
        "3 steps, 3 model calls, 2 tool calls, cost $0.021, 12.5 s",
        "tokens: 1,800 in (30 uncached, 1,500 cache read, 270 cache write), 90 out",
        "5 steps, model calls unknown, 3 tool calls, cost unknown, time unknown",
        "is of the same session; both are kept",  # the stream and the transcript
        "Skipped 1 other file.",
        "Imported 7 attempts",
    ):
        assert said in done.stdout
    assert project.sql("SELECT DISTINCT kind, outcome, score FROM attempts") == [("coding", None, None)]
    unknowns = "SELECT seconds, cost_usd, unknown_costs FROM attempts WHERE task = 'codex'"
    assert project.sql(unknowns) == [(None, None, 5)]
    of_codex = "FROM steps WHERE attempt_id = (SELECT id FROM attempts WHERE task = 'codex')"
    assert project.sql(f"SELECT DISTINCT seconds, cost_usd, input_tokens {of_codex}") == [(None, None, None)]
    assert (
        project.sql("SELECT step, hook, reason FROM verdicts WHERE verdict = 'block'")
        == [(2, "Stop", "lint fails")] * 2
    )
    everything = b"".join(path.read_bytes() for path in project.folder.glob("stepscope.db*"))
    assert KEY.encode() not in everything and b"key: [key removed]" in everything
    rows = project.report()["rows"]
    assert sum(row["attempts"] for row in rows) == 7
    assert {(row["passed"], row["pass_rate"]) for row in rows} == {(0, None)}

    shutil.rmtree(logs / "notes")
    for file in list(logs.iterdir()):
        file.with_name(f"renamed-{file.stem}").write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    events = project.sql("SELECT count(*) FROM events")
    assert project.stepscope("import", "logs").stdout.endswith("Nothing new to import.\n")
    assert project.sql("SELECT count(*) FROM events") == events


def test_a_transcript_that_has_grown_stays_one_attempt(project):
    whole, file = (SAMPLES / "transcript.jsonl").read_bytes(), project.folder / "session.jsonl"
    file.write_bytes(whole[: whole.index(b"Done now")])
    run_id, (early,) = import_run.store(project.db, Search([file]))
    file.write_bytes(whole)
    new_run, (late,) = import_run.store(project.db, Search([file]))
    assert (new_run, late.attempt_id, late.grew) == (None, early.attempt_id, True)
    assert project.sql("SELECT steps, cost_usd, reason FROM attempts") == [(3, 0.021, "done")]
    file.write_bytes(whole + b'{"type": "last-prompt", "sessionId": "s-1"}\n')
    assert not import_run.store(project.db, Search([file]))[1][0].grew
    with StoreReader(project.db) as store, pytest.raises(BadInput, match="was imported, so"):
        imported.refuse(store, run_id, "resumed")


def test_files_of_one_name_are_repeats_and_each_step_keeps_what_was_spent_so_far(project):
    for trial in "ab":
        text = (SAMPLES / "atif.json").read_text("utf-8").replace("trial-1", trial)
        project.write(f"jobs/{trial}/round.json", text)
        project.write(f"jobs/{trial}/agent/trajectory.json", text.replace("Looking", "Reading"))
    _, arrivals = import_run.store(project.db, Search([project.folder / "jobs"]))
    places = project.sql("SELECT task, repeat FROM attempts ORDER BY 1, 2")
    assert places == [("a", 1), ("b", 1), ("round", 1), ("round", 2)]
    with StoreReader(project.db) as store:
        view = store.view(arrivals[0].attempt_id)
    assert [step.known_cost_usd for step in view.steps] == pytest.approx([0.004, 0.009])
    assert view.summary.known_cost_usd == 0.011


def sign_in():
    """A browser attempt whose password is also one of ATIF's own words."""
    start, step, called, _, graded, ended = stored.attempt("sign-in", "jev", cost=0.25, tokens=70)
    here = {"attempt_id": start.attempt_id, "step": 1, "clock": 1}
    page = Page(url="http://shop.test/?p=agent", title="Sign in", text="Welcome", elements=[])
    typed = ev.Decided(
        **here,
        operation="TYPE_TEXT",
        target="Password",
        target_key="2",
        probabilities={"TYPE_TEXT": 0.7, "DONE": 0.3},
        target_probabilities={"type_text_target": {"1": 0.1, "2": 0.9}},
        text="agent",
        secret=True,
    )
    judged = ev.HookVerdict(
        **here, hook="done-check", verdict="block", reason="Not yet", probabilities={"done": 0.2}
    )
    observed = ev.Observed(**here, url=page.url, page=Blob.of(page))
    return [start, step, observed, called, typed, ev.Acted(**here, result="done"), judged, graded, ended]


def test_an_export_imports_again_with_its_totals_probabilities_and_verdicts(project):
    own = stored.store_run(project.db, [sign_in(), stored.attempt("unpriced", "jev", "stuck", cost=None)])
    imported, _ = import_run.store(project.db, Search([SAMPLES]))
    said = project.stepscope("export", own, imported, "--format", "atif", "-o", "out").stdout
    assert said == "Wrote 9 ATIF files to out\n"

    ((attempt_id,),) = project.sql("SELECT id FROM attempts WHERE task = 'sign-in'")
    text = (project.folder / "out" / f"{attempt_id}.json").read_text("utf-8")
    _, step = json.loads(text)["steps"]
    assert step["extra"]["probabilities"] == {"TYPE_TEXT": 0.7, "DONE": 0.3}
    assert step["extra"]["verdicts"][0]["verdict"] == "block"
    assert step["tool_calls"][0]["arguments"] == {"target": "Password", "element": "2", "text": MASK}
    assert step["source"] == "agent" and "p=agent" not in text

    def tables():
        return [
            project.sql(f"{TOTALS} FROM attempts ORDER BY task"),
            project.sql(f"{STEPS}, steps.seconds FROM steps JOIN attempts ON id = attempt_id ORDER BY 1, 2"),
            project.sql("SELECT step, hook, verdict, reason FROM verdicts ORDER BY 1, 2, 3"),
        ]

    before, project.db = tables(), project.folder / "second.db"
    import_run.store(project.db, Search([project.folder / "out"]))
    assert tables() == before
    assert project.sql("SELECT outcome, detail FROM attempts WHERE task = 'sign-in'") == [
        (None, "imported, not graded; its file says: passed (done)")
    ]
    with StoreReader(project.db) as store:
        assert verify(store).damage == []


def test_an_export_says_who_helped_and_imports_again_as_helped(project):
    start, step, called, decided, graded, ended = stored.attempt("hard", "small")

    def at(n, event, **changes):
        return event.model_copy(update={"attempt_id": start.attempt_id, "step": n, **changes})

    events = [
        *(start, step, called, decided),
        at(1, called, role="escalation", model="large", model_version=None),
        at(1, decided, by="escalation", model="large", operation="WAIT"),
        at(1, ev.VerifierTurn(hook="verifier", model="judge", round=1, turn=1, output=Blob(b"1 failed"))),
        at(1, ev.TookOver(teacher="wise", reason="stuck")),
        at(2, step),
        at(2, called, role="teacher", model="wise", model_version=None),
        at(2, decided, by="teacher", model="wise"),
        *(graded, ended),
    ]
    file, run_id = project.folder / "one.json", stored.store_run(project.db, [events])
    with StoreReader(project.db) as store:
        write_atif(store, [run_id], file)
    document = json.loads(file.read_bytes())
    assert [step.get("model_name") for step in document["steps"]] == [None, "large", "wise"]
    assert document["extra"]["took_over"] == {"step": 1, "teacher": "wise", "reason": "stuck", "detail": ""}
    assert document["steps"][1]["extra"]["examined"][0]["output"] == "1 failed"
    import_run.store(project.db, Search([file]))
    assert project.sql("SELECT assisted, teacher, escalated FROM attempts") == [(1, "wise", 1)] * 2
    assert project.sql("SELECT detail FROM attempts")[1][0].endswith("passed (done), with help")


def test_an_export_never_overwrites_and_one_file_holds_one_attempt(project):
    one = stored.store_run(project.db, [stored.attempt("a", "jev")])
    two = stored.store_run(project.db, [stored.attempt("a", "jev"), stored.attempt("b", "jev")])
    file, folder = project.folder / "one.json", project.folder / "out"
    with StoreReader(project.db) as store:
        for runs, target in ([one], file), ([two], folder):
            write_atif(store, runs, target)
            with pytest.raises(BadInput, match="already exists"):
                write_atif(store, runs, target)
        with pytest.raises(BadInput, match="holds one attempt, and there are 2; name a folder"):
            write_atif(store, [two], project.folder / "two.json")
    assert json.loads(file.read_bytes())["extra"]["outcome"] == "passed"
    assert len(list(folder.iterdir())) == 2


def test_follow_reads_a_named_file_with_its_subagents_and_new_files_in_a_named_folder(project):
    main, sub = Claude(), Claude(isSidechain=True, agentId="a1")
    named = write(project.folder / "s.jsonl", [main.user(0, "Go."), main.call(1, "Agent")])
    (project.folder / "jobs").mkdir()
    with following(project, "s.jsonl", "jobs") as printed:
        until(printed, "step 1 · working")
        write(project.folder / "unnamed.jsonl", rollout(new=False))
        write(project.folder / "s/subagents/agent-a1.jsonl", sub.work(2))
        until(printed, "step 3 · working")
        write(project.folder / "jobs/deep/down/r.jsonl", rollout(new=True))
        until(printed, "step 3 · your turn")
        named.unlink()
        until(printed, "s.jsonl is gone")
    assert project.sql("SELECT task, steps, reason FROM attempts") == [
        ("s", 3, "interrupted"),
        ("r", 3, "done"),
    ]
    assert project.sql("SELECT status, planned FROM runs") == [("finished", 2)]
    assert "no file or folder" in project.stepscope("import", "--follow", "gone", status=2).stderr
