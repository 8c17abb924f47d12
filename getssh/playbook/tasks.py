"""The Ansible tasks that do what one step did."""

import math
from typing import Any

from getssh.playbook.text import Template, Texts
from sessions.records import Proposal
from tools.batches import DEFAULT_WAIT
from tools.builtin.rollout import REBOOT_WAIT
from tools.files.intent import candidate_kind
from tools.hosts.names import split_user

Task = dict[str, Any]
POLL_SECONDS = 2
STARTUP_SECONDS = 60
"""Ansible counts its own login and start-up towards a task's timeout."""
CANDIDATE_CHECKS = {"sudoers": "/usr/sbin/visudo -cf %s", "sshd_config": "/usr/sbin/sshd -t -f %s"}
STAT_FIELDS = {"mode": "mode", "owner": "uid", "group": "gid"}

FIND_SHELL: Task = {
    "name": "Find bash, or else sh",
    "ansible.builtin.shell": {"cmd": "command -v bash || command -v sh"},
    "register": "getssh_shell",
    "changed_when": False,
    "check_mode": False,
}


def inventory_name(host: str) -> str:
    return "localhost" if host == "local" else split_user(host)[1]


def candidate_check(path: str) -> dict[str, str]:
    test = CANDIDATE_CHECKS.get(candidate_kind(path))
    return {"validate": test} if test else {}


class Tasks:
    """The builder of one step's tasks."""

    def __init__(self, step: Proposal, texts: Texts) -> None:
        self.step = step
        self.texts = texts
        wait = step.arguments.get("wait")
        self.wait = float(wait) if wait is not None else REBOOT_WAIT if step.arguments.get("reboots") else DEFAULT_WAIT

    def build(self) -> list[Task]:
        if self.step.tool == "run":
            return self._shell("command", "Run the command")
        return self._rollout() if self.step.tool == "rollout" else self._file()

    def _shell(self, name: str, title: str, **keywords: Any) -> list[Task]:
        """The task for one of the step's commands, if it has that one."""
        if not (command := self.step.commands.get(name)):
            return []
        shell = {"cmd": self.texts.value(f"{name}_text", command), "executable": Template("{{ getssh_shell.stdout }}")}
        limit = {"timeout": math.ceil(self.step.timeout) + STARTUP_SECONDS} if self.step.timeout else {}
        return [{"name": title, "ansible.builtin.shell": shell, **limit, **keywords}]

    def _check(self) -> list[Task]:
        retries = max(math.ceil(self.wait / POLL_SECONDS), 1)
        polling = {"register": "checked", "until": "checked.rc == 0", "retries": retries, "delay": POLL_SECONDS}
        limit = math.ceil(self.wait) + STARTUP_SECONDS
        return self._shell("check", "Wait for the check to pass", changed_when=False, timeout=limit, **polling)

    def _rollout(self) -> list[Task]:
        if self.step.arguments.get("reboots"):
            self.texts.define("reboot_text", self.step.commands["command"])
            reboot = {
                "reboot_command": Template("{{ getssh_shell.stdout }} -c {{ reboot_text | quote }}"),
                "reboot_timeout": math.ceil(self.wait),
            }
            change = [{"name": "Run the command, and wait for a new boot", "ansible.builtin.reboot": reboot}]
        else:
            change = self._shell("command", "Run the command")
        return guarded([*change, *self._check()], self._shell("revert", "Revert"))

    def _file(self) -> list[Task]:
        path = self.texts.value("path", self.step.arguments["path"])
        self.texts.variables |= {
            "file_was": Template("{{ file_read.content | default('') | b64decode | string }}"),
            "line_ends": ["\n", "\r\n"],
            "line_end": Template("{{ line_ends[1] if line_ends[1] in file_was else line_ends[0] }}"),
        }
        look: list[Task] = [
            {
                "name": "Look for the file",
                "ansible.builtin.stat": {"path": path, "follow": True},
                "register": "file_found",
            },
            {
                "name": "Read the file",
                "ansible.builtin.slurp": {"src": path},
                "register": "file_read",
                "when": "file_found.stat.exists",
                "no_log": True,
            },
        ]
        copy = {"dest": path, "follow": True}
        access = self._access()
        old_access = {name: Template(f"{{{{ file_found.stat.{STAT_FIELDS[name]} }}}}") for name in access}
        if self.step.tool == "edit_file":
            look.append(self._expect_old_text())
            content = "file_was if already_edited | bool else file_was | replace(old_here, new_here)"
        else:
            self._define_text("content")
            content = "content_here"
        write = {"content": Template(f"{{{{ ({content}) | string }}}}"), **copy, **access, **candidate_check(path)}
        steps = [{"name": "Write the file", "ansible.builtin.copy": write}, *self._proof()]
        restore = [
            {
                "name": "Restore the file",
                "ansible.builtin.copy": {"content": Template("{{ file_was | string }}"), **copy, **old_access},
                "when": "file_found.stat.exists",
            },
            {
                "name": "Remove the new file",
                "ansible.builtin.file": {"path": path, "state": "absent"},
                "when": "not file_found.stat.exists",
            },
            *self._reload_old(),
        ]
        return [*look, *guarded(steps, restore if len(steps) > 1 else [])]

    def _proof(self) -> list[Task]:
        steps = [
            *self._shell("validate", "Validate", changed_when=False),
            *self._shell("reload", "Reload", register=f"reloaded{self.texts.step}"),
        ]
        if polled := self._check():
            steps += [{"name": "Check over a new connection", "ansible.builtin.meta": "reset_connection"}, *polled]
        return steps

    def _reload_old(self) -> list[Task]:
        return self._shell("reload", "Reload the old file", when=f"reloaded{self.texts.step} is defined")

    def _access(self) -> dict[str, str]:
        user, _, group = self.step.arguments.get("owner", "").partition(":")
        given = {"mode": self.step.arguments.get("mode"), "owner": user, "group": group}
        return {name: value for name, value in given.items() if value}

    def _define_text(self, name: str) -> None:
        """Define NAME_text as it was written, and NAME_here with the line ends of the host's file."""
        self.texts.define(f"{name}_text", self.step.arguments[name])
        converted = f"{name}_text | replace(line_ends[1], line_ends[0]) | replace(line_ends[0], line_end)"
        self.texts.variables[f"{name}_here"] = Template(
            f"{{{{ ({converted} if line_ends[0] in file_was else {name}_text) | string }}}}"
        )

    def _expect_old_text(self) -> Task:
        self._define_text("old")
        self._define_text("new")
        edited = "new_here in file_was and (old_here not in file_was or old_here in new_here)"
        self.texts.variables["already_edited"] = Template(f"{{{{ {edited} }}}}")
        expectation = {
            "that": "already_edited | bool or file_was.count(old_here) == 1",
            "fail_msg": "The text to replace is not in the file exactly once.",
        }
        return {"name": "Find the text to replace", "ansible.builtin.assert": expectation}


def guarded(tasks: list[Task], undo: list[Task]) -> list[Task]:
    """A rescue would count as success, so it ends by failing: the hosts after this one are then left alone."""
    if not undo:
        return tasks
    stop = {"name": "Stop here", "ansible.builtin.fail": {"msg": "The change failed on this host, and was reverted."}}
    return [{"block": tasks, "rescue": [*undo, stop]}]
