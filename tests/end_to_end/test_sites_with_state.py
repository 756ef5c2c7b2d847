"""Tasks with a plain `url` on a site that has state, and that fails. Only the model is scripted."""

import threading

import pytest

from support.model_server import ModelServer, Reply, system_one
from support.project import until
from support.shop import PAGES, decider, follows_goal, goal_of
from support.tracker import Tracker, ticket


@pytest.fixture
def site(tmp_path):
    with Tracker(tmp_path / "state") as site:
        yield site


def test_work_that_check_or_an_earlier_repeat_has_done_is_not_graded(project, site):
    tasks = [
        ticket("idle", "DONE", f"{site.url}/ticket/3", solution=[{"click": "Close"}]),
        ticket("twice", url=f"{site.url}/ticket/4", expect={"text": "is closed"}),
    ]
    with ModelServer(follows_goal) as server:
        project.suite(models={"m": decider(server)}, tasks=tasks)
        project.stepscope("check", "suite.toml", "--task", "idle")
        project.run("--repeat", "2", "--jobs", "1")
    rows = project.sql("SELECT task, outcome, detail FROM attempts ORDER BY rowid")
    assert [outcome for _, outcome, _ in rows] == ["invalid", "invalid", "passed", "invalid"]
    assert "already holds at the start" in rows[0][2] and len(server.requests) == 2
    (warning,) = (text for text in project.report()["warnings"] if "no reset" in text)
    assert warning.startswith("twice changed 127.0.0.1")


def test_work_done_by_a_link_and_a_click_away_is_not_inherited(project, site):
    start, closed = f"{site.url}/issues", {"text": "4 is closed"}
    tasks = [
        ticket("after-check", "3", start, solution=[{"click": "3"}, {"click": "Close"}]),
        ticket("closes-and-leaves", "4, Close, Home", start, expect=closed),
        ticket("after-a-failure", "4", start, expect=closed),
        ticket("reads", "3", start, expect={"text": "Ticket 3"}),
        ticket("in-the-page", "Note", f"{site.url}/issue/5", expect={"text": "Noted"}),
    ]
    with ModelServer(follows_goal) as server:
        project.suite(models={"m": decider(server)}, tasks=tasks)
        project.stepscope("check", "suite.toml", "--task", "after-check")
        project.run("--jobs", "1")
        (site.state / "3.closed").unlink()
        project.suite(models={"m": decider(server)}, tasks=[tasks[0] | {"goal": "3, Close"}, tasks[-1]])
        project.run("--jobs", "2")
    outcomes = project.sql("SELECT outcome, detail LIKE '%for any visitor%' FROM attempts ORDER BY rowid")
    assert outcomes == [("invalid", 1), ("failed", 0), ("invalid", 1), *[("passed", 0)] * 4]


def test_the_work_of_a_failed_attempt_is_not_inherited_after_resume(project, site):
    start, closed = f"{site.url}/issues", {"text": "4 is closed"}
    tasks = [
        ticket("leaves", "4, Close, Home", start, expect=closed),
        ticket("looks", "4", start, expect=closed),
    ]
    refusals = [Reply({"error": {"message": "bad key"}}, status=401)]

    def script(request):
        return refusals.pop() if refusals and goal_of(request) == "4" else follows_goal(request)

    with ModelServer(script) as server:
        project.suite(models={"m": decider(server)}, tasks=tasks)
        project.run("--jobs", "1")
        project.stepscope("resume")
    outcomes = project.sql("SELECT outcome, detail LIKE '%for any visitor%' FROM attempts ORDER BY rowid")
    assert outcomes == [("failed", 0), ("invalid", 0), ("invalid", 1)]


