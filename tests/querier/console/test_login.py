"""Signing in and out, sessions that end, and what each kind of user is shown."""

import pytest
from selenium.webdriver import Keys

from tests.support.access import new_role, new_user, privilege, status, user_with, with_headers
from tests.support.api import eventually, ok
from tests.support.provider import Provider

REFOCUS = "dispatchEvent(new Event('focus'))"  # As on coming back to the window.


class PlainProvider(Provider):
    """Its pages name a style sheet on the internet, which the browser must not ask for."""

    def _after(self, response):
        response.headers["Content-Security-Policy"] = "default-src 'none'"
        return super()._after(response)


def test_a_link_survives_signing_in_and_signing_out_ends_the_session(console, server, api, stream):
    api.ingest(stream, [{"message": "wanted"}, {"message": "other"}])
    user = user_with(api, "reader", stream)
    console.forget_session()
    console.open("explore", stream=stream, q="wanted")
    console.find(".login")
    console.press(Keys.ESCAPE, Keys.ESCAPE)
    console.submit("Sign in", username=user.name, password="wrong")
    console.see(".problem", "wrong user name or password")
    assert console.texts(".login button") == ["Sign in"]
    console.type("password", user.password, Keys.ENTER)
    console.see(".total", "1 row")

    cookie = console.driver.get_cookie("session")["value"]
    console.click(user.name)
    console.click("Sign out")
    console.find(".login")
    assert "wanted" not in console.driver.page_source + console.driver.current_url
    assert status(with_headers(server.url, {"Cookie": f"session={cookie}"})) == 401


def test_a_session_that_ends_loses_no_work(console_at, server, api, stream):
    ok(api.create(stream))
    user = user_with(api, "writer", stream)
    console = console_at(server.url, user.name, user.password)
    console.open("streams", stream=stream)
    console.click("Edit the retention")
    password = ok(api.http.post(f"/user/{user.name}/generate-new-password")).text
    console.submit("Save", days="12")
    console.see(".login", "Your session has ended")
    console.press(password, Keys.ENTER)
    console.see(".facts", "12 days")


def test_the_next_user_gets_nothing_of_the_last_ones(console, api, stream):
    ok(api.create(stream))
    other = user_with(api, "editor")
    console.open("sql")
    console.type("SQL", "SELECT 'private'", Keys.CONTROL, Keys.ENTER)
    console.see(".grid-row", "private")
    console.open("streams", stream=stream)
    console.click("Edit the retention")
    console.forget_session()
    console.submit("Save", days="1")
    console.submit("Sign in", username=other.name, password=other.password)
    console.see(".account", other.name)
    console.see(".facts", "No limit")
    assert api.get(f"/logstream/{stream}/retention") == []
    console.open("sql")
    console.click("History")
    assert "private" not in console.driver.page_source


def test_single_sign_on(console_at, start_server):
    with PlainProvider() as provider:
        server = start_server(**provider.settings)
        provider.set_groups("subject", new_role(server.api, privilege("reader")))
        console = console_at(server.url)
        console.forget_session()
        long = f"SELECT 6 * 7, length('{'é' * 3000}')"
        console.open("sql", sql=long)

        def sign_in():
            console.click("Sign in with single sign-on")
            console.type("sub", "subject", Keys.ENTER)
            console.see(".grid-row", "42")
            assert console.params["sql"] == long

        sign_in()
        console.see(".account", "someone@example.com")
        assert provider.http.post("/users/subject/revoke-tokens").is_success
        eventually(lambda: console.texts(".login") or console.run(REFOCUS))
        console.see(".login", "Your session has ended")
        sign_in()

        console.click("someone@example.com")
        console.click("Sign out")
        console.click("End session")
        assert "has ended" not in console.see(".login", "single sign-on")


@pytest.mark.parametrize(
    ("level", "tabs", "buttons"),
    [
        ("reader", [], []),
        ("writer", [], ["retention"]),
        ("editor", ["Delete"], ["partitions", "retention"]),
    ],
)
def test_people_see_only_what_they_may_use(console_at, server, api, stream, level, tabs, buttons):
    api.ingest(stream, {"n": 1})
    api.post(stream, "{broken")
    user = user_with(api, level, None if level == "editor" else stream)
    console = console_at(server.url, user.name, user.password)
    console.open("streams", stream=stream)
    console.find(".facts")
    assert not {"Cluster", "Access"} & set(console.texts("nav a"))
    assert console.texts(".tab") == ["Overview", "Schema", "Refused records", *tabs]
    labels = console.run("return [...document.querySelectorAll('.cards button')]")
    assert [each.accessible_name for each in labels] == [f"Edit the {name}" for name in buttons]
    console.click("Refused records")
    console.see("tr", "{broken")
    assert ("Replay all" in console.texts("button")) == (level != "reader")
    console.click("Streams")
    console.see("tr", stream)
    assert ("New stream" in console.texts("button")) == (level == "editor")
    console.run("location.hash = '#/access'")
    console.see(".state", "You may not use Access")


def test_from_no_role_to_a_first_row(console_at, server, api, stream):
    user = new_user(api)
    console = console_at(server.url, user.name, user.password)
    console.open()
    console.see(".state", "You have no access yet")
    assert not console.texts("nav a")

    ok(api.http.put(f"/user/{user.name}/role", json=[new_role(api, privilege("reader", stream))]))
    console.run(REFOCUS)
    console.see(".state", "Nothing to read yet", stream)
    api.ingest(stream, {"message": "at last"})
    console.see(".grid-row", "at last")
