"""Says why a host forbids the user namespaces that bubblewrap and Chromium's sandbox need."""

import os
from pathlib import Path

_ROOT = Path("/")

_IN_A_CONTAINER = (
    "this is a container, whose default profile forbids user namespaces: start it with --security-opt "
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
)
_APPARMOR = "AppArmor restricts user namespaces here, as on Ubuntu 24.04"
_BWRAP_PROFILE = "bwrap-userns-restrict"


def advice_for_bubblewrap() -> str:
    if _in_a_container():
        return _IN_A_CONTAINER
    if _apparmor_restricts():
        return (
            f"{_APPARMOR}: sudo apt-get install apparmor-profiles && sudo cp "
            f"/usr/share/apparmor/extra-profiles/{_BWRAP_PROFILE} /etc/apparmor.d/ && "
            f"sudo apparmor_parser -r /etc/apparmor.d/{_BWRAP_PROFILE}"
        )
    return "allow unprivileged user namespaces"


def advice_for_chromium(program: Path) -> str:
    if _in_a_container():
        return _IN_A_CONTAINER
    if _apparmor_restricts():
        profile = f'abi <abi/4.0>, profile stepscope-browser "{program.resolve()}" flags=(unconfined)'
        return (
            f"{_APPARMOR}: write `{profile} {{ userns, }}` to /etc/apparmor.d/stepscope-browser, and run "
            "sudo apparmor_parser -r /etc/apparmor.d/stepscope-browser"
        )
    return "allow user namespaces (on Debian, install chromium-sandbox)"


def _in_a_container() -> bool:
    marked = any((_ROOT / name).exists() for name in (".dockerenv", "run/.containerenv"))
    return marked or "KUBERNETES_SERVICE_HOST" in os.environ


def _apparmor_restricts() -> bool:
    try:
        return (_ROOT / "proc/sys/kernel/apparmor_restrict_unprivileged_userns").read_text().strip() == "1"
    except OSError:
        return False
