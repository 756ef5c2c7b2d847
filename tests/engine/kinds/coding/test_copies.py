import os
import subprocess

from stepscope.kinds.coding.copies import copy_command

FILES = {
    "text": b"$HOME `id` \\\r\n",
    "-a b/'c'": b"no line end",
    "binary": bytes(range(256)),
    "ends the here-document": b"END_OF_FILE\ntouch escaped\n",
    "empty": b"",
}


def test_the_command_writes_every_byte_and_keeps_modes_and_links(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    target.mkdir()
    for name, content in FILES.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(content)
    (source / "text").chmod(0o755)
    (source / "link").symlink_to("text")
    command = copy_command({".": source, "deep/one": source / "binary"})
    subprocess.run(["sh", "-ec", command], cwd=target, check=True)
    written = {
        str(path.relative_to(target)): path.read_bytes() for path in target.rglob("*") if path.is_file()
    }
    assert written == FILES | {"link": FILES["text"], "deep/one": FILES["binary"]}
    assert (target / "link").is_symlink()
    assert [name for name in FILES if os.access(target / name, os.X_OK)] == ["text"]
