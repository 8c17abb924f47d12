"""One `[[rules]]` entry of the config."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from tools.hosts.names import checked_list, joined_list
from tools.step import Risk

Pattern = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_QUOTED_OR_OPERATOR = re.compile(r"""'[^']*'|"[^"]*"|(?<!\S)(\|\|?|&&|>>?)(?!\S)""")


class Rule(BaseModel):
    """A standing decision of the user's. With neither `command` nor `path`, it covers everything on its hosts."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    action: Literal["allow", "ask", "deny"]
    hosts: Annotated[Pattern, AfterValidator(checked_list)] = "*"
    command: Pattern | None = None
    path: Pattern | None = None
    risk: Risk | None = Field(None, alias="class")
    tool: Pattern | None = None
    """A glob for a tool's name, or for SERVER/TOOL."""
    exact: bool = False
    """`command` is a whole line, letter for letter, and the step's `sudo` is the rule's."""
    sudo: bool | Pattern = False
    """True for root, or another user's name."""

    @field_validator("action", "risk", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("hosts", mode="before")
    @classmethod
    def _list_or_text(cls, value: object) -> object:
        return joined_list(map(str, value)) if isinstance(value, list) else value

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if self.command and self.path:
            raise ValueError("a rule has a command or a path, not both: write two rules")
        if self.exact and not (self.command and self.action == "allow"):
            raise ValueError("`exact` is for an allow rule with a command")
        if self.sudo and not self.exact:
            raise ValueError("`sudo` goes with `exact`. In a pattern, write sudo before the command")
        operator = next(filter(None, _QUOTED_OR_OPERATOR.findall(self.command or "")), None)
        if operator and not self.exact:
            raise ValueError(
                f"a rule is matched against each command of a line, so `{operator}` would not match. "
                "Name one command, and quote the sign if it is an argument"
            )
        return self

    def as_written(self) -> dict[str, Any]:
        """Its keys and values in the config."""
        return self.model_dump(by_alias=True, exclude_defaults=True)

    def covers_tool(self, *names: str) -> bool:
        return self.tool is None or any(fnmatchcase(name.lower(), self.tool.lower()) for name in names if name)

    def covers_class(self, risk: Risk) -> bool:
        """To allow changes is to allow reads too, and to deny them is to deny what is worse."""
        if self.risk is None or self.risk == risk:
            return True
        is_worse = get_args(Risk).index(risk) > get_args(Risk).index(self.risk)
        return not is_worse if self.action == "allow" else is_worse and self.risk != "read"

    def __str__(self) -> str:
        subject = f"`{self.command}`" if self.command else f"path {self.path}" if self.path else ""
        parts = [
            self.action,
            "exactly" if self.exact else "",
            subject or ("" if self.risk or self.tool else "everything"),
            f"as {'root' if self.sudo is True else self.sudo}" if self.sudo else "",
            f"class {self.risk}" if self.risk else "",
            f"tool {self.tool}" if self.tool else "",
            "" if self.hosts == "*" else f"on {self.hosts}",
        ]
        return " ".join(filter(None, parts))