def test_a_new_run_does_not_inherit_a_failed_attempts_work_until_the_site_is_forgotten(project, site):
    task = ticket("t", "4, Close, Home", f"{site.url}/issues", expect={"text": "4 is closed"})
    with ModelServer(follows_goal) as server:
        for goal in (task["goal"], "4"):
            project.suite(models={"m": decider(server)}, tasks=[task | {"goal": goal}])
            project.run()
        ((advice,),) = project.sql("SELECT detail FROM attempts WHERE outcome = 'invalid'")
        forgetting = advice.partition("run: stepscope ")[2].split()
        project.stepscope(*forgetting)
        assert "nothing is remembered" in project.refusal(*forgetting)
        project.stepscope("resume")
    outcomes = project.sql("SELECT outcome FROM attempts ORDER BY rowid")
    assert outcomes == [("failed",), ("invalid",), ("passed",)]


def test_the_same_task_on_two_apps_is_remembered_for_each(project, site, tmp_path):
    with Tracker(tmp_path / "other") as other, ModelServer(follows_goal) as server:
        apps = {"a": {"url": site.url}, "b": {"url": other.url}}
        for goal, names in (("4, Close, Home", "ab"), ("4", "b")):
            tasks = [ticket(app, goal, "/issues", app=app, expect={"text": "4 is closed"}) for app in names]
            project.suite(models={"m": decider(server)}, apps=apps, tasks=tasks)
            project.run("--jobs", "1")
    outcomes = project.sql("SELECT outcome FROM attempts ORDER BY rowid")
    assert outcomes == [("failed",), ("failed",), ("invalid",)]


@pytest.mark.parametrize(
    ("expect", "idles", "worker"),
    [({"command": "test -e state/3.closed"}, "DONE", "passed"), ({"text": "is closed"}, "CLICK", "invalid")],
)
def test_work_done_by_a_link_is_not_inherited_by_an_attempt_beside_it(project, site, expect, idles, worker):
    both_began = threading.Barrier(2, timeout=60)

    def script(request):
        if request.json["state"]["recent_actions"]:
            return system_one(request, operation="DONE")
        if both_began.wait():
            return follows_goal(request)
        until((site.state / "3.closed").exists)
        return system_one(request, operation=idles, click_target=request.option("click_target", "Again"))

    with ModelServer(script) as server:
        task = ticket("close", url=f"{site.url}/issue/3", expect=expect)
        project.suite(models={"m": decider(server)}, tasks=[task])
        project.run("--repeat", "2", "--jobs", "2")
    outcomes = sorted(outcome for (outcome,) in project.sql("SELECT outcome FROM attempts"))
    # One that was disturbed is made again, and then finds the work done.
    assert outcomes[-1] == worker and set(outcomes[:-1]) == {"invalid"}


def test_work_done_over_a_websocket_is_not_inherited(project, site):
    def script(request):
        page, has_acted = request.json["state"]["page"], request.json["state"]["recent_actions"][1:]
        if "is closed" in page["text"] or has_acted:
            return system_one(request, operation="DONE" if "is closed" in page["text"] else "WAIT")
        return follows_goal(request)

    holds = ticket("holds", "DONE", f"{site.url}/issues", expect={"command": "true"}, check_start=False)
    with ModelServer(script) as server:
        project.suite(models={"m": decider(server)}, tasks=[ticket("send", "3, Send", holds["url"]), holds])
        project.run("--repeat", "2", "--jobs", "1")
    outcomes = project.sql("SELECT outcome FROM attempts ORDER BY task, rowid")
    assert outcomes == [("passed",)] * 3 + [("invalid",)]


def test_an_answer_does_not_pass_on_an_earlier_attempts_work(project, site):
    expect = {"command": "test -e state/3.closed", "answer": "7"}
    moves = [{"click": "Close"}, {"answer": "7"}]
    project.suite(tasks=[ticket("close", url=f"{site.url}/issue/3", expect=expect, solution=moves)])
    project.run("--model", "script", "--repeat", "2", "--jobs", "1")
    assert project.sql("SELECT outcome FROM attempts ORDER BY rowid") == [("passed",), ("invalid",)]


