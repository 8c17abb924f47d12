"""`getssh check`: how the policy sees a command. Nothing is run and no host is contacted."""

import json
import sys
from collections.abc import Iterator

from getssh.config.preset_files import key_variables
from getssh.config.schema import load_config
from getssh.errors import Exit, UsageError
from getssh.options import Options
from getssh.terminal_text import visible
from tools.policy.judge import Policy, decide
from tools.step import Plan


def main(options: Options) -> int:
    config = load_config()
    inventory = config.inventory(options.ssh_config, key_variables(config))
    hosts = inventory.expand(options.hosts) if options.hosts is not None else ()
    policy = Policy(config.rules, inventory.matches, internal=config.internal, container=inventory.container)
    for command in _commands(options.command):
        assessment = policy.judge(Plan(None, hosts, commands={"command": command}, sudo=options.sudo), "run")
        ruling = decide(assessment, allow=options.allow, granted=False, repeat=False)
        reason = "; ".join(dict.fromkeys(filter(None, (assessment.reason, ruling.why))))
        if options.json:
            line = json.dumps({"command": command, "class": assessment.risk, "action": ruling.action, "reason": reason})
        else:
            line = f"{assessment.risk:<11}  {ruling.action:<7}  {visible(command)}\n{'':22}{visible(reason)}"
        print(line, flush=True)
    return Exit.DONE


def _commands(given: str | None) -> Iterator[str]:
    if given is None:
        with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as lines:
            yield from filter(None, map(str.strip, lines))
    elif given.strip():
        yield given
    else:
        raise UsageError("The command is empty. Give one to check, or none to read them from stdin.")
