"""Where a model is on Bedrock, Vertex or Azure, and whose model it is."""

import configparser
import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from providers.base import ProviderError
from providers.catalogue.preset import Preset, preset_for_model, presets
from providers.catalogue.settings import ProviderSettings

MAKERS = ("anthropic", "openai", "gemini")


def maker_of(model_id: str) -> tuple[Preset | None, str]:
    """The maker's preset and its own ID for a model such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`."""
    plain = re.sub(r"^([a-z-]+\.)?(anthropic|openai)\.|(-v\d+(:\d+)?|@\w+)$", "", model_id.lower().rpartition("/")[2])
    name = preset_for_model(plain)
    return (presets()[name], plain) if name in MAKERS else (None, model_id)


def cloud_address(settings: ProviderSettings, preset: Preset, model_id: str) -> tuple[str, str, str]:
    """The protocol, its base URL and the region. Raises `ProviderError` for a setting that is missing."""
    region = _region(settings, preset)
    maker = maker_of(model_id)[0]
    kind = maker.kind if maker and maker.kind in preset.routes else "openai"
    if kind == "gemini" and region != "global":  # Interactions is served in no other location
        kind = "openai"
    kind = settings.kind or kind
    if kind not in preset.routes:
        problem = f"{preset.label} has no {kind!r} endpoint. Choose from: {', '.join(preset.routes)}."
        raise ProviderError("unsupported", problem)
    values = {"region": region}
    if preset.cloud == "google":
        project = settings.project or os.environ.get("GOOGLE_CLOUD_PROJECT")
        values["project"] = _checked(settings, "project", project, "GOOGLE_CLOUD_PROJECT", r"[a-z0-9][a-z0-9.:-]*")
    if preset.cloud == "azure" and not settings.base_url:
        values["resource"] = _checked(settings, "resource", settings.resource, "base_url")
    paths = {name: route["path"].format(**values) for name, route in preset.routes.items()}
    if not settings.base_url:
        root = preset.odd_addresses.get(region or kind, preset.regions["any"]).format(**values)
        return kind, root + paths[kind], region
    # People paste the address of one route, and the model decides which is needed.
    given = urlsplit(settings.base_url).path
    ending = next((path for path in (*paths.values(), "/openai", "/v1") if given.endswith(path)), "")
    return kind, settings.base_url.removesuffix(ending) + paths[kind], region


def _region(settings: ProviderSettings, preset: Preset) -> str:
    """Never a default, since it decides where the data goes."""
    if preset.cloud == "google":
        region = settings.region or os.environ.get("GOOGLE_CLOUD_LOCATION")
        return _checked(settings, "region", region, "GOOGLE_CLOUD_LOCATION")
    if preset.cloud == "azure":
        if settings.region:
            raise ProviderError("unsupported", f"{preset.label} takes no region: its resource decides that.")
        return ""
    in_host = re.search(r"\.([a-z]{2,4}(-[a-z]+)+-\d)\.", urlsplit(settings.base_url or "").hostname or "")
    region = settings.region or (in_host[1] if in_host else None) or _usual_aws_region(settings.profile)
    if not region and settings.base_url and not settings.sign_in:
        return ""  # only a signature needs it
    return _checked(settings, "region", region, "AWS_REGION")


def _usual_aws_region(profile: str | None) -> str | None:
    if region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        return region
    profile = profile or os.environ.get("AWS_PROFILE") or "default"
    config = configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeError):
        config.read(os.path.expanduser(os.environ.get("AWS_CONFIG_FILE") or "~/.aws/config"), "utf-8-sig")
    return config.get(profile if profile == "default" else f"profile {profile}", "region", fallback=None)


def _checked(
    settings: ProviderSettings, key: str, value: str | None, instead: str, form: str = r"[a-z0-9][a-z0-9-]*"
) -> str:
    """It becomes part of a URL, so it must be one plain word."""
    if not (value := (value or "").strip().lower()):
        advice = f"Set {key} in its [[providers]] entry, or set {instead}."
        raise ProviderError("unsupported", f"Provider {settings.name!r} has no {key}. {advice}")
    if not re.fullmatch(form, value):
        problem = f"The {key} of provider {settings.name!r} must be a plain name of letters, digits and dashes."
        raise ProviderError("unsupported", problem)
    return value
