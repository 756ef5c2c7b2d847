import json
import threading

import pytest

from stepscope.store.reader import StoreReader
from support.model_server import ModelServer, Reply, error, openai_chat, system_one
from support.shop import decider, follows_goal, goal_of

KEY = "sk-not/a-real-key-0123456789"


def test_each_way_to_end(project, shop):
    looping = ", ".join(["Emma", "Home"] * 10)
    priced = {"urls": "/dune", "css": [{"selector": ".price", "text": "£54.86"}]}
    tasks = [
        shop.task("right", "Dune", expect=priced),
        shop.task("wrong-price", "Dune", expect={"css": [{"selector": ".price", "text": "£5"}]}),
        shop.task("wrong-page", "Emma"),
        shop.task("hidden-text", "Emma", expect={"text": "Dune (Dune #1)"}),
        shop.task("short-page", "Bare", expect={"text": "Dune (Dune #1)"}),
        shop.task("right-page-no-claim", "Dune, BLOCKED"),
        shop.task("no-change", ", ".join(["Nothing"] * 10)),
        shop.task("cycle", looping),
        shop.task("never-offered", "FLY"),
        shop.walk("actions", 9, limits={"actions": 2}),
        shop.walk("last-action", 2, limits={"actions": 2}),
        shop.walk("decisions", 9, limits={"decisions": 3}),
        shop.walk("cost", 9, limits={"cost_usd": 0.03}),
        shop.task("time", "HANG", limits={"seconds": 10}),
        shop.task("no-page", "Dune", "/hang-up"),
        {"id": "ungraded", "kind": "browser", "url": shop.url, "goal": "Dune"},
    ]

    def script(request):
        if goal_of(request) == "HANG":
            server.closing.wait()
        return follows_goal(request)

    with ModelServer(script) as server:
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        printed = project.run().stdout

    assert project.endings() == {
        "right": ("passed", "done"),
        "wrong-price": ("failed", "false_done"),
        "wrong-page": ("failed", "false_done"),
        "hidden-text": ("failed", "false_done"),
        "short-page": ("passed", "done"),
        "right-page-no-claim": ("failed", "blocked"),
        "no-change": ("failed", "stuck"),
        "cycle": ("failed", "stuck"),
        "never-offered": ("failed", "api_error"),
        "actions": ("failed", "action_limit"),
        "last-action": ("passed", "done"),
        "decisions": ("failed", "decision_limit"),
        "cost": ("failed", "cost_limit"),
        "time": ("failed", "time_limit"),
        "no-page": ("invalid", "harness_error"),
        "ungraded": (None, "done"),
    }
    steps = dict(project.sql("SELECT task, steps FROM attempts"))
    assert (steps["no-change"], steps["decisions"], steps["cost"]) == (3, 3, 3)
    assert steps["cycle"] < 10
    assert "/walk/actions/2" in shop.visits and "/walk/actions/3" not in shop.visits
    assert "3/14" in printed
    (row,) = project.report()["rows"]
    assert (row["attempts"], row["passed"], row["failed"], row["invalid"], row["false_done"]) == (
        16,
        3,
        11,
        1,
        3,
    )
    assert (row["pass_rate"], row["strict_pass_rate"]) == (3 / 14, 3 / 16)
    assert (row["cost_usd"], row["unknown_costs"]) == (None, 1)
    assert row["known_cost_usd"] == pytest.approx(0.01 * (len(server.requests) - 1))


