"""Draws docs/screenshot.svg from the real app, on a real job: python -m scripts.screenshot

Twelve names on a loopback sshd stand for the hosts, and the tests' provider server plays a script for the model.
"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from getssh.options import Options
from getssh.tui.app import GetsshApp
from tests.lab.pilot import User
from tests.lab.provider_server import ProviderServer, Say, call, run
from tests.lab.sshd import Sshd

TARGET = Path(__file__).parent.parent / "docs/screenshot.svg"
SIZE = (100, 31)
HOSTS = [f"web{number:02}" for number in range(1, 13)]
STALE = ("web03", "web07")
TABLES = '[groups]\nweb = ["web[01-12]"]\n[hosts."web*"]\nproduction = true'
SCRIPT = (
    Say(
        thinking="Errors on only some requests point to a few hosts that differ. Compare them first.",
        calls=[run("grep upstream $APP/app.conf", "web", why="Compare the upstream across the fleet.")],
    ),
    Say(
        "**web03** and **web07** still point at `db-old`. I will mend them one at a time.",
        calls=[
            call(
                "rollout",
                hosts=STALE,
                command="sed -i.bak s/db-old/db-new/ $APP/app.conf && systemctl --user restart app",
                check="curl -fsS localhost:8080/health",
                revert="mv $APP/app.conf{.bak,} && systemctl --user restart app",
                why="Point the two stale hosts at the new database.",
            )
        ],
    ),
)


def self_contained(svg):
    """With no font to fetch, and the spaces kept in every viewer."""
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "'DejaVu Sans Mono', Menlo, Consolas, monospace")
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # at which those fonts fill Rich's cells
    return re.sub(r"<!--.*?-->", "", svg).replace("<svg ", '<svg xml:space="preserve" ', 1)


async def photograph(ssh_config):
    async with GetsshApp(Options(ssh_config=ssh_config, hosts="web")).run_test(size=SIZE) as pilot:
        user = User(pilot)
        user.send("some requests to @web fail since the database move. Why?")
        await user.answer("grep upstream", "y")
        await user.question("Order")  # the rollout is shown, and never approved
        await user.see("12 ok")
        return user.app.export_screenshot(title="getssh", simplify=True)


def main():
    with tempfile.TemporaryDirectory() as name, ProviderServer() as server:
        folder = Path(name)
        os.environ.update(HOME=name, GETSSH_HOME=name)
        os.environ.pop("NO_COLOR", None)
        server.configure(
            folder,
            name="lab",
            model="scripted",
            api_key_command="echo x",
            context_window=128_000,
            price={"input": 1, "cached": 0.1, "output": 4},
            top='theme = "dark"',
            tables=TABLES,
        )
        server.script(*SCRIPT)
        (folder / "sshd").mkdir()
        with Sshd(folder / "sshd") as sshd:
            for host in HOSTS:
                (app := folder / host).mkdir()
                (app / "app.conf").write_text(f"workers 4\nupstream db-{'old' if host in STALE else 'new'}:5432\n")
                sshd.add(host, env={"APP": str(app)})
            TARGET.write_text(self_contained(asyncio.run(photograph(sshd.ssh_config))), encoding="utf-8")


if __name__ == "__main__":
    main()
