"""Files and folders that are private from their first byte."""

import os
import tempfile
from pathlib import Path


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents, each 0700. `mkdir(parents=True)` would leave the parents open."""
    if not folder.parent.is_dir():
        make_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_atomically(path: Path, content: bytes, *, sync: bool = True) -> None:
    """Replace a file by rename, writing through a symlink. A cache need not wait for the disk."""
    target = path.resolve()
    make_folder(target.parent)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".new-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
    if sync:
        sync_folder(target.parent)
