"""Each vendor's errors, as its documents give them."""

import json
import time
from email.utils import formatdate

import pytest

from providers.base import ProviderError, Retrying
from providers.http.failures import classify
from providers.protocols.base import VendorError
from tests.providers.endpoint import KEY, Answer
from tests.providers.streams import ASK, DONE, chunk, collect, interaction, sse, target

AGAIN = {"retry-after": "0"}


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


def google(status, *details):
    return [
        error(
            "You exceeded your current quota, check your plan and billing details.",
            code=429,
            status=status,
            details=details,
        )
    ]


def minimax(number):
    return {"base_resp": {"status_code": number, "status_msg": "…"}}


TPM = "on tokens per min (TPM): Limit 200000, Requested"
OVERFLOWS = [
    (200, "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with"),
    (200, "The number of tokens to keep from the initial prompt is greater than the context length"),
    (400, "The decoder prompt (length 9000) is longer than the maximum model length of 8192."),
    (400, "max_tokens must be at least 1, got -186."),
    (400, "the input length exceeds the context length"),
    (400, "Input is too long for requested model."),
    (400, "Input Tokens Exceeded: Number of input tokens exceeds maximum length."),
    (400, "too many total text bytes: 9000000 > 8000000"),
    (400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)."),
]
LASTING_FAULTS = [
    "tools param requires --jinja flag",
    "model requires more system memory (9 GiB) than is available (2 GiB)",
    "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj",
    "llama runner process has terminated: cudaMalloc failed: out of memory",
]

