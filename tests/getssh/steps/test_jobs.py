"""Steps that go on in the background, and steps that run side by side."""

import asyncio

import pytest

from getssh.steps.events import LiveViews, Notice
from getssh.steps.frontend import Approve, Deny
from sessions.records import Failure, Result
from tests.lab.driver import ScriptedUser, collect, gated, getssh, open_agent
from tests.lab.provider_server import Fail, Say, call, run
from tests.lab.shell import sleeping, unique_sleep, until
from tests.lab.sshd import wait_until


@pytest.fixture
def server(provider_server, home):
    provider_server.configure(home)
    return provider_server


def results(agent):
    return [record.status for record in agent.records if isinstance(record, Result)]


def watch(command, **more):
    return call("watch", hosts=["local"], command=command, why="To see.", **{"every": 1} | more)


async def test_a_job_outlasts_its_turn_and_its_end_wakes_the_model(server, tmp_path):
    server.script(Say(calls=[run(gated(tmp_path), background=True), run(f"touch {tmp_path}/later"), run("uname")]))
    async with open_agent(in_app=True, allow="all") as agent:
        await collect(agent.ask("go"))
        assert (results(agent), len(agent.steps.jobs)) == (["not_started", "ok"], 1)
        (tmp_path / "go").touch()
        await until(lambda: agent.history.job_has_ended)
        await collect(agent.wake())
        assert not agent.history.job_has_ended
    assert all(words in server.requests[2].prompt for words in ("job has ended", "go-ended"))


async def test_a_running_step_can_be_sent_to_the_background_and_stopped_there(server):
    server.script(run(f"touch /dev/null; {(sleep := unique_sleep())}"))
    async with open_agent(in_app=True, allow="all") as agent:
        turn = asyncio.create_task(collect(agent.ask("go")))
        await until(lambda: sleeping(sleep))
        agent.steps.send_to_background()
        assert not (await turn).of(Failure)
        agent.cancel()  # which is not about jobs
        assert sleeping(sleep)
        agent.steps.stop(agent.steps.jobs[0].id)
        await until(lambda: not agent.steps.jobs)
        assert (results(agent), sleeping(sleep), agent.history.job_has_ended) == (["cancelled"], 0, False)


async def test_a_running_job_guards_against_a_repeat_and_is_pointed_out(server, tmp_path):
    job = gated(tmp_path)
    server.script(run(job, background=True), run(job), run(f"touch {tmp_path}/other"))
    user = ScriptedUser(Approve(), Deny(), Deny())
    async with open_agent(user, in_app=True) as agent:
        await collect(agent.ask("go"))
        (tmp_path / "go").touch()
        await until(lambda: not agent.steps.jobs)
    assert ["still running" in card.warning for card in user.cards] == [False, True, False]
    assert [step.commands["command"] for step in user.cards[2].beside] == [job]


async def test_a_job_that_ends_while_the_model_proposes_it_again_is_not_repeated(server, tmp_path):
    def again(request):
        (tmp_path / "go").touch()
        wait_until(lambda: agent.history.job_has_ended)
        return run(job)

    server.script(run(job := gated(tmp_path), background=True), again)
    async with open_agent(in_app=True, allow="all") as agent:
        await collect(agent.ask("go"))
    assert (results(agent), (tmp_path / "ran").read_text()) == (["ok", "not_started"], "go\n")


async def test_a_job_outlives_getssh_and_is_followed_again_without_blocking(server, tmp_path):
    server.script(run(f"touch {tmp_path}/begun; {gated(tmp_path)}", background=True))
    async with open_agent(in_app=True, allow="all") as agent:
        await collect(agent.ask("go"))
        await until((tmp_path / "begun").exists)
    async with open_agent(in_app=True, resume="last") as agent:
        assert (len(agent.steps.jobs), agent.steps.running) == (1, [])
        assert not (await collect(agent.ask("how is it going?"))).of(Result)
        (tmp_path / "go").touch()
        await until(lambda: agent.history.job_has_ended)
        assert results(agent) == ["ok"]
    assert (tmp_path / "ran").read_text() == "go\n"


async def test_turns_that_jobs_wake_share_one_limit(server, home):
    server.configure(home, top="max_steps = 3")
    server.otherwise = lambda request: run("sleep 0.2", background=True) if request.prompt else "Waiting."
    async with open_agent(allow="all") as agent:
        events = await collect(agent.ask("go"))
    assert ([failure.code for failure in events.of(Failure)], results(agent).count("ok")) == (["limit"], 3)


