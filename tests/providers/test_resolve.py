"""Presets, settings and efforts. Nothing here is sent anywhere."""

import json
from datetime import datetime

import pytest
from pydantic import ValidationError

from providers.base import ProviderError
from providers.blocks import Usage
from providers.catalogue import preset
from providers.catalogue.preset import by_name, preset_for_model, presets
from providers.catalogue.settings import ProviderSettings
from providers.resolve import resolve
from tests.providers.streams import after, body, target

ENABLED, DISABLED = {"thinking": {"type": "enabled"}}, {"thinking": {"type": "disabled"}}
ADAPTIVE = {"thinking": {"type": "adaptive"}}
SUMMARISED = {"thinking": {"type": "adaptive", "display": "summarized"}}
PRESERVED = {"thinking": {"type": "enabled", "clear_thinking": False}}
HIGH = {"reasoning_effort": "high"}


@pytest.mark.parametrize("name", [name for name, preset in presets().items() if not preset.cloud])
def test_every_model_resolves_on_every_route_region_and_effort_with_no_sampling(name):
    preset = presets()[name]
    assert preset.default_model in ("", *preset.models)
    for kind in {preset.kind, *preset.routes}:
        assert all(target(name, kind=kind, region=region).base_url for region in preset.regions)
        for model in (*preset.catalogue, "a-typed-id"):
            efforts = ("auto", *target(name, kind=kind, model=model).model.efforts)
            sent = {json.dumps(body(target(name, kind=kind, model=model, effort=effort))) for effort in efforts}
            assert len(sent) >= len(efforts) - 1, "only `auto` may send the same as another level"
            assert not any(word in text for text in sent for word in ("temperature", "top_p", "top_k", "tool_choice"))


def test_a_duplicate_name_is_refused(tmp_path):
    for file in ("a.toml", "b.toml"):
        (tmp_path / file).write_text('twin = { label = "Twin", regions = {} }')
    with pytest.raises(ValueError, match="'twin' is registered twice"):
        preset.load(tmp_path)
    with pytest.raises(ValueError, match="'gemini' is registered twice"):
        by_name([*presets().values(), presets()["gemini"]])


@pytest.mark.parametrize(
    ("model", "preset"),
    [
        *(("gpt-6.2-sol", "openai"), ("o3-mini", "openai"), ("claude-opus-9", "anthropic"), ("GLM-5.3", "glm")),
        *(("kimi-k3", "kimi"), ("qwen4-max", "qwen"), ("MiniMax-M4", "minimax"), ("step-3.5-flash", "stepfun")),
        *(("gpt-oss-120b", None), ("qwen3:8b", None), ("deepseek-ai/DeepSeek-V4", None), ("llama", None), ("", None)),
    ],
)
def test_a_model_alone_picks_its_maker(model, preset):
    assert preset_for_model(model) == preset


