"""A test that is not marked slow cannot start a server or the `stepscope` command."""

import socket
import subprocess

import pytest

from support.project import STEPSCOPE


def test_a_fast_test_cannot_serve():
    with socket.socket() as server, pytest.raises(pytest.fail.Exception, match="Mark this test as slow"):
        server.bind(("127.0.0.1", 0))
        server.listen()


def test_a_fast_test_cannot_run_the_command():
    with pytest.raises(pytest.fail.Exception, match="Mark this test as slow"):
        subprocess.run([STEPSCOPE, "--help"])
