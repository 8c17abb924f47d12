"""`getssh doctor`: checks the set-up and says how to mend each fault. It contacts only what it is asked to."""

import asyncio
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from getssh import paths
from getssh.cli.mcp_checkups import mcp_states
from getssh.cli.plain.questions import TerminalFrontend
from getssh.cli.subcommands.hosts import describe_hosts
from getssh.config import keys
from getssh.config.preset_files import added_presets, key_variables, unread_files
from getssh.config.provider_choice import open_provider
from getssh.config.provider_lookup import find_target
from getssh.config.schema import Config, load_config
from getssh.errors import Exit, UsageError
from getssh.knowledge.library import Library
from getssh.options import Options
from getssh.terminal_text import one_line
from providers.base import ProviderError, Request
from providers.blocks import Text, UserMessage
from providers.catalogue.settings import KINDS, installed_adapters
from tools.connections.local import capture
from tools.connections.pool import Connections
from tools.errors import InventoryError
from tools.hosts.inventory import Inventory
from tools.hosts.names import fold
from tools.hosts.scope import Scope
from tools.output.masking import Masker
from tools.shell.command import Command
from tools.shell.runner import Shell

TIMEOUT = 60
OLDEST_WITH_PROMPTS = (8, 4)
"""The first OpenSSH with SSH_ASKPASS_REQUIRE."""


@dataclass(frozen=True)
class Checkup:
    """One line of the report: what was checked, how it stands, and how to mend it."""

    check: str
    status: Literal["ok", "warning", "fault"]
    detail: str
    fix: str = ""


def main(options: Options) -> int:
    return asyncio.run(_report(options))


async def _report(options: Options) -> Exit:
    status = Exit.DONE
    if options.capture and not options.probe:
        raise UsageError("--capture goes with --probe.")
    async for checkup in _probe(options) if options.probe else _examine(options):
        if options.json:
            print(json.dumps(asdict(checkup)), flush=True)
        else:
            fix = f"\n{'':19}Fix: {one_line(checkup.fix)}" if checkup.fix else ""
            print(f"{checkup.status:9}{checkup.check:10}{one_line(checkup.detail)}{fix}", flush=True)
        if checkup.status == "fault":
            status = max(status, Exit.USAGE if checkup.check in ("config", "inventory") else Exit.FAILED)
    return status


async def _examine(options: Options) -> AsyncIterator[Checkup]:
    config, file = None, paths.config_file()
    try:
        loaded = load_config()
        added_presets(loaded)
        config = loaded
        yield Checkup("config", "ok", str(file) if file.exists() else f"{file} does not exist; the defaults apply")
    except UsageError as error:
        yield Checkup("config", "fault", str(error), "Edit the file. Providers and hosts are checked once it loads.")
    for problem in Library(paths.config_dir(), config.included_folders if config else ()).problems:
        yield Checkup("runbooks", "warning", problem, "Mend the file, or move it out of that folder.")
    for path in unread_files(config) if config else ():
        yield Checkup("presets", "warning", f"{path} is not read", "Only presets/*.toml is. Rename it, or move it.")
    yield _sessions_folder()
    yield await _keyring()
    yield await _ssh_client()
    if config is None:
        return
    async for checkup in _providers(config, options):
        yield checkup
    async for ok, line in mcp_states(config, start=options.mcp):
        yield Checkup("mcp", "ok" if ok else "warning", line, "" if ok else "Mend its table in config.toml.")
    try:
        async for checkup in _hosts(config, options):
            yield checkup
    except InventoryError as error:
        yield Checkup("inventory", "fault", str(error), "Mend the file or the list that is named.")


async def _probe(options: Options) -> AsyncIterator[Checkup]:
    from getssh.cli.probe_checkups import probe_rows

    async for row in probe_rows(options):
        yield Checkup(*row)


def _sessions_folder() -> Checkup:
    folder = paths.sessions_dir()
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        fix = "Free some space, mend its permissions, or set GETSSH_HOME. No step can start until then."
        return Checkup("sessions", "fault", f"cannot write in {nearest}: {error.strerror}", fix)
    if nearest == folder and folder.stat().st_mode & 0o077:
        return Checkup("sessions", "warning", f"other users can enter {folder}", f"chmod 700 {folder}")
    return Checkup("sessions", "ok", str(folder))


async def _keyring() -> Checkup:
    if problem := await keys.keyring_problem():
        fix = "Unlock one, or give keys by api_key_env or api_key_command. /setup in the app asks for either."
        return Checkup("keyring", "warning", problem, fix)
    return Checkup("keyring", "ok", "it answers")


async def _ssh_client() -> Checkup:
    program = shutil.which("ssh")
    if program is None:
        return Checkup("ssh", "fault", "ssh is not on PATH, so only `local` works", "Install the OpenSSH client.")
    version = (await capture([program, "-V"], os.environ)).stderr.strip()
    number = re.match(r"OpenSSH_(\d+)\.(\d+)", version)
    if number is None:
        return Checkup("ssh", "fault", f"{program} is not OpenSSH", "Put the OpenSSH client first on PATH.")
    if (int(number[1]), int(number[2])) < OLDEST_WITH_PROMPTS:
        detail = f"{version} cannot pass the prompts of a ProxyCommand or the openssh transport to getssh"
        return Checkup("ssh", "warning", detail, "Upgrade OpenSSH, or log in by ssh-agent or an open ControlMaster.")
    agent = os.environ.get("SSH_AUTH_SOCK")
    if agent and not Path(agent).is_socket():
        return Checkup(
            "ssh", "warning", f"SSH_AUTH_SOCK names {agent}, where no agent is", 'eval "$(ssh-agent)"; ssh-add'
        )
    return Checkup("ssh", "ok", version)


