"""This module decides which files stay out of a workspace: those that git ignores, and credential files."""

import glob
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase, translate
from pathlib import Path

from stepscope.errors import BadInput

LISTING = ".stepscope-files"
"""In the copy of a repo that a worker gets, this file stands in for git."""

_CREDENTIALS = [
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", "*.env.local", ".envrc", ".envrc.*", ".flaskenv"),
    *(".dev.vars", ".dev.vars.*", ".npmrc", ".pypirc", ".netrc", "_netrc", ".git-credentials", ".pgpass"),
    *(".my.cnf", ".htpasswd", ".s3cfg", ".boto", ".dockercfg", ".vault-token", ".terraformrc", ".secrets"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "*.ppk", "master.key"),
    *("*.p12", "*.pfx", "*.jks", "*.keystore", "*.tfstate", "*.tfstate.backup", "kubeconfig", "kaggle.json"),
    *("secrets.toml", ".secrets.toml", "secrets.json", "secrets.yaml", "secrets.yml", "credentials.toml"),
    *("credentials.json", ".credentials.json", "*_credentials.json", "credentials.tfrc.json"),
    *("client_secret*.json", "service-account*.json", "service_account*.json", "serviceaccount*.json"),
    *(".ssh/*", ".aws/*", ".gnupg/*", ".azure/*", ".secrets/*", ".kube/config", ".docker/config.json"),
    *(".cargo/credentials", ".gem/credentials", "gh/hosts.yml", "huggingface/token"),
]
_CREDENTIAL = re.compile(f"(?s:.*/)(?:{'|'.join(map(translate, _CREDENTIALS))})", re.IGNORECASE)
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|dist)(\.env)?$")
_KEY_BYTES = 2**16


class Rules:
    """These are the ignore rules for one walk through a repo, from the top down."""

    def __init__(self, root: Path, include: Sequence[str]) -> None:
        self._root, self._include = root, include
        self._visible = set(_not_ignored(root))
        self._included = {path for pattern in include for path in named_by(pattern, root)}
        self._folders = {
            folder
            for path in {p.parent for p in self._visible | self._included}
            for folder in (path, *path.parents)
        }

    def enters(self, folder: Path) -> bool:
        return folder in self._folders or self._is_included(folder)

    def keeps_file(self, path: Path) -> bool:
        if is_credential(path, self._root):
            # Neither its folder nor a bare `*` brings it in, since that could be an oversight.
            names = (name for pattern in self._include if (name := Path(pattern).name).strip("*"))
            return path in self._included and any(fnmatchcase(path.name, name) for name in names)
        return path in self._visible or self._is_included(path)

    def _is_included(self, path: Path) -> bool:
        return bool(self._included) and not self._included.isdisjoint((path, *path.parents))


def is_credential(path: Path, root: Path) -> bool:
    """Whether a file below `root` looks like one that holds keys. Raises OSError."""
    if _CREDENTIAL.fullmatch("/" + "/".join(path.parts[len(root.parts) :][-2:])):
        return not _TEMPLATE.search(path.name)
    if path.suffix in (".pem", ".key") and not path.is_symlink():
        with path.open("rb") as file:
            return b"PRIVATE KEY" in file.read(_KEY_BYTES)
    return False


def named_by(pattern: str, root: Path) -> list[Path]:
    """What one entry of `include` matches: a path as it is written, or else a glob."""
    if os.path.lexists(root / pattern):
        return [root / pattern]
    # `Path.glob` finds only folders for a final `**`.
    names = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    return [root / name for name in names]


def listing(root: Path) -> bytes:
    """The content of `LISTING`."""
    return b"\0".join(os.fsencode(path.relative_to(root)) for path in _not_ignored(root))


def _not_ignored(root: Path) -> Iterable[Path]:
    """The files that git tracks or would add, also in repos nested in this one."""
    if (root / LISTING).is_file():
        yield from _paths(root, (root / LISTING).read_bytes())
        return
    repos = [root]
    for repo in repos:
        for path in _paths(repo, _ls_files(repo)):
            if path.is_symlink() or not path.is_dir():
                yield path
            elif path not in repos:
                repos.append(path)


def _ls_files(folder: Path) -> bytes:
    command = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    # A repo further up has no say if it ignores the whole folder, or lists it as a submodule.
    if (folder / ".git").exists() or _git(folder, "check-ignore", "-q", ".").returncode == 1:
        listed = _git(folder, *command)
        if listed.returncode == 0 and listed.stdout != b"./\0":
            return listed.stdout
    with tempfile.TemporaryDirectory() as empty:
        _git(folder, "init", "-q", "--bare", "--template=", empty)
        listed = _git(folder, f"--git-dir={empty}", "--work-tree=.", *command)
    if listed.returncode:
        raise BadInput(
            f"{folder}: git cannot list its files: {listed.stderr.decode(errors='replace').strip()}"
        )
    return listed.stdout


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    # Inside a git hook, these variables would point at another repo.
    env = {name: value for name, value in os.environ.items() if not re.match("GIT_(?!CONFIG)", name)}
    argv = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        return subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError as error:
        raise BadInput("coding tasks need git, which is not installed") from error


def _paths(folder: Path, names: bytes) -> list[Path]:
    return [folder / os.fsdecode(name) for name in names.split(b"\0") if name]
