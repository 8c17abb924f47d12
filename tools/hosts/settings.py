"""What the config says about some hosts."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, field_validator


class HostSettings(BaseModel):
    """A `[hosts."pattern"]` table."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    production: bool = False
    transport: Literal["asyncssh", "openssh"] = "asyncssh"
    encoding: str = "utf-8"

    @field_validator("transport", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            b"a".decode(name, "replace")
        except (LookupError, ValueError):
            raise ValueError("must be a text encoding such as utf-8, gbk, shift_jis or latin-1") from None
        return name
