import tomllib
from pathlib import Path

import pytest

from stepscope_adapters import install_hints


@pytest.mark.parametrize(
    ("programs", "need", "command"),
    [
        ([], "ffmpeg", "sudo apt-get install ffmpeg"),
        (["brew"], "ffmpeg", "brew install ffmpeg"),
        (["apk"], "bubblewrap", "sudo apk add bubblewrap"),
        (["pacman"], "fonts", "sudo pacman -S ttf-liberation ttf-dejavu"),
        (["brew", "apt-get"], "chromium", "sudo apt-get install chromium-headless-shell"),
    ],
)
def test_the_hint_fits_the_machine(tmp_path, monkeypatch, programs, need, command):
    for program in programs:
        (tmp_path / program).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert install_hints.system_command(need) == command


def test_every_extra_has_a_hint_and_is_installed_for_development():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    assert f"stepscope[{','.join(install_hints.EXTRAS)}]" in extras.pop("dev")
    assert extras.keys() == install_hints.EXTRAS.keys()
    assert all(install_hints.require_extra(extra).is_dir() for extra in extras)
