"""The Ansible tasks that do what a copy did. They read its sources as those are when the playbook runs."""

from typing import Any

from getssh.playbook.tasks import Task, Tasks, candidate_check, guarded, inventory_name
from getssh.playbook.text import Template, Texts
from sessions.records import Proposal
from tools.hosts.names import LOCAL, split_user

_EACH_FILE = {
    "loop": Template("{{ copied_files }}"),
    "loop_control": {"index_var": "number", "label": Template("{{ item.dest }}")},
}
_DEST = Template("{{ item.dest }}")
_EXISTED = "files_found.results[number].stat.exists"
_FETCHED, _SAVED = (Template(f"{{{{ {folder}.path }}}}/{{{{ number }}}}") for folder in ("fetched", "saved"))
_HERE = {"delegate_to": "localhost", "become": False}


class CopyTasks(Tasks):
    def __init__(self, step: Proposal, texts: Texts, upload: dict[str, Any], login: str) -> None:
        """`login` is the targets' `user@`. As a play's variable it would hold for the sources too."""
        super().__init__(step, texts)
        self._files, self._folders = upload["files"], upload["folders"]
        self._login = login

    def build(self) -> list[Task]:
        files = self.texts.variables["copied_files"] = list(map(_item, self._files))
        is_remote = any(file["host"] != LOCAL for file in self._files)
        owner = {name: value for name, value in self._access().items() if name != "mode"}
        steps: list[Task] = [
            {
                "name": "Make a folder",
                "ansible.builtin.file": {**folder, "mode": folder["mode"].zfill(4), "state": "directory", **owner},
            }
            for folder in self._folders
        ]
        source = _FETCHED if is_remote else Template("{{ item.src }}")
        copy = {"src": source, "dest": _DEST, "follow": True, "mode": Template("{{ item.mode }}"), **owner}
        copy |= {"decrypt": False, "validate": Template("{{ item.validate | default(omit) }}")}
        steps.append({"name": "Copy the files", "ansible.builtin.copy": copy, "diff": False, **_EACH_FILE})
        if proof := self._proof():
            steps = _with_folder("saved", [*_SAVE, *guarded([*steps, *proof], [*_RESTORE, *self._reload_old()])])
        if self._login:
            steps = [{"block": steps, **_as(self._login)}]
        if not is_remote:
            return steps
        fetch = {
            "name": "Fetch the files",
            "ansible.builtin.fetch": {"src": Template("{{ item.src }}"), "dest": _FETCHED, "flat": True},
            "delegate_to": Template("{{ item.host }}"),
            **_EACH_FILE,
        }
        logins = dict.fromkeys(file["login"] for file in files)
        fetches = [{**fetch, "when": f"item.login == {login!r}", **_as(login)} for login in logins]
        return _with_folder("fetched", [*fetches, *steps], **_HERE)


def _item(file: dict[str, str]) -> dict[str, str]:
    source = {"host": inventory_name(file["host"]), "login": split_user(file["host"])[0]}
    return file | source | {"mode": file["mode"].zfill(4)} | candidate_check(file["dest"])


def _as(login: str) -> Task:
    return {"vars": {"ansible_user": login}} if login else {}


def _with_folder(name: str, tasks: list[Task], **where: Any) -> list[Task]:
    """The tasks, with a private folder that goes when they end."""
    make = {"name": "Make a private folder", "ansible.builtin.tempfile": {"state": "directory"}, "register": name}
    path = Template(f"{{{{ {name}.path }}}}")
    remove = {"name": "Remove the private folder", "ansible.builtin.file": {"path": path, "state": "absent"}}
    return [make | where, {"block": tasks, "always": [remove | where]}]


_SAVE: list[Task] = [
    {
        "name": "Look for the files",
        "ansible.builtin.stat": {"path": _DEST, "follow": True, "get_checksum": False},
        "register": "files_found",
        **_EACH_FILE,
    },
    {
        "name": "Save the old files",
        "ansible.builtin.command": {"argv": ["cp", "-p", _DEST, _SAVED]},
        "when": _EXISTED,
        **_EACH_FILE,
    },
]
_RESTORE: list[Task] = [
    {
        "name": "Restore the old files",
        "ansible.builtin.command": {"argv": ["cp", "-pf", _SAVED, _DEST]},
        "when": _EXISTED,
        **_EACH_FILE,
    },
    {
        "name": "Remove the new files",
        "ansible.builtin.file": {"path": _DEST, "state": "absent"},
        "when": f"not {_EXISTED}",
        **_EACH_FILE,
    },
]
