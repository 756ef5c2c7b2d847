"""Help and completion load nothing heavy, and every deferred import can be made."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from stepscope.store.writer import Log
from stepscope_tui.cli.deferred import DeferredName
from stepscope_tui.cli.main import cli

HEAVY = {"textual", "rich", "pydantic", "playwright", "httpx", "aiohttp", "numpy"}

PROBE = """
import json, sys
from click.testing import CliRunner
from stepscope_tui.cli.main import cli

def call(*words, **env):
    result = CliRunner().invoke(cli, words, prog_name="stepscope", env=env, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output

def complete(line):
    return call(_STEPSCOPE_COMPLETE="bash_complete", COMP_WORDS=line, COMP_CWORD=str(line.count(" ")))

assert "regrade" in call("--help")
for name in cli.list_commands(None):
    assert "--db" in call(name, "--help")
assert "tickets" in complete("stepscope run tic")
complete("stepscope resume a")
complete("stepscope fork a")
light = list(sys.modules)
call()
print(json.dumps([light, list(sys.modules)]))
"""


def test_help_and_completion_import_nothing_heavy(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPSCOPE_DB", str(tmp_path / "s.db"))
    with Log(tmp_path / "s.db"):
        pass
    light, after_a_command = json.loads(subprocess.check_output([sys.executable, "-c", PROBE]))
    assert not HEAVY & set(light)
    assert HEAVY & set(after_a_command)


def test_every_deferred_name_exists():
    assert CliRunner().invoke(cli, ["--help"]).exit_code == 0
    modules = [module for name, module in sys.modules.items() if name.startswith("stepscope_tui.cli.")]
    deferred = [value for module in modules for value in vars(module).values() if type(value) is DeferredName]
    assert len(deferred) > 21
    for name in deferred:
        # A stand-in cannot play a plain value, such as a path or a table.
        assert callable(name._resolve()) or type(name._resolve()) is type(sys), name._name
    with pytest.raises(AttributeError):
        DeferredName("stepscope.errors", "Missing")()


def test_a_mistyped_command_is_told_the_nearest():
    assert "resume" in CliRunner().invoke(cli, ["resum"]).output
