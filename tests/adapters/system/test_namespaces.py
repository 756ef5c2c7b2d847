"""A host that forbids user namespaces is told the fix for its own kind."""

import pytest

from stepscope.errors import BadInput
from stepscope_adapters.chromium import executable
from stepscope_adapters.sandbox import bubblewrap
from stepscope_adapters.system import namespaces

RESTRICTION = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"


@pytest.mark.parametrize(
    ("files", "for_bubblewrap", "for_chromium"),
    [
        ({RESTRICTION: "1\n"}, "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict", "{ userns, }"),
        ({RESTRICTION: "1\n", ".dockerenv": ""}, "seccomp=unconfined", "seccomp=unconfined"),
        ({RESTRICTION: "0\n"}, "allow unprivileged user namespaces", "install chromium-sandbox"),
    ],
    ids=["ubuntu", "docker", "other"],
)
def test_the_advice_fits_the_host(project, monkeypatch, files, for_bubblewrap, for_chromium):
    for name, text in files.items():
        project.write(f"root/{name}", text)
    project.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: loopback: Failed RTM_NEWADDR' >&2; exit 1\n").chmod(
        0o755
    )
    browser = (
        '#!/bin/sh\n[ "$1" = --version ] && echo Chromium 1 || { echo No usable sandbox >&2; exit 1; }\n'
    )
    project.write("bin/chromium", browser).chmod(0o755)
    monkeypatch.setattr(namespaces, "_ROOT", project.folder / "root")
    monkeypatch.setattr(bubblewrap, "_probe", bubblewrap._probe.__wrapped__)  # without its cache
    monkeypatch.setattr(executable, "sandboxed", lambda: True)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setenv("PATH", str(project.folder / "bin"))

    with pytest.raises(BadInput, match="RTM_NEWADDR") as refused:
        bubblewrap.version()
    assert for_bubblewrap in str(refused.value)
    with pytest.raises(BadInput) as refused:
        executable.version(project.folder / "bin/chromium")
    assert for_chromium in str(refused.value)