@pytest.mark.parametrize(("second", "status"), [("Waiting.", 0), (Fail("billing"), 1)])
def test_run_waits_for_its_jobs_and_lets_the_model_answer(server, tmp_path, second, status):
    def release(request):
        (tmp_path / "go").touch()
        return second

    server.script(run(f"{gated(tmp_path)}; sleep 0.3", background=True), release, "It ended.")
    done = getssh("run", "--json", "--allow", "all", "go")
    kinds = [event["type"] for event in done.events if event["type"] in ("job", "result", "done")]
    assert (done.returncode, kinds) == (status, ["job", "result", "done"])
    assert status or done.events[-2]["text"] == "It ended."


async def test_neighbouring_reads_overlap_and_answer_in_order_and_a_change_waits_for_them(server, tmp_path):
    sleep = unique_sleep()
    first, second = f"timeout 2 {sleep}; echo first", f"pgrep -cf '^{sleep}' || sleep 1 && pgrep -cf '^{sleep}'"
    server.script(Say(calls=[run(first), run(second), run(f"pgrep -f '^{sleep}' > {tmp_path}/seen")]))
    async with open_agent(allow="all") as agent:
        events = await collect(agent.ask("go"))
    assert [result.hosts[0].output.split()[-1:] for result in events.of(Result)] == [["first"], ["1"], []]
    assert (tmp_path / "seen").read_text() == ""


async def test_the_users_own_command_runs_while_a_card_waits_and_is_cancelled_alone(server):
    sleep = unique_sleep()

    async def meanwhile(question):
        assert (await collect(agent.run_own("echo $((6 * 7))"))).of(Result)[0].hosts[0].output == "42\n"
        own = asyncio.create_task(collect(agent.run_own(sleep)))
        await until(lambda: sleeping(sleep))
        agent.cancel()
        await own
        return Approve()

    server.script(run("uname"))
    async with open_agent(ScriptedUser(meanwhile)) as agent:
        await collect(agent.ask("go"))
    assert results(agent) == ["ok", "cancelled", "ok"]
    assert "42" in server.requests[1].text


async def test_cancelling_at_a_card_also_ends_the_read_before_it(server, tmp_path):
    async def cancel(question):
        await until(lambda: sleeping(sleep))
        agent.cancel()
        await asyncio.sleep(60)

    server.script(Say(calls=[run(sleep := unique_sleep()), run("uname")]))
    async with open_agent(ScriptedUser(Approve(), cancel)) as agent:
        events = await collect(agent.ask("go"))
    assert (results(agent), events.of(Failure)[0].code) == (["cancelled", "not_started"], "cancelled")


async def test_a_watch_costs_no_request_while_it_waits_and_reports_the_trend(server, tmp_path):
    (queue := tmp_path / "queue").write_text("depth: 90\n")
    server.script(watch(f"cat {queue}; grep -q ' 0$' {queue}", until="succeeds"), "Watching.")

    def drain(event):
        if isinstance(event, LiveViews):
            assert len(server.requests) <= 2
            queue.write_text("depth: 0\n" if "40" in queue.read_text() else "depth: 40\n")

    async with open_agent(allow="reads") as agent:
        events = await collect(agent.ask("go"), drain)
    assert events.of(Result)[0].views[0].rows == (("local", "ok", "depth", "0", "▇▄▁", "0", "90"),)
    assert "local: depth: 90 at first, 0 now (min 0, max 90)" in server.requests[2].prompt


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ({"command": "false", "until": "fails"}, "ok", "no longer succeeds on local"),
        ({"command": "date +%s%N", "until": "changes"}, "ok", "has changed on local"),
        ({"command": "false", "until": "succeeds", "timeout": 0.1}, "timeout", "never held"),
        ({"command": "true", "timeout": 0.1}, "ok", "The time is up"),
        ({"command": "touch never"}, "invalid", "only a proven read"),
    ],
)
async def test_how_a_watch_ends(server, arguments, status, words):
    server.script(watch(**arguments))
    async with open_agent(allow="all") as agent:
        [result] = (await collect(agent.ask("go"))).of(Result)
    assert (result.status, words in result.report) == (status, True)


