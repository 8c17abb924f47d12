"""Web servers, as a visitor finds them: each site's answer and certificate, and the statuses in the access logs."""

import re
from collections import defaultdict
from dataclasses import dataclass

from tools.diagnosis.facts.config import Config, config_of
from tools.diagnosis.facts.containers import containers
from tools.diagnosis.facts.events import is_access_log, log_files, log_owners
from tools.diagnosis.facts.services import services
from tools.diagnosis.facts.sockets import endpoint, listeners, network
from tools.diagnosis.findings import Found, Values, kinds
from tools.diagnosis.host import Host
from tools.diagnosis.trails.certificates import check_served
from tools.diagnosis.trails.paths import follow_access, follow_missing
from tools.diagnosis.trails.signs import config_for

MAX_SITES = 6
MAX_ACCESS_LOGS = 4
SLOW = 2.0


@dataclass(frozen=True)
class Site:
    service: str
    address: str
    port: int
    name: str
    is_tls: bool

    @property
    def url(self) -> str:
        return f"http{'s' if self.is_tls else ''}://{endpoint(self.address, self.port)}/"


async def check(host: Host) -> None:
    await network(host)  # its own addresses may be contacted
    servers = [it.name for it in (await services(host)).values() if it.software and it.software.web and it.is_running]
    logs = [(path, owner) for path, owner in (await log_owners(host)).items() if is_access_log(path)]
    await host.all(
        [
            *(_visit_all(host, name) for name in servers),
            *(_statuses(host, *log) for log in host.at_most(MAX_ACCESS_LOGS, logs, "access_log")),
            _visit_containers(host),
        ]
    )


async def _visit_all(host: Host, service: str) -> None:
    config, sites = await config_of(host, service), {}
    listening = {it.port: it for it in reversed(await listeners(host)) if it.port}
    for line, row in config.find(r"^(?:listen|bind|<virtualhost)\s+(?:\S*:)?(\d+)\b(?!\.)(.*)"):
        if (
            not (listener := listening.get(int(row[1])))
            or re.search("proxy_protocol|accept-proxy", row[2])
            or _is_raw_tcp(config, line.path, line.number)
        ):
            continue
        names = [
            it[1]
            for at, it in config.find(r"^server_?name\s+([a-z\d][\w.-]*\.\w+)")
            if at.path == line.path and at.number > line.number
        ]
        address = (
            "127.0.0.1"
            if listener.takes("127.0.0.1")
            else listener.address.replace("::", "::1", listener.address == "::")
        )
        is_tls = "ssl" in row[2] or listener.port in (443, 8443)
        site = Site(service, address, listener.port, "".join(names[:1]), is_tls)
        sites[site.port, site.name] = site
    if config.find(r"^(proxy|fastcgi|uwsgi)_pass\s") and not config.find(r"^client_max_body_size\s"):
        host.report("uploads_at_default", service=service)
    named = {port for port, name in sites if name}
    chosen = host.at_most(MAX_SITES, [it for it in sites.values() if it.name or it.port not in named], "http")
    tls = (check_served(host, it.service, it.address, it.port, it.name, config) for it in chosen if it.is_tls)
    await host.all([*(_visit(host, site) for site in chosen), *tls])


def _is_raw_tcp(config: Config, path: str, number: int) -> bool:
    """Whether the line is in a part of the config that passes on another protocol than HTTP."""
    modes = [(it.number, row[0]) for it, row in config.find(r"^mode (tcp|http)|^(stream|http) \{") if it.path == path]
    nearest = min(modes, key=lambda mode: abs(mode[0] - number), default=(0, ""))
    return "tcp" in nearest[1] or "stream" in nearest[1]


async def _visit_containers(host: Host) -> None:
    sites = [
        Site(it.name, address.replace("0.0.0.0", "127.0.0.1"), port, "", is_tls=inner == 443)
        for it in (await containers(host)).values()
        for address, port, inner in it.published
        if it.is_running and inner in (80, 443, 8000, 8080) and ":" not in address
    ]
    await host.all(_visit(host, site) for site in host.at_most(MAX_SITES, sites, "http"))


