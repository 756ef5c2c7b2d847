"""Patches are made by git itself, saved as people save them, and applied in a real shell."""

import subprocess

import pytest

from stepscope.kinds.coding.patches import apply_command
from support import calc


def patched(folder, old, new, saved=bytes):
    file, patch = folder / "f.txt", folder / "fix.patch"
    file.write_bytes(old)
    subprocess.run("git init -q && git -c core.autocrlf=false add f.txt", shell=True, cwd=folder, check=True)
    file.write_bytes(new)
    patch.write_bytes(saved(subprocess.check_output(["git", "diff", "--binary"], cwd=folder)))
    file.write_bytes(old)
    subprocess.run(["bash", "-c", apply_command(patch).encode()], cwd=folder, check=True)
    return file.read_bytes()


@pytest.mark.parametrize(
    "lines",
    [b"a\n%s\n", b"a\r\n%s\r\n", b"a\r\n%s\nb\r", b"caf\xe9\r\n%s\r\n", b"\0%s", b"$(false) `a` \\n\n%s"],
)
def test_gits_own_patch_gives_the_same_bytes(tmp_path, lines):
    assert patched(tmp_path, lines % b"old", lines % b"new") == lines % b"new"


def crlf(patch):
    return patch.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


@pytest.mark.parametrize("lines", ["café\n%s\n", "café\r\n%s\r\n", "café\r\n%s"])
@pytest.mark.parametrize(
    "saved",
    [
        crlf,
        lambda patch: patch.decode().encode("utf-8-sig"),
        lambda patch: crlf(patch).decode().encode("utf-16"),
        lambda patch: patch.removesuffix(b"\n"),
    ],
    ids=["crlf", "bom", "powershell", "no-final-newline"],
)
def test_a_patch_that_was_saved_again_keeps_the_files_line_ends(tmp_path, lines, saved):
    old, new = ((lines % word).encode() for word in ("old", "new"))
    assert patched(tmp_path, old, new, saved) == new


def test_check_says_that_a_patch_does_not_apply(project):
    project.write("fix.patch", "--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n-absent\n+present\n")
    project.suite(tasks=[calc.task(project, solution=[{"patch": "fix.patch"}])])
    printed = " ".join(project.stepscope("check", "suite.toml", status=1).stdout.split())
    assert "fix.patch does not apply: error: patch failed: calc.py:1" in printed
