"""What may be sent to a host, and what comes back. Only files that the test made are read."""

import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.lab.bench import open_bench
from tests.lab.sshd import Sshd
from tools.diagnosis import probes, sender
from tools.diagnosis.host import Host
from tools.diagnosis.knowledge import table
from tools.diagnosis.probes import Probe, ProbeSpec, specs
from tools.diagnosis.sender import Sender
from tools.hosts.containers import Container
from tools.policy.judge import Policy
from tools.policy.rules import Rule
from tools.shell.command import RawResult
from tools.step import Plan

STAND_INS = {name: value for name, value in table("arguments").items() if name != "logs"}
API = SimpleNamespace(seen=lambda name: Container("web1", ("docker", "api"), sudo=True))


def probe(name, /, **arguments):
    return Probe(name, tuple(arguments.items()))


def denying(**rule):
    return Policy([Rule(action="deny", **rule)] if rule else [], lambda patterns, host: True)


async def held_back(asked, policy=None, contacts=()):
    """The gap of a probe, and the script that a host would have been sent. There is no host."""
    scripts = []

    async def script(host, command, *, limit):
        scripts.append(command.text)
        return RawResult("ok", 0, b"0 0\n0.\n")

    context = SimpleNamespace(policy=policy or denying(), shell=SimpleNamespace(script=script, containers=API))
    host = Host("web1", str, 3600, contacts=set(contacts))
    answers = await Sender(context, Plan(None, ("web1",))).send(host, [asked])
    return answers[asked].gap, "".join(scripts)


async def test_a_deny_rule_binds_every_probe():
    for name in specs():
        assert await held_back(probe(name, **STAND_INS), denying(command="*")) == ("denied", ""), name


async def test_a_path_rule_binds_every_probe_that_names_a_path():
    for name, spec in specs().items():
        if spec.files or spec.opens or spec.examines:
            assert await held_back(probe(name, **STAND_INS), denying(path="/*")) == ("denied", ""), name


async def test_a_containers_own_log_is_asked_of_its_runtime_under_that_hosts_rules():
    assert "docker logs --timestamps api --tail=1500" in (await held_back(probe("own_output")))[1]
    assert await held_back(probe("own_output"), denying(command="docker *")) == ("denied", "")


async def test_what_is_not_proven_a_read_is_not_sent(monkeypatch):
    monkeypatch.setitem(specs(), "careless", ProbeSpec("careless", "systemctl restart {{unit}}", ["", ""]))
    assert await held_back(probe("careless", unit="nginx")) == ("unproven", "")


async def test_a_denied_or_secret_file_is_left_out_of_a_list():
    asked = probe("settings", paths=("/etc/app/a.conf", "/etc/app/.env", "/etc/vault/b.conf"))
    gap, script = await held_back(asked, denying(path="/etc/vault"))
    assert (gap, "/etc/app/a.conf" in script, ".env" in script, "vault" in script) == ("", True, False, False)


@pytest.mark.parametrize("name", [name for name, spec in specs().items() if spec.contacts])
async def test_only_an_address_that_the_hosts_config_names_is_contacted(name):
    target = {"name": "db.example.test", "address": "db.example.test:443", "url": "http://db.example.test/?getssh"}
    asked = probe(name, **STAND_INS | target)
    assert await held_back(asked) == ("stranger", "")
    assert "db.example.test" in (await held_back(asked, contacts=["db.example.test"]))[1]


@pytest.mark.parametrize("text", ["--output=/etc/passwd", "a\nb", "", "a\ufffd"])
def test_an_option_or_a_line_end_from_a_host_is_no_argument(text):
    host = Host("web1", str, 3600)
    assert host.read("unit_log", unit=text).done
    assert host.next_round() == []


@pytest.fixture
async def send(tmp_path):
    with Sshd(tmp_path / "sshd") as sshd:
        sshd.add("lab")
        async with open_bench(sshd, tmp_path / "outputs") as bench:

            async def send(*asked, deny=None):
                bench.context.policy = denying(path=deny) if deny else denying()
                answers = await Sender(bench.context, Plan(None, ("lab",))).send(Host("lab", str, 3600), asked)
                return [answers[each] for each in asked]

            yield send


@pytest.mark.slow
@pytest.mark.parametrize("usable_timeout", ["*coreutils*", "none"])
async def test_each_probe_of_a_round_has_its_own_bounds(send, tmp_path, monkeypatch, usable_timeout):
    runner = sender._runner().replace("*coreutils*", usable_timeout)
    monkeypatch.setattr(sender, "_runner", lambda: runner)
    slow = ProbeSpec("slow", "echo so far; sleep 60 | cat", ["", ""], waits=True, seconds=2)
    more = {"slow": slow, "long": ProbeSpec("long", "seq 100000", ["", ""], limit=5000)}
    more["absent"] = replace(slow, name="absent", needs="no-such-program")
    monkeypatch.setattr(probes, "specs", lambda: specs() | more)
    file, link, pipe = tmp_path / "it's a $(file).conf", tmp_path / "link.conf", tmp_path / "pipe.log"
    file.write_text("# a comment\nport = 80\n0.\n1 forged\n")
    link.symlink_to(file)
    os.mkfifo(pipe)

    reads = [probe("settings", paths=(str(path),)) for path in (file, link, pipe)]
    read, linked, piped, timed_out, cut, absent = await send(*reads, *map(probe, more))

    assert (read.lines, read.exit) == ((f"{file}:2:port = 80", f"{file}:3:0.", f"{file}:4:1 forged"), 0)
    assert [(each.gap, each.lines) for each in (linked, piped, absent)] == [("moved", ())] * 2 + [("missing", ())]
    assert (timed_out.gap, timed_out.lines) == ("timeout", ("so far",))
    assert (cut.gap, 1000 < len(cut.lines) < 2000) == ("cut", True)


@pytest.mark.slow
async def test_a_link_does_not_lead_past_a_path_rule(send, tmp_path):
    for name in ("app", "vault"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.conf").write_text("port = 80\n")
    (tmp_path / "app/b.conf").symlink_to(tmp_path / "vault/a.conf")
    (listed,) = await send(probe("listing", paths=(f"{tmp_path}/app",), depth=1), deny=f"{tmp_path}/vault")
    assert [line.partition("|")[2] for line in listed.lines] == [f"{tmp_path}/app/a.conf"]


@pytest.mark.slow
async def test_a_link_in_a_path_from_a_log_shows_nothing_of_a_denied_folder(send, tmp_path):
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/plans").touch()
    (tmp_path / "link").symlink_to(tmp_path / "vault")
    asked = probe("path", path=f"{tmp_path}/link/a.log", folder=f"{tmp_path}/link")
    assert "beside plans" in (await send(asked))[0].lines
    (denied,) = await send(asked, deny=f"{tmp_path}/vault")
    assert (denied.gap, denied.lines) == ("denied", ())


async def test_a_rule_for_one_host_binds_that_host_alone():
    sent = []

    async def script(host, command, *, limit):
        sent.append(host)
        return RawResult("ok", 0, b"0 0\n0.\n")

    policy = Policy([Rule(action="deny", hosts="db1", command="ss *")], lambda patterns, host: patterns == host)
    sender = Sender(SimpleNamespace(policy=policy, shell=SimpleNamespace(script=script)), Plan(None, ("web1", "db1")))
    for name in ("web1", "db1", "web1"):
        await sender.send(Host(name, str, 3600), [probe("listeners")])
    assert sent == ["web1", "web1"]
