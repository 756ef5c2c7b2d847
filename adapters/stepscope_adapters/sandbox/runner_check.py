"""Checks before a run that the program which a task's `test` starts with is installed."""

import re
import shutil
import subprocess
from pathlib import Path

from stepscope.errors import BadInput
from stepscope.kinds.coding.task import CodingTask
from stepscope_adapters.sandbox import bubblewrap, cache, prepared_home, toolchains
from stepscope_adapters.sandbox.images import Image
from stepscope_adapters.sandbox.templates import Template

_PYTHON_RUNNER = re.compile(r"python3? -m (pytest|nose2|tox|nox)\b")
_HAS_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"


def require(task: CodingTask, image: Image | None, prepared: Template | None) -> None:
    """Raise `BadInput` where it is surely missing. The grader finds what shows only when the tests run."""
    name = toolchains.first_program(task.test or "")
    if name is None or {"PATH", "PYTHONPATH"} & task.env.keys():
        return
    python = prepared.python if prepared else None if image else cache.plain_environment()
    log, home = (prepared.log, prepared.home) if prepared else (None, None)
    folders = [
        *(prepared_home.programs(home.path, home.path) if home else []),
        *([python / "bin"] if python else []),
        *toolchains.of_task(task).path,
        bubblewrap.PATH,
    ]
    search = image.variables["PATH"] if image else ":".join(map(str, folders))
    if not ((image.has(name) if image else shutil.which(name, path=search)) or _is_the_shells_own(name)):
        cause, looked = f"{name}: command not found", f"{search}{'' if image else ', and on your own PATH'}"
    elif python and (module := _missing_module(task, python)):
        cause, looked = f"No module named {module}", f"the packages of {cache.INTERPRETER}"
    else:
        return
    text = f"$ {task.test}\n{cause}\nIt was looked for in {looked}\n"
    kept = cache.new_log(text, (log.read_text(encoding="utf-8") if log else "") + text)
    raise BadInput(
        f"`{task.test}` cannot run ({cause}); install it with the task's prepare; the log is {kept}"
    )


def _is_the_shells_own(name: str) -> bool:
    argv = [shutil.which("bash") or "bash", "--norc", "-c", 'type -t -- "$0"', name]
    return subprocess.run(argv, env={"PATH": "/nowhere"}, capture_output=True, check=False).returncode == 0


def _missing_module(task: CodingTask, python: Path) -> str | None:
    """`prepare` may have put it anywhere, and the repo may be that runner's own."""
    found = _PYTHON_RUNNER.match(task.test or "")
    if (
        not found
        or task.prepare
        or task.reads
        or any((cache.repo(task) / name).exists() for name in (found[1], f"{found[1]}.py"))
    ):
        return None
    argv = [str(python / "bin/python"), "-I", "-c", _HAS_MODULE, found[1]]
    return found[1] if subprocess.run(argv, capture_output=True, check=False).returncode else None
