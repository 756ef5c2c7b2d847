"""Small container images, made from this machine's BusyBox and bash, and a real registry on loopback."""

import hashlib
import io
import json
import re
import shutil
import socket
import subprocess
import tarfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_TYPE = "application/vnd.oci.image"


def layer(files=(), *members):
    """A tar file. `files` maps paths to text or bytes, which is executable. A member is a `TarInfo`."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for member in members:
            archive.addfile(member)
        for path, content in dict(files).items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(path.removeprefix("/"))
            member.size, member.mode = len(data), 0o755
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def link(path, target, kind=tarfile.SYMTYPE):
    member = tarfile.TarInfo(path.removeprefix("/"))
    member.type, member.linkname = kind, str(target)
    return member


@cache
def _system(bash):
    programs = {
        "/bin/busybox": shutil.which("busybox"),
        **({"/bin/bash": shutil.which("bash")} if bash else {}),
    }
    listed = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True).stdout
    libraries = {path: path for path in re.findall(r"(/\S+) \(0x", listed)}
    files = {place: Path(path).read_bytes() for place, path in (programs | libraries).items()}
    applets = set(subprocess.check_output(["busybox", "--list"], text=True).split()) - {"busybox", "bash"}
    links = [link(f"/bin/{name}", "/bin/busybox") for name in sorted(applets)]
    return layer(files, link("/usr/bin/env", "/bin/busybox"), *links)


def small_image(folder, files=(), *, env=(), workdir="/app", bash=True, layers=()):
    """Write an OCI layout with BusyBox, bash, `files` and more `layers`. Returns what `image` takes."""
    blobs = Path(folder, "blobs/sha256")
    blobs.mkdir(parents=True, exist_ok=True)

    def stored(kind, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(data).hexdigest()
        (blobs / digest).write_bytes(data)
        return {"mediaType": f"{_TYPE}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    parts = [stored("layer.v1.tar", data) for data in (_system(bash), layer(files), *layers)]
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin", *env], "WorkingDir": workdir},
        "rootfs": {"type": "layers", "diff_ids": [part["digest"] for part in parts]},
    }
    manifest = {"schemaVersion": 2, "mediaType": f"{_TYPE}.manifest.v1+json", "layers": parts}
    entry = stored("manifest.v1+json", {**manifest, "config": stored("config.v1+json", config)})
    index = {"schemaVersion": 2, "manifests": [{**entry, "annotations": {_NAME: "latest"}}]}
    Path(folder, "index.json").write_text(json.dumps(index))
    Path(folder, "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return f"oci:{folder}:latest"


_NAME = "org.opencontainers.image.ref.name"


def copy(source, target):
    argv = ["skopeo", "--insecure-policy", "copy", "--quiet", "--dest-tls-verify=false", source, target]
    subprocess.run(argv, check=True)
    return target


class Registry:
    def __init__(self, address):
        self.address = address

    def push(self, image, name):
        return copy(image, f"docker://{self.address}/{name}")


@contextmanager
def registry(folder):
    """The CNCF's Distribution server, which keeps its data in `folder`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "version": "0.1",
        "log": {"level": "error", "accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(Path(folder, "registry-data"))}},
        "http": {"addr": f"127.0.0.1:{port}", "secret": "for-tests"},
    }
    (file := Path(folder, "registry.yml")).write_text(json.dumps(settings))
    argv = [shutil.which("docker-registry") or shutil.which("registry") or "docker-registry", "serve", file]
    with subprocess.Popen(argv, env={"OTEL_TRACES_EXPORTER": "none"}, stderr=subprocess.DEVNULL) as server:
        try:
            while not _answers(port):
                assert server.poll() is None, "the registry did not start"
                time.sleep(0.02)
            yield Registry(f"127.0.0.1:{port}")
        finally:
            server.kill()


def _answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
