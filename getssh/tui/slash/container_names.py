"""The containers that could follow `web01/docker/`, listed in the background while the user types."""

import asyncio
import time
from contextlib import suppress

from getssh.tui.slash.ui import Ui
from tools.errors import InvalidCall, InventoryError
from tools.hosts.names import LOCAL, is_glob

FRESH_SECONDS = 10


class ContainerNames:
    """Only a host that is already logged in to is asked, so that no prompt can come up under the user's fingers."""

    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        self._listed: dict[str, tuple[float, list[str]]] = {}
        self._listing: dict[str, asyncio.Task[None]] = {}

    def after(self, typed: str, *, everywhere: bool) -> list[str]:
        """What is known so far. The menu is drawn again when more is. `everywhere`: also pods that are out of scope."""
        scope = self._ui.agent.scope
        inside = scope.inventory.container(typed)
        if inside is None or not inside.path[1:] or is_glob(typed):
            return []
        # The namespace and the pod are completed together.
        folder = inside.path[:1] if len(inside.path) == 2 else inside.path[:-1]
        glob = "/".join([inside.host, *folder, "*"])
        try:
            if everywhere and inside.is_pod and inside.host in scope.hosts:
                globs: tuple[str, ...] = (str(inside._replace(path=(*folder, "*")).checked()),)
            else:
                globs = scope.resolve(glob)
        except (InvalidCall, InventoryError):
            return []
        names = [name for each in globs for name in (self._names(each) if is_glob(each) else [each])]
        return [inside.host + name[name.lower().index(f"/{inside.path[0]}/") :] for name in names]

    def _names(self, glob: str) -> list[str]:
        agent = self._ui.agent
        inside = agent.scope.inventory.container(glob)
        at, names = self._listed.get(glob, (-FRESH_SECONDS, []))
        is_reached = inside and inside.host in (LOCAL, *agent.connected_hosts())
        if is_reached and time.monotonic() - at >= FRESH_SECONDS and glob not in self._listing:
            self._listing[glob] = asyncio.create_task(self._list(glob))
        return names

    async def _list(self, glob: str) -> None:
        names: list[str] = []
        with suppress(InventoryError):
            names = await self._ui.agent.steps.containers(glob)
        self._listed[glob] = time.monotonic(), names
        del self._listing[glob]
        self._ui.composer.offer()
