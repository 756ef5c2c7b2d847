"""This module finds a port for an app, which stays free until the app has bound it."""

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from stepscope.attempt.apps import AppFailed

HOST = "127.0.0.1"
# The system hands out ports from 32768 up, to any program and at any moment.
_PORTS = range(20_000, 32_768)
_TRIES = 200


@contextmanager
def reserved() -> Iterator[int]:
    """A free TCP port. The UDP port of its number is held, which keeps other attempts and engines off it."""
    for port in random.SystemRandom().sample(_PORTS, _TRIES):
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind((HOST, port))
                with socket.socket() as trial:
                    trial.bind((HOST, port))
            except OSError:
                continue
            yield port
            return
    raise AppFailed(f"found no free port from {_PORTS[0]} to {_PORTS[-1]}")
