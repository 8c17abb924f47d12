"""How long `getssh cp` takes, and in how much memory, beside scp followed by sha256sum on the host.

python -m benchmarks.copy [--mib N] [--files N] [--runs N] [--transport openssh]

Both go over loopback to one sshd, in turns, and the best of each counts. Memory is the most that getssh and its
processes on this side held together. CPU is of the whole machine, and so means something only on a quiet one.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.lab.programs import GETSSH, require
from tests.lab.sshd import Sshd


def busy_seconds():
    times = psutil.cpu_times()
    return times.user + times.system


def measure(*commands):
    """Seconds, CPU seconds and megabytes."""
    os.sync()
    start, busy, memory = time.monotonic(), busy_seconds(), 0
    for command in commands:
        process = psutil.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        while True:
            with suppress(psutil.Error):
                memory = max(memory, sum(it.memory_info().rss for it in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                assert process.wait(0.1) == 0, command
                break
    return time.monotonic() - start, busy_seconds() - busy, memory / 1e6


def digests(folder):
    found = {}
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                found[path.relative_to(folder)] = hashlib.file_digest(file, "sha256").digest()
    return found


def compare(sshd, name, source, upload, runs):
    """A row of the table."""
    target, expected = source.with_name("target"), digests(source)
    ends = (source, f"lab:{target}") if upload else (f"lab:{source}", target)
    config = ["-F", sshd.ssh_config]
    tools = {
        "getssh": [[GETSSH, "cp", *config, "-r", *ends]],
        "scp": [
            [require("scp"), *config, "-r", *ends],
            [require("ssh"), *config, "lab", f"find {target if upload else source} -type f -exec sha256sum {{}} +"],
        ],
    }
    seen = {tool: [] for tool in tools}
    for _ in range(runs):
        for tool, commands in tools.items():
            seen[tool].append(measure(*commands))
            assert digests(target) == expected
            shutil.rmtree(target)
    ours, theirs = min(seen["getssh"]), min(seen["scp"])
    memory = max(run[2] for run in seen["getssh"])
    times = " | ".join(f"{seconds:.1f} s ({cpu:.1f} s CPU)" for seconds, cpu, _ in (ours, theirs))
    return f"| {name} | {times} | {ours[0] / theirs[0]:.2f} | {memory:.0f} MB |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--files", type=int, default=200, help="of 4 KiB, in a folder")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--transport", choices=["openssh"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Sshd(Path(name, "sshd")) as sshd:
        os.environ["GETSSH_HOME"] = name
        if options.transport:
            Path(name, "config.toml").write_text(f'[hosts.lab]\ntransport = "{options.transport}"\n')
        large, small = Path(name, "large"), Path(name, "small")
        large.mkdir()
        small.mkdir()
        with (large / "file").open("wb") as file:
            for _ in range(options.mib):
                file.write(os.urandom(1 << 20))
        for number in range(options.files):
            (small / str(number)).write_bytes(os.urandom(4096))
        print("| Copy | getssh cp | scp, then sha256sum | Ratio | getssh's memory |\n|---|---|---|---|---|")
        print(compare(sshd, f"{options.mib:,} MiB to a host", large, True, options.runs), flush=True)
        print(compare(sshd, f"{options.mib:,} MiB from a host", large, False, options.runs), flush=True)
        print(compare(sshd, f"{options.files:,} small files to a host", small, True, options.runs))


if __name__ == "__main__":
    main()
