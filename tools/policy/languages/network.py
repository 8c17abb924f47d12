"""Clients that may ask this host for something, and no other."""

import re

from tools.policy.usage import LOOPBACK, Usage

_URL = rf"(?:https?://)?{LOOPBACK}(?::\d+)?(?:/[^\s\\]*)?"
_PLAIN_HEADER = (
    r"(?i:host|accept(?:-encoding|-language)?|user-agent|content-type|connection|origin|authorization):[^\r\n]*"
)


def _only_loopback_urls(usage: Usage) -> None:
    for url in usage.operands:
        usage.contacts(url, _URL)


def curl(usage: Usage) -> None:
    _only_loopback_urls(usage)
    usage.require("GET|HEAD", usage.values("-X --request"))
    usage.require("/dev/null|-", usage.values("-o --output -D --dump-header"))
    usage.require(_PLAIN_HEADER, usage.values("-H --header"))
    usage.require(r"[^\r\n]*", usage.values("-A --user-agent"))
    usage.require(r"(?!@)(?!.*%output).*", usage.values("-w --write-out"))


def wget(usage: Usage) -> None:
    """wget follows redirects, which can lead anywhere, unless told not to."""
    _only_loopback_urls(usage)
    usage.require("/dev/null|-", usage.values("-O --output-document"))
    usage.require("0", usage.values("--max-redirect"))
    if not usage.has("--max-redirect"):
        usage.refuse("`wget` follows redirects to any address")


def tls_client(usage: Usage) -> None:
    usage.sends_input = True
    for address in usage.values("-connect"):
        usage.contacts(address, rf"{LOOPBACK}:\d+")


def lookup(usage: Usage) -> None:
    """Looking up `data.example.com` sends the data to whoever serves example.com. A bare name goes nowhere."""
    if usage.name == "nslookup" and not usage.operands:
        usage.refuse("`nslookup` alone takes names from its input")
    is_getent = usage.name.startswith("getent")
    for index, word in enumerate(usage.operands):
        names_server = index > 0 and usage.name in ("host", "nslookup")
        pattern = LOOPBACK if names_server else rf"[A-Za-z][\w-]*|{LOOPBACK}"
        usage.contacts(word, pattern if is_getent else rf"{pattern}|@{LOOPBACK}|\+(?:short|noall|answer|search)")


def port_probe(usage: Usage) -> None:
    for host in usage.operands[:1]:
        usage.contacts(host)
    usage.require(r"\d+(?:-\d+)?", usage.operands[1:])


def ip(usage: Usage) -> None:
    texts = [word.text for word in usage.operands]
    if texts[:2] == ["netns", "exec"] and usage.operands[3:]:
        usage.commands.append(usage.operands[3:])


def socket_filter(usage: Usage) -> None:
    """ss looks up the names in its filter."""
    for word in usage.operands:
        if word.unknown or re.search(r"[A-Za-z-]\d*\.\w|\.[A-Za-z]", word.text):
            usage.contacts(word)


def iptables(usage: Usage) -> None:
    """Letters after -L or -S in one word are a chain's name to some versions, and further options to others."""
    usage.require(r"[nvx]+", usage.values("-L -S"))
