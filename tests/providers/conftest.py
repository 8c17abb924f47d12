import pytest

from tests.providers.endpoint import Endpoint


@pytest.fixture
async def endpoint():
    async with Endpoint().running() as server:
        yield server
