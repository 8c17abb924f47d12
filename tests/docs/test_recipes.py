"""The recipes, run as docs/recipes.md has them. Those that need booted hosts are in tests/lab/hosts/test_recipes.py."""

import json
import shlex
import tomllib

import pytest
import tomlkit

from tests.docs.manual import ROOT, block, exchanges, play, shell, shows
from tests.docs.scripts import UPGRADE
from tests.lab.driver import collect, open_agent
from tests.lab.provider_server import Raw, call, run
from tests.lab.vendors import clouds

pytestmark = pytest.mark.slow
cloud, no_clouds = clouds.cloud, clouds.no_clouds


async def test_patching_is_one_card_and_a_reboot_asks_for_more(open_app, web, provider_server, home):
    provider_server.configure(home, tables=web)
    reboot = call("rollout", hosts=["web"], command="reboot", check="true", reboots=True, why="A new kernel.")
    provider_server.script(UPGRADE, "Not upgraded.", reboot)
    async with open_app(hosts="web") as user:  # neither step is ever approved
        user.send("upgrade")
        await user.question("apt-get")
        shows("patch-card", user.screen)
        user.press("n")
        await user.finish("Not upgraded.")
        user.send("reboot")
        await user.question("destructive")
        assert user.app.dock.panels[-1]._question.confirmation == "3 hosts"


async def test_a_team_folder(sshd, provider_server, home):
    (team := home.parent / "team-ops/notes").mkdir(parents=True)
    (team / "databases.md").write_text(block("team-note").text)
    (team.parent / "config.toml").write_text(block("team-config").text)
    provider_server.configure(home, top=block("team-include").text)
    play("team-check")

    sshd.add("db1", "db2")
    provider_server.script(run(f"touch {home}/changed", "db1"))
    async with open_agent(ssh_config=sshd.ssh_config, allow="changes") as agent:
        await collect(agent.ask("change it"))
    assert block("team-note").text.strip() in provider_server.requests[1].text
    assert not (home / "changed").exists()


def test_an_alert_is_looked_into_and_nothing_is_changed(web, provider_server, home, monkeypatch):
    alerts = [{"labels": {"alertname": "DiskFull", "instance": "web2"}}]
    provider_server.front = lambda request: Raw(alerts) if request.path == "/api/v2/alerts" else None
    monkeypatch.setenv("ALERTMANAGER", provider_server.url)
    provider_server.configure(home, tables=web)
    provider_server.script(run("df -P /", "web2"), run(f"touch {home}/changed", "web2"), "It is the disk.")
    done = shell(block("alert").text)
    assert (done.returncode, "It is the disk." in done.stdout) == (3, True)
    assert "DiskFull" in provider_server.requests[0].prompt and "Mounted on" in provider_server.requests[1].results[0]
    assert not (home / "changed").exists()


def test_ci_runs_only_what_its_rule_allows_and_keeps_a_report(web, provider_server, home, tmp_path):
    (program := tmp_path / "clear-cache").write_text(f'#!/bin/sh\necho "ran $*" >> {tmp_path}/log\n')
    program.chmod(0o755)
    (folder := home.parent / "ci/getssh").mkdir(parents=True)
    entry = tomlkit.dumps({"providers": [provider_server.entry("anthropic", name="anthropic")]})
    (folder / "config.toml").write_text(block("ci-config").text.replace("/srv/app/bin", str(tmp_path)) + entry)
    provider_server.script(run(str(program), "web1"), run(f"{program} --all", "web1"), "Cleared.")
    assert shell(block("ci").text).returncode == 3
    assert (tmp_path / "log").read_text() == "ran \n"
    assert json.loads((home.parent / "events.jsonl").read_text().splitlines()[-1]) == {"type": "done"}
    assert "Cleared." in (home.parent / "report.md").read_text()


def write_config(home, name, provider, **keys):
    """The page's config, with one entry sent to loopback."""
    config = tomllib.loads(block(name).text) | {"provider": provider}
    [entry] = [entry for entry in config["providers"] if entry["name"] == provider]
    entry.pop("resource", None)  # it only makes the address
    entry |= keys
    (home / "config.toml").write_text(tomlkit.dumps(config | {"providers": [entry]}))
    return entry


def test_a_local_model(provider_server, home):
    def lines(*messages):
        events = [*({"message": it, "done": False} for it in messages), {"done": True, "done_reason": "stop"}]
        events[-1] |= {"prompt_eval_count": 4200, "eval_count": 40}
        return Raw("".join(json.dumps(event) + "\n" for event in events).encode())

    def gauges(*names):
        calls = [{"function": {"name": "read_gauge", "arguments": {"name": name}}} for name in names]
        return lines({"thinking": "Read them."}, {"tool_calls": calls})

    def ollama(request):
        if request.path != "/api/chat":
            return Raw({"models": [], "model_info": {"qwen3.context_length": 40_960}, "capabilities": ["tools"]})
        windows.append(request.body["options"]["num_ctx"])
        readings = [{"content": f"{it['content']} "} for it in request.body["messages"] if it["role"] == "tool"]
        return [gauges("alpha", "bravo"), gauges("charlie"), lines(*readings), lines({"content": "1"})][
            len(windows) - 1
        ]

    windows, provider_server.front = [], ollama
    write_config(home, "local-config", "ollama", base_url=f"{provider_server.url}/v1")
    assert play("local-probe") == [0]
    assert set(windows) == {32768}


@pytest.mark.parametrize("route", ["bedrock anthropic", "vertex anthropic", "azure responses"])
def test_a_company_cloud(cloud, home, printed, route):
    """In this process, where the fixture lets nothing but loopback be reached."""
    name = route.split()[0]
    cloud.configure(route)
    entry = write_config(home, "cloud-config", name, preset=name, base_url=cloud.server.url, sign_in=True)
    [(command, _)] = exchanges(block("cloud-doctor").text)
    report = printed(*shlex.split(command.replace("bedrock", name))[1:])
    shown = {name: "bedrock", entry["model"]: "eu.anthropic.claude-opus-5-5"}
    shows("cloud-doctor", f"$ {command}\n{report}", shown)
    assert name in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
