"""Makes docs/screenshot.svg: `.venv/bin/python -m scripts.screenshot`, as root, since it boots the incident lab.

The real app, with no model, surveys three real hosts with a real fault. Nothing in the picture is scripted.
"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from benchmarks.incidents.faults import load
from benchmarks.incidents.stack import booted
from getssh.options import Options
from getssh.tui.app import GetsshApp
from tests.lab.pilot import User

TARGET = Path(__file__).parent.parent / "docs/screenshot.svg"
SIZE = (104, 24)
FAULT = load()["database-wrong-port"]


def self_contained(svg):
    """With no font to fetch, and the spaces kept in every viewer."""
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "'DejaVu Sans Mono', Menlo, Consolas, monospace")
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # at which those fonts fill Rich's cells
    return re.sub(r"<!--.*?-->", "", svg).replace("<svg ", '<svg xml:space="preserve" ', 1)


async def photograph(ssh_config):
    async with GetsshApp(Options(ssh_config=ssh_config, hosts="web*,db1")).run_test(size=SIZE) as pilot:
        user = User(pilot)
        user.send("checkout fails on some tries")
        await user.answer("Survey on", "y")
        await user.finish("Likeliest cause")
        user.app.transcript.go_to((1, 1))  # back to the question
        await user.see("❯ checkout fails", "5433")
        return user.app.export_screenshot(title="getssh", simplify=True)


def main():
    with tempfile.TemporaryDirectory() as home, booted(FAULT.stack) as stack:
        os.environ.update(HOME=home, GETSSH_HOME=home)
        os.environ.pop("NO_COLOR", None)
        Path(home, "config.toml").write_text('theme = "dark"')
        stack.inject(FAULT)
        TARGET.write_text(self_contained(asyncio.run(photograph(stack.lab.ssh_config("root")))), encoding="utf-8")


if __name__ == "__main__":
    main()
