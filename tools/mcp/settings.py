"""One `[mcp.NAME]` table, or one entry of an `mcpServers` object."""

import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tools.errors import ToolError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"auth|cookie|credential|key|pass|secret|token", re.IGNORECASE)


class ServerProblem(ToolError):
    """A server that cannot be used just now. Nothing was sent to it."""


class ServerSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    description: str = Field("", max_length=200)
    reads: list[str] | Literal["annotated"] = []
    timeout: float = Field(60, gt=0, le=86_400)

    def counts_as_read(self, tool: str, hinted: bool) -> bool:
        """`hinted` is the server's own word, which counts only if the user said so."""
        return hinted if self.reads == "annotated" else any(fnmatchcase(tool, pattern) for pattern in self.reads)

    def expanded(self, hidden: Collection[str]) -> "ServerSettings":
        """With each `${NAME}` replaced. Raises `ServerProblem` for one that is unset, or among `hidden`."""

        def value_of(found: re.Match[str]) -> str:
            if found[1] in hidden:
                raise ServerProblem(f"it asks for {found[1]}, and a provider's key is given to no server")
            if (value := os.environ.get(found[1], found[2])) is None:
                raise ServerProblem(f"it needs the variable {found[1]}, which is not set")
            return value

        def expand(text: str) -> str:
            return _VARIABLE.sub(value_of, text)

        update = {
            "command": os.path.expanduser(expand(self.command)),
            "args": list(map(expand, self.args)),
            "env": {name: expand(value) for name, value in self.env.items()},
            "url": expand(self.url),
            "headers": {name: expand(value) for name, value in self.headers.items()},
        }
        return self.model_copy(update=update)

    def secrets(self) -> Iterator[str]:
        """The values that it is given under a secret's name, whether written out or taken from a variable."""
        for name, value in (*self.env.items(), *self.headers.items()):
            if _SECRET_NAME.search(name) and not _VARIABLE.search(value):
                yield value.rpartition(" ")[2]  # without "Bearer"
        named = [*self.env.items(), *self.headers.items(), *(("", text) for text in (self.url, *self.args))]
        for name, value in named:
            variables = (found[1] for found in _VARIABLE.finditer(value))
            yield from (os.environ.get(each, "") for each in variables if _SECRET_NAME.search(f"{name} {each}"))
