"""One provider's sign-in to its cloud, kept off the event loop and bounded in time."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib import import_module

from providers.base import ProviderError
from providers.catalogue.target import Target
from providers.http.sign_in.base import Grant, GrantSource

TIMEOUT = 60.0
MAX_QUOTE = 300

# By cloud: its library, the extra that installs it, and the command that signs in.
_CLOUDS = {
    "aws": ("botocore", "bedrock", "aws sso login"),
    "google": ("google-auth", "vertex", "gcloud auth application-default login"),
    "azure": ("azure-identity", "azure", "az login"),
}


class SignIn:
    def __init__(self, target: Target, scrub: Callable[[str], str]) -> None:
        self._target, self._scrub = target, scrub
        self._source: GrantSource | None = None
        profile = f" --profile {target.settings.profile}" if target.settings.profile else ""
        self.advice = f"Sign in with `{_CLOUDS[target.cloud][2]}{profile}`, then try again"

    def forget(self) -> None:
        self._source = None

    async def grant(self) -> Grant:
        """Raises `ProviderError`."""
        # Not in the loop's own threads: getssh could not quit while one of those waits for a stuck library.
        result: Future[Grant] = Future()
        threading.Thread(target=self._fetch, args=(result,), daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(result), TIMEOUT)
        except TimeoutError:
            raise self._failure(f"there was no answer within {TIMEOUT:g} s") from None

    def _fetch(self, result: Future[Grant]) -> None:
        if not result.set_running_or_notify_cancel():
            return
        target = self._target
        try:
            source = self._source or import_module(f"{__package__}.{target.cloud}").open_source(target)
            grant = source()
        except ImportError:
            library, extra, _ = _CLOUDS[target.cloud]
            advice = f"Install getssh[{extra}], or give it a key by api_key_command or `getssh login {target.name}`."
            result.set_exception(ProviderError("auth", f"Signing in to {target.name} needs {library}. {advice}"))
        except Exception as error:  # each library has errors of its own, and lets others through
            result.set_exception(self._failure(str(error) or type(error).__name__))
        else:
            self._source = source
            result.set_result(grant)

    def _failure(self, why: str) -> ProviderError:
        target, why = self._target, " ".join(self._scrub(why).split())[:MAX_QUOTE].rstrip(".")
        key = f", or set {target.key_variables[0]}" if target.key_variables else ""
        return ProviderError("auth", f"Could not sign in to {target.name}: {why}. {self.advice}{key}.")
