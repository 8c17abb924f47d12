"""Real sudo, with real accounts and sudoers in a private mount namespace."""

import asyncio
from contextlib import contextmanager

import pytest

from tests.lab.accounts import PASSWORD, SHELLS
from tests.lab.prompter import ScriptedPrompter
from tests.lab.shell import new_step, offer_only, open_shell, running, sleeping, unique_sleep, until
from tests.lab.sshd import found_under
from tools.fanout import fan_out
from tools.shell.command import Command
from tools.shell.sudo import lift_sudo, simple_words
from tools.step import Plan


@pytest.fixture
def prompter():
    return ScriptedPrompter(PASSWORD, agree=True)


@pytest.fixture
async def shell(accounts_sshd, tmp_path, prompter):
    async with open_shell(accounts_sshd, tmp_path, prompter) as opened:
        yield opened


async def sudo(shell, host, text, *, changes=False, timeout=60, **command):
    return await shell.run(host, Command(text, timeout, sudo=True, **command), new_step(changes=changes))


async def sudo_on_all(shell, hosts, concurrency=64):
    step = new_step()
    return await fan_out(hosts, lambda host: shell.run(host, Command("id -u", 60, sudo=True), step), step, concurrency)


async def test_the_password_is_asked_for_once_and_reaches_only_sudo(shell, prompter, accounts_sshd, changes):
    spy = "id -un; cat; env; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | grep -ac 'lab-only p[a]'"
    for host in "nopass", "admin", "admin", "nopass":
        step = new_step(changes=changes)
        result = await shell.run(host, Command(spy, 60, sudo=True, stdin=b"input\n"), step)
        assert result.output.startswith("root\ninput\n")
        assert result.output.endswith("\n0\n")
        assert PASSWORD not in repr(step.marks)
        await shell.forget(step)
    [question] = prompter.questions
    assert question.startswith("sudo password on admin, to run `id -un; cat;")
    assert not found_under(accounts_sshd.home, "receipt-*")
    assert not list(accounts_sshd.home_of("admin").glob(".local"))


async def test_sudo_works_under_every_login_shell_and_as_another_user(shell):
    for host in SHELLS:
        assert (await sudo(shell, host, "id -un", sudo_user="plain")).output == "plain\n"
    assert (await sudo(shell, "tcsh", "id -u", sudo_user="#0")).output == "0\n"
    step = new_step(changes=True)
    homeless = await shell.run("nopass", Command("id -un", 60, True, "nobody"), step)
    assert (homeless.output, step.marks[0].data["mode"]) == ("nobody\n", "detached")
    assert (await shell.recover("nopass", step)).output == "nobody\n"
    assert "unknown user" in (await sudo(shell, "nopass", "id", sudo_user="ghost")).note


@pytest.mark.parametrize("defaults", ["!use_pty", "use_pty, log_output"])
async def test_cancel_and_timeout_leave_no_process_whoever_runs_it(shell, accounts_sshd, changes, defaults):
    accounts_sshd.sudoers(f"Defaults {defaults}")

    async def check(host, with_sudo):
        sleep, step = unique_sleep(), new_step(changes=changes)
        text = f"({sleep} &); timeout 300 {sleep}"
        task = asyncio.create_task(shell.run(host, Command(text, 300, with_sudo), step))
        await until(lambda: sleeping(sleep) == 2)
        step.stop.set()
        assert ((await task).status, sleeping(sleep)) == ("cancelled", 0)
        result = await shell.run(host, Command(text, 1, with_sudo), new_step(changes=changes))
        assert (result.status, sleeping(sleep)) == ("timeout", 0)

    await asyncio.gather(check("root", False), check("plain", False), check("admin", True), check("nopass", True))


async def test_many_hosts_share_one_password_by_consent(shell, prompter, accounts_sshd):
    hosts = accounts_sshd.add(*(f"web{n}" for n in range(5)), User="admin")
    assert [result.output for result in await sudo_on_all(shell, hosts)] == ["0\n"] * 5
    assert len(prompter.questions) == 2
    assert prompter.questions[1].startswith("Use the sudo password of web")


async def test_without_consent_each_host_asks(shell, prompter):
    prompter.agree, prompter.secrets = False, [PASSWORD] * 3
    assert {result.status for result in await sudo_on_all(shell, ["bash", "dash", "zsh"])} == {"ok"}
    assert sum(question.startswith("sudo password on") for question in prompter.questions) == 3


