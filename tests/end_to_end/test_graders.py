"""A user's graders on real pages and workspaces: hidden, proved, hashed, and applied again by `regrade`."""

import runpy
from functools import partial

import pytest

import stepscope
from support import calc
from support.model_server import ModelServer

CHECKS = """
from pathlib import Path

def answer(submission):
    given = submission.workspace / "answer.txt"
    return given.is_file() and given.read_text() == Path(__file__).with_name("key.txt").read_text()

async def halves(submission):
    status, _ = await submission.run_async("python -m hidden.odd")
    return status == 0 and "+def half" in submission.diff

def writes(submission):
    for name in ("to-new", "to-program"):
        (submission.workspace / name).write_text("input")
    return submission.run("env/bin/python -c pass")[0] == 0

def titled(submission):
    return "<title>Wave</title>" in submission.html

def always(submission):
    return True

def careless(submission):
    return (submission.workspace / "answer.txt").read_text() == "42"

def arrived(submission):
    return submission.url.endswith("/next.html") and submission.title == "Next"
"""
SCRIPT = """
import stepscope

def sees(submission, name):
    seen = submission.workspace / "seen.txt"
    return seen.is_file() and name in seen.read_text()

class Sees(stepscope.Grader):
    def __init__(self, name):
        self.name = name

    def grade(self, submission):
        return sees(submission, self.name)

def once(claim):
    return stepscope.Verdict("block", "Again.") if claim.number == 1 else stepscope.Verdict("allow")
"""
ANSWER = {"use": "checks:answer", "files": ["key.txt"]}
WAVE = "<title>Wave</title><p id=p></p><script>setInterval(() => p.textContent = Date.now(), 20)</script>"


@pytest.fixture
def project(project):
    project.write("checks.py", CHECKS)
    project.write("key.txt", "42\n")
    project.write("repo/README", "Answer.")
    return project


def coding(name, command, graders=(ANSWER,), **keys):
    task = {"id": name, "kind": "coding", "repo": "repo", "request": f"{name}: answer."}
    return task | {"graders": list(graders), "solution": [{"run": command}]} | keys


def run(project, *tasks, **flags):
    return stepscope.run(project.suite(tasks=list(tasks)), db=project.db, models=["script"], **flags)


def regraded(project):
    found = stepscope.regrade(db=project.db)
    return {each.before.task: each.after.outcome if each.after else each.note for each in found}


def test_the_agent_can_neither_read_a_grader_nor_link_to_its_files(project):
    key = project.folder / "key.txt"
    run(
        project,
        coding("honest", "echo 42 > answer.txt", repo="."),
        coding("copies", f"cat key.txt {key} checks.py > answer.txt; ls", repo="."),
        coding("links", f"ln -s {key} answer.txt"),
        coding("links inside", "echo 42 > mine; ln -s mine near; ln -s $PWD/near answer.txt"),
    )
    outcomes = {task: outcome for task, (outcome, _) in project.endings().items()}
    assert outcomes == {"honest": "passed", "copies": "failed", "links": "failed", "links inside": "passed"}
    store = stepscope.Store(project.db)
    (copies,) = (each for each in store.attempts() if each.task == "copies")
    sql = "SELECT json_extract(data, '$.output') FROM events WHERE type = 'ran' AND attempt_id = ?"
    output = store.blob(project.sql(sql, copies.id)[0][0]).decode()
    assert output.count("No such file") == 3 and "repo" in output


def test_a_link_cannot_make_a_grader_write_outside_the_copy(project):
    new, program = project.folder / "new", project.write("program", "#!/bin/sh\n")
    program.chmod(0o755)
    command = f"ln -s {new} to-new; ln -s {program} to-program; python -m venv --without-pip env"
    run(project, coding("t", command, ["checks:writes"]))
    assert project.endings() == {"t": ("passed", "done")}
    assert not new.exists() and program.read_text() == "#!/bin/sh\n"


def test_a_grader_runs_commands_beside_the_other_checks(project):
    project.write("wrong.patch", "--- /dev/null\n+++ b/extra\n@@ -0,0 +1 @@\n+x\n")
    task = calc.task(project, graders=["checks:halves"], solution=[{"run": calc.RIGHT}])
    task["wrong"] = [{"patch": "wrong.patch", "fails": [1, 2]}]
    (proof,) = stepscope.check(project.suite(tasks=[task]), db=project.db).tasks
    assert [control.holds for control in proof.controls] == [True] * 3


