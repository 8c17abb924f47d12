"""Which vendor speaks which protocol at which path. The first segment of a URL names the vendor."""

from dataclasses import dataclass

from tests.lab.vendors import chat, dashscope, interactions, messages, responses
from tests.lab.vendors.base import Rejected
from tests.lab.vendors.models import MODELS

PROTOCOLS = {
    "openai": chat,
    "responses": responses,
    "anthropic": messages,
    "gemini": interactions,
    "dashscope": dashscope,
}
ENDINGS = {
    "openai": ("/chat/completions",),
    "responses": ("/responses",),
    "anthropic": ("/v1/messages",),
    "gemini": ("/v1beta/interactions", "/v1/interactions"),
    "dashscope": ("/services/aigc/text-generation/generation", "/services/aigc/multimodal-generation/generation"),
}
LISTINGS = {
    "generic": ("/v1/models",),
    "openai": ("/v1/models",),
    "anthropic": ("/v1/models",),
    "gemini": ("/v1beta/models",),
    "xai": ("/v1/language-models", "/v1/models"),
    "deepseek": ("/models",),
    "glm": ("/api/paas/v4/models",),
    "kimi": ("/v1/models",),
    "qwen": ("/compatible-mode/v1/models", "/api/v1/models"),
    "minimax": ("/v1/models",),
}


@dataclass(frozen=True)
class Route:
    vendor: str
    kind: str
    base: str
    """What the protocol's official SDK would take as the base URL's path."""

    def authorised(self, headers, key):
        if self.kind == "gemini":
            return headers.get("x-goog-api-key") == key
        bearer = headers.get("authorization") == f"Bearer {key}"
        return bearer or (self.kind == "anthropic" and headers.get("x-api-key") == key)


# A vendor's first route is its default.
ROUTES = (
    Route("generic", "openai", "/v1"),
    Route("generic", "responses", "/v1"),
    Route("generic", "anthropic", ""),
    Route("openai", "responses", "/v1"),
    Route("anthropic", "anthropic", ""),
    Route("gemini", "gemini", ""),
    Route("xai", "responses", "/v1"),
    Route("deepseek", "openai", ""),
    Route("deepseek", "anthropic", "/anthropic"),
    Route("deepseek", "responses", ""),
    Route("glm", "openai", "/api/paas/v4"),
    Route("kimi", "openai", "/v1"),
    Route("qwen", "dashscope", "/api/v1"),
    Route("qwen", "openai", "/compatible-mode/v1"),
    Route("minimax", "anthropic", "/anthropic"),
    Route("minimax", "openai", "/v1"),
)


def find_route(request, path):
    for route in ROUTES:
        posts = [route.base + ending for ending in ENDINGS[route.kind]]
        if path in [f"/{route.vendor}{end}" for end in (LISTINGS[route.vendor] if request.method == "GET" else posts)]:
            request.vendor, request.protocol = route.vendor, route.kind
            return route
    raise Rejected("No such path")


def listing(request):
    names = list(MODELS.get(request.vendor, ["lab-model"]))
    if request.vendor == "gemini":
        methods = ["generateContent"]
        return {"models": [{"name": f"models/{name}", "supportedGenerationMethods": methods} for name in names]}
    if "/language-models" in request.path:
        return {"models": [{"id": name} for name in names]}
    if request.path.startswith("/qwen/api/"):
        return {"output": {"models": [{"model": name} for name in names], "total": len(names)}}
    return {"data": [{"id": name} for name in names]}
