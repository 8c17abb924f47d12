"""What real models and their servers do, through the whole agent."""

import json

import pytest

from getssh.steps.events import Notice
from getssh.steps.frontend import Deny
from sessions.records import Failure, Result
from tests.lab.driver import ScriptedUser, collect, getssh, open_agent
from tests.lab.provider_server import Call, Raw, call, run
from tests.providers.streams import DONE, chunk, fragment, sse


@pytest.fixture
def server(provider_server, home):
    provider_server.configure(home)
    return provider_server


def statuses(events):
    return [result.status for result in events.of(Result)]


async def test_a_listed_window_bounds_the_first_step(server):
    server.listing, server.window = Raw({"data": [{"id": "lab-model", "max_model_len": 8192}]}), 8192
    server.script(run("seq 100000 200000"))
    async with open_agent(allow="reads", hosts="local") as agent:
        events = await collect(agent.ask("go"))
        await collect(agent.ask("thanks"))
    assert (events.of(Failure), server.overflows, len(server.listings)) == ([], 0, 1)
    assert len(server.requests[1].results[0]) < 5000


@pytest.mark.parametrize(("counts", "notices"), [((3500, 4090, 4010, 4080), 1), ((3500, 4100, 4700, 5300), 0)])
async def test_a_server_whose_count_stops_growing_is_said_to_drop_messages(server, counts, notices):
    for number, count in enumerate(counts):
        step = fragment(run(f"seq {number} 300").raw, "run", index=0, id=f"call_{number}")
        said = chunk(content="Done.") if count == counts[-1] else step
        server.script(Raw(sse(said, chunk("stop"), {"choices": [], "usage": {"prompt_tokens": count}}, DONE)))
    async with open_agent(allow="reads", hosts="local") as agent:
        told = [notice.text for notice in (await collect(agent.ask("NEVER restart postgres"))).of(Notice)]
    assert len(told) == notices and all("only 4,010 tokens" in text and "context_window" in text for text in told)


@pytest.mark.slow
def test_an_effort_that_only_the_server_lists_is_taken_and_any_other_is_bad_usage(server):
    server.listing = Raw({"data": [{"id": "lab-model", "reasoning": {"supported_efforts": ["high", "xhigh"]}}]})
    assert [getssh("run", "--effort", level, "go").returncode for level in ("xhigh", "max")] == [0, 2]
    assert [request.body["reasoning_effort"] for request in server.requests] == ["xhigh"]


async def test_a_token_that_expires_in_mid_turn_is_fetched_again_and_masked(provider_server, home, tmp_path):
    (token := tmp_path / "token").write_text(provider_server.key)
    provider_server.configure(home, "deepseek", api_key_command=f"cat {token}")

    def expire(request):
        provider_server.key = "the-second-token-77"
        token.write_text(provider_server.key)
        return run("true")

    provider_server.script(expire, run(f"cat {token}"))
    async with open_agent(allow="reads", hosts="local") as agent:
        events = await collect(agent.ask("go"))
    assert (events.of(Failure), events.of(Result)[1].hosts[0].output) == ([], "[masked:secret]")
    provider_server.rejections.pop()


async def test_a_reported_cost_counts_towards_the_spending_limit(server, home):
    server.configure(home, top="spending_limit = 0.5")
    server.script(Raw(sse(chunk("stop", content="Hi"), {"choices": [], "usage": {"cost": 0.75}}, DONE)))
    async with open_agent() as agent:
        await collect(agent.ask("one"))
        [failure] = (await collect(agent.ask("two"))).of(Failure)
    assert (failure.code, "$0.75" in failure.message) == ("limit", True)


@pytest.mark.parametrize(("command", "first"), [("touch /nowhere/a", "denied"), ("ls /nowhere", "failed")])
async def test_a_model_that_repeats_itself_is_told_so_and_then_stopped(server, command, first):
    server.otherwise = lambda request: call("run", hosts="local", command=command, why=f"Try {len(server.requests)}")
    async with open_agent(ScriptedUser(*[Deny()] * 9), allow="reads", hosts="local") as agent:
        events = await collect(agent.ask("go"))
        again = await collect(agent.ask("once more"))
    assert statuses(events) == statuses(again) == [first, first, "invalid", "invalid", "not_started"]
    assert "Do not repeat it" in server.requests[3].results[0]
    assert events[-1].code == "limit"


async def test_a_failing_check_may_be_repeated_after_each_attempt_to_mend_it(server):
    server.script(*[step for n in range(3) for step in (run("false"), run(f"echo {n}"))])
    async with open_agent(allow="reads", hosts="local") as agent:
        assert statuses(await collect(agent.ask("go"))) == ["failed", "ok"] * 3


async def test_arguments_inside_a_string_or_a_wrapper_are_taken(server):
    arguments = {"hosts": '["local"]', "command": "true", "why": "To see"}
    bent = [json.dumps(arguments), {"name": "run", "arguments": arguments}, {"parameters": json.dumps(arguments)}]
    server.script(*(Call("run", json.dumps(each)) for each in bent))
    async with open_agent(allow="reads", hosts="local") as agent:
        assert statuses(await collect(agent.ask("go"))) == ["ok"] * 3
