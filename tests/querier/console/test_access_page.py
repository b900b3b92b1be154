"""Users, roles and keys that are made in the console, and then used."""

import json

from selenium.webdriver import Keys

from tests.support.access import new_name, new_role, new_user, privilege, status, with_headers
from tests.support.api import Api, eventually, ok


def take_secret(console):
    secret = console.see("dialog pre")
    console.click("Done")
    console.gone("dialog, [aria-busy=true]")
    assert secret not in console.driver.page_source
    return secret


def choose_role(console, role):
    console.find("dialog .choices")
    if console.texts("dialog [type=search]"):
        console.type("Filter roles", role)
    console.click(role, "dialog label > span")


def test_a_role_and_a_user_from_beginning_to_end(console, server, api):
    role, name = new_name("team"), new_name("person")
    console.open("access", tab="roles", find=role)
    console.click("New role")
    console.submit("Create", name=role)  # No stream must not mean every stream.
    console.type("Stream", "app")
    console.click("Add a grant")
    console.press("Ingestor", Keys.TAB, "*", Keys.ENTER)
    console.see("tr", role, "reader of app", "ingestor of every stream")
    console.click("New role")
    console.submit("Create", name=role, stream="*")
    console.see(".problem", "already")
    console.press(Keys.ESCAPE)
    assert api.get("/roles")[role] == [privilege("reader", "app"), privilege("ingestor", "*")]

    console.open("access", find=name)
    console.click("New user")
    choose_role(console, role)
    console.submit("Create", name=name)
    user = Api(server.url, (name, take_secret(console)))
    assert user.get("/session")["grants"]["query"] == ["app", "pmeta"]

    console.click(f"Email: {name}")
    console.submit("Save", email="on-call@example.com")
    console.see("tr", name, "on-call@example.com")
    console.click(f"New password: {name}")
    console.submit("Replace it")
    renewed = Api(server.url, (name, take_secret(console)))
    assert (status(user), status(renewed)) == (401, 200)
    assert console.driver.switch_to.active_element.accessible_name == f"New password: {name}"

    console.click(f"Roles: {name}")
    other = new_role(api, privilege("reader", "other"))
    ok(api.http.patch(f"/user/{name}/role/add", json=[other]))  # By another admin, meanwhile.
    choose_role(console, role)
    console.submit("Save")
    eventually(lambda: list(api.get(f"/user/{name}/role")["roles"]) == [other])
    console.see("tr", name, other)
    console.click(f"Delete: {name}")
    console.submit("Delete")
    eventually(lambda: status(renewed) == 401)


def test_a_key_and_the_default_role(console, server, api):
    role, name = new_role(api, privilege("reader", "app")), new_name("<i>ci/cd #")
    console.open("access", tab="keys")
    console.click("New key")
    console.submit("Create", name=name)
    secret = take_secret(console)
    key = with_headers(server.url, {"X-API-Key": secret})
    console.see("tr", name, f"****{secret[-4:]}")
    console.click(f"Roles: {name}")
    choose_role(console, role)
    console.submit("Save")
    console.see("tr", name, role)
    assert "app" in key.get("/session")["grants"]["query"]
    console.click(f"Delete: {name}")
    console.submit("Delete")
    eventually(lambda: status(key) == 401)

    console.open("access", tab="roles", find=role)
    console.click("Default role")
    console.submit("Save", role=role)
    console.see("tr", role, "Default")
    console.click(f"Delete: {role}")
    console.submit("Delete")
    console.see(".problem", "is the default role")
    console.press(Keys.ESCAPE)
    console.click("Default role")
    console.submit("Save", role="")
    eventually(lambda: api.get("/role/default") is None)


def test_replacing_ones_own_password_keeps_the_session(console_at, server, api):
    admin = new_user(api, new_role(api, privilege("admin")))
    console = console_at(server.url, admin.name, admin.password)
    console.open("access", find=admin.name)
    console.click(f"New password: {admin.name}")
    console.submit("Replace it")
    take_secret(console)
    console.reload()
    console.see("tr", admin.name, "You")


def test_ten_thousand_users_put_little_in_the_page(console_at, start_server):
    server = start_server()
    role = new_role(server.api, privilege("reader"))
    new_user(server.api, role, name="model")
    server.stop()
    path = server.data / ".skidway/access/directory.json"
    directory = json.loads(path.read_text())
    model = directory["accounts"].pop("model")
    for name in (f"user{number}" for number in range(10_000)):
        directory["accounts"][name] = model | {"id": name, "name": name}
        directory["roles"][f"of-{name}"] = directory["roles"][role]
    path.write_text(json.dumps(directory))
    console = console_at(server.start().url)
    console.open("access")
    console.click("Next")
    console.see("[role=status]", "100 of 10,001 users")
    console.click("Roles: user49")
    console.see(".choices", "Filter to find the other 9,951")
    assert console.run("return document.all.length") < 2000
    console.press(Keys.ESCAPE)
    console.type("Filter users", "user9999")
    console.see("tr:only-child", "user9999")
