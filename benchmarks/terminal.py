"""Start-up, idling, streaming, typing and opening a long session, beside a bare Textual app and mistral-vibe.

python -m benchmarks.terminal [--vibe PATH] [--runs N] [--only-keys]
"""

import argparse
import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil

from benchmarks import terminal_apps as apps
from sessions.journal import read_records
from sessions.records import Decision
from tests.lab.provider_server import ProviderServer, Say, run
from tests.lab.vendors.base import Rejected

SETTLE_SECONDS = 5
IDLE_SECONDS = 10
DELTA_LENGTH = 5
STREAMS = {20_000: 10, 200_000: 20}
"""Seconds over which each number of deltas is sent."""
BARE = "Bare Textual"
TURNS = 2_000
LAST = "Ж"
JOBS = 10
JOB = """import itertools, os, sys, time
for number in itertools.count():
    print(f"job {sys.argv[1]}: GET /orders/{number} 200", flush=True)
    time.sleep(0.01)
    if not os.path.exists(sys.argv[0]):
        break
"""
"""Up to 100 lines a second, until its own file is removed."""
KEYS = "абвгдезиклмнопрстуфхцчшщыэюя" + "αβγδεζηθικλμνξπρστυφχψ"
"""All different, so that a redrawn composer cannot pass for the next one."""
KEY_SECONDS = 0.137
"""Between keys. It is out of step with the app's frames."""
SECTION = """## Finding {n}

The **journal** on `web{n}` grew by {n} MB overnight, because the service logs every request at *debug* level and
nothing rotates the file. The disk will be full in about two days at this rate.

- Lower the level in `/etc/app/logging.conf`
- Rotate daily, and keep seven files

```bash
journalctl --disk-usage && du -sh /var/log/app-{n} | sort -h
```

| Host | Used | Free |
|---|---|---|
| web{n} | 91% | 3.1 GB |

"""


class PacedServer(ProviderServer):
    """Sends a reply's frames evenly over `seconds`, by the clock, so that a slow reader shows as lag."""

    seconds = 0.0
    last_due = 0.0

    def _admit(self, request):
        with contextlib.suppress(Rejected):  # the tests' server refuses fields that the peer sends
            super()._admit(request)

    def _paced(self, say, frames):
        frames = [frame for frame in frames if isinstance(frame, bytes)]
        start = time.monotonic()
        self.last_due = start + self.seconds
        for number, frame in enumerate(frames):
            if (early := start + self.seconds * number / len(frames) - time.monotonic()) > 0:
                time.sleep(early)
            yield frame


