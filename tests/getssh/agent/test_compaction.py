import itertools

import pytest

from getssh.agent import summary
from getssh.steps.events import Notice
from sessions.records import Conversation, Failure, Marked, Postmortem, Prompt, Result, Spent
from tests.lab.driver import collect, open_agent
from tests.lab.provider_server import Fail, Raw, Say, call, run
from tests.sessions.incident import ORIGIN, save, step

GOAL = "Find out why the queue grows. Never restart the database."


def work_through(steps, summary="Notes: still looking."):
    """A model that takes these steps one by one, and summarises when it is given no tools."""
    remaining = iter(steps)
    return lambda request: next(remaining, "Done.") if request.tools else summary


def compactions(events):
    return [conversation for conversation in events.of(Conversation) if conversation.cause == "compaction"]


@pytest.mark.timeout(400)
@pytest.mark.long
async def test_500_steps_complete_on_an_8k_window(provider_server, home, tmp_path):
    provider_server.configure(home, context_window=8192, top="max_steps = 500")
    provider_server.window = 8192

    def numbered(n):
        """Half of the steps need no shell, which is what takes the time. They fill the window just as well."""
        if n % 2:
            return call("list_steps", search=f"seq {n // 10}")
        return run(f"touch {tmp_path}/{n}" if n % 10 == 0 else f"seq {n} {n + n % 7 * 120}")

    replies = (Say(calls=[numbered(n), numbered(n + 1)], piece=1000) for n in range(0, 500, 2))
    provider_server.otherwise = work_through(replies)
    async with open_agent(allow="changes", hosts="local") as agent:
        events = await collect(agent.ask(GOAL))
        last = compactions(events)[-1].opening
        provider_server.otherwise = work_through([call("list_steps", search=f"{tmp_path}/0")])
        looked_up = (await collect(agent.ask("what was the first change?"))).of(Result)[0].report
    assert ([result.status for result in events.of(Result)], events.of(Failure)) == (["ok"] * 500, [])
    assert (provider_server.overflows, len(list(tmp_path.iterdir()))) == (0, 50)
    assert all(kept in last for kept in (GOAL, f"{tmp_path}/480", "older changes", "still looking"))
    assert "1 of 1" in looked_up
    assert 30 < len(compactions(events)) < 150


@pytest.mark.parametrize("preset", [None, "anthropic"])
async def test_an_overflow_compacts_once_and_retries_once(provider_server, home, preset):
    """Here the window is smaller than getssh was told, and the latest step alone overflows it."""
    provider_server.configure(home, preset)
    provider_server.window = 8192
    flood = Say(thinking="Look.", calls=[run("seq 100000 200000")] * 3)
    provider_server.otherwise = work_through([flood])
    async with open_agent(allow="reads", hosts="local") as agent:
        events = await collect(agent.ask(GOAL))
        events += await collect(agent.ask("continue"))
    assert (len(compactions(events)), events.of(Failure)) == (1, [])
    assert GOAL in provider_server.requests[-1].text


async def test_an_overflow_that_compaction_cannot_mend_stops_and_explains(provider_server, home):
    provider_server.configure(home)
    provider_server.script(run("seq 5000"))
    provider_server.otherwise = Fail("overflow")
    async with open_agent(allow="reads") as agent:
        events = await collect(agent.ask(GOAL))
    assert (events[-1].code, len(compactions(events))) == ("context_overflow", 1)
    assert "context_window" in events[-1].message
    assert len([request for request in provider_server.requests if request.tools]) == 3


async def test_a_prompt_that_can_never_fit_is_refused_and_the_session_goes_on(provider_server, home):
    provider_server.configure(home, context_window=8192)
    async with open_agent() as agent:
        refused = await collect(agent.ask("word " * 10_000))
        piped = await collect(agent.ask("what broke?", piped="first\n" + "line\n" * 50_000 + "last"))
    assert refused[-1].code == "limit"
    assert "start and its end" in piped.of(Notice)[0].text
    assert all(word in provider_server.requests[0].text for word in ("first", "last", "left out"))


async def test_compact_on_request_survives_a_resume(provider_server, home):
    provider_server.configure(home)
    provider_server.script("Hello.", run("seq 3000"), "Seen.", "The queue is long.")
    async with open_agent(allow="reads") as agent:
        await collect(agent.ask("hello"))
        assert "too short" in (await collect(agent.compact())).of(Notice)[0].text
        await collect(agent.ask(GOAL))
        events = await collect(agent.compact())
    async with open_agent(resume="last") as agent:
        await collect(agent.ask("and?"))
    assert (compactions(events)[0].summary, len(events.of(Spent))) == ("The queue is long.", 1)
    [turn] = provider_server.requests[-1].turns
    assert "The queue is long." in turn.text
    assert turn.text.endswith("and?")


