import pytest

from tests.lab.shell import open_shell


@pytest.fixture
async def shell(sshd, tmp_path):
    async with open_shell(sshd, tmp_path / "outputs") as opened:
        yield opened


@pytest.fixture(params=[False, True], ids=["read", "change"])
def changes(request):
    """Reads run attached and changes detached, and a command must not be able to tell."""
    return request.param
