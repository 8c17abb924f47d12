"""A certificate, as a server presents it or as a file holds it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatch

from tools.diagnosis.facts.config import Config, config_of
from tools.diagnosis.facts.files import listing, recent_files
from tools.diagnosis.facts.sockets import endpoint
from tools.diagnosis.findings import Found, Values
from tools.diagnosis.host import Host, fact
from tools.diagnosis.probes import Answer

SOON = 14 * 86_400
CERTIFICATE_SETTING = r"""(?:cert(?:ificate)?(?:[_-]?file|[_-]?path)?|\bcrt)["']?[\s=:]+["']?(/[\w./@+-]+)"""
_KEY_SETTING = r"""key(?:[_-]?file)?["']?[\s=:]+["']?(/[\w./@+-]+)"""


@dataclass(frozen=True)
class Certificate:
    names: list[str]
    issuer: str
    begins: float
    ends: float
    serial: str
    is_self_signed: bool


def _parse(answer: Answer) -> Certificate | None:
    fields = {row[1]: row[2] for row in answer.matches(r"(subject|issuer|notBefore|notAfter|serial)=(.*)")}
    if len(fields) < 5:
        return None
    begins, ends = (
        datetime.strptime(fields[name], "%b %d %H:%M:%S %Y GMT").replace(tzinfo=UTC).timestamp()
        for name in ("notBefore", "notAfter")
    )
    names = re.findall(r"DNS:([^,\s]+)", answer.text) or re.findall(r"CN ?= ?([^,/]+)", fields["subject"])
    return Certificate(names, fields["issuer"], begins, ends, fields["serial"], fields["issuer"] == fields["subject"])


@fact
async def stored(host: Host, path: str) -> Certificate | None:
    # With no round left to resolve it, a link is found out on the host, and not read.
    real = next(iter(await listing(host, (path,), 0)), "") if host.rounds_left > 1 else path
    return _parse(await host.read("certificate", path=real))


def check_dates(host: Host, certificate: Certificate, service: str, path: str) -> Found | None:
    if certificate.ends < host.now:
        kind = "certificate_expired"
    elif certificate.begins > host.now:
        kind = "certificate_early"
    elif certificate.ends < host.now + min(SOON, (certificate.ends - certificate.begins) / 5):
        kind = "certificate_expiring"
    else:
        return None
    dates: Values = {
        "ended": certificate.ends,
        "left": certificate.ends - host.now,
        "wait": certificate.begins - host.now,
    }
    return host.report(kind, service=service, names=", ".join(certificate.names[:3]), path=path, **dates)


async def follow_key(host: Host, service: str) -> Found | None:
    """For a service that does not start, and cannot be asked why: whether only half of a pair was replaced."""
    if host.is_root:
        return None
    config, recent = await config_of(host, service), await recent_files(host)
    for line, row in config.find(CERTIFICATE_SETTING):
        keys = [
            it[1] for at, it in config.find(_KEY_SETTING) if at.path == line.path and abs(at.number - line.number) < 4
        ]
        if row[1] in recent and keys and keys[0] != row[1]:
            changed = recent[row[1]].modified
            if any(it.modified < changed - 3600 for it in (await listing(host, (keys[0],), 0)).values()):
                return host.report(
                    "key_older_than_certificate", service=service, path=row[1], key=keys[0], when=changed
                )
    return None


async def check_served(host: Host, service: str, address: str, port: int, site: str, config: Config) -> None:
    target = endpoint(address, port)
    paths = list(dict.fromkeys(row[1] for _, row in config.find(CERTIFICATE_SETTING)))[:6]
    files = {path: stored(host, path) for path in paths}
    answer = await host.read("tls", name=address, address=target, site=site or "localhost")
    if not (served := _parse(answer)):
        for row in answer.matches(r".*:error:.*?:SSL routines:[^:]*:([^:]+)")[:1]:
            host.report("tls_fails", row[0], service=service, target=target, message=row[1])
        return
    on_disk = {path: certificate for path, later in files.items() if (certificate := await later)}
    path = next((path for path, it in on_disk.items() if it.serial == served.serial), "")
    found = check_dates(host, served, service, path or target)
    for other, it in on_disk.items():
        if not path and it.ends > served.ends and set(it.names) & set(served.names):
            sequel = Found("certificate_not_loaded", {"service": service, "path": other}, [])
            found.sequels.append(sequel) if found else None
    values: Values = {
        "names": ", ".join(served.names[:3]),
        "path": path or target,
        "issuer": served.issuer,
        "site": site,
    }
    if site and not any(fnmatch(site.lower(), name.lower()) for name in served.names):
        host.report("certificate_misnamed", service=service, **values)
    elif served.is_self_signed:
        host.report("certificate_self_signed", service=service, **values)
    elif "num=20" in answer.text or "num=21" in answer.text:
        is_alone = len(answer.matches(r" *\d+ s:")) == 1
        kind = "certificate_chain_short" if is_alone else "certificate_untrusted"
        host.report(kind, *(it[0] for it in answer.matches("verify error.*")[:1]), service=service, **values)
    elif not site and not found and any(config.modified(it) > host.since for it in paths):
        host.report("certificate_served", service=service, **values)
