"""The kind of any vendor's error, told by the body's code and words first, and by the status last."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, cast

from providers.base import ErrorCode, ProviderError
from providers.catalogue.target import Target
from providers.jsontext import count, dig, mend, parse
from providers.protocols.base import VendorError

RETRIES = 3
MAX_QUOTE = 500

# The first that matches wins. Each is searched for in the lower-cased codes, types and messages of the body.
MARKERS: tuple[tuple[ErrorCode, str], ...] = (
    # Qwen words a per-minute limit exactly like OpenAI's empty balance.
    ("rate_limit", r"#token-limit|\bthrottling\b"),
    (
        "billing",
        r"insufficient[_ ](quota|balance|credits|funds)|credit[_ ]balance|spend(ing)?[_ ]limit|usage_?limit"
        r"|reached your specified.{0,40}usage limits|billing_error|payment_required|exceeded_current_quota|arrearage"
        r"|freetieronly|all available credits|余额不足|failed_precondition.{0,400}billing"
        r"|\bquota_exceeded|perday|\b[tr]pd\b",
    ),
    # A message that also names a limit for each minute may only be listing them all.
    ("billing", r"(?s)\A(?!.*per[ _-]min).*\b(per[ _-](day|month)\b|(daily|monthly)[ _-][\w -]{0,20}(quota|limit))"),
    (
        "context_overflow",
        r"context_length_exceeded|exceed_context_size|maximum (context|prompt) length|prompt (is )?too long"
        r"|reduce the length of the messages|exceeded max context length|context size has been exceeded"
        r"|exceeds the (available )?context (size|window)|context window exceeds|input token count.{0,40}exceeds"
        r"|input token length too long|exceeded model token limit|total message size.{0,40}exceeds"
        r"|range of input length should be|prompt exceeds max length|decoded body exceeds"
        r"|(input|prompt|conversation)( length)? (is )?too (long|large)|input tokens? exceeded|too many total text"
        r"|(exceeds?|er than)( the)?( model'?s)?( max(imum)?)? (context|model|input) (length|window|size)"
        r"|context (the )?overflows|reached (the )?context length|context length (of|is) only|contextwindowexceeded"
        r"|prompt token count.{0,40}exceeds|tokens \+ `max_new_tokens` must be|too many (input|prompt) tokens"
        r"|max_tokens must be at least 1, got -",
    ),
    ("auth", r"api_key_invalid|invalid_?api_?key|incorrect[_ ]api[_ ]key|authentication_error"),
    (
        "refusal",
        r"misalignment_policy_violation|content_filter|content_policy|data_?inspection_?failed|flagged_input"
        r"|<(safety|recitation|prohibited_content|spii|blocklist|content_blocked)>",
    ),
    ("auth", r"<(authentication|unauthenticated|permission_(error|denied(_error)?)|accessdenied[\w.]*)>"),
    ("rate_limit", r"<(rate_?limit\w*|slow_down|too_many_requests|resource_exhausted)>"),
    ("server", r"<(\w*overloaded\w*|server_error|service_?unavailable)>"),
)
BAD_GENERATION = re.compile(r"<(tool_use_failed|malformed_function_call|unexpected_tool_call|missing_thought_\w+)>")
BEYOND_WAITING = re.compile(
    r"mmproj|requires? (the )?--|(not|n't) support(ed)?\b|unsupported|not implemented"
    r"|more (system |gpu )?memory|out of memory|(insufficient|not enough) (system |gpu )?(memory|resources to load)"
    r"|(unable|failed) to (load|allocate)|error loading model|unknown model|runner process has terminated"
    r"|jinja|chat template|raise_exception"
)
"""A fault of the server's set-up, which it reports as its own: the same request would only meet it again."""
REQUEST_AT_FAULT = re.compile(r"<[\w.]*(invalid|not_?found|notexist|parameter|precondition|too_large|session)[\w.-]*>")

ADVICE: dict[ErrorCode, str] = {
    "auth": "{name} did not accept the key, or it lacks permission. Check it, or run: getssh login {name}",
    "billing": "{name} says that the balance or quota is used up. Top up or wait for its reset, then try again",
    "rate_limit": "{name} is limiting requests. Wait a little, then try again",
    "server": "{name} had a server fault. Try again later, or choose another provider",
    "context_overflow": "The conversation is too long for {model}. Use /compact, or start a new session",
    "refusal": "{name} refused the request under its policy, and nothing more was run. Review it before rewording it",
    "bad_request": "{name} rejected the request. Check the model ID, base_url and options; --debug records the request",
}


class Rejection(ProviderError):
    """A failure that the client may get past by waiting, or by mending the request."""

    retries = 0
    wait: float | None = None
    """The server's hint, in seconds."""
    evidence = ""
    """The lower-cased codes and messages, for choosing a repair. Never shown or logged."""


def holds_error(event: Any) -> bool:
    return isinstance(event, dict) and bool(
        event.get("error")
        or event.get("type") in ("error", "response.failed")
        or dig(event, "base_resp", "status_code")
        or (
            event.get("code") and ("message" in event or "type" not in event) and not event.keys() & {"choices", "data"}
        )
    )


def parse_error_body(text: str) -> Any:
    """JSON, or the JSON of an event stream's frame, or else the text."""
    frame = re.search(r"^data:(.*)", text, re.MULTILINE)
    return parse(text) or (frame and parse(frame[1])) or text


