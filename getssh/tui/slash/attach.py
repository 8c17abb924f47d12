"""/image and /file: what goes along with the next message."""

import asyncio
import os
import re
import shlex

from getssh.agent.user_input import piped_room
from getssh.errors import UsageError
from getssh.tui.questions.inputs import Choice
from getssh.tui.slash.ui import Ui


async def attach_image(ui: Ui, name: str) -> None:
    from getssh.attachments import load_image

    model = ui.agent.provider.model
    if name == "none":
        ui.images.clear()
    elif model.vision is False:
        raise UsageError(f"{model.id} cannot read images. /model chooses one that can.")
    else:
        ui.images.append(await asyncio.to_thread(load_image, _file_name(name)))


async def attach_file(ui: Ui, name: str) -> None:
    from getssh.attachments import load_text

    if name == "none":
        ui.files.clear()
        return
    await ui.agent.know_keys()
    room = max(piped_room(ui.agent.provider.model) - len("".join(ui.files).encode()), 0)
    name = _file_name(name)
    text = await asyncio.to_thread(load_text, name, ui.agent.mask, room)
    if await _may_send(ui, os.path.expanduser(name)):
        ui.files.append(text)


async def _may_send(ui: Ui, path: str) -> bool:
    """Masking cannot tell a bare password from a word, so a secret file takes a decision, as it does on a host."""
    from tools.policy.files import is_secret

    if not (secret := next(filter(is_secret, (path, os.path.realpath(path))), None)):
        return True
    words = f"{secret} is a well-known secret file. What masking does not recognise in it goes to the model."
    keys = {"y": "attach it", "n": "leave it out"}
    return await ui.ask(Choice("Attach a secret file?", words, keys, unexpected=True)) == "y"


def _file_name(typed: str) -> str:
    """A terminal quotes or escapes the name of a file that is dropped on it."""
    if typed[0] not in "'\"":
        return re.sub(r"\\(\W)", r"\1", typed)  # systemd's \x2d stays
    try:
        return " ".join(shlex.split(typed))
    except ValueError as error:
        raise UsageError(f"Cannot read that file name: {error}.") from None
