"""A regrade gives the verdict that a live grade would, or the attempt keeps its grade and is named."""

from support import calc
from support.model_server import ModelServer
from support.shop import FILLER, decider, follows_goal


def test_checks_see_what_a_diff_lacks_and_a_failed_control_changes_no_grade(project):
    def suite(check):
        wanted = [{"text": "Set up", "check": check}]
        task = {"id": "set", "kind": "coding", "repo": "repo", "request": "set: up", "requirements": wanted}
        project.suite(models={"coder": calc.author(server)}, tasks=[task])

    project.controls = True
    project.write("repo/a.txt", "a")
    with ModelServer(
        calc.plays(set=["mkdir logs; chmod 600 a.txt; echo b >> a.txt; git commit -qam fix"])
    ) as server:
        suite("test -d other")
        project.run()
    suite("true")
    assert "changed no grade" in project.stepscope("regrade", status=1).stderr
    assert project.sql("SELECT outcome, regraded FROM attempts") == [("failed", 0)]

    suite("test -d logs && [ $(stat -c %a a.txt) = 600 ] && git log | grep -q fix")
    project.stepscope("regrade")
    assert project.endings() == {"set": ("passed", "done")}


def test_a_new_selector_is_hidden_by_a_linked_style_sheet(project):
    def suite(expect):
        task = {
            "id": "order",
            "kind": "browser",
            "site": "site",
            "url": "/",
            "goal": "DONE",
            "expect": expect,
            "check_start": False,
        }
        project.suite(models={"jev": decider(server)}, tasks=[task])

    project.write("site/index.html", f"<link rel=stylesheet href=s.css>{FILLER}<p id=ok>Order placed")
    project.write("site/s.css", "#ok { display: none }")
    with ModelServer(follows_goal) as server:
        suite({"text": ["small shop"]})
        project.run()
    suite({"css": [{"selector": "#ok", "visible": True}]})
    project.stepscope("regrade")
    assert project.sql("SELECT first_outcome, outcome FROM attempts") == [("passed", "failed")]


def test_changed_limits_are_applied_to_the_steps_or_refused_by_name(project, shop):
    def suite(short, long, **more):
        tasks = [shop.walk("short", 2, limits=short), shop.walk("long", 3, limits=long)]
        project.suite(models={"jev": decider(server)}, tasks=tasks, **more)

    as_run = {"short": ("passed", "done"), "long": ("failed", "action_limit")}
    with ModelServer(follows_goal) as server:
        suite({}, {"actions": 2})
        project.run()
    assert project.endings() == as_run

    suite({"actions": 1}, {"actions": 3})
    printed = project.stepscope("regrade", status=1).stdout
    assert "(long): not regraded: limits.actions was 2 and is 3 now" in " ".join(printed.split())
    assert project.endings() == dict.fromkeys(as_run, ("failed", "action_limit"))

    suite({"actions": 2}, {"actions": 2})
    project.stepscope("regrade")
    assert project.endings() == as_run

    suite({"cost_usd": 0.015}, {"actions": 2})
    assert "limits.cost_usd" in project.stepscope("regrade", status=1).stdout
    assert project.endings() == as_run
    project.stepscope("verify")
