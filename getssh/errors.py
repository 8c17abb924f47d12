"""Exit statuses, and the error for a mistake that the user can mend."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    DENIED = 3
    UNKNOWN = 4
    CANCELLED = 130


class UsageError(Exception):
    """Bad usage or config. The message is shown as it is, with no traceback."""
