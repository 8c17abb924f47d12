"""An idle app keeps every module that it has imported."""

import subprocess
import sys

OPEN = """
import sys
from getssh.agent.agent import Agent
from getssh.options import Options
Agent(Options(provider="anthropic"), None)
print(*sys.modules)
"""
UNUSED = (
    *(f"providers.protocols.{name}" for name in ("chat", "responses", "interactions", "dashscope", "ollama", "vertex")),
    *("providers.protocols.installed", "providers.protocols.adapter", "getssh.adapters"),
    *("providers.catalogue.clouds", "providers.http.sign_in", "httpx._client", "providers.offline"),
)


def test_only_the_chosen_protocol_is_imported():
    modules = subprocess.check_output([sys.executable, "-c", OPEN], text=True).split()
    assert "providers.protocols.messages" in modules
    assert [name for name in modules if name.startswith(UNUSED)] == []
