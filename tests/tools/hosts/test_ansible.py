import subprocess
from contextlib import aclosing

import pytest

from getssh.cli.subcommands.hosts import describe_hosts
from tests.lab.programs import require
from tests.tools.connections.conftest import HELLO, run
from tools.errors import InventoryError
from tools.hosts.exclusions import DoubtfulList
from tools.hosts.inventory import HostSettings, Inventory
from tools.hosts.scope import Scope


def write(folder, files):
    require("ansible-inventory")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = write(
        tmp_path_factory.mktemp("project"),
        {
            "ssh_config": "Host alias\n",
            "ansible.cfg": "[defaults]\nremote_user = deploy\nremote_port = 2200\nprivate_key_file = keys/id\n"
            "[ssh_connection]\nssh_args = -C -tt -o ControlMaster=auto -o ControlPersist=60s -o ProxyJump=gate\n",
            "group_vars/all.yml": "admin: ops\n",
            "inventories/prod/group_vars/locked/vault.yml": "secret: 1\n",
            "password": "open sesame\n",
            "inventories/prod/hosts": "plain\nalias ansible_host=10.0.0.9\ngate ansible_host=10.0.0.1\n"
            "templated ansible_user='{{ admin }}' ansible_host=\"{{ hostvars['gate'].ansible_host }}\"\n"
            "root ansible_become=true ansible_become_method=su ansible_password='{{ undefined }}'\n"
            "wrapped ansible_ssh_executable=./tunnel.sh\nswitch ansible_connection=local ansible_network_os=ios\n"
            "app ansible_connection=community.docker.docker ansible_host=shop-app ansible_user=www\n"
            "cache ansible_connection=podman\nfar ansible_connection=docker ansible_docker_extra_args=-H=far\n"
            "pod ansible_connection=kubectl ansible_kubectl_namespace=shop ansible_kubectl_pod='api-{{ 0 }}' "
            "ansible_kubectl_container=web ansible_kubectl_context=prod\nstray ansible_connection=kubectl\n"
            "[control]\nbox ansible_connection=local\n[local]\nvm1\n[locked]\ndb1\n",
        },
    )
    vault = folder / "inventories/prod/group_vars/locked/vault.yml"
    encrypt = [require("ansible-vault"), "encrypt", "--vault-password-file", folder / "password", vault]
    subprocess.run(encrypt, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="module")
def inventory(project):
    return Inventory(ansible=[project / "inventories/prod/hosts"], ssh_config=project / "ssh_config")


def test_the_projects_config_gives_the_route_from_any_working_folder(project, inventory):
    options = ("-o", "ProxyJump=gate", "-p", "2200", "-i", f"{project}/keys/id", "-l", "deploy")
    assert inventory.destination("plain") == ("plain", options)
    assert inventory.destination("templated") == ("10.0.0.1", (*options[:-1], "ops"))


def test_a_host_with_a_local_connection_is_this_machine_under_its_own_name(inventory):
    assert inventory.expand("box") == inventory.expand("control") == Scope(inventory).resolve("box") == ("local",)
    assert inventory.matches("box", "local")
    assert not {"box", "local"} & set(inventory.expand("*"))


def test_a_container_or_a_pod_is_known_by_getsshs_name_for_it(inventory):
    app, pod = "local/docker/shop-app", "local/kube/shop/api-0/web"
    assert inventory.expand("app,cache,pod") == Scope(inventory).resolve("app,cache,pod")
    assert inventory.expand("app,cache,pod") == (app, "local/podman/cache", pod)
    assert (inventory.ansible_host(app).account, inventory.ansible_host(pod).context) == ("www", "prod")
    assert inventory.matches("pod", pod) and not {app, pod} & set(inventory.expand("*"))
    assert "ansible_docker_extra_args" in inventory.ansible_host("far").problem
    assert "ansible_kubectl_namespace" in inventory.ansible_host("stray").problem


