"""The vendors' scenarios on the clouds. Every token expires as soon as it has been used once.

Every route runs the first scenario. The others run on one route of each cloud, or on all in `make test-models`.
"""

import os

import pytest

from tests.getssh.agent import test_vendor_scenarios as scenarios
from tests.lab.provider_server import Fail, Say, run
from tests.lab.vendors import clouds
from tests.lab.vendors.clouds import ROUTES

SOME = ["bedrock anthropic", "vertex gemini", "azure responses"]

pytestmark = pytest.mark.slow
ask, ran, cloud, no_clouds = scenarios.ask, scenarios.ran, clouds.cloud, clouds.no_clouds


@pytest.fixture(params=ROUTES if os.environ.get("GETSSH_MODELS") else SOME)
def server(request, cloud):
    kind = cloud.configure(request.param)
    cloud.expires_at_once = True
    yield cloud.server
    assert {sent.protocol for sent in cloud.server.requests} == {kind}


test_a_restart_between_two_tool_rounds = scenarios.test_a_restart_between_two_tool_rounds
test_cancel_in_mid_stream = scenarios.test_cancel_in_mid_stream
test_an_incomplete_reply_runs_nothing = scenarios.test_an_incomplete_reply_runs_nothing
test_a_busy_vendor_is_asked_again = scenarios.test_a_busy_vendor_is_asked_again
test_an_image_reaches_the_model = scenarios.test_an_image_reaches_the_model_and_stays_in_the_conversation
test_an_overflow_compacts_once = scenarios.test_an_overflow_compacts_once_and_the_turn_goes_on


@pytest.mark.parametrize("route", ROUTES)
def test_two_tool_rounds_and_a_restart(route, cloud, ask, ran):
    cloud.configure(route)
    cloud.expires_at_once = True
    scenarios.test_two_tool_rounds_with_parallel_calls_then_a_restart(cloud.server, ask, ran)
    assert cloud.refused == 3  # each request but the first of a run


@pytest.mark.parametrize(("kind", "tries"), [("billing", 1), ("auth", 2), ("bad_request", 1), ("rate_limit", 4)])
def test_an_error_is_named_and_a_sign_in_renewed_once(server, ask, kind, tries):
    server.otherwise = Fail(kind)
    assert ask("hello", status=1).errors == [kind]
    assert len(server.requests) == tries


def test_each_new_token_is_masked(server, ask, home):
    server.script(run("true"), Say(calls=[run("printf 'cloudy%szebra ' 1 2")]), "Done.")
    ask("show it")
    assert "zebra" not in server.requests[-1].results[0]
    assert not any("cloudy2zebra" in file.read_text() for file in home.rglob("*.jsonl"))
