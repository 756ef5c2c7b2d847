"""Engines and watchers in this process, whose logs are written straight from events."""

import secrets
import sys
import threading
from contextlib import ExitStack
from functools import partial

import pytest

from stepscope.data import Blob
from stepscope.errors import BadInput, Fault
from stepscope.log import events as ev
from stepscope.log.outcomes import RunStatus
from stepscope.runs.engine_options import EngineOptions
from stepscope.store.locks import RunLock
from stepscope.store.reader import StoreReader
from stepscope.store.writer import Log
from stepscope_adapters.mqtt import follower, publisher, run_selector
from stepscope_adapters.mqtt.broker import Broker
from stepscope_adapters.mqtt.mirror import mirror
from support.broker import Mosquitto
from support.project import until


class Engine:
    def __init__(self, db, url, *, name=None, resume=None, steering=False):
        self.db, self.run_id = db, resume or secrets.token_hex(4)
        blobs = {"resolved": Blob(b"{}"), "plan": Blob(b"[]"), "files": Blob(b"")}
        start = ev.RunStarted(suite="stored", name=name, planned=0, versions={}, **blobs)
        self._locked, self._publishing = ExitStack(), ExitStack()
        self._locked.callback(RunLock.take(db, self.run_id).close)
        self.write([ev.RunResumed(versions={}) if resume else start])
        options = EngineOptions(mqtt=url, remote_steering=steering)
        self._publishing.enter_context(
            publisher.MqttPublisher(options).publishing(db, self.run_id, partial(print, file=sys.stderr))
        )
        self.serving = threading.Thread(target=self._publishing.close)

    def write(self, events):
        with Log(self.db) as log:
            log.append(self.run_id, events)

    def end(self, status=RunStatus.INTERRUPTED):
        """Returns while it still serves. An interrupted run is served only to watchers that are behind."""
        if self.serving.ident is None:
            self.write([ev.RunEnded(status=status)])
            self._locked.close()
            self.serving.start()

    def commands(self):
        with StoreReader(self.db) as store:
            return [command.name for command in store.commands(self.run_id).values()]


class Watcher:
    def __init__(self, db, url, wanted=None):
        self.db, self.news, self.error = db, [], None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._mirror, args=(url, wanted))
        self._thread.start()

    def _mirror(self, url, wanted):
        try:
            mirror(self.db, Broker.at(url), wanted, self.news.append, self._stop.is_set)
        except (BadInput, Fault) as error:
            self.error = error

    def stop(self):
        self._stop.set()
        self._thread.join()

    def said(self, kind):
        return [news.text for news in self.news if news.kind == kind]

    def says(self, kind, words=""):
        return until(lambda: [text for text in self.said(kind) if words in text], 30)[-1]


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(publisher, "SERVE_SECONDS", 60)
    monkeypatch.setattr(publisher, "_STATUS_SECONDS", 0.1)
    monkeypatch.setattr(follower, "_ASK_SECONDS", 0.1)
    monkeypatch.setitem(follower.PATIENCE_SECONDS, "offline", 0.3)
    monkeypatch.setattr(run_selector, "LOOK_SECONDS", 0.5)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path, "max_packet_size 20000") as broker:
        yield broker


@pytest.fixture
def engines(tmp_path, broker):
    started = []

    def start(url=broker.url, **options):
        started.append(Engine(tmp_path / "engine.db", url, **options))
        return started[-1]

    yield start
    for engine in started:
        engine.end()


@pytest.fixture
def watchers(tmp_path, broker, engines):
    with ExitStack() as stack:

        def start(store="laptop", wanted=None, url=broker.url):
            watcher = Watcher(tmp_path / f"{store}.db", url, wanted)
            stack.callback(watcher.stop)
            return watcher

        yield start
