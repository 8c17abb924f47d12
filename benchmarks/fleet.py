"""One command on 20 and 200 loopback hosts, beside pdsh and Ansible. Linux only.

python -m benchmarks.fleet [--runs N] [--hosts N N]

getssh alone then runs on ten times the larger number, for which the servers need about 6 GB of memory.
"""

import argparse
import asyncio
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from sessions.records import Result
from tests.lab.driver import collect, open_agent
from tests.lab.programs import GETSSH, require
from tests.lab.sshd import Sshd
from tools.hosts.names import fold

COMMAND = "uname -r"
ANSWER = os.uname().release
ADDRESSES_PER_SSHD = 16  # the most that one takes
WARM_READS = 40

GETSSH_COLD, PDSH, PDSH_CURVE, ANSIBLE = "getssh exec", "pdsh", "pdsh, curve25519", "ansible -m raw"
GETSSH_WARM, PDSH_WARM = "getssh, same session", "pdsh, ControlMaster"


class Cost(NamedTuple):
    wall: float
    cpu: float


class Server(Sshd):
    """Answers for some of the fleet's addresses, on the port and to the key of `first`."""

    def __init__(self, folder, first, addresses):
        super().__init__(folder)
        listens = "".join(f"ListenAddress {address}:{first.port}\n" for address in addresses)
        self.sshd_config.write_text(listens + self.sshd_config.read_text().partition("\n")[2])
        self.authorized_keys.write_text(first.authorized_keys.read_text())


@contextmanager
def fleet(folder, size):
    """Yields an ssh config, and the hosts in it. Each has its own address, Host block and hashed known_hosts line."""
    addresses = {f"web{n:03}": f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(size)}
    with ExitStack() as running:
        first = running.enter_context(Sshd(folder / "first"))
        known = []
        for start in range(0, size, ADDRESSES_PER_SSHD):
            served = list(addresses.values())[start : start + ADDRESSES_PER_SSHD]
            server = running.enter_context(Server(folder / f"sshd{start}", first, served))
            known += [f"[{address}]:{first.port} {server.host_key}\n" for address in served]
        first.known_hosts.write_text("".join(known))
        subprocess.run([require("ssh-keygen"), "-H", "-f", first.known_hosts], check=True, capture_output=True)
        blocks = "".join(f"Host {host}\n  HostName {address}\n" for host, address in addresses.items())
        first.ssh_config.write_text(f"{blocks}Host web*\n  Port {first.port}\n{first.defaults()}")
        yield first.ssh_config, list(addresses)


def getssh_exec(config, hosts, command=COMMAND):
    return [GETSSH, "exec", "--json", "-F", str(config), "-H", fold(hosts), "--", command]


def pdsh(config, hosts, *options):
    arguments = f"PDSH_SSH_ARGS_APPEND=-F {config} {' '.join(options)}"
    return ["env", arguments, require("pdsh"), "-R", "ssh", "-w", ",".join(hosts), COMMAND]


def ansible(config, hosts):
    settings = [f"ANSIBLE_SSH_ARGS=-F {config}", f"ANSIBLE_HOME={config.parent}/ansible", "ANSIBLE_TIMEOUT=60"]
    return [
        "env",
        *settings,
        require("ansible"),
        "all",
        "-i",
        ",".join(hosts) + ",",
        "-f64",
        "-m",
        "raw",
        "-a",
        COMMAND,
    ]


def cpu_seconds(who):
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def measure(argv, answers):
    """The servers are still running, so only the client's processes add to the CPU time of children."""
    started, cpu = time.perf_counter(), cpu_seconds(resource.RUSAGE_CHILDREN)
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    cost = Cost(time.perf_counter() - started, cpu_seconds(resource.RUSAGE_CHILDREN) - cpu)
    if done.returncode or done.stdout.count(ANSWER) < answers:
        raise SystemExit(f"Not every host answered {' '.join(argv)[:200]}\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    return cost


def peak_megabytes(argv):
    """Resident memory of the process and its children, in a run of its own since looking costs CPU."""
    peak = 0
    with psutil.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as client:
        while client.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(it.memory_info().rss for it in [client, *client.children(recursive=True)]))
            time.sleep(0.02)
    return peak / 1e6


async def further_commands(config, hosts, runs):
    """Each goes through the policy, the journal and grouping, as a model's step does. The first one logs in."""
    costs = []
    async with open_agent(ssh_config=config, hosts=fold(hosts)) as agent:
        for _ in range(1 + runs):
            started, cpu = time.perf_counter(), time.process_time()
            [result] = (await collect(agent.run_own(COMMAND))).of(Result)
            costs.append(Cost(time.perf_counter() - started, time.process_time() - cpu))
            if sum(ANSWER in host.output for host in result.hosts) != len(hosts):
                raise SystemExit(f"Not every host answered getssh:\n{result.report}")
    return costs[1:]