@pytest.mark.parametrize("concurrency", [1, 64])
async def test_a_rejection_stops_the_other_hosts(shell, prompter, accounts_sshd, concurrency):
    hosts = accounts_sshd.add(*(f"web{n}" for n in range(4)), User="admin")
    prompter.secrets = ["wrong", PASSWORD]
    results = await sudo_on_all(shell, hosts, concurrency)
    assert sorted(result.status for result in results) == ["failed"] + ["not_started"] * 3
    assert all("rejected" in result.note for result in results)
    assert len(prompter.questions) == 1
    assert {result.status for result in await sudo_on_all(shell, hosts)} == {"ok"}


@pytest.mark.parametrize(
    ("hosts", "typos", "status", "prompts"), [(1, 2, "ok", 3), (1, 3, "failed", 3), (2, 1, "failed", 1)]
)
async def test_a_mistyped_password_is_asked_for_again_on_one_host(shell, prompter, hosts, typos, status, prompts):
    prompter.secrets = ["wrong"] * typos + [PASSWORD]
    command = Command.of(Plan(None, ("admin", "bash")[:hosts], sudo=True), "id -u", 60)
    assert (await shell.run("admin", command, new_step())).status == status
    question = "sudo password on admin, to run `id -u`"
    assert prompter.questions == [question] + [f"That was refused. {question}"] * (prompts - 1)


async def test_a_reused_password_stops_at_the_first_host_that_rejects_it(shell, accounts_sshd):
    accounts_sshd.set_password("dash", "another")
    accounts_sshd.sudoers("Defaults passwd_tries=1")
    results = await sudo_on_all(shell, ["bash", "dash", "zsh"], concurrency=1)
    assert [result.status for result in results] == ["ok", "failed", "not_started"]


async def test_refusals_are_quick_and_name_their_cause(shell, prompter, accounts_sshd):
    outsider = await sudo(shell, "plain", "id", changes=True)
    assert (outsider.status, "sudoers" in outsider.output + outsider.note) == ("failed", True)
    prompter.available = False
    result = await sudo(shell, "admin", "id")
    assert (result.status, result.exit, "needs a password" in result.note) == ("failed", None, True)


async def test_a_waiting_prompt_can_be_cancelled(shell, prompter):
    step = new_step(changes=True)

    async def never_answers(question):
        step.stop.set()
        await asyncio.Event().wait()

    prompter.secret = never_answers
    assert (await shell.run("admin", Command("id", 60, sudo=True), step)).status == "not_started"


async def test_a_simple_command_works_where_only_it_is_allowed(shell, prompter, accounts_sshd, changes):
    accounts_sshd.sudoers("Defaults timestamp_timeout=0", "limited ALL=(root) /usr/bin/cat")
    for _ in range(2):
        result = await sudo(shell, "limited", "id -un", changes=changes)
        assert (result.status, result.output) == ("ok", "root\n")
    assert (await sudo(shell, "limited", "cat", stdin=b"input", changes=changes)).output == "input"
    assert "single command" in (await sudo(shell, "limited", "id | wc")).note
    assert "not allowed" in (await sudo(shell, "limited", "uptime")).output
    assert len(prompter.questions) == 1


async def test_a_command_allowed_without_a_password_is_never_fed_one(shell, prompter, accounts_sshd, changes):
    accounts_sshd.sudoers("limited, plain, admin ALL=(root) NOPASSWD: /usr/bin/cat")
    for host in "plain", "admin", "limited":
        assert (await sudo(shell, host, "cat", changes=changes)).status == "ok"
    assert "single command" in (await sudo(shell, "plain", "cat | wc")).note
    assert not prompter.questions
    assert (await sudo(shell, "limited", "whoami", changes=changes)).output == "root\n"
    assert (await sudo(shell, "limited", "cat", changes=changes)).output == ""


async def test_a_command_that_only_sudo_may_signal_is_reported_truthfully(shell, accounts_sshd):
    sleep, stubborn = unique_sleep(), accounts_sshd.scratch / "stubborn"
    stubborn.write_text(f"#!/bin/sh\ntrap '' TERM\nexec {sleep}\n")
    stubborn.chmod(0o755)
    accounts_sshd.sudoers(f"plain ALL=(root) NOPASSWD: /usr/bin/sleep, {stubborn}")
    result = await sudo(shell, "plain", sleep, timeout=1)
    assert (result.status, "were ended" in result.note, sleeping(sleep)) == ("timeout", True, 0)
    result = await sudo(shell, "plain", str(stubborn), timeout=2)
    try:
        assert (result.status, "could not be ended" in result.note, sleeping(sleep)) == ("timeout", True, 1)
    finally:
        for process in running(sleep):
            process.kill()


