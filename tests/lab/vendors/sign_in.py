"""AWS's SSO, OIDC and STS, and Google's token endpoint. Each hands out the token that the lab's cloud now takes."""

import json
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

SSO_TOKEN, REFRESH_TOKEN, IDENTITY, SOURCE_KEY = "sso-access", "lab-refresh", "lab-identity", "AKIASOURCE"


def stamp(seconds_from_now):
    return datetime.fromtimestamp(time.time() + seconds_from_now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class SignInService(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        name, is_proven, answer = self._answer(self.server.cloud, fields)
        if is_proven:
            self.server.cloud.sign_ins.append(name)
            self.send_response(200)
        else:
            self.send_response(401)
            self.send_header("x-amzn-errortype", "UnauthorizedException")
            answer = {"error": "invalid_grant", "error_description": "Token has been expired or revoked."}
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    do_GET = do_POST

    def _answer(self, cloud, fields):
        keys = {"accessKeyId": "ASIALAB", "secretAccessKey": cloud.token[::-1], "sessionToken": cloud.token}
        if self.path == "/google":
            proofs = (fields.get("refresh_token") == REFRESH_TOKEN, fields.get("subject_token") == IDENTITY)
            answer = {"access_token": cloud.token, "expires_in": cloud.lifetime}
            return fields["grant_type"].rpartition(":")[2], "assertion" in fields or any(proofs), answer
        if self.path == "/token":
            return "CreateToken", fields["refreshToken"] == REFRESH_TOKEN, {"accessToken": SSO_TOKEN, "expiresIn": 3600}
        if self.path.startswith("/federation/credentials"):
            answer = {"roleCredentials": keys | {"expiration": int(time.time() + cloud.lifetime) * 1000}}
            return "GetRoleCredentials", self.headers["x-amz-sso_bearer_token"] == SSO_TOKEN, answer
        action, keys = fields["Action"], keys | {"expiration": stamp(cloud.lifetime)}
        answer = "".join(_tag(name[0].upper() + name[1:], value) for name, value in keys.items())
        is_proven = SOURCE_KEY in self.headers.get("authorization", "") or fields.get("WebIdentityToken") == IDENTITY
        return action, is_proven, _tag(f"{action}Response", _tag(f"{action}Result", _tag("Credentials", answer)))

    def log_message(self, *_):
        pass


def _tag(name, inside):
    return f"<{name}>{inside}</{name}>"