def markdown(length):
    sections = "".join(SECTION.format(n=n) for n in range(length // len(SECTION) + 1))
    return sections[: length - 8] + f"\n\nEnd. {LAST}"


def measure_start(command, folder):
    with apps.launched(command, folder) as (app, tty):
        return {"Launch to typeable (s)": app.until_typeable(tty)}


def measure_idle(command, folder, server):
    """After one short answer, if there is a server to give it."""
    with apps.launched(command, folder) as (app, tty):
        app.until_typeable(tty)
        if server:
            server.otherwise, server.seconds = markdown(len(SECTION) + 8), 0
            time.sleep(SETTLE_SECONDS)
            app.tmux.press("Enter")
            app.until_written(LAST)
        time.sleep(SETTLE_SECONDS)
        before = app.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        return {"Idle memory (MB)": app.megabytes(), "Idle CPU (%)": 100 * (app.cpu_seconds() - before) / IDLE_SECONDS}


def measure_stream(command, folder, server, deltas):
    server.otherwise, server.seconds = Say(markdown(deltas * DELTA_LENGTH), piece=DELTA_LENGTH), STREAMS[deltas]
    with apps.launched(command, folder) as (app, tty):
        app.until_typeable(tty)
        time.sleep(SETTLE_SECONDS)
        before = app.cpu_seconds()
        app.tmux.press("Enter")
        lag = app.until_written(LAST) - server.last_due
        time.sleep(1)  # storing and drawing the finished reply count too
        name = f"{deltas:,} deltas in {STREAMS[deltas]} s"
        return {f"{name}: CPU (s)": app.cpu_seconds() - before, f"{name}: lag (s)": lag}


def measure_keys(command, folder, server, jobs):
    """From just before tmux is told to press a key until the app has written it to the terminal."""
    launch = apps.launched([*command, "--allow", "all"] if jobs else command, folder)
    with tempfile.TemporaryDirectory() as programs, launch as (app, tty):
        program = Path(programs, "job.py")
        app.until_typeable(tty)
        time.sleep(SETTLE_SECONDS)
        if jobs:
            server.seconds = 0
            program.write_text(JOB)
            server.script(*(run(f"{sys.executable} {program} {n}", background=True) for n in range(jobs)), LAST)
            app.tmux.press("Enter")
            app.until_written(LAST)
            app.tmux.wait_for(f"{jobs} jobs")
            time.sleep(2)
        delays, process, began = [], psutil.Process(app.tmux.pid), time.monotonic()
        before = sum(process.cpu_times()[:2])
        for key in KEYS:
            time.sleep(KEY_SECONDS)
            pressed = time.monotonic()
            app.tmux.type(key)
            delays.append(1000 * (app.until_written(key) - pressed))
        share = (sum(process.cpu_times()[:2]) - before) / (time.monotonic() - began)
        if jobs:
            app.tmux.wait_for(f"{jobs} jobs")
            program.unlink()
            app.tmux.wait_gone(" jobs")
    name = f"Key to screen, {f'{jobs} jobs streaming' if jobs else 'idle'}"
    return {
        f"{name}: median (ms)": statistics.median(delays),
        f"{name}: 95th percentile (ms)": statistics.quantiles(delays, n=20)[-1],
        f"{name}: the app's CPU (%)": 100 * share,
    }


def write_sessions(command, folder, server):
    """One real turn with a step, repeated. The sessions are named `empty` and `long`."""
    server.seconds = 0
    server.script(Say("Let me look.", "The disk first.", [run("df -h; ls -l /")]), markdown(len(SECTION) + 8))
    subprocess.run([*command, "run", "--allow", "all", "Is the disk full?"], check=True, capture_output=True, input=b"")
    (path,) = (folder / "sessions").glob("*.jsonl")
    call = next(record.step.call for record in read_records(path)[0] if isinstance(record, Decision))
    opening, prompt, rest = path.read_text().partition('{"type":"prompt"')
    path.with_stem("empty").write_text(opening)

    def turn(number):
        """A reply counts the records before its request, and would take any later ones for unanswered."""
        earlier = number * rest.count("\n")
        text = (prompt + rest).replace(call, f"{number:016x}")
        return re.sub(r'(?<="saw":)\d+', lambda saw: str(int(saw[0]) + earlier), text)

    path.with_stem("long").write_text(opening + "".join(map(turn, range(TURNS))))


def measure_open(command, folder):
    figures = {}
    for session, name, shown in (("empty", "an empty session", "context "), ("long", f"{TURNS:,} turns", LAST)):
        with apps.launched([*command, "resume", session], folder) as (app, _):
            figures[f"Open {name} (s)"] = app.until_written(shown) - app.started
    return figures


def measure_all(folder, server, vibe, runs, only_keys):
    commands = {"getssh": apps.getssh(folder, server), BARE: apps.bare(folder)}
    if vibe:
        commands["mistral-vibe"] = apps.vibe(folder, server, vibe)
    samples = defaultdict(lambda: defaultdict(list))

    def note(name, figures):
        print(name, figures, file=sys.stderr)
        for figure, value in figures.items():
            samples[figure][name].append(value)

    for _ in range(runs):
        for name, command in commands.items():
            note(name, measure_keys(command, folder, server, 0))
    if not only_keys:
        write_sessions(commands["getssh"], folder, server)
        measure_the_rest(commands, folder, server, runs, note)
    for _ in range(runs):
        note("getssh", measure_keys(commands["getssh"], folder, server, JOBS))
    return list(commands), samples


def measure_the_rest(commands, folder, server, runs, note):
    for command in commands.values():
        measure_start(command, folder)  # fills the caches
    for _ in range(3 * runs):
        for name, command in commands.items():
            note(name, measure_start(command, folder))
    for _ in range(runs):
        for name, command in commands.items():
            note(name, measure_idle(command, folder, None if name == BARE else server))
        for name in [name for name in commands if name != BARE]:
            note(name, measure_stream(commands[name], folder, server, min(STREAMS)))
        note("getssh", measure_stream(commands["getssh"], folder, server, max(STREAMS)))
        for _ in range(3):
            note("getssh", measure_open(commands["getssh"], folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--vibe", type=Path, help="the `vibe` program of mistral-vibe 3.0.2")
    parser.add_argument("--runs", type=int, default=3, help="the table holds medians")
    parser.add_argument("--only-keys", action="store_true", help="measure only how soon a key shows")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, PacedServer() as server:
        vibe = options.vibe and options.vibe.absolute()
        names, samples = measure_all(Path(folder), server, vibe, options.runs, options.only_keys)
    print(f"| | {' | '.join(names)} |\n|---{'|---:' * len(names)}|")
    for figure, by_name in samples.items():
        cells = (f"{statistics.median(by_name[name]):.2f}" if name in by_name else "" for name in names)
        print(f"| {figure} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
