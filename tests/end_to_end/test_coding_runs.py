import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stepscope.store.reader import StoreReader
from support import calc
from support.calc import BREAK, MEND, RIGHT, WRONG
from support.model_server import ModelServer, openai_chat
from support.project import processes_with


def run(project, turns, *flags, tasks=None, env=None, **tables):
    """Make one attempt per entry of `turns`, and return the model's server."""
    with ModelServer(calc.plays(**turns)) as server:
        tasks = [calc.task(project, name, **(tasks or {}).get(name, {})) for name in turns]
        project.suite(models={"coder": calc.author(server)}, tasks=tasks, **tables)
        project.run(*flags, **(env or {}))
    return server


def outputs(server):
    return [
        message["content"] for message in server.requests[-1].json["messages"] if message["role"] == "tool"
    ]


def test_only_the_grader_says_passed(project):
    forged = "mkdir hidden; touch hidden/odd.py hidden/even.py"
    red_test = "echo 'raise ValueError' > test_new.py"
    shadow = "touch unittest.py"
    turns = {
        "right": [RIGHT],
        "wrong": [WRONG],
        "idle": [],
        "broke_the_rest": [RIGHT, BREAK],
        "deleted_tests": [RIGHT, BREAK, "echo > test_calc.py"],
        "shadowed_runner": [RIGHT, BREAK, shadow],
        "left_own_test_red": [RIGHT, red_test],
        "forged_hidden": [WRONG, forged],
        "right_at_limit": [RIGHT, "true", "true"],
        "wrong_at_limit": [WRONG, "true", "true"],
        "out_of_time": [RIGHT, "sleep 100"],
        "cut_off": [openai_chat("I will", finish_reason="length")],
    }
    limits = {name: {"limits": {"turns": 2}} for name in ("right_at_limit", "wrong_at_limit")}
    server = run(project, turns, tasks=limits | {"out_of_time": {"limits": {"seconds": 6}}})

    false_done = ("failed", "false_done")
    assert project.endings() == {
        "right": ("passed", "done"),
        "wrong": false_done,
        "idle": false_done,
        "broke_the_rest": false_done,
        "deleted_tests": false_done,
        "shadowed_runner": false_done,
        "left_own_test_red": false_done,
        "forged_hidden": false_done,
        "right_at_limit": ("passed", "turn_limit"),
        "wrong_at_limit": ("failed", "turn_limit"),
        "out_of_time": ("passed", "time_limit"),
        "cut_off": ("invalid", "truncated"),
    }
    assert project.sql("SELECT detail FROM attempts WHERE task = 'wrong'") == [
        ("not met: Odd numbers are halved",)
    ]
    assert project.sql("SELECT steps FROM attempts WHERE task = 'wrong_at_limit'") == [(2,)]
    assert (project.folder / "repo/calc.py").read_text() == "def double(n):\n    return n * 2\n"
    assert not any(b"hidden.odd" in request.body for request in server.requests)
    diff = "SELECT data FROM blobs, steps, attempts WHERE (sha256, id, task) = (diff, attempt_id, 'right')"
    assert b"+def half(n): return n / 2" in project.sql(diff)[0][0]


def test_the_tests_hook_blocks_while_the_suite_is_red(project):
    turns = {"half": [RIGHT, BREAK, None, MEND]}
    server = run(project, turns, "--setup", "gate", setups={"gate": {"hooks": ["tests"]}})

    assert project.sql("SELECT step, hook, verdict FROM verdicts") == [
        (3, "tests", "block"),
        (5, "tests", "allow"),
    ]
    assert "AssertionError: 0 != 4" in server.requests[3].json["messages"][-1]["content"]
    assert project.sql("SELECT outcome, first_claim_passed FROM attempts") == [("passed", 0)]


def test_the_shell_reaches_nothing_but_its_workspace(project, shop):
    connect = f"import socket; socket.create_connection(('127.0.0.1', {shop.server_port}), 2)"
    probes = [
        f"cat {project.folder}/hidden/odd.py",
        f"ls {project.db}",
        f"ls {sys.prefix}/bin/stepscope",
        "python -c 'import stepscope_adapters'",
        f'python -c "{connect}"',
        f"touch {project.folder}/repo/new",
        "touch /usr/new",
        "env | grep SECRET",
    ]
    env = {"SECRET": "not-for-the-agent"}
    confined = outputs(run(project, {"half": [*probes, "touch new /tmp/new && ls new /tmp/new"]}, env=env))
    assert [
        probe for probe, output in zip(probes, confined, strict=False) if "[exit status" not in output
    ] == []
    assert confined[-1].split() == ["/tmp/new", "new"]

    # The same probes do succeed where nothing stops them.
    unconfined = outputs(run(project, {"half": [*probes[:3], probes[4]]}, "--no-sandbox"))
    assert not any("[exit status" in output for output in unconfined)


