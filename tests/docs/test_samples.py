"""The reference's sample screens and output, made again by the real product."""

import json

import pytest

from tests.docs.manual import block, play, shows
from tests.lab.provider_server import Fail, Say, run

pytestmark = pytest.mark.slow


async def test_the_cards(open_app, web, provider_server, home):
    """None is approved."""
    provider_server.configure(home, tables=web)
    restart = run("systemctl restart nginx", "web2", "nginx still has the old config loaded.", sudo=True)
    drain = run("touch /run/drain", "web2", "Take it out of the pool first.")
    provider_server.script(
        restart, "Left alone.", Say(calls=[drain, run("./warm-up", "web2"), run("rm -r /srv/cache", "web2")])
    )
    async with open_app(hosts="web") as user:
        user.send("fix it")
        await user.question("restart")
        shows("card", user.screen)
        user.press("n")
        await user.finish("Left alone.")
        user.send("gently")
        await user.question("asks separately")
        shows("card-of-several", user.screen)


async def test_a_result_from_several_hosts(open_app, sshd, provider_server, home, tmp_path):
    for number in range(1, 7):
        (folder := tmp_path / str(number)).mkdir()
        if number != 5:
            workers = 2 if number == 3 else 8
            (folder / "app.conf").write_text(f"port 8080\nworkers {workers}\ntimeout 30\nlog_level info\ncache on\n")
        sshd.add(f"web{number}", env={"APP": folder})
    provider_server.configure(home)
    provider_server.script(run('cd "$APP" && cat app.conf', "web*"))
    async with open_app(hosts="web*", ssh_config=sshd.ssh_config, allow="changes") as user:
        user.send("compare them")
        await user.finish("Done.")
        shows("several-hosts", user.screen)


def test_check():
    assert play("check") == [0]


def shape(value):
    """The names in a JSON value, but for a call's arguments."""
    if isinstance(value, dict):
        return {name: shape(inner) for name, inner in value.items() if name != "arguments"}
    return [shape(inner) for inner in value] if isinstance(value, list) else None


def test_the_json_events_have_the_fields_that_are_shown(provider_server, home, printed):
    provider_server.configure(home)
    first = Say(thinking="Hm.", calls=[run("echo hi", background=True)])
    provider_server.script(Fail("rate_limit"), first)
    provider_server.otherwise = Fail("billing")
    real = printed("run", "--json", "--allow", "reads", "go", stdin="long\n" * 13_000)
    first_of_each = {event["type"]: shape(event) for event in map(json.loads, reversed(real.splitlines()))}
    assert {
        event["type"]: shape(event) for event in map(json.loads, block("events").text.splitlines())
    } == first_of_each