# Vendor, status, body, getssh's code, and how many times it is retried.
ERRORS = [
    ("openai", 429, error(type="insufficient_quota", code=None), "billing", 0),
    ("openai", 429, error(code="credit_balance_exhausted"), "billing", 0),
    ("openai", 429, error(code="project_spend_limit_exceeded"), "billing", 0),
    ("openai", 429, error(code="organization_usage_limit_exceeded"), "billing", 0),
    ("openai", 429, error(code="slow_down"), "rate_limit", 3),
    ("openai", 403, error(code="misalignment_policy_violation"), "refusal", 0),
    ("openai", 403, error("Country, region, or territory not supported"), "auth", 0),
    ("openai", 400, error(code="model_not_found"), "bad_request", 0),
    ("openai", 409, error(), "server", 3),
    ("openai", 200, {"type": "error", "code": "server_is_overloaded", "message": "…"}, "server", 3),
    ("openai", 200, {"type": "response.failed", "response": error(code="rate_limit_exceeded")}, "rate_limit", 3),
    ("anthropic", 400, error("You have reached your specified API usage limits."), "billing", 0),
    ("anthropic", 429, error(type="rate_limit_error", details={"error_code": "org_spend_limit_reached"}), "billing", 0),
    ("anthropic", 429, error("Please reduce the prompt length.", type="rate_limit_error"), "rate_limit", 3),
    ("anthropic", 413, error(type="request_too_large"), "context_overflow", 0),
    ("anthropic", 529, error(type="overloaded_error"), "server", 3),
    ("anthropic", 200, error(type="api_error"), "server", 3),
    ("anthropic", 200, error(type="permission_error"), "auth", 0),
    ("gemini", 400, google("INVALID_ARGUMENT", {"reason": "API_KEY_INVALID"}), "auth", 0),
    ("gemini", 429, google("RESOURCE_EXHAUSTED", {"violations": [{"quotaId": "RequestsPerDay"}]}), "billing", 0),
    ("gemini", 429, google("RESOURCE_EXHAUSTED", {"violations": [{"quotaId": "RequestsPerMinute"}]}), "rate_limit", 3),
    ("gemini", 429, error(code="quota_exceeded"), "billing", 0),
    ("gemini", 400, error("Please enable billing.", code="failed_precondition"), "billing", 0),
    ("gemini", 400, error("The input token count (9) exceeds 8", code="invalid_request"), "context_overflow", 0),
    ("gemini", 200, error(code="recitation"), "refusal", 0),
    ("gemini", 200, error(code="parameter_unknown"), "bad_request", 0),
    ("gemini", 200, error(code="deadline_exceeded"), "server", 3),
    ("gemini", 200, error(code="malformed_function_call"), "bad_request", 1),
    ("xai", 400, {"error": "This model's maximum prompt length is 500000"}, "context_overflow", 0),
    ("xai", 429, {"code": "Resource exhausted", "error": "You have used all available credits"}, "billing", 0),
    ("xai", 429, {"error": "Too many requests"}, "rate_limit", 3),
    ("deepseek", 402, error("Insufficient Balance", code="invalid_request_error"), "billing", 0),
    ("deepseek", 429, error(code="invalid_request_error"), "rate_limit", 3),
    ("deepseek", 503, error(code="invalid_request_error"), "server", 3),
    ("deepseek", 422, error(), "bad_request", 0),
    *(("glm", 429, error(code=str(code)), "billing", 0) for code in (1113, 1308, 1311, 1321)),
    ("glm", 429, {"code": 1113, "message": "…"}, "billing", 0),
    ("glm", 429, error(code="1112"), "auth", 0),
    ("glm", 429, error(code="1302"), "rate_limit", 3),
    ("glm", 429, error(code="1305"), "rate_limit", 3),
    ("glm", 400, error(code="1261"), "context_overflow", 0),
    ("glm", 400, error(code="1301"), "refusal", 0),
    ("glm", 200, error(code="1214"), "bad_request", 0),
    ("kimi", 429, error(type="exceeded_current_quota_error"), "billing", 0),
    ("kimi", 429, error("reached organization TPD rate limit", type="rate_limit_reached_error"), "billing", 0),
    ("kimi", 429, error("reached organization max RPM", type="rate_limit_reached_error"), "rate_limit", 3),
    ("kimi", 429, error(type="engine_overloaded_error"), "server", 3),
    ("kimi", 400, error("Your request exceeded model token limit"), "context_overflow", 0),
    ("kimi", 400, error(type="content_filter"), "refusal", 0),
    ("kimi", 504, b"<html>Gateway Time-out</html>", "server", 3),
    ("qwen", 400, {"code": "Arrearage", "message": "Access denied"}, "billing", 0),
    ("qwen", 403, {"code": "AllocationQuota.FreeTierOnly", "message": "…"}, "billing", 0),
    ("qwen", 400, b'id:1\nevent:error\n:HTTP_STATUS/400\ndata:{"code":"DataInspectionFailed"}\n\n', "refusal", 0),
    ("qwen", 200, {"code": "InvalidParameter", "message": "Range of input length should be"}, "context_overflow", 0),
    ("qwen", 200, {"code": "Model.NotExist"}, "bad_request", 0),
    ("qwen", 200, {"code": "AccessDenied.Unpurchased", "message": "…"}, "auth", 0),
    ("qwen", 200, {"code": "Throttling.AllocationQuota", "message": "Allocated quota exceeded"}, "rate_limit", 3),
    ("qwen", 429, error("See https://example.com/error-code#token-limit", code="insufficient_quota"), "rate_limit", 3),
    ("minimax", 200, minimax(1008), "billing", 0),
    ("minimax", 200, json.dumps(minimax(2056)).encode(), "billing", 0),
    ("minimax", 200, minimax(1004), "auth", 0),
    ("minimax", 200, minimax(1002), "rate_limit", 3),
    ("minimax", 200, minimax(1000), "server", 3),
    ("minimax", 200, minimax(1027), "refusal", 0),
    ("minimax", 500, error("no money (1008)", type="api_error"), "billing", 0),
    ("minimax", 500, error("invalid params (2013)", type="api_error"), "bad_request", 0),
    ("minimax", 400, error("invalid params, context window exceeds limit (2013)"), "context_overflow", 0),
    ("opencode-go", 429, error(type="GoUsageLimitError"), "billing", 0),
    ("opencode-go", 400, error("decoded body exceeds 50331648 bytes"), "context_overflow", 0),
    ("siliconflow", 403, {"code": 30001, "message": "…"}, "billing", 0),
    ("openrouter", 403, error(code=403, metadata={"flagged_input": "…"}), "refusal", 0),
    ("openrouter", 400, error(code=400, metadata={"raw": "maximum context length is 9"}), "context_overflow", 0),
    ("openrouter", 200, error(code=402), "billing", 0),
    ("groq", 498, error(), "server", 3),
    ("groq", 413, error("Request too large", code="rate_limit_exceeded"), "context_overflow", 0),
    ("groq", 400, error(code="tool_use_failed"), "bad_request", 1),
    (None, 429, error("余额不足", code="1113"), "billing", 0),
    (None, 400, error("max_tokens is too large (1024)"), "bad_request", 0),
    ("openai", 429, error(f"Request too large {TPM} 208334.", code="rate_limit_exceeded"), "context_overflow", 0),
    ("openai", 429, error(f"Rate limit reached {TPM} 15000.", code="rate_limit_exceeded"), "rate_limit", 3),
    (None, 429, {"message": "Too many tokens, please wait before trying again."}, "rate_limit", 3),
    (None, 413, b"<html>413 Request Entity Too Large</html>", "context_overflow", 0),
    *((None, status, error(words), "context_overflow", 0) for status, words in OVERFLOWS),
    *((None, 500, error(words, type="server_error"), "server", 0) for words in LASTING_FAULTS),
    (None, 503, error("Loading model", type="unavailable_error"), "server", 3),
    ("openai", 429, error("Rate limit reached on requests per day (RPD): Limit 200, Used 200."), "billing", 0),
    ("openrouter", 429, error("Rate limit exceeded: free-models-per-day", code=429), "billing", 0),
    (None, 429, error("You have used up your daily free allocation limit"), "billing", 0),
    (None, 429, error("Your plan allows 20 requests per minute and 1000 per day."), "rate_limit", 3),
    (None, 404, {"detail": "Not Found"}, "bad_request", 0),
    (None, 502, b"\xff\xfe", "server", 3),
    (None, 500, [], "server", 3),
    (None, 200, b"event: error\ndata: the upstream went away\n\n", "server", 3),
    (None, 200, {"choices": [{"error": {"code": 429}, "finish_reason": "error"}]}, "rate_limit", 3),
    (None, 200, sse(chunk("model_context_window_exceeded"), DONE), "context_overflow", 0),
    (None, 200, sse(chunk("network_error"), DONE), "server", 3),
    (None, 200, sse(chunk("insufficient_system_resource"), DONE), "server", 3),
    ("gemini", 200, sse(*interaction(status="failed")), "server", 3),
]  # fmt: skip