@contextmanager
def control_masters(config, hosts):
    """Yields the options that make ssh use them."""
    with tempfile.TemporaryDirectory() as sockets:
        option = f"-oControlPath={sockets}/%C"  # pdsh would fill in %n itself
        try:
            opening = f"{option} -oControlMaster=yes -oControlPersist=600 -oKexAlgorithms=curve25519-sha256"
            measure(pdsh(config, hosts, opening), len(hosts))
            yield [option, "-oProxyCommand=false"]  # so that ssh fails rather than log in again
        finally:
            for host in hosts:
                subprocess.run([require("ssh"), "-F", config, option, "-O", "exit", host], capture_output=True)


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def compare(config, hosts, runs):
    """Clients take turns, so that a change in the machine's load falls on all of them."""
    cold = {
        GETSSH_COLD: getssh_exec(config, hosts),
        PDSH: pdsh(config, hosts),
        PDSH_CURVE: pdsh(config, hosts, "-oKexAlgorithms=curve25519-sha256"),
        ANSIBLE: ansible(config, hosts),
    }
    costs = defaultdict(list)
    for _ in range(runs):
        for client, argv in cold.items():
            costs[client].append(measure(argv, len(hosts)))
    costs[GETSSH_WARM] = asyncio.run(further_commands(config, hosts, 3 * runs))
    with control_masters(config, hosts) as options:
        costs[PDSH_WARM] = [measure(pdsh(config, hosts, *options), len(hosts)) for _ in range(3 * runs)]
    return {client: median(runs) for client, runs in costs.items()}


def warm_read(config, host):
    ours = median(asyncio.run(further_commands(config, [host], WARM_READS)))
    with control_masters(config, [host]) as options:
        argv = [require("ssh"), "-F", str(config), *options, host, COMMAND]
        return ours.wall, median([measure(argv, 1) for _ in range(WARM_READS)]).wall


def print_table(*rows):
    heading, *body = (f"| {' | '.join(row)} |" for row in rows)
    print(heading, "|---" * len(rows[0]) + "|", *body, "", sep="\n")


def report(results, memory, read, tenfold):
    (few, small), (many, large) = results.items()
    print_table(
        ["Client", *(f"{size} hosts, {figure} s" for size in results for figure in ("wall", "CPU"))],
        *([client, *(f"{figure:.2f}" for figure in (*small[client], *large[client]))] for client in large),
    )
    ours = large[GETSSH_COLD]
    goals = [
        ("First contact, wall time against pdsh", ours.wall / large[PDSH].wall, 0.6),
        ("First contact, CPU against pdsh", ours.cpu / large[PDSH].cpu, 0.25),
        ("First contact, wall time against Ansible", ours.wall / large[ANSIBLE].wall, 0.4),
        ("First contact, wall time against pdsh with curve25519", ours.wall / large[PDSH_CURVE].wall, 1),
        (f"The same at {few} hosts", small[GETSSH_COLD].wall / small[PDSH_CURVE].wall, 1.3),
        ("A further command against pdsh over ControlMasters", large[GETSSH_WARM].wall / large[PDSH_WARM].wall, 1),
        (f"Wall time against {few} hosts", ours.wall / small[GETSSH_COLD].wall, many / few),
        (f"CPU for {10 * many:,} hosts ({tenfold:.1f} s) against these", tenfold / ours.cpu, 11),
        ("Peak memory, MB", memory, 150),
        (f"One warm read ({read[0] * 1e3:.1f} ms) against ssh ({read[1] * 1e3:.1f} ms)", read[0] / read[1], 2),
    ]
    print_table(
        [f"getssh at {many} hosts", "Measured", "At most", "Met"],
        *([name, f"{value:.2f}", f"{goal:g}", "yes" if value <= goal else "no"] for name, value, goal in goals),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--hosts", type=int, nargs=2, default=(20, 200), metavar="N")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="getssh-fleet-") as folder:
        os.environ.update(HOME=folder, GETSSH_HOME=f"{folder}/getssh")
        with fleet(Path(folder), max(options.hosts)) as (config, hosts):
            results = {size: compare(config, hosts[:size], options.runs) for size in sorted(options.hosts)}
            memory, read = peak_megabytes(getssh_exec(config, hosts)), warm_read(config, hosts[0])
        with fleet(Path(folder, "tenfold"), 10 * max(options.hosts)) as (config, hosts):
            tenfold = [measure(getssh_exec(config, hosts), len(hosts)) for _ in range(options.runs)]
        report(results, memory, read, median(tenfold).cpu)


if __name__ == "__main__":
    main()
