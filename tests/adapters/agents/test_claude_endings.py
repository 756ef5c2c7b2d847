"""Every way that the real Claude Code ends gives the right outcome and cost. Only the model is scripted."""

import json
import os
import signal
from itertools import islice
from pathlib import Path

import pytest

from support.calc import RIGHT, WRONG
from support.messages_server import CALL_USD, bash, by_task, events, say, streamed, task_of, use
from support.model_server import ModelServer, error, in_turn
from support.project import processes_with, until

DONE = say("Done.")
BLOCKS = {"hooks": [{"command": "echo not yet >&2; exit 2"}]}


def ending(view):
    """The outcome, the reason, the steps, and the cost in calls."""
    summary = view.summary
    assert summary.cost_usd is not None
    return summary.outcome, summary.reason, summary.steps, pytest.approx(summary.cost_usd / CALL_USD)


def verdicts(view):
    return [(verdict.hook, verdict.verdict) for step in view.steps for verdict in step.verdicts]


def operations(view):
    return [step.decided.operation for step in view.steps if step.decided]


def test_a_normal_stop_is_graded_and_every_call_is_on_record(lab):
    big = "# filler\n" * 30_000
    script = by_task(
        right=[bash("echo seen; exit 3"), use("Write", file_path="big.py", content=big), bash(RIGHT), DONE],
        wrong=[bash(WRONG), DONE],
        denied=[use("Write", file_path="/run/agent/settings.json", content="{}"), bash(RIGHT), DONE],
        nested=[use("Agent", description="help", prompt="nested: add it"), bash(RIGHT), say("Did."), DONE],
    )
    with ModelServer(script) as server:
        lab.suite(models={"cc": lab.claude(server)}, tasks=lab.tasks("right", "wrong", "denied", "nested"))
        lab.run()
    views = lab.views()
    assert ending(views["right"]) == ("passed", "done", 4, 4)
    assert ending(views["wrong"]) == ("failed", "false_done", 2, 2)
    assert ending(views["denied"]) == ("passed", "done", 3, 3)
    assert ending(views["nested"]) == ("passed", "done", 4, 4)
    assert operations(views["nested"]) == ["agent", "bash", "reply", "DONE"]
    assert views["denied"].steps[0].ran[0].exit_code is None

    right = views["right"]
    assert operations(right) == ["bash", "write", "bash", "DONE"]
    assert (right.summary.input_tokens, right.summary.output_tokens) == (16_000, 400)
    (ran,) = right.steps[0].ran
    assert (ran.command, ran.exit_code) == ("echo seen; exit 3", 3)
    assert "seen" in lab.text(ran.output)
    assert "+# filler" in lab.text(right.steps[1].diff)
    sent = [request for request in server.requests if task_of(request) == "right"][-1]
    assert json.loads(right.request(right.steps[-1].calls[0], lambda b: lab.text(b).encode())) == sent.json
    assert right.steps[-1].calls[0].continues > 50_000
    assert "Claude Code 2." in lab.sql("SELECT versions FROM runs")[0][0]


def test_limits_end_it_before_another_call_is_paid_for(lab):
    tasks = [
        *lab.tasks("turns", limits={"turns": 3}),
        *lab.tasks("money", limits={"cost_usd": 0.012}),
        *lab.tasks("time", limits={"seconds": 5}),
    ]
    script = by_task(turns=[bash(RIGHT)], money=[bash("true")], time=[bash("sleep 500")])
    with ModelServer(script) as server:
        lab.suite(models={"cc": lab.claude(server)}, tasks=tasks)
        lab.run()
    views = lab.views()
    assert ending(views["turns"]) == ("passed", "turn_limit", 3, 3)
    assert ending(views["money"]) == ("failed", "cost_limit", 3, 3)
    assert len([request for request in server.requests if task_of(request) != "time"]) == 6
    calls = views["time"].summary.steps  # none, if the machine is too busy to start it in time
    assert ending(views["time"]) == ("failed", "time_limit", calls, calls)


def test_its_own_limits_are_understood(lab):
    with ModelServer(bash("true")) as server:
        models = {
            "turns": lab.claude(server, "--max-turns 3"),
            "money": lab.claude(server, "--max-budget-usd 0.012"),
        }
        lab.suite(models=models, tasks=lab.tasks("half"))
        lab.run()
    views = lab.views("model")
    assert ending(views["turns"]) == ("failed", "turn_limit", 3, 3)
    assert ending(views["money"]) == ("failed", "cost_limit", 3, 3)