def test_a_group_whose_name_is_taken_has_another(inventory):
    assert (inventory.expand("local"), inventory.expand("ansible:local")) == (("local",), ("vm1",))
    assert inventory.groups_of("vm1") == ("ansible:local", "all")


@pytest.mark.parametrize(
    ("host", "cause"),
    [("db1", r"locked/vault\.yml.*vault_password_file"), ("wrapped", "ssh_executable"), ("switch", "no POSIX shell")],
)
def test_a_host_whose_route_cannot_be_followed_is_refused_alone(inventory, host, cause):
    with pytest.raises(InventoryError, match=cause):
        inventory.destination(host)
    assert inventory.matches("locked", "db1") and not inventory.failures()


async def test_settings_that_are_not_followed_are_named(inventory, sshd):
    async with aclosing(sshd.connections()) as pool:
        pool.inventory = inventory
        root, alias = await describe_hosts(pool, ("root", "alias"))
    assert root.notes == (
        "Ansible becomes root; getssh only with sudo",
        "ansible_password is not used",
        "become_method=su is not used",
    )
    assert alias.notes == ("the ssh alias wins over Ansible's route",)


def test_a_vault_opens_with_ansibles_own_password_file(project, monkeypatch):
    monkeypatch.setenv("ANSIBLE_VAULT_PASSWORD_FILE", str(project / "password"))
    inventory = Inventory(ansible=[project / "inventories/prod"], ssh_config=project / "ssh_config")
    assert inventory.destination("db1")[0] == "db1"


def test_a_config_that_ansible_would_skip_is_not_dropped_in_silence(tmp_path, monkeypatch):
    write(tmp_path, {"open/ansible.cfg": "[defaults]\nremote_user = deploy\n", "open/hosts": "app1\n", "config": ""})
    (tmp_path / "open").chmod(0o777)
    sources = {"ansible": [tmp_path / "open/hosts"], "ssh_config": tmp_path / "config"}
    with pytest.raises(InventoryError, match="chmod o-w"):
        Inventory(**sources).destination("app1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANSIBLE_CONFIG", "open/ansible.cfg")
    assert Inventory(**sources).destination("app1") == ("app1", ("-l", "deploy"))


def test_a_config_keeps_its_own_inventory_beside_a_script_which_gets_no_providers_key(tmp_path, monkeypatch):
    script = """#!/bin/sh\necho '{"all": ["key-'${LAB_KEY-hidden}'"], "_meta": {"hostvars": {}}}'\n"""
    hosts = "all:\n  hosts:\n    own:\n    odd: {ansible_ssh_common_args: [-J, gate], ansible_ssh_executable: 7}\n"
    write(tmp_path, {"ansible.cfg": "[defaults]\ninventory = hosts.yml\n", "hosts.yml": hosts, "cloud": script})
    (tmp_path / "cloud").chmod(0o755)
    monkeypatch.setenv("LAB_KEY", "seen")
    inventory = Inventory(ansible=[tmp_path / "ansible.cfg", tmp_path / "cloud"], hidden_env=["LAB_KEY"])
    assert inventory.names() == ("own", "odd", "key-hidden")
    assert inventory.ansible_host("odd").problem


def test_a_broken_source_costs_its_own_hosts_and_lets_none_past_a_rule(tmp_path):
    write(tmp_path, {"config": "Host alias\n", "good": "[app]\napp1\n", "bad": "[prod\nalias\ndb1\n"})
    settings = {"prod": HostSettings(production=True, encoding="gbk")}
    inventory = Inventory({"site": ["prod"]}, settings, [tmp_path / "good", tmp_path / "bad"], tmp_path / "config")
    assert inventory.expand("app,alias") == ("app1", "alias")
    assert [failure.partition(":")[0] for failure in inventory.failures()] == [f"Ansible cannot read {tmp_path}/bad"]
    assert "byte order mark" not in inventory.failures()[0]
    for reach in inventory.expand, inventory.destination:
        with pytest.raises(InventoryError, match="cannot read"):
            reach("db1")
    for pattern in "prod", "site":
        with pytest.raises(DoubtfulList):
            inventory.matches(pattern, "alias")
        assert not inventory.matches(pattern, "app1") and not inventory.matches(pattern, "local")
    assert inventory.settings("alias") == HostSettings(production=True)


