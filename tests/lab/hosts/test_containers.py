"""Containers and pods as hosts, against real Docker, Podman and a real kubelet."""

import asyncio
import hashlib
import random
import subprocess
import time

import pytest

from sessions.records import Result
from tests.docs.manual import shows
from tests.lab.driver import ScriptedUser, collect, getssh, of_type, open_agent
from tests.lab.hosts import runtimes
from tests.lab.hosts.lab import Lab
from tests.lab.programs import GETSSH
from tests.lab.provider_server import Say, call

pytestmark = pytest.mark.timeout(1200)

GATED = "touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.1; done; echo once >> /tmp/ran; echo over; exit 7"


class Site:
    """A booted host with one runtime. What it does to containers goes round getssh."""

    def __init__(self, lab, runtime):
        self.lab, self.runtime, self.is_kube = lab, runtime, runtime == "kube"
        boot = {"docker": runtimes.boot_docker, "podman": runtimes.boot_podman, "kube": runtimes.boot_kubernetes}
        self.host = boot[runtime](lab, "box", "10.0.0.11")
        self.config = lab.ssh_config("admin")
        self.folder = "box/kube/default" if self.is_kube else f"box/{runtime}"
        self.api = f"{self.folder}/api"
        self.start("api")
        self.start("bare", "bare", "/tail -f /log")

    def start(self, name, image="busybox", command="sleep inf", options=""):
        if self.is_kube:
            self.host.run(f"kubectl run {name} --image lab.test/{image}:1 --command -- {command}")
            self.host.run(f"kubectl wait --for condition=Ready pod/{name} --timeout 120s")
        else:
            self.host.run(f"{self.runtime} run -d --name {name} {options} {image} {command}")

    def remove(self, name):
        self.host.run(f"kubectl delete pod {name} --grace-period 1" if self.is_kube else f"{self.runtime} rm -f {name}")

    def inside(self, script, name="api"):
        enter = f"kubectl exec -i {name} --" if self.is_kube else f"{self.runtime} exec -i {name}"
        return self.host.run(f"{enter} sh -e", script.encode())

    def wait_for(self, path, name="api"):
        self.inside(f"for _ in $(seq 600); do [ ! -e {path} ] || exit 0; sleep 0.1; done; exit 1", name)

    def exec(self, command, *options, on=None, **more):
        done = getssh("exec", "-F", self.config, "-H", on or self.api, "--json", *options, "--", command, **more)
        return of_type(done.events, "result")[0]["hosts"]

    def kill_getssh_in(self, command, name="api"):
        arguments = [GETSSH, "exec", "-F", self.config, "-H", f"{self.folder}/{name}", "--", command]
        with subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
            self.wait_for("/tmp/begun", name)
            process.kill()

    def agent(self, user=None, hosts=None, **options):
        return open_agent(user, ssh_config=self.config, hosts=hosts or f"{self.folder}/*", **options)


@pytest.fixture(scope="module", params=["docker", "podman", "kube"])
def booted(request):
    with Lab() as lab:
        yield Site(lab, request.param)


@pytest.fixture
def site(booted):
    booted.inside("rm -rf /tmp/*")
    return booted


@pytest.fixture
def server(provider_server, home):
    provider_server.configure(home)
    return provider_server


async def recovered(home):
    [journal] = home.rglob("*.jsonl")
    async with open_agent(resume=journal.stem) as agent:
        await collect(agent.recover())
        [result] = [record for record in agent.records if isinstance(record, Result)]
    return result.hosts[0]


def only(site, *names):
    if site.runtime not in names:
        pytest.skip(f"only for {' and '.join(names)}")


@pytest.mark.parametrize("first", ["true", "touch /tmp/change"])
def test_output_and_exit_status_are_the_commands_own(site, first):
    [result] = site.exec(f"{first}; cat /etc/group; ls /no/such 2>/dev/null || exit 125")
    assert (result["status"], result["exit"], result["output"]) == ("failed", 125, "root:x:0:\napp:x:1000:\n")


