"""Recent errors in the journal or, where there is none to read, in the syslog files."""

import re
from collections import Counter
from collections.abc import Iterator

from providers.offline.evidence import Finding, Host, Level, Probe, plural, quote, unchecked

MOST_LINES = 50
JOURNAL = Probe(f"journalctl -p err --since -1h -n {MOST_LINES} | cut -c-250", "Read the last hour's errors")
FILES = Probe(
    "tail -vn 500 /var/log/syslog /var/log/messages | grep -iE '^==>|err|fail|crit|fatal|panic'"
    f" | tail -{MOST_LINES} | cut -c-250",
    "The journal gave no answer: read recent errors from the syslog files",
)
_ENTRY = r"(?:\S+ +\d+ \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT\S+) \S+ (.+)"
_SEVERE = re.compile(r"\b(?:err|errors?|fail\w*|crit|critical|fatal|panic)\b", re.IGNORECASE)


def check_logs(host: Host) -> Iterator[Finding]:
    journal = host.look(JOURNAL)
    if journal.failure:
        yield unchecked("Logs", journal.failure)
        return
    # Without the right group, journalctl shows the account's own entries and exits 0.
    partial = re.search("not seeing messages from|insufficient permissions", journal.text)
    entries = [entry for (entry,) in journal.rows(_ENTRY)]
    quiet = "-- No entries --" in journal.text and "No journal files" not in journal.text
    if entries:
        yield _summary(entries, "this account's part of the journal" if partial else "the journal", " in the last hour")
    elif quiet and not partial:
        yield Finding(Level.FINE, "Logs", "no errors in the journal in the last hour.")
    if partial or not (entries or quiet):
        yield _from_files(host, "the system's journal needs root" if partial else "no journal could be read")


def _from_files(host: Host, no_journal: str) -> Finding:
    seen = host.look(FILES)
    if entries := [entry for (entry,) in seen.rows(_ENTRY) if _SEVERE.search(entry)]:
        return _summary(entries, "the last 500 lines of the syslog files", ", of any age")
    if seen.failure:
        return unchecked("Logs", f"{no_journal}, and for the syslog files {seen.failure}")
    if "Permission denied" in seen.text:
        return unchecked("Logs", f"{no_journal}, and reading the syslog files needs root")
    if files := [quote(name) for (name,) in seen.rows("==> (.*) <==")]:
        return Finding(Level.FINE, "Logs", f"no errors in the last 500 lines of {' and '.join(files)}.")
    return unchecked("Logs", f"{no_journal}, and there is no readable syslog file")


def _summary(entries: list[str], source: str, period: str) -> Finding:
    """Count as one the lines that differ only in their numbers, and show the latest of each kind."""
    kinds = [re.sub(r"\d+", "0", entry) for entry in entries]
    latest = dict(zip(kinds, entries, strict=True))
    details = tuple(f"{count} × {quote(latest[kind])}" for kind, count in Counter(kinds).most_common(3))
    count = ("at least " if len(entries) >= MOST_LINES - 2 else "") + plural(len(entries), "error line")
    advice = "Read the log around the most frequent error, and see when it began."
    return Finding(Level.WARNING, "Logs", f"{count} in {source}{period}.", details, advice, len(entries))
