"""The keys that say what a coding task asks, and what it runs in."""

import pytest
import tomlkit

from stepscope.errors import BadInput
from stepscope.suite.load import load
from stepscope.suite.source import find


@pytest.fixture
def loaded(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "empty.md").write_text("\n")

    def loaded(**keys):
        task = {"id": "t", "kind": "coding", "repo": "repo", "request": "Mend it.", **keys}
        tasks = [{key: value for key, value in task.items() if value is not None}]
        (tmp_path / "suite.toml").write_text(tomlkit.dumps({"name": "s", "tasks": tasks}))
        return load(find(str(tmp_path / "suite.toml")), models=["script"]).tasks[0]

    return lambda **keys: loaded(solution=[{"run": "true"}], **keys)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_request_is_read_from_a_file_as_editors_save_it(loaded, tmp_path, encoding):
    (tmp_path / "ask.md").write_bytes("Mend the café.\r\nSoon.".encode(encoding))
    assert loaded(request=None, request_file="ask.md").request == "Mend the café.\nSoon."


def test_paths_are_from_the_suites_folder(loaded, tmp_path):
    task = loaded(repo=None, image="oci:repo:v1", reads=["empty.md"])
    assert (task.image, task.reads) == (f"oci:{tmp_path}/repo:v1", [tmp_path / "empty.md"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"request_file": "empty.md"}, "request_file: cannot go with request"),
        ({"request": None, "request_file": "empty.md"}, "request_file: empty.md is empty"),
        ({"request": None, "request_file": "absent.md"}, "request_file: no file at"),
        ({"repo": None}, "repo: is required, unless the task has an image"),
        ({"image": "python:3.12"}, "image: must be docker://NAME"),
        ({"image": "docker://me:secret@host/name"}, "image: must be docker://NAME"),
        ({"image": "oci-archive:absent.tar"}, "image: no file at"),
        ({"workdir": "/app"}, "workdir: needs an image"),
        ({"image": "docker://python", "workdir": "app"}, "workdir: must be an absolute path"),
        ({"reads": ["absent"]}, r"reads\[0\]: no file at"),
        ({"env": {"A-B": "1"}}, "env: 'A-B' is no name of a variable"),
    ],
)
def test_a_wrong_key_is_named(loaded, keys, message):
    with pytest.raises(BadInput, match=message):
        loaded(**keys)
