"""How ssh reaches an Ansible host, from the settings that Ansible worked out for it."""

import getopt
import re
import shlex
from dataclasses import dataclass, replace
from os.path import expanduser
from pathlib import Path
from typing import Any

from tools.errors import InventoryError
from tools.hosts.containers import KUBE, Container
from tools.hosts.names import LOCAL, checked_name, is_name

VAULT_ADVICE = "Set vault_password_file in ansible.cfg, or ANSIBLE_VAULT_PASSWORD_FILE, to the right password's file."
_SSH_FLAGS = "1246ab:c:e:fgi:kl:m:no:p:qstvxyAB:CD:E:F:GI:J:KL:MNO:P:Q:R:S:TVw:W:XY"
_ROUTE_FLAGS = {f"-{letter}" for letter in "46bciklmopBFIJK"}
"""The others are about a terminal, forwarding, logging or sharing a login, which getssh settles itself."""
_SHARING = re.compile(r"\s*control(master|persist|path)\b", re.IGNORECASE)
_POSIX_SHELLS = ("", "sh", "csh", "fish")


@dataclass(frozen=True)
class AnsibleHost:
    """What getssh makes of one host's settings."""

    address: str = ""
    options: tuple[str, ...] = ()
    folder: str = ""
    """Where Ansible would run ssh, and so where a relative path in the options starts."""
    is_local: bool = False
    container: str = ""
    """getssh's name for it, if it is a container on this machine or a pod."""
    context: str = ""
    """kubectl's, for a pod."""
    account: str = ""
    """Whom commands in a container run as."""
    becomes: str = ""
    """The account that Ansible's tasks become."""
    unused: tuple[str, ...] = ()
    """Settings that do not change the route, and that getssh does not follow."""
    problem: str = ""
    """Why it cannot be reached as Ansible would reach it. It is then not reached at all."""


def ansible_host(name: str, settings: dict[str, Any], folder: Path) -> AnsibleHost:
    if "error" in settings:
        return AnsibleHost(problem=_explain(settings["error"], settings["file"]))
    if (platform := settings["platform"]) not in _POSIX_SHELLS:
        return AnsibleHost(problem=f"Ansible has it as a {platform} host, which has no POSIX shell.")
    if settings["connection"] == "local":
        return AnsibleHost(is_local=True)
    if "container" in settings:
        return _container(name, settings)
    if (ssh := settings.get("ssh")) is None:
        ways = "getssh connects only by SSH, docker, podman and kubectl"
        return AnsibleHost(problem=f"It has ansible_connection={settings['connection']}; {ways}.")
    address = str(ssh.get("host") or ssh.get("remote_addr") or name)
    if not is_name(address):
        return AnsibleHost(problem=f"Its ansible_host is not a host name: {address[:300]!r}.")
    try:
        options = _options(ssh, folder)
    except InventoryError as error:
        return AnsibleHost(problem=str(error))
    return _with_privilege(AnsibleHost(address, options, str(folder)), settings)


def _container(name: str, settings: dict[str, Any]) -> AnsibleHost:
    given, is_pod = settings["container"], settings["connection"] == "kubectl"
    if given["others"]:
        return AnsibleHost(problem=f"Ansible reaches it with {given['others'][0]}, which getssh does not follow.")
    if is_pod and "namespace" not in given:
        return AnsibleHost(problem="getssh names a pod by its namespace. Set ansible_kubectl_namespace.")
    place = (KUBE, given["namespace"]) if is_pod else (settings["connection"],)
    inside = Container(LOCAL, (*place, given.get("name", name), *filter(None, [given.get("container")])))
    try:
        container = checked_name(str(inside.checked()))
    except InventoryError as error:
        return AnsibleHost(problem=str(error))
    host = AnsibleHost(container=container, context=given.get("context", ""), account=given.get("user", ""))
    return _with_privilege(host, settings)


def _with_privilege(host: AnsibleHost, settings: dict[str, Any]) -> AnsibleHost:
    unused = list(settings["secrets"])
    if (method := str(settings.get("become_method", "sudo"))).rpartition(".")[2] != "sudo":
        unused.append(f"become_method={method}")
    becomes = str(settings["become_user"] or "root") if "become_user" in settings else ""
    return replace(host, becomes=becomes, unused=tuple(unused))


def _options(ssh: dict[str, Any], folder: Path) -> tuple[str, ...]:
    """In the order in which Ansible passes them, since ssh keeps the first value that it is given."""
    if Path(program := str(ssh.get("ssh_executable", "ssh"))).name != "ssh":
        raise InventoryError(
            f"Ansible reaches it through ssh_executable={program}, which getssh does not run. "
            "Give it an alias with a ProxyCommand in the ssh config."
        )
    own = [
        ("-o", "StrictHostKeyChecking=no" if ssh.get("host_key_checking") is False else None),
        ("-p", ssh.get("port")),
        ("-i", ssh.get("private_key_file")),
        ("-I", ssh.get("pkcs11_provider")),
        ("-l", ssh.get("remote_user")),
        ("-o", ssh.get("timeout") and f"ConnectTimeout={ssh['timeout']}"),
        ("-o", ssh.get("proxy_command") and f"ProxyCommand={ssh['proxy_command']}"),
    ]
    pairs = [
        *_parse(ssh, "ssh_args"),
        *((flag, str(value)) for flag, value in own if value),
        *_parse(ssh, "ssh_common_args"),
        *_parse(ssh, "ssh_extra_args"),
    ]
    options: list[str] = []
    for flag, value in pairs:
        is_file = flag in ("-F", "-i") and value != "none" and not value.startswith(("%", "$"))
        options += [flag, str(folder / expanduser(value))] if is_file else filter(None, [flag, value])
    return tuple(options)


def _parse(ssh: dict[str, Any], setting: str) -> list[tuple[str, str]]:
    try:
        pairs, rest = getopt.getopt(shlex.split(str(ssh.get(setting, ""))), _SSH_FLAGS)
    except (ValueError, getopt.GetoptError) as error:
        raise InventoryError(f"Ansible's {setting} for it is malformed: {error}.") from None
    if rest:
        raise InventoryError(f"Ansible's {setting} for it is malformed: {rest[0][:300]!r} is not an option of ssh.")
    return [(flag, value) for flag, value in pairs if flag in _ROUTE_FLAGS and not _SHARING.match(value)]


def is_about_vault(said: str) -> bool:
    return re.search(r"vault secret|decrypt", said, re.IGNORECASE) is not None


def _explain(error: str, file: str) -> str:
    said = " ".join(error.partition("\n\n")[0].split())[:500].rstrip(".")
    what = f"read {file}" if file else "work out its settings"
    return f"Ansible cannot {what}: {said}. {VAULT_ADVICE if is_about_vault(said) else ''}".strip()
