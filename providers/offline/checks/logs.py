"""Recent errors in the journal or, where there is none to read, in the syslog files; or in a file that is named."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator

from providers.offline.evidence import Finding, Host, Level, Probe, plural, quote, unchecked

MOST_LINES = 50
JOURNAL = Probe(f"journalctl -p err --since -1h -n {MOST_LINES} | cut -c-250", "Read the last hour's errors")
SYSLOG = ("/var/log/syslog", "/var/log/messages")
_STAMP = r"(?:\S+ +\d+ \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT\S+) \S+ "
_SEVERE = re.compile(r"\b(?:err|errors?|fail\w*|crit|critical|fatal|panic)\b", re.IGNORECASE)


def check_logs(host: Host) -> Iterator[Finding]:
    if host.question.paths:
        yield from (_from_files(host, (path,)) for path in host.question.paths)
        return
    journal = host.look(JOURNAL)
    if journal.failure:
        yield unchecked("Logs", journal.failure)
        return
    # Without the right group, journalctl shows the account's own entries and exits 0.
    partial = re.search("not seeing messages from|insufficient permissions", journal.text)
    entries = [entry for (entry,) in journal.rows(f"{_STAMP}(.+)")]
    quiet = "-- No entries --" in journal.text and "No journal files" not in journal.text
    if entries:
        yield _summary(entries, "this account's part of the journal" if partial else "the journal", " in the last hour")
    elif quiet and not partial:
        yield Finding(Level.FINE, "Logs", "no errors in the journal in the last hour.")
    if partial or not (entries or quiet):
        no_journal = "the system's journal needs root" if partial else "no journal could be read"
        yield _from_files(host, SYSLOG, f"{no_journal}; as for the syslog files, ")


def _from_files(host: Host, paths: tuple[str, ...], preface: str = "") -> Finding:
    command = f"tail -vn 500 {shlex.join(paths)} | grep -iE '^==>|err|fail|crit|fatal|panic'"
    seen = host.look(Probe(f"{command} | tail -{MOST_LINES} | cut -c-250", "Read recent errors from the log files"))
    lines = [line for line in seen.lines if not re.match(r"==> |tail: |\S*sh: ", line)]
    if entries := [re.sub(f"^{_STAMP}", "", line) for line in lines if _SEVERE.search(line)]:
        return _summary(entries, f"the last 500 lines of {' or '.join(map(quote, paths))}", ", of any age")
    if "Permission denied" in seen.text:
        return unchecked("Logs", f"{preface}reading {' or '.join(map(quote, paths))} needs root")
    files = [quote(name) for (name,) in seen.rows("==> (.*) <==")]
    # tail prints a heading for a directory too, before it fails to read it.
    if files and not seen.rows("tail: .*(?:Is a directory|read error|error reading)"):
        return Finding(Level.FINE, "Logs", f"no errors in the last 500 lines of {' and '.join(files)}.")
    return unchecked("Logs", preface + seen.reason)


def _summary(entries: list[str], source: str, period: str) -> Finding:
    """Count as one the lines that differ only in their numbers, and show the latest of each kind."""
    kinds = [re.sub(r"\d+", "0", entry) for entry in entries]
    latest = dict(zip(kinds, entries, strict=True))
    details = tuple(f"{count} × {quote(latest[kind])}" for kind, count in Counter(kinds).most_common(3))
    count = ("at least " if len(entries) >= MOST_LINES - 2 else "") + plural(len(entries), "error line")
    advice = "Read the log around the most frequent error, and see when it began."
    return Finding(Level.WARNING, "Logs", f"{count} in {source}{period}.", details, advice, len(entries))
