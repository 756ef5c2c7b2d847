"""What one agent leaves behind costs no other attempt."""

import subprocess
import threading

import pytest

from support import calc
from support.model_server import ModelServer
from support.project import STEPSCOPE, until

QUICK = {"test": None, "requirements": [{"text": "Odd", "check": "python -m hidden.odd"}]}


def task(project, name):
    return {key: value for key, value in calc.task(project, name, **QUICK).items() if value}


def test_odd_names_and_deep_folders_are_graded_and_removed(project):
    left = {
        "names": r"mkdir tests; touch $'tests/caf\xe9.py' $'\xff\n' ./-rf $'conftest.py\xe9'; mkfifo pipe",
        "deep": "for n in 1 2 3; do p=$(printf 'd/%.0s' $(seq 1100)); mkdir -p $p; cd $p; done; touch x",
    }
    with ModelServer(calc.plays(**{name: [calc.RIGHT, did] for name, did in left.items()})) as server:
        project.suite(models={"coder": calc.author(server)}, tasks=[task(project, name) for name in left])
        (temporary := project.folder / "tmp").mkdir()
        project.run(TMPDIR=str(temporary))
    assert project.endings() == dict.fromkeys(left, ("passed", "done"))
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("greedy", "detail"),
    [
        ("cat /dev/zero > /tmp/log", None),
        ("for n in $(seq 100); do head -c 1000000 /dev/zero > /tmp/$n; done; sleep 20", "nearly filled"),
        ("for n in $(seq 100); do truncate -s 5M $n; done", "set TMPDIR"),
    ],
    ids=["one file", "many files", "sparse files"],
)
def test_a_full_temp_folder_costs_only_the_attempt_that_filled_it(project, greedy, detail):
    plays, worked = calc.plays(honest=[calc.RIGHT], greedy=[greedy]), threading.Event()

    def ended():
        return project.sql("SELECT 1 FROM attempts WHERE task = 'greedy' AND ended_at IS NOT NULL")

    def script(request):
        if "greedy:" in str(request.json):
            worked.wait(60)
        elif calc.turn_of(request):
            worked.set()
            until(
                lambda: ended() or any("greedy:" in str(r.json) and calc.turn_of(r) for r in server.requests)
            )
        return plays(request)

    (temporary := project.folder / "tmp").mkdir()
    small = [
        "bwrap",
        "--die-with-parent",
        "--dev-bind",
        "/",
        "/",
        "--size",
        str(20 << 20),
        "--tmpfs",
        temporary,
    ]
    with ModelServer(script) as server:
        tasks = [task(project, "honest"), task(project, "greedy")]
        project.suite(models={"coder": calc.author(server)}, tasks=tasks)
        env = project.env | {"TMPDIR": str(temporary)}
        argv = [*small, STEPSCOPE, "run", "suite.toml", "--plain"]
        subprocess.run(argv, cwd=project.folder, env=env, stdin=subprocess.DEVNULL, timeout=170, check=True)
    expected = ("invalid", "harness_error") if detail else ("failed", "false_done")
    assert project.endings() == {"honest": ("passed", "done"), "greedy": expected}
    assert (detail or "") in project.sql("SELECT detail FROM attempts WHERE task = 'greedy'")[0][0]
