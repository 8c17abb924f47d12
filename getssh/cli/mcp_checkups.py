"""What `doctor` says of the MCP servers."""

import shutil
from collections.abc import AsyncIterator
from contextlib import aclosing

from getssh.config.mcp_files import mcp_servers
from getssh.config.preset_files import key_variables
from getssh.config.schema import Config
from tools.mcp.servers import Servers
from tools.mcp.settings import ServerProblem
from tools.output.masking import Masker


async def mcp_states(config: Config, *, start: bool) -> AsyncIterator[tuple[bool, str]]:
    """For each server, whether it is in order and a line on it. Only with `start` is any contacted."""
    settings, problems = mcp_servers(config)
    for problem in problems:
        yield False, problem
    masker, hidden = Masker(), key_variables(config)
    async with aclosing(Servers(settings, masker, hidden)) as servers:
        for name, server in servers.by_name.items():
            try:
                if (command := server.settings.expanded(hidden).command) and not shutil.which(command):
                    raise ServerProblem(f"its program, {command}, is not on PATH")
                if start:
                    await server.link()
                yield True, f"{name}: {server.place}, {server.state}" + ("" if start else ". To try it, add --mcp")
            except ServerProblem as problem:
                yield False, masker.mask(f"{name}: {problem}")
