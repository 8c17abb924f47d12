"""What each vendor's models accept, kept apart from getssh's own catalogue so that the two can disagree."""

from dataclasses import dataclass

from tests.lab.vendors.base import need


@dataclass(frozen=True)
class Model:
    efforts: str = ""
    can_disable: bool = False
    vision: bool = True


FIVE = "low medium high xhigh max"
THREE = "low high max"

_FAMILIES = {
    "openai": {
        "gpt-6.2-sol gpt-6.3-astra gpt-6.2-astra gpt-6-astra gpt-6.1-sol": Model(FIVE),
        "gpt-6.1-terra gpt-6-sol gpt-6-luna gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna": Model(f"none {FIVE}"),
        "gpt-5.5 gpt-5.4": Model("none low medium high xhigh"),
        "gpt-5 gpt-5-mini": Model("minimal low medium high"),
        "gpt-4.1": Model(),
    },
    "xai": {
        "grok-4.7 grok-4.6": Model("low medium high xhigh"),
        "grok-4.5": Model("low medium high"),
        "grok-4.3": Model("none low medium high"),
        "grok-4.20-0309-reasoning grok-4.20-0309-non-reasoning grok-build-0.1": Model(),
    },
    "anthropic": {
        "claude-sonnet-5-6 claude-opus-5-6 claude-opus-5-5 claude-fable-5-2 claude-fable-5-1": Model(FIVE),
        "claude-sonnet-5-5": Model(FIVE),
        "claude-haiku-5-5 claude-opus-5 claude-sonnet-5 claude-opus-4-8 claude-opus-4-7": Model(FIVE, True),
        "claude-opus-4-6 claude-sonnet-4-6": Model("low medium high max", True),
        "claude-haiku-4-5": Model("", True),
    },
    "gemini": {
        "gemini-4-hydrogen gemini-4-neon": Model("low medium high xhigh"),
        "gemini-helium": Model("minimal low medium high xhigh"),
        "gemini-4-carbon gemini-4-argon gemini-3.8-flash gemini-3.1-pro-preview": Model("low medium high"),
        "gemini-3.5-flash-lite": Model("minimal low medium high"),
    },
    "deepseek": {
        "deepseek-flash deepseek-v4-flash deepseek-v4-flash-vision-exp": Model(THREE, True),
        "deepseek-v4-pro": Model(THREE, True, vision=False),
    },
    "glm": {
        "glm-5.4 glm-5.3-flash": Model(THREE),
        "glm-5.3": Model(THREE, vision=False),
        "glm-5.2": Model("high max", True, vision=False),
        "glm-5.1 glm-5 glm-4.7": Model("", True, vision=False),
    },
    "kimi": {
        "kimi-k3.1-pro kimi-k3.1-pro-highspeed kimi-k3": Model(THREE),
        "kimi-k2.7-code": Model(),
        "kimi-k2.6": Model("", True),
    },
    "qwen": {
        "qwen4-max": Model("low high xhigh", True),
        "qwen3.8-max qwen3.8-flash": Model("low medium xhigh", True),
        "qwen3.7-plus": Model("", True),
        "qwen3.7-max qwen-plus qwen-flash": Model("", True, vision=False),
    },
    "minimax": {
        "MiniMax-M4 MiniMax-M3.1-Flash": Model(FIVE),
        "MiniMax-M3": Model("", True),
        "MiniMax-M2.7": Model("", True, vision=False),
    },
}
MODELS = {
    vendor: {name: model for names, model in families.items() for name in names.split()}
    for vendor, families in _FAMILIES.items()
}


def check_model(request, effort, disabled=False):
    """A model that is not listed here accepts anything, as a newer one might."""
    model = MODELS.get(request.vendor, {}).get(request.model)
    if model:
        need(effort is None or effort in model.efforts.split(), f"{request.model} has no effort {effort!r}")
        need(model.can_disable or not disabled, f"Thinking cannot be disabled on {request.model}")
        need(model.vision or not any(turn.images for turn in request.turns), f"{request.model} takes no images")
