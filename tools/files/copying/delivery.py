"""A copy's files on their way to one host: staged and verified there, and then changed in one transaction."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from tools.amounts import amount, counted
from tools.files.copying.progress import Progress
from tools.files.copying.sources import NOT_UNDERSTOOD, Entry, number, open_files
from tools.files.copying.targets import Backup, Landing, Layout
from tools.files.document import FileProblem
from tools.files.remote import ABSENT, HostProblem, Remote, changing_library, digest
from tools.files.standing import MARK, MAX_REPLAYED, UPLOAD, Write
from tools.files.transaction import Transaction, assignments, change_name
from tools.shell.streams import Stream
from tools.step import CHANGE_TIMEOUT, HostResult, Plan, StepHandle
from tools.tool import ToolContext

_LISTED = 20
_AHEAD = 32
"""Files that may be sent before the first of them is known to have arrived."""
_GROWTH = 64 << 20
"""By how much more than its own size a source may outgrow what the card showed."""
_NO_SIZE = "gives its size as 0 but has content, as files in /proc do. Read it with cat"
_DIGEST = re.compile(f"[0-9a-f]{{64}}|{ABSENT}")


def joint_digest(digests: Iterable[str]) -> str:
    """Of all the files of a change, as standing.sh's `standing` works it out."""
    each = list(digests)
    return each[0] if len(each) == 1 else digest("".join(f"{one}\n" for one in each).encode())


def reader_of(context: ToolContext, plan: Plan[Any], host: str) -> Remote:
    """One of the plan's sources, with that end's privilege."""
    assert plan.source
    return Remote(
        context, Plan(None, plan.source.hosts, plan.why, paths=plan.source.paths, sudo=plan.source.sudo), host
    )


@dataclass
class _Sent:
    landing: Landing
    size: int
    after: str
    grew: bool = False
    before: str = ""
    in_place: bool = False
    has_other_names: bool = False


