"""Anthropic leaves a web search for its next reply, and refuses a request that says anything new before then."""

import asyncio

import pytest

from sessions.records import Failure, Repair
from tests.lab.driver import collect, gated, open_agent
from tests.lab.provider_server import Fail, Say, run
from tests.lab.shell import until

pytestmark = pytest.mark.slow
either_way = pytest.mark.parametrize("calls", [[], [run("uname")]], ids=["paused", "beside a call"])


@pytest.fixture
def server(provider_server, home):
    provider_server.configure(home, "anthropic", web_search=True)
    provider_server.otherwise = Say("Done.", thinking="That is all.")
    return provider_server


async def goes_on_after_a_restart():
    async with open_agent(resume="last") as agent:
        await collect(agent.ask("and now?"))
        return not any(isinstance(record, Repair) for record in agent.records) and agent.records[-1].reply.complete


@either_way
async def test_an_undisturbed_search_runs_in_the_next_reply(server, calls):
    server.script(Say(thinking="Look it up.", calls=calls, search="ENOSPC"), Say(thinking="More.", search="inodes"))
    async with open_agent() as agent:
        assert not (await collect(agent.ask("why?"))).of(Failure)
    assert await goes_on_after_a_restart()
    assert [len(request.open_searches) for request in server.requests] == [0, 1, 1, 0]
    assert "not run" not in server.requests[-1].text


@either_way
async def test_a_message_goes_at_once_and_the_search_is_told_as_not_run(server, calls):
    server.script(Say(thinking="Look it up.", calls=calls, search="ENOSPC", hold="finish"))
    async with open_agent() as agent:
        turn = asyncio.create_task(collect(agent.ask("why?")))
        await until(server.holding.is_set)
        agent.steer("leave db1 alone")
        server.release()
        assert not (await turn).of(Failure)
    assert server.requests[1].prompt.endswith("leave db1 alone")
    assert all(words in server.requests[1].turns[1].text for words in ("ENOSPC", "not run"))
    assert await goes_on_after_a_restart()


async def test_a_job_may_end_during_a_paused_reply(server, tmp_path):
    server.script(run(gated(tmp_path), background=True), Say(thinking="Meanwhile.", search="ENOSPC", hold="finish"))
    async with open_agent() as agent:
        turn = asyncio.create_task(collect(agent.ask("why?")))
        await until(server.holding.is_set)
        (tmp_path / "go").touch()
        await until(lambda: agent.history.job_has_ended)
        server.release()
        assert not (await turn).of(Failure)
    assert "go-ended" in server.requests[2].prompt


@either_way
async def test_a_turn_that_failed_before_its_search_takes_a_new_message(server, calls):
    server.script(Say(thinking="Look it up.", calls=calls, search="ENOSPC"), Fail("billing"))
    async with open_agent() as agent:
        assert (await collect(agent.ask("why?")))[-1].code == "billing"
    assert await goes_on_after_a_restart()
