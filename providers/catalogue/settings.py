"""One `[[providers]]` entry of config.toml."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, model_validator

from providers.catalogue.pricing import Price

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

KINDS = ("openai", "responses", "anthropic", "gemini", "dashscope")
CLOUD_KEYS = {
    "aws": ("profile", "sign_in", "instance_credentials"),
    "google": ("project", "sign_in", "instance_credentials"),
    "azure": ("resource", "sign_in", "instance_credentials"),
}


def installed_adapters() -> "EntryPoints":
    """Imports none of them."""
    from importlib.metadata import entry_points

    return entry_points(group="getssh.adapters")


def _kind(name: str) -> str:
    if name not in KINDS and name not in (added := sorted({point.name.lower() for point in installed_adapters()})):
        raise ValueError(f"should be one of {', '.join([*KINDS, *added])}, or the name of an adapter that is installed")
    return name


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _base_url(text: str) -> str:
    text = text.strip()
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or not re.fullmatch(r"\S+", text):
        raise ValueError("must be a URL such as https://gateway.example.com/v1")
    # The URL is written into every session, so it must not be where a secret is kept.
    if url.username is not None or "?" in text or "#" in text:
        raise ValueError("must not hold a password or a query; use api_key_env, api_key_header or headers")
    return url.geturl().rstrip("/")


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("is not a valid HTTP header name")
    return name.lower()


def header_value(value: str) -> str:
    """Never quotes the value, which may be a key."""
    value = value.strip()
    if "\ufeff" in value:
        raise ValueError("holds a byte order mark (BOM); save it as plain UTF-8")
    if "\n" in value or "\r" in value:
        raise ValueError("holds a line break; it must be one line")
    if not (value.isascii() and value.isprintable()):
        raise ValueError("holds a character that is not printable ASCII")
    return value


Word = Annotated[str, BeforeValidator(_lower), Field(min_length=1)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
ReasoningProtocol = Annotated[Literal["standard", "deepseek", "glm", "kimi-k3"], BeforeValidator(_lower)]
Kind = Annotated[str, BeforeValidator(_lower), AfterValidator(_kind)]


class ModelSettings(BaseModel):
    """The keys that may also be set for one model, under `model_overrides`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)

    effort: Word | None = None
    supported_efforts: tuple[Word, ...] | None = None
    reasoning_protocol: ReasoningProtocol | None = None
    thinking: Annotated[Literal["auto", "enabled", "disabled"], BeforeValidator(_lower)] | None = None
    context_window: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    vision: bool | None = None
    price: Price | None = None
    base_model: str | None = None


class ProviderSettings(ModelSettings):
    name: str = Field(min_length=1)
    preset: Word | None = None
    kind: Kind | None = None
    region: Word | None = None
    base_url: BaseUrl | None = None
    model: str | None = None
    api_key_env: str | None = None
    api_key_command: str | None = None
    api_key_header: HeaderName | None = None
    profile: str | None = None
    project: Word | None = None
    resource: Word | None = None
    sign_in: bool = False
    instance_credentials: bool = False
    headers: dict[HeaderName, Annotated[str, AfterValidator(header_value)]] = {}
    web_search: bool | Literal["builtin"] = False
    timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    reply_timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    options: dict[str, Any] = {}
    model_overrides: dict[str, ModelSettings] = {}

    @property
    def cloud_keys(self) -> list[str]:
        """Those that are set."""
        return sorted({key for keys in CLOUD_KEYS.values() for key in keys if getattr(self, key)})

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        # On a cloud, the region is also part of the path or of the signature.
        if self.region and self.base_url and not (self.sign_in or self.project or self.profile):
            raise ValueError("set either region or base_url, not both")
        if self.resource and self.base_url:
            raise ValueError("set either resource or base_url, not both")
        if (self.sign_in or self.profile) and (self.api_key_env or self.api_key_command):
            raise ValueError("set either a key's source, or sign_in and profile, not both")
        return self
