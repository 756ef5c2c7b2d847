"""Gives `prepare` a home folder of its own, so that what it puts in the usual caches is kept for the task."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from stepscope_adapters.sandbox import toolchains
from stepscope_adapters.system import safe_trees

PLACE = Path("/prepared-home")
"""Where `prepare` and every later command see it, since builds remember the paths of what they used."""

# These start empty, and everything else in the user's home is there as a link while `prepare` runs.
_CACHES = {".cache", ".local", ".npm", ".yarn", ".pnpm-store", ".node-gyp", ".cargo", "go", ".m2", ".gradle"}
_CACHES |= {".ivy2", ".sbt", ".gem", ".bundle", ".nuget", ".composer", ".hex", ".pub-cache", ".cpanm"}
_SETTINGS_IN_CACHES = (
    *(".cargo/config.toml", ".cargo/config", ".cargo/credentials.toml", ".cargo/credentials"),
    *(".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties", ".gradle/init.gradle"),
    *(".gem/credentials", ".bundle/config", ".composer/auth.json", ".nuget/NuGet/NuGet.Config"),
    *(".cargo/env", ".cache/huggingface/token"),
)
_PROGRAMS = (".local/bin", ".cargo/bin", "go/bin")
_LOGIN = re.compile(rb"(?i)token|password|secret|key|://[^/\s]*@")
_VARIABLES = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "npm_config_cache": ".npm",
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": ".cache/go-build",
    "GRADLE_USER_HOME": ".gradle",
}


def variables(place: Path, kept: Path | None = None) -> dict[str, str]:
    """What leads tools to the caches at `place`. Given the `kept` home, only to those that it has."""
    found = {
        name: str(place / part) for name, part in _VARIABLES.items() if not kept or (kept / part).exists()
    }
    if not kept or (kept / ".m2").exists():  # Java does not look at HOME.
        found["MAVEN_OPTS"] = (
            f"{'' if kept else os.environ.get('MAVEN_OPTS', '')} -Duser.home={place}".strip()
        )
    return found


def programs(place: Path, kept: Path) -> list[Path]:
    """The folders at `place` in which `prepare` has installed programs."""
    return [place / name for name in _PROGRAMS if (kept / name).is_dir()]


def shared_variables() -> dict[str, str]:
    """What `prepare` still takes from the user's own home."""
    # An installed package needs nothing from pip's cache.
    shared = {"PIP_CACHE_DIR": os.environ.get("PIP_CACHE_DIR") or str(platformdirs.user_cache_path("pip"))}
    return shared | ({"RUSTUP_HOME": str(home)} if (home := toolchains.rustup_home()).is_dir() else {})


def logins() -> list[Path]:
    """The files in the user's caches that no sandbox shows, also where `reads` names the cache."""
    files = (Path.home() / name for name in _SETTINGS_IN_CACHES)
    return [file.resolve() for file in files if not _is_needed_offline(file)]


@contextmanager
def borrowing(home: Path) -> Iterator[None]:
    """Within the block, the new folder `home` has the user's settings and logins."""
    home.mkdir()
    theirs = Path.home()
    links = {path.name: path for path in theirs.glob("*") if path.name not in _CACHES}
    links |= {f"{name}/{path.name}": path for name in _PROGRAMS for path in (theirs / name).glob("*")}
    copies = [name for name in _SETTINGS_IN_CACHES if os.access(theirs / name, os.R_OK)]
    try:
        for name, path in links.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).symlink_to(path)
        for name in copies:
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(theirs / name, home / name)
        yield
    finally:
        # A tool that edits a setting may have put a file in the link's place, with the user's logins in it.
        for name in (*links, *(name for name in copies if not _is_needed_offline(home / name))):
            is_installed = name.startswith(_PROGRAMS) and not (home / name).is_symlink()
            if not is_installed and safe_trees.resolve(home, str(Path(name).parent)) is not None:
                safe_trees.remove(home / name)
        made = {folder for name in (*links, *copies) for folder in (home / name).parents[: name.count("/")]}
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _is_needed_offline(file: Path) -> bool:
    """Cargo finds the crates that it fetched from a mirror only with the setting that names the mirror."""
    is_cargos = file.parent.name == ".cargo" and file.stem == "config"
    return is_cargos and os.access(file, os.R_OK) and not _LOGIN.search(file.read_bytes())
