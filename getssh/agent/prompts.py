"""What the user sends, masked and bounded on its way into the journal."""

from collections.abc import Callable, Sequence

from getssh.agent import tokens
from getssh.agent.clipping import clip
from getssh.agent.events import Event, Notice
from getssh.terminal_text import printable
from providers.base import ModelInfo, ProviderError
from providers.blocks import Image
from sessions.records import Prompt
from tools.masking import Masker

MAX_PROMPT_BYTES = 1_000_000
MAX_PIPED_BYTES = 64_000


def accept_prompt(
    text: str, images: Sequence[Image], piped: str, model: ModelInfo, masker: Masker, emit: Callable[[Event], None]
) -> Prompt:
    """A prompt that no request could carry is refused here, before it is part of every later one."""
    if images and model.vision is False:
        raise ProviderError(
            "unsupported", f"{model.id} cannot read images. Choose one that can; `getssh models` lists them."
        )
    limit = min(MAX_PROMPT_BYTES, tokens.bytes_for(model.window / 2)) if model.window else MAX_PROMPT_BYTES
    if tokens.size(text) > limit:
        raise ProviderError(
            "limit",
            f"That message is {tokens.size(text):,} bytes, and with {model.id} the limit is {limit:,}. Send less, "
            "or pipe it to `getssh run`, which keeps its start and end.",
        )
    context = masker.mask(printable(piped)).strip()
    kept = clip(context, min(MAX_PIPED_BYTES, limit // 2), head_share=0.25)
    if kept != context:
        emit(Notice(f"The piped input is {tokens.size(context):,} bytes; the model gets its start and its end."))
    return Prompt(masker.mask(text.encode(errors="replace").decode()), tuple(images), kept)
