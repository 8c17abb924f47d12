"""What the user sends, masked and bounded on its way into the journal."""

from collections.abc import Callable, Sequence

from getssh.agent import tokens
from getssh.errors import GetsshError
from getssh.steps.events import Event, Notice
from getssh.terminal_text import printable
from providers.base import ModelInfo, Provider
from providers.blocks import Image
from sessions.records import Prompt
from tools.output.clipping import clip, size
from tools.output.masking import Masker

MAX_PROMPT_BYTES = 1_000_000
MAX_PIPED_BYTES = 64_000


def _prompt_room(model: ModelInfo) -> int:
    return min(MAX_PROMPT_BYTES, tokens.bytes_for(model.window / 2)) if model.window else MAX_PROMPT_BYTES


def piped_room(model: ModelInfo) -> int:
    """Bytes for piped input, or for the attached files."""
    return min(MAX_PIPED_BYTES, _prompt_room(model) // 2)


def accept_prompt(
    text: str, images: Sequence[Image], piped: str, provider: Provider, masker: Masker, emit: Callable[[Event], None]
) -> Prompt:
    """A prompt that no request could carry is refused here, before it is part of every later one."""
    provider.check_images(images)
    model = provider.model
    text = text.encode(errors="replace").decode()  # an argument need not be valid UTF-8
    limit = _prompt_room(model)
    if size(text) > limit:
        raise GetsshError(
            "limit",
            f"That message is {size(text):,} bytes, and with {model.id} the limit is {limit:,}. Send less, "
            "or pipe it to `getssh run`, which keeps its start and end.",
        )
    context = masker.mask(printable(piped)).strip()
    kept = clip(context, piped_room(model))
    if kept != context:
        emit(Notice(f"The piped input is {size(context):,} bytes; the model gets its start and its end."))
    if (masked := masker.mask(text)) != text:
        emit(Notice("Part of your message looks like a secret. It is masked for the model and the journal."))
    return Prompt(masked, tuple(images), kept)
