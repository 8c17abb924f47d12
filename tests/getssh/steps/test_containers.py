"""A step's way into a container, through a stand-in runtime."""

import pytest

from getssh.steps.frontend import Approve, Deny
from sessions.records import Result
from tests.docs.manual import play
from tests.lab.driver import ScriptedUser, collect, getssh, of_type, open_agent
from tests.lab.provider_server import Say, call, run
from tests.lab.runtime import StandInDocker
from tools.connections.base import Unreachable
from tools.connections.container import ContainerProcess, Entrance
from tools.connections.local import Child
from tools.hosts.containers import Container
from tools.shell.containers.listings import read_listing

API = "local/docker/api"


@pytest.fixture(autouse=True)
def docker(tmp_path, monkeypatch):
    return StandInDocker(tmp_path, monkeypatch, "api", "db")


@pytest.fixture
def server(provider_server, home):
    provider_server.configure(home)
    return provider_server


async def turn(user, **options):
    async with open_agent(user, **options) as agent:
        return (await collect(agent.ask("go"))).of(Result)


async def test_the_card_names_what_a_glob_stands_for_and_the_journal_who_they_were(server, docker, home):
    (home / "notes").mkdir()
    (home / "notes/local.md").write_text("Mind the cache.")
    server.script(*(run("echo $INSIDE; touch /dev/null; exit 3", hosts="local/docker/*") for _ in range(2)))
    held, result = await turn(user := ScriptedUser(), hosts="local")
    assert "Mind the cache." in held.report + held.briefing
    step = user.cards[0].step
    assert step.containers == {f"local/docker/{name}": {"id": docker.ids[name]} for name in ("api", "db")}
    assert step.details == ("Through docker exec on local", "Notes on local: Mind the cache.")
    assert [(host.exit, host.output) for host in result.hosts] == [(3, "api\n"), (3, "db\n")]


async def test_what_was_approved_for_one_container_is_asked_again_for_its_successor(server, docker, tmp_path):
    async def replace_and_approve(question):
        docker.replace("api")
        return Approve()

    server.script(run(f"touch {tmp_path}/ran", hosts=API))
    [result] = await turn(user := ScriptedUser(replace_and_approve, Deny()))
    assert (result.status, (tmp_path / "ran").exists()) == ("denied", False)
    assert [card.step.containers[API]["id"] == docker.ids["api"] for card in user.cards] == [False, True]


async def test_a_denied_step_does_not_even_look(server, docker, home):
    server.configure(home, tables='[[rules]]\naction = "deny"\ncommand = "docker *"')
    server.script(run("id", hosts="local/docker/*"))
    assert ([result.status for result in await turn(ScriptedUser())], docker.calls) == (["denied"], [])


async def test_listing_is_a_read_on_the_host_unless_the_user_chose_the_glob(server, docker):
    listing = call("list_hosts", pattern="local/docker/*")
    server.script(listing, "Done.", listing, "Done.", listing)
    await turn(ScriptedUser(Deny()), hosts="local")
    assert not docker.calls
    for chosen, cards in (("local", [(("local",), "read")]), ("local/docker/*", [])):
        [result] = await turn(user := ScriptedUser(), hosts=chosen)
        assert [(card.step.hosts, card.step.risk) for card in user.cards] == cards
        assert (result.status, "local/docker/api,local/docker/db" in result.report) == ("ok", True)


async def test_a_rollout_goes_through_a_glob_in_batches(server):
    server.script(Say(calls=[call("rollout", hosts=["local/docker/*"], command="echo $INSIDE", check="true", why="w")]))
    [result] = await turn(user := ScriptedUser())
    assert (user.cards[0].step.batches, result.status) == (((API,), ("local/docker/db",)), "ok")


def test_the_app_completes_a_name_and_then_lists_the_container_among_its_hosts(server, tmux):
    tmux.start("-H", "local")
    tmux.type("!@local/docker/")
    tmux.wait_for("!@local/docker/db")
    tmux.press("Down", "Tab")
    tmux.send("echo in-$INSIDE")
    tmux.wait_for("in-db")
    tmux.send("/hosts")
    assert "local/docker/db" in tmux.wait_for("2 hosts")


def test_the_manuals_listing():
    assert play("containers-listed") == [0]


def test_exec_says_why_for_each_that_it_cannot_enter_and_gives_input_to_the_rest(docker):
    hosts = f"local/docker/AP*,local/docker/old,local/docker/{docker.ids['db'][:12]}"
    done = getssh("exec", "-H", hosts, "--json", "--stdin", "--", "cat", stdin=b"given")
    api, old, by_id = of_type(done.events, "result")[0]["hosts"]
    assert (api["host"], api["output"]) == (API, "given")
    assert "not running: Exited (1)" in old["note"]
    assert "no container of that name" in by_id["note"]  # or an ID would get round a rule that names it


@pytest.mark.parametrize(
    ("hosts", "said"),
    [("local/docker/x*", "No running container matches"), ("local/docker/*,!local/docker/bd", "leaves out no running")],
)
def test_a_glob_that_goes_wrong_runs_nothing(docker, hosts, said):
    done = getssh("exec", "-H", hosts, "--", "id")
    assert (done.returncode != 0, said in done.stdout + done.stderr, docker.calls) == (True, True, ["ps"])


@pytest.mark.parametrize("merged", ["", " 2>&1"])
@pytest.mark.parametrize(("line", "status"), [("exit 5", 5), ("kill -s KILL $PPID", None)])
async def test_only_the_shells_own_word_is_an_exit_status_however_the_bytes_arrive(docker, merged, line, status):
    async def on_host(command_line, *sinks):
        by_the_byte = (lambda data, sink=sink: [sink(bytes([byte])) for byte in data] for sink in sinks)
        return Child(["sh", "-c", f"echo Welcome; ({command_line}){merged} | cat"], None, *by_the_byte)

    stdout, stderr = bytearray(), bytearray()
    entrance = Entrance(Container("local", ("docker", "api")), docker.ids["api"])
    process = ContainerProcess(entrance, stdout.extend, stderr.extend)
    await process.start(on_host, f"printf 'a<'; printf '<getssh-' >&2; {line}", "", None)
    assert await process.wait() == status
    assert bytes(stdout + stderr).replace(b"Killed\n", b"") == b"a<<getssh-"


@pytest.mark.parametrize("sudo", [False, True])
async def test_a_container_is_told_nothing_that_would_get_it_its_hosts_password(docker, sudo):
    written = []

    async def on_host(command_line, on_stdout, on_stderr):
        inside = command_line[command_line.index("docker exec") :]
        child = Child(["sleep", "0.1"], None, on_stdout, on_stderr)
        child.write = written.append
        on_stderr(" ".join(f"{word} {word}-password" for word in inside.split()).encode())
        return child

    entrance = Entrance(Container("local", ("docker", "api"), sudo), docker.ids["api"], password=lambda: "made-up")
    with pytest.raises(Unreachable, match="could not enter"):
        await ContainerProcess(entrance, print, print).start(on_host, "true", "", None)
    assert not written


def test_a_pod_stands_for_its_default_container_and_has_running_sidecars():
    row = "shop api-0 u1 app proxy,app proxy containerd://p1 logs containerd://l1 CrashLoopBackOff Running"
    found = {it.path[3]: (it.identity, it.trouble, it.is_default) for it in read_listing("kube", f"Hello\n{row}\n")}
    assert found == {
        "proxy": ("u1/p1", "", False),
        "logs": ("u1/l1", "", False),
        "app": ("u1/", "CrashLoopBackOff", True),
    }
