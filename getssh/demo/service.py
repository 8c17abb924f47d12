"""The demo's two services. It is copied into the scratch folder as `shop` and `stock`, and needs only Python.

Usage: NAME serve|validate|reload|check CONFIG
"""

import os
import re
import signal
import sys
import time
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

LOOPBACK = "127.0.0.1"


def read_config(path: Path) -> dict[str, int]:
    """The port of each setting. Raises `ValueError`."""
    ports = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if found := re.fullmatch(rf"(listen|stock) = {re.escape(LOOPBACK)}:(\d{{1,5}})", line.strip()):
            ports[found[1]] = int(found[2])
        elif line.strip() and not line.startswith("#"):
            raise ValueError(f"{path}:{number}: expected listen or stock = {LOOPBACK}:PORT")
    return ports


def get(port: int, page: str) -> int:
    """The HTTP status. Raises `OSError` or `HTTPException`."""
    connection = HTTPConnection(LOOPBACK, port, timeout=1 if page == "/stock" else 5)
    try:
        connection.request("GET", page)
        return connection.getresponse().status
    finally:
        connection.close()


def log(message: str) -> None:
    os.write(1, f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {message}\n".encode())


def serve(config: Path) -> None:
    ports, keeper = read_config(config), os.getppid()

    def reload(*_: object) -> None:
        ports.update(read_config(config))
        log(f"INFO reloaded {config.name}")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            try:
                status = get(ports["stock"], "/stock") if "stock" in ports else 200
            except (OSError, HTTPException) as error:
                log(f"ERROR checkout failed: cannot connect to {LOOPBACK}:{ports['stock']}: {error}")
                status = 502
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            """Only failures are logged."""

    signal.signal(signal.SIGHUP, reload)
    config.with_suffix(".pid").write_text(str(os.getpid()))
    with ThreadingTCPServer((LOOPBACK, ports["listen"]), Handler) as server:
        log(f"INFO listening on port {ports['listen']}")
        server.timeout = 1
        while os.getppid() == keeper:
            server.handle_request()


def main(action: str, config: Path) -> int:
    ports = read_config(config)
    if action == "serve":
        serve(config)
    elif action == "validate":
        print(f"{config.name} is valid")
    elif action == "reload":
        os.kill(int(config.with_suffix(".pid").read_text()), signal.SIGHUP)
    elif action == "check":
        print(f"GET /checkout: {(status := get(ports['listen'], '/checkout'))}")
        return int(status != 200)
    else:
        raise ValueError("Usage: ./shopctl validate|reload|check")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1], Path(sys.argv[2])))
    except (OSError, ValueError, HTTPException) as error:
        sys.exit(str(error))
