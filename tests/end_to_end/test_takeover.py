"""A teacher goes on where a student fails, and `export --format decisions` gives what can be learnt."""

import json

import pytest

from stepscope.analysis.assist_records import TakeoverRecord
from stepscope.analysis.records import Report
from stepscope.errors import BadInput
from stepscope.exchange.training_data import decisions
from stepscope.runs import fork
from stepscope.store.reader import StoreReader
from stepscope_tui.report import assist_tables
from support.model_server import ModelServer, openai_chat, system_one
from support.project import Project
from support.shop import FILLER, Shop, decider, goal_of

PASSWORD = "corr&ct horse"
LOGIN = (
    '<form action="in.html"><label>User <input name="user"></label>'
    f'<label>Password <input type="password" name="word"></label><button>Enter</button></form>{FILLER}'
)


def click(request, label):
    return system_one(request, operation="CLICK", click_target=request.option("click_target", label))


def student(request):
    """Fails in the way that the goal names."""
    goal, steps = goal_of(request), len(request.json["state"]["recent_actions"])
    if goal == "time":
        return None
    if goal in ("actions", "cost"):
        return click(request, "Next")
    if goal == "stuck":
        return click(request, "Nothing")
    if not steps and goal in ("astray", "alone", "hopeless"):
        return click(request, "Dune" if goal == "alone" else "Emma")
    return system_one(request, operation="BLOCKED" if goal.startswith("Log in") else "DONE")


def teacher(request):
    page, recent = request.json["state"]["page"], request.json["state"]["recent_actions"]
    if goal_of(request) == "hopeless" or page["url"].endswith("/dune") or "in.html?" in page["url"]:
        return system_one(request, operation="DONE")
    if goal_of(request).startswith("Log in") and len(recent) < 2:
        field = request.option("type_text_target", ["User", "Password"][len(recent)])
        return system_one(request, operation="TYPE_TEXT", type_text_target=field)
    labels = [element["label"] for element in request.json["state"]["elements"]]
    return click(request, next(label for label in ("Dune", "Enter", "Home") if label in labels))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    def script(request):
        if request.json["model"] == "helper":
            secret = '"input_type":"password"' in request.json["messages"][-1]["content"].replace(" ", "")
            return openai_chat(json.dumps({"text": PASSWORD if secret else "ada"}))
        if request.json["model"] == "teacher":
            return teacher(request)
        return student(request) or (server.closing.wait(), {})[1]

    with Project(tmp_path_factory.mktemp("taught")) as project, Shop() as shop, ModelServer(script) as server:
        project.write("site/login.html", LOGIN)
        project.write("site/in.html", f"<h1>Welcome</h1>{FILLER}")
        login = {"id": "login", "kind": "browser", "site": "site", "url": "/login.html"}
        login |= {"goal": f"Log in as ada with {PASSWORD}", "expect": {"text": ["Welcome"]}}
        tasks = [
            shop.task("time", "time", "/dune", limits={"seconds": 5}, check_start=False),
            *(shop.task(goal, goal) for goal in ("alone", "astray", "stuck", "hopeless")),
            shop.task("actions", "actions", "/walk/a/0", limits={"actions": 2, "decisions": 3}),
            shop.task("cost", "cost", "/walk/b/0", limits={"cost_usd": 0.03}),
            login,
        ]
        scripted = [
            shop.task("restart", "astray", solution=[{"click": "Dune"}]),
            shop.task("unsolved", "early"),
        ]
        helper = {"api": "openai", "model": "helper", "base_url": f"{server.url}/v1", "price": {"input": 0}}
        project.suite(
            models={
                "student": decider(server, model="student", takeover="teacher"),
                "pupil": decider(server, model="student", takeover="script"),
                "teacher": decider(server, model="teacher", text_helper="helper"),
                "helper": helper,
            },
            tasks=[
                *({**task, "models": ["student"]} for task in tasks),
                *({**task, "models": ["pupil"]} for task in scripted),
            ],
        )
        project.output = project.run("--no-controls", "--no-screenshots", "--jobs", 3)
        project.sent = [request.json for request in server.requests if request.json["model"] == "teacher"]
        yield project


def exported(project, target, split="task", test_share=0.2):
    with StoreReader(project.db) as store:
        decisions.write(store, [store.run().id], target, split, test_share)
    return [json.loads(line) for line in target.read_text().splitlines()]


