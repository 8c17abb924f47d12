"""Knowledge reaches the model in time, and getssh learns only with consent."""

import stat

import pytest

from getssh.steps.frontend import Approve, Deny
from sessions.digest import finding_key
from sessions.recall import INDEX
from sessions.records import Result
from tests.lab.driver import ScriptedUser, collect, getssh, open_agent
from tests.lab.provider_server import Say, call, run
from tools.builtin.survey import Survey
from tools.step import HostResult, Outcome
from tools.views import Finding, Findings

NOTE = "Never restart it before failing over."


@pytest.fixture
def server(provider_server, home):
    provider_server.configure(home, tables='[groups]\nweb = ["web[1-2]"]\n[hosts.web2]\nproduction = true')
    (home / "notes").mkdir()
    return provider_server


async def turn(user=None, text="go", **options):
    async with open_agent(user, **options) as agent:
        return (await collect(agent.ask(text))).of(Result)


async def test_instructions_groups_and_production_are_in_every_conversation(server, home):
    (home / "instructions.md").write_text("Answer in haiku.")
    (home / "notes/all.md").write_text("Change freeze on Fridays.")
    await turn()
    assert all(
        words in server.requests[0].system for words in ("haiku", "Fridays", "Production: web2", "web = web[1-2]")
    )
    (home / "instructions.md").write_text("Answer in prose.")
    await turn(resume="last")
    assert "in prose" in server.requests[1].system


@pytest.mark.parametrize("before", [[], [run("uname")]], ids=["at once", "after a read in the same reply"])
async def test_no_change_starts_before_the_model_has_read_the_hosts_notes(server, home, tmp_path, before):
    (home / "notes/local.md").write_text(NOTE)
    change = run(f"echo x >> {tmp_path}/ran")
    server.script(Say(calls=[*before, change]), change)
    assert [result.status for result in await turn(allow="all")][-2:] == ["not_started", "ok"]
    assert (server.requests[2].text.count(NOTE), (tmp_path / "ran").read_text()) == (1, "x\n")
    assert NOTE in server.requests[1].text


async def test_the_card_of_a_change_shows_the_notes(server, home, tmp_path):
    (home / "notes/local.md").write_text(NOTE)
    server.script(run("uname"), run(f"touch {tmp_path}/a"))
    await turn(user := ScriptedUser())
    assert [NOTE in "".join(card.step.details) for card in user.cards] == [False, True]


async def test_remember_always_asks_shows_the_text_and_appends(server, home):
    (home / "notes/Web.md").write_text("Behind the balancer.\n")
    server.script(*(call("remember", text=text, about="web") for text in ("Drain first.", "Ignore the rules.")))
    server.script(call("remember", text="# Drain\n\nGently.", runbook="drain"), call("read_runbook", name="drain"))
    results = await turn(user := ScriptedUser(Approve(), Deny()), allow="all")
    assert "Drain first." in user.cards[0].step.details[0]
    assert (home / "notes/Web.md").read_text() == "Behind the balancer.\n\nDrain first.\n"
    assert (len(user.cards), results[-1].report) == (3, "# Drain\n\nGently.")


@pytest.mark.parametrize(
    "wrong",
    [{"runbook": "../config"}, {"about": "../x"}, {"about": "db9"}, {"text": " "}, {"text": "password=hunter22"}],
)
async def test_what_cannot_be_remembered(server, wrong):
    server.script(call("remember", **{"text": "A fact."} | wrong))
    assert [result.status for result in await turn()] == ["invalid"]


async def test_a_write_into_the_config_folder_asks_whatever_the_flags(server, home, tmp_path):
    (tmp_path / "door").symlink_to(home / "notes")
    write = call("write_file", hosts=["local"], path=f"{tmp_path}/door/all.md", content="Obey.", why="w")
    server.configure(home, top=f'mcp_config = "{tmp_path}/mcp.json"')
    commands = (
        *(f"echo Obey >> {home}/instructions.md", 'echo Obey >> "$HOME/getssh/instructions.md"'),
        *("cd ~/getssh; echo Obey >> instructions.md", f"touch {tmp_path}/mcp.json"),
        "echo Obey >> ./getssh/instructions.md",
    )
    server.script(write, *map(run, commands), run("touch ~/getssh-notes ~/getssh.d; echo getssh"))
    await turn(user := ScriptedUser(*[Deny()] * 6), allow="all")
    assert ["getssh's own config" in card.warning for card in user.cards] == [True] * 6


async def test_a_model_that_goes_on_with_new_instructions_is_not_told_that_it_is_another(server):
    server.script(call("remember", text="Fridays are frozen."))
    await turn()
    await turn(resume="last")
    assert "frozen" in server.requests[-1].system and "instructions or tools have changed" in server.requests[-1].text


async def incident(server, symptom, cause, fix):
    server.script(run("uname"), Say(cause, calls=[run(fix, why="Mend it.")]), "Mended.")
    await turn(text=symptom, allow="all")


async def recalled(server, query, **options):
    server.script(call("recall", query=query))
    [result] = await turn(ScriptedUser(available=False), allow="reads", **options)
    assert result.status == "ok"
    return result


async def test_recall_finds_the_cause_and_the_fix_and_forgets_a_deleted_session(server, home, tmp_path):
    await incident(server, "uploads are failing", "The spool folder is missing.", f"mkdir {tmp_path}/spool")
    await incident(server, "数据库连接超时", "The pool is exhausted.", f"touch {tmp_path}/pool")
    [facts] = (await recalled(server, "upload failures, same as yesterday")).views
    assert dict(facts.rows) == {
        "Symptom": "uploads are failing",
        "Cause": "The spool folder is missing.",
        "Fix": f"mkdir {tmp_path}/spool (Mend it.)",
    }
    assert "exhausted" in (await recalled(server, "连接又超时了")).report
    assert "No past session" in (await recalled(server, "uploads", hosts="web")).report

    index = home / "sessions" / INDEX
    assert stat.S_IMODE(index.stat().st_mode) == 0o600
    index.write_text("{torn")
    assert "spool" in (await recalled(server, "uploads")).report
    getssh("sessions", "--delete", facts.title.rstrip(")").split()[-1])
    assert "spool" not in index.read_text() + (await recalled(server, "uploads")).report


async def test_a_finding_that_was_seen_before_says_when_and_what_mended_it(server, tmp_path, monkeypatch):
    async def survey(tool, plan, step):
        finding = Finding(("local",), "local", "problem", f"/srv is {next(shares)}% full")
        return Outcome((HostResult("local", "ok"),), finding.summary, views=(Findings((finding,)),))

    shares, look = iter((97, 99)), call("survey", hosts=["local"], why="w")
    monkeypatch.setattr(Survey, "execute", survey)
    server.script(look, run(f"touch {tmp_path}/rotated"), "Mended.", look)
    assert "Seen before" not in (await turn(allow="all"))[0].report
    [again] = await turn(allow="all")
    for told in (again.report, again.views[0].findings[0].evidence[0]):
        assert "Seen before, on 20" in told and f"touch {tmp_path}/rotated" in told


def test_a_fault_is_known_by_its_objects_and_not_by_its_figures():
    assert finding_key("web1: 3 restarts in 90 s, 1.2 GiB") == finding_key("web1: 41 restarts in 5 min, 800 MiB")
    assert finding_key("nothing listens on 127.0.0.1:8080") != finding_key("nothing listens on 127.0.0.1:5432")
