"""What keeps the project easy to find one's way in, and safe to install, beyond what import-linter checks."""

import importlib
import os
from collections import Counter
from operator import attrgetter
from pathlib import Path

import pytest

from tests.lab.driver import getssh

ROOT = Path(__file__).parents[1]
FOLDERS = ("getssh", "providers", "sessions", "tools", "tests", "benchmarks")


def test_no_folder_holds_more_than_twenty_python_files():
    counts = Counter(path.parent for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    assert {str(folder): count for folder, count in counts.items() if count > 20} == {}


@pytest.mark.parametrize(
    "name",
    [
        "textual.app:App._print_error_renderables",  # overridden, so that a crash prints no password
        "textual.app:App._handle_exception",
        "textual._xterm_parser:XTermParser.tick",
        "textual._xterm_parser:BRACKETED_PASTE_START",
        "textual._xterm_parser:BRACKETED_PASTE_END",
        "textual.drivers.linux_driver:LinuxDriver._get_terminal_size",
        "textual.drivers.linux_driver:LinuxDriver.run_input_thread",
        "rich.markdown:Markdown._flatten_tokens",
        "asyncssh:SSHClientConnection._make_global_request",
        "asyncssh:SSHClientConnection._update_recv_pktlen",
    ],
)
def test_each_private_name_that_we_rely_on_exists(name):
    module, _, path = name.partition(":")
    assert attrgetter(path)(importlib.import_module(module))


def test_the_private_attributes_that_we_rely_on_exist():
    from textual.app import App
    from textual.driver import Driver
    from textual.drivers.linux_driver import LinuxDriver
    from textual.widget import Widget

    assert hasattr(App(), "_driver")
    assert hasattr(Widget()._bindings, "key_to_bindings")
    assert "_file" in LinuxDriver.__init__.__code__.co_names + Driver.__init__.__code__.co_names


def test_other_packages_of_the_same_names_do_no_harm(tmp_path):
    for name in ("tools", "providers", "sessions"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert getssh("exec", "-H", "local", "--", "echo", "fine", env=environment).stdout.endswith("fine\n")
