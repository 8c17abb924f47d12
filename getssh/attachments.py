"""Reads a file that the user attaches to a message."""

import base64
import os
import re
from collections.abc import Callable
from pathlib import Path

from getssh.errors import UsageError
from getssh.terminal_text import one_line, printable
from providers.blocks import Image

MAX_BYTES = 20 * 2**20
FILE_HEADING = "=== attached file {} ==="
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


def _read(name: str | Path, what: str, most: int) -> tuple[Path, bytes]:
    path = Path(os.path.expanduser(name))
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a file.")
        with path.open("rb") as file:
            return path, file.read(most + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}.") from None


def load_text(name: str, mask: Callable[[str], str], room: int) -> str:
    """The file under a heading, masked. One that does not fit in `room` bytes is refused rather than cut."""
    path, data = _read(name, "file", room)
    too_large = f"{path} is larger than the {room:,} bytes that the message has room for. Attach a part of it."
    if b"\0" in data:
        raise UsageError(f"{path} is not UTF-8 text. /image attaches a picture, and the model can copy any file.")
    if len(data) > room:
        raise UsageError(too_large)
    try:
        text = printable(data.decode().removeprefix("\ufeff")).rstrip()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"Line {line} of {path} is not UTF-8. Convert the file with iconv, whose -c drops stray bytes."
        ) from None
    if not text:
        raise UsageError(f"{path} is empty.")
    attached = mask(f"{FILE_HEADING.format(one_line(str(path)))}\n{text}\n")
    if len(attached.encode()) > room:
        raise UsageError(too_large)
    return attached


def attached_names(piped: str) -> list[str]:
    """Of the files in a prompt's `piped`, if that is what it holds."""
    heading = re.compile(f"^{FILE_HEADING.format('(.+)')}$", re.MULTILINE)
    return heading.findall(piped) if heading.match(piped) else []


def load_image(name: str | Path) -> Image:
    """The type is read from the content, because vendors reject one that a wrong file name implies."""
    path, data = _read(name, "image", MAX_BYTES)
    media_type = next((kind for kind, start in SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)
    if media_type is None:
        raise UsageError(f"{path} is not a PNG, JPEG, GIF or WebP image.")
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES // 2**20} MiB. Crop or shrink it.")
    return Image(media_type, base64.b64encode(data).decode(), path.name)
