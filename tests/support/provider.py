"""A real OpenID Connect provider, Authlib's, on loopback.

It neither checks PKCE nor retires a used refresh token, so both are added in front of it.
"""

import hashlib
import logging
import os
import threading
from base64 import urlsafe_b64encode

import flask
import httpx
import oidc_provider_mock
from werkzeug.serving import make_server

from tests.support.access import with_headers
from tests.support.api import ok

CLIENT = "skidway"


class Provider:
    def __init__(self):
        os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.reset()
        self._server = make_server("127.0.0.1", 0, lambda *call: self._app(*call))
        self.url = f"http://127.0.0.1:{self._server.port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False)
        self.settings = {
            "P_OIDC_ISSUER": self.url,
            "P_OIDC_CLIENT_ID": CLIENT,
            "P_OIDC_CLIENT_SECRET": "s3cret",
            "P_OIDC_RECHECK_INTERVAL": "0.5",
            "no_proxy": "*",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def reset(self, **options):
        """Start afresh, with a new signing key."""
        self._app = oidc_provider_mock.app(**options)
        self._app.before_request(self._before)
        self._app.after_request(self._after)
        self._challenges, self._refresh_tokens = {}, {}
        self.is_down = False
        self.calls = []
        self.issued = []

    def set_groups(self, subject, *groups):
        claims = {"groups": groups, "email": "someone@example.com"}
        assert self.http.put(f"/users/{subject}", json=claims).is_success

    def approve(self, url, subject):
        """Where the provider sends the browser once the person has signed in."""
        return self.http.post(url, data={"sub": subject}).headers["Location"]

    def sign_in(self, server_url, subject):
        browser = with_headers(server_url)
        back = self.approve(browser.http.get("/o/login").headers["Location"], subject)
        response = browser.http.get(back)
        assert response.status_code == 301, response.text
        return browser

    def tokens(self, subject, client=CLIENT):
        """As another program would get them."""
        both = {"client_id": client, "redirect_uri": self.url}
        query = httpx.QueryParams(both | {"response_type": "code", "scope": "openid"})
        code = httpx.URL(self.approve(f"/oauth2/authorize?{query}", subject)).params["code"]
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": self.url}
        return ok(self.http.post("/oauth2/token", data=form, auth=(client, "any"))).json()

    def _before(self):
        request = flask.request
        self.calls.append(request.path)
        if self.is_down:
            return "", 502
        if challenge := self._challenges.get(request.form.get("code")):
            hashed = hashlib.sha256(request.form.get("code_verifier", "").encode()).digest()
            if urlsafe_b64encode(hashed).rstrip(b"=").decode() != challenge:
                return {"error": "invalid_grant"}, 400
        if alias := request.form.get("refresh_token"):
            if alias not in self._refresh_tokens:
                return {"error": "invalid_grant"}, 400
            request.form = request.form.copy()
            request.form["refresh_token"] = self._refresh_tokens.pop(alias)
        return None

    def _after(self, response):
        request = flask.request
        if request.args.get("code_challenge_method") == "S256" and response.location:
            code = httpx.URL(response.location).params.get("code", "")
            self._challenges[code] = request.args["code_challenge"]
        if request.path == "/oauth2/token" and response.status_code == 200:
            tokens = response.get_json()
            if real := tokens.get("refresh_token") or request.form.get("refresh_token"):
                tokens["refresh_token"] = os.urandom(16).hex()
                self._refresh_tokens[tokens["refresh_token"]] = real
            self.issued.append(tokens)
            response.data = flask.json.dumps(tokens)
        return response