def test_attempts_take_turns_after_a_change_and_one_that_it_disturbed_is_made_again(project, site):
    both_began, asked = threading.Barrier(2, timeout=60), set()

    def script(request):
        goal = goal_of(request)
        is_first = goal not in asked and len(asked) < 2
        asked.add(goal)
        if is_first:
            both_began.wait()
        if is_first and goal == "3, Close":
            until((site.state / "1.closed").exists)
            return system_one(request, operation="DONE")
        return follows_goal(request)

    def closing(number):
        return ticket(f"close-{number}", url=f"{site.url}/ticket/{number}", expect={"text": "is closed"})

    tasks = [closing(1), ticket("disturbed", "3, Close", f"{site.url}/faults"), closing(4), closing(5)]
    with ModelServer(script) as server:
        project.suite(models={"m": decider(server)}, tasks=tasks)
        project.run("--jobs", "2")
    rows = project.sql("SELECT task, outcome, started_at, ended_at FROM attempts ORDER BY started_at")
    assert [row[:2] for row in rows if row[1] != "passed"] == [("disturbed", "invalid")]
    assert len(rows) == 5
    assert all(row[2] >= max(earlier[3] for earlier in rows[:n]) for n, row in enumerate(rows) if n >= 2)
    assert not any("no reset" in text and "close-" in text for text in project.report()["warnings"])


def test_a_servers_failure_is_not_the_models_and_a_small_page_is_graded_as_it_is(
    project, site, shop, monkeypatch
):
    loading = "<iframe id=f></iframe><script>f.contentDocument.write('<p>an advert')</script>"
    monkeypatch.setitem(PAGES, "/advert", f"<button onclick=\"this.append('ne')\">Go</button>{loading}")
    faults, mortal = f"{site.url}/faults", Tracker(site.state).__enter__()

    def script(request):
        if goal_of(request) == "DONE":
            mortal.__exit__()
        return follows_goal(request)

    tasks = [
        *(ticket(button, button, faults) for button in ("drop", "error", "fetch", "hang")),
        ticket("gone", "DONE", f"{mortal.url}/ticket/9"),
        ticket("gives-up", "error, BLOCKED", faults),
        ticket("error-page", "broken", faults, expect={"urls": "/broken"}),
        ticket("missing-page", "missing", faults, expect={"urls": "/missing"}),
        ticket("broken-widget", "missing, BACK", faults),
        ticket("recovers", "broken, BACK, 3, Close", faults),
        shop.task("still-loading", "Go", "/advert", expect={"text": "Gone"}),
    ]
    with ModelServer(script) as server:
        project.suite(models={"m": decider(server)}, browser={"parallel": True}, tasks=tasks)
        project.run()
    assert dict(project.sql("SELECT task, outcome FROM attempts")) == {
        **dict.fromkeys(["drop", "error", "fetch", "hang", "gone", "gives-up", "error-page"], "invalid"),
        **dict.fromkeys(["missing-page", "broken-widget"], "failed"),
        **dict.fromkeys(["recovers", "still-loading"], "passed"),
    }
    details = dict(project.sql("SELECT task, detail FROM attempts"))
    assert "POST /drop got no answer" in details["drop"] and "PUT /error got HTTP 500" in details["fetch"]


def test_the_backend_decides_where_the_page_cannot(project, site):
    def task(name, goal, number, **expect):
        command = f"test -e state/{number}.closed"
        return ticket(name, goal, f"{site.url}/ticket/{number}", expect={"command": command, **expect})

    (site.state / "6.closed").touch()
    tasks = [
        task("moves-on", "Close, Home", 3),
        task("stays", "Close", 4, urls="/ticket/4"),
        task("banner-only", "DONE", 5, text="Ticket 5"),
        task("done-before", "Home", 6, urls="/home"),
    ]
    with ModelServer(follows_goal) as server:
        project.suite(models={"m": decider(server)}, browser={"parallel": True}, tasks=tasks)
        project.run()
    assert dict(project.sql("SELECT task, outcome FROM attempts")) == {
        "moves-on": "passed",
        "stays": "passed",
        "banner-only": "failed",
        "done-before": "invalid",
    }
