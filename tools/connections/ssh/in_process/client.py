"""Answers asyncssh's callbacks during one handshake: is this key trusted, and what do we log in with?"""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import asyncssh
from asyncssh import SSHKey, SSHKeyPair

from tools.connections.ssh.hop import USE_OPENSSH, Destination, Hop
from tools.connections.ssh.in_process.identities import FileKey, Identities, agent_socket
from tools.connections.ssh.in_process.known_hosts import KnownKeys
from tools.connections.ssh.in_process.shortcuts import skip_query_for_key, skip_wait_for_service
from tools.connections.ssh.login_prompts import LoginPrompts

# Only the account's password is kept for a reconnection. Any other prompt may be for a one-time code.
_PASSWORD_PROMPT = re.compile(r"(\S+'s )?password( for \S+)?:\s*", re.IGNORECASE)


@dataclass
class Credentials:
    """What the user has typed, in memory only."""

    identities: Identities = field(default_factory=Identities)
    passwords: dict[Destination, str] = field(default_factory=dict)


class Client(asyncssh.SSHClient):
    """getssh's side of one handshake."""

    def __init__(self, hop: Hop, known: KnownKeys, credentials: Credentials, login_prompts: LoginPrompts) -> None:
        self._hop = hop
        self._known = known
        self._credentials = credentials
        self._login_prompts = login_prompts
        self._agent: asyncssh.SSHAgentClient | None = None
        self._keys: AsyncIterator[SSHKeyPair] | None = None
        self._tries = {"password": 0, "keyboard-interactive": 0}
        self._password: str | None = None
        self._declined = False
        self._methods: dict[str, None] = {}
        self._notes: list[str] = []
        self.greeted = False
        """The server got as far as showing its key."""
        self.logged_in = False
        self.untrusted_key: SSHKey | None = None
        self.asking = False
        """A question was open when the handshake ended."""
        self.on_lost: Callable[[], None] = lambda: None

    def connection_made(self, conn: asyncssh.SSHClientConnection) -> None:
        self._connection = conn
        skip_wait_for_service(conn)

    def connection_lost(self, exc: Exception | None) -> None:
        self._leave_agent()
        self.on_lost()

    # These two must stay synchronous: asyncssh would take a coroutine for a yes.
    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        self._greet()
        if key in self._known.trusted or key in self._known.portless:
            return True
        self.untrusted_key = key
        return False

    def validate_host_ca_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        self._greet()
        return key in self._known.authorities

    def _greet(self) -> None:
        """ConnectTimeout ends here. What follows may wait for a touch or a push message."""
        self.greeted = True
        self._login_prompts.allow(self._hop.login_timeout)

    def auth_banner_received(self, msg: str, lang: str) -> None:
        self._login_prompts.hear(msg)

    async def public_key_auth_requested(self) -> SSHKeyPair | None:
        self._methods["publickey"] = None
        if self._keys is None:
            in_agent = await self._agent_keys()
            self._keys = self._credentials.identities.offer(self._hop, in_agent, self._login_prompts, self._notes)
        key = await anext(self._keys, None)
        if isinstance(key, FileKey) and key.at_hand:
            skip_query_for_key(self._connection)
        return key

    async def _agent_keys(self) -> Sequence[SSHKeyPair]:
        if path := agent_socket(self._hop):
            self._agent = asyncssh.SSHAgentClient(path)
            with suppress(OSError, ValueError):
                await self._connection._bind_agent(self._agent)  # or a key added with `ssh-add -h` would not sign
                return await self._agent.get_keys()
            self._notes.append(f"the agent at {path} does not answer")
        return ()

    def _leave_agent(self) -> None:
        if self._agent:
            self._agent.close()

    async def password_auth_requested(self) -> str | None:
        return await self._ask_password() if self._may_try("password") else None

    def kbdint_auth_requested(self) -> str | None:
        return "" if self._may_try("keyboard-interactive") else None

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        answers = []
        for prompt, _ in prompts:
            if _PASSWORD_PROMPT.fullmatch(prompt):
                answer = await self._ask_password()
            else:
                answer = await self._ask("\n".join(filter(None, [name, instructions, prompt])))
            if answer is None:
                return None
            answers.append(answer)
        return answers

    def _may_try(self, method: str) -> bool:
        self._methods[method] = None
        self._tries[method] += 1
        if not self._login_prompts.available:
            self._notes.append("a password or a code can be asked for only at a terminal, without BatchMode")
            return False
        return not self._declined and self._tries[method] <= int(self._hop.get("numberofpasswordprompts"))

    async def _ask_password(self) -> str | None:
        question = "Password" if self._password is None else "That was refused. Password"
        # Taken out until it has worked again, so that a stale password is sent only once.
        self._password = self._credentials.passwords.pop(self._hop.destination, None) or await self._ask(question)
        return self._password

    async def _ask(self, question: str) -> str | None:
        self.asking = True
        answer = await self._login_prompts.secret(question)
        self.asking = False
        if answer is None:
            self._declined = True
            self._notes.append("the prompt was cancelled")
        return answer

    def auth_completed(self) -> None:
        self.logged_in = True
        self._leave_agent()
        if self._password:
            self._credentials.passwords[self._hop.destination] = self._password

    def denial(self) -> str:
        tried = f" (tried {', '.join(self._methods)})" if self._methods else ""
        advice = f"If ssh gets in by a ControlMaster, Kerberos or a hardware key, {USE_OPENSSH}"
        return (
            "; ".join([f"permission denied for {self._hop.user}{tried}", *dict.fromkeys(self._notes)]) + f". {advice}"
        )
