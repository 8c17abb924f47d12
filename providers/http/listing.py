"""Any vendor's list of models."""

import asyncio
import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from providers.base import ModelInfo, ProviderError
from providers.http.link import Link, join
from providers.jsontext import Json, count, dig, mend
from providers.protocols.registry import declared_models, protocol_of
from providers.resolve import completed

LISTING_SECONDS = 10
MAX_PAGES = 100
WINDOW_FIELDS = (
    "max_input_tokens",
    "inputTokenLimit",
    "context_window",
    "context_length",
    "max_model_len",
    "meta.n_ctx",
)
ANTHROPIC_EFFORTS = ("low", "medium", "high", "xhigh", "max")


async def list_models(link: Link) -> list[ModelInfo]:
    target = link.target
    if target.cloud:
        raise ProviderError("unsupported", f"{target.name} has no list of models. Type the ID that its console shows.")
    listed = declared_models(target.kind) or filter(None, map(reported, await fetch_entries(link)))
    return list({model.id: completed(target, model) for model in listed}.values())


async def fetch_entries(link: Link) -> list[Json]:
    target, protocol = link.target, protocol_of(link.target)
    if path := target.traits.listing_path:
        url, query, key_header = join(target.root_url, path), {}, "authorization"
    else:
        url, query = join(target.base_url, protocol.listing_path), protocol.listing_query
        key_header = protocol.key_header
    headers = await link.auth.headers(key_header)
    try:
        async with asyncio.timeout(LISTING_SECONDS):
            return await _pages(link, url, query, headers)
    except TimeoutError:
        problem = f"{target.name} did not list its models within {LISTING_SECONDS} s."
        raise ProviderError("network", f"{problem} A typed model ID still works.") from None


async def _pages(link: Link, url: str, query: dict[str, str], headers: dict[str, str]) -> list[Json]:
    found: list[Json] = []
    for number in range(1, MAX_PAGES + 1):
        page = await link.fetch(f"{url}?{urlencode(query, errors='replace')}" if query else url, headers)
        found += entries(page)
        following = next_page(page, number, len(found))
        if following is None or query | following == query:
            return found
        query = query | following
    raise ProviderError("limit", f"The list of models has more than {MAX_PAGES} pages. Type the model's ID.")


def entries(page: Any) -> list[Json]:
    for found in (page, dig(page, "data"), dig(page, "models"), dig(page, "output", "models")):
        if isinstance(found, list):
            return [entry for entry in found if isinstance(entry, dict)]
    if isinstance(page, dict) and page.get("object") == "list":
        return []
    raise ProviderError("protocol", "The endpoint's answer is not a list of models. A typed model ID still works.")


def next_page(page: Any, pages_read: int, entries_read: int) -> dict[str, str] | None:
    """The query that asks for the page after this one."""
    if dig(page, "has_more") and (last := dig(page, "last_id")):
        return {"after_id": str(last)}
    if token := dig(page, "nextPageToken"):
        return {"pageToken": str(token)}
    if entries(page) and entries_read < (count(page, "output.total") or 0):
        return {"page_no": str(pages_read + 1)}
    return None


def reported(entry: Json) -> ModelInfo | None:
    """What the entry itself says. None if it has no ID, or is a model that is retired or cannot converse."""
    model_id = entry.get("id") or entry.get("model") or entry.get("name")
    methods = str(entry.get("supportedGenerationMethods") or "generateContent")
    if not isinstance(model_id, str) or not ("generateContent" in methods or "interaction" in methods.lower()):
        return None
    if re.match(r"\d{4}-", shutdown := str(entry.get("shutdown_date"))) and shutdown < datetime.now(UTC).isoformat():
        return None
    if "id" not in entry:
        model_id = model_id.removeprefix("models/")
    return ModelInfo(mend(model_id), count(entry, *WINDOW_FIELDS) or None, _efforts(entry), _vision(entry))


def _efforts(entry: Json) -> tuple[str, ...]:
    levels = dig(entry, "effort", "supported_levels") or dig(entry, "reasoning", "supported_efforts")
    if isinstance(levels, list):
        return tuple(mend(level) for level in levels if isinstance(level, str))
    return tuple(level for level in ANTHROPIC_EFFORTS if dig(entry, "capabilities", "effort", level, "supported"))


def _vision(entry: Json) -> bool | None:
    modalities = entry.get("input_modalities") or dig(entry, "architecture", "input_modalities")
    if isinstance(modalities, list):
        return "image" in modalities
    flags = (dig(entry, "capabilities", "image_input", "supported"), entry.get("supports_image_in"))
    return next((flag for flag in flags if isinstance(flag, bool)), None)
