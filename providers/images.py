"""Images: reading one from disk, and refusing those that a model cannot read."""

import base64
import os
import re
from collections.abc import Iterable
from pathlib import Path

from providers.base import ProviderError
from providers.blocks import Image
from providers.target import Target

MAX_BYTES = 20 * 2**20
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


def load_image(path: str | Path) -> Image:
    """The type is read from the content, because vendors reject one that a wrong file name implies."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on an unknown user)
    try:
        if path.exists() and not path.is_file():
            raise ProviderError("unsupported", f"{path} is not a file.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ProviderError("unsupported", f"Cannot read the image {path}: {error.strerror}.") from None
    media_type = next((name for name, start in SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)
    if media_type is None:
        raise ProviderError("unsupported", f"{path} is not a PNG, JPEG, GIF or WebP image.")
    if len(data) > MAX_BYTES:
        raise ProviderError("limit", f"{path} is larger than {MAX_BYTES // 2**20} MiB. Crop or shrink it.")
    return Image(media_type, base64.b64encode(data).decode(), path.name)


def check_images(images: Iterable[Image], target: Target) -> None:
    """Some vendors silently put a placeholder for an image, so theirs must never be sent one."""
    traits, model = target.traits, target.model.id
    for image in images:
        if traits.vision is False:
            raise ProviderError("unsupported", f"{model} cannot read images. Choose a model that can.")
        if image.media_type not in traits.image_types:
            choices = ", ".join(traits.image_types)
            raise ProviderError("unsupported", f"{model} cannot read {image.media_type}. Choose from: {choices}.")
        if traits.image_bytes and len(image.data) * 3 // 4 > traits.image_bytes:
            limit = f"{traits.image_bytes // 10**6} MB"
            raise ProviderError("unsupported", f"{model} takes images of up to {limit}. Crop or shrink {image.name}.")
