import os
import stat
import subprocess

import pytest

from stepscope_adapters.system import safe_trees


def nest(folder, depth, name):
    """Folders within folders, deeper than a path can name, with a file in the last."""
    descriptor = os.open(folder, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir(name, dir_fd=descriptor)
        inner = os.open(name, os.O_RDONLY, dir_fd=descriptor)
        os.close(descriptor)
        descriptor = inner
    os.close(os.open("last", os.O_CREAT, dir_fd=descriptor))
    os.close(descriptor)


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "name", "named"), [(1100, "d", 1), (3000, "d", 0), (40, "é" * 127, 0)])
def test_a_tree_of_any_depth_is_copied_and_removed(tmp_path, depth, name, named):
    work = tmp_path / "work"
    work.mkdir()
    (work / "kept").write_text("x")
    nest(work, depth, name)
    safe_trees.copy_tree(work, tmp_path / "copy")
    files = (path for path, status in safe_trees.walk(tmp_path / "copy") if not stat.S_ISDIR(status.st_mode))
    assert sorted(path.rpartition("/")[2] for path in files) == ["kept", *["last"] * named]
    safe_trees.remove(work)
    safe_trees.remove(tmp_path / "copy")
    assert not list(tmp_path.iterdir())


def test_a_copy_has_modes_links_and_empty_folders_and_follows_nothing(tmp_path):
    work, copy = tmp_path / "work", tmp_path / "copy"
    made = "mkdir -p work/empty outside; touch outside/x; cd work; touch key; chmod 400 key; mkfifo pipe"
    subprocess.run(
        f"{made}; ln -s ../outside out; mkdir shut; chmod 0 shut", shell=True, cwd=tmp_path, check=True
    )
    safe_trees.copy_tree(work, copy)
    assert sorted(path.name for path in copy.iterdir()) == ["empty", "key", "out", "pipe", "shut"]
    assert (copy / "pipe").is_fifo()
    assert [stat.S_IMODE((tree / "shut").stat().st_mode) for tree in (work, copy)] == [0, 0]
    assert stat.S_IMODE((copy / "key").stat().st_mode) == 0o400
    safe_trees.remove(copy)
    assert (tmp_path / "outside/x").exists()
