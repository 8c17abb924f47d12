import pytest

from tests.docs.manual import block
from tests.getssh.tui import conftest as app

open_app = app.open_app


@pytest.fixture
def web(sshd, home):
    """The recipes' three hosts, in the user's own ssh config."""
    sshd.add("web1", "web2", "web3")
    (home.parent / ".ssh").mkdir()
    (home.parent / ".ssh/config").symlink_to(sshd.ssh_config)
    return block("fleet").text
