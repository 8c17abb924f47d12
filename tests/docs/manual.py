"""The manual's fenced blocks, for tests that hold them to the real product.

A block gets a name after its language, where a reader does not see it: ```text name=card

    shows("card", tmux.screen())      # the block is an excerpt of this real output
    play("hosts")                     # runs each `$ command` of a console block, and compares what it prints
    shell(block("cron").text)         # runs commands as the page has them
    block("team-config").text         # or any other block

A `text` or `console` block must have a name that some test uses: test_pages.py sees to that. In an excerpt, a line that
is only `…` stands for any lines. Times, dates, durations and padding may differ. `swap={real: shown}` is for what a
test cannot choose, such as a scratch folder or a port.
"""

import os
import re
import subprocess
import textwrap
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.lab.programs import GETSSH

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
VARYING = (
    (r"\d{4}-\d\d-\d\d|\d\d/[A-Z][a-z]{2}/\d{4}", "DATE"),
    (r"\d\d:\d\d(:\d\d)+|\b\d\d:\d\d\b", "TIME"),
    (r"(?:\b\d[\d.]*s · )?TIME$", "TIME"),  # a quick step shows no duration
    (r"\b\d+\.\d+ ?s\b", "DURATION"),
    (r"([ ─━])\1+", r"\1"),
)


class Block(NamedTuple):
    page: Path
    language: str
    name: str
    text: str


@cache
def blocks():
    return [
        Block(page, language, "".join(re.findall(r"name=(\S+)", words)), textwrap.dedent(text))
        for page in PAGES
        for _, language, words, text in FENCE.findall(page.read_text(encoding="utf-8"))
    ]


def block(name):
    [found] = [it for it in blocks() if it.name == name]
    return found


@cache
def prose(page):
    """A page, given by its path or its name in docs/, without its blocks."""
    return FENCE.sub("", (ROOT / "docs" / page).read_text(encoding="utf-8"))


def _steady(text):
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    for pattern, fixed in VARYING:
        lines = [re.sub(pattern, fixed, line) for line in lines]
    return lines


def is_excerpt(sample, real):
    pattern = "".join(r"(?:.*\n)*?" if line == "…" else re.escape(line) + "\n" for line in _steady(sample))
    lines = "".join(f"{line}\n" for line in _steady(real))
    return bool(re.search(f"^{pattern}", lines, re.MULTILINE)) if pattern else not lines


def _compare(name, sample, real, swap):
    for actual, shown in (swap or {}).items():
        real = real.replace(str(actual), shown)
    if not is_excerpt(sample, real):
        pytest.fail(f"{block(name).page.name} shows as {name}:\n{sample}\nbut getssh prints:\n{real}", pytrace=False)


def shows(name, real, swap=None):
    _compare(name, block(name).text, real, swap)


def shell(script, **settings):
    """The finished shell. Its stdout holds stderr too, as a terminal would."""
    environment = os.environ | {"PATH": f"{Path(GETSSH).parent}:{os.environ['PATH']}", "PYTHONUNBUFFERED": "1"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    settings = {"cwd": os.environ["HOME"], "env": environment, "encoding": "utf-8", **streams, **settings}
    done = subprocess.run(["sh", "-ec", script], check=False, **settings)
    assert "Traceback" not in done.stdout
    return done


def exchanges(text):
    """Each command of a console block, with the output that is shown for it."""
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)


def play(name, swap=None, **settings):
    """Returns the exit statuses."""
    statuses = []
    for command, sample in exchanges(block(name).text):
        done = shell(command, **settings)
        _compare(name, sample, done.stdout, swap)
        statuses.append(done.returncode)
    assert statuses
    return statuses
