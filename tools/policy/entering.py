"""A step in a container as its host sees it: a call of the runtime's `exec`."""

import shlex
from collections.abc import Iterable

from tools.hosts.containers import Container
from tools.policy.subject import Subject
from tools.step import Plan


def entry_into(inside: Container, commands: Iterable[str]) -> Subject:
    """As getssh calls it, and as a person would for each command. What runs inside is judged as the step itself."""
    by_hand = shlex.join(inside._replace(context="").exec_words())
    lines = [shlex.join([*inside.exec_words("-i"), "sh"]), *(f"{by_hand} {command}" for command in commands)]
    whole = Subject.of(Plan(None, commands={line: line for line in lines}, sudo=inside.sudo), lambda host: False)
    outer = ([inside.program[0]], ["sudo", inside.program[0]])
    return Subject({"": [it for it in whole.commands if any([w.text for w in it.words[: len(o)]] == o for o in outer)]})
