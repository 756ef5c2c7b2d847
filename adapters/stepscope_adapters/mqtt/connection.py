"""This module connects to the broker, and connects again whenever the connection breaks."""

import asyncio
import logging
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, TypeVar

import aiomqtt

from stepscope_adapters.mqtt.broker import Broker
from stepscope_adapters.mqtt.messages import MAX_BYTES, Payload

T = TypeVar("T")

log = logging.getLogger("stepscope.mqtt")
_library_log = logging.Logger("aiomqtt", logging.CRITICAL)  # it would warn on stderr of what is handled here

_RETRY_SECONDS = 0.5
_CONNECT_SECONDS = 1.8
_KEEPALIVE_SECONDS = 10
_GATHER_SECONDS = 0.01
_MAX_WAITING = 500
"""Messages beyond this many are dropped, and asked for again like any that the broker loses."""
_BAD_LOGIN = (134, 135)


class BrokerMessage(NamedTuple):
    """`BrokerMessage` is one MQTT message as it arrived."""

    topic: str
    payload: bytes
    retained: bool


class Trouble(NamedTuple):
    """`Trouble` says why the connection to the broker failed."""

    text: str
    refused: bool
    """The login or the certificate is at fault, so waiting will hardly help."""


class Connection:
    """`Connection` sends and receives MQTT messages. Its calls raise `MqttError` once it is broken."""

    def __init__(self, client: aiomqtt.Client, oversized: Callable[[], None]) -> None:
        self._client, self._oversized = client, oversized
        self._waiting: deque[BrokerMessage] = deque(maxlen=_MAX_WAITING)
        self._arrived = asyncio.Event()
        self.listening = asyncio.create_task(self._listen())

    async def subscribe(self, *topics: str) -> None:
        asked = self._client.subscribe([(topic, 0) for topic in topics], timeout=_KEEPALIVE_SECONDS)
        if any(getattr(code, "is_failure", False) for code in await self._while_connected(asked)):
            raise aiomqtt.MqttError(f"it does not let this user subscribe to {', '.join(topics)}")

    async def send(self, topic: str, payload: Payload | bytes, *, retain: bool = False) -> None:
        """Publish at QoS 0. A broker drops bursts at any QoS, so sequence numbers must make up for losses."""
        data = payload if isinstance(payload, bytes) else payload.encode()
        await self._while_connected(
            self._client.publish(topic, data, retain=retain, timeout=_KEEPALIVE_SECONDS)
        )

    async def receive(self, seconds: float) -> list[BrokerMessage]:
        """Return all that has arrived. If nothing has, wait for up to `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._arrived.wait()
        if self._waiting:  # a burst is cheaper to store in one transaction
            await asyncio.sleep(_GATHER_SECONDS)
        self._arrived.clear()
        if self.listening.done() and not self._waiting:
            raise aiomqtt.MqttError("the connection broke")
        return [self._waiting.popleft() for _ in range(len(self._waiting))]

    async def _while_connected(self, call: Awaitable[T]) -> T:
        """The library would sit out its whole timeout on a connection that is gone."""
        task = asyncio.ensure_future(call)
        await asyncio.wait([task, self.listening], return_when=asyncio.FIRST_COMPLETED)
        if task.cancel() or self.listening.done():
            raise aiomqtt.MqttError("the connection broke")
        return task.result()

    async def _listen(self) -> None:
        with suppress(aiomqtt.MqttError):
            async for message in self._client.messages:
                if len(message.payload) > MAX_BYTES:
                    self._oversized()
                else:
                    self._waiting.append(BrokerMessage(message.topic.value, message.payload, message.retain))
                    self._arrived.set()


class Peer(Protocol):
    """A peer is an engine or a watcher, as the connection loop sees it."""

    id: str

    @property
    def done(self) -> bool: ...

    def will(self) -> aiomqtt.Will | None: ...

    async def talk(self, link: Connection) -> None:
        """Use the connection until the peer is done."""

    def drop(self) -> None:
        """Count a message that is of no use."""

    def cut_off(self, trouble: Trouble) -> None: ...


async def stay_connected(broker: Broker, peer: Peer) -> None:
    while not peer.done:
        began = time.monotonic()
        try:
            await _connect(broker, peer)
            return
        except aiomqtt.MqttError as error:
            peer.cut_off(_trouble(error))
        await asyncio.sleep(began + _RETRY_SECONDS - time.monotonic())


async def _connect(broker: Broker, peer: Peer) -> None:
    client = aiomqtt.Client(
        broker.host,
        broker.port,
        username=broker.user,
        password=broker.password,
        tls_context=broker.tls,
        identifier=f"stepscope{peer.id}",  # a fixed id makes the broker end the last session
        will=peer.will(),
        keepalive=_KEEPALIVE_SECONDS,
        timeout=_CONNECT_SECONDS,
        max_queued_incoming_messages=_MAX_WAITING,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        logger=_library_log,
    )
    paho = client._client  # aiomqtt neither limits the time to connect, nor closes what has timed out
    paho.connect_timeout = _CONNECT_SECONDS
    try:
        async with client:
            link = Connection(client, peer.drop)
            try:
                await peer.talk(link)
            finally:
                link.listening.cancel()
    finally:
        if isinstance(left_open := paho.socket(), socket.socket):
            with suppress(OSError):
                left_open.shutdown(socket.SHUT_RDWR)


def _trouble(error: aiomqtt.MqttError) -> Trouble:
    if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
        return Trouble(f"its certificate is not trusted: {cause.verify_message.rstrip('.')}", True)
    if isinstance(error, aiomqtt.MqttCodeError) and getattr(error.rc, "value", None) in _BAD_LOGIN:
        return Trouble("it refused the login", True)
    return Trouble(getattr(cause, "strerror", None) or str(error), False)


class _Unawaited(ThreadPoolExecutor):
    """This runs the library's blocking connect, where a hung look-up must not keep the process alive."""

    def submit(self, call: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call(*args, **kwargs))
                except Exception as error:
                    future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future


def run(main: Coroutine[Any, Any, None]) -> None:
    """Run a coroutine on an event loop of its own."""
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(_Unawaited())
        runner.get_loop().set_exception_handler(lambda _, context: log.debug("%s", context))
        runner.run(main)