class Delivery:
    def __init__(self, context: ToolContext, plan: Plan[Any], step: StepHandle, host: str) -> None:
        self._context, self._plan, self._step, self._host = context, plan, step, host
        self._remote = Remote(context, plan, host, purpose=f"copy to {plan.arguments.path}")
        self._transaction = Transaction(context, plan, step, host)
        self._name = change_name(step.id, host)
        self._patience = plan.timeout or CHANGE_TIMEOUT
        self._sent: list[_Sent] = []
        self._arrived = 0

    async def run(self, layout: Layout, progress: Progress) -> HostResult:
        if not (layout.files or layout.folders or layout.emptied):
            if self._plan.commands and self._plan.source:
                return HostResult(self._host, "failed", note="There is nothing to copy, so no command was run.")
            return HostResult(self._host, "ok", note="There was nothing to do.")
        self._step.mark(self._host, UPLOAD, **_for_replay(layout))
        result = await self._transaction.carry_out(self._install(layout, progress))
        if result.status != "ok" or not self._plan.source:
            return result
        return replace(
            result, output=self._context.masker.mask("".join(self._lines(layout))) + result.output, digest=""
        )

    async def recover(self) -> HostResult:
        if not any(mark.host == self._host and mark.kind == MARK for mark in self._step.marks):
            with suppress(HostProblem):
                await self._remote.script(f"{changing_library('copying/receive')}discard {self._name}")
        return await self._transaction.recover()

    async def _install(self, layout: Layout, progress: Progress) -> tuple[str, str]:
        async with self._remote.stream(changing_library("copying/receive"), self._patience) as stream:
            stream.call("begin_copy", self._name, self._transaction.settings(layout.machine, target=layout.root))
            for place in sorted(layout.places):
                stream.call("add", "places", place)
            for folder, access in layout.folders.items():
                stream.call("add", "folders", f"{access} {folder}")
            for folder in layout.emptied:
                stream.call("add", "emptied", f"- {folder}")
            progress.begin(self._host, layout.size, len(layout.files))
            try:
                await self._send_all(stream, layout.files, progress)
            finally:
                progress.end(self._host)
            self._transaction.announce(self._write(layout))
            stream.call("install_copy")
            same, folder = await stream.fields(2)
        return folder, self._summary(layout, same=bool(same))

    async def _send_all(self, stream: Stream, files: list[Landing], progress: Progress) -> None:
        for host, run in groupby(files, lambda file: file.source.host if isinstance(file.source, Entry) else ""):
            if host:
                await self._send_from(host, stream, list(run), progress)
                continue
            for file in run:
                if isinstance(backup := file.source, Backup):
                    stream.call("restore", backup.change, backup.number, _settings(file, backup.size))
                else:
                    stream.call("receive", _settings(file, 0))
                self._sent.append(_Sent(file, file.size, backup.digest if isinstance(backup, Backup) else ABSENT))
                await self._verify(stream, _AHEAD, progress)
        await self._verify(stream, 0, progress)

    async def _send_from(self, host: str, stream: Stream, files: list[Landing], progress: Progress) -> None:
        entries = [file.source for file in files if isinstance(file.source, Entry)]
        try:
            async with open_files(reader_of(self._context, self._plan, host), entries, self._patience) as reader:
                for file in files:
                    size = await reader.size()
                    if size > 2 * file.size + _GROWTH:
                        raise FileProblem(
                            f"The source of {file.target} has grown to {amount(size)} since it was listed."
                        )
                    stream.call("receive", _settings(file, size))
                    async for piece in reader.pieces(size):
                        await stream.write(piece)
                        progress.advance(self._host, len(piece))
                    after, size_now = await reader.digest()
                    self._sent.append(_Sent(file, size, after, grew=size_now > size))
                    await self._verify(stream, _AHEAD, progress)
        except HostProblem as problem:
            raise FileProblem(f"Reading on {host} failed. {problem}") from None

    async def _verify(self, stream: Stream, ahead: int, progress: Progress) -> None:
        while len(self._sent) - self._arrived > ahead:
            sent = self._sent[self._arrived]
            sent.before, after, obstacle, links = await stream.fields(4)
            if not (_DIGEST.fullmatch(sent.before) and _DIGEST.fullmatch(after)):
                raise FileProblem(NOT_UNDERSTOOD)
            if after != sent.after:
                if isinstance(source := sent.landing.source, Entry):
                    why = "changed while it was read, or was damaged" if sent.size else _NO_SIZE
                    raise FileProblem(f"{source.path} on {source.host} {why}.")
                raise FileProblem(f"The backup of {sent.landing.target} is damaged.")
            sent.in_place = bool(obstacle)
            sent.has_other_names = number(links) > 1 and not obstacle and sent.before != after
            self._arrived += 1
            progress.advance(self._host, files=1)
            await asyncio.sleep(0)

    def _write(self, layout: Layout) -> Write:
        before, after = joint_digest(it.before for it in self._sent), joint_digest(it.after for it in self._sent)
        if len(layout.files) != 1:
            return Write(layout.root, layout.machine, before, after, several=True)
        (file,) = layout.files
        differs = ABSENT not in (before, after) and file.old_access != file.new_access
        accesses = (str(file.old_access), str(file.new_access)) if differs else ("", "")
        return Write(file.target, layout.machine, before, after, *accesses)

    def _summary(self, layout: Layout, *, same: bool) -> str:
        if same and not layout.emptied:
            return "Everything was already as intended."
        if not self._plan.source:
            return f"{counted(len(layout.files), 'file')} put back as before."
        made = f", and made {counted(len(layout.folders), 'folder')}" if layout.folders else ""
        size = amount(sum(it.size for it in self._sent))
        said = [f"Copied {counted(len(self._sent), 'file')} ({size}) to {layout.root}{made}."]
        if grown := [it.landing.target for it in self._sent if it.grew]:
            said.append(f"The source of {_some(grown)} grew meanwhile; the copy ends where it ended at the start.")
        if in_place := [it.landing.target for it in self._sent if it.in_place]:
            said.append(f"Written in place, to keep a mount or an ACL: {_some(in_place)}.")
        if split := [it.landing.target for it in self._sent if it.has_other_names]:
            said.append(f"The other hard links of {_some(split)} keep the old content.")
        return " ".join(said)

    def _lines(self, layout: Layout) -> Iterator[str]:
        for sent in self._sent[:_LISTED]:
            yield f"{layout.name_of(sent.landing.target)}  {amount(sent.size)}  sha256 {sent.after}\n"
        if len(self._sent) > _LISTED:
            yield f"and {len(self._sent) - _LISTED:,} more\n"


def _for_replay(layout: Layout) -> dict[str, Any]:
    if len(layout.files) + len(layout.folders) > MAX_REPLAYED:
        return {}
    files = [
        {
            "host": it.host,
            "src": it.path if it.path[0] == "/" else it.real,
            "dest": file.path,
            "mode": file.new_access.mode,
        }
        for file in layout.files
        if isinstance(it := file.source, Entry)
    ]
    return {"files": files, "folders": [{"path": path, "mode": access.mode} for path, access in layout.folders.items()]}


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3:,} more" if len(paths) > 3 else "")


def _settings(file: Landing, size: int) -> str:
    return assignments(
        target=file.target,
        parent=file.place,
        before=file.before,
        after="" if file.source else ABSENT,
        new_size=size,
        old_access=file.old_access,
        new_access=file.new_access,
        kind=file.kind,
    )
