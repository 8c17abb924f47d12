"""Two waits for the server that the SSH protocol lets a login leave out. asyncssh has a setting for neither."""

from typing import Any

import asyncssh


def skip_wait_for_service(connection: asyncssh.SSHClientConnection) -> None:
    """Ask how to log in right behind the request for that service, as Dropbear's client does (RFC 4253, section 10).

    The host key has been verified by then.
    """
    patched: Any = connection

    def request_service(service: bytes) -> None:
        del patched.send_service_request
        connection.send_service_request(service)
        connection.try_next_auth()
        patched.try_next_auth = on_accepted

    def on_accepted() -> None:
        del patched.try_next_auth

    patched.send_service_request = request_service


def skip_query_for_key(connection: asyncssh.SSHClientConnection) -> None:
    """Sign with the key that is offered next, without first asking whether it would do (RFC 4252, section 7)."""
    patched: Any = connection
    attempt = patched._auth

    async def sign(*query: bytes) -> None:
        del attempt.send_request
        await attempt._send_signed_request()

    attempt.send_request = sign
