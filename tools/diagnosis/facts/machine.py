"""The machine as a whole: its clock, its gauges and its accounts."""

import re
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

from tools.diagnosis.host import Host, fact


@dataclass(frozen=True)
class Machine:
    system: str
    name: str
    cores: int
    ticks: int
    """In a second."""
    page: int
    zone: timezone


@fact
async def machine(host: Host) -> Machine:
    """Also tells the host its time and whether it is read as root, so it is the first thing to be started."""
    answer = await host.read("identity")
    words = dict(re.findall(r"\b(now|uid|cores|ticks|page) (\d+)", answer.text))
    host.now, host.is_root = float(words.get("now", time.time())), words.get("uid") == "0"
    host.has_sudo = "lacks sudo" not in answer.lines
    host.skew = host.now - time.time()
    offset = re.search(r"now \d+ ([+-])(\d\d)(\d\d)", answer.text)
    minutes = int(f"{offset[1]}{int(offset[2]) * 60 + int(offset[3])}") if offset else 0
    system, name = next((found.groups() for found in answer.matches(r"([A-Z]\w+) (\S+)$")), ("", ""))
    cores, ticks, page = int(words.get("cores", 1)), int(words.get("ticks", 100)), int(words.get("page", 4096))
    return Machine(system, name, cores, ticks, page, timezone(timedelta(minutes=minutes)))


class Gauges(dict[str, str]):
    """The text of small files in /proc, by their last names, and the lines of meminfo by theirs."""

    def number(self, name: str, place: int = 0) -> float:
        """0 if the host has no such figure."""
        numbers = re.findall(r"(?<![\w.])\d+(?:\.\d+)?", self.get(name, ""))
        return float(numbers[place]) if place < len(numbers) else 0.0


@fact
async def gauges(host: Host) -> Gauges:
    found = Gauges()
    for line in (await host.read("gauges")).matches(r"/proc/(?:meminfo:|(?:[\w/]+/)?)([\w-]+):(.*)"):
        found[line[1]] = f"{found.get(line[1], '')}{line[2]}\n"
    return found


class Account(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: frozenset[str]
    home: str = ""
    shell: str = ""


class Accounts(dict[str, Account]):
    def of(self, uid: int) -> Account:
        known = (account for account in self.values() if account.uid == uid)
        return next(known, None) or Account(str(uid), uid, uid, frozenset({str(uid)}))


@fact
async def accounts(host: Host) -> Accounts:
    answer = await host.read("accounts")
    groups = defaultdict(set)  # by a group's number, and by each member's name
    for group in answer.matches(r"([^:]+):(\d+):([^:]*)$"):
        for key in (group[2], *group[3].split(",")):
            groups[key].add(group[1])
    found = Accounts()
    for user in answer.matches(r"([^:]+):(\d+):(\d+):([^:]*):([^:]*)$"):
        own = frozenset(groups[user[3]] | groups[user[1]])
        found[user[1]] = Account(user[1], int(user[2]), int(user[3]), own, user[4], user[5])
    return found


def moment(text: str, zone: timezone = UTC) -> float:
    """The time in a text such as `Sat 2026-01-31 08:00:00 UTC` or `2026-01-31T08:00:00.5Z`, or 0."""
    found = re.search(r"([12]\d{3}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)?([+-]\d\d:?\d\d|Z)?", text)
    if not found:
        return 0.0
    parsed = datetime.fromisoformat(f"{found[1]}T{found[2]}{found[3] or ''}")
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)).timestamp()
