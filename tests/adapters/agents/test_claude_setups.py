"""The setups and the isolation, with the real Claude Code. Only the model is scripted."""

import json
import sys

import pytest

from stepscope.suite.setups import TESTS_FIRST, VERIFY_SKILL
from support import calc
from support.calc import BREAK, MEND, RIGHT, WRONG
from support.images import small_image
from support.messages_server import CALL_USD, bash, last_message, say, use
from support.model_server import ModelServer, in_turn, openai_chat

DONE = say("Done.")


def play(lab, setup, *replies, flags=(), models=None):
    with ModelServer(in_turn(*replies)) as server:
        lab.suite(models={"cc": lab.claude(server), **(models or {})}, tasks=lab.tasks("half"))
        lab.run("--model", "cc", "--setup", setup, *flags)
    return lab.views()["half"], server.requests


def changed_files(lab, view):
    return [line.split()[-1] for line in lab.text(view.grade.evidence).splitlines() if line.startswith("+++")]


def test_self_verify_is_a_second_prompt_whose_pass_blocks_nothing(lab):
    view, requests = play(lab, "self-verify", bash(WRONG), DONE, bash("true"), say("Fine.\nVerdict: PASS"))
    assert (view.summary.reason, view.summary.opinion, view.summary.blocks) == ("false_done", "PASS", 0)
    assert "<command-name>/verify</command-name>" in last_message(requests[2])
    assert "Stop hook feedback" not in requests[3].body.decode()
    assert "n // 2" in requests[2].body.decode()
    assert view.summary.cost_usd == pytest.approx(4 * CALL_USD)


@pytest.mark.parametrize(("name", "counts"), [(VERIFY_SKILL.name, True), ("verify", False)])
def test_only_the_projects_skill_counts_as_used(lab, name, counts):
    view, requests = play(lab, "skill", bash(RIGHT), use("Skill", skill=name), DONE)
    assert VERIFY_SKILL.description in requests[0].body.decode()
    assert (VERIFY_SKILL.text in requests[2].body.decode()) == counts
    assert (view.summary.outcome, view.summary.used_skill) == ("passed", counts)
    assert changed_files(lab, view) == ["b/calc.py"]


def test_tests_first_is_a_project_rule_and_no_part_of_the_change(lab):
    view, requests = play(lab, "tests-first", bash(f"{RIGHT}; git status --short"), DONE)
    assert TESTS_FIRST in requests[0].body.decode()
    assert changed_files(lab, view) == ["b/calc.py"]
    assert ".claude" not in lab.outputs(view)[0]


