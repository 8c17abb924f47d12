"""On every cloud route, the official SDK is given getssh's fields, and must send the same request."""

import pytest

from tests.lab.provider_server import Say, call
from tests.lab.vendors import clouds
from tests.lab.vendors.sdk_types import departures
from tests.providers.test_clouds import aim, reply

pytestmark = pytest.mark.slow
cloud, no_clouds = clouds.cloud, clouds.no_clouds

CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-amz-security-token", "anthropic-version", "content-type")


def by_anthropic(cloud, fields, _):
    import anthropic

    url, token = cloud.server.url, cloud.token
    if cloud.preset == "vertex":
        sdk = anthropic.AnthropicVertex(region="global", project_id="ops", access_token=token, base_url=f"{url}/v1")
    elif cloud.preset == "azure":
        sdk = anthropic.AnthropicFoundry(azure_ad_token_provider=lambda: token, base_url=f"{url}/anthropic")
    elif cloud.preset == "bedrock":  # AnthropicBedrock speaks InvokeModel, so this route is the plain client's
        sdk = anthropic.Anthropic(api_key=token, base_url=f"{url}/anthropic")
    else:
        sdk = anthropic.AnthropicBedrockMantle(api_key=token, aws_region="eu-west-1", base_url=f"{url}/anthropic")
    fields = {name: value for name, value in fields.items() if name != "anthropic_version"}
    with sdk:
        list(sdk.messages.create(**fields | {"model": cloud.model}))


def by_openai(cloud, fields, has_key):
    """It takes the whole root of a route. Those that it knows by itself are compared below."""
    import openai
    from openai.providers import bedrock, vertex

    root = cloud.server.url + cloud.seen[0][0].removesuffix("/responses").removesuffix("/chat/completions")
    if cloud.preset.startswith("bedrock"):
        endpoint = "runtime" if cloud.preset == "bedrock" else "mantle"
        way = {"api_key": cloud.token} if has_key else {"profile": "ops"}
        sdk = openai.OpenAI(provider=bedrock(endpoint=endpoint, region="eu-west-1", base_url=root, **way))
    elif cloud.preset == "vertex":
        sdk = openai.OpenAI(provider=vertex(base_url=root, token_provider=lambda: cloud.token))
    else:
        sdk = openai.OpenAI(base_url=root, api_key=lambda: cloud.token)
    with sdk:
        list((sdk.responses if "input" in fields else sdk.chat.completions).create(**fields))


def by_google(cloud, fields, _):
    from google import genai
    from google.oauth2.credentials import Credentials

    signed_in = {"credentials": Credentials(cloud.token, quota_project_id="pays")}
    where = {"project": "ops", "location": "global", "http_options": {"base_url": cloud.server.url}}
    with genai.Client(vertexai=True, **signed_in, **where) as sdk:
        list(sdk.interactions.create(**fields))
    assert cloud.seen[1][1]["x-goog-user-project"] == "pays"


SDKS = {"anthropic": by_anthropic, "responses": by_openai, "openai": by_openai, "gemini": by_google}
# Anthropic's SDK signs only through boto3, which is not installed.
CASES = [(route, False) for route in clouds.ROUTES if not (route.startswith("bedrock") and "anthropic" in route)]
CASES += [(route, True) for route in clouds.ROUTES if route.startswith("bedrock")]


@pytest.mark.parametrize(("route", "has_key"), CASES)
async def test_a_request_is_the_one_that_the_sdk_sends(cloud, route, has_key):
    key = {"sign_in": None, "profile": None, "region": None, "api_key_command": f"echo {cloud.token}"}
    kind = cloud.configure(route, **key if has_key else {})
    cloud.server.otherwise = Say("Looking.", calls=[call("look")])
    await reply()
    path, headers, body = cloud.seen[0]
    SDKS[kind](cloud, body, has_key)
    their_path, their_headers, their_body = cloud.seen[1]
    assert (path, body, cloud.refused) == (their_path, their_body, 0)
    assert credentials(headers) == credentials(their_headers)
    assert headers.get("x-goog-user-project") == ("pays" if cloud.preset == "vertex" else None)
    # The SDKs pass on nested fields unseen, but their types say what belongs there.
    moved = {"unknown .anthropic_version", "missing .model"} if route == "vertex anthropic" else set()
    assert departures(kind, body) == moved


def credentials(headers):
    """Two signatures differ by their time and their headers. The cloud has checked each, so their scope is enough."""
    return {name: headers.get(name, "").partition(", SignedHeaders")[0] for name in CREDENTIALS}


@pytest.mark.parametrize("region", ["eu-west-1", "us-gov-west-1", "eusc-de-east-1"])
def test_bedrocks_address_is_the_sdks(no_clouds, region):
    """Nothing is sent, here or below."""
    import anthropic
    import openai
    from openai.providers import bedrock

    for name, endpoint in (("bedrock", "runtime"), ("bedrock-mantle", "mantle")):
        ours = aim("openai.gpt-5.5", name=name, region=region)
        theirs = openai.OpenAI(provider=bedrock(endpoint=endpoint, region=region, api_key="k"))
        assert (f"{ours.base_url}/", ours.signs_in) == (theirs.base_url, True)
    theirs = anthropic.AnthropicBedrockMantle(api_key="k", aws_region=region)
    assert f"{aim('anthropic.claude-opus-5-5', name='bedrock-mantle', region=region).base_url}/" == theirs.base_url


@pytest.mark.parametrize("region", ["global", "eu", "us-east5"])
def test_vertexs_address_is_the_sdks(no_clouds, region):
    import anthropic
    import openai
    from openai.providers import vertex

    claude, gpt = (aim(model, name="vertex", project="ops", region=region) for model in ("claude-opus-5-5", "gpt-5.5"))
    theirs = anthropic.AnthropicVertex(region=region, project_id="ops", access_token="t")
    assert claude.base_url.startswith(str(theirs.base_url))
    if region != "eu":  # OpenAI's knows no host for a continent
        theirs = openai.OpenAI(provider=vertex(project="ops", location=region, token_provider=lambda: "t"))
        assert f"{gpt.base_url}/" == theirs.base_url


def test_foundrys_address_is_the_sdks(no_clouds):
    import anthropic

    theirs = anthropic.AnthropicFoundry(resource="ops", api_key="k")
    assert f"{aim('claude-opus-5-5', name='azure', resource='ops').base_url}/" == theirs.base_url
