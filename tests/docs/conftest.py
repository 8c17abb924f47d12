import pytest

from getssh.cli.main import main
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


@pytest.fixture
def printed(capsys, monkeypatch, tmp_path):
    """The stdout of a command. It runs in this process, which spares the start of another."""

    def printed(*arguments, stdin=""):
        (tmp_path / "stdin").write_text(stdin)
        with (tmp_path / "stdin").open() as file:
            monkeypatch.setattr("sys.stdin", file)
            main([*map(str, arguments)])
        return capsys.readouterr().out

    return printed
