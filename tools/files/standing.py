"""Where a file change stands on its host, and the status that this proves. What it does not prove is `unknown`."""

from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from tools.files.access import Access
from tools.step import HostResult, Mark, Status

MARK = "write"
UPLOAD = "upload"
"""A copy's mark before anything is staged. For a playbook it lists `files` and `folders`, up to `MAX_REPLAYED`."""
MAX_REPLAYED = 500
UNSETTLED = ("none", "waiting", "pending", "reverting")
"""The markers that may yet move, while something is at work on the change."""

_LOOK = "look at the service now"


@dataclass(frozen=True, slots=True)
class Write:
    """The mark that is on disk before a file is touched. Its fields are part of the session format."""

    target: str
    machine: str
    before: str
    after: str
    """SHA-256 digests, or `absent`."""
    before_access: str = ""
    after_access: str = ""
    """MODE:UID:GID, if the write changes any of them."""
    several: bool = False
    """A copy of other than one file: `target` is where it went, and each digest is that of all the files' digests."""

    def as_mark(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not False}

    @classmethod
    def by_host(cls, marks: list[Mark]) -> dict[str, "Write"]:
        return {mark.host: cls(**mark.data) for mark in marks if mark.kind == MARK}

    def is_before(self, digest: str, access: Access) -> bool:
        return digest == self.before and Access.parse(self.before_access).fits(access)

    def is_after(self, digest: str, access: Access) -> bool:
        return digest == self.after and Access.parse(self.after_access).fits(access)


class Standing(NamedTuple):
    """The answer of standing.sh's `standing`."""

    marker: str
    words: frozenset[str]
    """`active`: a process is at work on it. `torn`: a write in place was cut off. `loading`: the reload was started.
    `contested`: another change holds the file. `unbarred`: a write that is on its way could not be barred."""
    digest: str
    access: Access
    folder: str


def is_half_written(old: bytes, new: bytes, now: bytes) -> bool:
    """Whether writing one text over the other could have left `now`. If not, somebody has edited it since.

    After a power cut, blocks that a file had just gained may read as zeros.
    """
    shorter, longer = sorted((len(old), len(new)))
    return shorter <= len(now) <= longer and all(
        byte in either or (at >= shorter and byte == 0)
        for at, (byte, either) in enumerate(zip(now, zip_longest(old, new), strict=False))
    )


def verdict(write: Write, standing: Standing, *, proves: bool, parts: dict[str, HostResult]) -> tuple[Status, str]:
    """`proves`: the change needs a confirmation. `parts`: what getssh knows of its commands."""
    is_old, is_new = (test(standing.digest, standing.access) for test in (write.is_before, write.is_after))
    if write.several:
        each, one, backup = "Every file", "a file", f"The backups are in {standing.folder}."
        in_place = f"In place are {'the new' if is_new else 'the old' if is_old else 'various'} files"
    else:
        each, one, backup = "The file", "the file", f"The backup is {standing.folder}/old."
        in_place = f"In place is {'the new' if is_new else 'the old' if is_old else 'yet another'} file"
    match standing.marker:
        case "confirmed":
            return "ok", f"{each} is already as intended." if is_new else "It was written, and has changed since."
        case "overtaken":
            note = f"Something else changed {one} before this change was confirmed. {in_place}. {backup}"
            return "failed" if is_old else "unknown", note
        case "refused":
            return "failed", f"{one.capitalize()} could not be replaced. Nothing was changed."
        case "kept":
            return "failed", f"{each} already had this content, so there was nothing to put back."
        case "changed":
            others = " Any others are back as they were." if write.several else ""
            return "failed", f"Something else has changed {one} since, so it was left alone.{others} {backup}"
        case "unrestored":
            state = f"{one.capitalize()} may be half written" if "torn" in standing.words else in_place
            return "failed", f"{'An' if write.several else 'The'} old file could not be put back. {state}. {backup}"
        case "reverted" | "mended" | "unloaded":
            return _taken_back(standing, f"{each} is back as it was", parts.get("reload"))
        case "pending" | "reverting" | "abandoned" if proves or not (is_old or is_new):
            if is_old and not parts and standing.marker == "pending":
                return "not_started", f"{each} is untouched."
            loaded = "; what the service has loaded is unknown" if proves else ""
            cause = "The change was never confirmed, and its timer is gone, as after a reboot."
            return "unknown", f"{cause} {in_place}{loaded}. {backup}"
    return _by_content(standing, each, is_old=is_old and not parts, is_new=is_new and not proves)


def _taken_back(standing: Standing, back: str, reload: HostResult | None) -> tuple[Status, str]:
    loaded = "loading" in standing.words
    if standing.marker == "reverted":
        return "reverted", f"{back}, and was reloaded." if loaded else f"{back}."
    if standing.marker == "mended":
        note = "The file had been left half written, and is back as it was"
        return ("failed", f"{note}, but was not reloaded: {_LOOK}.") if loaded else ("reverted", f"{note}.")
    # Only a reload that was seen to fail proves that the new file was never loaded either.
    never_loaded = reload is not None and reload.status == "failed"
    return "reverted" if never_loaded else "failed", f"{back}, but reloading it failed: {_LOOK}."


def _by_content(standing: Standing, each: str, *, is_old: bool, is_new: bool) -> tuple[Status, str]:
    """For a change that left no word of its end."""
    if standing.marker == "waiting" or (is_old and not is_new):
        if "unbarred" in standing.words:
            return "unknown", f"{each} is untouched, but the host has no room to bar a write that is still on its way."
        return "not_started", f"{each} is untouched."
    if is_new and "contested" in standing.words:
        return "unknown", f"{each} is as intended, but another change holds it and may yet take it back."
    if is_new:
        return "ok", f"{each} is already as intended."
    return "unknown", "The host has no word of this write, and the file does not tell: its outcome is unknown."
