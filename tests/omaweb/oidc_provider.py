"""An OpenID Connect provider on loopback, which signs in whoever `claims` describes without asking."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

CLIENT_ID, CLIENT_SECRET = "omaweb", "only-for-tests"


class OidcProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = rsa.generate_private_key(65537, 2048)
        self.claims, self.challenges = {}, {}
        self.settings = {
            "OMAWEB_OIDC_ISSUER": self.url,
            "OMAWEB_OIDC_CLIENT_ID": CLIENT_ID,
            "OMAWEB_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "OMAWEB_OIDC_NAME": "Example ID",
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        match address.path:
            case "/.well-known/openid-configuration":
                endpoints = {
                    f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "userinfo")
                }
                self.answer({"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **endpoints})
            case "/keys":
                self.answer({"keys": [{**RSAAlgorithm.to_jwk(provider.key.public_key(), as_dict=True), "kid": "1"}]})
            case "/authorization":
                provider.challenges[code := secrets.token_hex()] = query["code_challenge"]
                result = {"code": code} if provider.claims else {"error": "access_denied"}
                self.answer({}, 302, f"{query['redirect_uri']}?{urlencode({**result, 'state': query['state']})}")
            case "/userinfo":
                self.answer(provider.claims)

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        if provider.challenges.pop(form["code"], None) != proof or form["client_secret"] != CLIENT_SECRET:
            self.answer({"error": "invalid_grant"}, 400)
            return
        claims = {"iss": provider.url, "aud": CLIENT_ID, "exp": int(time.time()) + 60, **provider.claims}
        self.answer({"access_token": "a", "id_token": jwt.encode(claims, provider.key, "RS256", {"kid": "1"})})

    def answer(self, body, status=200, location=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass
