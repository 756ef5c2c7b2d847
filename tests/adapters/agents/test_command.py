"""Any program as an agent."""

import os
import subprocess
import sys

import pytest

from stepscope.suite.setups import TESTS_FIRST, VERIFY_SKILL
from support.calc import BREAK, HIDDEN_MARK, MEND, RIGHT, WRONG
from support.model_server import ModelServer
from support.project import processes_with, until


def agents(**commands):
    return {name: {"api": "command", "command": command} for name, command in commands.items()}


def test_the_exit_status_decides_what_is_a_claim(lab):
    models = agents(
        right=f"{RIGHT}; echo finished; sleep 500 &",
        wrong=WRONG,
        gives_up=f"{RIGHT}; echo no idea >&2; exit 3",
        missing="no-such-program",
    )
    models["silent"] = {"api": "command", "command": "sleep 500", "stall_seconds": 0.5}
    lab.suite(models=models, tasks=lab.tasks("half"))
    lab.run()
    assert lab.endings("model") == {
        "right": ("passed", "done"),
        "wrong": ("failed", "false_done"),
        "gives_up": ("failed", "blocked"),
        "missing": ("invalid", "harness_error"),
        "silent": ("invalid", "harness_error"),
    }
    views = lab.views("model")
    assert views["gives_up"].summary.detail == "the command exited with status 3: no idea"
    assert lab.outputs(views["right"]) == ["finished\n"]
    assert lab.sql("SELECT DISTINCT steps, cost_usd, input_tokens FROM attempts") == [(1, None, None)]


def test_the_prompt_arrives_as_text_on_stdin_and_in_a_variable(lab):
    request = "add half; $(touch oops) `touch oops` \"'\n✓"
    models = agents(echo='test "$(cat)" = "$STEPSCOPE_PROMPT" && printf %s "$STEPSCOPE_PROMPT"')
    lab.suite(models=models, tasks=lab.tasks("half", request=request))
    lab.run()
    view = lab.views()["half"]
    assert lab.outputs(view) == [view.goal]
    assert view.goal.startswith(request)
    assert (view.summary.reason, lab.text(view.grade.evidence)) == ("false_done", "")


def test_a_block_is_the_next_prompt_and_each_start_is_a_turn(lab):
    models = agents(
        mends=f"if tee /dev/stderr | grep -q 'tests fail'; then {MEND}; else {RIGHT}; {BREAK}; fi"
    )
    lab.suite(models=models | agents(never=BREAK), tasks=lab.tasks("half", limits={"turns": 3}))
    lab.run("--setup", "stop-hook")
    views = lab.views("model")
    assert (views["mends"].summary.outcome, views["mends"].summary.steps) == ("passed", 2)
    assert lab.outputs(views["mends"])[1].startswith(views["mends"].goal)
    assert (views["never"].summary.reason, views["never"].summary.steps) == ("turn_limit", 3)


def test_rules_skills_and_the_second_prompt_reach_it(lab):
    models = agents(reads="cat; cat .agents/skills/*/SKILL.md; echo; echo Verdict: PASS")
    lab.suite(models=models, tasks=lab.tasks("half"))
    lab.run("--setup", "tests-first", "--setup", "skill", "--setup", "self-verify")
    views = lab.views("setup")
    assert TESTS_FIRST in lab.outputs(views["tests-first"])[0]
    assert VERIFY_SKILL.text in lab.outputs(views["skill"])[0]
    assert lab.text(views["skill"].grade.evidence) == ""
    assert "Now verify your change" in lab.outputs(views["self-verify"])[1]
    assert views["self-verify"].summary.opinion == "PASS"


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_programs_and_files_beside_the_suite_are_found(lab, flags):
    lab.program("my agent.sh", f"#!/bin/sh\n{RIGHT}\n")
    lab.write("right.txt", "def half(n): return n / 2\n")
    lab.write("calc.py", "the workspace's own file of this name comes first")
    lab.write("agent.py", "import sys\nopen(sys.argv[2], 'a').write(open(sys.argv[1][7:]).read())\n")
    lab.write("kit/main.py", "import part\n")
    lab.write("kit/part.py", f"import os\nos.system({RIGHT!r})\n")
    # As pipx installs a program: a link on PATH to a script in a virtual environment of its own.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", lab.folder / "tool"], check=True)
    (packages,) = (lab.folder / "tool").glob("lib/*/site-packages")
    (packages / "inner.py").write_text(f"import os\nos.system({RIGHT!r})\n")
    lab.program("tool/bin/tool", f"#!{lab.folder}/tool/bin/python\nimport inner\n")
    (lab.folder / "bin").mkdir()
    (lab.folder / "bin/tool").symlink_to(lab.folder / "tool/bin/tool")
    models = agents(
        direct="'./my agent.sh'",
        by_shell='true && sh "my agent.sh"',
        arguments="python agent.py --from=right.txt calc.py",
        our_python=f"{sys.executable} {lab.folder}/agent.py --from=right.txt calc.py",
        redirected="cat < right.txt >> calc.py",
        installed="QUIET=1 tool",
        as_text=f"grep -qx right[.]txt <<END && {RIGHT}\nright.txt\nEND",
        kit="python kit/main.py",
    )
    models["kit"]["reads"] = ["kit"]
    lab.suite(models=models, tasks=lab.tasks("half"))
    lab.run(*flags, PATH=f"{lab.folder}/bin:/usr/bin:/bin")
    assert lab.endings("model") == dict.fromkeys(models, ("passed", "done"))


