"""Reads a run as it was played, with the keys that the store lacks put back."""

import json
from functools import cached_property
from typing import TypeVar

from stepscope.data import Blob, Json
from stepscope.errors import BadInput, error_context
from stepscope.log import events as ev
from stepscope.log.fold import AttemptView
from stepscope.masking.finder import as_bytes, as_text, rewritten
from stepscope.store.reader import PLAN, StoreReader
from stepscope.suite import api_keys
from stepscope.suite.load import model_in
from stepscope.suite.models import ServerConfig, headers_of
from stepscope.suite.schema import Suite
from stepscope.suite.secrets import PLACEHOLDER, value_of
from stepscope.suite.source import Source, files_of_run
from stepscope.suite.stored import upgraded

E = TypeVar("E", bound=ev.Event)

_MASKED = "this is a copy, in which passwords are masked; use the store that the run was made in"


def without_headers(suite: Suite) -> Suite:
    """Return the suite to store. The engine reads the values of headers from the suite's file again."""
    models = dict(suite.models)
    for name, config in suite.models.items():
        if headers := headers_of(config):
            kept = {key: it if PLACEHOLDER.search(it) else api_keys.MASK for key, it in headers.items()}
            models[name] = config.model_copy(update={"headers": kept})
    return suite.model_copy(update={"models": models})


class Restored:
    """`Restored` reads a stored run with its keys put back.

    Whatever cannot be put back exactly raises `BadInput`, which says what is missing.
    """

    def __init__(self, store: StoreReader, run_id: str) -> None:
        self._store, self._run_id, self._start = store, run_id, store.start(run_id)
        self._notes = dict(self._start.removed)
        self._masked: set[str] = set()

    def suite(self) -> Json:
        with error_context(f"the suite of run {self._run_id}"):
            if self._start.masked:
                raise BadInput(_MASKED)
            suite = self._store.suite(self._run_id, self.read)
            for resumed in self._store.run_events(self._run_id, ev.RunResumed):
                if resumed.masked:
                    raise BadInput(_MASKED)
                for name, changes in self._event(resumed).models.items():
                    suite["models"][name] |= changes
            suite = upgraded(suite)
            self._take_headers(suite)
        return suite

    def _take_headers(self, suite: Json) -> None:
        """A model has the headers that the suite's file gives it now, and the secrets that they name."""
        for name, config in suite.get("models", {}).items():
            has_any = config.get("headers") or self._tables("models").get(name, {}).get("headers")
            now = model_in(self._file, name) if self._file and has_any else None
            # Headers that are meant for another server must not reach this one.
            if isinstance(now, ServerConfig) and _origin(now.base_url) == _origin(config.get("base_url")):
                config["headers"] = now.headers
            for header, value in (config.get("headers") or {}).items():
                if value == api_keys.MASK:
                    file = self._start.with_file or self._start.suite_file or "a suite file"
                    place = f"{file} does not give it for the same server"
                    raise BadInput(f"{api_keys.header_key(name, header)}: is never stored, and {place}")
                for secret in PLACEHOLDER.findall(value):
                    if secret in self._tables("secrets"):
                        suite.setdefault("secrets", {}).setdefault(secret, self._tables("secrets")[secret])
                    elif secret not in suite.get("secrets", {}):
                        raise BadInput(f"{api_keys.header_key(name, header)}: [secrets] has no {secret!r}")

    def plan(self) -> list[ev.Planned]:
        return PLAN.validate_json(self.read(self._start.plan))

    def files(self) -> dict[str, str]:
        hashes: dict[str, str] = json.loads(self.read(self._start.files))
        return hashes

    def view(self, attempt_id: str, *, regrades: bool = True) -> AttemptView:
        """Its texts are restored as far as they can be. Its blobs are for `read` and `output`."""
        (start, *rest), _ = self._store.attempt_events(attempt_id)
        assert isinstance(start, ev.AttemptStarted)
        view = AttemptView(self._run_id, self._event(start))
        for event in rest:
            if regrades or not isinstance(event, ev.Regraded):
                view.apply(self._event(event))
        return view

    def read(self, blob: Blob) -> bytes:
        if blob.sha256 in self._masked:
            raise BadInput(_MASKED)
        data = self._store.read(blob)
        return as_bytes(api_keys.restored(as_text(data), self._notes, self._value)) if self._notes else data

    def output(self, blob: Blob) -> bytes:
        """What a command printed. A fork may show it to another model, so real keys stay out."""
        text = as_text(self._store.read(blob))
        return as_bytes(api_keys.restored(text, self._notes, self._value, only_words=True))

    def _event(self, event: E) -> E:
        def text(scrubbed: str, _own: bool) -> str:
            try:
                return api_keys.restored(scrubbed, event.removed, self._value)
            except BadInput:
                return scrubbed

        def note(blob: Blob) -> Blob:
            if event.masked:
                self._masked.add(blob.sha256)
            return blob

        self._notes |= event.removed
        return rewritten(event, text, note) if event.removed or event.masked else event

    def refuse_masked(self, attempt_id: str) -> None:
        """Refuse to fork a masked attempt, since a fork repeats what the attempt did."""
        if any(event.masked for event in self._store.attempt_events(attempt_id, film=False)[0]):
            raise BadInput(f"attempt {attempt_id}: {_MASKED}")

    def _value(self, name: str) -> str:
        return self._headers().get(name, "") if name.startswith("models.") else value_of(name)

    def _headers(self) -> dict[str, str]:
        return {
            api_keys.header_key(name, header): str(value)
            for name, config in self._tables("models").items()
            if isinstance(config.get("headers"), dict)
            for header, value in config["headers"].items()
        }

    def _tables(self, key: str) -> dict[str, Json]:
        return self._file.tables(key) if self._file else {}

    @cached_property
    def _file(self) -> Source | None:
        """Return the suite's file as it is now, or None. A run that needs nothing of it goes on without."""
        try:
            return files_of_run(self._start.suite_file, self._start.with_file)
        except BadInput:
            return None


def _origin(url: str | None) -> list[str]:
    return (url or "").partition("?")[0].split("/")[:3]