@pytest.mark.parametrize(
    ("keys", "kind", "base_url"),
    [
        ({"preset": "deepseek", "kind": "anthropic"}, "anthropic", "https://api.deepseek.com/anthropic"),
        ({"preset": "deepseek", "kind": "Responses"}, "responses", "https://api.deepseek.com"),
        ({"preset": "MiniMax", "kind": "openai", "region": "China"}, "openai", "https://api.minimaxi.com/v1"),
        ({"preset": "qwen", "kind": "openai"}, "openai", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
        ({"preset": "opencode-go", "model": "minimax-m4"}, "anthropic", "https://opencode.ai/inference/go/anthropic"),
        (
            {"preset": "opencode-go", "model": "minimax-m4", "base_url": "https://gw.invalid/openai/v1"},
            "anthropic",
            "https://gw.invalid/anthropic",
        ),
        (
            {"preset": "deepseek", "kind": "anthropic", "base_url": "https://gw.invalid/"},
            "anthropic",
            "https://gw.invalid",
        ),
        ({"base_url": "https://api.minimax.io/v1"}, "openai", "https://api.minimax.io/v1"),
        ({"base_url": "https://api.x.ai/v1"}, "responses", "https://api.x.ai/v1"),
        ({"base_url": "https://dashscope.aliyuncs.com"}, "dashscope", "https://dashscope.aliyuncs.com/api/v1"),
    ],
)
def test_protocol_and_address(keys, kind, base_url):
    aim = target(**keys)
    assert (aim.kind, aim.base_url) == (kind, base_url)


@pytest.mark.parametrize(
    ("preset", "base_url", "official"),
    [
        ("deepseek", None, "deepseek"),
        (None, "HTTPS://API.DeepSeek.com/v1", "deepseek"),
        (None, "https://ws1.cn-beijing.maas.aliyuncs.com/api/v1", "qwen"),
        ("vllm", None, "vllm"),
        ("deepseek", "http://api.deepseek.com", None),
        ("deepseek", "https://api.deepseek.com.invalid", None),
        ("deepseek", "https://notdeepseek.com", None),
        ("deepseek", "https://gw.invalid/api.deepseek.com", None),
        ("qwen", "https://bucket.oss.aliyuncs.com", None),
        ("ollama", "http://gpu.invalid:11434/v1", None),
        (None, "http://localhost:8000/v1", None),
    ],
)
def test_a_presets_key_goes_to_its_official_hosts_only(preset, base_url, official):
    aim = target(preset, base_url=base_url)
    assert aim.official_preset == official
    assert aim.key_variables == (presets()[official].key_variables if official else ())
    assert aim.needs_key == (official not in (None, "vllm"))


def test_an_official_host_earns_its_vendors_rules_and_a_model_name_does_not():
    assert target(base_url="https://api.deepseek.com/v1", model="deepseek-flash", effort="max").controls["thinking"]
    named = target(model="deepseek-flash", effort="high")
    assert (named.controls, named.model.window, named.price) == (HIGH, None, None)


@pytest.mark.parametrize(
    ("keys", "effort", "expected"),
    [
        ({"preset": "openai"}, "MAX", {"reasoning": {"effort": "max", "summary": "auto"}}),
        ({"preset": "openai", "model": "gpt-4.1-2025-04-14"}, None, {}),
        ({"preset": "xai"}, "xhigh", {"reasoning": {"effort": "xhigh"}}),
        ({"preset": "anthropic"}, None, SUMMARISED),
        ({"preset": "anthropic"}, "low", SUMMARISED | {"output_config": {"effort": "low"}}),
        ({"preset": "anthropic", "model": "claude-sonnet-5-5"}, "off", {"thinking": {"type": "between_tools"}}),
        ({"preset": "anthropic", "model": "claude-opus-5"}, "off", DISABLED),
        ({"preset": "anthropic", "model": "claude-opus-4-7"}, "off", {}),
        (
            {"preset": "anthropic", "model": "claude-haiku-4-5"},
            "on",
            {"thinking": {"type": "enabled", "budget_tokens": 16000}},
        ),
        ({"preset": "gemini"}, "low", {"generation_config": {"thinking_level": "low", "thinking_summaries": "auto"}}),
        ({"preset": "deepseek"}, "high", ENABLED | HIGH),
        ({"preset": "deepseek", "effort": "max"}, "auto", {}),
        ({"preset": "deepseek", "thinking": "disabled"}, None, DISABLED),
        ({"preset": "deepseek", "kind": "anthropic"}, "max", ENABLED | {"output_config": {"effort": "max"}}),
        ({"preset": "deepseek", "kind": "responses"}, "off", {"reasoning": {"effort": "none"}}),
        ({"preset": "glm"}, None, PRESERVED | HIGH | {"tool_stream": True}),
        ({"preset": "glm", "model": "glm-9"}, "auto", PRESERVED),
        ({"preset": "glm", "model": "GLM-4.7"}, "off", DISABLED | {"tool_stream": True}),
        ({"preset": "kimi"}, "high", HIGH),
        ({"preset": "kimi", "model": "kimi-k2.6"}, None, {"thinking": {"type": "enabled", "keep": "all"}}),
        ({"preset": "qwen"}, "xhigh", {"enable_thinking": True, "reasoning_effort": "xhigh"}),
        ({"preset": "qwen", "model": "qwen3.7-max"}, "off", {"enable_thinking": False, "preserve_thinking": True}),
        ({"preset": "minimax", "model": "MiniMax-M3"}, None, ADAPTIVE),
        ({"preset": "minimax", "model": "MiniMax-M2.7"}, None, {}),
        ({"preset": "minimax", "kind": "openai"}, None, ADAPTIVE | HIGH | {"reasoning_split": True}),
        ({"preset": "openrouter"}, "high", {"reasoning": {"effort": "high"}}),
        ({"preset": "opencode-go", "model": "kimi-k3"}, None, {"reasoning_effort": "max"}),
        ({"preset": "opencode-go", "model": "deepseek-v4-pro"}, "high", ENABLED | HIGH),
        ({"preset": "token-rhythm", "model": "glm-5.2"}, "on", ENABLED),
        ({"preset": "token-rhythm", "model": "glm-5.2", "thinking": "disabled"}, None, DISABLED),
        ({"preset": "token-rhythm", "model": "glm-5.2-alias"}, "high", HIGH),
        ({"supported_efforts": ["off", "Turbo"]}, "turbo", {"reasoning_effort": "turbo"}),
        ({"supported_efforts": ["off"]}, "off", {"reasoning_effort": "off"}),
        ({"thinking": "enabled"}, None, ENABLED),
        ({"thinking": "disabled"}, None, DISABLED),
        ({"reasoning_protocol": "deepseek"}, None, {}),
        ({"reasoning_protocol": "deepseek"}, "off", DISABLED),
        ({"reasoning_protocol": "glm", "model": "zai-org/GLM-5.2"}, "high", ENABLED | HIGH),
        ({"reasoning_protocol": "glm", "model": "glm-5.1", "thinking": "enabled"}, None, ENABLED),
        ({"reasoning_protocol": "kimi-k3", "supported_efforts": ["x"]}, "high", HIGH),
        (
            {"effort": "low", "model_overrides": {"M": {"reasoning_protocol": "deepseek", "effort": "high"}}},
            None,
            ENABLED | HIGH,
        ),
        ({"reasoning_protocol": "glm", "model_overrides": {"m": {"reasoning_protocol": "standard"}}}, "high", HIGH),
    ],
)
def test_what_an_effort_sends(keys, effort, expected):
    controls = resolve(target(**keys).settings, effort=effort).controls
    assert {name: value for name, value in controls.items() if not name.startswith(("max_", "cache_"))} == expected


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"preset": "deepseek", "effort": "medium"}, "has no effort 'medium'. Choose from: auto, off, low, high, max."),
        ({"preset": "glm", "effort": "off"}, "cannot switch thinking off. Choose from: auto, low, high, max."),
        ({"preset": "kimi", "thinking": "disabled"}, "cannot switch thinking off"),
        ({"preset": "openai", "kind": "openai", "effort": "max"}, "Choose from: auto, low, medium, high, xhigh."),
        ({"thinking": "enabled", "effort": "high"}, "Choose from: auto."),
        ({"preset": "deepsek"}, "unknown preset, 'deepsek'. Choose from: anthropic, deepseek"),
        ({"base_url": None}, "needs a base_url or a preset"),
        ({"preset": "kimi", "region": "mars"}, "Choose from: global, china."),
        ({"preset": "kimi", "kind": "gemini"}, "Choose from: openai."),
        ({"preset": "minimax", "web_search": True}, "has no web search"),
        ({"kind": "anthropic", "web_search": "builtin"}, "has no web search"),
    ],
)
def test_an_unsupported_choice_names_the_supported_ones(keys, words):
    with pytest.raises(ProviderError) as raised:
        target(**keys)
    assert raised.value.code == "unsupported"
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        *(
            ({"base_url": url}, "must be a URL")
            for url in ("gw.invalid/v1", "ftp://gw.invalid", "https://a b", "https://")
        ),
        ({"base_url": "https://gw.invalid:port"}, "Port"),
        ({"base_url": "https://me:secret@gw.invalid"}, "password"),
        ({"base_url": "https://gw.invalid?key=secret"}, "query"),
        ({"base_url": "https://gw.invalid", "region": "china"}, "not both"),
        ({"headers": {"x-token": "secret\r\nx: y"}}, "line break"),
        ({"headers": {"x-token": "\ufeffsecret"}}, "BOM"),
        ({"headers": {"x token:": "secret"}}, "header name"),
        ({"api_key": "secret"}, "Extra inputs"),
        ({"model_overrides": {"m": {"context_window": 0}}}, "greater than 0"),
        ({"price": {"input": -1, "output": 1}}, "greater than or equal to 0"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_its_value(keys, words):
    with pytest.raises(ValidationError) as raised:
        ProviderSettings(name="lab", **keys)
    assert words in str(raised.value)
    assert "secret" not in str(raised.value)


def test_settings_override_the_preset():
    aim = target("glm", context_window=9000, vision=True, max_tokens=500, price={"input": 1, "output": 2})
    assert (aim.model.window, aim.model.vision, body(aim)["max_tokens"], aim.price.output) == (9000, True, 500, 2)
    assert body(target("gemini", max_tokens=500))["generation_config"]["max_output_tokens"] == 500
    assert body(target(reasoning_protocol="kimi-k3"))["max_completion_tokens"] == 65_536


@pytest.mark.parametrize(
    ("preset", "sign"),
    [
        *(("openai", '"web_search"'), ("xai", '"web_search"'), ("anthropic", "web_search_20260318")),
        *(("gemini", "google_search"), ("glm", "search_pro_jina"), ("qwen", "enable_source")),
    ],
)
def test_search_is_off_by_default_and_joins_the_tools(preset, sign):
    searching = target(preset, web_search=True)
    assert all(word in json.dumps(body(searching)) for word in (sign, "Run a command."))
    assert sign not in json.dumps([body(target(preset)), body(searching, after(tools=()))])


MONDAY_PEAK = datetime.fromisoformat("2026-12-21T10:00+08:00")
MILLION = Usage(input=1_000_000, cached=500_000, output=1_000_000)


@pytest.mark.parametrize(
    ("preset", "model", "usage", "dollars"),
    [
        ("deepseek", "deepseek-v4-flash", MILLION, 0.15 + 0.003 + 1.2),
        ("anthropic", "claude-opus-5", Usage(1000, 600, 300, 10, 5), (100 * 5 + 600 * 0.5 + 300 * 6.25 + 250) / 1e6),
        ("openai", "gpt-6.2-sol", Usage(input=272_000, output=0), 0.544),
        ("openai", "gpt-6.2-sol", MILLION, 2 + 0.1 + 15),
        ("qwen", "qwen3.7-plus", MILLION, None),
        ("glm", "glm-5.3", Usage(input=10, cache_write=5, output=1), None),
        ("glm", "glm-5.3", Usage(input=10), None),
    ],
)
def test_cost(preset, model, usage, dollars):
    assert target(preset, model=model).price.cost(usage, MONDAY_PEAK) == pytest.approx(dollars)


@pytest.mark.parametrize("at", ["2026-12-21T12:30+08:00", "2026-12-21T18:00+08:00", "2026-12-26T10:00+08:00"])
def test_deepseek_costs_half_off_peak(at):
    price = target("deepseek").price
    assert price.cost(MILLION, datetime.fromisoformat(at)) == price.cost(MILLION, MONDAY_PEAK) / 2


@pytest.mark.parametrize(("preset", "model"), [("glm", "glm-4.6"), ("openai", "gpt-6.9-sol"), ("kimi", "kimi-k9")])
def test_a_price_is_never_taken_from_a_similar_model(preset, model):
    assert target(preset, model=model).price is None
