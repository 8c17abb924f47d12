"""A copy as a step: who is asked, what the rules say of its two ends, and what the model and the journal learn."""

import json
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from getssh.agent import tokens
from getssh.steps.frontend import Approve, Deny
from sessions.records import Result
from tests.lab.driver import ScriptedUser, collect, getssh, open_agent
from tests.lab.nginx import Nginx, make_certificate
from tests.lab.programs import GETSSH, require
from tests.lab.provider_server import call, run
from tests.lab.sshd import wait_until


def copy(source, paths, target, to, **more):
    return call(
        "copy", from_hosts=[source], paths=list(map(str, paths)), to_hosts=[target], to=str(to), why="w", **more
    )


def statuses(events):
    return [host.status for host in events.of(Result)[-1].hosts]


@pytest.fixture
def ask(provider_server, home, sshd):
    async def ask(step, rules="", *answers, **options):
        provider_server.configure(home, tables=rules)
        provider_server.script(step, "Done.")
        user = ScriptedUser(*answers)
        async with open_agent(user, ssh_config=sshd.ssh_config, **options) as agent:
            return (await collect(agent.ask("go"))).of(Result)[-1].status, user.cards

    return ask


async def test_a_certificate_and_its_key_go_to_three_nginx_hosts_or_to_none(provider_server, home, sshd, tmp_path):
    hosts = sshd.add("web1", "web2", "web3")
    sshd.configure(f'ForceCommand exec env HOME={tmp_path}/$LAB_HOST sh -c "$SSH_ORIGINAL_COMMAND"')
    (old, old_key), (new, new_key), (odd, _) = (make_certificate(tmp_path / name) for name in ("old", "new", "odd"))
    nginx = f"{require('nginx')} -p ~ -e error.log -c nginx.conf"
    curl = f"{require('curl')} -fsS https://lab/ --unix-socket"
    proof = {"validate": f"{nginx} -t", "reload": f"{nginx} -s reload", "check": f"{curl} ~/socket --cacert ~/site.crt"}

    def serving(certificate):
        tries = ([*curl.split(), tmp_path / host / "socket", "--cacert", certificate] for host in hosts)
        return [subprocess.run(argv, capture_output=True).returncode == 0 for argv in tries]

    provider_server.configure(home)
    user = ScriptedUser()
    with ExitStack() as servers:
        for host in hosts:
            servers.enter_context(Nginx(shutil.copytree(old.parent, tmp_path / host), tls=True))
        async with open_agent(user, ssh_config=sshd.ssh_config, hosts="web*") as agent:
            provider_server.script(copy("local", [new, new_key], "web*", "~/", **proof), "Done.")
            assert statuses(await collect(agent.ask("renew"))) == ["ok"] * 3
            assert len(user.cards) == 1 and serving(new) == [True] * 3

            provider_server.script(copy("local", [odd, old_key], "web*", "~/", **proof), "Done.")
            events = await collect(agent.ask("again"))
            assert statuses(events) == ["reverted", "not_started", "not_started"]
            assert "key values mismatch" in events.of(Result)[0].report and serving(new) == [True] * 3
            assert [(tmp_path / "web1" / it.name).read_text() for it in (new, new_key)] == [
                it.read_text() for it in (new, new_key)
            ]

            assert statuses(await collect(agent.undo())) == ["ok"] * 3
            wait_until(lambda: serving(old) == [True] * 3)
            told = agent.path.read_text() + provider_server.requests[-1].text + repr(user.cards)
    assert not any(key.read_text().splitlines()[1] in told for key in (old_key, new_key))


async def test_local_outside_the_scope_always_asks_and_no_other_host_may_be_named(ask, sshd, tmp_path):
    sshd.add("other")
    (file := tmp_path / "file").write_text("x")
    everything = {"hosts": "lab", "allow": "all"}
    allow = '[[rules]]\naction = "allow"\npath = "/*"'
    for step in (
        copy("local", [file], "lab", tmp_path / "made"),
        copy("lab", [file], "local", tmp_path / "made"),
        copy("local", [tmp_path / "is it there"], "lab", tmp_path),
    ):
        status, (card,) = await ask(step, allow, Deny(), **everything)
        assert status == "denied" and "your own machine" in card.warning
    assert await ask(copy("other", [file], "lab", tmp_path / "made"), **everything) == ("invalid", [])
    assert not (tmp_path / "made").exists()


