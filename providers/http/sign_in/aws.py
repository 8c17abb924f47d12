"""AWS profiles, SSO and roles through botocore, as a signature on each request."""

import os
from typing import Any

from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]
from botocore.session import Session  # type: ignore[import-untyped]

from providers.catalogue.settings import ProviderSettings
from providers.catalogue.target import Target
from providers.http.sign_in.base import Grant, GrantSource


def open_session(settings: ProviderSettings, region: str) -> Any:
    session = Session(profile=settings.profile)
    session.set_config_variable("region", region)
    if not settings.instance_credentials:
        session.set_config_variable("defaults_mode", "legacy")  # `auto` asks the metadata address for its region
        for method in ("iam-role", "container-role"):
            session.get_component("credential_provider").remove(method)
    # Tools that ask for the MFA code export its credentials beside AWS_PROFILE, and those come first.
    if settings.profile or not os.environ.get("AWS_ACCESS_KEY_ID"):
        _check_profile(session, settings)
    return session


def _check_profile(session: Any, settings: ProviderSettings) -> None:
    profiles, name, seen = session.full_config["profiles"], session.profile or "default", set()
    while name in profiles and name not in seen:
        seen.add(name)
        if "mfa_serial" in profiles[name] and "role_arn" in profiles[name]:
            raise LookupError(f"profile {name} asks for an MFA code, so it needs a credential_process")
        if (
            profiles[name].get("credential_source", "Environment") != "Environment"
            and not settings.instance_credentials
        ):
            raise LookupError(f"profile {name} uses this machine's own role, which needs instance_credentials = true")
        name = profiles[name].get("source_profile")


def open_source(target: Target) -> GrantSource:
    credentials = open_session(target.settings, target.region).get_credentials()
    if credentials is None:
        raise LookupError("no credentials were found")
    assert target.preset
    service = target.preset.name  # the two presets are named as AWS names the services

    def grant() -> Grant:
        frozen = credentials.get_frozen_credentials()

        def headers(url: str, body: bytes) -> dict[str, str]:
            request = AWSRequest("POST", url, {"content-type": "application/json"}, body)
            SigV4Auth(frozen, service, target.region).add_auth(request)
            return {name.lower(): value for name, value in request.headers.items()}

        return Grant(tuple(filter(None, (frozen.secret_key, frozen.token))), headers)

    return grant