async def test_sudo_written_in_the_command(shell):
    async def run(host, text):
        return await shell.run(host, Command(text, 60), new_step())

    assert (await run("admin", "sudo id -un")).output == "root\n"
    assert (await run("admin", "sudo -k id -un")).output == "root\n"
    assert (await run("nopass", "sudo id -un | tr a-z A-Z")).output == "ROOT\n"
    assert "sudo option" in (await run("admin", "sudo id -un | tr a-z A-Z")).note
    assert (await sudo(shell, "admin", "sudo id -un | cat")).output == "root\n"


async def test_root_needs_no_sudo_installed(shell, accounts_sshd):
    offer_only(accounts_sshd, {})
    assert (await sudo(shell, "root", "id -un")).output == "root\n"
    assert "not installed" in (await sudo(shell, "plain", "id -un")).note


@pytest.mark.parametrize(("password", "masked"), [("postgres", False), ("12345678", False), ("Tr0ub4dor&3", True)])
async def test_a_password_is_masked_unless_it_could_be_ordinary_text(shell, prompter, accounts_sshd, password, masked):
    accounts_sshd.set_password("admin", password)
    prompter.secrets = [password]
    result = await sudo(shell, "admin", f"echo 'seen {password} here'")
    assert (result.status, password not in result.output) == ("ok", masked)


@pytest.mark.parametrize(
    ("text", "lifted"),
    [
        ("sudo systemctl restart nginx", ("systemctl restart nginx", None)),
        (" sudo -n -u postgres -- psql -c 'select 1;'\n", ("psql -c 'select 1;'", "postgres")),
        *((text, None) for text in ["sudo ls /root/*", "sudo echo $HOME", "sudo echo x > f", "sudo a; b", "sudo a\nb"]),
        *((text, None) for text in ["sudo -i ls", "sudo -l", "sudo -u x", "sudo A=1 env", "sudo ls ~", "sudoedit f"]),
    ],
)
def test_a_sudo_prefix_is_lifted_only_where_it_means_the_same(text, lifted):
    command = lift_sudo(Command(text, 1))
    assert (command.text, command.sudo_user, command.sudo) == ((*lifted, True) if lifted else (text, None, False))


def test_simple_words_are_literals():
    assert simple_words("""grep -e 'a|b' "two words" /etc/hosts""") == ["grep", "-e", "a|b", "two words", "/etc/hosts"]
    assert not simple_words('echo "$(id)"')
    assert not simple_words("echo 'unclosed")


async def test_the_prompt_says_what_the_password_is_for_in_one_masked_line(shell, prompter):
    prompter.secrets = []
    await sudo(shell, "admin", "cat", purpose="read /etc/app.conf", why="See\nDB_PASSWORD=fake-pw-123\x1b")
    await sudo(shell, "admin", "echo " + "x" * 500)
    assert prompter.questions == [
        "sudo password on admin, to read /etc/app.conf (See DB_PASSWORD=[masked:password])",
        f"sudo password on admin, to run `echo {'x' * 115}...`",
    ]


async def test_a_step_that_is_halted_stays_so_and_halts_no_other(shell, prompter):
    first, second, third = new_step(), new_step(), new_step()
    prompter.secrets = [None, None, PASSWORD]

    async def ask(host, step):
        return (await shell.run(host, Command("id -u", 60, sudo=True), step)).status

    assert await asyncio.gather(ask("admin", first), ask("bash", second)) == ["failed", "failed"]
    assert await asyncio.gather(ask("dash", first), ask("dash", second)) == ["not_started"] * 2
    assert (await ask("dash", third), len(prompter.questions)) == ("ok", 3)


async def test_typing_is_held_only_while_a_prompt_may_come(shell, prompter):
    held = []

    @contextmanager
    def hold():
        before = len(prompter.questions)
        yield
        held.append(len(prompter.questions) - before)

    shell.secret_may_come = hold
    for _ in range(2):
        await shell.run("local", Command("true", 60), new_step())
        await shell.run("admin", Command("true", 60), new_step())
        await sudo(shell, "admin", "true")
    assert held == [0, 1]
