"""Controls, regrading, asking a verifier, and `verify`."""

import socket

from support import calc
from support.model_server import ModelServer, in_turn, openai_chat
from support.shop import PAGES, decider, follows_goal


def test_a_failed_control_stops_the_run_before_any_model_is_paid(project, shop):
    project.controls = True
    with ModelServer(follows_goal) as server:
        tasks = [shop.task("sound", "Dune"), shop.task("given-away", "DONE", "/dune")]
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        assert "task given-away: a control failed" in project.run(status=1).stderr
        assert not server.requests and project.sql("SELECT * FROM runs") == []
        assert "without controls" in project.run("--no-controls").stdout


def test_controls_are_cached_by_content(project):
    project.controls = True

    def cached():
        project.run()
        return [control["cached"] for control in project.report()["controls"]]

    with ModelServer(calc.plays(half=[])) as server:
        tasks = [calc.task(project, solution=[{"run": calc.RIGHT}])]
        project.suite(models={"coder": calc.author(server)}, tasks=tasks)
        assert cached() == [False, False]
        assert cached() == [True, True]
        project.write("hidden/odd.py", "import a_library_that_is_missing")
        assert "No module named 'a_library_that_is_missing'" in project.run(status=1).stderr


def test_a_remote_start_page_that_has_come_to_pass_stops_the_next_run(project, shop, monkeypatch):
    project.controls = True
    with ModelServer(follows_goal) as server:
        task = shop.task("buy", "DONE", expect={"text": ["Order placed"]})
        project.suite(models={"jev": decider(server)}, tasks=[task])
        project.run()
        monkeypatch.setitem(PAGES, "/", "<h1>Order placed</h1>")
        assert "task buy: a control failed" in project.run(status=1).stderr


def test_a_site_that_is_down_ends_only_its_own_attempt(project, shop):
    project.controls = True
    with ModelServer(follows_goal) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = shop.task("down", "Dune", url=f"http://127.0.0.1:{closed.getsockname()[1]}/")
        project.suite(models={"jev": decider(server)}, tasks=[down, shop.task("up", "Dune")])
        assert "its grader is not proved" in project.run().stdout
    assert project.endings() == {"down": ("invalid", "harness_error"), "up": ("passed", "done")}


def test_regrade_flips_what_a_changed_grader_sees_otherwise_and_keeps_both(project, shop):
    def suite(price, **coding):
        tasks = [
            shop.task("price", "Dune", models=["jev"], expect=price),
            shop.task("same", "Dune", models=["jev"]),
            calc.task(project, models=["coder"], **coding),
        ]
        project.suite(models={"jev": decider(server), "coder": calc.author(chat)}, tasks=tasks)

    with ModelServer(follows_goal) as server, ModelServer(calc.plays(half=[calc.WRONG])) as chat:
        suite({"text": "£54.68"}, requirements=[{"text": "Even", "check": "python -m hidden.even"}])
        project.run()
        before = len(server.requests), len(chat.requests)
        suite({"css": [{"selector": "h1 + .price", "text": "£54.86", "visible": True}]})
        printed = project.stepscope("regrade").stdout
        assert (len(server.requests), len(chat.requests)) == before

    assert project.sql("SELECT task, first_outcome, outcome FROM attempts ORDER BY rowid") == [
        ("price", "failed", "passed"),
        ("same", "passed", "passed"),
        ("half", "passed", "failed"),
    ]
    assert [line.split()[1] for line in printed.splitlines() if line.rstrip().endswith(" flipped")] == [
        "price",
        "half",
    ]
    assert "3 attempts regraded, 0 flipped" in project.stepscope("regrade").stdout
    assert project.sql("SELECT first_outcome FROM attempts WHERE task = 'price'") == [("failed",)]
    project.stepscope("verify")


def test_ask_scores_a_verifier_against_the_grader(project):
    verdicts = in_turn(
        openai_chat("Verdict: FAIL"), openai_chat("Verdict: PASS"), openai_chat("Verdict: FAIL")
    )

    def examine(request):
        return verdicts(request) if calc.turn_of(request) else openai_chat(bash="tail -1 calc.py")

    with ModelServer(calc.plays(half=[calc.WRONG])) as server, ModelServer(examine) as verifier:
        models = {"coder": calc.author(server), "judge": calc.author(verifier)}
        project.suite(models=models, tasks=[calc.task(project)])
        project.run("--model", "coder")
        attempts = project.sql("SELECT * FROM attempts")
        printed = project.stepscope("ask", attempts[0][0], "--verifier", "judge", "--repeat", 3).stdout

    assert "The grader says FAIL" in printed and "Right in 2 of 3, for $0.06" in printed
    assert verifier.requests[-1].json["messages"][-1]["content"] == "def half(n): return n // 2"
    assert project.sql("SELECT * FROM attempts") == attempts
    assert project.sql("SELECT count(*) FROM events WHERE type = 'asked'") == [(3,)]
    project.stepscope("verify")


def test_verify_finds_a_flipped_byte(project):
    project.suite(
        tasks=[calc.task(project, models=["script"], solution=[{"run": "echo $((6 * 7))nd-output"}])]
    )
    project.run()
    project.stepscope("verify")
    ((attempt_id,),) = project.sql("SELECT id FROM attempts")

    content = project.db.read_bytes()
    assert b"42nd-output" in content
    project.db.write_bytes(content.replace(b"42nd-output", b"43nd-output"))
    assert f"attempt {attempt_id}" in project.stepscope("verify", status=1).stdout
    assert "nothing was exported" in project.stepscope("export", status=1).stderr


def test_a_selector_that_is_not_css_is_bad_input(project, shop):
    project.controls = True
    with ModelServer(follows_goal) as server:
        tasks = [shop.task("a", "Dune", expect={"css": [{"selector": "p[", "count": 1}]})]
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        assert project.refusal("run", "suite.toml").endswith(
            "suite.toml: task a: not a valid CSS selector: p["
        )
    assert not server.requests


def test_regrade_sees_all_that_was_graded_and_the_first_claim_too(project):
    project.controls = True
    ignored = "mkdir lib; echo 'def half(n): return n // 2' > lib/m.py; echo 'from lib.m import *' >> calc.py"
    turns = [{"run": ignored}, {"run": r"printf 'caf\xe9\n' >> notes.txt"}]
    project.write("repo/.gitignore", "lib/\n")
    project.suite(tasks=[calc.task(project, models=["script"], script=turns)])
    project.run("--setup", "stop-hook")
    claims = "SELECT first_claim_passed, outcome FROM attempts"
    assert project.sql(claims) == [(0, "failed")]

    project.write("hidden/odd.py", "import calc; assert calc.half(3) == 1")
    assert "not proved" not in project.stepscope("regrade").stdout
    assert project.sql(claims) == [(1, "passed")]

    project.write("hidden/odd.py", "")
    project.write("hidden/even.py", "")
    assert "expected that the untouched repo fails" in project.stepscope("regrade", status=1).stderr
    assert "changed no grade" in project.report()["warnings"][0]


def test_a_test_runner_that_is_not_installed_is_bad_input(project):
    project.controls = True
    with ModelServer(calc.plays(half=[calc.RIGHT])) as server:
        project.suite(
            models={"coder": calc.author(server)}, tasks=[calc.task(project, test="python -S -m pytest")]
        )
        assert "No module named pytest); install it with the task's prepare" in project.refusal(
            "run", "suite.toml"
        )
    assert not server.requests