def test_the_teacher_goes_on_with_fresh_budgets_and_the_student_gets_no_credit(taught):
    rows = taught.sql("SELECT task, outcome, assisted, teacher, first_claim_passed FROM attempts")
    assert {task: tuple(rest) for task, *rest in rows} == {
        "alone": ("passed", 0, None, 1),
        "astray": ("passed", 1, "teacher", 0),
        "hopeless": ("failed", 1, "teacher", 0),
        **dict.fromkeys(("stuck", "actions", "cost", "time", "login"), ("passed", 1, "teacher", None)),
        "restart": ("passed", 1, "script", 0),
        "unsolved": ("failed", 0, None, 0),
    }
    assert (
        "script does not take over on tasks that have no solution"
        in taught.output.stdout + taught.output.stderr
    )
    assert "Takeovers" in taught.output.stdout

    report = taught.report()
    assert {row["model"]: row["passed"] for row in report["rows"]} == {"student": 1, "pupil": 0}
    by_model, by_script = report["takeovers"]
    assert by_model["by_reason"] == {
        "false_done": 2,
        **dict.fromkeys(("blocked", "stuck", "action_limit", "cost_limit", "time_limit"), 1),
    }
    assert (by_model["taken_over"], by_model["teacher_passed"], by_model["teacher_failed"]) == (7, 6, 1)
    assert by_model["teacher_steps"] == len(taught.sent)
    assert by_model["teacher_cost_usd"] == pytest.approx(0.01 * len(taught.sent))
    cut_off = TakeoverRecord.model_validate(by_model | {"teacher_failed": 0})
    (table,) = assist_tables.tables(Report.model_validate(report | {"takeovers": [cut_off]}))
    assert table.rows[0][2:4] == ["7/8", "6/6"] and "1 where the teacher was cut off" in table.notes[-1]
    assert (by_model["scripted"], by_script["scripted"]) == (False, True)


def test_only_the_steps_that_led_to_a_pass_are_exported(taught, tmp_path):
    said = taught.stepscope("export", "--format", "decisions", "-o", tmp_path / "all.jsonl").stdout
    content = (tmp_path / "all.jsonl").read_text()
    lines = [json.loads(line) for line in content.splitlines()]
    assert f"Wrote {len(lines)} decisions of 8 passed attempts" in said

    def steps(task):
        return [
            (line["step"], line["by"], line["model"], line["answer"])
            for line in lines
            if line["task"] == task
        ]

    dune, done = {"operation": "CLICK", "click_target": "1"}, {"operation": "DONE"}
    assert steps("alone") == [(1, "model", "student", dune), (2, "model", "student", done)]
    assert steps("restart") == [(3, "script", "script", dune), (4, "script", "script", done)]
    assert [step[:3] for step in steps("astray")] == [(n, "model", "teacher") for n in (3, 4, 5)]
    assert steps("hopeless") == []
    assert [step for step in steps("login") if "text" in step[3]] == [(2, "model", "helper", {"text": "ada"})]
    assert "horse" not in content and "horse" in json.dumps(taught.sent)

    # What was rebuilt is what the teacher was sent, but for the questions that have one option.
    sent = [(request["state"], request["questions"]["operation"]) for request in taught.sent]
    rebuilt = [line["request"] for line in lines if line["model"] == "teacher" and line["task"] != "login"]
    assert len(rebuilt) == 12
    assert [
        request for request in rebuilt if (request["state"], request["questions"]["operation"]) not in sent
    ] == []
    restarted = next(line["request"]["state"] for line in lines if line["task"] == "restart")
    assert restarted["recent_actions"] == [] and restarted["page"]["url"].endswith("/")


def test_a_task_or_site_is_on_one_side_and_no_file_is_overwritten(taught, tmp_path):
    for split in ("task", "site"):
        lines = exported(taught, tmp_path / split, split, 0.5)
        assert len({(line[split], line["split"]) for line in lines}) == len({line[split] for line in lines})
    assert {line["site"] for line in lines} == {"127.0.0.1", "site"}
    assert {line["split"] for line in exported(taught, tmp_path / "half", "task", 0.5)} == {"train", "test"}
    before = (tmp_path / "half").read_bytes()
    with pytest.raises(BadInput, match="already exists"):
        exported(taught, tmp_path / "half")
    assert (tmp_path / "half").read_bytes() == before


def test_a_teachers_step_cannot_be_forked(taught):
    ((attempt,),) = taught.sql("SELECT id FROM attempts WHERE task = 'astray'")
    with pytest.raises(BadInput, match="step 3 is the teacher's; fork from step 2"):
        fork.begin(taught.db, attempt, 3)
