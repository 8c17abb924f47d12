"""Bedrock, Vertex and Azure in front of the provider server, each with a sign-in whose tokens can be made to expire.

The clouds' real libraries sign in: botocore by a `credential_process`, google-auth as a service account, and
azure-identity through an `az` on PATH. The metadata addresses are switched off, and only loopback can be reached.
"""

import hashlib
import hmac
import json
import os
import re
import socket
import threading
import time
from functools import cache
from http.server import HTTPServer

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.lab.vendors.script import Raw
from tests.lab.vendors.sign_in import SignInService

SCOPE = "projects/ops/locations/global"
# By preset and protocol: the model, the cloud's path, and the path of the vendor that stands behind it.
CLAUDE, GPT, CHAT = "/anthropic/v1/messages", "/openai/v1/responses", "/generic/v1/chat/completions"
ROUTES = {
    "bedrock anthropic": ("eu.anthropic.claude-opus-5-5", CLAUDE, CLAUDE),
    "bedrock responses": ("eu.openai.gpt-6.2-sol", GPT, GPT),
    "bedrock openai": ("qwen.qwen3-32b-v1:0", "/openai/v1/chat/completions", CHAT),
    "bedrock-mantle anthropic": ("anthropic.claude-opus-5-5", CLAUDE, CLAUDE),
    "bedrock-mantle responses": ("openai.gpt-6.2-sol", GPT, GPT),
    "bedrock-mantle openai": ("qwen.qwen3-32b", "/v1/chat/completions", CHAT),
    "vertex anthropic": (
        "claude-opus-5-5",
        f"/v1/{SCOPE}/publishers/anthropic/models/claude-opus-5-5:streamRawPredict",
        CLAUDE,
    ),
    "vertex gemini": ("gemini-4-hydrogen", f"/v1beta1/{SCOPE}/interactions", "/gemini/v1beta/interactions"),
    "vertex responses": ("gpt-6.2-sol", f"/v1/{SCOPE}/publishers/openai/v1/responses", GPT),
    "vertex openai": ("qwen/qwen3-32b-maas", f"/v1/{SCOPE}/endpoints/openapi/chat/completions", CHAT),
    "azure anthropic": ("claude-opus-5-5", CLAUDE, CLAUDE),
    "azure responses": ("gpt-6.2-sol", GPT, GPT),
    "azure openai": ("llama-4", "/openai/v1/chat/completions", CHAT),
}
SETTINGS = {
    "bedrock": {"region": "eu-west-1", "profile": "ops"},
    "vertex": {"region": "global", "project": "ops"},
    "azure": {},
}


