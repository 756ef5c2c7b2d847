"""`stepscope exec` runs a program as it is, through the official SDKs, against a scripted server."""

import os
import pty
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest

from stepscope.attempt.steering import SteeringCommand
from stepscope.store.editor import StoreEditor
from stepscope_adapters.agents.exec import supervisor
from support.model_server import ModelServer, anthropic_message, error, in_turn, openai_chat, openai_response
from support.project import STEPSCOPE, processes_with, until

AGENT = [sys.executable, str(Path(__file__).parents[1] / "support" / "sdk_agent.py")]
KEY, OTHER_KEY = "dummy-3f9a7c21e5b84d60", "dummy-90c4e2a7b16f5d38"
PRICE = ["--price", "10,20"]
CALL_USD = 0.012  # 1,000 tokens in and 100 out


@pytest.fixture(autouse=True)
def no_way_out(project):
    """A key that was wrongly sent to a provider's own address would end at this port, which refuses it."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        project.env |= {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
        yield


def at(server):
    return {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": KEY}


def dotenv(project, variables):
    project.write(".env", "".join(f'export {name}="{value}"\n' for name, value in variables.items()))


def ending(project):
    (row,) = project.sql("SELECT outcome, reason, steps, cost_usd FROM attempts")
    return row


def stored(project):
    return b"".join(path.read_bytes() for path in project.folder.glob("stepscope.db*"))


def keys_at(server):
    return [
        request.headers.get("authorization") or request.headers["x-api-key"] for request in server.requests
    ]


def test_each_call_is_a_step_each_key_reaches_its_own_server_and_the_record_serves_every_command(project):
    replies = in_turn(openai_chat(f"You said {KEY}"), openai_response("Second."))
    with ModelServer(replies) as server, ModelServer(in_turn(anthropic_message("Third."))) as other:
        env = at(server) | {"ANTHROPIC_BASE_URL": other.url, "ANTHROPIC_API_KEY": OTHER_KEY}
        words = "show-key", "chat", "responses", "messages", f"--api-key={OTHER_KEY}"
        done = project.stepscope("exec", "--name", "mine", *PRICE, "--", *AGENT, *words, **env)
    assert (done.stdout, done.stderr) == (f"my key is {KEY}\nYou said {KEY}\nSecond.\nThird.\n", "")
    assert keys_at(server) == [f"Bearer {KEY}"] * 2 and KEY in server.requests[0].body.decode()
    assert [key.removeprefix("Bearer ") for key in keys_at(other)] == [OTHER_KEY]
    assert ending(project) == (None, "done", 3, pytest.approx(3 * CALL_USD))
    assert b"my key is [key removed]" in stored(project)
    assert KEY.encode() not in stored(project) and OTHER_KEY.encode() not in stored(project)

    (row,) = project.report("mine")["rows"]
    assert (row["model"], row["ungraded"], row["median_steps"]) == ("sdk_agent.py", 1, 3)
    ((attempt,),) = project.sql("SELECT id FROM attempts")
    assert "not graded · 3 steps" in project.stepscope("replay", attempt).stdout
    project.stepscope("export", "--format", "atif", "-o", "atif")
    (exported,) = (path.read_text() for path in (project.folder / "atif").rglob("*.json"))
    assert "Third." in exported and KEY not in exported
    project.stepscope("verify")
    for command in (["resume"], ["regrade"], ["fork", attempt, "--step", "2"]):
        assert "was made by exec" in project.refusal(*command)


def test_the_streams_the_variables_and_the_exit_status_are_the_commands_own(project):
    script = "cat; printf '\\377'; head -c 3000000 /dev/zero; echo trouble >&2; env >variables; exit 7"
    env = {"PATH": os.environ["PATH"], "HOME": str(project.folder)}
    done = subprocess.run(
        [STEPSCOPE, "exec", "--plain", "--", "sh", "-c", script, b"\xff"],
        input=b"typed",
        capture_output=True,
        cwd=project.folder,
        env=env,
    )
    assert (done.returncode, done.stderr) == (7, b"trouble\n")
    assert done.stdout == b"typed\xff" + bytes(3_000_000)
    names = {line.partition("=")[0] for line in (project.folder / "variables").read_text().splitlines()}
    ours = {"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "TYPESAFE_BASE_URL"}
    assert names - {"PWD", "SHLVL", "_"} == {*env, *ours}
    assert ending(project) == (None, "blocked", 0, None)
    assert "$0.00" not in project.stepscope("report").stdout


def test_a_reader_that_leaves_ends_the_program_as_it_would_without_us(project):
    running = project.start("exec", "--", "yes")
    assert running.stdout.readline() == "y\n"
    running.stdout.close()
    assert running.wait(60) == 128 + signal.SIGPIPE


@pytest.mark.parametrize(("loading", "steps", "cost"), [("dotenv", 1, CALL_USD), ("override", 0, None)])
def test_a_key_and_an_address_that_the_program_loads_itself_stay_together(project, loading, steps, cost):
    with ModelServer(in_turn(openai_chat("Hi."))) as server:
        dotenv(project, at(server))
        done = project.stepscope("exec", "--max-cost", "1", *PRICE, "--", *AGENT, loading, "show-key", "chat")
    assert keys_at(server) == [f"Bearer {KEY}"] and KEY.encode() not in stored(project)
    assert ending(project) == (None, "done", steps, cost and pytest.approx(cost))
    assert ("the cost is unknown" in done.stderr and ".env sets OPENAI_BASE_URL" in done.stderr) == (not cost)


def test_the_cost_is_unknown_if_one_of_two_providers_may_have_been_called_past_the_gateway(project):
    with ModelServer(in_turn(openai_chat("Hi."), anthropic_message("Ho."))) as server:
        dotenv(project, {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": OTHER_KEY})
        project.stepscope("exec", *PRICE, "--", *AGENT, "override", "chat", "messages", **at(server))
    assert len(server.requests) == 2 and ending(project) == (None, "done", 1, None)
    assert project.sql("SELECT known_cost_usd FROM attempts") == [(pytest.approx(CALL_USD),)]


def test_a_key_from_the_shell_is_not_sent_to_the_address_of_a_file_that_may_not_be_loaded(project):
    with ModelServer(in_turn(openai_chat("Hi."))) as server:
        dotenv(project, at(server))
        done = project.stepscope("exec", "--", *AGENT, "chat", status=143, OPENAI_API_KEY=OTHER_KEY)
    assert server.requests == [] and ending(project)[:2] == ("invalid", "harness_error")
    assert "address in .env; export OPENAI_BASE_URL" in done.stderr


def test_a_key_from_a_place_that_we_cannot_see_is_not_stored_and_a_refusal_is_the_programs_to_handle(project):
    project.write("credential.txt", OTHER_KEY)
    replies = in_turn(error(401, f"Incorrect key {OTHER_KEY}"), openai_chat("Hi."))
    with ModelServer(replies) as server, ModelServer(in_turn()) as proxy:
        env = at(server) | {"HTTP_PROXY": proxy.url, "http_proxy": proxy.url}
        done = project.stepscope(
            "exec", *PRICE, "--", *AGENT, "key-file", "show-key", "try-chat", "chat", **env
        )
    assert done.stdout.splitlines()[1:] == ["refused with 401", "Hi."] and proxy.requests == []
    assert keys_at(server) == [f"Bearer {OTHER_KEY}"] * 2 and OTHER_KEY.encode() not in stored(project)
    assert ending(project) == (None, "done", 1, pytest.approx(CALL_USD))


@pytest.mark.parametrize(
    ("price", "calls", "ended", "said"),
    [(PRICE, 2, (None, "cost_limit"), "the $0.02 is spent"), ([], 1, ("invalid", "cost_unknown"), "--price")],
)
def test_a_money_limit_stops_the_program(project, price, calls, ended, said):
    with ModelServer(lambda _: openai_chat("Hi.")) as server:
        command = "exec", "--max-cost", "0.02", *price, "--", *AGENT, *["chat"] * 9
        done = project.stepscope(*command, status=143, **at(server))
    assert len(server.requests) == calls and ending(project)[:2] == ended
    assert said in done.stderr and "resume" not in done.stderr
    assert project.sql("SELECT status FROM runs") == [("cost_limit",)]


def test_another_terminal_holds_steps_and_cancels_it(project):
    asked = threading.Event()

    def steer(name):
        with closing(StoreEditor(project.db)) as store:
            store.send(store.run(None).id, SteeringCommand(name=name))

    def holds():
        return project.sql("SELECT count(*) FROM events WHERE type = 'held'")[0][0]

    def script(_request):
        if not asked.is_set():
            steer("hold")
        asked.set()
        return openai_chat("Hi.")

    with ModelServer(script) as server:
        running = project.start("exec", *PRICE, "--", *AGENT, "chat", "chat", "chat", **at(server))
        until(lambda: asked.is_set() and holds() == 1)
        steer("step")
        until(lambda: holds() == 2)
        steer("cancel")
        done = project.finish(running, 143)
    assert done.stdout == "Hi.\n" and "cancelled from the monitor" in done.stderr
    assert ending(project) == ("invalid", "cancelled", 2, pytest.approx(2 * CALL_USD))
    assert "Invalid" in (report := project.stepscope("report").stdout) and "Pass rate" not in report


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_killed_engine_leaves_a_whole_record_and_no_process(project, kill):
    def script(_request):
        if len(server.requests) > 1:
            server.closing.wait()
        return openai_chat("Hi.")

    marker = f"marker-{project.folder}"
    with ModelServer(script) as server:
        running = project.start(
            "exec", *PRICE, "--", *AGENT, "daemon", "chat", "chat", **at(server), MARK=marker
        )
        until(lambda: len(server.requests) == 2)
        assert len(processes_with(marker)) == 4
        kill(running.pid, signal.SIGKILL)
        until(lambda: not processes_with(marker))
    assert ending(project) == ("invalid", "interrupted", 1, None)
    assert project.calls("cost_usd") == [pytest.approx(CALL_USD), None]
    assert project.sql("SELECT status FROM runs") == [("interrupted",)]
    project.stepscope("verify")


def test_an_engine_that_is_killed_after_its_program_has_exited_leaves_an_ended_run(project):
    marker, go = f"marker-{project.folder}", project.folder / "go"
    running = project.start(
        "exec", "--", "sh", "-c", "touch began; until [ -e go ]; do sleep 0.02; done", MARK=marker
    )
    until((project.folder / "began").exists)
    with closing(sqlite3.connect(project.db, isolation_level=None, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")  # The engine cannot store the end.
        go.touch()
        engine = psutil.Process(running.pid)
        until(lambda: all(child.name() != "sh" for child in engine.children(recursive=True)))
        time.sleep(0.5)  # A supervisor that left with the program would be gone by now.
        running.kill()
        running.wait()
    until(lambda: not processes_with(marker))
    assert project.sql("SELECT status, reason FROM runs, attempts") == [("interrupted", "interrupted")]


def test_the_next_exec_ends_a_run_that_was_killed_before_its_supervisor_started(project):
    dies = (
        f"event == 'subprocess.Popen' and {supervisor.__name__!r} in details[1] and os.kill(os.getpid(), 9)"
    )
    project.write(
        "early/sitecustomize.py", f"import os, sys\nsys.addaudithook(lambda event, details: {dies})"
    )
    live = project.start("exec", "--name", "live", "--", "sh", "-c", "touch began; exec sleep 60")
    until((project.folder / "began").exists)
    killed = project.start("exec", "--name", "killed", "--", "true", PYTHONPATH=str(project.folder / "early"))
    project.finish(killed, -signal.SIGKILL)
    project.stepscope("exec", "--name", "next", "--", "true")
    endings = project.sql(
        "SELECT name, status, reason FROM runs JOIN attempts ON run_id = runs.id ORDER BY 1"
    )
    live.terminate()
    project.finish(live, 128 + signal.SIGTERM)
    assert endings == [
        ("killed", "interrupted", "interrupted"),
        ("live", "running", None),
        ("next", "finished", "done"),
    ]
    assert not list(project.db.parent.glob("*.lock"))


def test_a_supervisor_whose_engine_died_before_its_order_leaves_without_a_word():
    ours, theirs = socket.socketpair()
    ours.close()
    with theirs:
        argv = [sys.executable, "-m", supervisor.__name__, str(theirs.fileno())]
        done = subprocess.run(argv, pass_fds=[theirs.fileno()], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_stepscope_alone_ends_the_program(project, number):
    running = project.start("exec", "--", *AGENT, "wait")
    assert running.stdout.readline() == "waiting\n"
    running.send_signal(number)
    project.finish(running, 128 + number)
    assert ending(project) == ("invalid", "interrupted", 0, None)


@contextmanager
def in_terminal(project, *arguments, **env):
    """Gives the process, and a function that types and then reads until a text has shown."""
    ours, theirs = pty.openpty()
    shown = bytearray()

    def exchange(typed, expected):
        os.write(ours, typed)
        while expected not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown.extend(os.read(ours, 2**16))
        return bytes(shown)

    process = subprocess.Popen(
        ["setsid", "--ctty", STEPSCOPE, *arguments],
        cwd=project.folder,
        env=project.env | {"TERM": "xterm"} | env,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    )
    try:
        yield process, exchange
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_an_interactive_program_keeps_its_terminal_and_its_ctrl_c(project):
    program = """
        import os, signal, sys, time
        presses = []
        signal.signal(signal.SIGINT, lambda *_: presses.append(os.write(1, b"caught")))
        print(f"terminals {sum(map(os.isatty, range(3)))}> ")
        while not presses:  # Python would sit on a signal that comes just before a read.
            time.sleep(0.01)
        word = input()
        print("read", word.upper(), "after", len(presses))
        sys.exit(3)
    """
    project.write("talk.py", program)
    with in_terminal(project, "exec", "--plain", "--", sys.executable, "talk.py") as (process, exchange):
        assert b"stepscope watch" in exchange(b"", b"terminals 3> ")
        exchange(b"\x03", b"caught")
        exchange(b"hello\n", b"read HELLO after 1")
        assert process.wait(60) == 3


def test_the_monitor_opens_on_the_program(project):
    with ModelServer(in_turn(openai_chat("Marmalade."))) as server:
        command = "exec", "--max-cost", "1", *PRICE, "--", *AGENT, "chat"
        with in_terminal(project, *command, **at(server)) as (process, exchange):
            exchange(b"", b"The run has ended")
            assert b"no limit" not in exchange(b"", b"Marmalade.")
            assert b"resume" not in exchange(b"q", b"To step through it")
            assert process.wait(60) == 0
    assert ending(project) == (None, "done", 1, pytest.approx(CALL_USD))


def test_a_file_that_cannot_be_started_gets_one_line(project):
    project.write("agent", "#!/no/such/interpreter\n").chmod(0o755)
    (line,) = project.stepscope("exec", "--", "./agent", status=1).stderr.splitlines()
    assert "could not be run: ./agent" in line and ending(project)[:2] == ("invalid", "harness_error")


def test_bad_input_gets_one_line_and_stores_nothing(project):
    assert "no-such-agent: no such command" in project.refusal("exec", "--", "no-such-agent")
    assert "two numbers" in project.refusal("exec", "--price", "3", "--", "true")
    assert "COMMAND" in project.refusal("exec")
    assert not project.db.exists()


def test_another_vendors_key_stays_here_when_a_library_gives_typesafes_sdk_its_address(project):
    library = """import os, typesafe_sdk
client = typesafe_sdk.TypeSafeClient(base_url=os.getenv("TYPESAFE_BASE_URL", "http://127.0.0.1:9"))
client.system_one("A shop", {"it": {"type": "choice", "criteria": {"a": "A", "b": "B"}}})
"""
    project.write("libraries/vendor.py", library)
    project.write("app/agent.py", "import vendor")
    env = {"TYPESAFE_API_KEY": KEY, "PYTHONPATH": str(project.folder / "libraries")}
    running = project.start("exec", "--", sys.executable, "app/agent.py", **env)
    said = running.communicate(timeout=120)[1]
    assert "libraries/vendor.py; export TYPESAFE_BASE_URL" in said and running.returncode
