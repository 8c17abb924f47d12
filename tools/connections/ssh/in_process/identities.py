"""The keys that a login offers, in ssh's order: certificates, the agent's keys, then files."""

import asyncio
import copy
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import asyncssh
from asyncssh import SSHCertificate, SSHKey, SSHKeyPair

from tools.connections.single_flight import SingleFlight
from tools.connections.ssh.hop import USE_OPENSSH, Hop
from tools.connections.ssh.login_prompts import LoginPrompts

_PASSPHRASE_TRIES = 3


class FileKey(SSHKeyPair):
    """Offered by its public half. Unless `at_hand`, the private half is opened only once a server would take it."""

    def __init__(self, public: SSHKey, open_private: Callable[[], Awaitable[SSHKey]], *, at_hand: bool = False) -> None:
        algorithms = public.sig_algorithms
        super().__init__(public.algorithm, public.algorithm, algorithms, algorithms, public.public_data, None)
        self._open_private = open_private
        self.at_hand = at_hand
        """Signing asks the user nothing, and takes less time than asking the server first."""

    async def sign_async(self, data: bytes) -> bytes:
        return (await self._open_private()).sign(data, self.sig_algorithm)


_import_public = lru_cache(maxsize=64)(asyncssh.import_public_key)


def _public_half(path: Path) -> SSHKey | None:
    for candidate in path, Path(f"{path}.pub"):
        with suppress(OSError, ValueError):
            return _import_public(candidate.read_bytes())
    return None


def _certificates(hop: Hop, files: list[Path]) -> list[SSHCertificate]:
    found = []
    for path in hop.paths("certificatefile") or [Path(f"{file}-cert.pub") for file in files]:
        with suppress(OSError, ValueError):
            found.append(asyncssh.read_certificate(path))
    return found


def agent_socket(hop: Hop) -> str:
    setting = hop.settings.get("identityagent", ("SSH_AUTH_SOCK",))[0]
    if setting == "SSH_AUTH_SOCK" or setting.startswith("$"):
        return os.environ.get(setting.removeprefix("$"), "")
    return hop.get("identityagent")


class Identities:
    """Keeps opened keys in memory, so that a passphrase is asked for once however many hosts need it."""

    def __init__(self) -> None:
        self._opened: dict[bytes, SSHKey] = {}
        self._given_up: dict[bytes, float] = {}
        """When the user gave no passphrase for a key. A later step asks again."""
        self._unlocking: SingleFlight[SSHKey | None] = SingleFlight()

    async def offer(
        self, hop: Hop, in_agent: Sequence[SSHKeyPair], prompts: LoginPrompts, notes: list[str]
    ) -> AsyncIterator[SSHKeyPair]:
        """Why a key could not be used is added to `notes`."""
        files = hop.paths("identityfile")
        certificates = _certificates(hop, files)
        halves = {path: _public_half(path) for path in files}
        opener = partial(self._open, hop=hop, prompts=prompts, notes=notes)

        named = {half.public_data for half in halves.values() if half}
        named |= {data for it in certificates for data in (it.public_data, it.key.public_data)}
        keys = sorted(in_agent, key=lambda key: key.public_data not in named)
        if hop.enabled("identitiesonly"):
            keys = [key for key in keys if key.public_data in named]
        held = {key.public_data for key in keys}
        keys += [
            FileKey(half, partial(opener, path), at_hand=self._is_at_hand(path, half))
            for path, half in halves.items()
            if half and half.public_data not in held
        ]

        for certificate in certificates:
            if signer := next((key for key in keys if key.public_data == certificate.key.public_data), None):
                certified = copy.copy(signer)
                certified.set_certificate(certificate)
                yield certified
        for key in keys:
            yield key
        for path in (path for path, half in halves.items() if not half and os.access(path, os.F_OK)):
            with suppress(ValueError):  # an encrypted PEM file hides even its public half
                yield FileKey(await opener(path), partial(opener, path))

    def _is_at_hand(self, path: Path, public: SSHKey) -> bool:
        """An RSA signature takes milliseconds, which is too dear for a key that no host of a fleet has wanted."""
        with suppress(OSError, ValueError):
            content = path.read_bytes()
            if content not in self._opened and public.algorithm.startswith((b"ssh-ed", b"ecdsa-")):
                self._opened[content] = _import_private(content, None)
            return content in self._opened
        return False

    async def _open(self, path: Path, *, hop: Hop, prompts: LoginPrompts, notes: list[str]) -> SSHKey:
        """Raises ValueError, on which asyncssh moves to the next key."""
        try:
            status, content = path.stat(), path.read_bytes()
            if status.st_uid == os.getuid() and status.st_mode & 0o077:
                raise ValueError("others can read it, so ssh ignores it too. Run chmod 600 on it")
            if content not in self._opened:
                self._opened[content] = await self._import(path, content, hop, prompts)
            if self._opened[content].algorithm.startswith(b"sk-"):
                raise ValueError(f"it is on a hardware key. Add it to ssh-agent, or {USE_OPENSSH}")
        except (OSError, ValueError) as error:
            notes.append(f"{path} was not used: {error.strerror if isinstance(error, OSError) else error}")
            raise ValueError from error
        return self._opened[content]

    async def _import(self, path: Path, content: bytes, hop: Hop, prompts: LoginPrompts) -> SSHKey:
        try:
            return _import_private(content, None)
        except asyncssh.KeyImportError as error:
            if not str(error).startswith("Passphrase"):
                raise
        if self._given_up.get(content, 0) < hop.step.began:
            with prompts.paused():
                if key := await self._unlocking.run(content, partial(self._unlock, path, content, prompts)):
                    return key
        raise ValueError("it needs its passphrase. Give it at a terminal, or add the key to ssh-agent")

    async def _unlock(self, path: Path, content: bytes, prompts: LoginPrompts) -> SSHKey | None:
        question = f"Passphrase for {path}"
        for _ in range(_PASSPHRASE_TRIES):
            if not (passphrase := await prompts.secret(question)):
                break
            with suppress(ValueError):
                self._opened[content] = await asyncio.to_thread(_import_private, content, passphrase)
                return self._opened[content]
            question = f"That was wrong. Passphrase for {path}"
        if prompts.available:
            self._given_up[content] = time.monotonic()
        return None


def _import_private(content: bytes, passphrase: str | None) -> SSHKey:
    # The check is for keys from strangers, and takes a third of a second on a 4096-bit key.
    return asyncssh.import_private_key(content, passphrase, unsafe_skip_rsa_key_validation=True)