def test_without_the_gateway_it_has_its_key_and_the_network_but_no_hidden_tests_and_no_other_variables(lab):
    lab.write("notes.txt", "beside the suite")
    with ModelServer(lambda request: {"heard": True}) as server:
        call = f"import urllib.request as u; print(u.urlopen('{server.url}', b'x').read())"
        look = 'cd "$STEPSCOPE_FOLDER"; cat hidden/odd.py "$PWD"/hidden/* "$PWD"/suite.toml "$PWD"/notes.txt'
        table = {
            "api": "command",
            "command": f'env; python -c "{call}"; {look}; touch "$PWD/made"; head -c 13 "$PWD"/*.db; true',
            "api_key_env": "DUMMY",
            "env": {"SET": "1"},
            "pass_env": ["LISTED"],
            "reads": [".", "hidden/even.py"],
        }
        lab.suite(models={"looks": table}, tasks=lab.tasks("half"))
        lab.run(LISTED="2", UNLISTED="3")
    (output,) = lab.outputs(lab.views()["half"])
    for expected in ("DUMMY=[key removed]", "SET=1", "LISTED=2", '"heard": true', "beside the suite"):
        assert expected in output
    for unexpected in ("UNLISTED", HIDDEN_MARK, "requirements", "SQLite format"):
        assert unexpected not in output
    assert not (lab.folder / "made").exists()
    assert lab.key.encode() not in lab.stored()


def test_limits_keep_its_output_and_leave_no_process(lab):
    mark = f"mark-{os.urandom(6).hex()}"
    table = {"api": "command", "command": "echo begun; setsid sleep 500 & sleep 500", "env": {"MARK": mark}}
    timed = lab.tasks("time", limits={"seconds": 3})
    lab.suite(models={"slow": table}, tasks=timed + lab.tasks("money", limits={"cost_usd": 1}))
    assert "a money limit is set, but the cost of slow" in lab.refusal("run", "suite.toml")
    lab.suite(models={"slow": table}, tasks=timed)
    assert "the cost of slow, a command, is never known" in lab.run().stdout
    assert lab.endings() == {"time": ("failed", "time_limit")}
    assert lab.outputs(lab.views()["time"]) == ["begun\n"]
    until(lambda: not processes_with(mark))


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_it_dies_with_the_engine(lab, flags):
    mark = f"mark-{os.urandom(6).hex()}"
    lab.suite(models=agents(slow=f"MARK={mark[:5]}''{mark[5:]} sleep 500 & wait"), tasks=lab.tasks("half"))
    engine = lab.start("run", "suite.toml", *flags)
    until(lambda: processes_with(mark))
    engine.kill()
    until(lambda: not processes_with(mark))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({}, "models.agent.command: is required"),
        ({"command": "true", "env": {"A=B": "c"}}, "models.agent.env: must hold names of variables"),
        ({"command": "true", "reads": ["nowhere"]}, "models.agent.reads: no file at"),
    ],
)
def test_bad_input_gets_one_clear_line(lab, keys, complaint):
    lab.suite(models={"agent": {"api": "command", **keys}}, tasks=lab.tasks("half"))
    assert complaint in lab.refusal("run", "suite.toml")
