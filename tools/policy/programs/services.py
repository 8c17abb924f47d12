"""Clients of containers and clusters."""

import re
from dataclasses import replace

from tools.policy import streams
from tools.policy.invocation import HOST, Invocation
from tools.policy.variables import KUBECONFIG

_HEALTH = r"/(?:(?:healthz|readyz|livez)(?:/[\w-]+)?(?:\?verbose)?|metrics|version|apis/metrics\.k8s\.io/[\w/-]+)"


def container_exec(invocation: Invocation) -> None:
    invocation.enters += invocation.values("-w --workdir")
    invocation.exports += invocation.values("-e --env")
    if "compose" not in invocation.name and not invocation.has("-i --interactive"):
        invocation.input = streams.NOTHING


def cluster(invocation: Invocation) -> None:
    invocation.require(KUBECONFIG, invocation.values("--kubeconfig"))
    invocation.require(r"(?![\w-]*file\b).*", invocation.values("-o --output"))


def pod_exec(invocation: Invocation) -> None:
    """Until it meets `--`, kubectl takes options from anywhere, and the command starts after it."""
    cluster(invocation)
    if not invocation.has("-i --stdin"):
        invocation.input = streams.NOTHING
    if not invocation.has("--"):
        invocation.refuse(f"`{invocation.name}` needs `--` before its command")
        texts = [word.text for word in invocation.operands]
        invocation.commands += [invocation.operands[texts.index("--") + 1 :]] if "--" in texts[:-1] else []


def compose(invocation: Invocation) -> None:
    """A compose file can be fetched from a git repository or a registry."""
    invocation.require(r"(?!github\.com/)[^:@]+\.ya?ml", invocation.values("-f --file"))
    container_exec(invocation)


def etcd(invocation: Invocation) -> None:
    _contacts_each(invocation, "--endpoints")


def kafka(invocation: Invocation) -> None:
    _contacts_each(invocation, "--bootstrap-server --zookeeper")


def _contacts_each(invocation: Invocation, options: str) -> None:
    for word in invocation.values(options):
        for address in word.text.split(","):
            invocation.contacts(replace(word, text=address), rf"(?:https?://)?{HOST}(?::\d+)?")


def resources(invocation: Invocation) -> None:
    """A table of secrets gives only their names."""
    cluster(invocation)
    invocation.require(_HEALTH, invocation.values("--raw"))
    kinds = invocation.operands[:1] + [word for word in invocation.operands if "/" in word.text]
    formats = invocation.values("-o --output --template -v --v")
    formats += [word for word in invocation.values("--sort-by") if not re.fullmatch(r"\.?metadata\.\w+", word.text)]
    shows_values = any(not word.exact or word.text not in ("name", "wide") for word in formats)
    names_secrets = any(not word.exact or re.search(r"(?i)(?:^|,)(?:secret|oauth)", word.text) for word in kinds)
    if invocation.name.endswith("get") and shows_values and names_secrets:
        invocation.refuse(f"`{invocation.name}` may show the cluster's secrets")
