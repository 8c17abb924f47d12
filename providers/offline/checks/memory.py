"""Memory, a container's limit on it, and OOM kills."""

from collections.abc import Iterator

from providers.offline.evidence import Finding, Host, Level, Probe, plural, quote, size, unchecked

WARNING_PERCENT = 85
PROBLEM_PERCENT = 95

MEMORY = Probe(
    "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null;"
    " grep -hE '^(Mem|Swap|oom_kill)' /proc/meminfo /proc/vmstat",
    "Read free memory, any container limit, and the count of OOM kills",
)
CONTAINER = Probe(
    "cat /sys/fs/cgroup/memory.stat /sys/fs/cgroup/memory/memory.stat 2>/dev/null"
    " | grep -E '^(anon|shmem|total_rss|total_shmem) '",
    "This is a container with a memory limit: read how much of it is in use",
)
# BusyBox ps abbreviates sizes, which then sort wrongly, and slim images have no ps at all.
LARGEST = Probe(
    "cat /proc/[0-9]*/status 2>/dev/null | awk '/^Name/ {n=$2} /^Pid/ {p=$2} /^VmRSS/ {print $2, p, n}'"
    " | sort -rn | head -5",
    "List the processes that use the most memory",
)
KILLS = Probe("dmesg | grep -i 'killed process' | tail -5", "See which processes the kernel killed for lack of memory")
_FIGURE = r"(\w+):?\s+(\d+)"


def check_memory(host: Host) -> Iterator[Finding]:
    seen = host.look(MEMORY)
    figures = seen.figures(_FIGURE)
    total = figures.get("MemTotal")
    if not total or "MemAvailable" not in figures:
        yield unchecked("Memory", seen.reason)
        return
    used = total - figures["MemAvailable"]
    text = f"{size(used)} of {size(total)} in use ({used / total:.0%}), {size(total - used)} available"
    if swapped := figures.get("SwapTotal", 0) - figures.get("SwapFree", 0):
        text += f"; {size(swapped)} of {size(figures['SwapTotal'])} swap in use"
    share = used / total

    if limit := next((kib for (limit,) in seen.rows(r"(\d+)$") if 0 < (kib := int(limit) // 1024) < total), None):
        inside = host.look(CONTAINER)
        if counts := inside.figures(r"(anon|shmem|total_rss|total_shmem) (\d+)"):
            # Page cache is left out: the kernel drops it before it kills anything.
            prefix = ("total_",) if "total_rss" in counts else ("anon", "shmem")
            held = sum(count for name, count in counts.items() if name.startswith(prefix)) // 1024
            share = max(share, held / limit)
            text = (
                f"the container uses {size(held)} of its {size(limit)} limit ({held / limit:.0%}); its host has {text}"
            )
        else:
            yield unchecked(f"The container's {size(limit)} memory limit", inside.reason)
    yield _judge(host, share * 100, f"{text}.")


def _judge(host: Host, percent: float, text: str) -> Finding:
    level = Level.PROBLEM if percent >= PROBLEM_PERCENT else Level.WARNING if percent >= WARNING_PERCENT else Level.FINE
    if level is Level.FINE and not (host.question.detail and "memory" in host.question.topics):
        return Finding(level, "Memory", text, weight=percent)
    seen = host.look(LARGEST)
    largest = [(size(int(kib)), f"{quote(name)} (PID {pid})") for kib, pid, name in seen.rows(r"(\d+) (\d+) (.+)")]
    details = tuple(f"{amount} in {process}" for amount, process in largest)
    details = details or (f"Could not check which processes use it: {seen.reason}.",)
    if level is Level.FINE:
        return Finding(Level.ANSWER, "Memory", text, details, weight=percent)
    suspect = largest[0][1] if largest else "the largest process"
    advice = f"See whether {suspect} keeps growing; if so restart or limit it, otherwise add memory."
    return Finding(level, "Memory", text, details, advice, percent)


def check_oom(host: Host) -> Iterator[Finding]:
    counters = host.look(MEMORY)
    figures = counters.figures(_FIGURE)
    count = figures.get("oom_kill")
    if count == 0:
        yield Finding(Level.FINE, "OOM kills", "none since boot.")
        return
    if not figures:
        yield unchecked("OOM kills", counters.reason)
        return
    seen = host.look(KILLS)
    victims = [
        f"{quote(name)} (PID {pid}) was killed" + (f" while using {size(int(kib))}" if kib else "")
        for pid, name, kib in seen.rows(r".*[Kk]illed process (\d+) \((.*?)\)(?:.*anon-rss:(\d+)kB)?")
    ]
    reason = seen.reason if seen.failure or seen.text.strip() else "the kernel's log holds no record of one"
    if not count and not victims:
        yield unchecked("OOM kills", f"this kernel keeps no count, and {reason}")
        return
    text = f"{plural(count or len(victims), 'kill')} since this kernel booted, in any container on it."
    advice = "Compare the time of the last kill with the incident; then raise that process's limit, or find its leak."
    details = tuple(victims) or (f"Could not check which processes: {reason}.",)
    yield Finding(Level.WARNING, "OOM kills", text, details, advice, count or len(victims))
