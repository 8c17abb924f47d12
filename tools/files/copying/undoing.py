"""What it takes to undo a copy on one host, from the list and the backups that it left there."""

import posixpath

from tools.files.access import Access
from tools.files.copying.delivery import joint_digest
from tools.files.copying.sources import MAX_ENTRIES, NOT_UNDERSTOOD, number, usable
from tools.files.copying.targets import Backup, Landing, Layout
from tools.files.document import FileProblem
from tools.files.remote import ABSENT, Remote, changing_library
from tools.files.standing import Write
from tools.step import CHANGE_TIMEOUT


async def lay_out_undo(remote: Remote, change: str, write: Write) -> Layout:
    """Raises `FileProblem`."""
    async with remote.stream(changing_library("copying/receive"), CHANGE_TIMEOUT) as stream:
        stream.call("recall", change)
        machine, count = await stream.fields(2)
        if machine != write.machine:
            raise FileProblem("This name now leads to another machine.")
        records = [list(map(usable, await stream.fields(9))) for _ in range(min(number(count), MAX_ENTRIES))]
        layout = Layout(write.target, machine)
        while folder := usable((await stream.fields(1))[0]):
            layout.emptied.append(folder)
            if len(layout.emptied) > 2 * MAX_ENTRIES:
                raise FileProblem(NOT_UNDERSTOOD)
    if (write.before, write.after) != tuple(joint_digest(record[at] for record in records) for at in (1, 2)):
        raise FileProblem("The host's list of what was copied is damaged.")
    for at, (target, before, after, size, old_access, new_access, skipped, now, access) in enumerate(records):
        found = Access.parse(access)
        wanted = Access.parse(old_access) if old_access != new_access and before != ABSENT else found
        if skipped or (now == before and wanted == found):
            continue
        if now != after:
            raise FileProblem(f"{target} has changed since it was copied, and an undo would lose that.")
        backup = None if before == ABSENT else Backup(change, at, before, number(size))
        layout.files.append(Landing(backup, target, target, posixpath.dirname(target), now, found, wanted))
    layout.places = {file.place for file in layout.files} or set(map(posixpath.dirname, layout.emptied[:1]))
    return layout
