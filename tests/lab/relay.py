"""A TCP relay on loopback that fails as networks do. It runs in threads, so it serves subprocesses and async tests."""

import socket
import threading
import time
from contextlib import suppress


class Relay:
    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.delay = 0
        """Seconds added to each piece of data."""
        self._sockets = []
        self._silenced = set()
        self._state = "up"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, *, stay_down=False):
        """Close every link, so that both ends know at once. New ones work, unless `stay_down`."""
        self._state = "down" if stay_down else "up"
        for end in list(self._sockets):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def silence(self, *, stay_down=False):
        """Drop all that every link carries, for good, telling neither end. New ones work, unless `stay_down`."""
        self._state = "silent" if stay_down else "up"
        self._silenced.update(self._sockets)

    def restore(self):
        """Let new links work again."""
        self._state = "up"

    def _accept(self):
        with suppress(OSError):
            while True:
                self._link(self._listener.accept()[0])

    def _link(self, client):
        if self._state == "silent":
            self._sockets.append(client)
            return
        server = socket.socket()
        if self._state == "down" or server.connect_ex(self._target):
            client.close()
            server.close()
            return
        self._sockets += [client, server]
        for source, sink in (client, server), (server, client):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pump, args=(source, sink), daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                time.sleep(self.delay)
                if source not in self._silenced:
                    sink.sendall(data)
        if source not in self._silenced:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut(stay_down=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        for end in [self._listener, *self._sockets]:
            end.close()
