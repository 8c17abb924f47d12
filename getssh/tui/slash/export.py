"""/export: the session as a private file."""

import asyncio
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from getssh.errors import UsageError
from getssh.tui.questions.inputs import TextQuestion
from getssh.tui.slash.ui import Ui
from sessions.private import open_private

if TYPE_CHECKING:
    from getssh.playbook.selection import Selection

EXPORT_SUFFIXES = {"markdown": ".md", "json": ".json", "ansible": ".yml"}
_LISTED_STEPS = 10


async def export_session(ui: Ui, argument: str) -> None:
    agent = ui.agent
    argument, *steps = re.split(r"(?:^|\s+)--steps(?:[=\s]|$)", argument, maxsplit=1)
    first, _, rest = argument.partition(" ")
    format, name = (first.lower(), rest.strip()) if first.lower() in EXPORT_SUFFIXES else ("", argument)
    by_suffix = {".yaml": "ansible", **{suffix: kind for kind, suffix in EXPORT_SUFFIXES.items()}}
    format = format or by_suffix.get(Path(name).suffix.lower(), "markdown")
    if not agent.path.exists():
        raise UsageError("There is nothing to export yet.")
    if steps and format != "ansible":
        raise UsageError("--steps chooses what a playbook replays: /export ansible --steps 2,5")
    selection = None
    if format == "ansible" and not (selection := await _select(ui, steps[0] if steps else None)):
        return

    def write() -> Path:
        from getssh.playbook.playbook import playbook_of
        from sessions.reports.export import export

        text = playbook_of(selection) if selection else export(list(agent.records), format)
        path = Path(os.path.expanduser(name) or f"getssh-{agent.session_id}{EXPORT_SUFFIXES[format]}").absolute()
        # The default name is this session's own, and may be written again. Any other file is the user's.
        with open(path, "x" if name else "w", encoding="utf-8", errors="replace", opener=open_private) as file:
            file.write(text)
        return path

    try:
        path = await asyncio.to_thread(write)
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(f"Cannot write {name or 'the report'}: {getattr(error, 'strerror', error)}.") from None
    ui.say("\n".join([f"Wrote {path}", *(selection.left_out if selection else ())]))


async def _select(ui: Ui, steps: str | None) -> "Selection | None":
    """Asks if a step would be left out for not being a known change, or if `--steps` names none. None is a cancel."""
    from getssh.playbook.selection import Selection, subject
    from sessions.reports.timeline import Timeline

    timeline = await asyncio.to_thread(Timeline, list(ui.agent.records))
    usual = Selection(timeline, steps or "")
    if steps or not (usual.passed_over if steps is None else usual.candidates):
        return usual
    # The doubtful ones come first, should the list be cut.
    listed = sorted(
        [*usual.passed_over, *(change.step for change in usual.changes)][:_LISTED_STEPS], key=lambda step: step.number
    )
    lines = [f"{it.number:>3}  {subject(it)}{'' if it.is_known_change else '  (no known change)'}" for it in listed]
    if more := len(usual.candidates) - len(listed):
        lines.append(f"     and {more} more, which /export markdown lists")
    question = "\n".join([*lines, "Which steps should it replay? Give their numbers, or all."])
    answer, problem = ",".join(str(change.step.number) for change in usual.changes), ""
    while (typed := await ui.ask(TextQuestion("Playbook", f"{question}{problem}", answer))) is not None:
        try:
            return Selection(timeline, answer := typed)
        except UsageError as error:
            problem = f"\n{error}"
    return None