def _fields(body: Any) -> dict[str, Any]:
    """The table that holds `code` and `message`, wherever this vendor keeps it."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {"message": "" if str(body).lstrip().startswith("<") else body}
    if number := dig(body, "base_resp", "status_code"):
        return {"code": number, "message": dig(body, "base_resp", "status_msg")}
    inner = body.get("error") or dig(body, "response", "error")
    words = inner or body.get("message") or body.get("Message") or body.get("detail")
    return inner if isinstance(inner, dict) else body | {"message": words}


def classify(error: VendorError, target: Target, scrub: Callable[[str], str], *, sign_in_advice: str = "") -> Rejection:
    fields = _fields(error.body)
    words = " ".join(str(text) for text in (fields.get("message"), dig(fields, "metadata", "raw")) if text)
    labels = [str(fields[name]) for name in ("code", "type", "status") if fields.get(name)]
    extras = (fields.get(name) or "" for name in ("param", "details", "metadata"))
    evidence = " ".join([*(f"<{label}>" for label in labels), words, *map(str, extras)]).lower()
    # MiniMax puts its number in brackets at the end of the message.
    numbers = [*labels[:1], *re.findall(r"\((\d{4})\)\s*$", words)]
    status = error.status
    if status == 200 and 400 <= (inner := count(fields, "status_code", "code", "status") or 0) < 600:
        status = inner

    code = _code(evidence, numbers, status, target)
    is_lasting = code == "server" and status != 503 and (status == 501 or bool(BEYOND_WAITING.search(evidence)))
    advice = _advice(code, evidence, target, is_lasting=is_lasting)
    if code == "auth" and sign_in_advice:
        advice = f"{target.name} did not accept your sign-in, or it lacks access to the model. {sign_in_advice}"
    message = _message(advice, _without_key(scrub(words)) if code == "auth" else scrub(words), error.status)
    rejection = Rejection(code, message, status=error.status, vendor_code=mend(scrub("".join(labels[:1]))[:80]))
    rejection.evidence = evidence
    rejection.wait = _wait(error.headers, evidence)
    if BAD_GENERATION.search(evidence):
        rejection.retries = 1
    elif code in ("rate_limit", "server") and not is_lasting and error.headers.get("x-should-retry") != "false":
        rejection.retries = RETRIES
    return rejection


def _code(evidence: str, numbers: list[str], status: int, target: Target) -> ErrorCode:
    for name, listed in target.traits.error_codes.items():
        if set(numbers) & set(listed.split()):
            vague = name == "bad_request" and _marked(evidence) == "context_overflow"
            return "context_overflow" if vague else cast(ErrorCode, name)
    code = _marked(evidence)
    if BAD_GENERATION.search(evidence):
        return "bad_request"
    if code != "billing" and (status == 413 or _outgrows_any_minute(evidence)):
        return "context_overflow"
    if code:
        return code
    if status == 200:
        return "bad_request" if REQUEST_AT_FAULT.search(evidence) else "server"
    by_status: dict[int, ErrorCode] = {401: "auth", 402: "billing", 403: "auth", 429: "rate_limit"}
    return by_status.get(status, "server" if status >= 500 or status in (408, 409, 498) else "bad_request")


def _marked(evidence: str) -> ErrorCode | None:
    return next((code for code, pattern in MARKERS if re.search(pattern, evidence)), None)


def _outgrows_any_minute(evidence: str) -> bool:
    """Vendors call this a rate limit, but only a shorter request will ever get through."""
    sizes = re.search(r"(?:token|tpm).{0,40}limit:? (\d[\d,]{0,12}).{0,40}requested:? (\d[\d,]{0,12})", evidence)
    limit, requested = (int(size.replace(",", "")) for size in sizes.groups()) if sizes else (0, 0)
    return 0 < limit < requested or (not sizes and "request too large" in evidence)


def _advice(code: ErrorCode, evidence: str, target: Target, *, is_lasting: bool) -> str:
    name = target.name
    if is_lasting:
        return f"{name} cannot serve this, and waiting will not help. Mend the server, or choose another model"
    if code == "bad_request" and target.kind == "openai" and re.search(r"/responses\b|responses api", evidence):
        return f'{name} serves this only through Responses. Set kind = "responses" in its [[providers]] entry'
    if code == "auth" and target.settings.api_key_command:
        return f"{name} did not accept the key, or it lacks permission. It is from api_key_command, not getssh login"
    advice = ADVICE[code].format(name=name, model=target.model.id)
    if code == "bad_request" and target.cloud and target.kind == "openai" and not target.model.window:
        advice += ". If this is Claude or GPT under a name of your own, set base_model"
    if code == "auth" and target.official_preset and target.preset and len(target.preset.regions) > 1:
        advice += f". A key works in one region only; set region to one of: {', '.join(target.preset.regions)}"
    return advice


def _without_key(words: str) -> str:
    """Vendors quote the ends of a bad key, which no exact search would find."""
    quoted = r"(?i)((?:key|token)(?: provided| is|) ?[:=] *|end(?:ing|s) (?:in|with) )[^\s,]+"
    words = re.sub(quoted, r"\1[removed]", words[: 2 * MAX_QUOTE])
    return re.sub(r"(?<!\S)(?:\S*(?:\*\*|…|\.\.\.\w)|\S*\bsk-|(?=\S*\d)[\w'\"-]{12})\S*", "[removed]", words)


def _message(message: str, words: str, status: int) -> str:
    words = mend(" ".join(words.split()))
    quote = words if len(words) <= MAX_QUOTE else words[:MAX_QUOTE] + "…"
    said = ": ".join(filter(None, [f"HTTP {status}" if status != 200 else "", quote]))
    return f"{message}. ({said})" if said else f"{message}."


def _wait(headers: Mapping[str, str], evidence: str) -> float | None:
    number = re.compile(r"\d{1,9}(\.\d+)?")
    if number.fullmatch(milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if number.fullmatch(after := headers.get("retry-after", "")):
        return float(after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
    delay = re.search(rf"'retrydelay': '({number.pattern})s'", evidence)
    return float(delay[1]) if delay else None
