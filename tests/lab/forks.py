"""Real getssh processes at a fraction of the price: forked from one that has already imported everything.

with Forks() as forks:
    getssh = forks.start("run", "--json", "Hello", env={"GETSSH_HOME": str(home)})
    getssh.kill()                   # SIGKILL
    getssh.wait()                   # its exit status, or None if it was killed
    getssh.output                   # stdout and stderr
"""

import atexit
import functools
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

_IMPORTED_ON_FIRST_USE = (
    "getssh.cli.subcommands.run",
    "getssh.cli.subcommands.exec",
    "providers.http.transport",
    "providers.protocols.chat",
    "tools.connections.ssh.in_process.dialer",
    "providers.http.client",
    "getssh.config.keys",
    "httpcore",
    "anyio._backends._asyncio",
)


class Forked:
    """One getssh process."""

    def __init__(self, address, words, env, streams=()):
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        with socket.socket(socket.AF_UNIX) as link, Path(os.devnull).open() as nothing:
            link.connect(address)
            socket.send_fds(link, [b"."], [it.fileno() for it in streams or (nothing, self._output, self._output)])
            link.sendall(json.dumps([words, env, str(Path.cwd())]).encode() + b"\n")
            self._answers = link.makefile("r")
        pid = int(self._answers.readline())
        self._process = None
        with suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(pid)
        self.exit = self.output = None

    @property
    def running(self):
        return bool(self._process) and self._process.is_running()

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            if self._process:
                self._process.kill()

    def wait(self):
        if self.output is None:
            with self._answers, self._output:
                said = self._answers.readline()
                self._output.seek(0)
                self.exit, self.output = int(said) if said else None, self._output.read()
        return self.exit


class Forks:
    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="getssh-forks-")
        self._address = f"{self._folder.name}/socket"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self._address)
            listener.listen(64)
            argv = [sys.executable, "-m", __name__]
            self._parent = subprocess.Popen(argv, stdin=listener, cwd=Path(__file__).parents[2], start_new_session=True)
        return self

    def start(self, *words, env):
        """`env` is added to this process's own."""
        return Forked(self._address, list(map(str, words)), {**os.environ, **env})

    def run(self, *words, stdin):
        """Like `subprocess.run`, with the output captured."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            given.write(stdin)
            given.seek(0)
            status = Forked(self._address, list(map(str, words)), dict(os.environ), (given, out, errors)).wait()
            out.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(words, status, out.read(), errors.read())

    def __exit__(self, *_):
        os.killpg(self._parent.pid, signal.SIGKILL)
        self._parent.wait()
        self._folder.cleanup()


@functools.cache
def shared_forks():
    """One for all the tests of a process."""
    forks = Forks().__enter__()
    atexit.register(forks.__exit__)
    return forks


def _warm_up():
    """Fill the caches that hold nothing of a session: modules, presets, schemas, the policy's tables and patterns."""
    from providers.catalogue.preset import presets
    from tools.builtin.registry import registered_tools
    from tools.output.masking import Masker
    from tools.policy.analysis import analyse

    for name in _IMPORTED_ON_FIRST_USE:
        importlib.import_module(name)
    presets()
    for tool in registered_tools():
        tool.arguments.model_rebuild()
    Masker().mask("DB_PASSWORD=x key: a token=b secret /a.b")
    analyse("echo >> /tmp/a.$B; sleep 1; seq 1; cp a b; test a; exit 0")
    gc.freeze()


def _serve():
    from getssh.cli.main import main

    _warm_up()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=0)
    while True:
        with listener.accept()[0] as link:
            if not os.fork():
                try:
                    _become_getssh(link, main)
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(0)


def _become_getssh(link, main):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(socket.recv_fds(link, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    words, env, folder = json.loads(link.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.stdin = os.fdopen(0, closefd=False)  # the old one took its stream for a socket
    link.sendall(b"%d\n" % os.getpid())
    try:
        status = main(words)
    except SystemExit as end:
        status = end.code or 0
    sys.stdout.flush()
    link.sendall(b"%d\n" % status)


if __name__ == "__main__":
    _serve()
