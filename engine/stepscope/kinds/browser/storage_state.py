"""This module reads a task's `storage_state`: cookies and local storage, as Playwright saves them."""

import json
from pathlib import Path
from urllib.parse import urlsplit

from stepscope.attempt.context import AttemptContext
from stepscope.data import Json
from stepscope.errors import BadInput, error_context
from stepscope.text_files import read_text

_LOOPBACK = ("127.0.0.1", "localhost")
_NAMES = {"cookies": ("name", "value", "domain"), "origins": ("origin",)}


def read(path: Path) -> Json:
    """Raises `BadInput`, which quotes nothing of the file."""
    with error_context(str(path)):
        try:
            data = json.loads(read_text(path))
        except OSError as error:
            raise BadInput(error.strerror) from error
        except (ValueError, RecursionError) as error:
            raise BadInput(f"is not JSON: {error}") from error
        if not (isinstance(data, dict) and data.keys() & _NAMES):
            raise BadInput("must have cookies or origins, as `playwright open --save-storage` writes them")
        for key, names in _NAMES.items():
            entries = data.setdefault(key, [])
            if not isinstance(entries, list) or not all(
                isinstance(entry, dict) and isinstance(entry.get(name), str)
                for entry in entries
                for name in names
            ):
                raise BadInput(f"{key} must be a list, and each of them needs: {', '.join(names)}")
    return {
        "cookies": [{"path": "/", **cookie} for cookie in data["cookies"]],
        "origins": [{"localStorage": [], **stored} for stored in data["origins"]],
    }


def for_start(attempt: AttemptContext, path: Path, url: str, *, served: bool) -> Json:
    """A site that stepscope has `served` has a new port each time, so what was saved on loopback moves."""
    state, start = read(path), urlsplit(url)
    attempt.hide(cookie["value"] for cookie in state["cookies"] if cookie.get("httpOnly"))
    if served:
        for cookie in state["cookies"]:
            if cookie["domain"] in _LOOPBACK:
                cookie["domain"] = start.hostname
        for stored in state["origins"]:
            if urlsplit(stored["origin"]).hostname in _LOOPBACK:
                stored["origin"] = f"{start.scheme}://{start.netloc}"
    return state
