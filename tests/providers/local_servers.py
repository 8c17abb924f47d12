"""The real servers that scripts/install-test-models puts into GETSSH_MODELS, each on a loopback port of its own."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.lab.sshd import wait_until

MODELS = Path(os.environ.get("GETSSH_MODELS", "")).absolute()
opt_in = pytest.mark.skipif(not os.environ.get("GETSSH_MODELS"), reason="opt-in: make test-models")


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@contextmanager
def serving(command, port, **settings):
    def is_ready():
        assert server.poll() is None, f"{command[0]} has ended"
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/v1/models", trust_env=False).status_code < 500

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **settings) as server:
        try:
            wait_until(is_ready, 300)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
