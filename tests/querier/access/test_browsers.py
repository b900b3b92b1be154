"""Sessions, and what other sites cannot do with them."""

import pytest

from tests.support.access import new_user, signed_in, status, user_with, with_headers
from tests.support.api import eventually, ok, refused


def test_a_session_from_beginning_to_end(server, api):
    user, browser = user_with(api, "writer", "app"), with_headers(server.url)
    wrong = browser.http.post("/session", json={"username": user.name, "password": "no"})
    refused(wrong, 401, "wrong user name or password")
    assert not {"www-authenticate", "set-cookie"} & set(wrong.headers)

    reply = browser.http.post("/session", json={"username": user.name, "password": user.password})
    assert {"HttpOnly", "SameSite=Lax", "Path=/"} < set(reply.headers["Set-Cookie"].split("; "))
    assert "Secure" not in reply.headers["Set-Cookie"]
    me = browser.get("/session")
    assert me == reply.json()
    assert (me["name"], me["method"]) == (user.name, "native")
    assert (me["grants"]["query"], me["grants"]["ingest"]) == (["app", "pmeta"], ["app"])

    cookie = browser.http.cookies["session"]
    for path in (server.data / ".skidway/access").rglob("*.json"):
        assert cookie.split(".")[1] not in path.name + path.read_text()
    ok(browser.http.delete("/session"))
    assert "session" not in browser.http.cookies
    assert status(with_headers(server.url, {"Cookie": f"session={cookie}"})) == 401
    ok(browser.http.delete("/session"))


@pytest.mark.parametrize("change", ["new password", "deleted", "made again"])
def test_a_session_ends_with_its_password(server, api, change):
    user = new_user(api)
    browser = signed_in(server.url, user)
    assert status(browser) == 200
    if change == "new password":
        ok(api.http.post(f"/user/{user.name}/generate-new-password"))
    else:
        ok(api.http.delete(f"/user/{user.name}"))
    if change == "made again":
        new_user(api, name=user.name)
    assert status(browser) == 401


def test_a_restart_keeps_sessions_unless_they_are_old_or_the_password_changed(start_server):
    server = start_server()
    user, root = new_user(server.api), with_headers(server.url)
    browser = signed_in(server.url, user)
    ok(root.http.post("/session", json={"username": "admin", "password": "admin"}))
    server.stop()
    expired = server.data / ".skidway/access/sessions/1700000000-0.json"
    expired.write_text("{}")
    server.env["P_PASSWORD"] = "another"
    server.start()
    eventually(lambda: not expired.exists())
    assert (status(user), status(browser), status(root)) == (200, 200, 401)


@pytest.mark.parametrize("cookie", [b"x", b"9999999999.a.b", b"../../deployment", b"\xff.\xff"])
def test_a_made_up_cookie(server, cookie):
    browser = with_headers(server.url, {"Cookie": b"session=" + cookie})
    assert status(browser) == 401
    ok(browser.http.delete("/session"))


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_sites_cannot_use_a_login(server, api, stream, headers):
    user = user_with(api, "editor")
    browser = signed_in(server.url, user)
    assert status(user) == 200
    for caller in (browser, user):
        refused(caller.post(stream, {"n": 1}, headers), 403, "another site")
        refused(caller.http.get("/logstream", headers=headers), 403)
    login = {"username": user.name, "password": user.password}
    refused(browser.http.post("/session", json=login, headers=headers), 403)
    refused(browser.http.delete("/session", headers=headers), 403)
    refused(browser.http.get("/o/logout", headers=headers), 403)
    refused(user.http.get("/o/login", headers=headers), 403)
    assert {"name": stream} not in api.get("/logstream")
    for own in ({"Origin": server.url}, {"Sec-Fetch-Site": "same-origin"}):
        assert browser.ingest(stream, {"n": 1}, own) == user.ingest(stream, {"n": 1}, own) == 1


@pytest.mark.parametrize(
    ("headers", "is_challenged"),
    [
        ({}, True),
        ({"Sec-Fetch-Mode": "navigate"}, True),
        ({"Sec-Fetch-Mode": "cors"}, False),
        ({"Referer": "http://logs.example.com/"}, False),  # Over plain HTTP.
    ],
)
def test_a_page_gets_no_password_dialog(server, headers, is_challenged):
    response = with_headers(server.url, headers).http.get("/about")
    assert response.status_code == 401
    assert ("WWW-Authenticate" in response.headers) == is_challenged


def test_a_host_that_is_no_name(server):
    refused(with_headers(server.url, {"Host": b"\xff/x"}).http.get("/o/logout"), 400, "Host")


def test_parseables_login_and_logout(server, api):
    user, browser = new_user(api), with_headers(server.url)
    assert browser.get("/o/providers") == {"oidc": False}
    refused(browser.http.get("/o/login", follow_redirects=True), 404, "P_OIDC_ISSUER")
    refused(browser.http.get("/o/login", auth=(user.name, "no")), 401)

    target = {"redirect": f"{server.url}/console?q=a%20b"}
    tls = browser.http.get("/o/login", auth=user.http.auth, headers={"X-Forwarded-Proto": "https"})
    assert "; Secure" in tls.headers["Set-Cookie"]
    reply = browser.http.get("/o/login", params=target, auth=user.http.auth)
    assert (reply.status_code, reply.headers["Location"]) == (301, target["redirect"])
    assert reply.headers["Cache-Control"] == "no-store"
    assert browser.get("/session")["name"] == user.name
    assert browser.http.get("/o/logout", params=target).headers["Location"] == target["redirect"]
    assert status(browser) == 401


@pytest.mark.parametrize(
    "target",
    [
        "https://example.com/",
        "//example.com",
        "/\\example.com",
        "/\t/example.com",
        "{own}.example.com/",
        "{own}@example.com/",
        "javascript:alert(1)",
        "/a\r\nSet-Cookie: a=b",
        "/" + "a" * 3000,
    ],
    ids=lambda target: target[:20],
)
def test_a_redirect_stays_on_this_server(server, api, target):
    for path in ("/o/login", "/o/logout"):
        response = api.http.get(path, params={"redirect": target.format(own=server.url)})
        refused(response, 400, "redirect")
