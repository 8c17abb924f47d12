import sys
from contextlib import aclosing

import pytest

from getssh.config.provider_choice import open_provider
from getssh.config.schema import load_config
from providers.base import ProviderError, Request, ToolSpec
from providers.blocks import Text, UserMessage
from providers.catalogue.settings import ProviderSettings
from providers.protocols.encoding import encode
from providers.resolve import resolve
from tests.lab.vendors import clouds
from tests.lab.vendors.script import Raw

pytestmark = pytest.mark.usefixtures("no_clouds")
cloud, no_clouds = clouds.cloud, clouds.no_clouds

ASK = Request("Help.", (UserMessage((Text("hi"),)),), (ToolSpec("look", "Looks.", {"type": "object"}),))
AWS, VERTEX = {"name": "bedrock", "region": "eu-west-1"}, {"name": "vertex", "project": "ops"}
AZURE = {"name": "azure", "resource": "ops"}
SIGN_INS = {
    "bedrock anthropic": ("aws sso login --profile ops", "botocore"),
    "vertex anthropic": ("gcloud auth application-default login", "google.auth"),
    "azure responses": ("az login", "azure"),
}


def aim(model=None, **keys):
    return resolve(ProviderSettings(**keys), model)


def open_lab():
    return open_provider(load_config(), None)


async def reply(provider=None):
    async with aclosing(provider or open_lab()) as provider:
        return [event async for event in provider.stream(ASK)][-1]


@pytest.mark.parametrize(
    ("keys", "model", "url"),
    [
        (AWS, "eu.anthropic.claude-opus-5-5", "bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1/messages"),
        (AWS, "openai.gpt-oss-120b-1:0", "bedrock-runtime.eu-west-1.amazonaws.com/openai/v1/chat/completions"),
        (AWS | {"name": "bedrock-mantle"}, "openai.gpt-5.5", "bedrock-mantle.eu-west-1.api.aws/openai/v1/responses"),
        (
            VERTEX | {"region": "eu"},
            "claude-haiku-4-5@20251001",
            "aiplatform.eu.rep.googleapis.com/v1/projects/ops/locations/eu/publishers/anthropic/models/"
            "claude-haiku-4-5@20251001:streamRawPredict",
        ),
        (
            VERTEX | {"region": "us-east5"},
            "gemini-4-neon",
            "us-east5-aiplatform.googleapis.com/v1/projects/ops/locations/us-east5/endpoints/openapi/chat/completions",
        ),
        (AZURE | {"base_model": "gpt-6.2-sol"}, "prod", "ops.openai.azure.com/openai/v1/responses"),
        (AZURE, "claude-opus-5-5", "ops.services.ai.azure.com/anthropic/v1/messages"),
        (
            {"name": "work", "preset": "azure", "base_url": "https://ops.services.ai.azure.com/openai/v1/"},
            "claude-opus-5-5",
            "ops.services.ai.azure.com/anthropic/v1/messages",
        ),
    ],
)
def test_the_model_picks_the_route(keys, model, url):
    target = aim(model, **keys)
    assert target.base_url + encode(ASK, target).path == f"https://{url}" and target.signs_in


@pytest.mark.parametrize(
    ("region", "maker", "name"),
    [("eu", "anthropic", "claude-opus-5-5"), ("global", "google", "gemini-4-neon"), ("eu", "google", "gemini-4-neon")],
)
def test_a_vertex_model_may_be_named_as_the_console_shows_it(region, maker, name):
    spellings = (name, f"{maker}/{name}", f"publishers/{maker}/models/{name}")
    first, *others = (encode(ASK, aim(model, **VERTEX, region=region)) for model in spellings)
    assert others == [first] * 2


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (
            Raw({"Message": "User: arn:aws:sts::1:assumed-role/Ops is not authorized"}, 403),
            "role/Ops is not authorized",
        ),
        (Raw({"message": "The model does not support this API"}, 400), "set base_model"),
    ],
)
async def test_a_clouds_refusal_says_why(cloud, answer, told):
    cloud.configure("bedrock openai")
    cloud.server.otherwise = answer
    with pytest.raises(ProviderError, match=told):
        await reply()


def test_a_model_has_its_makers_window_efforts_and_price():
    for there, own in [
        (aim("us.anthropic.claude-haiku-4-5-20251001-v1:0", **AWS), aim("claude-haiku-4-5", name="anthropic")),
        (aim("prod", **AZURE, base_model="gpt-5.5"), aim("gpt-5.5", name="openai")),
    ]:
        assert (there.model.window, there.model.efforts, there.price) == (
            own.model.window,
            own.model.efforts,
            own.price,
        )
    assert resolve(ProviderSettings(**AZURE, model="prod", base_model="gpt-5.5"), "other").price is None


