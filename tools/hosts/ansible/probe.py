"""A program for Ansible's own Python, which prints its groups and each host's connection settings as one JSON line.

It takes the arguments of `ansible-inventory`, and contacts no host. getssh never imports it. Only the settings named
here are templated, so no password is decrypted or printed.
"""
# mypy: disable-error-code="import-untyped, import-not-found"

import json
import os
import sys
from functools import cache
from typing import Any

from ansible import constants, errors
from ansible.cli import CLI
from ansible.cli.inventory import InventoryCLI
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.loader import connection_loader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars

SSH_PLUGINS = {"ssh", "paramiko", "paramiko_ssh", "libssh"}
OPTIONS = (
    "host",
    "remote_addr",
    "port",
    "remote_user",
    "private_key_file",
    "pkcs11_provider",
    "host_key_checking",
    "timeout",
    "proxy_command",
    "ssh_executable",
    "ssh_args",
    "ssh_common_args",
    "ssh_extra_args",
)
# The variables of the plugins for containers, whose collections need not be installed. Of several, the last one wins.
CONTAINER_OPTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "docker": {"name": ("host", "docker_host"), "user": ("user", "docker_user")},
    "podman": {"name": ("host", "podman_host"), "user": ("user", "podman_user")},
    "kubectl": {
        "name": ("host", "kubectl_pod"),
        **{option: (f"kubectl_{option}",) for option in ("namespace", "container", "context")},
    },
}
SECRETS = ("ansible_password", "ansible_ssh_pass", "ansible_ssh_password", "ansible_private_key")
OMITTED = getattr(errors, "AnsibleValueOmittedError", ())


class HostVariables:
    """One host's variables, templated on request."""

    def __init__(self, variables: dict[str, Any], loader: Any) -> None:
        self.raw = variables
        self._templar = Templar(loader=loader, variables=variables)

    def get(self, name: str, default: Any = None) -> Any:
        if self.raw.get(name) is None:
            return default
        try:
            value = self._templar.template(self.raw[name])
        except OMITTED:
            return default
        except errors.AnsibleError as error:
            raise errors.AnsibleError(f"the template or vault value in {name} fails: {error}") from None
        return default if value is None or str(value).startswith("__omit_place_holder__") else value


@cache
def plugin_options(connection: str) -> tuple[str, dict[str, list[str]]]:
    """The name under which the plugin's options are filed, and the variables that can set each."""
    plugin = connection_loader.get(connection, class_only=True)
    if plugin is None:
        raise errors.AnsibleError(f"the connection plugin {connection} is not installed")
    defined = constants.config.get_configuration_definitions("connection", plugin._load_name)
    return plugin._load_name, {
        option: [each["name"] for each in defined[option].get("vars", ())] for option in OPTIONS if option in defined
    }


def container_of(variables: HostVariables, connection: str) -> dict[str, Any]:
    """`others` are the names of the plugin's other variables, which may lead to another engine or cluster."""
    options = {option: [f"ansible_{name}" for name in names] for option, names in CONTAINER_OPTIONS[connection].items()}
    found = {option: str(value) for option in options for name in options[option] if (value := variables.get(name))}
    known = {f"ansible_{connection}_timeout", *(name for names in options.values() for name in names)}
    others = [name for name in variables.raw if name.startswith(f"ansible_{connection}_") and name not in known]
    others += [name for name in os.environ if connection == "kubectl" and name.startswith("K8S_AUTH_")]
    return found | {"others": [name for name in others if os.environ.get(name) or variables.get(name)]}


def settings_of(variables: HostVariables) -> dict[str, Any]:
    connection = variables.get("ansible_connection", constants.DEFAULT_TRANSPORT)
    connection = "ssh" if connection == "smart" else connection
    settings = {
        "connection": connection.rpartition(".")[2],
        "platform": variables.get("ansible_network_os") or variables.get("ansible_shell_type", ""),
        "secrets": [name for name in SECRETS if name in variables.raw],
    }
    if boolean(variables.get("ansible_become", constants.DEFAULT_BECOME)):
        settings["become_method"] = variables.get("ansible_become_method", constants.DEFAULT_BECOME_METHOD)
        settings["become_user"] = variables.get("ansible_become_user", constants.DEFAULT_BECOME_USER)
    if settings["connection"] in CONTAINER_OPTIONS:
        settings["container"] = container_of(variables, settings["connection"])
    if settings["connection"] in SSH_PLUGINS:
        plugin, options = plugin_options(connection)
        settings["ssh"] = {}
        for option, names in options.items():
            given = {name: value for name in names if (value := variables.get(name)) is not None}
            value, origin = constants.config.get_config_value_and_origin(
                option, plugin_type="connection", plugin_name=plugin, variables=given
            )
            if origin != "default" and value is not None:
                settings["ssh"][option] = value
    return settings


def main() -> None:
    configured = [f"--inventory={source}" for source in constants.DEFAULT_HOST_LIST]
    arguments = [each for given in sys.argv[1:] for each in (configured if given == "--configured" else [given])]
    cli = InventoryCLI(["ansible-inventory", "--list", *arguments])
    CLI.run(cli)
    loader, inventory, manager = cli._play_prereqs()
    HostVars(inventory, manager, loader)  # lets a template use another host's variables
    opened: list[str] = []
    load = loader.load_from_file

    def load_and_note(path: str, *arguments: Any, **keywords: Any) -> Any:
        opened[:] = [os.fsdecode(path)]
        content = load(path, *arguments, **keywords)
        opened.clear()
        return content

    loader.load_from_file = load_and_note  # Ansible's error does not say which file it could not decrypt
    hosts = []
    for host in inventory.hosts.values():
        opened.clear()
        try:
            settings = settings_of(HostVariables(manager.get_vars(host=host, stage="all"), loader))
        except Exception as error:  # whatever a plugin or a template raises costs only this host
            settings = {"error": str(error), "file": "".join(opened)}
        hosts.append((host.name, settings))
    groups = {
        name: {"hosts": [host.name for host in group.hosts], "children": [each.name for each in group.child_groups]}
        for name, group in inventory.groups.items()
    }
    print("\n" + json.dumps({"hosts": hosts, "groups": groups}, default=str))


if __name__ == "__main__":
    try:
        main()
    except errors.AnsibleError as error:
        sys.exit(f"[ERROR]: {error}")
