"""What to run on a host, and how it ended."""

from dataclasses import dataclass, field

from tools.base import Status

RECONNECT = 30.0


@dataclass(frozen=True, slots=True)
class Command:
    text: str
    timeout: float
    sudo: bool = False
    sudo_user: str | None = None
    stdin: bytes = field(default=b"", repr=False)
    """Reaches the host whole before the command starts, and is never written to its disk."""
    fresh: bool = False
    """Run over a new login."""
    reconnect: float = RECONNECT
    """For how many seconds to try to reach a change again after its link is lost. With 0 it is unknown at once."""


@dataclass(frozen=True, slots=True)
class Ending:
    status: Status
    exit: int | None = None
    note: str = ""


@dataclass(frozen=True, slots=True)
class RawResult:
    status: Status
    exit: int | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    note: str = ""

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")


class NotRun(Exception):
    """The command was certainly not started."""

    def __init__(self, status: Status, note: str) -> None:
        super().__init__(note)
        self.status: Status = status
        self.note = note
