"""Reads a run as it was played, with the keys that the store lacks put back."""

import json
from pathlib import Path
from typing import TypeVar

from stepscope import events as ev
from stepscope import keys
from stepscope.data import Blob, Json
from stepscope.errors import BadInput, about
from stepscope.fold import AttemptView
from stepscope.masking import as_bytes, as_text, rewritten
from stepscope.store.reader import PLAN, Store
from stepscope.suite.schema import Suite
from stepscope.suite.secrets import PLACEHOLDER, value_of
from stepscope.suite.source import read_file

E = TypeVar("E", bound=ev.Event)

_MASKED = "this is a copy, in which passwords are masked; use the store that the run was made in"


def without_headers(suite: Suite) -> Suite:
    """The suite to store. The engine reads the values of headers from the suite's file again."""
    models = dict(suite.models)
    for name, config in suite.models.items():
        if config.headers:
            kept = {key: it if PLACEHOLDER.search(it) else keys.MASK for key, it in config.headers.items()}
            models[name] = config.model_copy(update={"headers": kept})
    return suite.model_copy(update={"models": models})


class Restored:
    """Whatever cannot be put back exactly raises `BadInput`, which says what is missing."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id, self._start = store, run_id, store.start(run_id)
        self._notes = dict(self._start.removed)
        self._masked: set[str] = set()

    def suite(self) -> Json:
        with about(f"the suite of run {self._run_id}"):
            if self._start.masked:
                raise BadInput(_MASKED)
            suite = self._store.suite(self._run_id, self.read)
            for resumed in self._store.run_events(self._run_id, ev.RunResumed):
                if resumed.masked:
                    raise BadInput(_MASKED)
                for name, changes in self._event(resumed).models.items():
                    suite["models"][name] |= changes
            for name, config in suite.get("models", {}).items():
                self._fill_headers(name, config)
        return suite

    def _fill_headers(self, model: str, config: Json) -> None:
        for header, value in config.get("headers", {}).items():
            if value == keys.MASK:
                if not (given := self._headers().get(key := keys.header_key(model, header))):
                    place = self._start.suite_file or "a suite file"
                    raise BadInput(f"{key}: is never stored, and {place} does not give it")
                config["headers"][header] = given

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
        return as_bytes(keys.restored(as_text(data), self._notes, self._value)) if self._notes else data

    def output(self, blob: Blob) -> bytes:
        """What a command printed. A fork may show it to another model, so real keys stay out."""
        text = as_text(self._store.read(blob))
        return as_bytes(keys.restored(text, self._notes, self._value, only_words=True))

    def _event(self, event: E) -> E:
        def text(scrubbed: str, _own: bool) -> str:
            try:
                return keys.restored(scrubbed, event.removed, self._value)
            except BadInput:
                return scrubbed

        def note(blob: Blob) -> Blob:
            if event.masked:
                self._masked.add(blob.sha256)
            return blob

        self._notes |= event.removed
        return rewritten(event, text, note) if event.removed or event.masked else event

    def refuse_masked(self, attempt_id: str) -> None:
        """For a fork, which repeats what the attempt did."""
        if any(event.masked for event in self._store.attempt_events(attempt_id, film=False)[0]):
            raise BadInput(f"attempt {attempt_id}: {_MASKED}")

    def _value(self, name: str) -> str:
        return self._headers().get(name, "") if name.startswith("models.") else value_of(name)

    def _headers(self) -> dict[str, str]:
        file = Path(self._start.suite_file or "")
        models = read_file(file).data.get("models") if file.is_file() else None
        return {
            keys.header_key(name, header): str(value)
            for name, config in (models.items() if isinstance(models, dict) else [])
            if isinstance(config, dict) and isinstance(config.get("headers"), dict)
            for header, value in config["headers"].items()
        }