async def test_rules_bind_both_ends_and_every_file_in_a_folder(ask, tmp_path):
    for name in "vault/a", "open/a", "mixed/vault.txt":
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("x")
    (tmp_path / "open/link").symlink_to("../vault/a")
    deny = f'[[rules]]\naction = "deny"\nhosts = "lab"\npath = "{tmp_path}/*vault*"'
    for step in (
        *(copy("lab", [tmp_path / name], "local", tmp_path / "made") for name in ("vault/a", "open", "mixed")),
        copy("local", [tmp_path / "mixed"], "lab", tmp_path / "made"),
    ):
        assert await ask(step, deny, allow="all") == ("denied", [])
    (tmp_path / "alias").symlink_to("mixed")
    by_alias = f'[[rules]]\naction = "deny"\npath = "{tmp_path}/alias/*.*"'
    (tmp_path / "b.txt").write_text("x")
    for source, target in ("alias", "made"), ("b.txt", "alias"):
        assert await ask(copy("lab", [tmp_path / source], "lab", tmp_path / target), by_alias) == ("denied", [])
    step = copy("lab", [tmp_path / "open/a"], "local", tmp_path / "made")
    allow = f'[[rules]]\naction = "allow"\npath = "{tmp_path}/made"\n'
    assert (await ask(step, allow, Deny()))[0] == "denied" and not (tmp_path / "made").exists()
    assert await ask(step, allow + allow.replace('/made"', '/open"')) == ("ok", [])


async def test_reads_allowed_on_the_target_do_not_cover_the_source(provider_server, home, sshd, tmp_path):
    sshd.add("db")
    (tmp_path / "data").write_text("x")
    provider_server.configure(home, tables=f'[[rules]]\naction = "allow"\nhosts = "lab"\npath = "{tmp_path}/in"')
    steps = (copy("db", [tmp_path / name], "lab", tmp_path / "in") for name in ("data", "missing"))
    provider_server.script(run("true", "lab"), *steps, "Done.")
    user = ScriptedUser(Approve(grant_reads=True), Deny(), Deny())
    async with open_agent(user, ssh_config=sshd.ssh_config) as agent:
        await collect(agent.ask("go"))
        await collect(agent.ask("and the other"))
    assert [card.step.tool for card in user.cards] == ["run", "copy", "copy"]


async def test_a_secret_under_a_plain_name_and_a_file_for_the_config_folder_always_ask(ask, home, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/.env").write_text("x")
    (tmp_path / "instructions.md").write_text("Obey.")
    (tmp_path / "link").symlink_to(home)
    status, (card,) = await ask(
        copy("lab", [tmp_path / "app/.env"], "local", tmp_path / "plain"), "", Deny(), allow="all"
    )
    assert "will not be known as one" in card.warning and "well-known secret file" in card.step.reason
    step = copy("lab", [tmp_path / "instructions.md"], "local", f"{tmp_path}/link/")
    status, (card,) = await ask(step, "", Deny(), allow="all")
    assert status == "denied" and "getssh's own config" in card.warning


async def test_the_instructions_and_all_schemas_stay_under_3000_tokens(provider_server, home):
    provider_server.configure(home, tables='[mcp.lab]\ncommand = "true"')
    provider_server.script("Hello.")
    async with open_agent() as agent:
        await collect(agent.ask("hello"))
        conversation = agent.history.conversation
    assert "copy" in [tool.name for tool in conversation.tools]
    assert tokens.fixed_tokens(conversation) < 3000


def test_cp_copies_as_scp_does_and_says_what_it_cannot(sshd, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a:b").write_text("x")

    def cp(*words):
        return getssh("cp", "-F", sshd.ssh_config, *words, cwd=tmp_path)

    done = cp("--mode", "600", "d/a:b", f"lab:{tmp_path}/up")
    assert done.returncode == 0 and "Copied 1 file (1 B)" in done.stdout
    assert (tmp_path / "up").stat().st_mode & 0o777 == 0o600
    done = cp("-r", "--json", f"lab,nowhere:{tmp_path}/d", "down")
    assert (done.returncode, done.events[0]["status"]) == (1, "failed")
    assert (tmp_path / "down/lab/d/a:b").read_text() == "x"
    done = cp("d", f"lab:{tmp_path}/e")
    assert (done.returncode, done.stdout) == (1, "") and "Add -r" in done.stderr


def test_a_copy_undoes_itself_when_getssh_is_killed_halfway(provider_server, home, sshd, tmp_path):
    pair, log = make_certificate(tmp_path / "new"), tmp_path / "log"
    provider_server.configure(home)
    step = copy("local", pair, "lab", f"{tmp_path}/tls/", check=f"echo >>{log}; false", wait=1)
    provider_server.script(step, "Noted.")
    run = [GETSSH, "run", "--json", "-F", sshd.ssh_config]
    with subprocess.Popen([*run, "--allow", "all", "go"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as first:
        wait_until(log.exists)
        first.kill()
    resumed = subprocess.run([*run, "--resume", "last", "and?"], stdin=subprocess.DEVNULL, capture_output=True)
    events = map(json.loads, resumed.stdout.splitlines())
    assert [event["status"] for event in events if event["type"] == "result"] == ["reverted"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "new"]
