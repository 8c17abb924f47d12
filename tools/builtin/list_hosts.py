"""The `list_hosts` tool: the names that the model may use. Addresses and users stay on this machine."""

from collections.abc import Sequence

from pydantic import Field

from tools.arguments import ToolArguments
from tools.errors import InvalidCall, InventoryError
from tools.hosts.names import LOCAL, fold, is_glob, split_user
from tools.step import Outcome, Plan, StepHandle
from tools.tool import Tool


class ListHostsArguments(ToolArguments):
    pattern: str = Field(default="", description="A glob or group; HOST/docker/* lists containers")


class ListHosts(Tool[ListHostsArguments]):
    name = "list_hosts"
    description = "List the hosts that this session may use, with their groups and which are production."
    arguments = ListHostsArguments
    needs_decision = False

    def plan(self, arguments: ListHostsArguments) -> Plan[ListHostsArguments]:
        """To list containers is a read on their host, unless the user has chosen that very glob."""
        scope = self.context.scope
        try:
            hosts = scope.resolve(arguments.pattern) if arguments.pattern.strip() else scope.hosts
            globs = [host for host in hosts if is_glob(host) and arguments.pattern.strip()]
            if not globs:
                return Plan(arguments, prepared=self._listing(hosts))
        except InventoryError as error:
            raise InvalidCall(str(error)) from None
        from tools.shell.containers.listings import listing_command

        unchosen = [inside for inside in map(scope.inventory.container, globs) if inside and not scope.names(inside)]
        machines = tuple(dict.fromkeys(inside.host for inside in unchosen))
        probes = tuple(dict.fromkeys(listing_command([inside]) for inside in unchosen))
        return Plan(arguments, machines, "List its containers" if machines else "", probes=probes)

    async def execute(self, plan: Plan[ListHostsArguments], step: StepHandle) -> Outcome:
        listing = (plan.prepared or await self._with_containers(plan.arguments.pattern)).encode()
        if len(listing) <= step.budget:
            return Outcome(text=listing.decode())
        notice = "\n[The list is cut here. Give a pattern to see a part of it.]"
        kept = listing[: step.budget - len(notice)].decode(errors="ignore")
        return Outcome(text=kept.rpartition(",")[0] + notice)

    async def _with_containers(self, pattern: str) -> str:
        scope, shell = self.context.scope, self.context.shell
        globs = list(filter(is_glob, scope.resolve(pattern)))
        shell.connections.expect(globs)
        with scope.knowing(await shell.containers.look(globs)):
            hosts = scope.resolve(pattern)
        unlisted = [f"{host}: {shell.containers.trouble(host)}" for host in hosts if is_glob(host)]
        return "\n".join([self._listing([host for host in hosts if not is_glob(host)]), *unlisted])

    def _listing(self, hosts: Sequence[str]) -> str:
        scope = self.context.scope
        lines = [f"Hosts ({len(hosts)}): {fold(hosts)}"]
        if LOCAL in hosts:
            lines.append("local is the user's own machine.")
        if production := [host for host in hosts if scope.inventory.settings(host).production]:
            lines.append(f"Production: {fold(production)}")
        for account, those in scope.inventory.becoming(hosts).items():
            lines.append(f"Ansible's tasks use sudo to become {account} on: {fold(those)}")
        if scope.chosen is None and scope.inventory.failures():
            lines.append("An Ansible inventory is unreadable, so its hosts are missing. `getssh hosts` says why.")
        by_name = {split_user(host)[1]: host for host in hosts}
        for group, members in scope.inventory.groups().items():
            if shown := [host for member in members if (host := by_name.get(split_user(member)[1]))]:
                lines.append(f"Group {group}: {fold(shown)}")
        return "\n".join(lines)
