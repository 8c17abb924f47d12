"""Adapters that are installed for one test, as pip would leave them."""

import sys

import pytest

from providers.protocols import installed


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    modules = []

    def install(package, kind, source, name="Lab"):
        folder = tmp_path_factory.mktemp("site")
        (folder / f"{package}.py").write_text(source)
        (facts := folder / f"{package}-1.dist-info").mkdir()
        (facts / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (facts / "entry_points.txt").write_text(f"[getssh.adapters]\n{kind} = {package}:{name}\n")
        monkeypatch.syspath_prepend(folder)
        modules.append(package)

    yield install
    installed._adapter_class.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)
