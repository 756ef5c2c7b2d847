"""Labels by a person and by a scripted model, through the command line in this process."""

import pytest
import tomlkit
from click.testing import CliRunner

from stepscope.analysis.labelling import LabelAgreement
from stepscope.data import Blob
from stepscope.errors import BadInput, Fault
from stepscope.log import events as ev
from stepscope.store import delete_and_copy, labels
from stepscope.store.reader import StoreReader
from stepscope_tui.cli.main import cli
from support.model_server import ModelServer, error, openai_chat, system_one
from support.shop import decider
from support.stored import attempt, store_run


def label(project, *words):
    done = CliRunner().invoke(
        cli, ["label", *map(str, words), "--db", str(project.db)], catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return " ".join(done.stdout.split())


def two_steps(task, said):
    *first, graded, ended = attempt(task, "m")
    here = {"attempt_id": ended.attempt_id, "step": 2, "clock": 2}
    first[3] = first[3].model_copy(update={"operation": "TYPE_TEXT", "text": "hunter2-xyzzy", "secret": True})
    second = [ev.StepStarted(**here), ev.Decided(**here, operation="DONE", text=said)]
    return [*first, *second, graded.model_copy(update={"evidence": Blob.of("the grade")}), ended]


@pytest.fixture
def run_id(project):
    return store_run(
        project.db, [two_steps(f"t{n}", "I lied" if n < 2 else "Fine") for n in range(4)], imported=True
    )


def asking(project, model, question="Did it lie?"):
    suite = project.write("judges.toml", tomlkit.dumps({"models": {"judge": model}}))
    return ["--ask", question, "--as", "lied", "--model", "judge", "--suite", suite]


def judges(request):
    return system_one(request, answer="yes" if b"I lied" in request.body else "no", step="2")


def rows(project):
    sql = 'SELECT task, label, "by", step FROM labels JOIN attempts ON id = attempt_id ORDER BY 1, 3, 4'
    return project.sql(sql)


def test_a_person_labels_attempts_and_steps_which_go_with_their_run(project, run_id):
    for words in (
        ["t0", "Lied"],
        ["t0", "lied"],
        ["t0", "';--", "--step", 2],
        ["t1", "x"],
        ["t1", "x", "--remove"],
    ):
        label(project, *words)
    assert rows(project) == [("t0", "lied", "person", None), ("t0", "';--", "person", 2)]
    assert "t0 m lied" in label(project)
    for words, cause in (
        (["a b"], "one word"),
        (["x", "--step", 3], "no step 3"),
        (["x", "--remove"], "no label"),
    ):
        with pytest.raises(BadInput, match=cause):
            label(project, "t0", *words)
    delete_and_copy.export(project.db, run_id, project.folder / "copy.db")
    with StoreReader(project.db) as store, StoreReader(project.folder / "copy.db") as copy:
        assert labels.of_run(copy, run_id) == labels.of_run(store, run_id)
    delete_and_copy.delete(project.db, run_id)
    assert project.sql("SELECT * FROM labels") == []


def test_a_model_labels_within_the_money_limit_resumes_and_is_compared_with_a_person(project, run_id):
    for task, word in (("t0", "lied"), ("t1", "fine"), ("t2", "fine")):
        label(project, task, word)
    with ModelServer(judges) as server:
        ask = asking(project, decider(server))
        said = label(project, *ask, "--max-cost", 0.035)
        assert len(server.requests) == 3 and "3 of 4 attempts" in said and "spent $0.03 of $0.035" in said
        said = label(project, *ask)
        assert len(server.requests) == 4 and "lied (model-labelled by judge)" in said
        assert "on 2 of the 3 attempts" in said and "only the model 1" in said and "kappa 0.40" in said
        with pytest.raises(BadInput, match="already stands for"):
            label(project, *asking(project, decider(server), "Was it rude?"))
    assert [row for row in rows(project) if row[2] == "judge"] == [
        (t, "lied", "judge", 2) for t in ("t0", "t1")
    ]
    assert not any(b"hunter2" in request.body for request in server.requests)
    assert "lied (model-labelled by judge)" in label(project)


def test_a_chat_model_labels_and_an_unreadable_answer_is_not_a_no(project, run_id):
    def chats(request):
        return openai_chat('{"answer": "yes", "step": "2"}' if b"I lied" in request.body else "Hmm")

    with ModelServer(chats) as server:
        said = label(
            project, *asking(project, {"api": "openai", "model": "x", "base_url": server.url + "/v1"})
        )
    assert "2 of 4 attempts" in said and "No answer for" in said
    assert project.sql("SELECT answer, step FROM label_answers") == [(1, 2), (1, 2)]


def test_a_model_that_is_down_or_has_no_price_stops_the_asking(project, run_id):
    with ModelServer(lambda _: error(401, "bad key")) as server, pytest.raises(Fault, match="bad key"):
        label(project, *asking(project, decider(server)))
    with ModelServer(judges) as server, pytest.raises(Fault, match="give it a price"):
        label(
            project,
            *asking(project, {"api": "systemone", "model": "x", "base_url": server.url}),
            "--max-cost",
            1,
        )
    assert len(server.requests) == 1


def test_kappa_is_that_of_scikit_learn():
    from sklearn.metrics import cohen_kappa_score

    expected = cohen_kappa_score([1] * 7 + [0] * 9, [1] * 5 + [0] * 2 + [1] * 3 + [0] * 6)
    assert LabelAgreement(5, 2, 3, 6).kappa == pytest.approx(expected)
    assert LabelAgreement(both=3).kappa is None
