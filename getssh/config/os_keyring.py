"""The OS keyring, which may be missing, locked or frozen. Each of those is a quick `KeyringProblem`.

It is asked from a process of its own, so that the app does not carry its libraries for the sake of one key.
"""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path
from subprocess import DEVNULL, PIPE

from getssh.errors import UsageError

SERVICE = "getssh"
DEADLINE = 5.0


class KeyringProblem(UsageError):
    """The keyring cannot be used."""


async def read(name: str) -> str | None:
    return await _ask("get_password", name)


async def write(name: str, secret: str) -> None:
    await _ask("set_password", name, secret)
    if await read(name) != secret:
        raise KeyringProblem("The OS keyring did not keep the key.")


async def delete(name: str) -> None:
    await _ask("delete_password", name)


async def _ask(method: str, *arguments: str) -> str | None:
    loaded: Future[bytes] = Future()
    printed: Future[bytes] = Future()
    for future in (loaded, printed):
        future.set_running_or_notify_cancel()
    program = [sys.executable, "-P", str(Path(__file__).with_name("keyring_process.py"))]
    process = subprocess.Popen(program, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)

    def talk() -> None:
        assert process.stdout
        loaded.set_result(process.stdout.readline())
        printed.set_result(process.communicate(json.dumps([method, [SERVICE, *arguments]]).encode())[0])

    # Not `to_thread`: Python waits for those threads as it exits, and a frozen keyring never lets go.
    threading.Thread(target=talk, daemon=True).start()
    await asyncio.wrap_future(loaded)  # loading the library is slow, and is no part of the keyring's time to answer
    try:
        answer: dict[str, str] = json.loads(await asyncio.wait_for(asyncio.wrap_future(printed), DEADLINE))
    except TimeoutError:
        raise KeyringProblem(
            f"The OS keyring did not answer within {DEADLINE:g} s. If it is asking to be unlocked, do so and try again."
        ) from None
    except ValueError:
        raise KeyringProblem(f"The OS keyring's library ended with status {process.returncode}.") from None
    if "problem" in answer:
        raise KeyringProblem(answer["problem"])
    return answer["value"]