@pytest.mark.parametrize(
    "command", ["(sleep 4321 &); tail -f /etc/passwd", "(sleep 4321 &); sleep 4321; touch /tmp/late"]
)
def test_a_timeout_leaves_no_process(site, command):
    [result] = site.exec(command, "--timeout", "2")
    assert (result["status"], "its processes were ended" in result["note"]) == ("timeout", True)
    assert not site.host.run("ps -eo args | grep -E '^(sleep 4321|tail -f /etc/passwd)' || true")
    assert site.inside("ls /tmp") == ""


def test_a_timeout_leaves_none_without_awk_either_but_cannot_prove_it(site):
    site.start("lean", "lean", options="--stop-signal KILL")
    try:
        for command, status in (("sleep 4322 | cat", "timeout"), ("sleep 4322; touch /late", "unknown")):
            assert site.exec(command, "--timeout", "1", on=f"{site.folder}/lean")[0]["status"] == status
            assert not site.host.run("pgrep -fx 'sleep 4322' || true")
    finally:
        site.remove("lean")


def test_a_read_ends_when_getssh_is_killed(site):
    arguments = [GETSSH, "exec", "-F", site.config, "-H", site.api, "--", "tail -f /etc/group"]
    until = "for _ in {1..300}; do %s pgrep -fx 'tail -f /etc/group' && exit; sleep 0.1; done; exit 1"
    with subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        site.host.run(until % "")
        process.kill()
    site.host.run(until % "!")


async def test_a_change_that_getssh_was_killed_in_comes_back_with_its_true_outcome_once(site, home):
    site.kill_getssh_in(GATED)
    site.inside("touch /tmp/go")
    result = await recovered(home)
    assert (result.status, result.exit, result.output) == ("failed", 7, "over\n")
    assert site.inside("cat /tmp/ran") == "once\n"


async def test_a_change_in_a_container_that_has_been_replaced_is_unknown(site, home):
    site.start("brief", options="--stop-signal KILL")
    site.kill_getssh_in(GATED, "brief")
    site.remove("brief")
    site.start("brief", options="--stop-signal KILL")
    result = await recovered(home)
    site.remove("brief")
    assert (result.status, "has been replaced" in result.note) == ("unknown", True)


async def test_a_change_in_a_container_that_has_restarted_is_unknown_at_once(site, home):
    only(site, "docker", "podman")
    site.kill_getssh_in(GATED)
    site.host.run(f"{site.runtime} restart -t 0 api")
    site.inside("for _ in $(seq 80); do sleep 60 >/dev/null 2>&1 & done")  # one of them has the job's process ID
    result = await asyncio.wait_for(recovered(home), 45)
    assert (result.status, "rebooted" in result.note) == ("unknown", True)


def test_any_bytes_are_copied_in_and_out(site, tmp_path):
    data = random.Random(0).randbytes(3 << 20) + b"\x10\x11 <getssh-"  # the runtimes' keys for detaching
    (tmp_path / "sent").write_bytes(data)
    for ends in ((tmp_path / "sent", f"{site.api}:/tmp/blob"), (f"{site.api}:/tmp/blob", tmp_path / "back")):
        done = getssh("cp", "-F", site.config, *ends)
        assert done.returncode == 0, done.stdout + done.stderr
    assert site.inside("sha256sum /tmp/blob").split()[0] == hashlib.sha256(data).hexdigest()
    assert (tmp_path / "back").read_bytes() == data


async def test_an_edit_is_checked_reverted_and_undone(site, server):
    site.inside("echo 'port = 80' > /tmp/conf")
    edit = {"hosts": [site.api], "path": "/tmp/conf", "why": "w"}
    server.script(
        Say(
            calls=[
                call("write_file", content="port = 81\n", reload="grep -q 82 /tmp/conf || grep -q 80 /tmp/conf", **edit)
            ]
        ),
        Say(calls=[call("write_file", content="port = 82\n", check="grep -q 82 /tmp/conf", **edit)]),
    )
    async with site.agent() as agent:
        assert [result.status for result in (await collect(agent.ask("go"))).of(Result)] == ["reverted", "ok"]
        assert site.inside("cat /tmp/conf") == "port = 82\n"
        await collect(agent.undo())
    assert site.inside("cat /tmp/conf") == "port = 80\n"


