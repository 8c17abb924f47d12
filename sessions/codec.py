"""A record as one line of JSON, and back."""

import json
from dataclasses import fields
from functools import cache
from typing import get_args

from pydantic import TypeAdapter

from sessions.records import Record

_KINDS = {next(it.default for it in fields(kind) if it.name == "type"): kind for kind in get_args(Record)}


@cache
def _adapter(name: str) -> TypeAdapter[Record]:
    """Made when it is first needed, since a short run writes few kinds of record."""
    return TypeAdapter(_KINDS[name])


def encode(record: Record) -> bytes:
    data = {"type": record.type, **_adapter(record.type).dump_python(record)}
    # A lone surrogate has no UTF-8 form. Its backslash form is also its JSON escape.
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def decode(line: bytes) -> Record:
    """Raises ValueError."""
    try:
        data = json.loads(line)
        adapter = _adapter(data["type"])
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except (KeyError, TypeError):
        raise ValueError("no such kind of record") from None
    record = adapter.validate_python(data)
    if not 0 <= record.at < 2**33:
        raise ValueError("no such time")
    return record
