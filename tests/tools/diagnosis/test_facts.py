"""Reading what hosts print: filter rules, back ends in config, and the objects that errors name."""

import pytest

from tests.tools.diagnosis.recording import examined
from tools.diagnosis.facts.backends import BackEnd, named_in, resolvers
from tools.diagnosis.facts.config import Config, Setting, config_of, read_settings
from tools.diagnosis.facts.events import Event, is_noise
from tools.diagnosis.facts.files import File, search
from tools.diagnosis.facts.firewall import firewall
from tools.diagnosis.facts.machine import machine
from tools.diagnosis.facts.processes import processes
from tools.diagnosis.facts.services import services
from tools.diagnosis.host import Host
from tools.diagnosis.probes import Answer
from tools.diagnosis.report import findings_of
from tools.diagnosis.trails.addresses import address_in, follow_address, name_in
from tools.diagnosis.trails.paths import paths_in, walk
from tools.diagnosis.trails.signs import explain


def learned(ask, sent=None, **printed):
    host = Host("web1", str, 3600)
    later = ask(host)
    while probes := host.next_round():
        if sent is not None:
            sent += probes
        host.take({probe: Answer(tuple(printed.get(probe.name, "").splitlines()), 0) for probe in probes})
    assert host.broken == []
    with pytest.raises(StopIteration) as ended:
        next(later.__await__())
    return ended.value.value


NFTABLES = """table inet filter {
	set office {
		type ipv4_addr
		elements = { 10.9.0.1, 10.9.0.2 }
	}
	chain input {
		type filter hook input priority filter; policy drop;
		ct state established,related accept
		iif "lo" accept
		tcp dport { 22, 443 } accept
		ip saddr @office tcp dport 5432 accept
	}
}"""
IPTABLES = """*filter
:INPUT ACCEPT [0:0]
[7:420] -A INPUT ! -i lo -p tcp -m multiport --dports 8000:8010 -j DROP
[0:0] -A OUTPUT -d 10.2.0.0/16 -p tcp -m tcp --dport 6379 -j REJECT --reject-with tcp-reset
COMMIT"""


@pytest.mark.parametrize(
    ("printed", "connection", "is_blocked"),
    [
        ({"nftables": NFTABLES}, ("input", 443, ""), False),
        ({"nftables": NFTABLES}, ("input", 80, ""), True),
        ({"nftables": NFTABLES}, ("input", 80, "127.0.0.1"), False),
        ({"nftables": NFTABLES}, ("input", 5432, "10.9.0.2"), False),
        ({"nftables": NFTABLES}, ("input", 5432, "10.9.0.3"), True),
        ({"iptables": IPTABLES}, ("input", 8005, "10.0.0.1"), True),
        ({"iptables": IPTABLES}, ("input", 8005, "127.0.0.1"), False),
        ({"iptables": IPTABLES}, ("output", 6379, "10.2.3.4"), True),
        ({"iptables": IPTABLES}, ("output", 6379, "10.3.3.4"), False),
    ],
)
def test_the_filter(printed, connection, is_blocked):
    assert bool(learned(firewall, **printed).blocking(*connection)) == is_blocked


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("upstream app {\nserver 10.0.0.5:8000 weight=2;\nproxy_pass http://app;", ["10.0.0.5:8000"]),
        ('SetHandler "proxy:unix:/run/php/fpm.sock|fcgi://localhost"', ["/run/php/fpm.sock"]),
        ("DATABASE_URL=postgresql://app:pw@db.internal/app", ["db.internal:5432"]),
        ("DB_HOST=db1\nDB_PORT=5433\nREDIS_HOST=cache", ["db1:5433", "cache:6379"]),
        ("replicaof 10.0.0.9 6380", ["10.0.0.9:6380"]),
        ("listen 127.0.0.1:8080;\nreturn 301 https://example.test/;\ncollation-server = utf8mb4_bin", []),
        ("server old 10.0.0.7:80 check disabled", []),
    ],
)
def test_back_ends_in_config(text, targets):
    config = Config(settings=[Setting("/etc/a.conf", *line) for line in enumerate(text.splitlines(), 1)])
    assert [str(each) for each in named_in(config, "app")] == targets


def test_what_an_error_names():
    nginx = 'open() "/srv/a/b.css" failed (13: Permission denied), client: 10.0.0.1, request: "GET /a/b.css HTTP/1.1"'
    assert paths_in(nginx) == ["/srv/a/b.css"]
    assert paths_in("fopen(/var/lib/x/y): Failed to open stream in /var/www/a.php on line 3") == ["/var/lib/x/y"]
    assert address_in('refused, client: 10.0.0.1, upstream: "http://127.0.0.1:8001/a"') == ("127.0.0.1", 8001)
    assert address_in('connection to server at "db1" (10.0.0.2), port 5433 failed') == ("db1", 5433)
    assert address_in("Error 111 connecting to cache:6379. Connection refused.") == ("cache", 6379)
    assert name_in("dial tcp: lookup db.internal on 10.0.0.2:53: no such host") == "db.internal"


@pytest.mark.parametrize(
    ("rest", "missing", "link"),
    [
        (["                       42 - No such file or directory"], "/srv/releases/42", ("/srv/now", "releases/42")),
        (
            ["drwxr-xr-x root root   42", "                     a - No such file or directory"],
            "/srv/releases/42/a",
            None,
        ),
    ],
)
def test_a_link_is_blamed_only_for_its_own_target(rest, missing, link):
    lines = ["f: /srv/now/a", "drwxr-xr-x root root /", "drwxr-xr-x root root srv"]
    lines += ["lrwxrwxrwx root root now -> releases/42", "drwxr-xr-x root root   releases", *rest]
    seen = learned(lambda host: walk(host, "/srv/now/a"), path="\n".join(lines))
    assert (seen.missing, seen.link) == (missing, link)


