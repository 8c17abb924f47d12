"""Google's Application Default Credentials through google-auth."""

import json
import os
import warnings
from pathlib import Path
from typing import Any

import google.auth
from google.auth.credentials import with_scopes_if_required
from google.auth.transport.requests import Request

from providers.catalogue.target import Target
from providers.http.sign_in.base import Grant, GrantSource, bearer

SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def open_source(target: Target) -> GrantSource:
    folder = Path(os.environ.get("CLOUDSDK_CONFIG") or Path.home() / ".config/gcloud")
    file = Path(os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") or folder / "application_default_credentials.json")
    if file.is_file():
        credentials = _from_file(file, may_ask_instance=target.settings.instance_credentials)
    elif target.settings.instance_credentials:
        credentials = google.auth.default([SCOPE])[0]
    else:
        raise LookupError(f"there are no credentials in {file}")

    def grant() -> Grant:
        if not credentials.valid:  # which it stops being some minutes early
            credentials.refresh(Request())
        project = credentials.quota_project_id
        return bearer(credentials.token, {"x-goog-user-project": project} if project else None)

    return grant


def _from_file(file: Path, *, may_ask_instance: bool) -> Any:
    """The library's own search would also run gcloud, or ask Google, for a project that getssh already knows."""
    try:
        facts = dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise LookupError(f"{file} is not a JSON file of credentials") from None
    # Federation from AWS or Azure starts at their metadata address, the only source that has no TLS.
    source = facts.get("source_credentials", facts).get("credential_source")
    if '"http://' in json.dumps(source) and not may_ask_instance:
        raise LookupError(f"{file} uses this machine's own identity, which needs instance_credentials = true")
    with warnings.catch_warnings(action="ignore"):  # of files from strangers, and this is the user's own
        loaded = google.auth.load_credentials_from_dict(facts)[0]  # type: ignore[no-untyped-call]
    return with_scopes_if_required(loaded, [SCOPE])  # type: ignore[no-untyped-call]
