"""This module confines commands with bubblewrap: no network, no user files, and only the workspace to write
in.
"""

import shutil
import subprocess
import sys
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

import stepscope_adapters
from stepscope.errors import BadInput
from stepscope_adapters import install_hints
from stepscope_adapters.system import namespaces

WORKSPACE = Path("/workspace")

_SYSTEM = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")]
_SETTINGS = [
    Path("/etc", name) for name in ("alternatives", "ld.so.cache", "passwd", "group", "hosts", "localtime")
]
_FOR_NETWORK = [
    Path("/etc", name)
    for name in ("resolv.conf", "nsswitch.conf", "ssl/certs", "ssl/cert.pem", "pki/tls/certs")
] + [Path("/etc/pki/ca-trust/extracted"), Path("/etc/ca-certificates")]

# Stepscope's own environment holds the hidden tests of the built-in suites.
_OURS = {Path(stepscope_adapters.__file__).resolve().parent} | (
    set() if sys.prefix == sys.base_prefix else {Path(sys.prefix).resolve()}
)


@cache
def _probe() -> tuple[bool, str]:
    if sys.platform != "linux":
        return False, "there is no sandbox on this system, as bubblewrap needs Linux"
    if (program := shutil.which("bwrap")) is None:
        install = install_hints.system_command("bubblewrap")
        return False, f"the sandbox, bubblewrap, is not installed; try: {install}"
    tried = subprocess.run([*confined({}, [], []), "true"], capture_output=True, text=True, check=False)
    if tried.returncode:
        said = " ".join(tried.stderr.split())
        return False, f"the sandbox cannot start here ({said}); {namespaces.advice_for_bubblewrap()}"
    return True, subprocess.run(
        [program, "--version"], capture_output=True, text=True, check=True
    ).stdout.strip()


def version() -> str:
    """Return the version after a real trial, since a host can forbid user namespaces. Raises `BadInput`."""
    works, said = _probe()
    if not works:
        raise BadInput(said)
    return said


def confined(
    writable: Mapping[Path, Path],
    readable: Collection[Path],
    private: Collection[Path],
    *,
    network: bool = False,
) -> list[str]:
    """What to put before a command. `writable` maps a place in the sandbox to a folder outside it."""
    # --new-session is left out, since the caller starts one and must be able to kill the whole group.
    argv = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    argv += ["--proc", "/proc", "--dev", "/dev", *(["--share-net"] if network else [])]
    for place, folder in writable.items():
        argv += ["--bind", str(folder), str(place)]
    visible = [*_SYSTEM, *_SETTINGS, *(_FOR_NETWORK if network else []), *readable]
    for path in visible:
        argv += ["--ro-bind-try", str(path), str(path)]
    for path in sorted(_masks(visible, {*private, *_OURS})):
        argv += (
            ["--tmpfs", str(path), "--remount-ro", str(path)]
            if path.is_dir()
            else ["--ro-bind", "/dev/null", str(path)]
        )
    return [
        *argv,
        "--remount-ro",
        "/",
        "--remount-ro",
        "/dev",
        "--chdir",
        str(WORKSPACE if WORKSPACE in writable else "/"),
    ]


def is_system(path: Path) -> bool:
    """Whether every sandbox shows it."""
    return any(path.is_relative_to(root) for root in (*_SYSTEM, *_SETTINGS))


def is_ours(path: Path) -> bool:
    return path.resolve() in _OURS


def _masks(visible: Collection[Path], private: Collection[Path]) -> set[Path]:
    """Private paths that happen to lie in a visible folder, such as a project in /usr/src."""
    companions = {Path(f"{path}{ending}") for path in private for ending in ("", "-wal", "-shm")}
    exposed = {
        root / path.relative_to(real)
        for root, real in ((root, root.resolve()) for root in visible)
        for path in companions
        if path.is_relative_to(real) and path.exists()
    }
    return {path for path in exposed if exposed.isdisjoint(path.parents)}
