"""The lines of `getssh doctor --probe`: the estimate, the question, the results and the capture."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path

from getssh.cli.plain.questions import TerminalFrontend
from getssh.cli.probe import ESTIMATE, MAX_REPLIES, Probe, Row
from getssh.config.provider_choice import open_provider
from getssh.config.schema import load_config
from getssh.errors import UsageError
from getssh.options import Options
from providers.base import ProviderError
from providers.http.client import Client
from providers.protocols.encoding import require_model


async def probe_rows(options: Options) -> AsyncIterator[Row]:
    client = _client(options)
    dollars = client.cost(ESTIMATE)
    price = "at an unknown price" if dollars is None else f"about ${max(dollars, 0.01):.2f}"
    size = f"up to {MAX_REPLIES + 1} requests, some {ESTIMATE.input:,} tokens in and {ESTIMATE.output:,} out"
    yield "estimate", "ok", f"{client.origin.provider}, {client.model.id}: {size}, {price}"
    frontend = TerminalFrontend(interactive=not options.json)
    if frontend.available and not await frontend.confirm("Go on?"):
        frontend.tell("Nothing was sent.")
        return
    probe, failure = Probe(client), None
    async with aclosing(client):
        try:
            for notice in await client.learn_model():
                yield "model", "warning", notice
            await probe.run()
        except ProviderError as error:
            failure = error
    for row in probe.rows(has_ended=failure is None):
        yield row
    if failure:
        yield "provider", "fault", f"{failure.code}: {failure}"
    if options.capture:
        yield _save(probe, options.capture)


def _client(options: Options) -> Client:
    """Every mistake in the options is found here, before it can cost anything."""
    if options.hosts is not None or options.mcp:
        raise UsageError("--probe tries only the provider. Check hosts and MCP servers without it.")
    client = open_provider(load_config(), options.provider, options.model, options.effort)
    if not isinstance(client, Client):
        raise UsageError("The offline provider has no model to probe. Add --provider NAME.")
    require_model(client.target)
    if (file := options.capture) and (file.exists() or not (file.parent.is_dir() and os.access(file.parent, os.W_OK))):
        raise UsageError(f"--capture needs a new file in a folder that you can write in, and {file} is not.")
    return client


def _save(probe: Probe, file: Path) -> Row:
    capture = probe.capture()
    if not capture["replies"]:
        return "capture", "warning", "no whole reply came, so nothing was saved; --debug records the failure"
    try:
        file.write_text(json.dumps(capture, indent=1) + "\n")
    except OSError as error:
        return "capture", "fault", f"cannot write {file}: {error.strerror}"
    return "capture", "ok", str(file)