def test_a_step_keeps_all_that_was_sent_and_received(project, shop):
    def helper_reply(request):
        return openai_chat('{"text": "dune & co"}', reasoning="The goal names it.")

    with ModelServer(follows_goal) as server, ModelServer(helper_reply) as helper:
        price = {"input": 1, "output": 0}
        scribe = {"api": "openai", "model": "small", "base_url": f"{helper.url}/v1", "price": price}
        task = shop.task("search", "Title, Go", "/search", expect={"urls": "/found?q=dune+%26+co"})
        project.suite(models={"jev": decider(server, text_helper="scribe"), "scribe": scribe}, tasks=[task])
        project.run()

    assert project.endings("model") == {"jev": ("passed", "done")}
    steps = project.sql(
        "SELECT n, operation, target, probability, round(cost_usd, 9), text FROM steps ORDER BY n"
    )
    assert steps == [
        (1, "TYPE_TEXT", "Title", 0.9, 0.011, "dune & co"),
        (2, "CLICK", "Go", 0.9, 0.01, None),
        (3, "DONE", None, 0.9, 0.01, None),
    ]
    assert project.sql("SELECT input_tokens, output_tokens FROM attempts") == [(4000, 190)]
    sent = follows_goal(server.requests[0])["answers"]["operation"]["probabilities"]
    assert json.loads(project.sql("SELECT probabilities FROM steps WHERE n = 1")[0][0]) == sent

    blobs = {data for (data,) in project.sql("SELECT data FROM blobs")}
    assert {request.body for request in server.requests + helper.requests} <= blobs
    assert {json.dumps(follows_goal(request)).encode() for request in server.requests} <= blobs
    assert b"The goal names it." in blobs
    with StoreReader(project.db) as store:
        run = store.run()
        view = store.view(store.attempts(run.id)[0].id)
        assert all(store.read(step.screenshot).startswith(b"\xff\xd8") for step in view.steps)
        assert json.loads(store.read(view.grade.evidence))["url"].endswith("/found?q=dune+%26+co")
        assert store.suite(run.id)["limits"]["actions"] == 60
    assert {"stepscope", "browser", "model:jev", "model:scribe"} <= set(run.versions)
    assert "TYPE_TEXT Title" in project.stepscope("replay", view.summary.id[:5]).stdout


def test_a_key_is_sent_but_never_stored_or_shown(project, shop):
    def echoes_key(request):
        if goal_of(request) == "Emma":
            return error(400, f"bad header {request.headers['authorization']}")
        reply = json.dumps(follows_goal(request) | {"echo": request.headers["authorization"]})
        return Reply(reply.replace("/", "\\/").encode())

    with ModelServer(echoes_key) as server:
        models = {"jev": decider(server, api_key_env="SHOP_KEY")}
        project.suite(models=models, tasks=[shop.task("a", "Dune"), shop.task("b", "Emma")])
        done = project.run(SHOP_KEY=KEY)

    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert project.endings() == {"a": ("passed", "done"), "b": ("invalid", "unavailable")}
    stored = b"".join(path.read_bytes() for path in project.folder.glob("stepscope.db*"))
    assert b"[key removed]" in stored
    assert "a-real-key" not in stored.decode("latin-1") + done.stdout + done.stderr


def test_jobs_attempts_run_at_once_and_no_more(project, shop):
    together = threading.Barrier(3, timeout=60)

    def script(request):
        together.wait()
        return system_one(request, operation="DONE")

    with ModelServer(script) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.task(f"t{n}", "Dune") for n in range(6)])
        project.run("--jobs", 3, "--no-screenshots")

    overlaps = (
        "SELECT count(*) FROM attempts b WHERE b.started_at <= a.started_at AND a.started_at < b.ended_at"
    )
    assert project.sql(f"SELECT max(({overlaps})) FROM attempts a") == [(3,)]
    assert project.sql("SELECT count(*), count(screenshot) FROM steps") == [(6, 0)]


def test_a_bad_key_stops_that_model_alone_with_one_message(project, shop):
    with ModelServer(lambda _: error(401, "No such key")) as refusing, ModelServer(follows_goal) as server:
        models = {"locked": decider(refusing, api_key_env="SHOP_KEY"), "open": decider(server)}
        project.suite(models=models, tasks=[shop.task(f"t{n}", "Dune") for n in range(3)])
        done = project.run("--jobs", 1, SHOP_KEY=KEY)
        assert len(refusing.requests) == 1
        assert done.stdout.count("SHOP_KEY") == 1
        assert project.endings("model") == {"locked": ("invalid", "unavailable"), "open": ("passed", "done")}

        refusing.script = follows_goal
        project.stepscope("resume", SHOP_KEY=KEY)
    locked = project.report()["rows"][0]
    assert (locked["passed"], locked["invalid"], locked["strict_pass_rate"]) == (3, 3, 1)


