"""A survey from inside a container, whose limits are those of its top cgroup, and whose load is its host's."""

import time

import pytest

from tests.tools.diagnosis.recording import examined
from tools.diagnosis.probes import Answer

USUAL = {
    "identity": "uid 0\nLinux api\ncores 1",
    "gauges": "/proc/loadavg:21.1 15.0 12.5 9/1085 560",
    "processes": "1 S 0 1 100 6000 0 0 0 0 0 0 0 0||/|api",
}
VERSION_2 = (
    "memory.max:{memory}\nmemory.events:max 9\nmemory.events:oom_kill {kills}\npids.max:max\ncpu.max:{quota} 100000"
)
VERSION_1 = (
    "memory/memory.limit_in_bytes:{memory}\nmemory/memory.oom_control:oom_kill {kills}\ncpu/cpu.cfs_quota_us:{quota}"
)


def found_with(cgroup):
    printed = USUAL | {"own_cgroup": "\n".join(f"/sys/fs/cgroup/{line}" for line in cgroup.split("\n"))}
    started = int(time.time()) - 60
    printed["recent_files"] = f"{started} {started} 174 644 root root 7 regular file|/etc/hosts"
    host = examined(
        "web1/docker/api", lambda probe: Answer(tuple(printed.get(probe.name, "").splitlines()), 0), is_container=True
    )
    assert (host.broken, host.happenings) == ([], [])
    return [(it.name, it.service, it.values.get("limit") or it.values.get("quota")) for it in host.found]


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_its_own_limits_bind_it(files):
    printed = files.format(memory=64 << 20, kills=2, quota=2000)
    assert found_with(printed) == [("oom_killed", "api", 64 << 20), ("cpu_throttled", "api", 2)]


@pytest.mark.parametrize(
    "printed",
    [
        VERSION_1.format(memory=(1 << 63) - 4096, kills=0, quota=-1),
        VERSION_2.format(memory="max", kills=0, quota="max"),
    ],
)
def test_a_healthy_one_shows_nothing(printed):
    assert found_with(printed) == []
