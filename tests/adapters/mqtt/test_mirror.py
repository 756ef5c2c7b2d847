import json
import random
import signal
import time

from stepscope.attempt.steering import SteeringCommand
from stepscope.data import sha256
from stepscope.log import events as ev
from stepscope.log.outcomes import RunStatus
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import Logged, StoreReader
from stepscope_adapters.mqtt import follower, publisher
from stepscope_adapters.mqtt.messages import Ask, Order, Want, pack
from support.broker import Client, Mosquitto
from support.mirrored import differences
from support.project import until
from support.stored import attempt, store_run, with_unknown_events


def level(engine, watcher):
    watcher.says("following")
    with StoreReader(engine.db) as theirs, StoreReader(watcher.db) as ours:
        until(lambda: theirs.last_seq(engine.run_id) == ours.last_seq(engine.run_id))


def end_equal(engine, *watchers):
    engine.end()
    for watcher in watchers:
        watcher.says("whole")
        assert differences(engine.db, watcher.db, engine.run_id) == []


def test_early_late_restarted_and_same_store_watchers_all_end_equal(engines, watchers):
    early = watchers("early")
    early.says("note", "Waiting for a run")
    engine = engines()
    engine.write(attempt("large blob", "m", target=random.randbytes(1_500_000)))
    engine.write([ev.Noticed(text='a large "event" é' * 5000)])
    quitter, own, twin = watchers(), watchers("engine"), watchers("early")
    level(engine, quitter)
    quitter.stop()
    engine.write([event for n in range(200) for event in attempt(f"task {n}", "m")])
    restarted = watchers()
    for watcher in (early, restarted, own, twin):
        level(engine, watcher)
    with StoreReader(restarted.db) as store:
        until(lambda: store.run().live)
    end_equal(engine, early, restarted, own, twin)
    engine.serving.join(30)
    assert not engine.serving.is_alive(), "no watcher is behind, so there is no one to wait for"
    assert [watcher.said("dropped") for watcher in (early, restarted, own, twin)] == [[]] * 4


def test_events_of_unknown_types_arrive_whole_with_their_blobs(engines, watchers):
    engine, watcher = engines(), watchers()
    engine.write(with_unknown_events())
    level(engine, watcher)
    end_equal(engine, watcher)


def test_which_run_is_followed(engines, watchers, broker):
    old = engines()
    with Client(broker) as client:
        until(lambda: client.on(f"{old.run_id}/status"))  # or it could end before the broker has heard of it
        old.end()
        until(lambda: not old.serving.is_alive())
        waiting, too_late = watchers("waiting"), watchers("too late", old.run_id)
        waiting.says("note", "Waiting for a run")
        too_late.says("lost")
        first = engines(name="nightly")
        assert waiting.says("following") == first.run_id
        second, elsewhere = engines(), engines(f"{broker.url}/another/lab")
        until(lambda: client.on(f"{second.run_id}/status") and client.on(f"{elsewhere.run_id}/status"))
    asked = [watchers("a"), watchers("b", "nightly"), watchers("c", first.run_id[:6])]
    assert [watcher.says("following") for watcher in asked] == [second.run_id, first.run_id, first.run_id]
    stored = watchers("engine", run_id := store_run(old.db, [attempt("a", "m")]))
    assert (stored.says("following"), stored.says("whole")) == (run_id, "")


def test_the_end_is_served_after_an_outage_and_a_resumed_run_goes_on(engines, watchers, broker):
    engine, watcher = engines(), watchers()
    level(engine, watcher)
    broker.kill()
    engine.write(attempt("a", "m"))
    engine.end(RunStatus.COST_LIMIT)
    watcher.says("note", "No connection")
    broker.start()
    end_equal(engine, watcher)

    resumed = engines(resume=engine.run_id)
    resumed.write(attempt("b", "m"))
    late = watchers("late")
    level(resumed, late)
    assert late.said("whole") == []
    end_equal(resumed, late)
    until(lambda: len(watcher.said("whole")) == 2)
    assert differences(resumed.db, watcher.db, resumed.run_id) == []


def test_a_watcher_that_has_the_last_event_needs_no_further_word(engines, watchers, monkeypatch):
    monkeypatch.setattr(publisher, "SERVE_SECONDS", 0)
    engine, watcher = engines(), watchers()
    level(engine, watcher)
    engine.write([ev.RunEnded(status=RunStatus.FINISHED)])  # while its status still says running
    watcher.says("whole")


def test_watchers_are_served_in_turn_after_the_end_within_a_small_packet_limit(engines, watchers, tmp_path):
    with Mosquitto(tmp_path, "max_packet_size 4500") as broker:
        engine = engines(f"{broker.url}?max_bytes=4096")
        engine.write([event for n in range(20) for event in attempt(f"task {n}", "m", target=f"{n}" * 9000)])
        engine.end(RunStatus.FINISHED)
        for store in ("first", "second"):
            end_equal(engine, watchers(store, url=broker.url))
        engines(resume=engine.run_id)  # which takes the place of the first engine
        engine.serving.join(30)
        assert not engine.serving.is_alive()