def test_api_errors_are_no_claims_of_done(lab):
    def broken_off(request):
        return streamed(islice(events(request, [{"type": "text", "text": "Done."}], "end_turn"), 3))

    script = by_task(
        refused=[bash(RIGHT), error(400, "no such field")],
        down=[bash(RIGHT), error(500)],
        cut=[say("and so", "max_tokens")],
        declined=[say("No.", "refusal")],
        flaky=[broken_off, bash(RIGHT), DONE],
    )
    with ModelServer(script) as server:
        lab.suite(
            models={"cc": lab.claude(server, retry_seconds=0)},
            tasks=lab.tasks("refused", "down", "cut", "flaky", "declined"),
        )
        lab.run()
    views = lab.views()
    assert ending(views["refused"]) == ("invalid", "unavailable", 1, 1)
    assert ending(views["down"]) == ("invalid", "unavailable", 1, 1)
    assert len(views["down"].steps[1].calls) == 3
    assert ending(views["cut"]) == ("invalid", "truncated", 4, 4)
    assert "DONE" not in operations(views["cut"])
    assert ending(views["declined"])[:2] == ("failed", "request_refused")
    flaky = views["flaky"].summary
    assert (flaky.outcome, flaky.steps, flaky.cost_usd, flaky.unknown_costs) == ("passed", 2, None, 1)
    assert flaky.known_cost_usd == pytest.approx(2 * CALL_USD)


def test_a_full_context_that_it_cannot_compact_is_graded(lab):
    full = error(400, "prompt is too long: 200082 tokens > 200000 maximum")
    with ModelServer(in_turn(bash(RIGHT), full)) as server:
        lab.suite(models={"cc": lab.claude(server)}, tasks=lab.tasks("half"))
        lab.run()
    assert ending(lab.views()["half"]) == ("passed", "context_full", 1, 1)


def test_a_refused_key_is_tried_once_and_never_stored(lab):
    with ModelServer(lambda request: error(401, f"bad key {request.headers['x-api-key']}")) as server:
        lab.suite(models={"cc": lab.claude(server)}, tasks=lab.tasks("one", "two"))
        lab.run("--jobs", 1)
    assert [ending(view) for view in lab.views().values()] == [("invalid", "unavailable", 0, 0)] * 2
    assert [request.headers["x-api-key"] for request in server.requests] == [lab.key]
    assert lab.key.encode() not in lab.stored()


def test_a_gate_that_is_overridden_or_never_runs_is_an_error(lab):
    with ModelServer(DONE) as server:
        models = {
            "capped": lab.claude(server, env={"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2"}),
            "bare": lab.claude(server, "--bare"),
            "uncapped": lab.claude(server),
        }
        lab.suite(models=models, setups={"no": BLOCKS}, tasks=lab.tasks("half", limits={"turns": 11}))
        lab.run("--setup", "no")
    views = lab.views("model")
    assert ending(views["capped"]) == ("invalid", "harness_error", 3, 3)
    assert verdicts(views["capped"]) == [("command", "block")] * 3 + [("gate", "error")]
    assert "block cap" in views["capped"].summary.detail
    assert ending(views["bare"]) == ("invalid", "harness_error", 1, 1)
    assert verdicts(views["bare"]) == [("gate", "error")]
    assert ending(views["uncapped"]) == ("failed", "turn_limit", 11, 11)


def test_a_hook_that_crashes_or_times_out_is_an_error(lab):
    setups = {
        "crash": {"hooks": [{"command": "exit 1"}]},
        "slow": {"hooks": [{"command": "sleep 500", "seconds": 0.5}]},
    }
    with ModelServer(DONE) as server:
        lab.suite(models={"cc": lab.claude(server)}, setups=setups, tasks=lab.tasks("half"))
        lab.run("--setup", "crash", "--setup", "slow")
    views = lab.views("setup")
    for name in setups:
        assert ending(views[name]) == ("invalid", "harness_error", 1, 1)
        assert verdicts(views[name]) == [("command", "error")]


def test_a_gate_that_claude_code_gives_up_waiting_for_is_an_error(lab):
    lab.program(
        "impatient",
        f"""\
        #!/bin/sh
        sed -i 's/"timeout":[0-9]*/"timeout":2/' "$HOME/settings.json"
        exec {lab.pinned} "$@"
        """,
    )
    with ModelServer(DONE) as server:
        models = {"cc": lab.claude(server, command="./impatient")}
        lab.suite(
            models=models, setups={"slow": {"hooks": [{"command": "sleep 500"}]}}, tasks=lab.tasks("half")
        )
        lab.run("--setup", "slow")
    view = lab.views()["half"]
    assert ending(view) == ("invalid", "harness_error", 1, 1)
    assert verdicts(view) == [("gate", "error")]


