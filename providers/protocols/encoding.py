"""A request as its target must get it, and as it is mended after the target has rejected its replay."""

import re
from dataclasses import replace

from providers.base import ProviderError, Repaired, Request
from providers.catalogue.target import Target
from providers.protocols import replay
from providers.protocols.base import Call
from providers.protocols.registry import protocol_of
from providers.protocols.schemas import plain_schema


def require_model(target: Target) -> None:
    if not target.model.id:
        choices = "" if target.cloud else f" To see the choices: getssh models --provider {target.name}"
        advice = f"Pass --model, or set model in its entry.{choices}"
        raise ProviderError("unsupported", f"No model is chosen for {target.name}. {advice}")


def encode(request: Request, target: Target) -> Call:
    require_model(target)
    refused = target.traits.refused_schema_keys
    tools = tuple(replace(tool, parameters=plain_schema(tool.parameters, refused)) for tool in request.tools)
    outgoing = replace(request, messages=replay.outgoing(request, target.origin), tools=tools)
    call = protocol_of(target).encode(outgoing, target)
    if target.cloud != "google":
        return call
    from providers.protocols.vertex import for_vertex

    return for_vertex(call, target)


def mend_replay(request: Request, target: Target, sent: Call, complaint: str) -> tuple[Repaired, Call] | None:
    """The first repair that fits the complaint and changes the request."""
    for repair in protocol_of(target).repairs:
        if re.search(repair.complaint, complaint):
            name = replay.repair_name(repair.kind, request)
            mended = encode(replace(request, repairs=request.repairs | {name}), target)
            if mended != sent:
                return Repaired(name, repair.message.format(name=target.name)), mended
    return None
