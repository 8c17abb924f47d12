"""Single requests to one provider: each with its key, logged under --debug, and with its failure named."""

import json
import logging
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from providers.base import ProviderError
from providers.catalogue.target import Target
from providers.http.auth import Auth
from providers.http.failures import RETRIES, Rejection, classify
from providers.jsontext import Json, mend
from providers.protocols.base import Call, VendorError

if TYPE_CHECKING:
    from providers.http.transport import Transport

log = logging.getLogger("getssh.wire")


class Link:
    """It connects on first use."""

    def __init__(self, target: Target, auth: Auth) -> None:
        self.target, self.auth = target, auth
        self.tape: list[Json] | None = None
        """A list that is put here is kept filled with the events of the latest attempt."""
        self._transport: Transport | None = None

    async def events(
        self, url: str, call: Call, headers: dict[str, str], *, json_lines: bool
    ) -> AsyncGenerator[Json, None]:
        headers = headers | {
            name: ",".join(filter(None, [headers.get(name), value])) for name, value in call.headers.items()
        }
        self._trace(f"POST {url} with headers {', '.join(headers)}", call.body)
        if self.tape:
            self.tape.clear()
        async with aclosing(self._http().events(url, headers, call.body, json_lines=json_lines)) as events:
            async for event in events:
                self._trace("event", event)
                if self.tape is not None:
                    self.tape.append(deepcopy(event))
                yield event

    async def fetch(self, url: str, headers: dict[str, str], body: Json | None = None) -> Any:
        self._trace(f"{'POST' if body else 'GET'} {url}", body)
        try:
            answer = await self._http().fetch(url, headers, body)
        except VendorError as error:
            raise self.rejection(error) from None
        self._trace("answer", answer)
        return answer

    def rejection(self, error: VendorError | ProviderError) -> Rejection:
        """Raises an error that no further attempt could get past."""
        if isinstance(error, VendorError):
            rejection = classify(error, self.target, self.auth.scrub, sign_in_advice=self.auth.sign_in_advice)
        elif isinstance(error, Rejection):
            rejection = error
        elif error.code == "truncated":
            rejection = Rejection(error.code, str(error))
            rejection.retries = RETRIES
        else:
            raise error
        self._trace(f"failed as {rejection.code}: status {rejection.status}, vendor code {rejection.vendor_code!r}")
        return rejection

    async def aclose(self) -> None:
        if transport := self._transport:
            self._transport = None
            await transport.aclose()

    def _http(self) -> "Transport":
        from providers.http.transport import Transport

        self._transport = self._transport or Transport(self.target.base_url)
        return self._transport

    def _trace(self, what: str, value: Any = None) -> None:
        if log.isEnabledFor(logging.DEBUG):
            line = what if value is None else f"{what}: {json.dumps(value, ensure_ascii=False)}"
            log.debug("%s", mend(self.auth.scrub(line)))


def join(base_url: str, path: str) -> str:
    """A version that ends the base and starts the path, as people often write it, appears once."""
    return (base_url.removesuffix(version[0]) if (version := re.match(r"/v\w+(?=/)", path)) else base_url) + path
