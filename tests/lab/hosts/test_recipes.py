"""The recipes of docs/recipes.md that need systemd, apt and sudo, run as the page has them."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.docs.manual import block, play, shell, shows
from tests.docs.scripts import UPGRADE
from tests.getssh.tui import conftest as app
from tests.lab.driver import ScriptedUser, collect, open_agent
from tests.lab.hosts.image import server_image
from tests.lab.hosts.lab import Lab
from tests.lab.hosts.runtimes import boot_docker
from tests.lab.programs import GETSSH
from tests.lab.provider_server import call, run
from tests.lab.sshd import wait_until

pytestmark = pytest.mark.timeout(900)
open_app = app.open_app

PENDING_UPGRADE = r"""
mkdir -p /srv/packages/shop/DEBIAN; cd /srv/packages
build() {
    printf 'Package: shop\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: x\n' $1 > shop/DEBIAN/control
    dpkg-deb --build shop shop.deb
}
build 1; dpkg -i shop.deb; build 2
{ cat shop/DEBIAN/control; echo Filename: ./shop.deb; stat -c 'Size: %s' shop.deb
  echo "SHA256: $(sha256sum < shop.deb | cut -c -64)"; } > Packages
rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/packages ./' > /etc/apt/sources.list
"""
NEW_PAIR = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -set_serial 1 -keyout site.key -out site.crt -days"
TLS_SITE = "server { listen 443 ssl; ssl_certificate tls/site.crt; ssl_certificate_key tls/site.key; }"
ROTATE = call(
    "copy",
    from_hosts=["local"],
    paths=["~/renewed/site.crt", "~/renewed/site.key"],
    to_hosts=["web"],
    to="/etc/nginx/tls/",
    sudo=True,
    validate="nginx -t",
    reload="systemctl reload nginx",
    check="openssl s_client -connect localhost:443 | openssl x509 -checkend 2592000",
    why="Install the renewed certificate.",
)


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        for number in (1, 2, 3):
            lab.boot(f"web{number}", f"10.0.0.1{number}", server_image("nginx"))
        for host in lab.hosts.values():
            host.wait_until_booted()
        yield lab


@pytest.fixture
def hosts(lab, provider_server, home):
    (home.parent / ".ssh").mkdir()
    (home.parent / ".ssh/config").symlink_to(lab.ssh_config("admin"))
    provider_server.configure(home, tables=block("fleet").text)
    return list(lab.hosts.values())


def test_cron_prints_nothing_until_something_is_wrong(hosts):
    (folder := Path(os.environ["HOME"], ".local/bin")).mkdir(parents=True)
    (folder / "getssh").symlink_to(GETSSH)
    command = block("cron").text.split(maxsplit=5)[5]
    assert "%" not in command  # cron would read it as a line break
    as_cron = {name: os.environ[name] for name in ("HOME", "GETSSH_HOME")} | {"PATH": "/usr/bin:/bin"}
    assert shell(command, env=as_cron).stdout == ""
    hosts[1].run("sed -i '1s/^/;/' /etc/nginx/nginx.conf; systemctl restart nginx || true")
    mail = shell(command, env=as_cron).stdout
    hosts[1].run("sed -i '1s/^;//' /etc/nginx/nginx.conf; systemctl restart nginx")
    assert "web2" in mail and "nginx.conf" in mail


async def test_patching_stops_at_a_sick_host_and_goes_on_once_it_is_well(hosts, provider_server, home):
    def versions():
        return [host.run("dpkg-query -Wf '${Version}' shop") for host in hosts]

    for host in hosts:
        host.run(PENDING_UPGRADE)
    looked = shell(block("patch-look").text)
    assert (looked.returncode, looked.stdout.count("[upgradable from: 1]")) == (0, 1)

    hosts[0].run("systemctl stop nginx")
    provider_server.script(call("rollout", **UPGRADE.arguments, wait=3))
    async with open_agent(user := ScriptedUser(), hosts="web") as agent:
        await collect(agent.ask("Upgrade the packages."))
        assert versions() == ["2", "1", "1"]
        hosts[0].run("systemctl start nginx")
        await collect(agent.continue_rollout())
    assert (versions(), len(user.cards)) == (["2", "2", "2"], 2)
    assert shell(block("patch-export").text).returncode == 0
    assert UPGRADE.arguments["command"] in (home.parent / "patch.yml").read_text()


async def test_a_certificate_is_rotated_taken_back_and_rotated_by_hand(hosts, provider_server, home, open_app):
    def served():
        [expiry] = [line for line in shell(block("certificate-look").text).stdout.splitlines() if "notAfter" in line]
        return expiry

    hosts[0].run(f"mkdir /etc/nginx/tls; cd /etc/nginx/tls; {NEW_PAIR} 5")
    old_pair = hosts[0].run("tar -C /etc/nginx -c tls | base64").encode()
    for host in hosts:
        host.run(f"cd /etc/nginx; base64 -d | tar -x; echo '{TLS_SITE}' > conf.d/tls.conf", old_pair)
        host.run("systemctl restart nginx")
    (renewed := home.parent / "renewed").mkdir()
    subprocess.run([*NEW_PAIR.split(), "90"], cwd=renewed, check=True, capture_output=True)
    old, new = served(), shell("openssl x509 -noout -enddate -in renewed/site.crt").stdout.strip()

    provider_server.script(ROTATE)
    async with open_app(size=(80, 40), hosts="web") as user:
        user.send("Install the certificate.")
        await user.question("nginx -t")
        shows("certificate-card", user.screen)
        user.press("y")
        await user.finish("Done.")
    assert served() == new != old
    assert (renewed / "site.key").read_text().splitlines()[1] not in provider_server.requests[-1].text
    async with open_agent(resume="last") as agent:
        await collect(agent.undo())
    assert served() == old

    assert shell(block("certificate-by-hand").text).returncode == 0
    wait_until(lambda: served() == new)


async def test_looking_inside_containers(provider_server, home):
    provider_server.configure(home, tables=block("fleet").text)
    app = "mkdir /app; echo 4.2 > /app/VERSION; echo 'db: db1' > /app/config.yml; echo ERROR no database; sleep inf"
    with Lab() as lab:
        host = boot_docker(lab, "web1", "10.0.0.11")
        host.run(f'for name in worker api; do docker run -d --init --name $name busybox sh -c "{app}"; done')
        (home.parent / ".ssh").mkdir()
        (home.parent / ".ssh/config").symlink_to(lab.ssh_config("admin"))
        assert play("containers-recipe-list") == [0]
        looked = shell(block("containers-recipe-look").text)
        assert (looked.returncode, "ERROR no database" in looked.stdout, looked.stdout.count("\n4.2\n")) == (0, True, 1)
        assert (home.parent / "config.yml").read_text() == "db: db1\n"

        provider_server.script(run("cat /app/config.yml", "web1/docker/api"))
        async with open_agent(user := ScriptedUser(), hosts="web1") as agent:
            await collect(agent.ask("Why?"))
    [card] = user.cards
    assert card.step.hosts == ("web1/docker/api",) and "sudo" in " ".join(card.step.details)
    assert "db: db1" in provider_server.requests[-1].results[0]
