import pytest

from stepscope.store.reader import StoreReader
from support import calc
from support.calc import BREAK, RIGHT, WRONG
from support.model_server import ModelServer, in_turn, openai_chat


def test_command_hooks_follow_the_stop_contract(project):
    once = "grep -q '\"stop_hook_active\": true' ||"
    commands = {
        "allows": "echo fine",
        "exit-2": f"{once} {{ echo 'mind the style' >&2; exit 2; }}",
        "json": f"""{once} echo '{{"decision": "block", "reason": "mind the docs"}}'""",
        "crashes": "echo oops >&2; exit 1",
        "missing": "./no-such-hook",
        "no-script": "sh no-such-script.sh",
        "bad-syntax": "if then",
        "chatty": f"""{once} printf '{{"decision": "block", "reason": "mind the logs"}}\\n1\\n'""",
        "garbled": """echo '{"decision": "block", '""",
    }
    setups = {name: {"hooks": [{"command": command}]} for name, command in commands.items()}
    setups["hangs"] = {"hooks": [{"command": "sleep 100", "seconds": 1}]}
    with ModelServer(calc.plays(half=[RIGHT])) as server:
        models = {"coder": calc.author(server)}
        project.suite(run={"setups": list(setups)}, models=models, setups=setups, tasks=[calc.task(project)])
        project.run()

    verdicts = (
        "SELECT setup, group_concat(verdict) FROM verdicts JOIN attempts ON id = attempt_id GROUP BY id"
    )
    broken = ["crashes", "missing", "no-script", "bad-syntax", "garbled", "hangs"]
    assert dict(project.sql(verdicts)) == {
        "allows": "allow",
        "exit-2": "block,allow",
        "json": "block,allow",
        "chatty": "block,allow",
        **dict.fromkeys(broken, "error"),
    }
    assert project.endings("setup") == {
        name: ("invalid", "harness_error") if name in broken else ("passed", "done") for name in setups
    }
    reasons = project.sql("SELECT reason FROM verdicts WHERE verdict = 'block' ORDER BY 1")
    assert reasons == [("mind the docs",), ("mind the logs",), ("mind the style",)]


def test_the_ledger_ends_a_repeated_failure_but_not_a_changed_one(project):
    turns = {"same": [RIGHT, BREAK], "trying": [RIGHT, BREAK, None, "echo '# a' >> calc.py", None, calc.MEND]}
    with ModelServer(calc.plays(**turns)) as server:
        tasks = [calc.task(project, name) for name in turns]
        project.suite(limits={"turns": 8}, models={"coder": calc.author(server)}, tasks=tasks)
        project.run("--setup", "guarded", "--setup", "stop-hook")

    assert project.sql("SELECT task, setup, outcome, reason, steps FROM attempts ORDER BY rowid") == [
        ("same", "guarded", "failed", "stuck", 4),
        ("same", "stop-hook", "failed", "turn_limit", 8),
        ("trying", "guarded", "passed", "done", 7),
        ("trying", "stop-hook", "passed", "done", 7),
    ]
    with StoreReader(project.db) as store:
        stuck = store.view(store.attempts(store.run().id)[0].id)
    assert [check.passed for check in stuck.grade.checks] == [True, True, False, False]


@pytest.mark.parametrize(
    ("reply", "verdicts"),
    [
        (openai_chat("All good.\n\n**Verdict: PASS**"), [("allow", "PASS")]),
        (openai_chat("Odd numbers.\nVerdict: FAIL"), [("block", "FAIL"), ("block", "FAIL"), ("allow", None)]),
        (
            openai_chat("Verdict: PASS", finish_reason="length"),
            [("block", None), ("block", None), ("allow", None)],
        ),
    ],
)
def test_a_verifier_blocks_on_anything_but_pass_for_two_rounds(project, reply, verdicts):
    def examine(request):
        return reply if calc.turn_of(request) else openai_chat(bash="cat calc.py; rm calc.py")

    with ModelServer(calc.plays(half=[WRONG])) as server, ModelServer(examine) as verifier:
        models = {"coder": calc.author(server), "judge": calc.author(verifier)}
        project.suite(models=models, tasks=[calc.task(project)])
        project.run("--setup", "verifier", "--verifier", "judge")

    assert project.sql("SELECT verdict, opinion FROM verdicts") == verdicts
    assert project.sql("SELECT model, detail FROM attempts") == [("coder", "not met: Odd numbers are halved")]
    assert "n // 2" in verifier.requests[-1].json["messages"][-1]["content"]
    calls = len(server.requests) + len(verifier.requests)
    assert project.sql("SELECT steps, round(cost_usd, 9) FROM attempts") == [
        (len(server.requests), calls / 100)
    ]
    assert project.report()["rows"][0]["claims"]["wrong_pass_verdicts"] == (verdicts[0][1] == "PASS")


def test_a_verifier_that_cannot_answer_does_not_let_the_claim_through(project):
    with ModelServer(calc.plays(half=[RIGHT])) as server, ModelServer(in_turn({"nonsense": 1})) as verifier:
        models = {"coder": calc.author(server), "judge": calc.author(verifier)}
        project.suite(models=models, tasks=[calc.task(project)])
        project.run("--setup", "verifier", "--verifier", "judge")

    assert project.sql("SELECT verdict FROM verdicts") == [("error",)]
    assert project.endings() == {"half": ("invalid", "harness_error")}


def test_a_verifier_that_takes_too_long_is_an_error(project):
    def hangs(request):
        verifier.closing.wait()
        return openai_chat("Verdict: PASS")

    with ModelServer(calc.plays(half=[RIGHT])) as server, ModelServer(hangs) as verifier:
        models = {"coder": calc.author(server), "judge": calc.author(verifier)}
        setups = {"slow": {"hooks": [{"verifier": "judge", "seconds": 0.5}]}}
        project.suite(models=models, setups=setups, tasks=[calc.task(project)])
        project.run("--setup", "slow")

    assert project.sql("SELECT verdict, reason FROM verdicts") == [
        ("error", "gave no verdict in 0.5 seconds")
    ]