@pytest.mark.parametrize(
    ("grader", "cause"),
    [("always", "it ended as passed"), ("careless", "grader checks:careless failed: FileNotFoundError")],
)
def test_a_grader_that_fails_its_control_stops_the_run_before_a_model_is_called(project, grader, cause):
    with ModelServer(calc.plays(t=[])) as server, pytest.raises(stepscope.Fault, match=cause):
        tasks = [coding("t", "true", [f"checks:{grader}"])]
        suite = project.suite(models={"m": calc.author(server)}, tasks=tasks, run={"controls": True})
        stepscope.run(suite, db=project.db)
    assert not server.requests


def test_a_changed_grader_is_noticed_by_resume_pairing_and_regrade(project):
    tasks = [coding(name, f"echo {name} > answer.txt") for name in ("42", "43")]
    tasks.append(coding("live", "echo 42 > answer.txt", [ANSWER | {"live": True}]))
    tasks.append(coding("broken", "true", [{"use": "checks:careless"}]))
    run(project, *tasks)
    for file, text in [("key.txt", "43\n"), ("checks.py", CHECKS + "# edited")]:
        before = (project.folder / file).read_text()
        project.write(file, text)
        with pytest.raises(stepscope.BadInput, match=f"{file} has changed"):
            stepscope.resume(db=project.db)
        project.write(file, before)

    project.write("key.txt", "43\n")
    assert regraded(project) == {
        "42": "failed",
        "43": "passed",
        "live": "grader checks:answer is live, and grades only a live attempt; run it again",
    }


def test_runs_are_paired_only_under_the_same_grader(project):
    def report(*runs):
        return str(stepscope.Store(project.db).report(*runs))

    def with_model():
        tasks = [coding("t", "true")]
        return stepscope.run(project.suite(models={"m": calc.author(server)}, tasks=tasks), db=project.db)

    with ModelServer(calc.plays(t=[])) as server:
        first, same = with_model(), with_model()
        project.write("checks.py", CHECKS.replace("given.read_text() ==", "given.read_text() !="))
        changed = with_model()
    assert "they differ in graders" in report(first, changed) and "they differ" not in report(first, same)


def test_a_page_is_graded_live_and_again_from_the_store(project):
    project.write("index.html", '<a href="next.html">Next</a> <a href="checks.py">Peek</a>')
    project.write("next.html", "<title>Next</title>Arrived.")
    page = {"kind": "browser", "site": ".", "url": "/", "goal": "Go on.", "graders": ["checks:arrived"]}
    run(project, *(page | {"id": link, "solution": [{"click": link}]} for link in ("Next", "Peek")))
    assert project.endings() == {"Next": ("passed", "done"), "Peek": ("failed", "false_done")}

    project.write("checks.py", "def arrived(submission): return '404' in submission.text")
    assert regraded(project) == {"Next": "failed", "Peek": "passed"}


def test_an_artifact_needs_no_features_beside_a_grader(project):
    project.write("wave.html", f"<!doctype html>{WAVE}")
    project.write("other.html", f"<!doctype html>{WAVE.replace('Wave', 'Other')}")
    task = {"id": "a", "kind": "artifact", "prompt": "Draw.", "graders": ["checks:titled"]}
    task["controls"] = {"pass": "wave.html", "fail": "other.html"}
    tasks = [task, task | {"id": "b", "graders": ["checks:always"], "controls": {"fail": "other.html"}}]
    proofs = stepscope.check(project.suite(tasks=tasks), db=project.db).tasks
    assert [[control.holds for control in proof.controls] for proof in proofs] == [[True, True], [False]]


def test_objects_judge_and_grade_and_the_file_that_defines_them_is_hidden(project):
    script = runpy.run_path(str(project.write("repo/script.py", SCRIPT)))
    task = coding("t", "ls > seen.txt", [script["Sees"]("README")], repo=project.folder / "repo")
    suite = {"run": {"models": ["script"], "controls": False}, "tasks": [task]}
    stepscope.run(suite, db=project.db, setups=[script["once"]])
    store = stepscope.Store(project.db)
    (attempt,) = store.attempts()
    verdicts = [verdict.verdict for step in store.steps(attempt) for _, verdict in step.verdicts]
    assert (attempt.outcome, verdicts) == ("passed", ["block", "allow"])

    task["graders"] = [partial(script["sees"], name="script.py")]
    (again,) = stepscope.regrade(db=project.db, suite=suite)
    assert again.flipped and again.after.outcome == "failed"
