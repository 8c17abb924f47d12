"""Exported playbooks, run by the real ansible-playbook on `local` and over a real sshd."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from getssh.playbook.playbook import playbook
from sessions.records import Marked
from tests.lab.accounts import PASSWORD
from tests.lab.driver import collect, open_agent
from tests.lab.programs import require
from tests.lab.provider_server import call
from tests.sessions.incident import HEADER, step

JINJA = "{{ 7 * 7 }} {% if %} {# c #} $HOME 'q' \\1 a=b 盘\u202e"


@pytest.fixture
def play(tmp_path):
    def run(records, *arguments, sshd=None, adapt=lambda text: text):
        (tmp_path / "play.yml").write_text(adapt(playbook([HEADER, *records])))
        (tmp_path / "ansible.cfg").write_text(
            f"[defaults]\nremote_tmp = {tmp_path}/remote\ninterpreter_python = {sys.executable}\n"
            "[connection]\npipelining = true\n[ssh_connection]\n"
            "usetty = false\n"  # an sshd that is not root cannot give one
            f"ssh_args = -F {sshd.ssh_config if sshd else os.devnull} -o KexAlgorithms=curve25519-sha256\n"
        )
        argv = [require("ansible-playbook"), *arguments, "play.yml"]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg")}
        return subprocess.run(argv, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)

    return run


def copied(source, src, host, dest, mode="600", **proposal):
    *before, result = step("copy", host, {"paths": [str(src)], "to": str(dest)}, **proposal)
    file = {"host": source, "src": str(src), "dest": str(dest), "mode": mode}
    return [*before, Marked(result.call, host, "upload", {"files": [file], "folders": []}), result]


def test_only_changes_that_stand_are_exported():
    write = step("write_file", {"a": "ok", "b": "ok"}, {"path": "/x", "content": "x"}, why="write")
    records = [
        *step("run", "a", {"command": "uptime"}, risk="read"),
        *step("run", {"a": "denied"}, {"command": "touch denied"}, allowed=False),
        *step("run", {"a": "failed", "b": "ok", "c": "unknown"}, {"command": "touch x"}, why="partly"),
        *write,
        *step("undo", {"a": "ok", "b": "failed"}, {"step": write[-1].call}, own=True),
        *step("run", "deploy@c", {"command": "touch own"}, own=True, sudo=True, sudo_user="app"),
        *step("run", "a", {"command": "touch interrupted"})[:-1],
    ]
    plays = [play for play in yaml.safe_load(playbook([HEADER, *records])) if play["name"].startswith("Step")]
    assert [(play["name"], play["hosts"]) for play in plays] == [
        ("Step 3: partly", ["b"]),
        ("Step 4: write", ["b"]),
        ("Step 6: run", ["c"]),
    ]
    assert (plays[2]["become_user"], plays[2]["vars"]["ansible_user"]) == ("app", "deploy")


async def test_a_real_session_can_be_played_again(play, provider_server, home, tmp_path):
    conf, undone, own = tmp_path / "app.conf", tmp_path / "undone", tmp_path / "own"
    conf.write_text("workers 2\n")
    here = {"hosts": ["local"], "why": "To mend it."}
    provider_server.configure(home)
    provider_server.script(
        call("edit_file", path=str(conf), old="2", new="4", validate=f"grep -q 4 {conf}", **here),
        call("write_file", path=str(undone), content="x", **here),
    )
    async with open_agent() as agent:
        await collect(agent.ask("more workers"))
        await collect(agent.undo())
        await collect(agent.run_own(f"echo DB_PASSWORD=fake-pw-123 >{own}", "local"))
    assert "fake-pw-123" not in playbook(agent.records)
    conf.write_text("workers 2\n")
    own.unlink()

    done = play(agent.records[1:], "-e", "step4_secret1=fake-other")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (conf.read_text(), undone.exists(), own.read_text()) == ("workers 4\n", False, "DB_PASSWORD=fake-other\n")


def test_a_session_without_changes_is_a_valid_playbook(play):
    assert play([]).returncode == 0


@pytest.mark.long
def test_text_stays_text_and_files_keep_their_other_bytes(play, tmp_path):
    real, link = tmp_path / "real.conf", tmp_path / "link.conf"
    real.write_bytes(b"caf\xe9 {{ x }}\r\nworkers 2\r\nend\r\n")
    real.chmod(0o640)
    link.symlink_to(real)
    edit = step("edit_file", "local", {"path": str(link), "old": "workers 2\n", "new": f"workers 2\n{JINJA}\n"})
    records = [
        *step("run", "local", {"command": f"[[ 1 ]] && cat >out <<'END'\n{JINJA}\nEND"}, why=JINJA),
        *step("write_file", "local", {"path": f"{tmp_path}/{{{{ a }}}}.json", "content": '{"a": [1,2]}\n\n'}),
        *step("write_file", "local", {"path": f"{tmp_path}/empty", "content": ""}),
        *edit,
        *step("edit_file", "local", edit[1].step.arguments),
    ]
    done = play(records)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "out").read_text() == f"{JINJA}\n"
    assert (tmp_path / "{{ a }}.json").read_text() == '{"a": [1,2]}\n\n'
    assert (tmp_path / "empty").read_text() == ""
    assert real.read_bytes() == b"caf\xe9 {{ x }}\r\nworkers 2\r\n" + JINJA.encode() + b"\r\nend\r\n"
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert "\u202e" not in (tmp_path / "play.yml").read_text()


@pytest.mark.long
def test_masked_secrets_are_required_before_anything_runs(play, tmp_path):
    (tmp_path / "app.env").write_text("PASSWORD=fake-two\nWORKERS=2\n")
    old = "PASSWORD=[masked:password]\nWORKERS=2"
    records = [
        *step("run", "local", {"command": "touch first"}),
        *step("run", "local", {"command": "echo '{{ x }} TOKEN=[masked:token]' >out"}, own=True),
        *step("edit_file", "local", {"path": f"{tmp_path}/app.env", "old": old, "new": old.replace("2", "4")}),
    ]
    refused = play(records, "-e", "step2_secret1=fake-one")
    assert "Set the variable step3_secret1" in refused.stdout
    assert not (tmp_path / "first").exists()

    done = play(records, "-v", "-e", json.dumps({"step2_secret1": "fake-one", "step3_secret1": "fake-two"}))
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "out").read_text() == "{{ x }} TOKEN=fake-one\n"
    assert (tmp_path / "app.env").read_text() == "PASSWORD=fake-two\nWORKERS=4\n"
    assert "fake-" not in done.stdout + done.stderr


@pytest.mark.long
def test_a_failed_check_restores_the_file_and_reloads_it(play, tmp_path):
    (tmp_path / "app.conf").write_text("old\n")
    commands = {"validate": "true", "reload": "cat app.conf >>loaded", "check": "false", "wait": 0}
    done = play(step("write_file", "local", {"path": f"{tmp_path}/app.conf", "content": "new\n", **commands}))
    assert "was reverted" in done.stdout
    assert done.returncode != 0
    assert ((tmp_path / "app.conf").read_text(), (tmp_path / "loaded").read_text()) == ("old\n", "new\nold\n")


@pytest.mark.long
async def test_a_copy_is_played_again_and_taken_back_whole(play, provider_server, home, sshd, tmp_path):
    source, target = tmp_path / "{{ from }}", tmp_path / "to"
    (source / "new").mkdir(parents=True)
    for name in "a", "new/b":
        (source / name).write_bytes(b"\xff" + name.encode())
    (source / "new/b").chmod(0o600)
    copy = {"from_hosts": ["lab"], "paths": [f"{source}/."], "to": str(target), "why": "w"}
    provider_server.configure(home)
    provider_server.script(
        call("copy", **copy, to_hosts=["lab"], validate=f"cd {tmp_path}; cp -a to seen; [ ! -e fail ]"),
        call("copy", **copy, to_hosts=["local"]),
    )
    async with open_agent(ssh_config=sshd.ssh_config) as agent:
        await collect(agent.ask("copy"))
    assert "Left out, since it only brought files to this machine: step 2" in playbook(agent.records)
    for made in target / "new", tmp_path / "seen":
        shutil.rmtree(made)
    (target / "a").write_text("old")
    (tmp_path / "fail").touch()
    done = play(agent.records[1:], "-i", "lab,", sshd=sshd)
    assert "was reverted" in done.stdout, done.stdout + done.stderr
    seen = tmp_path / "seen/new/b"
    assert (seen.read_bytes(), seen.stat().st_mode & 0o777) == (b"\xffnew/b", 0o600)
    assert (target / "a").read_text() == "old" and not (target / "new/b").exists()


@pytest.mark.long
def test_a_mode_and_an_owner_are_set_and_taken_back(play, tmp_path):
    kept, reverted = tmp_path / "kept", tmp_path / "reverted"
    reverted.write_text("old\n")
    reverted.chmod(0o644)
    before = reverted.stat()
    owner = (4242, 4243) if os.geteuid() == 0 else (before.st_uid, before.st_gid)
    write = {"content": "new\n", "mode": "0600", "owner": f"{owner[0]}:{owner[1]}"}
    done = play(
        [
            *step("write_file", "local", {"path": str(kept), **write}),
            *step(
                "write_file", "local", {"path": str(reverted), **write, "validate": "false", "reload": "touch loaded"}
            ),
        ]
    )
    assert "was reverted" in done.stdout, done.stdout + done.stderr
    assert done.returncode != 0 and reverted.read_text() == "old\n" and not (tmp_path / "loaded").exists()
    accesses = [(it.st_mode & 0o7777, it.st_uid, it.st_gid) for it in (kept.stat(), reverted.stat())]
    assert accesses == [(0o600, *owner), (0o644, before.st_uid, before.st_gid)]


@pytest.mark.long
def test_an_edit_whose_old_text_is_missing_fails(play, tmp_path):
    (tmp_path / "app.conf").write_text("other\n")
    done = play(step("edit_file", "local", {"path": f"{tmp_path}/app.conf", "old": "a = 1", "new": "a = 2"}))
    assert "not in the file exactly once" in done.stdout
    assert done.returncode != 0


@pytest.mark.long
def test_a_rollout_keeps_its_order_and_stops_at_the_first_failure(play, sshd, tmp_path):
    hosts = sshd.add("web3", "web1", "web2")
    log = tmp_path / "log"
    arguments = {
        "command": f"echo restart $LAB_HOST >>{log}",
        "check": "test $LAB_HOST != web1",
        "revert": f"echo revert $LAB_HOST >>{log}",
        "wait": 0,
    }
    records = [
        *step("rollout", dict.fromkeys(hosts, "ok"), arguments, batches=tuple((host,) for host in hosts)),
        *step("run", "web3", {"command": f"echo later >>{log}"}),
    ]
    assert "web2 is not in the inventory" in play(records, "-i", "web1,web3,", sshd=sshd).stdout
    done = play(records, "-i", "web1,web2,web3,", sshd=sshd)
    assert done.returncode != 0
    assert log.read_text().splitlines() == ["restart web3", "restart web1", "revert web1"], done.stdout


@pytest.mark.long
def test_sudo_becomes_the_same_user_and_a_bad_sudoers_file_is_never_installed(play, accounts_sshd):
    out, sudoers = accounts_sshd.scratch / "who", accounts_sshd.etc / "sudoers"
    rights = sudoers.read_text()
    records = [
        *step("run", "admin", {"command": f"id -un >{out}.default"}, sudo=True),
        *step("run", "admin", {"command": f"id -un >{out}.named"}, sudo=True, sudo_user="plain"),
        *step("write_file", "admin", {"path": "/etc/sudoers", "content": f"{rights}# fine\n"}, sudo=True),
        *step("write_file", "admin", {"path": "/etc/sudoers", "content": "admin ALL=(\n"}, sudo=True),
    ]
    # Other accounts can reach neither this test's folder nor, perhaps, its Python.
    settings = {
        "ansible_become_password": PASSWORD,
        "ansible_python_interpreter": require("/usr/bin/python3"),
        "ansible_remote_tmp": "~/.ansible",
    }
    done = play(records, "-i", "admin,", "-e", json.dumps(settings), sshd=accounts_sshd)
    assert "failed to validate" in done.stdout, done.stdout + done.stderr
    assert [out.with_suffix(end).read_text() for end in (".default", ".named")] == ["root\n", "plain\n"]
    assert (sudoers.read_text(), sudoers.stat().st_mode & 0o777) == (f"{rights}# fine\n", 0o440)


@pytest.mark.long
def test_a_rollout_that_reboots_waits_for_a_new_boot(play, sshd, tmp_path):
    boot = tmp_path / "boot"
    boot.write_text("first")
    arguments = {"command": f"true && echo '{{{{ b }}}}' >{boot}", "check": "true", "reboots": True}

    def read_the_boot_from_a_file(text):
        return text.replace("reboot_command:", f"boot_time_command: cat {boot}\n      reboot_command:")

    records = step("rollout", "lab", arguments, batches=(("lab",),))
    done = play(records, "-i", "lab,", sshd=sshd, adapt=read_the_boot_from_a_file)
    assert done.returncode == 0, done.stdout + done.stderr
    assert boot.read_text() == "{{ b }}\n"


@pytest.mark.long
def test_each_end_of_a_copy_keeps_its_own_account(play, accounts_sshd):
    admin, plain = map(accounts_sshd.home_of, ("admin", "plain"))
    accounts_sshd.ssh("plain", "umask 077; echo private >first")
    records = [
        *copied("plain@admin", plain / "first", "admin", admin / "second"),
        *copied("admin", admin / "second", "plain@admin", plain / "third"),
    ]
    settings = {"ansible_python_interpreter": require("/usr/bin/python3"), "ansible_remote_tmp": "~/.ansible"}
    done = play(records, "-i", "admin,", "-e", json.dumps(settings), sshd=accounts_sshd)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ((plain / "third").read_text(), (plain / "third").stat().st_uid) == ("private\n", plain.stat().st_uid)


@pytest.mark.long
def test_a_copy_decrypts_no_vault_and_installs_no_bad_sudoers_file(play, sshd, tmp_path):
    require("/usr/sbin/visudo")
    vault, rights = tmp_path / "vault.yml", tmp_path / "rights"
    vault.write_text("a: 1\n")
    rights.write_text("admin ALL=(\n")
    (tmp_path / "password").write_text("fake-pw\n")
    unlock = ["--vault-password-file", str(tmp_path / "password")]
    subprocess.run([require("ansible-vault"), "encrypt", *unlock, vault], check=True, capture_output=True, input=b"")
    records = [
        *copied("local", vault, "lab", tmp_path / "sent.yml"),
        *copied("local", rights, "lab", tmp_path / "sudoers", "440"),
    ]
    done = play(records, "-i", "lab,", *unlock, sshd=sshd)
    assert ((tmp_path / "sent.yml").read_text(), (tmp_path / "sudoers").exists()) == (vault.read_text(), False)
    assert "failed to validate" in done.stdout