def test_a_glob_finds_them_all_and_an_image_with_no_shell_says_so(site):
    results = {it["host"]: it for it in site.exec("id -u", on=f"{site.folder}/*")}
    assert {host: it["status"] for host, it in results.items()} == {
        site.api: "ok",
        f"{site.folder}/bare": "unreachable",
    }
    assert "has no shell" in results[f"{site.folder}/bare"]["note"]
    logs = getssh("logs", "-F", site.config, "-H", f"{site.folder}/bare", "journal")
    assert (logs.returncode, "listening on :8080" in logs.stdout) == (0, True)


def test_the_survey_looks_inside(site):
    done = getssh("survey", "-F", site.config, "-H", site.api, "--json")
    assert done.returncode in (0, 5), done.stderr
    assert "everything" not in [entry["what"] for entry in done.events[0]["unchecked"]]


def test_a_shell_is_a_terminal_inside(site, tmux, server):
    tmux.start("-F", site.config, "-H", site.api)
    tmux.send("/shell")
    tmux.wait_for("getssh: shell on")
    tmux.send("tty; tail -1 /etc/group; exit")
    tmux.wait_for("Show the model this recording?")
    assert "/dev/pts/" in tmux.screen() and "app:x:1000:" in tmux.screen()


def test_sudo_makes_root_in_a_container_whose_user_is_not(site):
    only(site, "docker", "podman")
    site.start("meek", options="--user app --read-only --stop-signal KILL")
    users = [site.exec("id -un", *flags, on=f"{site.folder}/meek")[0]["output"] for flags in ([], ["--sudo"])]
    site.remove("meek")
    assert users == ["app\n", "root\n"]


@pytest.mark.parametrize(("sudoers", "asked"), [("ALL", 1), ("/usr/bin/{}", 1), ("NOPASSWD: /usr/bin/{}", 0)])
async def test_the_runtime_gets_sudo_as_sudoers_allows_it(site, server, sudoers, asked):
    only(site, "docker", "podman")
    line = sudoers.format(site.runtime)
    site.host.run(f"echo ops:Sesame-1234 | chpasswd; echo 'ops ALL=(root) {line}' > /etc/sudoers.d/ops")
    user = ScriptedUser()
    user.secrets = ["Sesame-1234"]
    server.script(Say(calls=[call("run", hosts=[site.api], command="touch /tmp/new; id -u", why="w")]))
    async with open_agent(user, ssh_config=site.lab.ssh_config("ops"), hosts="box") as agent:
        [result] = (await collect(agent.ask("go"))).of(Result)
    assert (result.status, result.hosts[0].output, 1 - len(user.secrets)) == ("ok", "0\n", asked)
    assert f"Through sudo {site.runtime} exec on box" in user.cards[0].step.details


async def test_a_session_keeps_to_the_context_that_it_began_in(site, server, home):
    only(site, "kube")
    server.configure(home, tables=f'[hosts."{site.api}/api"]\nproduction = true')
    use = "su admin -c 'kubectl config use-context {}'"
    step = Say(calls=[call("run", hosts=[site.api], command="touch /tmp/new", why="w")])
    server.script(step, "Done.", step)
    async with site.agent(user := ScriptedUser()) as agent:
        await collect(agent.ask("go"))
    site.host.run(use.format("other"))
    try:
        async with open_agent(user, resume=agent.session_id) as agent:
            [result] = (await collect(agent.ask("again"))).of(Result)
    finally:
        site.host.run(use.format("lab"))
    shows("containers-context", user.cards[0].step.details[0])
    way = "Through kubectl exec on box, in the context lab"
    assert [card.step.details[0] for card in user.cards] == [way, f"{way} (not kubectl's current one, other)"]
    assert (result.status, user.cards[0].step.production) == ("ok", (site.api,))


def test_a_pod_that_keeps_crashing_is_in_a_glob_and_its_log_can_be_read(site):
    only(site, "kube")
    site.host.run("kubectl run crash --image lab.test/busybox:1 -- sh -c 'echo FATAL: no database; exit 1'")
    try:
        while "CrashLoopBackOff" not in site.host.run("kubectl get pod crash"):
            time.sleep(1)
        [result] = site.exec("true", on=f"{site.folder}/cr*")
        assert (result["status"], "It is not running" in result["note"]) == ("unreachable", True)
        assert "FATAL: no database" in getssh("logs", "-F", site.config, "-H", f"{site.folder}/cr*", "journal").stdout
    finally:
        site.remove("crash")