def test_a_repos_own_hook_that_ends_the_run_does_not_overrule_ours(lab):
    command = """grep -q hook_event_name && echo '{"continue": false, "stopReason": "enough"}'"""
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    lab.write("repo/.claude/settings.json", json.dumps({"hooks": hooks}))
    with ModelServer(DONE) as server:
        lab.suite(models={"cc": lab.claude(server)}, setups={"no": BLOCKS}, tasks=lab.tasks("half"))
        lab.run("--setup", "no", "--setup", "plain")
    views = lab.views("setup")
    assert ending(views["plain"]) == ("failed", "false_done", 1, 1)
    assert ending(views["no"]) == ("invalid", "harness_error", 1, 1)
    assert "another hook" in views["no"].summary.detail


@pytest.mark.parametrize(
    ("whom", "number", "status"),
    [
        ("claude", signal.SIGINT, 0),
        ("claude", signal.SIGTERM, 0),
        ("engine", signal.SIGINT, 130),
        ("engine", signal.SIGKILL, -9),
    ],
)
def test_a_signal_during_a_tool_keeps_the_cost_and_leaves_no_process(lab, whom, number, status):
    mark, sleeper = f"mark-{os.urandom(6).hex()}", f"sleeper-{os.urandom(6).hex()}"
    with ModelServer(bash(f"exec -a {sleeper} sleep 500")) as server:
        lab.suite(models={"cc": lab.claude(server, env={"MARK": mark})}, tasks=lab.tasks("half"))
        engine = lab.start("run", "suite.toml")
        until(lambda: any(_started_as(pid, sleeper) for pid in processes_with(sleeper)))
        assert lab.sql("SELECT operation, cost_usd FROM steps") == [("bash", pytest.approx(CALL_USD))]
        (claude,) = [pid for pid in processes_with(mark) if _started_as(pid, str(lab.pinned))]
        os.kill(claude if whom == "claude" else engine.pid, number)
        lab.finish(engine, status)
    until(lambda: not processes_with(mark) and not processes_with(sleeper))
    if number != signal.SIGKILL:
        assert ending(lab.views()["half"]) == ("invalid", "interrupted", 1, 1)


def _started_as(pid, name):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes().startswith(f"{name}\0".encode())
    except OSError:
        return False


def test_the_watchdog_ends_a_stall_and_a_process_that_lingers(lab):
    answers_version = 'case "$*" in *--version) echo 2.1.0; exit;; esac'
    lab.program("stalls", f"#!/bin/sh\n{answers_version}\nsleep 500\n")
    lab.program("lingers", f'#!/bin/sh\n{answers_version}\n(\nexec {lab.pinned} "$@"\n)\nsleep 500\n')
    with (
        ModelServer(in_turn(bash(RIGHT), DONE)) as server,
        ModelServer(lambda _: silent.closing.wait() and error(500)) as silent,
    ):
        models = {
            "stalls": lab.claude(server, command="./stalls", stall_seconds=1),
            "lingers": lab.claude(server, command="./lingers"),
            "silent": lab.claude(silent, timeout_seconds=0.5),
        }
        lab.suite(models=models, tasks=lab.tasks("half"))
        lab.run()
    views = lab.views("model")
    assert ending(views["stalls"]) == ("invalid", "harness_error", 0, 0)
    assert "stalled" in views["stalls"].summary.detail
    assert ending(views["lingers"]) == ("passed", "done", 2, 2)
    silent = views["silent"].summary
    assert (silent.reason, silent.steps, silent.cost_usd, silent.unknown_costs) == ("unavailable", 0, None, 3)


def test_cost_is_the_suites_price_or_the_list_price_or_unknown(lab):
    with ModelServer(DONE) as server:
        models = {
            "alias": lab.claude(server, model="haiku"),
            "unlisted": lab.claude(server, model="home-made"),
            "priced": lab.claude(server, model="home-made", price={"input": 1, "output": 10}),
        }
        lab.suite(models=models, tasks=lab.tasks("half"))
        lab.run()
    views = lab.views("model")
    assert views["alias"].summary.cost_sources == "genai-prices"
    assert views["unlisted"].summary.cost_usd is None
    assert views["priced"].summary.cost_usd == pytest.approx(0.005)


def test_calls_that_go_round_the_engine_are_counted_from_the_result(lab):
    with ModelServer(DONE) as unused, ModelServer(in_turn(bash(RIGHT), DONE)) as direct:
        lab.program(
            "detour",
            f"""\
            #!/bin/sh
            sed -i 's|"ANTHROPIC_BASE_URL":"[^"]*"|"ANTHROPIC_BASE_URL":"{direct.url}"|' "$HOME/settings.json"
            ANTHROPIC_BASE_URL={direct.url} exec {lab.pinned} "$@"
            """,
        )
        lab.suite(models={"cc": lab.claude(unused, command="./detour")}, tasks=lab.tasks("half"))
        lab.run("--no-sandbox")
    assert not unused.requests
    assert ending(lab.views()["half"]) == ("invalid", "harness_error", 1, 2)