async def test_a_bastion_in_the_projects_own_ssh_config_is_taken(sshd, tmp_path):
    common = f"Host *\n User {sshd.user}\n Port {sshd.port}\n IdentityFile key\n UserKnownHostsFile known\n"
    write(
        tmp_path,
        {
            "ansible.cfg": "[defaults]\ninventory = hosts\nhost_key_checking = False\n"
            "[ssh_connection]\nssh_args = -F ./ssh.cfg\n",
            "ssh.cfg": "Host gate\n HostName 127.0.0.1\n StrictHostKeyChecking no\n"
            "Host jumped\n HostName 127.0.0.1\n ProxyJump gate\n"
            "Host proxied\n HostName 127.0.0.1\n ProxyCommand ssh -F ssh.cfg -W %h:%p gate\n" + common,
            "hosts": "jumped\nproxied\n",
        },
    )
    sshd.key.rename(tmp_path / "key")
    inventory = Inventory(ansible=[tmp_path / "ansible.cfg"], ssh_config=sshd.ssh_config)
    for transport in "asyncssh", "openssh":
        inventory._settings = {"*": HostSettings(transport=transport)}
        async with aclosing(sshd.connections()) as pool:
            pool.inventory = inventory
            for host, via in ("jumped", "gate"), ("proxied", "ProxyCommand"):
                before = sshd.logins()
                assert await pool.route(host) == f"{sshd.user}@127.0.0.1:{sshd.port} via {via}"
                assert await run(pool, host) == HELLO
                assert sshd.logins() == before + 2


def test_forges_are_left_out_unless_named(tmp_path):
    (config := tmp_path / "config").write_text(
        "Host github.com GitLab.com web1\nHost work\n HostName ssh.github.com\nHost gitea\n User git\n"
        "Host gitlab1\n HostName gitlab.com.example.org\nMatch host x\n User git\n"
    )
    inventory = Inventory(ssh_config=config)
    assert inventory.expand("*") == ("web1", "gitlab1")
    assert inventory.expand("WORK") == ("work",)
    assert Inventory({"git": ["gitea"]}, ssh_config=config).names() == ("web1", "gitlab1", "gitea")


def test_an_empty_group_is_still_a_group(tmp_path):
    write(
        tmp_path, {"ssh_config": "", "hosts": "[web]\nweb1 ansible_become=1 ansible_become_method=5\n[maintenance]\n"}
    )
    inventory = Inventory(ansible=[tmp_path / "hosts"], ssh_config=tmp_path / "ssh_config")
    assert inventory.expand("web,!maintenance") == Scope(inventory).resolve("web,!maintenance") == ("web1",)
    assert inventory.matches("web,!maintenance", "web1")
    assert inventory.groups() == {"web": ("web1",), "all": ("web1",)}
    with pytest.raises(InventoryError, match="No host matches 'maintenance'"):
        inventory.expand("maintenance")


def test_all_is_every_host_while_ansible_has_none(tmp_path):
    write(tmp_path, {"ssh_config": "Host alias\n", "hosts": "[web]\n"})
    assert Inventory(ansible=[tmp_path / "hosts"], ssh_config=tmp_path / "ssh_config").matches("all", "alias")


def test_a_group_of_containers_may_rest_on_an_unreadable_source(tmp_path):
    (tmp_path / "ssh_config").write_text("Host alias\n")
    inventory = Inventory({"apis": ["web/docker/api"]}, {}, [tmp_path / "missing"], tmp_path / "ssh_config")
    with pytest.raises(DoubtfulList):
        inventory.matches("apis", "alias/docker/api")
    assert not inventory.matches("apis", "alias/docker/db") and not inventory.matches("apis", "alias")
