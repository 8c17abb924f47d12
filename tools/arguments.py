"""The pieces that the tools' arguments share. Descriptions are short: every request carries them."""

import re
from contextlib import suppress
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import from_json

from tools.shell.command import check_account

MAX_COMMAND_BYTES = 100_000
"""Linux refuses a single argument of 128 KiB."""
MAX_TIMEOUT = 86_400


def check_command(text: str) -> str:
    if not text.strip():
        raise ValueError("the command is empty")
    if "\0" in text:
        raise ValueError("a command cannot hold a NUL character")
    if len(text.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise ValueError(f"a command may be at most {MAX_COMMAND_BYTES:,} bytes long")
    return text


Hosts = Annotated[list[str], Field(min_length=1, description="Names, globs or groups; !x omits")]
CommandText = Annotated[str, AfterValidator(check_command)]
Why = Annotated[str, Field(description="One line for the user")]
SudoUser = Annotated[str | None, AfterValidator(check_account)]
Timeout = Annotated[float | None, Field(gt=0, le=MAX_TIMEOUT, description="Seconds")]


def _as(annotation: Any, value: Any) -> Any:
    """The value in the shape that its field takes, or None if it stands for no value."""
    kinds = {get_origin(each) or each for each in _choices(annotation)}
    if list in kinds:
        return _as_list(value) if isinstance(value, str) and str not in kinds else value
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        return value[0]
    is_blank = isinstance(value, str) and value.strip().lower() in ("", "null", "none")
    return None if is_blank and kinds <= {bool, int, float, NoneType} else value


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    is_union = get_origin(annotation) in (Union, UnionType)
    return [each for choice in get_args(annotation) for each in _choices(choice)] if is_union else [annotation]


def _as_list(text: str) -> Any:
    """A list that was written inside a string, as JSON or with single quotes; or else the one item."""
    if re.match(r"""\s*\[\s*["']""", text):
        with suppress(ValueError):
            return from_json(text if '"' in text else text.replace("'", '"'))
    return [text]


class ToolArguments(BaseModel):
    """The base of every tool's arguments. An unknown one is an error: to ignore it would run something unmeant."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Any) -> Any:
        """Small models bend JSON. What they write is taken wherever it can mean only one thing."""
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        meant = {name: _as(fields[name].annotation, it) if name in fields else it for name, it in given.items()}
        return {name: value for name, value in meant.items() if value is not None}


class SudoArguments(ToolArguments):
    sudo: bool = False
    sudo_user: SudoUser = None

    @model_validator(mode="before")
    @classmethod
    def _a_user_implies_sudo(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("sudo_user") and given.get("sudo") is None:
            return {**given, "sudo": True}
        return given

    @model_validator(mode="after")
    def _a_user_needs_sudo(self) -> "SudoArguments":
        if self.sudo_user and not self.sudo:
            raise ValueError("sudo_user needs sudo to be true")
        return self
