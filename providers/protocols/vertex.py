"""What Vertex changes in a request of each protocol."""

import re
from dataclasses import replace
from urllib.parse import quote

from providers.catalogue.target import Target
from providers.protocols.base import Call


def for_vertex(call: Call, target: Target) -> Call:
    # The console shows `publishers/MAKER/models/NAME`. Only Chat wants the maker.
    maker, _, name = re.sub(r"^publishers/|\bmodels/", "", target.model.id).rpartition("/")
    if target.kind == "anthropic":
        body = {name: value for name, value in call.body.items() if name != "model"}
        return Call(f"/models/{quote(name, safe='@')}:streamRawPredict", body, call.headers)
    if target.kind == "gemini":
        return replace(call, path="/interactions", body=call.body | {"model": name})
    model = f"{maker or 'google'}/{name}" if target.kind == "openai" else name
    return replace(call, body=call.body | {"model": model})