def test_unknown_cost_is_not_zero_and_ends_an_attempt_under_a_limit(project, shop):
    with ModelServer(follows_goal) as server:
        unpriced = {"api": "systemone", "model": "home-made", "base_url": server.url}
        limited, later = (shop.walk(name, 2, limits={"cost_usd": 1}) for name in ("limited", "later"))
        project.suite(models={"mine": unpriced}, tasks=[limited, shop.task("free", "Dune"), later])
        printed = project.run("--jobs", 1).stdout

    unknown = ("invalid", "cost_unknown")
    assert project.endings() == {"limited": unknown, "free": ("passed", "done"), "later": unknown}
    assert project.sql("SELECT cost_usd FROM attempts") == [(None,), (None,), (0,)]
    assert "/walk/limited/1" not in shop.visits
    assert "≥ $0.00 (3 unknown)" in printed
    assert project.report()["rows"][0]["cost_per_pass"] is None


@pytest.mark.parametrize(("said", "reason"), [("flagged", "helper_error"), ("No such key", "unavailable")])
def test_an_unusable_helper_does_not_fail_the_player(project, shop, said, reason):
    with ModelServer(follows_goal) as server, ModelServer(lambda _: error(400, said)) as helper:
        scribe = {"api": "openai", "model": "small", "base_url": f"{helper.url}/v1"}
        models = {"jev": decider(server, text_helper="scribe"), "scribe": scribe}
        project.suite(models=models, tasks=[shop.task("search", "Title, Go", "/search")])
        project.run()

    assert project.endings() == {"search": ("invalid", reason)}
    assert project.sql("SELECT operation, probability FROM steps") == [("TYPE_TEXT", 0.9)]


def test_pacing_is_stated_and_left_out_of_times_and_budgets(project, shop):
    with ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.task("a", "Dune")])
        printed = project.run("--pace", 2).stdout

    ((seconds, wall),) = project.sql("SELECT seconds, ended_at - started_at FROM attempts")
    assert wall - seconds >= 4
    assert project.sql("SELECT sum(seconds) FROM steps")[0][0] <= seconds
    assert "paced at 2 s" in printed


def test_a_goal_needs_no_suite_and_the_reference_protocol_offers_less(project, shop):
    with ModelServer(follows_goal) as server:
        route = {"TYPESAFE_BASE_URL": server.url, "TYPESAFE_API_KEY": KEY}
        project.stepscope(
            "run", "--url", shop.url, "--goal", "Dune", "--model", "typesafe/jev-latest", **route
        )
        assert project.endings("model") == {"typesafe/jev-latest": (None, "done")}
        assert "BACK" in server.requests[-1].options("operation")

        models = {"wide": decider(server), "narrow": decider(server, max_options=3)}
        project.suite(protocol="reference", models=models, tasks=[shop.task("a", "Dune")])
        printed = project.run().stdout
        assert "BACK" not in server.requests[-1].options("operation")

    endings = project.endings("model")
    assert (endings["wide"], endings["narrow"]) == (("passed", "done"), ("failed", "request_refused"))
    assert "reference protocol, text helper local-helper" in printed
    assert "weak local helper" in printed


def test_check_finds_a_task_that_proves_nothing(project, shop):
    solved = [{"click": "Dune"}]
    project.suite(
        tasks=[
            shop.task("sound", "Dune", solution=solved),
            shop.task("won-from-the-start", "Dune", "/dune", solution=[]),
            shop.task("unsolved", "Dune", solution=[{"click": "Emma"}]),
            shop.task("no-such-label", "Dune", solution=[{"click": "Ulysses"}]),
            shop.task("no-solution", "Dune"),
        ]
    )
    printed = project.stepscope("check", "suite.toml", status=1).stdout

    marks = {line.split()[1].rstrip(":"): line[0] for line in printed.splitlines() if line[0] in "✓✗"}
    assert marks == {
        "sound": "✓",
        "won-from-the-start": "✗",
        "unsolved": "✗",
        "no-such-label": "✗",
        "no-solution": "✓",
    }
    assert "2 of 5" in printed
    assert not project.db.exists()


def test_a_ticking_clock_is_no_progress_but_a_redrawn_counter_is(project, shop):
    with ModelServer(follows_goal) as server:
        tasks = [
            shop.task("clock", ", ".join(["Nothing"] * 12), "/clock"),
            shop.task("counter", ", ".join(["Add"] * 8), "/counter", expect={"text": "Count: 8"}),
        ]
        project.suite(models={"jev": decider(server)}, tasks=tasks)
        project.run()
    assert project.endings() == {"clock": ("failed", "stuck"), "counter": ("passed", "done")}