async def _visit(host: Host, site: Site) -> None:
    header = f"Host: {site.name or site.address}"
    answer = await host.read("http", name=site.address, url=f"{site.url}?getssh", header=header)
    status = next((int(row[1]) for row in answer.matches(r"HTTP/\S+ (\d+)")), 0)
    took = next((float(row[1]) for row in answer.matches(r"took ([\d.]+)")), 0)
    location = next((row[1] for row in answer.matches(r"(?i)location: (\S+)")), "")
    values: Values = {"url": site.url, "site": site.name, "status": str(status), "took": took, "location": location}
    itself = rf"http{'s' if site.is_tls else ''}://{re.escape(site.name or site.address)}(:{site.port})?"
    complaints = [line for line in answer.lines if line.startswith("curl: ")]
    if re.fullmatch(rf"({itself})?/\?getssh", location) or (site.is_tls and re.match(r"http://.*/\?getssh", location)):
        kind = "redirect_loop"
    elif status >= 500:
        kind = "http_fails"
    elif complaints:
        kind, values["message"] = "http_silent", complaints[0]
    elif took >= SLOW or status in (401, 403, 404, 429):
        kind = "http_slow" if took >= SLOW else "http_refuses"
    else:
        return
    found = host.report(kind, *answer.lines[:1], service=site.service, **values)
    found.values["setting"] = await _setting(host, site.service, str(status))
    found.bonus = 30 if str(found.values["setting"]).startswith("return") and kind != "redirect_loop" else 0
    found.is_live = found.level == "problem"


async def _setting(host: Host, service: str, status: str) -> str:
    """The line of config that gives this status, if one does."""
    kind = kinds().get(f"status_{status}")
    line = (await config_for(host, service)).governing(rf"^return\s+{status}\b|{kind.setting if kind else '$^'}")
    return f"{line.text.rstrip(';')} ({line.place})" if line else ""


async def _statuses(host: Host, path: str, service: str) -> None:
    listed = await log_files(host)
    if path in listed and listed[path].modified < host.now - 3600:
        return
    paths = (f"{path}.1", path) if f"{path}.1" in listed else (path,)
    failing = defaultdict(list)
    for row in (await host.read("access_log", paths=paths)).matches(r"(\d{3}) (\d+) (\d+) (\d+) (.*)"):
        worked, failed, failed_before = int(row[2]), int(row[3]), int(row[4])
        # A page that has always failed now and then must do so for longer than chance allows.
        if row[1] != "499" and (failed_before / (failed_before + worked)) ** failed < 0.01:
            failing[row[1]].append(row)
    for status, rows in failing.items():
        pages = [page[1] for row in rows if (page := re.search(r'"([A-Z]+ [^\s?"]+)', row[5]))]
        kind, count = f"status_{status}", sum(int(row[3]) for row in rows)
        found = host.report(kind if kind in kinds() else "status_rises", rows[0][5], service=service, status=status)
        found.values |= {"count": count, "path": path, "message": ", ".join(sorted(pages)[:4])}
        found.values["setting"] = await _setting(host, service, status)
        found.is_live = any(int(row[3]) >= 2 and int(row[2]) >= 10 for row in rows)
        found.severity = "problem" if found.is_live else "warning"
        if status in ("403", "404") and pages:
            await _file_behind(host, service, pages[0].split()[1], found)


async def _file_behind(host: Host, service: str, page: str, seen: Found) -> None:
    """The file that a page would be, if the server has just one root."""
    roots = {row[1] for _, row in (await config_of(host, service)).find(r'^(?:root|documentroot)\s+"?(/[^\s;"]+)')}
    if len(roots) == 1 and re.fullmatch(r"[\w/-]+\.\w+", page):
        path = roots.pop().rstrip("/") + page
        found = await follow_missing(host, path, service) or await follow_access(host, path, service, "read")
        if found:
            found.severity = seen.severity
            found.evidence += seen.evidence
