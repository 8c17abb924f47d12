"""A program that puts one request to the OS keyring. `os_keyring` starts it; nothing imports it."""

import json
import signal
import sys

import keyring.core
from keyring.errors import KeyringLocked

LIFETIME = 120
"""Seconds. It may outlast the asker's patience, since the keyring's unlock dialog closes with it."""


def answer(method: str, arguments: list[str]) -> dict[str, str | None]:
    try:
        backend = keyring.core.get_keyring()
        # A chain would fall through to its weaker members.
        best = getattr(backend, "backends", [backend])[0]
        # This rules out the backends that keep nothing, and those that keep a plain file.
        if not keyring.core.recommended(best):
            return {"problem": "There is no OS keyring here, and getssh never keeps a key in a plain file."}
        return {"value": getattr(best, method)(*arguments)}
    except KeyringLocked:
        return {"problem": "The OS keyring is locked. Unlock it and try again."}
    except Exception as error:
        return {"problem": f"The OS keyring cannot be used: {str(error).rstrip('.') or type(error).__name__}."}


if __name__ == "__main__":
    signal.alarm(LIFETIME)
    print("loaded", flush=True)
    print(json.dumps(answer(*json.load(sys.stdin))))
