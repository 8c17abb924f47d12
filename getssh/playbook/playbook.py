"""The playbook of a session: a play for each change that still stands at its end."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from getssh.playbook.copies import CopyTasks
from getssh.playbook.selection import Selection
from getssh.playbook.tasks import FIND_SHELL, Tasks, inventory_name
from getssh.playbook.text import Texts, dump
from getssh.terminal_text import one_line
from sessions.records import Proposal, Record
from sessions.reports.timeline import Timeline
from tools.hosts.names import split_user

Play = dict[str, Any]


def playbook(records: Sequence[Record], problems: Sequence[str] = (), steps: str = "") -> str:
    """`steps` is as for `Selection`."""
    return playbook_of(Selection(Timeline(records, problems), steps))


def playbook_of(selection: Selection) -> str:
    plays: list[Play] = []
    hosts: list[str] = []
    required: dict[str, str] = {}
    for change in selection.changes:
        told, step, succeeded = change
        hosts += succeeded
        name = one_line(f"Step {told.number}: {step.why or step.tool}")
        uploads = change.uploads()
        ways = {host: (uploads.get(host), split_user(host)[0]) for host in succeeded}
        for (upload, login), alike in groupby(succeeded, ways.__getitem__):
            texts = Texts(told.number)
            tasks = (CopyTasks(step, texts, upload, login) if upload else Tasks(step, texts)).build()
            targets = [split_user(host)[1] if upload else host for host in alike]
            required |= texts.required
            hosts += [file["host"] for file in upload["files"] if file["host"] != "local"] if upload else []
            plays += _plays(name, targets, {**_manner(step, texts), "tasks": tasks}, texts.variables)

    names = list(dict.fromkeys(map(inventory_name, hosts)))
    # An unknown host is only a warning to Ansible, so everything is checked before the first change.
    checks = [_require(f"{name} is defined", f"Set the variable {name}.") for name in required]
    checks += [
        _require(f"{name!r} in groups['all']", f"{name} is not in the inventory.")
        for name in names
        if name != "localhost"
    ]
    opening = _plays("Check the variables and the inventory", ["local"], {"tasks": checks}, {}) if checks else []
    opening += _plays("Reach every host", list(dict.fromkeys(hosts)), {"tasks": [FIND_SHELL]}, {})
    if not plays:
        opening = _plays("There is no change to replay", ["local"], {"tasks": []}, {})
    comments = "".join(f"# {one_line(line)}\n" for line in _comments(selection, names, required))
    return "\n".join([comments, *map(dump, [*opening, *plays])])


def _manner(step: Proposal, texts: Texts) -> Play:
    keywords: Play = {}
    if step.batches:
        keywords["serial"] = [1, max(map(len, step.batches))]
    if step.sudo:
        keywords |= {"become": True, "become_user": step.sudo_user or "root"}
    if texts.required:
        keywords["no_log"] = True
    return keywords


def _plays(name: str, hosts: list[str], body: Play, variables: dict[str, Any]) -> list[Play]:
    """One play, or one for each run of hosts that share a `user@`."""
    plays = []
    for login, sharing in groupby(hosts, lambda host: split_user(host)[0]):
        play = {"name": name, "hosts": list(map(inventory_name, sharing)), "gather_facts": False}
        own = {**variables, **({"ansible_user": login} if login else {})}
        plays.append({**play, "any_errors_fatal": True, **({"vars": own} if own else {}), **body})
    return plays


def _require(condition: str, message: str) -> dict[str, Any]:
    return {"name": f"Require {condition}", "ansible.builtin.assert": {"that": condition, "fail_msg": message}}


def _comments(selection: Selection, names: list[str], required: dict[str, str]) -> Iterator[str]:
    timeline = selection.timeline
    remote = "".join(f"{name}," for name in names if name != "localhost")
    yield f"The changes that succeeded in getssh session {timeline.header.id}: {timeline.title}"
    yield "Read it first: its commands run again every time."
    inventory = f" -i {shlex.quote(remote)}" if remote else ""
    secrets = " -e @secrets.yml" if required else ""
    yield f"Run: ansible-playbook{inventory}{secrets} FILE"
    yield from (f"Required variable {name}, for: {lead}" for name, lead in required.items())
    yield from selection.left_out
    if selection.passed_over:
        yield f"To choose the steps: getssh export {timeline.header.id} --format ansible --steps NUMBERS|all"
    yield from (f"Damage to the journal: {problem}" for problem in timeline.problems)
