from tests.docs.manual import block, play
from tests.lab.driver import getssh


def test_each_host_is_listed_with_its_route_and_nobody_is_contacted(sshd, home):
    sshd.add("web1", "web2", User="ops", ProxyJump="lab,second")
    sshd.add("db1", ProxyCommand="false")
    (home / "config.toml").write_text('[groups]\nweb = ["web*"]\n[hosts."db*"]\nproduction = true\n')
    address = f"127.0.0.1:{sshd.port}"
    assert [" ".join(line.split()) for line in getssh("hosts", "-F", sshd.ssh_config).stdout.splitlines()] == [
        "HOST ROUTE GROUPS NOTES",
        f"lab {sshd.user}@{address}",
        f"web1 ops@{address} via lab, second web",
        f"web2 ops@{address} via lab, second web",
        f"db1 {sshd.user}@{address} via ProxyCommand production",
        "local this machine",
    ]
    [row] = getssh("hosts", "-F", sshd.ssh_config, "-H", "me@web2", "--json").events
    assert (row["host"], row["route"], row["groups"]) == ("me@web2", f"me@{address} via lab, second", ["web"])
    assert "Connection" not in sshd.log.read_text()


def test_a_pattern_that_matches_nothing_is_bad_usage():
    done = getssh("hosts", "-H", "web*")
    assert (done.returncode, done.stdout) == (2, "")
    assert "No host matches 'web*'" in done.stderr


def test_a_path_in_the_home_of_an_unknown_account_is_named(home):
    done = getssh("hosts", "-F", "~no-such-account/config")
    assert done.returncode == 2
    assert "~no-such-account/config" in done.stderr
    (home / "config.toml").write_text('ansible_inventory = ["~no-such-account/inventory"]')
    done = getssh("hosts")
    assert "~no-such-account/inventory" in done.stdout + done.stderr


def test_an_empty_inventory_says_how_to_fill_it():
    assert "To list more hosts" in getssh("hosts").stdout


def test_the_manuals_listing(home):
    (home / "config.toml").write_text(block("hosts-groups").text.replace("web[01-20]", "web01").replace("site =", "#"))
    (home.parent / ".ssh").mkdir()
    (home.parent / ".ssh/config").write_text(
        "Host web01\n HostName 10.0.0.11\n User deploy\n ProxyJump gate\n"
        "Host db1\n HostName 10.0.1.5\n User postgres\nHost gate\n HostName 203.0.113.7\n User ops\n"
    )
    assert play("hosts-listed") == [0]
