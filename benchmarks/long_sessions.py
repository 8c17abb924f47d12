"""The app on many sessions, and on long ones, for `benchmarks.scale`. It runs without a terminal."""

import asyncio
import os
import random
import resource
import time
from contextlib import asynccontextmanager
from dataclasses import replace

import psutil

from getssh.options import Options
from getssh.tui.app import GetsshApp
from providers.blocks import Text
from sessions import codec
from sessions.listing import list_sessions
from sessions.records import Conversation, Prompt, Result
from tests.lab.pilot import User
from tests.sessions.incident import HEADER, ORIGIN, replied, step
from tools.hosts.names import fold

TURNS_A_CONVERSATION = 50
_choose = random.Random(1)


def log(lines):
    """Of about 60 bytes each, and all different."""
    return "".join(
        f"12:{n % 60:02}:07 nginx[{_choose.randrange(9999)}]: GET /orders/{_choose.getrandbits(40):x} 502 timed out\n"
        for n in range(lines)
    )


def turn(prompt, output):
    steps = step("run", "web1", {"command": "journalctl -u nginx"}, risk="read", output=output)
    return [Prompt(prompt), *steps, replied(Text("The upstream is slow to answer. " * 10))]


def write(home, name, records):
    (home / "sessions").mkdir(parents=True, exist_ok=True)
    with (home / "sessions" / f"{name}.jsonl").open("wb") as file:
        file.write(codec.encode(replace(HEADER, id=name)))
        file.writelines(map(codec.encode, records))
        return file.tell()


def write_sessions(home, count):
    """Of ten turns each. Only the oldest is about a walrus, so a search must go through them all."""
    turns = [turn("Why is checkout slow?", log(40)) for _ in range(200)]
    size = write(home, "0" * 12, turn("Where is the walrus?", "by the giraffe"))
    return size + sum(write(home, f"{n:012x}", sum(_choose.sample(turns, 10), [])) for n in range(1, count))  # noqa: RUF017


def write_long_session(home, turns):
    def records():
        output = log(200)
        for number in range(turns):
            if number % TURNS_A_CONVERSATION == 0:
                yield Conversation(f"{number}", ORIGIN, "", (), "compaction" if number else "start", output)
            yield from turn(f"And now, for the {number}th time?", output)

    return write(home, "long", records())


@asynccontextmanager
async def open_app(home, **options):
    os.environ["GETSSH_HOME"] = str(home)
    async with GetsshApp(Options(**options)).run_test(size=(120, 40)) as pilot:
        user = User(pilot)
        await user.until(lambda: user.app.controller)
        yield user


def time_picker(home):
    """From the keys to the screen."""

    async def timed(user, keys, shown):
        began = time.perf_counter()
        user.press(*keys)
        await user.see(shown)
        return time.perf_counter() - began

    async def drive():
        async with open_app(home) as user:
            times = {"to open": await timed(user, [*"/sessions", "enter"], "Why is checkout slow?")}
            await user.question()
            for state in "with no cache", "with all cached":
                times[f"to search, {state}"] = await timed(user, "walrus", "Where is the walrus?")
                user.press("z")
                await asyncio.sleep(0.1)
                times[f"for typing to end a search, {state}"] = await timed(user, ["ctrl+u"], "Why is checkout")
                await asyncio.to_thread(list_sessions, home / "sessions", "e")  # which all hold
            return times

    return asyncio.run(drive())


def growth(home, config, hosts, steps=100):
    """Bytes of resident memory for each host and step, once the first steps have filled what is kept of recent ones."""

    async def run_a_step(user):
        records, count = user.agent.records, len(user.agent.records)
        user.paste("!od -An -tu2 -N7500 /dev/urandom")
        user.press("enter")
        await user.until(lambda: len(records) > count and isinstance(records[-1], Result))
        await user.finish()
        assert all(host.full_size > 22_000 for host in records[-1].hosts)

    async def drive():
        async with open_app(home, ssh_config=config, hosts=fold(hosts)) as user:
            for number in range(steps * 3 // 2):
                if number == steps // 2:
                    before = psutil.Process().memory_info().rss
                await run_a_step(user)
            return (psutil.Process().memory_info().rss - before) / steps / len(hosts)

    return asyncio.run(drive())


def resume(home):
    """Peak resident bytes, and CPU seconds."""

    async def drive():
        began = time.process_time()
        async with open_app(home, resume="long", provider="offline") as user:
            await user.see("The upstream is slow")
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, time.process_time() - began

    return asyncio.run(drive())
