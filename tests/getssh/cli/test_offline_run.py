"""The offline provider through the real command, loop and sshd. Its surveys are scored in the incident lab."""

import socket

from getssh.steps.frontend import Deny, Edit
from sessions.records import Replied
from tests.lab.driver import ScriptedUser, collect, getssh, of_type, open_agent


def answer(done):
    return of_type(done.events, "reply")[-1]["text"]


def test_a_group_with_a_dead_host_and_a_follow_up_after_a_restart(sshd, home):
    sshd.add("web1", "web2")
    (home / "config.toml").write_text('[groups]\nweb = ["web[1-3]"]\n')
    options = ("--json", "--allow", "reads", "-F", sshd.ssh_config)

    with socket.create_server(("127.0.0.1", 0)) as quiet:  # sshd's own port looks different during a login
        port = quiet.getsockname()[1]
        first = getssh("run", *options, f"is anything listening on port {port} on web?")
    assert "`web[1-2]`: `tcp LISTEN" in answer(first) and f"127.0.0.1:{port}" in answer(first)
    assert "`web3` (unreachable)" in answer(first)

    second = getssh("run", *options, "--resume", "last", "and memory?")
    assert of_type(second.events, "reply")[0]["calls"][0]["arguments"]["hosts"] == ["web1", "web2", "web3"]
    assert "Mem" in answer(second)
    assert getssh("cost", "--json").events[0]["total"]["dollars"] == 0
    assert "approved by `--allow`" in getssh("export", "last").stdout


def test_piped_input_is_not_passed_off_as_read():
    done = getssh("run", "--json", "any errors?", stdin=b"error: boom\n")
    assert "cannot read piped input" in answer(done)
    assert done.returncode == 3


async def test_a_denial_an_edit_and_a_log(tmp_path):
    (tmp_path / "app.log").write_text("ERROR job 1 failed\nERROR job 2 failed\n")
    answers = []
    async with open_agent(ScriptedUser(Deny(), Edit({"command": "echo edited"}))) as agent:
        for words in ("why is it slow?", "uptime", f"any errors in {tmp_path}/app.log?"):
            answers.append((await collect(agent.ask(words))).of(Replied)[-1].reply.text)
    assert answers[0].startswith("**I have no answer**: The user denied this step.")
    assert answers[1].startswith("**Your edited command**, `local`: `edited`")
    assert answers[2].startswith("2 lines in 1 pattern.\n\n- `2x ERROR job <*> failed`")
