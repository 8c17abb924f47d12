"""The key of one provider: the headers that carry it, its renewal, and its removal from whatever is shown."""

import re
import secrets
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from providers.base import ProviderError
from providers.catalogue.settings import header_value
from providers.catalogue.target import Target
from providers.jsontext import Json, dump

if TYPE_CHECKING:
    from providers.http.sign_in.base import Grant

KeySource = Callable[[], Awaitable[str | None]]


class Auth:
    """`forget_key` has the source fetch its key afresh, and says whether that could give another.

    `on_secret` is shown each secret of a cloud's sign-in, for masking.
    """

    def __init__(
        self, target: Target, key: KeySource, forget_key: Callable[[], bool], on_secret: Callable[[str], None]
    ) -> None:
        self._target = target
        self._key = key
        self._on_secret = on_secret
        self._sign_in = None
        if target.signs_in:
            from providers.http.sign_in.session import SignIn

            self._sign_in = SignIn(target, self.scrub)
        self.grant: Grant | None = None
        """The last sign-in, if there is no key."""
        self._forget_key = forget_key
        self._session = secrets.token_hex(16)
        # Short header values are words such as "prod", and removing those would garble every message.
        self._secrets = {word for value in target.settings.headers.values() for word in value.split() if len(word) >= 8}

    @property
    def sign_in_advice(self) -> str:
        """Empty unless the requests are made with a sign-in."""
        return self._sign_in.advice if self._sign_in and self.grant else ""

    async def load(self) -> str | None:
        """The key. Without one, `grant` is brought up to date."""
        key = await self._key()
        if not key and self._sign_in:
            self.grant = await self._sign_in.grant()
            for secret in set(self.grant.secrets) - self._secrets:
                self._secrets.add(secret)
                self._on_secret(secret)
        return key

    async def headers(
        self, key_header: str, conversation: str = "", url: str = "", body: Json | None = None
    ) -> dict[str, str]:
        """For one attempt. A signature covers `url` and `body`."""
        target = self._target
        traits, settings = target.traits, target.settings
        headers = dict(traits.headers)
        if traits.session_header:
            headers[traits.session_header] = conversation or self._session
        try:
            key = header_value(await self.load() or "")
        except ValueError as error:
            raise ProviderError("auth", f"The key for {target.name} {error}.") from None
        if key:
            self._secrets.add(key)
            for name in (
                settings.api_key_header or traits.key_header or key_header,
                *(["authorization"] if traits.bearer_too else []),
            ):
                headers[name] = f"Bearer {key}" if name == "authorization" else key
        elif self.grant:
            headers |= self.grant.headers(url, dump(body).encode())
        elif target.needs_key and not settings.headers:
            name, variables = target.name, " or ".join(target.key_variables)
            raise ProviderError("auth", f"There is no key for {name}. Set {variables}, or run: getssh login {name}")
        return headers | settings.headers

    async def renew(self) -> bool:
        """After a refusal: whether there is now another key to try. A token from a command may last only an hour."""
        if self._sign_in and (stale := self.grant):
            self._sign_in.forget()
            await self.load()
            return self.grant.secrets != stale.secrets
        refused = await self._key()
        return self._forget_key() and await self._key() != refused

    def scrub(self, text: str, *, short_keys: bool = True) -> str:
        """Local servers take any key, and people type `x` or `ollama`. Data must keep such words."""
        for secret in self._secrets:
            if len(secret) >= 8:
                text = text.replace(secret, "[removed]")
            elif short_keys:
                text = re.sub(rf"\b{re.escape(secret)}\b", "[removed]", text)
        return text
