"""Each way to sign in to AWS and Google, by the real library against the lab's sign-in service."""

import hashlib
import json
from pathlib import Path

import pytest

from providers.base import ProviderError
from tests.lab.vendors import clouds
from tests.lab.vendors.sign_in import IDENTITY, REFRESH_TOKEN, SOURCE_KEY, SSO_TOKEN, stamp
from tests.providers.test_clouds import open_lab, reply

pytestmark = pytest.mark.slow
cloud, no_clouds = clouds.cloud, clouds.no_clouds

PORTAL = "https://portal.invalid/start"
ACCOUNT = "sso_account_id = 111122223333\nsso_role_name = Ops\n"
SESSION = f"sso_start_url = {PORTAL}\nsso_region = eu-west-1\n"
ROLE = "role_arn = arn:aws:iam::111122223333:role/ops\n"
PROFILES = {
    "sso": f"{ACCOUNT}sso_session = work\n[sso-session work]\n{SESSION}",
    "older sso": ACCOUNT + SESSION,
    "role": f"{ROLE}source_profile = me\n[profile me]\naws_access_key_id = {SOURCE_KEY}\naws_secret_access_key = s",
    "web identity": f"{ROLE}web_identity_token_file = ~/identity",
    "mfa": f"{ROLE}mfa_serial = arn:aws:iam::111122223333:mfa/me\nsource_profile = me",
}


@pytest.fixture
def aws(cloud, monkeypatch):
    """Leaves the files that `aws configure` and `aws sso login` would."""
    (cache := Path.home() / ".aws/sso/cache").mkdir(parents=True)
    # botocore works these out when it is imported, in the home folder of an earlier test.
    monkeypatch.setattr("botocore.credentials.SSOProvider._SSO_TOKEN_CACHE_DIR", str(cache))
    monkeypatch.setattr("botocore.tokens.SSOTokenProvider._SSO_TOKEN_CACHE_DIR", str(cache))
    monkeypatch.delenv("AWS_CONFIG_FILE")
    (Path.home() / "identity").write_text(IDENTITY)

    def log_in(way, **token):
        (Path.home() / ".aws/config").write_text(f"[profile ops]\n{PROFILES[way].replace('~', str(Path.home()))}")
        for name in (b"work", PORTAL.encode()):
            facts = {"accessToken": SSO_TOKEN, "expiresAt": stamp(3600), **token}
            (cache / f"{hashlib.sha1(name).hexdigest()}.json").write_text(json.dumps(facts))

    cloud.configure("bedrock anthropic")
    return log_in


@pytest.fixture
def google(cloud, monkeypatch):
    """Leaves the file that `gcloud auth application-default login` would."""
    (folder := Path.home() / ".config/gcloud").mkdir(parents=True)
    # google-auth has no setting for where a user's token is renewed.
    monkeypatch.setattr("google.oauth2.credentials._GOOGLE_OAUTH2_TOKEN_ENDPOINT", f"{cloud.sign_in_url}/google")
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    monkeypatch.delenv("GOOGLE_CLOUD_QUOTA_PROJECT")
    cloud.configure("vertex gemini")
    return lambda facts, encoding="utf-8": (folder / "application_default_credentials.json").write_text(
        facts if isinstance(facts, str) else json.dumps(facts), encoding
    )


def user(refresh_token=REFRESH_TOKEN):
    facts = {"type": "authorized_user", "client_id": "gcloud", "client_secret": "s", "quota_project_id": "pays"}
    return facts | {"refresh_token": refresh_token}


def federated(cloud, **source):
    facts = {"type": "external_account", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt"}
    pool = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci"
    return facts | {"audience": pool, "token_url": f"{cloud.sign_in_url}/google", "credential_source": source}


async def outlasts_a_token(cloud):
    provider = open_lab()
    texts = [(await reply(provider)).text for _ in range(2)]
    cloud.expire()
    return [*texts, (await reply(provider)).text] == ["Done."] * 3 and cloud.refused == 1


@pytest.mark.parametrize(
    ("way", "asked"),
    [
        ("sso", "GetRoleCredentials"),
        ("older sso", "GetRoleCredentials"),
        ("role", "AssumeRole"),
        ("web identity", "AssumeRoleWithWebIdentity"),
    ],
)
async def test_aws_signs_in_once_and_again_when_it_is_refused(cloud, aws, way, asked):
    aws(way)
    assert await outlasts_a_token(cloud) and cloud.sign_ins == [asked] * 2


async def test_an_sso_login_is_renewed_by_its_refresh_token_and_a_role_before_it_ends(cloud, aws):
    client = {"clientId": "cli", "clientSecret": "s", "registrationExpiresAt": stamp(3600)}
    aws("sso", accessToken="old", expiresAt=stamp(60), refreshToken=REFRESH_TOKEN, **client)
    cloud.lifetime, cloud.expires_at_once = 100, True
    provider = open_lab()
    assert [(await reply(provider)).text for _ in range(2)] == ["Done."] * 2
    assert (cloud.sign_ins[0], cloud.refused) == ("CreateToken", 0)


@pytest.mark.parametrize("token", [{"expiresAt": stamp(-60)}, {"accessToken": "revoked"}], ids=["expired", "revoked"])
async def test_a_lapsed_sso_login_is_named_and_a_new_one_needs_no_restart(aws, token):
    aws("sso", **token)
    provider = open_lab()
    with pytest.raises(ProviderError, match="`aws sso login --profile ops`"):
        await reply(provider)
    aws("sso")
    assert (await reply(provider)).text == "Done."


async def test_a_role_with_mfa_works_once_another_tool_has_exported_it(cloud, aws, monkeypatch):
    aws("mfa")
    cloud.configure("bedrock anthropic", profile=None)
    monkeypatch.setenv("AWS_PROFILE", "ops")
    with pytest.raises(ProviderError, match="asks for an MFA code"):
        await reply()
    exported = {"ACCESS_KEY_ID": "ASIALAB", "SECRET_ACCESS_KEY": cloud.token[::-1], "SESSION_TOKEN": cloud.token}
    for name, value in exported.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert (await reply()).text == "Done."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_google_user_signs_in_and_names_who_pays(cloud, google, encoding):
    google(user(), encoding)
    assert await outlasts_a_token(cloud) and cloud.sign_ins == ["refresh_token"] * 2
    assert cloud.seen[0][1]["x-goog-user-project"] == "pays"


async def test_a_federated_identity_signs_in_to_google_and_contacts_nothing_else(cloud, google, tmp_path):
    (tmp_path / "identity").write_text(IDENTITY)
    google(federated(cloud, file=str(tmp_path / "identity")))
    assert await outlasts_a_token(cloud) and cloud.sign_ins == ["token-exchange"] * 2


async def test_a_google_sign_in_that_cannot_work_is_explained_and_a_new_one_needs_no_restart(cloud, google):
    provider = open_lab()
    for facts, why in [
        (user("revoked"), "expired or revoked"),
        ("", "not a JSON file of credentials"),
        ({"installed": {}}, "valid type"),
        (federated(cloud, url=f"{cloud.sign_in_url}/identity"), "needs instance_credentials"),
    ]:
        google(facts)
        with pytest.raises(ProviderError, match=f"{why}.*`gcloud auth application-default login`"):
            await reply(provider)
    google(user())
    assert (await reply(provider)).text == "Done."
