"""Runs the `stepscope` command as a user who is not root, whoever runs the tests."""

import os
import pwd
import subprocess
import sys
from pathlib import Path

from support.project import STEPSCOPE

_CHECKOUT = Path(__file__).resolve().parents[2]


def _as_nobody(folder):
    """Python or the project may lie below a folder of root's, for which an open one then stands in."""
    user = pwd.getpwnam("nobody")
    subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", folder], check=True)
    argv, opened = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", "--die-with-parent"], set()
    for needed in sorted({Path(sys.base_prefix).resolve(), Path(sys.prefix).resolve(), _CHECKOUT, folder}):
        if closed := [parent for parent in needed.parents if not parent.stat().st_mode & 0o001]:
            argv += [] if closed[-1] in opened else ["--tmpfs", closed[-1]]
            opened.add(closed[-1])
            between = [parent for parent in reversed(needed.parents) if closed[-1] in parent.parents]
            argv += [word for parent in between for word in ("--dir", parent)] + ["--bind", needed, needed]
    return [*argv, "setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def stepscope(project, *arguments, status=0, **env):
    """Its home and its cache are in the project's folder."""
    (home := project.folder / "home").mkdir(exist_ok=True)
    prefix = _as_nobody(project.folder) if os.geteuid() == 0 else []
    done = subprocess.run(
        [*prefix, STEPSCOPE, *map(str, arguments)],
        cwd=project.folder,
        env={"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home), **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=170,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done
