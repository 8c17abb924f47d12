"""The `openssh` transport: the system's client, for what only it can do. Commands share one ControlMaster."""

import asyncio
import math
import shutil
import tempfile
from contextlib import closing, suppress

from tools.connections.base import Prompter, Sink
from tools.connections.local import capture, last_words
from tools.connections.ssh.askpass import askpass
from tools.connections.ssh.hop import Hop, HopError, LoginRefused
from tools.connections.ssh.link import LinkUnusable
from tools.connections.ssh.login_prompts import LoginPrompts
from tools.connections.ssh.openssh_command import OpensshCommand
from tools.connections.terminal import LocalTerminal, Terminal, TerminalRequest

IDLE_LIMIT = 1800
"""Seconds for which an unused master stays, should getssh be killed before it can close it."""
_CONTROL_TIMEOUT = 5
_NO_EXTRAS = ("ForwardAgent=no", "ForwardX11=no", "ClearAllForwardings=yes", "PermitLocalCommand=no", "Tunnel=no")


def _flags(*settings: str) -> list[str]:
    return [f"-o{setting}" for setting in settings]


class OpensshLink:
    """A `Link` over a ControlMaster of the system's ssh."""

    def __init__(self, ssh: list[str], hop: Hop, env: dict[str, str]) -> None:
        self._ssh = ssh + _flags(
            *_NO_EXTRAS,
            "RemoteCommand=none",
            f"ConnectTimeout={math.ceil(hop.connect_timeout)}",
            f"ServerAliveInterval={hop.keepalive_interval}",
            # With `no`, ssh would let a changed key pass.
            *([] if hop.enabled("stricthostkeychecking") else ["StrictHostKeyChecking=accept-new"]),
        )
        self._hop = hop
        self._env = env
        self._folder: str | None = None
        """Holds the socket of getssh's own master. None while the user's is borrowed."""
        self.alive = False

    async def login(self, prompter: Prompter, *, fresh: bool) -> None:
        if not fresh and self._hop.get("controlpath") and await self._master_answers():
            return
        self._folder = tempfile.mkdtemp(prefix="getssh-")
        self._ssh += ["-S", f"{self._folder}/master"]
        seconds = self._hop.connect_timeout + self._hop.login_timeout
        try:
            async with asyncio.timeout(seconds) as deadline:
                prompts = LoginPrompts(self._hop, prompter, deadline)
                flags = _flags("ControlMaster=yes", f"ControlPersist={IDLE_LIMIT}", "LogLevel=INFO")
                flags += [] if prompts.available else _flags("BatchMode=yes")
                async with askpass(prompts) as asking:
                    # With ControlPersist, ssh goes to the background once it has logged in.
                    with closing(prompts):
                        status, _, stderr = await capture(
                            self._argv("-N", *flags),
                            self._env | asking,
                            lambda said: prompts.hear(said.decode(errors="replace")),
                        )
            if status != 0:
                said = last_words(stderr) or f"ssh exited with status {status}"
                raise LoginRefused(said) if "Permission denied (" in stderr else HopError(said)
            self.alive = True
        except TimeoutError:
            raise HopError(f"ssh did not log in within {seconds:g} s") from None
        finally:
            if not self.alive:
                shutil.rmtree(self._folder, ignore_errors=True)

    async def start(
        self, command_line: str, on_stdout: Sink, on_stderr: Sink, *, last: bool, timeout: float | None
    ) -> OpensshCommand:
        if not await self._master_answers():
            raise LinkUnusable("the connection was lost")
        ssh = self._argv(*_flags("ControlMaster=no", "BatchMode=yes", "LogLevel=QUIET"))
        command = OpensshCommand(ssh, command_line, self._env, (on_stdout, on_stderr), self._master_answers)
        if last:
            self._closing = asyncio.create_task(self._close_after(command))
        return command

    async def reserve_channel(self) -> bool:
        return False  # ssh opens a channel only with its command

    async def terminal(self, request: TerminalRequest) -> Terminal:
        if not await self._master_answers():
            raise LinkUnusable("the connection was lost")
        ssh = self._argv("-tt", *_flags("ControlMaster=no", "BatchMode=yes", "LogLevel=ERROR", "EscapeChar=none"))
        return LocalTerminal([*ssh, *filter(None, [request.command_line])], self._env, request)

    async def _master_answers(self) -> bool:
        self.alive = await self._control("check")
        return self.alive

    async def aclose(self) -> None:
        self.alive = False
        if self._folder:
            await self._control("exit")
            shutil.rmtree(self._folder, ignore_errors=True)

    async def _close_after(self, command: OpensshCommand) -> None:
        await command.wait()
        await self.aclose()

    async def _control(self, request: str) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONTROL_TIMEOUT):
                return (await capture(self._argv("-O", request), self._env)).status == 0
        return False

    def _argv(self, *flags: str) -> list[str]:
        destination = self._hop.destination
        return destination.in_folder([*self._ssh, *flags, *destination.options, "--", destination.name])
