"""Each vendor's error responses, with the misleading statuses that it really uses."""

TOO_LONG = "This model's maximum context length is {window} tokens. However, you requested {tokens} tokens."


def _openai(code, message):
    return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}


def _typed(code, message):
    return {"type": "error", "error": {"type": code, "message": message}}


def _coded(code, message):
    return {"error": {"code": code, "message": message}}


def _gemini(code, message):
    if code != "API_KEY_INVALID":
        return _coded(code, message)
    return [{"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": message, "details": [{"reason": code}]}}]


_OPENAI = {
    "auth": (401, "invalid_api_key", "Incorrect API key provided"),
    "billing": (429, "insufficient_quota", "You exceeded your current quota"),
    "rate_limit": (429, "rate_limit_exceeded", "Rate limit reached"),
    "server": (500, "server_error", "The server had an error"),
    "overflow": (400, "context_length_exceeded", TOO_LONG),
    "bad_request": (400, None, "{why}"),
    "ciphertext": (400, "invalid_encrypted_content", "{why}"),
}
_ERRORS = {
    "generic": (_openai, _OPENAI),
    "openai": (_openai, _OPENAI),
    "deepseek": (
        _openai,
        {
            "auth": (401, "invalid_request_error", "Authentication Fails, Your api key is invalid"),
            "billing": (402, "invalid_request_error", "Insufficient Balance"),
            "rate_limit": (429, "invalid_request_error", "Too many concurrent requests"),
            "server": (503, "invalid_request_error", "Server overloaded"),
            "overflow": (400, "invalid_request_error", TOO_LONG),
            "bad_request": (400, "invalid_request_error", "{why}"),
        },
    ),
    "xai": (
        lambda code, message: {"code": code, "error": message},
        {
            "auth": (400, "invalid-argument", "Incorrect API key provided"),
            "billing": (429, "exhausted", "Your team used all available credits or reached its monthly spending limit"),
            "rate_limit": (429, "exhausted", "Too many requests"),
            "server": (500, "internal", "Internal error"),
            "overflow": (400, "invalid-argument", "This model's maximum prompt length is {window}"),
            "bad_request": (400, "invalid-argument", "{why}"),
            "ciphertext": (400, "invalid-argument", "Could not decrypt the provided encrypted_content"),
        },
    ),
    "anthropic": (
        _typed,
        {
            "auth": (401, "authentication_error", "invalid x-api-key"),
            "billing": (400, "invalid_request_error", "Your credit balance is too low"),
            "rate_limit": (429, "rate_limit_error", "Too many requests"),
            "server": (529, "overloaded_error", "Overloaded"),
            "overflow": (400, "invalid_request_error", "prompt is too long: {tokens} tokens > {window} maximum"),
            "bad_request": (400, "invalid_request_error", "{why}"),
        },
    ),
    "gemini": (
        _gemini,
        {
            "auth": (400, "API_KEY_INVALID", "API key not valid"),
            "billing": (400, "failed_precondition", "Enable billing on this project"),
            "rate_limit": (429, "rate_limit_exceeded", "Too many requests"),
            "server": (503, "service_unavailable", "The service is unavailable"),
            "overflow": (400, "invalid_request", "The input token count ({tokens}) exceeds the maximum ({window})"),
            "bad_request": (400, "invalid_request", "{why}"),
        },
    ),
    "glm": (
        _coded,
        {
            "auth": (401, "1000", "身份验证失败"),
            "billing": (429, "1113", "余额不足或无可用资源包,请充值。"),
            "rate_limit": (429, "1302", "并发数过高"),
            "server": (500, "1234", "网络错误"),
            "overflow": (400, "1261", "Prompt exceeds max length"),
            "bad_request": (400, "1210", "{why}"),
        },
    ),
    "kimi": (
        lambda code, message: {"error": {"type": code, "message": message}},
        {
            "auth": (401, "invalid_authentication_error", "Invalid Authentication"),
            "billing": (429, "exceeded_current_quota_error", "Your account is suspended"),
            "rate_limit": (429, "rate_limit_reached_error", "Your account reached max request"),
            "server": (429, "engine_overloaded_error", "The engine is currently overloaded"),
            "overflow": (400, "invalid_request_error", "Your request exceeded model token limit: {window}"),
            "bad_request": (400, "invalid_request_error", "{why}"),
        },
    ),
    "qwen": (
        lambda code, message: {"code": code, "message": message, "request_id": "r1"},
        {
            "auth": (401, "InvalidApiKey", "Invalid API-key provided."),
            "billing": (400, "Arrearage", "Access denied, please make sure your account is in good standing."),
            "rate_limit": (429, "Throttling.AllocationQuota", "Allocated quota exceeded"),
            "server": (500, "InternalError", "An internal error has occurred"),
            "overflow": (400, "InvalidParameter", "Range of input length should be [1, {window}]"),
            "bad_request": (400, "InvalidParameter", "{why}"),
        },
    ),
    "minimax": (
        lambda code, message: _typed("api_error", f"{message} ({code})"),
        {
            "auth": (401, 1004, "login fail"),
            "billing": (500, 1008, "insufficient balance"),
            "rate_limit": (429, 1002, "rate limit exceeded"),
            "server": (500, 1013, "internal error"),
            "overflow": (400, 2013, "invalid params, context window exceeds limit"),
            "bad_request": (400, 2013, "invalid params, {why}"),
        },
    ),
}


def error_response(request, kind, why, window):
    """The status and the body."""
    shape, rows = _ERRORS[request.vendor or "generic"]
    status, code, template = rows.get(kind, rows["bad_request"])
    message = template.format(why=why, window=window or 8192, tokens=request.tokens)
    if (request.vendor, request.protocol) == ("minimax", "openai"):
        return 200, {"base_resp": {"status_code": code, "status_msg": message}}
    if (request.vendor, request.protocol) == ("qwen", "openai"):
        return status, _openai(code, message)
    return status, shape(code, message)