@pytest.mark.parametrize(("vendor", "status", "body", "code", "retries"), ERRORS)
async def test_classification(endpoint, monkeypatch, vendor, status, body, code, retries):
    monkeypatch.setattr("providers.http.retries.RETRY_SECONDS", (0, 0, 0))
    endpoint.answer(*[Answer(sse(body) if status == 200 and isinstance(body, dict) else body, status)] * 5)
    with pytest.raises(ProviderError) as raised:
        await collect(endpoint.client(vendor, model="m"))
    assert (raised.value.code, raised.value.status, len(endpoint.seen)) == (code, status, retries + 1)


def classified(status, body, headers=None, aim=None):
    return classify(VendorError(status, body, headers or {}), aim or target(), str)


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, {}, 0.25),
        ({"retry-after": "1.5"}, {}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, {}, 0),
        ({}, google("RESOURCE_EXHAUSTED", {"retryDelay": "14s"}), 14),
        *(({"retry-after": junk}, {}, None) for junk in ("soon", "-1", "nan", "inf", "")),
    ],
)
def test_the_servers_hint(headers, body, wait):
    assert classified(429, body, headers).wait == wait


def test_a_hint_may_be_a_date():
    assert 3000 < classified(429, {}, {"retry-after": formatdate(time.time() + 3600, usegmt=True)}).wait <= 3600


@pytest.mark.parametrize("key", [KEY, "o"])
async def test_a_message_says_what_to_do_and_quotes_the_vendor_briefly(endpoint, key):
    endpoint.answer(Answer(error(f"No such\nmodel. You sent {key}. \udc00" + "x" * 9000), 400))
    with pytest.raises(ProviderError) as raised:
        await collect(endpoint.client(key=key))
    message = str(raised.value)
    assert message.startswith("lab rejected the request. Check the model ID")
    assert "HTTP 400: No such model. You sent [removed]. \ufffd" in message
    assert len(message) < 700


@pytest.mark.parametrize("status", [400, 401, 403])
def test_the_ends_of_a_bad_key_are_not_repeated(status):
    message = str(classified(status, error("Incorrect API key provided: te***89"), aim=target("kimi")))
    assert "te***89" not in message
    assert "getssh login lab" in message
    assert "global, china" in message


async def test_a_hint_counts_for_an_error_inside_a_200(endpoint):
    endpoint.answer(Answer(minimax(1002), 200, AGAIN), Answer(minimax(1008)))
    stream = endpoint.client("minimax").stream(ASK)
    assert (await anext(stream)).seconds == 0
    with pytest.raises(ProviderError, match="Top up"):
        await anext(stream)


async def test_the_server_may_forbid_a_retry(endpoint):
    endpoint.answer(Answer(error(), 500, AGAIN | {"x-should-retry": "false"}))
    with pytest.raises(ProviderError):
        assert not isinstance(await anext(endpoint.client().stream(ASK)), Retrying)


@pytest.mark.parametrize(
    ("status", "words", "advice"),
    [
        (401, "Missing scopes: api.responses.write. Check that your restricted API key has them.", "lacks permission"),
        (500, LASTING_FAULTS[0], "waiting will not help"),
        (
            400,
            "Function tools with reasoning_effort are not supported. Please use /v1/responses.",
            'kind = "responses"',
        ),
    ],
)
def test_the_vendors_reason_is_shown_with_advice_that_fits(status, words, advice):
    message = str(classified(status, error(words)))
    assert words in message
    assert advice in message


@pytest.mark.parametrize(
    "words", ["Your api key: ****wxyz is invalid", "Received API Key = sk-...wxyz, so no", "the key ending in wxyz"]
)
def test_no_part_of_a_key_is_shown_however_it_is_quoted(words):
    assert "wxyz" not in str(classified(401, error(words)))