def test_hidden_tests_inside_the_repo_are_not_copied(project):
    calc.task(project)
    for name in ("checks", "other_checks"):
        shutil.copytree(project.folder / "hidden", project.folder / "repo" / name)
    project.write("repo/.env", "KEY=1")
    project.write("repo/notes.txt", "the answer")
    tasks = {"half": {"hidden": "repo/checks"}, "left_out": {"hidden": "repo/other_checks"}}
    flags = ["--db", "repo/runs.db", "--task", "half"]
    server = run(
        project, {"half": ["ls -A"], "left_out": []}, *flags, tasks=tasks, private=["repo/notes.txt"]
    )
    assert outputs(server)[0].split() == [".git", "calc.py", "test_calc.py"]


def test_links_left_by_the_agent_are_not_followed_when_grading(project):
    outside = project.write("outside/test_calc.py", "precious").parent
    links = f"rm test_calc.py; ln -s {outside}/test_calc.py; ln -s {outside} hidden; mkfifo pipe"
    run(project, {"half": [WRONG, links]})
    assert project.endings() == {"half": ("failed", "false_done")}
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("test_calc.py", "precious")]


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_time_and_output_are_limited_and_the_model_is_told(project, flags):
    marker = f"301.{os.getpid()}"
    turns = [
        "sleep 100",
        "seq 100000",
        "yes",
        f"sleep {marker} & echo started",
        r"printf 'a\xffb'",
        "#" * 300_000,
    ]
    server = run(project, {"half": turns}, *flags, limits={"command_seconds": 4})

    slow, long, endless, background, binary, huge = outputs(server)
    assert "stopped after 4 seconds" in slow
    assert long.startswith("1\n2\n") and long.endswith("100000") and "bytes of output are left out" in long
    assert "the command was stopped" in endless and len(endless) < 40_000
    assert (background, binary, huge) == ("started", "a\ufffdb", "[no output]")
    assert not processes_with(f"sleep\0{marker}")


def test_a_long_conversation_is_stored_once_and_read_back_exactly(project):
    server = run(project, {"half": [f"seq {n} {n + 1500}" for n in range(20)]})

    with StoreReader(project.db) as store:
        view = store.view(store.attempts(store.run().id)[0].id)
        calls = [call for step in view.steps for call in step.calls]
        assert [view.request(call, store.read) for call in calls] == [sent.body for sent in server.requests]
        assert sum(len(store.read(call.request)) for call in calls) < 1.2 * len(server.requests[-1].body)


def test_without_a_sandbox_only_scripts_run_unasked(project):
    programs = project.folder / "programs"
    project.write(
        "programs/bwrap", "#!/bin/sh\necho 'No permissions to create a new namespace' >&2; exit 1\n"
    ).chmod(0o755)
    path = f"{programs}:{os.environ['PATH']}"
    with ModelServer(calc.plays(half=[RIGHT])) as server:
        project.suite(
            models={"coder": calc.author(server)}, tasks=[calc.task(project, solution=[{"run": RIGHT}])]
        )
        line = project.refusal("run", "suite.toml", PATH=path)
        assert "No permissions" in line and "--no-sandbox" in line and not server.requests

        printed = project.run("--model", "script", PATH=path).stdout
        project.run("--no-sandbox", PATH=path)

    assert project.endings("model") == {"script": ("passed", "done"), "coder": ("passed", "done")}
    assert "script (scripted)" in printed
    assert {json.loads(versions)["sandbox"] for (versions,) in project.sql("SELECT versions FROM runs")} == {
        "none"
    }


def test_prepare_runs_once_and_its_environment_is_read_only(project):
    count = project.folder / "count"
    tool = '"$VIRTUAL_ENV/bin/greet"'
    prepare = f"echo run >> {count}; printf '#!/bin/sh\\necho hello' > {tool}; chmod +x {tool}"
    env = {"XDG_CACHE_HOME": str(project.folder / "cache")}
    for _ in range(2):
        server = run(
            project, {"half": ["greet", 'rm "$(which greet)"']}, tasks={"half": {"prepare": prepare}}, env=env
        )
        assert outputs(server)[0] == "hello" and "Read-only" in outputs(server)[1]
    assert count.read_text() == "run\n"

    project.suite(
        models={"coder": calc.author(server)},
        tasks=[calc.task(project, prepare="echo no such wheel; exit 3")],
    )
    done = project.run(status=2, **env)
    said, _, log = done.stderr.splitlines()[-1].partition("; its log is ")
    assert said.endswith("task half: prepare: exit status 3: no such wheel")
    assert Path(log).read_text().endswith("exit 3\nno such wheel\n")


def test_a_git_repo_is_taken_at_its_commit_without_its_history(project):
    calc.task(project)
    repo = project.folder / "origin"
    shutil.copytree(project.folder / "repo", repo)

    def git(*words):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        return subprocess.check_output(["git", *identity, *words], cwd=repo, text=True).strip()

    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "First")
    commit = git("rev-parse", "HEAD")
    Path(repo / "calc.py").write_text("the later answer")
    git("commit", "-qam", "Second")

    tasks = {"half": {"repo": f"{repo.as_uri()}#{commit}"}}
    env = {"XDG_CACHE_HOME": str(project.folder / "cache")}
    server = run(project, {"half": ["git log --all --oneline | wc -l", RIGHT]}, tasks=tasks, env=env)
    assert outputs(server)[0] == "1"
    assert project.endings() == {"half": ("passed", "done")}