async def test_a_watch_is_offered_again_after_a_resume(server, tmp_path):
    server.script(watch(f"test -e {tmp_path}/up", until="succeeds"))
    async with open_agent(in_app=True, allow="all") as agent:
        await collect(agent.ask("go"))
    user = ScriptedUser()
    async with open_agent(user, in_app=True, resume="last", allow="all") as agent:
        await collect(agent.recover())
        assert [card.step.tool for card in user.cards] == ["watch"]
        (tmp_path / "up").touch()
        await until(lambda: agent.history.job_has_ended)
        assert results(agent) == ["unknown", "ok"]


async def test_a_watch_whose_host_has_left_the_scope_is_not_dropped_in_silence(server):
    server.script(watch("false", until="succeeds"))
    async with open_agent(in_app=True, allow="all") as agent:
        await collect(agent.ask("go"))
    async with open_agent(user := ScriptedUser(), in_app=True, resume="last", hosts="elsewhere") as agent:
        notices = [event.text for event in await collect(agent.recover()) if isinstance(event, Notice)]
    assert any("cannot be taken up again" in text and "local" in text for text in notices) and not user.cards


@pytest.mark.parametrize("resumed", [False, True])
async def test_nothing_starts_after_a_cancel_while_a_job_is_being_stopped(server, tmp_path, resumed):
    job = run(f"trap '' TERM; touch {tmp_path}/up; {gated(tmp_path)}", background=True)
    if resumed:
        server.script(job, "It runs.")
        async with open_agent(allow="all", in_app=True) as agent:
            await collect(agent.ask("go"))
            await until((tmp_path / "up").exists)
    server.script(*[job][resumed:], Say(calls=[run(f"touch {tmp_path}/after")], hold="finish"))
    async with open_agent(allow="all", resume="last" if resumed else None) as agent:
        turn = asyncio.create_task(collect(agent.ask("go")))
        await until(lambda: server.holding.is_set() and (tmp_path / "up").exists())
        agent.cancel()
        server.release()
        await asyncio.sleep(0.3)
        (tmp_path / "go").touch()
        assert [failure.code for failure in (await turn).of(Failure)] == ["cancelled"]
    assert not (tmp_path / "after").exists()


async def test_a_job_wakes_the_model_only_once_an_interrupted_step_has_its_result(server, tmp_path):
    server.script(run(gated(tmp_path, "one"), background=True), run(f"touch {tmp_path}/up; {gated(tmp_path, 'two')}"))
    async with open_agent(allow="all", in_app=True) as agent:
        turn = asyncio.create_task(collect(agent.ask("go")))
        await until((tmp_path / "up").exists)
        agent.leave_running()
        await turn
    (tmp_path / "one").touch()
    async with open_agent(resume="last", in_app=True) as agent:
        own = asyncio.create_task(collect(agent.run_own("uname")))
        await until(lambda: agent.history.job_has_ended)
        asyncio.get_running_loop().call_later(0.3, (tmp_path / "two").touch)
        assert not (await collect(agent.wake())).of(Failure)
        await own


async def test_a_card_asks_again_if_the_user_starts_the_same_change_while_it_waits(server, tmp_path):
    async def meanwhile(card):
        own.append(asyncio.create_task(collect(agent.run_own(command))))
        await until((tmp_path / "up").exists)
        agent.steps.send_to_background()
        return Approve()

    own, command, user = [], f"touch {tmp_path}/up; {gated(tmp_path)}", ScriptedUser(meanwhile, Deny())
    server.script(run(command))
    async with open_agent(user, in_app=True) as agent:
        await collect(agent.ask("go"))
        (tmp_path / "go").touch()
        await until(lambda: not agent.steps.jobs)
        await own[0]
    assert ["still running" in card.warning for card in user.cards] == [False, True]


@pytest.mark.parametrize(("first", "requests"), [((), 1), ((run("true; sleep 0.5", background=True), "Waiting."), 3)])
async def test_an_empty_reply_is_not_asked_for_again(provider_server, home, first, requests):
    provider_server.configure(home, "anthropic")
    provider_server.script(*first, *[Say("")] * 5)
    async with open_agent(allow="all") as agent:
        await collect(agent.ask("go"))
    assert len(provider_server.requests) <= requests


async def test_a_watch_with_no_condition_ends_as_its_last_sample_did(server):
    server.script(watch("test -e /nonexistent", timeout=1))
    async with open_agent(allow="reads") as agent:
        await collect(agent.ask("go"))
    assert results(agent) == ["failed"]
