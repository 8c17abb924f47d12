"""How long to wait after a rejection, and when to give up."""

from providers.base import ProviderError
from providers.http.failures import Rejection

RETRY_SECONDS = (2.0, 4.0, 8.0)
BUSY_RETRY_SECONDS = 60.0
MAX_HINT_SECONDS = 120.0


def delay(rejection: Rejection, attempt: int, keep_retrying: bool) -> float:
    """How long to wait before retry number `attempt`. Raises the rejection if there is to be none."""
    hint = rejection.wait
    if attempt <= rejection.retries and (hint is None or hint <= MAX_HINT_SECONDS):
        return RETRY_SECONDS[attempt - 1] if hint is None else hint
    if not rejection.retries or rejection.code not in ("rate_limit", "server"):
        raise rejection
    if keep_retrying:
        return max(BUSY_RETRY_SECONDS, min(hint or 0, MAX_HINT_SECONDS))
    note = f"Gave up after {attempt - 1} retries." if attempt > rejection.retries else f"It asks for {hint:.0f} s."
    raise ProviderError(
        rejection.code, f"{rejection} {note}", status=rejection.status, vendor_code=rejection.vendor_code
    )
