"""Ansible inventories, each read in its own project by Ansible's own Python."""

import codecs
import json
import os
import re
import shlex
import shutil
import signal
import stat
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools.errors import InventoryError
from tools.hosts.ansible.routes import VAULT_ADVICE, AnsibleHost, ansible_host, is_about_vault
from tools.hosts.names import LOCAL, is_name

TIMEOUT = 60
CONFIGURED = "--configured"
"""For probe.py: the inventory that ansible.cfg names, which any `--inventory` would otherwise replace."""
_ABOUT_BOM = "starts with a byte order mark, which Ansible misreads. Save it as UTF-8 without a BOM."
# By default Ansible only warns about a source that it cannot parse, and lists no hosts for it.
_STRICT = {
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
    "ANSIBLE_NOCOLOR": "true",
    "PYTHONWARNINGS": "ignore",
}


@dataclass(frozen=True)
class AnsibleInventory:
    """The hosts and groups that Ansible lists.

    A host that getssh has another name for, such as `local` or `local/docker/api`, is a group that holds that name.
    """

    hosts: dict[str, AnsibleHost] = field(default_factory=dict)
    containers: dict[str, AnsibleHost] = field(default_factory=dict)
    """By getssh's name for each, in lower case."""
    groups: dict[str, dict[str, None]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    """Why a source could not be read. Its hosts and groups are missing."""


def read_ansible(sources: list[Path], hidden_env: Collection[str] = ()) -> AnsibleInventory:
    environment = {name: value for name, value in os.environ.items() if name not in hidden_env}
    inventory = AnsibleInventory()
    projects: dict[Path | None, list[Path]] = {}
    for source in (Path(os.path.expanduser(source)).absolute() for source in sources):
        try:
            projects.setdefault(_config_of(source), []).append(source)
        except InventoryError as error:
            inventory.failures.append(str(error))
        except OSError as error:
            inventory.failures.append(f"Cannot read the Ansible inventory {source}: {error.strerror}.")
    for config, together in projects.items():
        _read_project(inventory, config, together, environment)
    return inventory


def _config_of(source: Path) -> Path | None:
    """The source itself, else ANSIBLE_CONFIG, else the nearest ansible.cfg at or above the source."""
    if not source.exists():
        raise InventoryError(f"The Ansible inventory {source} does not exist.")
    if source.suffix == ".cfg" and source.is_file() and re.search(rb"\[defaults\]", source.read_bytes()):
        return source
    if chosen := os.environ.get("ANSIBLE_CONFIG"):
        named = Path(os.path.expanduser(chosen)).absolute()
        if (config := named / "ansible.cfg" if named.is_dir() else named).is_file():
            return config
    for folder in (source, *source.parents, *source.resolve().parents):
        if (config := folder / "ansible.cfg").is_file():
            if folder.stat().st_mode & stat.S_IWOTH:
                raise InventoryError(
                    f"Anyone could have put {config} in that folder, so {source} is not read. "
                    "Run chmod o-w on the folder, or set ANSIBLE_CONFIG."
                )
            return config
    return None


def _read_project(
    inventory: AnsibleInventory, config: Path | None, sources: list[Path], environment: dict[str, str]
) -> None:
    """Sources of one project are read together, since one may hold variables for the hosts of another."""
    folder = (config or sources[0]).parent

    def read(some: list[Path]) -> dict[str, Any]:
        return _listing(config, folder, some, environment)

    try:
        _add(inventory, read(sources), folder)
        return
    except InventoryError as error:
        failures = {sources[0]: str(error)}
    if len(sources) > 1:
        together, failures = failures, {}
        for source in sources:
            try:
                read([source])
            except InventoryError as error:
                failures[source] = str(error)
        if not failures:
            failures = together
        elif sound := [source for source in sources if source not in failures]:
            _read_project(inventory, config, sound, environment)
    inventory.failures.extend(dict.fromkeys(failures.values()))


def _add(inventory: AnsibleInventory, listing: dict[str, Any], folder: Path) -> None:
    renamed: dict[str, str] = {}
    for name, settings in listing["hosts"]:
        host = ansible_host(name, settings, folder)
        earlier = inventory.hosts.get(name, host)
        if host.is_local:
            renamed[name] = LOCAL
        elif host.container:
            renamed[name] = host.container
            other = inventory.containers.setdefault(host.container.lower(), host)
            if (other.context, other.account) != (host.context, host.account):
                twice = f"Ansible has {host.container} twice, in different contexts or as different users."
                inventory.containers[host.container.lower()] = AnsibleHost(container=host.container, problem=twice)
        elif name.lower() == LOCAL:
            inventory.failures.append(f"The Ansible host {name} is left out: here, that name means this machine.")
        elif (earlier.address, earlier.options) != (host.address, host.options):
            inventory.hosts[name] = AnsibleHost(problem="Two Ansible projects have it, and reach it in different ways.")
        else:
            inventory.hosts[name] = host
    members: dict[str, list[str]] = {}

    def members_of(group: str) -> list[str]:
        if group not in members:
            entry = listing["groups"][group]
            own = (renamed.get(name, name) for name in entry["hosts"] if name in renamed or name in inventory.hosts)
            members[group] = list(dict.fromkeys([*own, *(h for child in entry["children"] for h in members_of(child))]))
        return members[group]

    members_of("all")
    for group, names in ({name: [renamed[name]] for name in sorted(renamed.keys() - {LOCAL})} | members).items():
        if names or group != "all":  # with no such group, `all` means every host
            inventory.groups.setdefault(group, {}).update(dict.fromkeys(names))


def _listing(config: Path | None, folder: Path, sources: list[Path], environment: dict[str, str]) -> dict[str, Any]:
    environment = environment | _STRICT | ({"ANSIBLE_CONFIG": str(config)} if config else {})
    if password_file := os.environ.get("ANSIBLE_VAULT_PASSWORD_FILE"):  # Ansible runs in another folder
        environment["ANSIBLE_VAULT_PASSWORD_FILE"] = str(Path(os.path.expanduser(password_file)).absolute())
    arguments = [CONFIGURED if source == config else f"--inventory={source}" for source in sources]
    done = _run(
        [*_ansible_python(environment), str(Path(__file__).with_name("probe.py")), *arguments], folder, environment
    )
    try:
        listing = dict(json.loads(done.stdout.rstrip().rpartition("\n")[2]))
    except (ValueError, TypeError):
        said = _complaints(done.stderr)[:1000]
        said += f"\n{VAULT_ADVICE}" if is_about_vault(said) else ""
    else:
        odd = [name for name, _ in listing["hosts"] if not isinstance(name, str) or not is_name(name)]
        if not odd:
            return listing
        said = f"{odd[0]!r} is not a host name."
    marked = [f"{path} {_ABOUT_BOM}" for path in _with_bom([*sources, *filter(None, [config])])]
    raise InventoryError(f"Ansible cannot read {', '.join(map(str, sources))}:\n" + "\n".join(marked or [said]))


def _with_bom(sources: list[Path]) -> list[Path]:
    files = (file for source in sources for file in (source.iterdir() if source.is_dir() else [source]))
    readable = (file for file in dict.fromkeys(files) if file.is_file() and os.access(file, os.R_OK))
    return [file for file in readable if file.read_bytes().startswith(codecs.BOM_UTF8)]


def _ansible_python(environment: dict[str, str]) -> list[str]:
    program = shutil.which("ansible-inventory") or shutil.which("ansible-inventory", path=Path(sys.executable).parent)
    if not program:
        raise InventoryError("Reading an Ansible inventory needs ansible-inventory on PATH. Install ansible-core.")
    with Path(program).open(errors="replace") as file:
        first_line = file.readline(1000)
    if first_line.startswith("#!") and "python" in first_line:
        return shlex.split(first_line[2:])
    # A shim, as pyenv and asdf install.
    version = _run([program, "--version"], Path("/"), environment).stdout
    if found := re.search(r"python version = .*\((/.*)\)", version):
        return [found[1]]
    raise InventoryError(f"{program} --version does not name its Python. Install ansible-core 2.14 or later.")


def _run(argv: list[str], folder: Path, environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            cwd=folder,
            env=environment,
            start_new_session=True,  # a vault prompt fails instead of taking over the terminal
        )
    except OSError as error:
        raise InventoryError(f"Cannot start Ansible with {argv[0]} in {folder}: {error.strerror}.") from None
    with process:
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT)
        except BaseException as error:
            with suppress(OSError):  # the whole group, since it is mostly an inventory script that hangs
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise InventoryError(f"Ansible gave no answer within {TIMEOUT} s, in {folder}.") from None
            raise
    return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)


def _complaints(stderr: str) -> str:
    """The first paragraph of each. Every plugin is tried in turn, and `auto` objects to any plain YAML inventory."""
    if "Traceback (most recent call last)" in stderr:
        return stderr.strip().rpartition("\n")[2]
    each = re.split(r"\[(?:WARNING|ERROR)\]:", stderr)
    firsts = (" ".join(complaint.strip().partition("\n\n")[0].split()) for complaint in each)
    return "\n".join(first for first in firsts if first and "no root 'plugin' key" not in first)
