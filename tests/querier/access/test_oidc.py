"""Browser logins and bearer tokens, against a real provider."""

from datetime import timedelta

import httpx
import jwt
import pytest

from tests.support.access import new_name, new_role, new_user, privilege, status, with_headers
from tests.support.api import eventually, ok, refused
from tests.support.deployments import Standalone, refusal_to_start, running
from tests.support.provider import Provider


@pytest.fixture(scope="module")
def provider():
    with Provider() as started:
        yield started


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    settings = provider.settings | {"P_OIDC_AUDIENCE": "logs-api"}
    with running(Standalone(tmp_path_factory.mktemp("oidc"), **settings)) as own:
        yield own


@pytest.fixture
def subject():
    return new_name("subject")


@pytest.fixture
def role(server):
    return new_role(server.api, privilege("reader", "app"))


def readable(caller):
    return caller.get("/session")["grants"].get("query", [])[:1]


def bearer(server, token):
    return with_headers(server.url, {"Authorization": f"Bearer {token}"})


def test_a_login_from_beginning_to_end(server, provider, subject, role):
    provider.set_groups(subject, role, "unrelated")
    browser = with_headers(server.url)
    assert browser.get("/o/providers") == {"oidc": True}
    assert server.api.get("/about")["oidcActive"] is True
    away = browser.http.get("/o/login", params={"redirect": "/console?q=ä b"})
    asked = httpx.URL(away.headers["Location"]).params
    assert (away.status_code, asked["code_challenge_method"]) == (307, "S256")
    assert asked["redirect_uri"] == f"{server.url}/api/v1/o/code"

    back = browser.http.get(provider.approve(away.headers["Location"], subject))
    assert back.headers["Location"] == f"{server.url}/console?q=%C3%A4%20b"
    for cookie in away.headers.get_list("Set-Cookie") + back.headers.get_list("Set-Cookie"):
        assert "HttpOnly" in cookie
    assert list(browser.http.cookies) == ["session"]
    me = browser.get("/session")
    assert (me["name"], me["method"], me["email"]) == (subject, "oauth", "someone@example.com")
    assert readable(browser) == ["app"]
    assert {"id": subject, "method": "oauth"} in server.api.get("/user")
    assert list(browser.get(f"/user/{subject}/role")["group_roles"]) == [role]
    stored = "".join(path.read_text() for path in (server.data / ".skidway").rglob("*.json"))
    assert provider.issued[-1]["refresh_token"] not in stored

    copy = with_headers(server.url, {"Cookie": f"session={browser.http.cookies['session']}"})
    out = httpx.URL(browser.http.get("/o/logout").headers["Location"])
    assert str(out).startswith(f"{provider.url}/oauth2/end_session?")
    assert out.params["post_logout_redirect_uri"] == f"{server.url}/"
    assert status(copy) == 401
    assert provider.sign_in(server.url, subject).get("/session")["id"] == me["id"]


def test_only_the_browser_that_began_a_login_can_finish_it(server, provider, subject):
    first, second = with_headers(server.url), with_headers(server.url)
    began = [httpx.URL(each.http.get("/o/login").headers["Location"]) for each in (first, second)]
    back = [httpx.URL(provider.approve(url, subject)) for url in began]
    refused(second.http.get(back[0]), 400, "state")
    refused(second.http.get(back[0].copy_remove_param("state")), 400, "state")
    swapped = back[0].copy_set_param("state", back[1].params["state"])
    refused(second.http.get(swapped), 401, "invalid_grant")  # PKCE

    other_nonce = provider.approve(began[1].copy_set_param("nonce", "other"), subject)
    refused(second.http.get(other_nonce), 401, "another login")
    denied = {"state": back[1].params["state"], "error": "access_denied"}
    refused(second.http.get("/o/code", params=denied), 401, "access_denied")
    assert status(second) == 401
    first.http.get("/o/login")  # Another tab does not spoil it.
    assert first.http.get(back[0]).status_code == 301


def test_abandoned_logins_do_not_pile_up_in_the_browser(server):
    browser = with_headers(server.url)
    for _ in range(10):
        assert browser.http.get("/o/login", params={"redirect": "/" + "a" * 2000}).is_redirect


