"""Programs whose first operand is not a file, or that read whole folders."""

import re
from dataclasses import replace

from tools.policy.usage import Usage
from tools.policy.words import Word


def grep(usage: Usage) -> None:
    has_pattern = usage.has("-e -f --regexp --file")
    # A pattern that is a glob may become several words, and all but the first are then files.
    is_one_word = all(not (word.glob or word.splits or word.tree) for word in usage.operands[:1])
    paths = usage.operands[1:] if is_one_word and not has_pattern else usage.operands
    if usage.name == "rg" or usage.has("-r -R --recursive"):
        paths = [replace(word, tree=True) for word in paths or [Word(".")]]
    usage.opens += paths


def diff(usage: Usage) -> None:
    """Given folders, it shows the files in them even without -r."""
    usage.opens += [replace(word, tree=True) for word in usage.operands]


def jq(usage: Usage) -> None:
    # --arg has a second value, which is counted among the operands.
    usage.opens += usage.operands[1:]
    for word in usage.operands[: 1 + len(usage.values("--arg --argjson"))]:
        if word.unknown or re.search(r"\b(?:import|include)\b", word.text):
            usage.refuse_argument(word)
    usage.opens += [word for word in usage.operands[:1] if not word.exact]


def tar(usage: Usage) -> None:
    """Only listing. To tar, an archive with a colon in its name is on another host."""
    archives = usage.values("-f --file")
    if not usage.has("-t --list"):
        usage.require(r"[vzjJ]*t[vzjJ]*f", usage.operands[:1] or [Word("")])
        archives += usage.operands[1:2]
    elif usage.operands and not usage.leading:
        usage.refuse_argument(usage.operands[0])
    usage.require("[^:]+", archives)