def test_the_region_is_found_where_aws_keeps_it(monkeypatch, tmp_path):
    (tmp_path / "config").write_bytes(b"\xef\xbb\xbf[profile ops]\r\nregion = ap-south-1\r\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert aim(name="bedrock", profile="ops").region == "ap-south-1"
    monkeypatch.setenv("AWS_REGION", "us-east-2")
    assert aim(name="bedrock", profile="ops").region == "us-east-2"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": "bedrock"}, "no region.*AWS_REGION"),
        (VERTEX, "no region.*GOOGLE_CLOUD_LOCATION"),
        ({"name": "vertex", "region": "eu"}, "no project"),
        ({"name": "azure"}, "no resource"),
        ({"name": "azure", "resource": "other.example/"}, "plain name"),
        (AZURE | {"kind": "gemini"}, "no 'gemini' endpoint"),
        (AZURE | {"web_search": True}, "no web search"),
        ({"name": "openai", "profile": "ops"}, "has profile.*bedrock"),
    ],
)
def test_a_missing_or_misplaced_setting_is_named(keys, message):
    with pytest.raises(ProviderError, match=message):
        aim("claude-opus-5-5", **keys)


@pytest.mark.parametrize("url", ["https://gateway.example", "https://bedrock-runtime.us-x.s3.us-east-1.amazonaws.com"])
def test_a_sign_in_goes_to_another_host_only_on_request(url):
    target = aim(name="work", preset="bedrock", base_url=url)
    assert not target.signs_in and not target.key_variables


def test_a_released_entry_for_a_cloud_stays_a_plain_gateway():
    target = aim("gpt-5.5", name="azure", base_url="https://ops.openai.azure.com/openai/v1", api_key_header="api-key")
    assert (target.preset, target.kind, target.key_variables, target.needs_key) == (None, "openai", (), False)


@pytest.mark.parametrize(
    ("route", "header"),
    [
        ("bedrock anthropic", "authorization"),
        ("azure anthropic", "x-api-key"),
        ("vertex gemini", "authorization"),
        ("azure responses", "api-key"),
    ],
)
async def test_a_key_needs_no_sign_in(cloud, route, header):
    region = None if "bedrock" in route else "global" if "vertex" in route else None
    cloud.configure(route, sign_in=None, profile=None, region=region, api_key_command=f"echo {cloud.token}")
    assert (await reply()).text == "Done." and cloud.seen[0][1][header].endswith(cloud.token)


@pytest.mark.parametrize("route", ["vertex anthropic", "azure responses"])
async def test_a_token_near_its_end_is_renewed_before_it_is_refused(cloud, route):
    cloud.configure(route)
    cloud.lifetime, cloud.expires_at_once = 100, True
    cloud.expire()
    provider = open_lab()
    assert [(await reply(provider)).text for _ in range(2)] == ["Done."] * 2 and cloud.refused == 0


@pytest.mark.parametrize("route", SIGN_INS)
async def test_a_refused_sign_in_names_the_login_command(cloud, route, monkeypatch):
    cloud.configure(route)
    monkeypatch.setattr(cloud, "_is_authorised", lambda request: False)
    with pytest.raises(ProviderError, match=SIGN_INS[route][0]) as raised:
        await reply()
    assert raised.value.code == "auth" and len(cloud.seen) == 1


@pytest.mark.parametrize("route", SIGN_INS)
async def test_no_sign_in_names_the_login_command(cloud, route, monkeypatch, tmp_path):
    cloud.configure(route)
    (tmp_path / "config").write_text("[profile ops]\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ProviderError, match=f"Could not sign in.*{SIGN_INS[route][0]}"):
        await reply()


@pytest.mark.parametrize("route", SIGN_INS)
async def test_a_missing_library_is_named(cloud, route, monkeypatch):
    cloud.configure(route)
    library = SIGN_INS[route][1]
    for name in [name for name in sys.modules if name.startswith(library)] + [library]:
        monkeypatch.setitem(sys.modules, name, None)
    for name in ("aws", "google", "azure"):
        monkeypatch.delitem(sys.modules, f"providers.http.sign_in.{name}", raising=False)
    with pytest.raises(ProviderError, match=rf"Install getssh\[{cloud.preset}\]"):
        await reply()


def test_aws_looks_at_no_instance_unless_asked(monkeypatch, tmp_path):
    """Only the chain is looked at. Nothing is loaded from it."""
    from providers.http.sign_in.aws import open_session

    def chain(**keys):
        session = open_session(ProviderSettings(name="bedrock", **keys), "eu-west-1")
        return {provider.METHOD for provider in session.get_component("credential_provider").providers}

    assert chain(instance_credentials=True) - chain() == {"iam-role", "container-role"}
    (tmp_path / "config").write_text(
        "[profile a]\nrole_arn = r\nsource_profile = b\n[profile b]\ncredential_source = Ec2InstanceMetadata"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    with pytest.raises(LookupError, match="needs instance_credentials"):
        chain(profile="a")
