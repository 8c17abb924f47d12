"""docs/tutorial.md from its first command to its report, on the incident lab's shop. Only the model is scripted."""

import shlex
import shutil

import pytest

from benchmarks.incidents.faults import load
from benchmarks.incidents.stack import booted
from tests.docs.manual import block, exchanges, play, shows
from tests.lab.programs import GETSSH
from tests.lab.provider_server import KEY, Say, call

FAULT = load()["database-wrong-port"]
FIX = Say(
    "shop.env on web2 names port 5433, but PostgreSQL listens on 5432.",
    calls=[
        call(
            "edit_file",
            hosts="web2",
            path="/etc/shop/shop.env",
            old="DB_PORT=5433",
            new="DB_PORT=5432",
            sudo=True,
            reload="systemctl restart shop",
            check="curl -fsS -o /dev/null --unix-socket /run/shop/shop.sock localhost/products",
            why="Point the shop at PostgreSQL's port.",
        )
    ],
)


@pytest.fixture
def stack(home):
    with booted(FAULT.stack) as stack:
        stack.inject(FAULT)
        (home.parent / ".ssh").mkdir()
        shutil.copy(stack.lab.ssh_config("admin"), home.parent / ".ssh/config")
        yield stack


def start(tmux, name):
    tmux.start(*shlex.split(block(name).text)[1:], size=(80, 40))


def play_in_terminal(tmux, name):
    """`getssh exec` prints a table only there."""
    printed = ""
    for command, _ in exchanges(block(name).text):
        tmux.shell(command.replace("getssh", GETSSH, 1), size=(80, 40))
        assert tmux.exit_status() == 0
        output = tmux.command("capture-pane", "-pJ").partition("$?")[2].partition("exit status")[0]
        printed += f"$ {command}{output}"
    shows(name, printed)


def add_model(tmux, url):
    tmux.send("/setup")
    tmux.wait_for("Set up: provider")
    for question, answer in (("", "another"), ("base URL", url), ("short name", "work"), ("the key for work", "")):
        screen = tmux.wait_for(question)
        tmux.send(answer)
    shows("tutorial-key", screen)
    tmux.wait_for("The API key")
    tmux.send(KEY)
    tmux.wait_for("lab-model")
    tmux.press("Enter")
    tmux.wait_for("Now using lab-model")


@pytest.mark.timeout(900)
def test_the_tutorial(stack, tmux, provider_server):
    play_in_terminal(tmux, "tutorial-hosts")
    start(tmux, "tutorial-start")
    tmux.send(block("tutorial-symptom").text.strip())
    shows("tutorial-survey-card", tmux.wait_for("y approve"))
    tmux.answer("y")
    shows("tutorial-cause", tmux.wait_for("Likeliest cause"))

    tmux.send(block("tutorial-own").text.strip())
    shows("tutorial-own-result", tmux.wait_for("✓ Run"))

    add_model(tmux, provider_server.base_url())
    provider_server.script(FIX, "The shop on web2 reaches its database again.")
    tmux.send(block("tutorial-request").text.strip())
    shows("tutorial-edit-card", tmux.wait_for("y approve"))
    tmux.answer("y")
    shows("tutorial-edit-result", tmux.wait_for("reaches its database again"))
    stack.run("visitor", "ok /products && ok /checkout -d item=1")
    assert tmux.quit() == 0

    start(tmux, "tutorial-resume")
    tmux.wait_for("reaches its database again")
    assert tmux.quit() == 0
    assert play("tutorial-report") == [0, 0]