def test_wrong_messages_are_dropped_and_counted_and_repeats_change_nothing(engines, watchers, broker, capsys):
    with Client(broker) as client:
        engine, watcher = engines(), watchers()
        level(engine, watcher)
        run = f"stepscope/{engine.run_id}"

        def event(name, data):
            return next(pack(engine.run_id, [Logged(2, name, json.dumps(data))], 4096)).encode()

        wrong = [
            b"\xff not JSON",
            b"[" * 5000,
            event("noticed", {"text": "true"}).replace(b"true", b"lie"),
            event("unheard_of", ["no fields"]),
            event("pictured", {"attempt_id": "a", "screenshot": 5}),
            event("pictured", {"attempt_id": "a", "screenshot": sha256(b"no such blob")}),
            event("step_started", {"attempt_id": "never started"}),
        ]
        for topic in ("asks", "commands"):
            client.send(f"{run}/{topic}", b"{}")
        for payload in wrong:
            asks = len(client.on("/asks"))
            client.send(f"{run}/events", payload)
            until(lambda asks=asks: len(client.on("/asks")) > asks + 2)
        client.send(f"{run}/status", b"{}")
        engine.write(attempt("a", "m"))
        level(engine, watcher)
        for message in [*client.on("/events"), *client.on("/parts"), *client.on("/answer")]:
            if message.payload not in wrong:
                client.send(message.topic, message.payload)
        end_equal(engine, watcher)
    watcher.stop()
    engine.serving.join()
    assert watcher.said("dropped")[-1] == str(len(wrong) + 1)
    assert "messages dropped: 2" in capsys.readouterr().err


def test_an_oversized_message_is_counted_and_other_runs_blobs_are_not_served(engines, watchers, tmp_path):
    with Mosquitto(tmp_path) as broker, Client(broker, "+/+/to/other/parts") as client:
        engine, watcher = engines(broker.url), watchers(url=broker.url)
        store_run(engine.db, [attempt("a", "m", target="private")])
        level(engine, watcher)
        client.send(f"stepscope/{engine.run_id}/events", b" " * 3_000_000)
        wants = [Want(sha256=sha256(content)) for content in (b"private", b"[]")]
        client.send(
            f"stepscope/{engine.run_id}/asks", Ask(watcher="other", n=1, have=0, wants=wants).encode()
        )
        until(lambda: len(client.heard) == 2)
        assert [message.payload.partition(b"\n")[2] for message in client.heard] == [b"", b"[]"]
        client.send(
            f"stepscope/{engine.run_id}/asks", Ask(watcher="other", n=2, have=0, leaving=True).encode()
        )
        assert watcher.says("dropped") == "1"
        end_equal(engine, watcher)
        engine.serving.join()


def test_a_damaged_blob_or_a_copy_that_went_its_own_way_is_an_error(engines, watchers, monkeypatch):
    engine, astray = engines(), watchers("astray")
    level(engine, astray)
    astray.stop()
    engine.write(attempt("a", "m", target="evidence"))
    with StoreEditor(engine.db) as store, StoreEditor(astray.db) as copy:
        store.db.execute("UPDATE blobs SET data = x'00' WHERE sha256 = ?", [sha256(b"evidence")])
        copy.db["events"].insert({"run_id": engine.run_id, "seq": 2, "type": "noticed", "data": "{}"})
    monkeypatch.setattr(follower, "STUCK_SECONDS", 1)
    astray, stuck = watchers("astray"), watchers()
    assert "has other events than the engine's" in str(until(lambda: astray.error))
    assert "does not match its hash" in str(until(lambda: stuck.error))
    with StoreReader(stuck.db) as store:
        assert not store.db.execute("SELECT 1 FROM blobs WHERE data = x'00'").fetchall()
    monkeypatch.setattr(publisher, "SERVE_SECONDS", 0)


def test_commands_are_obeyed_once_and_only_where_the_run_allows_them(engines, watchers, broker):
    closed, steerable = engines(), engines(steering=True)
    with Client(broker) as client:
        mine = {engine: watchers(wanted=engine.run_id) for engine in (closed, steerable)}
        for engine, watcher in mine.items():
            level(engine, watcher)
            with StoreEditor(watcher.db) as store:
                store.send(engine.run_id, SteeringCommand(name="hold"))
        mine[closed].says("note", "without --remote-steering")
        until(steerable.commands)
        sent = until(lambda: client.on("/commands"))[0]
        client.send(sent.topic, sent.payload)
        engine_id = json.loads(until(lambda: client.on(f"{closed.run_id}/status"))[0].payload)["engine_id"]
        order = Order(watcher="other", engine_id=engine_id, n=1, commands=[SteeringCommand(name="hold")])
        for engine in (closed, steerable):  # to the second it is another engine's order
            client.send(f"stepscope/{engine.run_id}/commands", order.encode())
        until(lambda: len(client.on("/to/other/receipt")) == 2)
        assert not any(json.loads(message.payload)["obeyed"] for message in client.on("/to/other/receipt"))
    assert (closed.commands(), steerable.commands()) == ([], ["hold"])
    with StoreReader(mine[closed].db) as store:
        assert [command.name for command in store.commands(closed.run_id).values()] == ["hold", "release"]
    for engine, watcher in mine.items():
        end_equal(engine, watcher)


def test_a_broker_that_hangs_delays_neither_the_start_nor_the_exit(engines, broker, monkeypatch, capsys):
    monkeypatch.setattr(publisher, "SERVE_SECONDS", 1)
    broker.process.send_signal(signal.SIGSTOP)
    began = time.monotonic()
    engine = engines(broker.url.replace("mqtt:", "mqtts:"))  # the handshake blocks for ten seconds
    engine.write(attempt("a", "m"))
    engine.end(RunStatus.FINISHED)
    engine.serving.join()
    assert time.monotonic() - began < 8
    assert "serving late watchers" in capsys.readouterr().err
