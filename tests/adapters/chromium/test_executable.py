import shlex
import subprocess
import sys

import pytest

from stepscope.errors import BadInput
from stepscope_adapters.chromium import executable
from stepscope_adapters.chromium.browser import Chromium


def program(path, script="echo Chromium 1.2"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no browser."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "downloads"))
    monkeypatch.delenv("STEPSCOPE_BROWSER", raising=False)
    monkeypatch.delenv("STEPSCOPE_BROWSER_SANDBOX", raising=False)
    monkeypatch.setattr(executable, "_MAC_APPS", ())
    return tmp_path


def test_the_order_of_preference(bare, monkeypatch):
    assert executable.installed() is None
    with pytest.raises(BadInput, match="-m playwright install --only-shell chromium"):
        Chromium.prepare()
    download = "downloads/chromium_headless_shell-9/linux/chrome-headless-shell"
    for better in (download, "bin/google-chrome", "bin/chromium-headless-shell"):
        assert program(bare / better) == executable.installed()
    monkeypatch.setenv("STEPSCOPE_BROWSER", str(program(bare / "mine")))
    assert executable.installed() == bare / "mine" and Chromium.prepare().startswith("Chromium 1.2, with ")


def test_a_wrong_choice_is_named(bare, monkeypatch):
    monkeypatch.setenv("STEPSCOPE_BROWSER", str(bare / "nowhere"))
    with pytest.raises(BadInput, match=r"STEPSCOPE_BROWSER is .*nowhere"):
        Chromium.prepare()
    program(bare / "nowhere", "echo 'libnss3 is missing' >&2; exit 127")
    with pytest.raises(BadInput, match="libnss3 is missing"):
        Chromium.prepare()


def test_a_host_that_forbids_the_sandbox_needs_an_explicit_opt_out(bare, monkeypatch):
    script = "[ $1 = --version ] && echo Chromium 1 && exit; echo 'No usable sandbox!' >&2; exit 1"
    program(bare / "bin/chromium", script)
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    with pytest.raises(BadInput, match="STEPSCOPE_BROWSER_SANDBOX=0"):
        Chromium.prepare()
    monkeypatch.setenv("STEPSCOPE_BROWSER_SANDBOX", "0")
    assert Chromium.prepare().startswith("Chromium 1, with ")


async def test_the_browser_is_started_without_our_keys(tmp_path, monkeypatch):
    seen = tmp_path / "environment"
    script = f'env > {shlex.quote(str(seen))}; exec {shlex.quote(str(executable.required()))} "$@"'
    monkeypatch.setenv("STEPSCOPE_BROWSER", str(program(tmp_path / "browser", script)))
    monkeypatch.setenv("SOME_API_KEY", "dummy-key")
    async with Chromium.launch():
        assert "PATH=" in seen.read_text() and "dummy-key" not in seen.read_text()


def test_finding_a_browser_imports_nothing_heavy():
    module = "stepscope_adapters.chromium.executable"
    code = f"import sys, {module}; print({{'playwright', 'pydantic'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
