"""/shell and Ctrl+Z, in a real terminal."""

import json
import os
import signal
import time

import pytest

from getssh import paths
from getssh.tui.questions.dock import PAUSE
from tests.lab.provider_server import Say, run
from tests.lab.sshd import wait_until

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")


def journal():
    return next(paths.sessions_dir().glob("*.jsonl")).read_text()


def results():
    return [record for record in map(json.loads, journal().splitlines()) if record["type"] == "result"]


def test_the_model_sees_a_recording_only_when_shown_and_masked(tmux, model, sshd, home):
    model.script("Seen.")
    tmux.start("-F", sshd.ssh_config, size=(80, 24))
    tmux.send("/shell lab")
    tmux.wait_for("Rules do not apply")
    tmux.send("echo kept-$((1 + 1)); exit")
    tmux.answer("n", "kept-2")
    tmux.wait_for("✓ Shell on lab")

    tmux.send("/shell lab sh")
    tmux.wait_until(lambda screen: screen.count("Rules do not apply") == 2)
    tmux.resize(70, 30)
    tmux.send("until [ \"$(stty size)\" = '30 70' ]; do sleep 0.1; done; stty -echo; echo pass''word?; read it")
    tmux.wait_for("password?")
    tmux.send("typed-unseen")
    tmux.send(f"printf '%60s{TOKEN}\\nshown-%s\\n' '' $((2 + 2)); exit")
    tmux.answer("y", "shown-4")
    tmux.wait_for("This is the recording")
    tmux.send("what happened?")
    tmux.wait_for("Seen.")

    stored = "".join(path.read_text() for path in home.rglob("*") if path.is_file() and "history" not in path.name)
    for told in (json.dumps(model.requests[-1].body), stored):
        assert "shown-4" in told
        assert not any(secret in told for secret in ("kept-2", "typed-unseen", TOKEN[-10:]))
    assert tmux.quit() == 0


def test_a_hang_up_and_a_kill_are_both_written_down(tmux, model):
    tmux.start("-H", "local")
    tmux.send("/shell local echo be''gun; exec sleep 600")
    tmux.wait_for("begun")
    tmux.type("\r~.")
    tmux.answer("n", "begun")
    tmux.wait_for("The terminal was cut off.")
    tmux.send("/shell")
    tmux.wait_until(lambda screen: screen.count("Rules do not apply") == 2)
    tmux.command("set", "-g", "remain-on-exit", "on")  # the outer shell may not survive a terminal left raw
    os.kill(tmux.pid, signal.SIGKILL)
    tmux.close_terminal()
    tmux.start("resume", next(paths.sessions_dir().glob("*.jsonl")).stem)
    tmux.send("/recover")
    wait_until(lambda: [result["status"] for result in results()] == ["unknown", "cancelled"])


def test_a_card_waits_for_the_shell_and_takes_none_of_its_keys(tmux, model, tmp_path):
    model.script(Say("Word " * 100, calls=[run(f"touch {tmp_path}/made")], hold="finish"))
    tmux.start("-H", "local")
    tmux.send("go")
    wait_until(model.holding.is_set)
    tmux.send("/shell")
    tmux.wait_for("Rules do not apply")
    model.release()
    wait_until(lambda: '"type":"reply"' in journal())
    tmux.send("y")
    tmux.send("echo still-$((1 + 1))")
    assert "approve" not in tmux.wait_for("still-2")
    tmux.send("exit")
    tmux.answer("n", "discard it")  # its own keys: the card may be drawn first, and a frame be read half drawn
    tmux.wait_for("y approve")
    time.sleep(PAUSE)  # or the same key again counts as meant for the first question
    tmux.answer("n", "touch")
    tmux.wait_for("Done.")
    assert not (tmp_path / "made").exists()


def test_ctrl_z_suspends_the_app(tmux):
    tmux.start()
    tmux.type("draft")
    tmux.wait_for("❯ draft")
    tmux.press("C-z")
    tmux.wait_for("ready>")
    assert tmux.query("alternate_on") == "0"
    tmux.send("fg")
    tmux.wait_for("❯ draft")
    tmux.type(" goes on")
    tmux.wait_for("❯ draft goes on")


async def test_scope_and_rules_bind_a_shell(open_app, home):
    rules = [("web1", ""), ("web2", 'command = "reboot"')]
    (home / "config.toml").write_text("".join(f'[[rules]]\naction = "deny"\nhosts = "{a}"\n{b}\n' for a, b in rules))
    async with open_app(hosts="web1,web2", allow="all") as user:
        user.send("/shell local")
        await user.finish("not among this session's hosts")
        user.send("/shell web*")
        await user.finish("A shell is on one host")
        user.send("/shell web1")
        await user.finish("Shell on web1", "deny everything on web1")
        user.send("/shell web2 reboot")
        await user.finish("matches reboot")
        user.send("/shell web2")
        await user.answer("cannot be kept here", "n")
        await user.until(lambda: [result["status"] for result in results()] == ["denied"] * 3)