async def _providers(config: Config, options: Options) -> AsyncIterator[Checkup]:
    for point in installed_adapters():
        if point.name.lower() in KINDS:
            detail = f"the adapter {point.value} is never used, since getssh has a protocol named {point.name}"
            yield Checkup("adapter", "fault", detail, "Uninstall its package, or have it renamed.")
    asked = bool(options.provider or options.model)
    for entry in config.providers:
        try:
            await open_provider(config, entry.name).aclose()
        except UsageError as error:
            yield Checkup("provider", "warning", f"{entry.name}: {error}", f"Mend its entry in {paths.config_file()}.")
    try:
        yield await _provider(config, options, contact=asked)
    except UsageError as error:
        yield Checkup("provider", "fault", str(error), f"Mend the option, or {paths.config_file()}.")
    except ProviderError as error:
        yield Checkup("provider", "fault", f"{error.code}: {error}")  # its message says what to do
    except TimeoutError:
        yield Checkup(
            "provider", "fault", f"no reply within {TIMEOUT} s", "Check base_url, your proxy and the network."
        )


async def _provider(config: Config, options: Options, *, contact: bool) -> Checkup:
    provider = open_provider(config, options.provider, options.model, options.effort)
    async with aclosing(provider):
        name = provider.origin.provider
        if not provider.has_model:
            return Checkup("provider", "ok", "offline, with no model. /setup in the app adds one")
        if not contact:
            target = find_target(config, name)
            if not keys.overriding_source(target):  # a key command may want a touch, so it is left alone
                await keys.find_key(target)
            return Checkup("provider", "ok", f"{name}, {provider.model.id}. To contact it, add --provider {name}")
        # A list of models can be had without credit, and often without a valid key. Only a reply proves the set-up.
        started = time.monotonic()
        request = Request("This is a connection test.", (UserMessage((Text("Reply with: OK"),)),))
        async with asyncio.timeout(TIMEOUT), aclosing(provider.stream(request)) as events:
            notices = await provider.learn_model()
            async for _ in events:
                pass
        detail = f"{name}, {provider.model.id} replied in {time.monotonic() - started:.1f} s"
        return Checkup("provider", "warning" if notices else "ok", detail, " ".join(notices))


async def _hosts(config: Config, options: Options) -> AsyncIterator[Checkup]:
    inventory = config.inventory(options.ssh_config, key_variables(config))
    frontend = TerminalFrontend(interactive=not options.json)
    async with aclosing(Connections(inventory, frontend, key_variables(config))) as connections:
        rows = await describe_hosts(connections, inventory.names())
        if failures := inventory.failures():
            raise InventoryError("\n".join(failures))
        yield Checkup("inventory", "ok", f"hosts: {len(rows)}, groups: {len(inventory.groups())}")
        broken: dict[str, list[str]] = {}
        for row in rows:
            if row.problem:
                broken.setdefault(row.problem, []).append(row.host)
        for problem, hosts in broken.items():
            yield Checkup("route", "fault", f"{fold(hosts)}: {problem}", "Mend the ssh config or the inventory.")
        for checkup in _idle_patterns(config, inventory):
            yield checkup
        if options.hosts is not None:
            for checkup in await _logins(config, Shell(connections, frontend, Masker(), paths.state_dir()), options):
                yield checkup


def _idle_patterns(config: Config, inventory: Inventory) -> Iterator[Checkup]:
    """A misspelt pattern leaves a host without its rule or its production tag, and nothing else would show that."""
    hosts = Scope(inventory).hosts
    places = [("[hosts]", pattern) for pattern in config.hosts] + [("a rule", rule.hosts) for rule in config.rules]
    for place, patterns in places:
        listed = inventory.parse(patterns)
        for pattern in listed.included:
            on_host = inside.host if (inside := inventory.container(pattern)) else pattern
            if not any(inventory.any_covers([pattern, on_host], host) for host in hosts):
                detail = f"{pattern!r} in {place} matches no host of the inventory"
                yield Checkup("patterns", "warning", detail, "Check its spelling against `getssh hosts`.")
    lists = [patterns for _, patterns in places] + list(config.groups)
    for doubt in dict.fromkeys(inventory.exclusions.doubt(inventory.parse(patterns)) for patterns in lists):
        if doubt:
            yield Checkup("patterns", "warning", doubt, "Check it against `getssh hosts`.")


async def _logins(config: Config, shell: Shell, options: Options) -> list[Checkup]:
    connections, slots = shell.connections, asyncio.Semaphore(config.concurrency)
    hosts = Scope(connections.inventory, connections.inventory.expand(options.hosts or "")).hosts
    connections.expect(hosts)

    async def login(host: str) -> Checkup:
        async with slots:
            result = await shell.script(host, Command("true", TIMEOUT), limit=1000)
        if result.status == "ok":
            return Checkup("host", "ok", f"{host}: {await connections.route(host)}")
        why = result.note or result.output
        ssh = f"ssh -v {f'-F {options.ssh_config} ' if options.ssh_config else ''}{host} true"
        is_login = result.status == "unreachable" and not connections.inventory.container(host)
        advice = f"`{ssh}` shows each stage." if is_login else ""
        return Checkup("host", "fault", why if host in why else f"{host}: {why}", advice)

    return await asyncio.gather(*map(login, hosts))