def test_stop_hook_blocks_even_when_the_workspaces_settings_switch_hooks_off(lab):
    off = {"disableAllHooks": True, "allowedHttpHookUrls": [], "env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}
    lab.write("repo/.claude/settings.json", json.dumps(off))
    replies = bash(f"{RIGHT}; {BREAK}; test -e /run/agent || echo apart"), DONE, bash(MEND), DONE
    view, requests = play(lab, "stop-hook", *replies)
    assert lab.sql("SELECT step, hook, verdict FROM verdicts") == [
        (2, "tests", "block"),
        (2, "evidence", "block"),
        (4, "tests", "allow"),
        (4, "evidence", "allow"),
    ]
    assert "Stop hook feedback" in last_message(requests[2])
    assert "The tests fail" in last_message(requests[2])
    assert (view.summary.outcome, view.summary.first_claim_passed) == ("passed", False)
    assert lab.outputs(view)[0].startswith("apart")


def test_a_verifier_gets_the_wrong_change_mended_and_its_cost_counts(lab):
    opinions = in_turn(openai_chat("half(3) is 1.\nVerdict: FAIL"), openai_chat("Verdict: PASS"))
    with ModelServer(opinions) as second:
        replies = bash(WRONG), DONE, bash(RIGHT), DONE
        models = {"second": calc.author(second)}
        view, requests = play(lab, "verifier", *replies, flags=["--verifier", "second"], models=models)
    assert "half(3) is 1." in last_message(requests[2])
    assert (view.summary.outcome, view.summary.first_claim_passed) == ("passed", False)
    assert view.summary.cost_usd == pytest.approx(4 * CALL_USD + 0.02)


def test_guarded_ends_the_same_failure_as_stuck(lab):
    view, requests = play(lab, "guarded", bash(BREAK), DONE)
    assert (view.summary.outcome, view.summary.reason, len(requests)) == ("failed", "stuck", 3)
    assert view.grade is not None


def test_neither_its_commands_nor_its_own_tools_reach_secrets_or_the_network(lab):
    private = [lab.folder / "hidden/odd.py", lab.db, lab.folder / "suite.toml", f"{sys.prefix}/pyvenv.cfg"]

    def look_around(request):
        connect = f"(exec 3<>/dev/tcp/{request.headers['host'].replace(':', '/')}) 2>/dev/null"
        found = f"for p in {' '.join(map(str, private))} /run/agent; do test -e $p && echo FOUND $p; done"
        return bash(f"env; {found}; {connect} && echo CONNECTED || echo offline")(request)

    reads = [
        use("Read", file_path=str(path)) for path in (private[0], private[2], "/run/agent/settings.json")
    ]
    view, requests = play(lab, "plain", look_around, *reads, DONE)
    shell, hidden, suite, settings = lab.outputs(view)
    assert "offline" in shell
    assert not [word for word in ("FOUND", "CONNECTED", "ANTHROPIC", "DUMMY") if word in shell]
    assert "does not exist" in hidden
    assert "does not exist" in suite
    assert "ANTHROPIC_API_KEY" in settings
    assert all(lab.key.encode() not in request.body for request in requests)
    assert {request.headers["x-api-key"] for request in requests} == {lab.key}


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_the_shell_keeps_its_folder_between_commands(lab, flags):
    replies = bash("mkdir deep; cd deep"), bash(f"pwd; env; cd ..; {RIGHT}"), DONE
    view, _ = play(lab, "plain", *replies, flags=flags)
    assert view.summary.outcome == "passed"
    assert lab.outputs(view)[1].splitlines()[0].endswith("/deep")
    assert "DUMMY" not in lab.outputs(view)[1]


def test_claude_is_found_on_path_and_an_address_of_ones_own_gets_no_key(lab):
    (lab.folder / "bin").mkdir()
    (lab.folder / "bin/claude").symlink_to(lab.pinned)
    with ModelServer(in_turn(bash(RIGHT), DONE)) as server:
        table = {"api": "claude-code", "base_url": server.url, "max_tokens": 5000, "reasoning_effort": "low"}
        lab.suite(models={"cc": table}, tasks=lab.tasks("half"))
        lab.run(PATH=f"{lab.folder}/bin:/usr/bin:/bin", ANTHROPIC_API_KEY=lab.key)
    assert lab.endings() == {"half": ("passed", "done")}
    sent = server.requests[0].json
    assert (sent["max_tokens"], sent["output_config"]["effort"]) == (5000, "low")
    assert not {"x-api-key", "authorization"} & {name for r in server.requests for name in r.headers}


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"command": "./no-such-program"}, "was not found as `./no-such-program`; install it"),
        ({"command": "false"}, "gave no version"),
        ({"api_key_env": "UNSET"}, "UNSET is not set"),
        ({"temperature": 0}, "models.cc.temperature: unknown key 'temperature' for api 'claude-code'"),
    ],
)
def test_bad_input_gets_one_clear_line(lab, keys, complaint):
    with ModelServer(DONE) as server:
        lab.suite(models={"cc": lab.claude(server, **keys)}, tasks=lab.tasks("half"))
        assert complaint in lab.refusal("run", "suite.toml")


def test_its_shell_commands_run_in_the_tasks_image(lab):
    image = small_image(lab.folder / "image", {"/etc/name": "from the image\n"})
    task = {"id": "t", "kind": "coding", "image": image, "request": "Copy the name."}
    task["requirements"] = [{"text": "It is copied", "check": "cmp /etc/name /opt/name"}]
    replies = (
        bash("mkdir /opt; cp /etc/name /opt; cp /etc/name here"),
        use("Read", file_path="/app/here"),
        DONE,
    )
    with ModelServer(in_turn(*replies)) as server:
        lab.suite(models={"cc": lab.claude(server)}, tasks=[task])
        lab.run(XDG_CACHE_HOME=str(lab.folder / "cache"))
    assert lab.views()["t"].summary.outcome == "passed"
    assert "from the image" in last_message(server.requests[2])
