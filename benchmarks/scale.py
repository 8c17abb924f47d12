"""getssh at ten times the usual size: thousands of hosts, thousands of sessions and a very long session. Linux only.

python -m benchmarks.scale [CASE ...]

It needs about 6 GB of memory for the servers. The exit status is 1 if a case misses its limit.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks import long_sessions
from benchmarks.fleet import ANSWER, COMMAND, cpu_seconds, fleet, getssh_exec, measure
from tests.lab.programs import GETSSH

HOSTS = 2000


def failures(config, hosts, command, *, files=None, **variables):
    """On how many hosts a command did not succeed."""
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, files) if files else None
    argv, env = getssh_exec(config, hosts, command), os.environ | variables
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, preexec_fn=limit, env=env)
    print(done.stderr[-1000:], end="", file=sys.stderr)
    return len(hosts) - len(re.findall(rf'"status": ?"ok", ?"exit": ?0, ?"output": ?"{re.escape(ANSWER)}', done.stdout))


def change(folder):
    return f"touch {folder}/touched; {COMMAND}"


def receipts(folder):
    return len(list(folder.glob("sshd*/home/.local/state/getssh/steps/receipt-*")))


def open_files(folder, lab):
    config, hosts = lab()
    yield (
        "1,100 hosts under a hard limit of 1,024 files: hosts that fail",
        failures(config, hosts[:1100], COMMAND, files=(1024, 1024)),
        0,
    )


def openssh(folder, lab):
    config, hosts = lab()
    home, sockets = folder / "openssh", folder / "sockets"
    for made in home, sockets:
        made.mkdir()
    (home / "config.toml").write_text('[hosts."*"]\ntransport = "openssh"\n')
    files = 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    failed = failures(config, hosts[:150], change(folder), files=files, GETSSH_HOME=str(home), TMPDIR=str(sockets))
    masters = sum(str(sockets) in " ".join(it.info["cmdline"] or ()) for it in psutil.process_iter(["cmdline"]))
    yield "A change on 150 hosts by openssh, at a soft limit of 256 files: hosts that fail", failed, 0
    yield "The same: receipts, masters and sockets left", receipts(folder) + masters + len(list(sockets.iterdir())), 0


def removal(folder, lab):
    yield f"A change on {HOSTS:,} hosts: hosts that fail", failures(*lab(), change(folder)), 0
    yield "The same: receipts left", receipts(folder), 0


def hashed(folder, lab):
    """The smaller fleet has a config and a known_hosts file of its own size."""

    def cpu(config, hosts):
        shutil.rmtree(Path(os.environ["GETSSH_HOME"]), ignore_errors=True)
        return [measure(getssh_exec(config, hosts), len(hosts)).cpu for _ in range(2)]

    with fleet(folder / "few", HOSTS // 10) as few:
        small = cpu(*few)
    for cache_is, less, more in zip(("empty", "filled"), small, cpu(*lab()), strict=True):
        name = f"Hashed known_hosts, its cache {cache_is}: CPU for {HOSTS:,} hosts ({more:.1f} s) against a tenth"
        yield f"{name} ({less:.1f} s)", more / less, 11


def listing(folder, lab):
    def cpu(count):
        (home := folder / f"listing{count}").mkdir()
        (home / "ssh").write_text("".join(f"Host web{n}\n  HostName 127.0.0.1\n" for n in range(count)))
        groups = (f"g{n} = {[f'web{m}' for m in range(n, n + 20)]}\n" for n in range(0, count, 20))
        (home / "config.toml").write_text("[groups]\n" + "".join(groups))
        before, env = cpu_seconds(resource.RUSAGE_CHILDREN), os.environ | {"GETSSH_HOME": str(home)}
        assert f"web{count - 1}" in subprocess.check_output([GETSSH, "hosts", "-F", home / "ssh"], env=env, text=True)
        return cpu_seconds(resource.RUSAGE_CHILDREN) - before

    less, more = cpu(2000), cpu(20_000)
    yield (
        f"`getssh hosts`, in groups of 20: CPU for 20,000 ({more:.1f} s) against 2,000 ({less:.1f} s)",
        more / less,
        10,
    )


def apart(work, *arguments):
    """In a new process, whose memory is then that of the work alone."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def picker(folder, lab):
    megabytes = long_sessions.write_sessions(folder / "picker", 5000) / 1e6
    name = f"The picker over 5,000 sessions ({megabytes:.0f} MB): seconds"
    for what, seconds in apart(long_sessions.time_picker, folder / "picker").items():
        yield f"{name} {what}", seconds, 1


def memory(folder, lab):
    with fleet(folder / "twenty", 20) as twenty:
        growth = apart(long_sessions.growth, folder / "live", *twenty)
    yield "The app, with 23 KB from each of 20 hosts: KB kept for a host and a step", growth / 1e3, 2
    megabytes = long_sessions.write_long_session(folder / "long", 20_000) / 1e6
    peak, seconds = apart(long_sessions.resume, folder / "long")
    yield (
        f"The app on a session of 20,000 turns ({megabytes:.0f} MB, opened in {seconds:.1f} s): peak MB",
        peak / 1e6,
        250,
    )


CASES = {case.__name__: case for case in (open_files, openssh, removal, hashed, listing, picker, memory)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    if unknown := set(names := parser.parse_args().cases or CASES) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    missed = False
    with tempfile.TemporaryDirectory(prefix="getssh-scale-") as name, ExitStack() as servers:
        os.environ.update(HOME=name, GETSSH_HOME=f"{name}/getssh")
        lab = cache(lambda: servers.enter_context(fleet(Path(name), HOSTS)))
        print("| Case | Measured | At most | Met |\n|---|---|---|---|")
        for case in names:
            for what, value, limit in CASES[case](Path(name), lab):
                print(f"| {what} | {value:.3g} | {limit} | {'yes' if value <= limit else 'no'} |", flush=True)
                missed |= value > limit
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
