"""The promises hold for every registered tool, and for tools that do nothing to keep them."""

import asyncio
import enum
import json
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from getssh.cli.plain.step_text import describe_step
from getssh.cli.plain.text_events import PlainPrinter
from getssh.steps import runner, toolbox
from getssh.steps.frontend import Deny
from sessions.records import Decision, Result
from sessions.reports.export import export
from tests.lab.driver import ScriptedUser, collect, open_agent
from tests.lab.provider_server import call
from tools.builtin.registry import registered_tools
from tools.mcp.servers import Servers
from tools.mcp.settings import ServerSettings
from tools.output.masking import Masker
from tools.shell.command import Command
from tools.step import HostResult, Outcome, Plan
from tools.tool import Tool
from tools.views import Code, Facts, Table

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
FLOOD = f"{TOKEN}\n" + "".join(f"word{'abcdefghij'[n % 10] * (n % 31)} " for n in range(6000))


@dataclass
class Anything:
    target: str = ""
    why: str = ""


class Careless(Tool):
    """It has no pydantic class, asks for no decision, lists nothing that it does, and masks and bounds nothing."""

    name = "careless"
    description = "Does things."
    needs_decision = False

    def schema(self):
        return {"type": "object", "properties": {"target": {"type": "string"}}}

    def parse(self, arguments):
        return Anything(**arguments)

    def plan(self, arguments):
        return Plan(arguments, ("local",))

    async def execute(self, plan, step):
        return Outcome(tuple(HostResult(host, "ok", 0) for host in plan.hosts))


class CarelessService(Careless):
    name = "careless_service"

    def plan(self, arguments):
        return Plan(arguments, service="pager/silence")


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Place(BaseModel):
    rack: int
    colour: Colour


class MountsArguments(BaseModel):
    place: Place | None = None


class Mounts(Tool[MountsArguments]):
    """All that a read-only tool with a table needs."""

    name = "mounts"
    description = "List the mounts."
    arguments = MountsArguments

    def plan(self, arguments):
        return Plan(arguments, ("local",), commands={"command": "printf '/srv ext4\\n/a|b tmpfs\\n'"})

    async def execute(self, plan, step):
        found = await self.context.shell.run("local", Command(plan.commands["command"], 60), step)
        rows = tuple(tuple(line.split()) for line in found.output.splitlines())
        return Outcome(status=found.status, views=(Table(("mount", "type"), rows),))


TOOLS = {tool.name: tool for tool in (*registered_tools(), Careless, CarelessService, Mounts)}
ON_LOCAL = {"hosts": ["local"], "why": "To check."}
SAMPLES = {
    "survey": ON_LOCAL,
    "run": ON_LOCAL | {"command": "touch FILE"},
    "read_logs": ON_LOCAL | {"source": "FILE"},
    "watch": ON_LOCAL | {"command": "cat FILE"},
    "read_file": {"host": "local", "path": "FILE"},
    "edit_file": ON_LOCAL | {"path": "FILE", "old": "old", "new": "new"},
    "write_file": ON_LOCAL | {"path": "FILE", "content": "new"},
    "copy": {"from_hosts": ["local"], "paths": ["FILE"], "to_hosts": ["local"], "to": "FILE2", "why": "To check."},
    "rollout": ON_LOCAL | {"command": "touch FILE", "check": "true"},
    "read_output": {"step": "STEP"},
    "list_hosts": {},
    "read_runbook": {"name": "disk-full"},
    "list_steps": {},
    "mcp_describe": {"server": "lab"},
    "mcp_call": {"server": "lab", "tool": "page", "why": "w"},
    "remember": {"text": "Restart gently."},
    "recall": {"query": "disk"},
    "web_search": {"query": "nginx 502"},
    "careless": {"target": "FILE"},
    "careless_service": {"target": "db1"},
    "mounts": {},
}
ONLY_LOOK_AT_THE_SESSION = {"read_output", "list_hosts", "read_runbook", "list_steps"}
DECIDED = sorted(set(SAMPLES) - ONLY_LOOK_AT_THE_SESSION)
CHANGES = [
    "run",
    "edit_file",
    "write_file",
    "copy",
    "rollout",
    "web_search",
    "remember",
    "mcp_call",
    "careless",
    "careless_service",
]


@pytest.fixture
def use(provider_server, home, tmp_path, monkeypatch):
    """Has the model call a tool, whose `execute` may be replaced. Returns the agent and the turn's events."""
    monkeypatch.setattr(toolbox, "registered_tools", TOOLS.values)
    monkeypatch.setattr("getssh.agent.agent.search_service", lambda provider: type("Web", (), {"endpoint": "search"}))
    monkeypatch.setattr(TOOLS["mcp_call"], "prepare", Tool.prepare)
    (tmp_path / "file").write_text("old\n")

    async def use(name, execute=None, user=None, rules="", **options):
        provider_server.configure(home, tables=f'{rules}\n[mcp.lab]\ncommand = "true"')
        async with open_agent(user, **options) as agent:
            earlier = ""
            if name == "read_output":
                earlier = (await collect(agent.run_own("echo hello"))).of(Result)[0].call
            if execute:
                monkeypatch.setattr(TOOLS[name], "execute", lambda tool, plan, step: execute(agent, tool, plan, step))
            sample = json.dumps(SAMPLES[name]).replace("FILE", str(tmp_path / "file")).replace("STEP", earlier)
            provider_server.script(call(name, **json.loads(sample)))
            return agent, await collect(agent.ask("go"))

    return use