def test_a_bare_value_in_a_private_file_is_dropped():
    file = File("/etc/app/token", 0, 0, 40, 0o600, "root", "root", 1, "regular file")
    printed = "/etc/app/token:1:c2VjcmV0LXZhbHVl==\n/etc/app/token:2:port = 80"
    settings = learned(lambda host: host.start(read_settings(host, [file])), settings=printed)
    assert [setting.text for setting in settings] == ["port = 80"]


def test_a_program_that_a_log_names_is_examined_and_not_opened():
    line, sent = "sh: 1: /srv/app/run.sh: Exec format error", []
    path = "drwxr-xr-x root root /\ndrwxr-xr-x root root srv\ndrwxr-xr-x root root app\n-rwxr-xr-x root root run.sh"
    learned(lambda host: host.start(explain(host, Event("app", "", line, line, 1, 0, 0))), sent, path=path)
    assert [probe.values("path") for probe in sent if probe.name == "path"] == [("/srv/app/run.sh",)]
    assert [probe.name for probe in sent if probe.spec.opens] == []


def test_a_file_that_a_process_names_is_read_as_that_process():
    sent = []
    config = learned(
        lambda host: machine(host) and config_of(host, "tool"),
        sent,
        identity="uid 0",
        processes="70 S 1 1 1 1 0 0 0 0 0 1001 1002 0||/user.slice|tool",
        command_lines="70 ./tool /root/notes.conf",
        listing="1 1 9 600 root root 5 regular file|/root/notes.conf",
    )
    assert list(config.files) == ["/root/notes.conf"]
    assert [probe.account for probe in sent if probe.spec.opens] == [(1001, 1002)]


def test_a_hung_mount_costs_only_the_folders_that_lead_to_it():
    host = Host("web1", str, 3600)
    later = host.start(search(host, "log_files", ("/var/log", "/srv")))
    while probes := host.next_round():
        for probe in probes:
            said = "nas:/share /srv/share nfs4 rw 0 0" if probe.name == "mounts" else " ".join(probe.values("paths"))
            host.take({probe: Answer(gap="timeout") if "/srv" in probe.values("paths") else Answer((said,), 0)})
    assert (later._value.text, list(host.gaps)) == ("/var/log", [("log_files", "timeout")])


def test_a_client_with_its_servers_name_is_no_part_of_that_service():
    rows = ["70 S 1 1 1 9 0 0 0 0 0 104 109 0||/system.slice/mariadb.service|mariadbd"]
    rows += ["80 S 1 1 1 1 0 0 0 0 0 1000 1000 0||/user.slice/session-4.scope|mariadb"]
    assert [it.pid for it in learned(services, processes="\n".join(rows))["mariadb"].processes] == [70]


def test_old_failures_do_not_crowd_out_a_new_one_and_the_limit_is_named():
    unit = "Id={}.service\tActiveState=failed\tResult=exit-code\tStateChangeTimestamp={} 00:00:00 UTC"
    units = "\n".join([*(unit.format(f"old{n}", "2020-01-01") for n in range(9)), unit.format("api", "2023-11-14")])
    host = examined(
        "web1",
        lambda probe: Answer(tuple({"identity": "now 1699920060", "units": units}.get(probe.name, "").splitlines()), 0),
    )
    assert [found.service for found in host.found if found.level == "problem"] == ["api"]
    assert ("unit_log", "cut") in host.gaps


def test_getssh_is_not_among_the_processes():
    lines = ["/opt/tools/bin/python3 /home/ann/bin/getssh run why", "python -m getssh", "python -m getssh.demo.shop"]
    table = "\n".join(f"{pid} S 1 1 1 1 0 0 0 0 0 1000 1000 0||/|python" for pid in (70, 71, 72))
    command_lines = "\n".join(f"{pid} {line}" for pid, line in enumerate(lines, 70))
    assert list(learned(processes, processes=table, command_lines=command_lines)) == [72]


def test_sudo_is_not_advised_on_a_host_that_lacks_it():
    printed = {"identity": ("uid 1000", "Linux web1", "lacks sudo"), "descriptors": ("ls: Permission denied",)}
    host = examined("web1", lambda probe: Answer(printed.get(probe.name, ()), 0))
    assert [it.why for it in findings_of([host], {}, "", str).unchecked] == ["needs a login as root"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('open() "/srv/www/.env" failed (2: No such file or directory), request: "GET /.env HTTP/1.1"', True),
        ("AH01630: client denied by server configuration: /srv/www/.htpasswd", True),
        ("Invalid user oracle from 203.0.113.45 port 51234", True),
        ("/srv/www/.htaccess: Invalid command 'Header', perhaps misspelled", False),
        ("PermissionError: [Errno 13] Permission denied: '/srv/app/.env'", False),
        ("chown: invalid user: 'app'", False),
    ],
)
def test_a_scanner_is_noise_and_an_error_about_the_same_file_is_not(line, expected):
    assert is_noise(line) == expected


def test_a_route_that_cuts_off_the_resolver_is_why_a_name_fails():
    printed = {"interfaces": "unreachable 10.0.0.16/28", "settings": "/etc/resolv.conf:1:nameserver 10.0.0.21"}
    printed["listing"] = "1 1 9 644 root root 5 regular file|/etc/resolv.conf"
    host = Host("web1", str, 3600)
    resolvers(host)  # as in a survey, which has four rounds
    host.start(follow_address(host, BackEnd("db.example.test", 5432, "shop")))
    while probes := host.next_round():
        host.take({it: Answer(tuple(printed.get(it.name, "").splitlines()), 2) for it in probes})
    assert [(it.name, it.values["target"]) for it in host.found] == [("route_blocks", "10.0.0.21:53")]