class Cloud:
    def __init__(self, server, home, folder, sign_in_url):
        self.server, self._home, self._folder, self.sign_in_url = server, home, folder, sign_in_url
        self.sign_ins = []
        """What the sign-in service has granted, by name."""
        self.seen = []
        """The path, headers and body of each request, as they came."""
        self.refused = self.generation = 0
        self.expires_at_once = False
        self.lifetime = 3600
        self.expire()
        server.front = self._front

    def configure(self, route, **keys):
        self.preset, kind = route.split()
        self.model, self._path, self._behind = ROUTES[route]
        own = {"model": self.model, "sign_in": True, **SETTINGS[self.preset.removesuffix("-mantle")], **keys}
        entry = {"name": "lab", "preset": self.preset, "base_url": self.server.url, **own}
        lines = (f"{key} = {json.dumps(value)}" for key, value in entry.items() if value is not None)
        (self._home / "config.toml").write_text('provider = "lab"\n[[providers]]\n' + "\n".join(lines))
        return kind

    def expire(self):
        """The token in use stops working, and the next sign-in gets another."""
        self.generation += 1
        self.token = f"cloudy{self.generation}zebra"
        aws = {"Version": 1, "AccessKeyId": "ASIALAB", "SecretAccessKey": self.token[::-1], "SessionToken": self.token}
        (self._folder / "aws.json").write_text(json.dumps(aws))
        azure = {"accessToken": self.token, "expires_on": int(time.time()) + self.lifetime}
        (self._folder / "azure.json").write_text(json.dumps(azure))

    def _front(self, request):
        self.seen.append((request.path, dict(request.headers), dict(request.body)))
        if request.path != self._path:
            return Raw({"message": f"No such path: {request.path}"}, 404)
        if not self._is_authorised(request):
            self.refused += 1
            if self.preset.startswith("bedrock"):
                return Raw({"message": "The security token included in the request is expired"}, 403)
            return Raw([{"error": {"code": 401, "message": "Request had invalid authentication credentials."}}], 401)
        if "cache_control" in request.body:
            return Raw({"message": "cache_control: Extra inputs are not permitted"}, 400)
        if self._path.endswith("RawPredict"):
            if "model" in request.body or "anthropic_version" not in request.body:
                return Raw({"message": "The model belongs in the path, and anthropic_version in the body"}, 400)
            request.body["model"] = self.model
            request.headers["anthropic-version"] = request.body.pop("anthropic_version")
        request.body["model"] = re.sub(r"^(eu\.)?(anthropic|openai)\.", "", request.body["model"])
        request.path = self._behind
        request.headers |= {"authorization": f"Bearer {self.server.key}", "x-goog-api-key": self.server.key}
        if self.expires_at_once:
            self.expire()
        return None

    def _is_authorised(self, request):
        headers = request.headers
        if headers.get("authorization", "").startswith("AWS4"):
            is_current = headers["x-amz-security-token"] == self.token
            return is_current and headers["authorization"] == self._signature(request)
        given = (headers.get(name) for name in ("x-api-key", "api-key"))
        return headers.get("authorization") == f"Bearer {self.token}" or self.token in given

    def _signature(self, request):
        """Signature Version 4, worked out without botocore."""
        stamp, names = (
            request.headers["x-amz-date"],
            re.search("SignedHeaders=([^,]+)", request.headers["authorization"])[1],
        )
        lines = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
        canonical = f"POST\n{request.path}\n\n{lines}\n{names}\n{hashlib.sha256(request.raw).hexdigest()}"
        scope = f"{stamp[:8]}/eu-west-1/{self.preset}/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        key = f"AWS4{self.token[::-1]}".encode()
        for part in (*scope.split("/"), text):
            key = hmac.digest(key, part.encode(), "sha256")
        return f"AWS4-HMAC-SHA256 Credential=ASIALAB/{scope}, SignedHeaders={names}, Signature={key.hex()}"


@cache
def _private_key():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return rsa.generate_private_key(65537, 1024).private_bytes(*form).decode()


@pytest.fixture
def no_clouds(monkeypatch):
    """Nothing of the user's own sign-ins, and no metadata address."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "CLOUDSDK_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")


@pytest.fixture
def cloud(no_clouds, provider_server, home, tmp_path_factory, monkeypatch):
    folder, elsewhere, look_up = tmp_path_factory.mktemp("cloud"), [], socket.getaddrinfo

    def loopback_only(host, *rest, **more):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            elsewhere.append(host)
            raise OSError(f"{host} is not loopback")
        return look_up(host, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    tokens = HTTPServer(("127.0.0.1", 0), SignInService)
    tokens.cloud = Cloud(provider_server, home, folder, f"http://127.0.0.1:{tokens.server_port}")
    (folder / "config").write_text(f"[profile ops]\ncredential_process = cat {folder}/aws.json\n")
    (folder / "az").write_text(f"#!/bin/sh\ncat {folder}/azure.json\n")
    (folder / "az").chmod(0o755)
    account = {"type": "service_account", "client_email": "lab@ops.example", "private_key": _private_key()}
    account |= {"token_uri": f"{tokens.cloud.sign_in_url}/google", "project_id": "ops"}
    (folder / "google.json").write_text(json.dumps(account))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(folder / "config"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", tokens.cloud.sign_in_url)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(folder / "google.json"))
    monkeypatch.setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "pays")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    threading.Thread(target=tokens.serve_forever, args=(0.01,), daemon=True).start()
    yield tokens.cloud
    tokens.shutdown()
    tokens.server_close()
    assert not elsewhere
