"""`getssh demo` in a real terminal. It surveys `local`, so it runs in namespaces with loopback and no other process."""

import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from getssh.demo.script import Script
from getssh.demo.shop import Shop
from providers.base import Request, ToolSpec
from providers.offline.surroundings import Found, Step
from tests.lab.programs import GETSSH, require
from tests.lab.sshd import found_under

NAMESPACES = "--map-root-user --net --pid --fork --mount-proc --kill-child"
ALONE = f"""unshare {NAMESPACES} sh -c 'ip link set lo up; exec unshare --map-user=1000 --map-group=1000 sh'"""
NEIGHBOURS = 20
"""More services and logs than a survey reads, all older than the shop."""


class Laptop:
    """An ordinary account's shell, to which every orphan falls."""

    def __init__(self, tmux, temporary, home):
        self.tmux, self.temporary, self.home = tmux, temporary, home
        (home / "config.toml").write_text("reading this would be an error")
        tmux.shell(f"TMPDIR={temporary} {ALONE}", size=(80, 24))
        tmux.wait_until(lambda screen: screen.count("ready>") == 2)
        [self.shell] = psutil.Process(tmux.pid).children()
        self.before = self.traces()

    def run_neighbours(self, folder):
        for number in range(NEIGHBOURS):
            (folder / f"daemon{number}").symlink_to(require("sleep"))
        self.tmux.shell(f"for it in {folder}/daemon*; do $it 600 >$it.log & done")
        self.tmux.exit_status()

        def have_started(_):
            """Each is a copy of the shell until it has loaded its program."""
            return sum("600" in it.cmdline() for it in self.shell.children(recursive=True)) == NEIGHBOURS

        self.tmux.wait_until(have_started)
        self.before = self.traces()

    def start_demo(self):
        self.tmux.start("demo")
        self.tmux.wait_for("❯ the shop's checkout returns 502")
        [self.demo] = [it for it in self.shell.children() if GETSSH in it.cmdline()]
        [self.folder] = self.temporary.iterdir()

    def approve(self, typed, card):
        self.tmux.wait_for(f"│ ❯ {typed}")
        self.tmux.press("Enter")
        self.tmux.answer("y", card)

    def traces(self):
        found = {*self.temporary.iterdir(), *found_under(self.home.parent, "*")}
        for process in self.shell.children(recursive=True):
            if process.as_dict(["status"])["status"] != psutil.STATUS_ZOMBIE:
                found.add((process.pid, *process.cmdline()))
        return found

    def wait_until_clean(self):
        def is_clean(_):
            try:
                return self.traces() == self.before
            except psutil.NoSuchProcess:
                return False

        self.tmux.wait_until(is_clean, "the last process and file to go", timeout=20)


@pytest.fixture
def laptop(tmux, home):
    require("ip")
    if subprocess.run([require("unshare"), *shlex.split(NAMESPACES), "true"], capture_output=True).returncode:
        pytest.skip("this account may not make namespaces")
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        laptop = Laptop(tmux, Path(temporary), home)
        yield laptop
        laptop.shell.kill()


def test_from_the_symptom_to_the_fix_by_way_of_undo_and_resume(laptop, tmux, tmp_path):
    laptop.run_neighbours(tmp_path)
    laptop.start_demo()
    config = laptop.folder / "shop.conf"
    assert "Scripted  The replies" in tmux.wait_for("/checkout 502")
    laptop.approve("the shop's", "Survey on local?")
    said = " ".join(tmux.wait_for("2/5").split())
    assert f"shop connects to 127.0.0.1:8472 ({config}:2), where nothing is listening" in said
    laptop.approve("fix the shop", "+stock = 127.0.0.1:8471")
    assert "Passed: validate, reload, check." in tmux.wait_for(re.compile("3/5.*/checkout 200"))
    laptop.approve("/undo", "Restore a file")
    tmux.wait_for(re.compile("4/5.*/checkout 502"))
    assert "8472" in config.read_text()
    tmux.press("C-q")
    tmux.wait_for("Press Enter to reopen it")
    tmux.press("Enter")
    assert "✓ Restore" in tmux.wait_for("5/5")
    laptop.approve("fix the shop again", "Edit a file")
    tmux.wait_for(re.compile("Done.*/checkout 200"))
    tmux.send("/setup")
    tmux.wait_for("keeps nothing")
    assert tmux.quit() == 0
    assert laptop.traces() == laptop.before


def test_a_kill_in_the_middle_of_changes_leaves_nothing(laptop, tmux):
    laptop.start_demo()
    tmux.press("C-c")
    tmux.send("!touch begun; sleep 600")
    tmux.wait_until(lambda _: (laptop.folder / "begun").exists())
    tmux.send("fix it")
    tmux.answer("y", "Edit a file")
    tmux.wait_until(lambda _: "8471" in (laptop.folder / "shop.conf").read_text())
    laptop.demo.kill()
    laptop.wait_until_clean()


def test_a_hang_up_leaves_nothing(laptop):
    laptop.start_demo()
    for process in laptop.shell.children(recursive=True):
        process.send_signal(signal.SIGHUP)
    laptop.wait_until_clean()


@pytest.mark.parametrize(
    ("found", "words", "tools"),
    [
        ([], "did not find it", ["run"]),  # as on macOS
        (["the disk is full", "shop connects to 127.0.0.1:8472"], "**shop connects to", []),
    ],
)
async def test_the_script_claims_no_more_than_the_survey_found(tmp_path, found, words, tools):
    class Session:
        prompts = ("checkout fails",)
        steps = (Step("ok", findings=[Found("local", "problem", summary) for summary in found]),)

    shop = Shop(tmp_path, 8470)
    shop.config.write_text(f"stock = {shop.wrong}")
    [reply] = [it async for it in Script(shop, Session()).stream(Request("", (), (ToolSpec("run", "", {}),)))]
    assert reply.text.startswith("*Scripted:*")
    assert words in reply.text
    assert [call.name for call in reply.calls] == tools