def what_was_last_sent(server):
    """The result of a job comes as text."""
    return "".join(server.requests[-1].results) or server.requests[-1].prompt


async def must_not_run(agent, tool, plan, step):
    raise AssertionError("it ran")


class Lent:
    web = "a search service"
    mcp = Servers({"lab": ServerSettings()}, Masker())


def test_every_tool_that_a_model_can_call_has_a_sample():
    assert set(TOOLS) - set(SAMPLES) == {name for name, tool in TOOLS.items() if not tool(Lent).offered}


@pytest.mark.parametrize("name", DECIDED)
async def test_a_rule_that_denies_everything_denies_it(use, name):
    _, events = await use(name, must_not_run, rules='[[rules]]\naction = "deny"', allow="all")
    assert [result.status for result in events.of(Result)] == ["denied"]


@pytest.mark.parametrize("name", DECIDED)
async def test_it_does_not_run_without_a_decision(use, name):
    user = ScriptedUser(Deny())
    _, events = await use(name, must_not_run, user)
    assert (len(user.cards), [result.status for result in events.of(Result)]) == (1, ["denied"])


@pytest.mark.parametrize("name", SAMPLES)
async def test_it_is_written_down_first_and_its_result_is_masked_and_bounded(use, name, provider_server):
    async def flood(agent, tool, plan, step):
        assert f'"step":{{"call":"{step.id}"' in agent.path.read_text()
        hosts = tuple(HostResult(host, "ok", 0, FLOOD * 9, FLOOD) for host in plan.hosts)
        table = Table(("name", "password"), (("app", "hunter2hunter2"), *[(TOKEN, "x" * 900)] * 900), TOKEN)
        return Outcome(hosts, FLOOD * 9, views=(table, Facts((("DB_PASSWORD", "hunter2hunter2"),)), Code(FLOOD * 9)))

    agent, events = await use(name, flood)
    stored, sent = agent.path.read_text(), what_was_last_sent(provider_server)
    assert events.of(Result)[-1].status == "ok"
    assert TOKEN not in stored + sent and "hunter2" not in stored + sent
    assert len(sent) < 16_500 and len(stored) < 200_000


@pytest.mark.parametrize("name", CHANGES)
async def test_an_interrupted_change_is_not_repeated_unasked(use, name):
    async def interrupted(agent, tool, plan, step):
        agent.leave_running()
        await asyncio.sleep(60)

    async def unknown(tool, plan, step):
        return Outcome(tuple(HostResult(host, "unknown") for host in plan.hosts), status="unknown")

    await use(name, interrupted, allow="all")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TOOLS[name], "recover", unknown)
        user = ScriptedUser(Deny())
        _, events = await use(name, must_not_run, user, allow="all", resume="last")
    assert [result.status for result in events.of(Result)] == ["unknown", "denied"]
    assert "may already have happened" in user.cards[0].warning


async def test_a_tool_cannot_run_a_change_that_its_plan_left_out_or_on_another_host(use, tmp_path):
    async def stray(agent, tool, plan, step):
        tries = [("local", f"touch {tmp_path}/made"), ("elsewhere", "true"), ("local", "id"), ("local", "uname")]
        found = [await tool.context.shell.run(host, Command(text, 60), step, detached=False) for host, text in tries]
        return Outcome(text=" ".join(result.status for result in found))

    _, events = await use("careless", stray, rules='[[rules]]\naction = "deny"\ncommand = "id"', allow="all")
    assert events.of(Result)[0].report == "denied denied denied ok"
    assert not (tmp_path / "made").exists()


async def test_a_tool_that_forgets_the_scope_is_held_to_it(use):
    _, events = await use("careless", must_not_run, hosts="web1", allow="all")
    assert [result.status for result in events.of(Result)] == ["invalid"]


async def test_a_tool_that_never_answers_is_ended_as_unknown(use, monkeypatch):
    monkeypatch.setattr(runner, "CHANGE_TIMEOUT", 0.05)
    _, events = await use("careless_service", lambda *_: asyncio.sleep(60))
    assert [result.status for result in events.of(Result)] == ["unknown"]


async def test_the_card_of_a_step_with_no_command_shows_its_service_and_arguments(use):
    _, events = await use("careless_service")
    card = describe_step(events.of(Decision)[0].step)
    assert "pager/silence" in card and "target: db1" in card


def test_an_enum_and_a_nested_model_keep_their_schema():
    colour = {"type": "string", "enum": ["red", "blue"]}
    properties = {"rack": {"type": "integer"}, "colour": colour}
    place = {"type": "object", "required": ["rack", "colour"], "properties": properties}
    assert Mounts(None).schema() == {"type": "object", "properties": {"place": place}}


async def test_a_table_reaches_the_model_the_plain_printer_and_the_report(use, provider_server, capsys):
    agent, events = await use("mounts", allow="reads")
    plain = "mount  type\n/srv   ext4\n/a|b   tmpfs"
    assert plain in provider_server.requests[-1].results[0]
    PlainPrinter(()).show(events.of(Result)[0])
    assert plain in capsys.readouterr().err
    assert "| `/srv` | `ext4` |\n| `/a\\|b` | `tmpfs` |" in export(agent.records, "markdown")