async def test_a_summary_that_fails_changes_nothing(provider_server, home):
    provider_server.configure(home)
    provider_server.script(run("seq 3000"), "Seen.", Fail("billing"))
    async with open_agent(allow="reads") as agent:
        await collect(agent.ask(GOAL))
        events = await collect(agent.compact())
    assert (events[-1].code, compactions(events)) == ("billing", [])


async def test_a_postmortem_is_drafted_from_the_record(provider_server, home):
    provider_server.configure(home)
    provider_server.script(run("echo queue=9000"), "Seen.", "## Cause\nThe queue.")
    async with open_agent(allow="reads") as agent:
        await collect(agent.ask(GOAL))
        events = await collect(agent.postmortem())
    assert events.of(Postmortem)[0].text == "## Cause\nThe queue."
    assert "queue=9000" in provider_server.requests[-1].text


@pytest.mark.parametrize(("unknowns", "all_named"), [(3, True), (25, True), (400, False)])
async def test_unknown_outcomes_never_fill_the_window(provider_server, home, unknowns, all_named):
    provider_server.configure(home, context_window=8192)
    provider_server.window = 8192
    records = [Conversation("old", ORIGIN, "", ()), Prompt(GOAL)]
    for n in range(unknowns):
        arguments = {"hosts": ["gone"], "command": f"migrate --shard {n:03}" + " --option value" * 30, "why": "w"}
        decision, result = step("run", {"gone": "unknown"}, arguments, own=True)
        records += [decision, Marked(result.call, "gone", "launch", {}), result]
    save(home, records)
    provider_server.otherwise = work_through([*[run("seq 2000")] * 4, call("list_steps", search="shard 000")])
    async with open_agent(resume="last", provider="lab", allow="reads", hosts="local") as agent:
        events = await collect(agent.ask("go on"))
    assert (events.of(Failure), provider_server.overflows) == ([], 0)
    assert "-> unknown" in events.of(Result)[-1].report
    for conversation in events.of(Conversation):
        listed = conversation.opening.partition("UNKNOWN")[2].partition("\n\n")[0]
        named = sum(f"shard {n:03}" in listed for n in range(unknowns))
        assert (named == unknowns) == all_named
        assert all_named or f"{unknowns - named} older" in listed
        assert GOAL in conversation.opening


def test_the_goal_and_early_constraints_outlast_a_thousand_prompts():
    chatter = (f"Now look at queue {n}." for n in itertools.count())
    typed = ["Find the leak.", *itertools.islice(chatter, 20), "Good. Don't touch db2! 不要重启 web1。"]
    typed += [*itertools.islice(chatter, 1000), "What now?"]
    kept = summary.user_words([Prompt(text) for text in typed], 600)
    assert all(words in kept for words in ("Find the leak.", "Don't touch db2!", "不要重启 web1。", "What now?"))
    assert len(kept.encode()) <= 600


def test_a_pasted_log_does_not_crowd_out_what_the_user_wrote():
    log = "\n".join(f"worker {n}: could not connect, no route to host" for n in range(200))
    typed = [
        "Find the leak.",
        f"Look:\n{log}\nDo not reboot anything.",
        "Good. Never restart postgres. Go on.",
        "Next?",
    ]
    kept = summary.user_words([Prompt(text) for text in typed], 600)
    assert all(words in kept for words in ("Find the leak.", "Do not reboot anything.", "Never restart postgres."))


async def test_a_token_count_that_cannot_be_of_the_whole_request_is_not_believed(provider_server, home):
    provider_server.configure(home, context_window=8192)
    provider_server.window = 8192
    choice = {"message": {"content": "word " * 800}, "finish_reason": "stop"}
    provider_server.otherwise = Raw({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
    async with open_agent() as agent:
        for _ in range(12):
            assert not (await collect(agent.ask(GOAL))).of(Failure)
    assert provider_server.overflows == 0


async def test_an_overflow_sheds_a_reply_however_short_it_looks(provider_server, home):
    provider_server.configure(home, "openai")
    provider_server.script(Say("Yes.", thinking="Hm."), Fail("overflow"), "Notes.", "Done.")
    async with open_agent() as agent:
        await collect(agent.ask(GOAL))
        events = await collect(agent.ask("and?"))
    assert (len(compactions(events)), events.of(Failure)) == (1, [])
    [turn] = provider_server.requests[-1].turns
    assert GOAL in turn.text


async def test_a_short_conversation_keeps_all_that_the_user_typed(provider_server, home):
    provider_server.configure(home)
    provider_server.script(run("seq 700"), "Seen.", "Notes.")
    typed = " ".join(f"Leave the service called worker-{n} as it is." for n in range(25))
    async with open_agent(allow="reads") as agent:
        await collect(agent.ask(typed))
        events = await collect(agent.compact())
    assert typed in compactions(events)[0].opening
