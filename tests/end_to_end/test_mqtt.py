"""`run --mqtt` and `watch --mqtt` as two commands, with a real Mosquitto between them."""

import json
import signal
import subprocess
from contextlib import suppress

from stepscope.attempt.steering import SteeringCommand
from stepscope.errors import BadInput
from stepscope.log.events import Choice
from stepscope.store.editor import StoreEditor
from stepscope.store.reader import StoreReader
from support.broker import Client, Mosquitto
from support.mirrored import differences
from support.model_server import ModelServer, Reply
from support.project import until
from support.shop import decider, follows_goal


def held_at(db, step):
    def look():
        with suppress(BadInput), StoreReader(db) as store:
            return next((it for it in store.attempts(store.run().id) if it.held and it.steps == step), None)

    return until(look)


def line_with(stream, words):
    return next(line for line in stream if words in line)


def test_a_steered_mirror_ends_equal_although_the_broker_is_killed_and_restarted(project, shop):
    laptop = project.folder / "laptop.db"
    with Mosquitto(project.folder) as broker, ModelServer(follows_goal) as server:
        project.suite(models={"jev": decider(server)}, tasks=[shop.walk("a", 4)])
        watcher = project.start("watch", "--mqtt", broker.url, "--db", laptop)
        engine = project.start(
            "run", "suite.toml", "--mqtt", broker.url, "--remote-steering", "--hold-below", 1
        )
        attempt = held_at(laptop, 1)

        def send(db, name, **fields):
            with StoreEditor(db) as store:
                store.send(attempt.run_id, SteeringCommand(name=name, attempt_id=attempt.id, **fields))

        send(laptop, "step")
        held_at(laptop, 2)
        with Client(broker) as noise:
            noise.send(f"stepscope/{attempt.run_id}/events", b"not JSON")
            line_with(watcher.stderr, "messages dropped: 1")
        broker.kill()
        send(project.db, "step")
        held_at(project.db, 3)
        assert differences(project.db, laptop, attempt.run_id)
        send(laptop, "override", step=3, choice=Choice(operation="CLICK", target_key="1"))
        line_with(watcher.stderr, "No connection")
        broker.start()
        for step in (4, 5):
            held_at(laptop, step)
            send(laptop, "release")
        with StoreReader(laptop) as store:
            until(lambda: store.run().ended_at)
        line_with(engine.stderr, "no connection")
        assert "no connection" not in line_with(engine.stderr, "MQTT")
        engine.send_signal(signal.SIGINT)  # only skips the serving
        project.finish(engine)
        shown = project.finish(watcher)
        with Client(broker) as late:
            (status,) = until(lambda: late.heard)

    assert differences(project.db, laptop, attempt.run_id) == []
    assert project.sql("SELECT n FROM steps WHERE decided_by = 'person' AND screenshot IS NOT NULL") == [(3,)]
    assert "passed, assisted" in shown.stdout
    assert (status.topic, status.retain) == (f"stepscope/{attempt.run_id}/status", True)
    assert json.loads(status.payload).items() >= {"status": "finished", "engine": "offline"}.items()


def test_over_tls_with_a_login_a_killed_engine_ends_the_watcher_and_no_password_shows(project):
    folder, laptop, password = project.folder, project.folder / "laptop.db", "s3cret/pass"
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=lab"
    for command in (
        f"{make} -addext subjectAltName=IP:127.0.0.1",
        f"mosquitto_passwd -b -c users ada {password}",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    files = {"cafile": "ca.pem", "certfile": "ca.pem", "keyfile": "key.pem", "password_file": "users"}
    settings = [f"{name} {folder / file}" for name, file in files.items()]
    with (
        Mosquitto(folder, *settings, "require_certificate true", anonymous=False) as broker,
        ModelServer(lambda _: server.closing.wait() and Reply(None)) as server,
    ):
        place, tls = f"127.0.0.1:{broker.port}/lab/gpu1", "?ca=ca.pem&cert=ca.pem&key=key.pem"
        writer = {"api": "openai", "model": "scripted", "base_url": server.url}
        task = {
            "id": "a",
            "kind": "artifact",
            "prompt": "Draw.",
            "features": {"drag": ["drag"]},
            "pass_score": 1,
        }
        project.suite(models={"writer": writer}, tasks=[task])
        engine = project.start(
            "run", "suite.toml", "--no-controls", "--mqtt", f"mqtts://ada:s3cret%2Fpass@{place}{tls}"
        )
        login = {"USER": "ada", "PASSWORD": password, "CA": "ca.pem", "CERT": "ca.pem", "KEY": "key.pem"}
        env = {f"STEPSCOPE_MQTT_{name}": value for name, value in login.items()}
        watcher = project.start("watch", "--mqtt", f"mqtts://{place}", "--db", laptop, **env)
        until(lambda: server.requests or engine.poll() is not None)
        assert engine.poll() is None, engine.stderr.read()
        line_with(watcher.stdout, "Run ")
        engine.kill()
        wrong = project.refusal("watch", "--mqtt", f"mqtts://ada:s3cret@{place}{tls}", "--db", "other.db")
        untrusted = project.refusal("watch", "--mqtt", f"mqtts://ada:s3cret@{place}", "--db", "other.db")
        shown, ran = project.finish(watcher, 1), project.finish(engine, -signal.SIGKILL)

    assert "has died" in shown.stderr and "refused the login" in wrong and "not trusted" in untrusted
    assert "s3cret" not in shown.stdout + shown.stderr + ran.stdout + ran.stderr + wrong + untrusted
    assert not any(b"s3cret" in file.read_bytes() for file in folder.glob("*.db*"))
    with StoreReader(laptop) as store:
        assert store.run().status == "interrupted"
