"""This module remembers where a task's work was seen undone, on a site that nothing resets."""

import shutil
from contextlib import suppress
from pathlib import Path

import platformdirs

from stepscope.data import sha256
from stepscope.errors import BadInput
from stepscope.models.services import Services, SiteNote
from stepscope.suite.apps import site_of
from stepscope.suite.schema import Task

_KEYS = {
    **dict.fromkeys(("url", "row", "login", "storage_state", "graders"), True),
    "app_table": {"url"},
    "expect": {"urls", "text", "css", "command"},
}
_PAGE = "page"


class SiteMemory:
    """What any attempt has seen is kept in the user's state folder, since `check` has no store and a site
    outlasts a run. A failed or killed attempt may have done the work too, so its notes count like any other.
    A cluster's worker keeps no files: the engine passes on all that it knows.
    """

    def __init__(self, task: Task, services: Services) -> None:
        key = sha256(task.model_dump_json(include=_KEYS).encode())  # type: ignore[arg-type]
        if key not in services.site_notes:
            site = task.shared_site
            services.site_notes[key] = (
                {},
                _folder_of(site.name) / key if site and not services.share else None,
            )
        self._in_run, self._folder = services.site_notes[key]
        self._task, self._share = task.id, services.share

    def saw_undone(self, place: str) -> None:
        self._make(SiteNote(self._task, sha256(place.encode())))

    def was_undone(self, place: str) -> bool:
        return self._text(sha256(place.encode())) is not None

    def page_of_work(self) -> str:
        """The address of a page on which the work has shown for every visitor, or nothing."""
        return self._text(_PAGE) or ""

    def keep_page_of_work(self, url: str) -> None:
        self._make(SiteNote(self._task, _PAGE, url))

    def notes(self) -> list[SiteNote]:
        """Return all that is remembered, for a worker that joins the run."""
        names = {*self._in_run, *(file.name for file in (self._folder.glob("*") if self._folder else ()))}
        return [SiteNote(self._task, name, self._text(name) or "") for name in names]

    def take(self, note: SiteNote) -> None:
        self._in_run[note.name] = note.text
        if self._folder:
            with suppress(OSError):  # A folder that cannot be written must not end an attempt.
                if not self._folder.exists():
                    self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with (self._folder / note.name).open("wb", buffering=0) as file:
                    file.write(note.text.encode())

    def _text(self, name: str) -> str | None:
        if name not in self._in_run and self._folder:
            with suppress(OSError):
                return (self._folder / name).read_text(encoding="utf-8")
        return self._in_run.get(name)

    def _make(self, note: SiteNote) -> None:
        if self._in_run.get(note.name) != note.text:
            self.take(note)
            if self._share:
                self._share(note)


def forget(address: str) -> None:
    """`address` is a host and port, or a page on them. Raises `BadInput` if nothing is remembered of it."""
    try:
        shutil.rmtree(_folder_of(site_of(address if "//" in address else f"//{address}")))
    except (FileNotFoundError, ValueError):
        raise BadInput(f"nothing is remembered of {address!r}; name a task's site as HOST:PORT") from None
    except OSError as error:
        raise BadInput(f"cannot remove {error.filename}: {error.strerror}") from error


def _folder_of(site: str) -> Path:
    return platformdirs.user_state_path("stepscope") / "sites" / sha256(site.encode())
