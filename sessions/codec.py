"""A record as one line of JSON, and back."""

import json
from typing import Annotated

from pydantic import Field, TypeAdapter

from sessions.records import Record

_RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="type")])


def encode(record: Record) -> bytes:
    line = json.dumps({"type": record.type, **_RECORD.dump_python(record)}, ensure_ascii=False, separators=(",", ":"))
    # A lone surrogate has no UTF-8 form. Its backslash form is also its JSON escape.
    return line.encode(errors="backslashreplace") + b"\n"


def decode(line: bytes) -> Record:
    """Raises ValueError."""
    try:
        record = _RECORD.validate_python(json.loads(line))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not 0 <= record.at < 2**33:
        raise ValueError("no such time")
    return record
