"""This module fetches repos and builds tasks' environments once, and keeps them in the user's cache
folder.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import platformdirs

from stepscope.data import sha256, to_json
from stepscope.errors import BadInput
from stepscope.kinds.coding.task import GIT, PYPI, CodingTask
from stepscope.store.locks import exclusively
from stepscope.suite.files import file_hash, task_files
from stepscope_adapters.sandbox.check_observer import LOADER, LOADER_FILE
from stepscope_adapters.system.safe_trees import copy_files

INTERPRETER = Path(sys.executable).resolve()
"""The interpreter itself, and not the virtual environment that stepscope is in."""

_MAX_SECONDS = 1800
_AS_IT_IS = ("--without-pip", "--system-site-packages")


def repo(task: CodingTask) -> Path:
    """The folder that workspaces are copied from."""
    if task.folder:
        return task.folder
    address = task.repo
    assert address is not None
    return _built("repo", [address], lambda folder: _fetch(address, folder)) / "source"


def repo_files(task: CodingTask, private: Collection[Path]) -> list[Path]:
    """The files and empty folders of `repo` that a workspace gets. Raises `BadInput`."""
    source = repo(task)
    try:
        return list(task_files(source, private, task.includes(source), empty_folders=True))
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from error


def plain_environment() -> Path:
    """A virtual environment with the interpreter's own packages."""
    key = [str(INTERPRETER), _AS_IT_IS, LOADER]
    return _built("env", key, lambda folder: _venv(folder / "venv", *_AS_IT_IS)) / "venv"


def environment(task: CodingTask, private: Collection[Path]) -> Path:
    """A virtual environment with what the task's `prepare` installed, or else the interpreter's packages."""
    if (command := task.prepare) is None:
        return plain_environment()
    source = repo(task)
    files = repo_files(task, private)

    def build(folder: Path) -> None:
        _say(f"Preparing, once: {command}")
        venv, copy = _venv(folder / "venv"), folder / "source"
        copy_files(source, files, copy)
        env = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        _call("prepare", ["sh", "-c", command], copy, env)
        shutil.rmtree(copy)  # an editable install must not import the untouched code from here

    content = [
        (str(path.relative_to(source)), file_hash(path) if path.is_symlink() or path.is_file() else "")
        for path in files
    ]
    return _built("env", [str(INTERPRETER), command, content, LOADER], build) / "venv"


def _built(kind: str, key: object, build: Callable[[Path], object]) -> Path:
    home = platformdirs.user_cache_path().resolve() / "stepscope"
    folder = home / f"{kind}-{sha256(to_json(key))[:16]}"
    complete = folder / "complete"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with exclusively(folder):
            if not complete.exists():
                for left_over in folder.iterdir():
                    shutil.rmtree(left_over)
                build(folder)
                complete.touch()
    except (OSError, tarfile.TarError) as error:
        raise BadInput(f"cannot fill the cache at {folder}: {error}") from error
    return folder


def _venv(folder: Path, *flags: str) -> Path:
    _call("python -m venv", [str(INTERPRETER), "-m", "venv", *flags, str(folder)], folder.parent)
    for packages in folder.glob("lib/*/site-packages"):
        (packages / LOADER_FILE).write_text(LOADER)
    return folder


def _fetch(address: str, folder: Path) -> None:
    _say(f"Fetching, once: {address}")
    if git := GIT.fullmatch(address):
        _call("repo", ["git", "clone", "--quiet", "--no-checkout", "--", git["url"], "source"], folder)
        _call("repo", ["git", "checkout", "--quiet", git["commit"], "--"], folder / "source")
        return
    release = PYPI.fullmatch(address)
    assert release is not None
    pip = _venv(folder / "scratch") / "bin" / "pip"
    wanted = ["--no-deps", "--no-binary", release["name"], f"{release['name']}=={release['version']}"]
    _call("repo", [str(pip), "download", "--dest", "scratch/archive", *wanted], folder)
    with tarfile.open(next((folder / "scratch/archive").iterdir())) as archive:
        archive.extractall(folder / "scratch/unpacked", filter="data")
    next((folder / "scratch/unpacked").iterdir()).rename(folder / "source")
    shutil.rmtree(folder / "scratch")


def _call(what: str, argv: list[str], cwd: Path, env: Mapping[str, str] | None = None) -> None:
    try:
        done = subprocess.run(
            argv,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=_MAX_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise BadInput(f"{what}: did not finish in {_MAX_SECONDS // 60} minutes") from error
    if done.returncode:
        last_lines = " ".join(done.stdout.strip().splitlines()[-2:])
        raise BadInput(f"{what}: exit status {done.returncode}: {last_lines}")


def _say(text: str) -> None:
    print(text.encode("unicode_escape").decode(), file=sys.stderr)