def test_a_withdrawn_group_is_withdrawn_from_an_open_session(server, provider, subject, role):
    api, own = server.api, new_role(server.api, privilege("ingestor", "app"))
    provider.set_groups(subject, role)
    browser = provider.sign_in(server.url, subject)
    ok(api.http.patch(f"/user/{subject}/role/add", json=[own]))
    provider.set_groups(subject)
    eventually(lambda: readable(browser) == [])
    assert browser.get("/session")["grants"]["ingest"] == ["app"]

    ok(api.http.put("/role/default", json=new_role(api, privilege("reader", "lobby"))))
    assert readable(browser) == ["lobby"]
    provider.set_groups(subject, role)
    eventually(lambda: browser.get("/session")["grants"]["query"] == ["app", "pmeta"])
    ok(api.http.put("/role/default", content="null"))

    assert provider.http.post(f"/users/{subject}/revoke-tokens").is_success
    eventually(lambda: status(browser) == 401)


def test_a_session_outlasts_a_short_outage_of_the_provider(server, provider, subject, role):
    provider.set_groups(subject, role)
    browser = provider.sign_in(server.url, subject)
    provider.set_groups(subject)
    provider.is_down, calls = True, len(provider.calls)
    try:
        eventually(lambda: status(browser) == 200 and len(provider.calls) > calls)
        assert status(browser) == 200
    finally:
        provider.is_down = False
    eventually(lambda: readable(browser) == [])


def test_a_subject_cannot_step_into_an_account_of_its_name(server, provider, role):
    for name in ("admin", new_user(server.api, role).name):
        browser = provider.sign_in(server.url, name)
        me = browser.get("/session")
        assert (me["name"], me["grants"]) == (f"{name}:{me['id']}", {"read_self": ["*"]})
        refused(browser.http.get(f"/user/{name}/role"), 403)


def test_a_bearer_token_loses_a_group_that_a_later_one_lacks(server, provider, subject, role):
    provider.set_groups(subject, role)
    old = bearer(server, provider.tokens(subject)["id_token"])
    assert readable(old) == ["app"]
    provider.set_groups(subject)
    new = bearer(server, provider.tokens(subject, "logs-api")["id_token"])
    assert readable(new) == readable(old) == []
    provider.set_groups(subject, role)
    assert readable(provider.sign_in(server.url, subject)) == ["app"]
    assert readable(new) == []  # It never has more than it claims.


def test_tokens_that_the_provider_did_not_sign_for_us(server, provider, subject, role):
    tokens = provider.tokens(subject)
    head, _, signature = tokens["id_token"].split(".")
    claims = jwt.decode(tokens["id_token"], options={"verify_signature": False})
    unsigned = jwt.encode(claims | {"groups": [role]}, None, "none")
    with Provider() as other:
        foreign = other.tokens(subject)["id_token"]
    for token in [
        provider.tokens(subject, "another-client")["id_token"],
        foreign,
        unsigned,
        f"{head}.{unsigned.split('.')[1]}.{signature}",
        jwt.encode(claims, "s3cret" * 6, "HS256"),
        tokens["access_token"],  # It is opaque, and might be any client's.
        "not.a.token",
    ]:
        assert status(bearer(server, token)) == 401
    assert subject not in server.api.http.get("/user").text


def test_a_new_key_short_tokens_and_no_refresh_token(start_server, subject):
    with Provider() as provider:
        provider.is_down = True
        server = start_server(**provider.settings)
        refused(with_headers(server.url).http.get("/o/login"), 503, "OIDC provider answered 502")
        provider.is_down = False
        before = bearer(server, provider.tokens(subject)["id_token"])
        eventually(lambda: status(before) == 200)

        provider.reset(issue_refresh_token=False, access_token_max_age=timedelta(seconds=5))
        after = eventually(
            lambda: (
                status(new := bearer(server, provider.tokens(subject)["id_token"])) == 200 and new
            )
        )
        role = new_role(server.api, privilege("reader", "app"))
        browser = provider.sign_in(server.url, subject)
        provider.set_groups(subject, role)
        eventually(lambda: readable(browser) == ["app"])
        eventually(lambda: status(browser) == status(after) == 401)


def test_half_of_the_settings_is_an_error(tmp_path):
    server = Standalone(tmp_path, P_OIDC_CLIENT_ID="skidway")
    assert "P_OIDC_ISSUER, P_OIDC_CLIENT_ID and P_OIDC_CLIENT_SECRET" in refusal_to_start(server)
