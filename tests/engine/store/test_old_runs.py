"""The runs in stores of earlier formats can be resumed, forked and regraded.

Those stores name a folder and two ports, so each command gets its own mounts and network.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stepscope_adapters.models.local import download
from support import old_shop
from support.project import STEPSCOPE

TESTS = Path(__file__).parents[2]


@pytest.fixture(params=[1, 2], ids="format {}".format)
def old(project, request):
    for name in (download.TOKENIZER, download.WEIGHTS):  # The stored suites have the local text helper.
        download.fetch(name)
    for name, text in old_shop.FILES.items():
        project.write(name, "").write_bytes(text.encode())
    shutil.copyfile(TESTS / f"engine/store/fixtures/version-{request.param}.db", project.db)
    return project


def in_the_shop(project, *arguments):
    folder = old_shop.FOLDER
    mounts = ["--dev-bind", "/", "/", "--tmpfs", "/srv", "--bind", project.folder, folder, "--chdir", folder]
    served = [sys.executable, "-m", old_shop.__name__, STEPSCOPE, *map(str, arguments)]
    done = subprocess.run(
        ["bwrap", "--die-with-parent", "--unshare-net", *mounts, *served],
        env=project.env | {"PYTHONPATH": str(TESTS)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def attempts(project, run, columns="task, model, outcome"):
    of_run = "run_id IN (SELECT id FROM runs WHERE name = ?) AND outcome != 'invalid'"
    return project.sql(f"SELECT {columns} FROM attempts WHERE {of_run} ORDER BY task, model", run)


def test_a_resumed_run_ends_as_the_run_that_was_never_stopped(old):
    before = len(attempts(old, "cut-short"))
    # A money limit now needs the output price that this suite left out.
    suite = old.folder / "suite.toml"
    suite.write_text(suite.read_text().replace("price.input = 10 }", "price = { input = 10, output = 0 } }"))
    in_the_shop(old, "resume", "cut-short", "--max-cost", 100)
    ((status, planned),) = old.sql("SELECT status, planned FROM runs WHERE name = 'cut-short'")
    resumed = attempts(old, "cut-short")
    assert status == "finished" and before < len(resumed) == planned
    assert set(resumed) <= set(attempts(old, "whole"))
    assert ": sound" in old.stepscope("verify").stdout


def test_browser_and_coding_attempts_are_forked(old):
    ids = {(task, model): name for task, model, name in attempts(old, "whole", "task, model, id")}
    in_the_shop(old, "fork", ids["emma", "decider"], "--step", 1, "--choose", "CLICK:1")
    in_the_shop(old, "fork", ids["half", "author"], "--step", 3)
    forks = old.sql("SELECT task, outcome, assisted FROM attempts ORDER BY rowid")[-2:]
    assert forks == [("emma", "passed", 1), ("half", "passed", 1)]
    assert ": sound" in old.stepscope("verify").stdout


def test_a_regrade_changes_only_what_the_new_grader_says(old):
    before = attempts(old, "whole")
    old.write("hidden/odd.py", "import calc\nassert calc.half(3) == 1\n")
    with (old.folder / "suite.toml").open("a") as suite:  # These releases took such keys, and ignored them.
        suite.write("\n[setups.lax]\n")
        suite.write('hooks = [{ use = "tests", command = "exit 2" }, { command = "true", rounds = 1 }]\n')
    in_the_shop(old, "regrade", "whole")
    flipped = {"author": "failed", "outside": "passed"}
    expected = [(task, model, flipped[model] if task == "half" else was) for task, model, was in before]
    assert attempts(old, "whole") == expected != before
    assert ": sound" in old.stepscope("verify").stdout
