"""Small oddities of system programs."""

import re

from tools.policy.usage import Usage


def needs_an_argument(usage: Usage) -> None:
    if not usage.options and not usage.operands:
        usage.refuse(f"`{usage.name}` alone starts the server")


def parted(usage: Usage) -> None:
    if not usage.operands and not usage.has("-l --list"):
        usage.refuse("`parted` alone takes commands from its input")


def lsof(usage: Usage) -> None:
    """Options may also start with `+`, and a name after `@` is looked up."""
    for word in usage.operands + usage.values("-i -s -g -S -T -L -F"):
        if word.unknown or re.match(r"\+(?![Ddc]$|L\d*$)|[^@]*@(?![\d.]+(?::\d+)?$)", word.text):
            usage.refuse_argument(word)
    usage.require(r"[\w:,.^@-]*", usage.values("-i -s"))
    usage.require(r"\d*", usage.values("-g -S -L"))


def smartctl(usage: Usage) -> None:
    """Some logs take a value after a comma, and are then set or reset."""
    usage.require(r"\w+", usage.values("-l"))


def rpm(usage: Usage) -> None:
    """rpm expands macros, which can run commands, and downloads URLs."""
    for word in usage.operands:
        if word.unknown or re.search("%|://", word.text):
            usage.refuse_argument(word)
