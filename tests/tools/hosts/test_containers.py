"""Containers' names, and what the scope, the settings and the rules make of them. No runtime is asked."""

import pytest

from getssh.steps.deciding.grants import Grant, Grants
from tools.errors import InvalidCall, InventoryError
from tools.hosts.inventory import HostSettings, Inventory
from tools.hosts.scope import Scope
from tools.policy.judge import Policy, decide
from tools.policy.rules import Rule
from tools.step import Plan

API, POD = "web1/docker/api", "local/kube/shop/api-0"


@pytest.fixture
def inventory(tmp_path):
    (tmp_path / "config").write_text("Host web1 web2 db1 odd/docker/name\n")
    groups = {"web": ["web*"], "apis": ["web/docker/api"], "shop": ["local/kube/shop/*", "!local/kube/shop/db-*"]}
    settings = {"web1": HostSettings(production=True, encoding="gbk"), "*/docker/*": HostSettings(production=False)}
    return Inventory(groups, settings, ssh_config=tmp_path / "config")


def scope_of(inventory, chosen):
    return Scope(inventory, chosen and inventory.expand(chosen))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("WEB1/Docker/Api", "web1/docker/Api"),
        ("root@web/podman/db", "root@web1/podman/db root@web2/podman/db"),
        ("web[1-2]/docker/a[1-2],!web2", "web1/docker/a1 web1/docker/a2"),
        ("apis,!web1/docker/api", "web2/docker/api"),
        ("LOCAL/kube/Shop/API-0/proxy", f"{POD}/proxy"),
        ("local/kube/*", "local/kube/*/*"),
        ("web*/docker/*,!*/docker/db", "web1/docker/* web2/docker/* !*/docker/db"),
        ("shop", "local/kube/shop/* !local/kube/shop/db-*"),
        ("*", "web1 web2 db1 odd/docker/name"),
        ("odd/docker/*", "odd/docker/name"),
    ],
)
def test_what_a_list_stands_for(inventory, written, meant):
    assert inventory.expand(written) == tuple(meant.split())


@pytest.mark.parametrize(
    "written",
    ["web1/docker", "web1/docker/", "web1/docker/-v", "web1/docker/a;b", "web1/docker/a/b", "local/kube/pod", "web1/*"],
)
def test_a_malformed_name_is_told_the_forms(inventory, written):
    with pytest.raises(InventoryError, match="HOST/docker/NAME"):
        inventory.expand(written)


@pytest.mark.parametrize("written", ["web1/docker/*,!web3/docker/db", "web1/docker/a*,!web1/docker/db", "apis,!db1"])
def test_leaving_out_what_was_never_in_is_an_error(inventory, written):
    with pytest.raises(InventoryError, match="leaves out no host"):
        inventory.expand(written)


@pytest.mark.parametrize(
    ("chosen", "asked", "found"),
    [
        (None, "db1/podman/x", "db1/podman/x"),
        (None, "local/docker/x", "local/docker/x"),
        (None, f"{POD}/proxy", f"{POD}/proxy"),
        (None, "local/kube/shop/db-0", None),
        (None, "local/kube/other/x", None),
        (None, "stranger/docker/x", None),
        ("deploy@web1", API, f"deploy@{API}"),
        ("web1", f"root@{API}", None),
        ("web1", "*/docker/a*", "web1/docker/a*"),
        ("web1", "web1/kube/shop/x", None),
        ("local", POD, None),
        (API, API, API),
        (API, "web1/docker/*", API),
        (API, "web/docker/api", API),
        (API, "web1", None),
        (API, "web1/docker/db", None),
        (API, "*", None),
        (f"deploy@{API}", API, f"deploy@{API}"),
        (API, f"root@{API}", None),
        ("web1/docker/a?", "web1/docker/a*", "web1/docker/a?"),
        (f"{POD}/proxy", POD, f"{POD}/proxy"),
        ("shop", "local/kube/*/api*", "local/kube/shop/api*"),
        ("shop", "local/kube/shop/db-0", None),
        ("odd/docker/name", "*", "odd/docker/name"),
    ],
)
def test_the_scope(inventory, chosen, asked, found):
    scope = scope_of(inventory, chosen)
    if found:
        assert scope.resolve(asked) == (found,)
        scope.require([found])
    else:
        with pytest.raises(InvalidCall, match="this session's hosts"):
            scope.resolve(asked)


def test_a_listed_glob_leaves_out_what_the_call_and_the_scope_leave_out(inventory):
    listing = {"web1/docker/*": [API, "web1/docker/db", "web1/docker/cache"]}
    scope = scope_of(inventory, "web1,web1/docker/*,!web1/docker/db")
    with scope.knowing(listing):
        assert scope.resolve("web1/docker/*,!web1/docker/cache") == (API,)
        with pytest.raises(InvalidCall, match="leaves out no running container"):
            scope.resolve("web1/docker/*,!web1/docker/cach")
    scope = scope_of(inventory, "web1/docker/*,!web1/docker/bd")
    with scope.knowing(listing), pytest.raises(InvalidCall, match="leaves out no running container"):
        scope.resolve(scope.hosts)


def test_a_container_has_its_hosts_settings_and_cannot_shed_production(inventory):
    assert inventory.settings(API) == HostSettings(production=True, encoding="gbk")
    assert inventory.settings("web2/docker/api") == HostSettings()


@pytest.mark.parametrize(
    ("rule", "host", "action"),
    [
        ({"action": "deny", "hosts": "web"}, API, "deny"),
        ({"action": "deny", "hosts": "*,!web1"}, API, "allow"),
        ({"action": "deny", "hosts": "web1/*"}, API, "deny"),
        ({"action": "deny", "hosts": "apis"}, "web9/docker/api", "deny"),
        ({"action": "deny", "hosts": API}, "web1", "allow"),
        ({"action": "deny", "hosts": POD}, f"{POD}/proxy", "deny"),
        ({"action": "ask", "hosts": "local", "command": "touch *"}, POD, "ask"),
        ({"action": "deny", "hosts": "web1", "command": "docker exec *"}, API, "deny"),
        ({"action": "deny", "command": "docker exec api touch *"}, API, "deny"),
        ({"action": "deny", "command": "docker exec db *"}, API, "allow"),
        ({"action": "deny", "hosts": "web2", "command": "docker exec *"}, API, "allow"),
        ({"action": "ask", "command": "kubectl exec *"}, POD, "ask"),
        ({"action": "deny", "command": "sh *"}, API, "allow"),
        ({"action": "deny", "hosts": "odd"}, "odd/docker/name", "allow"),
    ],
)
def test_a_hosts_restrictions_cover_its_containers_and_the_way_in(inventory, rule, host, action):
    policy = Policy([Rule(**rule)], inventory.matches, container=inventory.container)
    assessment = policy.judge(Plan(None, (host,), commands={"command": "touch /tmp/x"}))
    assert decide(assessment, allow="all", granted=False, repeat=False).action == action


def test_a_rule_against_sudo_binds_a_runtime_that_needs_it(inventory):
    def container(name):
        return (inside := inventory.container(name)) and inside._replace(sudo=True)

    rules = [Rule(action="deny", command="sudo *")]
    assert Policy(rules, inventory.matches, container=container).denial([API], command="id")
    assert not Policy(rules, inventory.matches).denial([API], command="id")


@pytest.mark.parametrize(
    ("hosts", "host", "allowed"),
    [
        *((hosts, API, False) for hosts in ("*", "web1", "web*", "web", "all", "*api", "web1/docker/*,!web1")),
        *((hosts, API, True) for hosts in (API, "*/docker/a*", "web/docker/*", "apis")),
        ("shop", POD, True),
        ("shop", "local/kube/shop/db-0", False),
        (f"{POD}/proxy", POD, False),
        ("*", "odd/docker/name", True),
    ],
)
def test_an_allow_rule_covers_only_the_containers_that_it_names(inventory, hosts, host, allowed):
    policy = Policy([Rule(action="allow", hosts=hosts)], inventory.matches, container=inventory.container)
    assert policy.judge(Plan(None, (host,), commands={"command": "touch /tmp/x"})).allowed == allowed


def test_so_does_a_grant():
    grants = Grants()
    for hosts in (None, ("web1",), (POD,)):
        grants.add(Grant(hosts))
    assert (grants.cover_reads(["db1", POD]), grants.cover_reads([API])) == (True, False)
