"""Users, roles and keys, in the shapes that Parseable's clients rely on."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.access import (
    keys_url,
    new_key,
    new_name,
    new_role,
    new_user,
    privilege,
    status,
    user_with,
    with_headers,
)
from tests.support.api import Api, ok, refused

READ_APP = privilege("reader", "app")


def test_a_users_life(server, api):
    first, second = new_role(api, READ_APP), new_role(api, privilege("editor"))
    user = new_user(api, first)
    path = f"/user/{user.name}"
    assert re.fullmatch("[A-Za-z0-9]{32}", user.password)
    assert {"id": user.name, "method": "native"} in api.get("/user")
    held = {"roles": {first: {"actions": [READ_APP], "roleType": "user"}}, "group_roles": {}}
    assert api.get(f"{path}/role") == user.get(f"{path}/role") == held
    refused(api.http.post(path), 400, "already exists")

    for method, ending, names, result in [
        ("PATCH", "/add", [second], {first, second}),
        ("PATCH", "/remove", [first], {second}),
        ("PUT", "", [first, first], {first}),
    ]:
        ok(api.http.request(method, f"{path}/role{ending}", json=names))
        assert set(api.get(f"{path}/role")["roles"]) == result
        assert ("create_stream" in user.get("/session")["grants"]) == (second in result)

    ok(user.http.patch(path, json={"email": "a@example.com"}))
    refused(user.http.patch(path, json={"email": "nonsense"}), 400, "email")
    assert user.get(f"/users/{user.name}") in api.get("/users")
    assert api.get(f"/users/{user.name}")["email"] == "a@example.com"

    renewed = Api(server.url, (user.name, ok(api.http.post(f"{path}/generate-new-password")).text))
    assert (status(user), status(renewed)) == (401, 200)
    assert ok(api.http.delete(path)).json() == f"deleted user: {user.name}"
    assert status(renewed) == 401
    refused(api.http.delete(path), 404, user.name)


def test_a_name_that_is_used_again_is_another_caller(server, api):
    name = new_name("again")
    ids = [new_user(api, name=name).get("/session")["id"]]
    ok(api.http.delete(f"/user/{name}"))
    ids.append(new_user(api, name=name).get("/session")["id"])
    key = with_headers(server.url, {"X-API-Key": new_key(api, name=name)["apiKey"]})
    assert key.get("/session")["name"] == f"key:{name}"
    assert len({*ids, key.get("/session")["id"]}) == 3


def test_only_an_admin_sees_or_edits_another_user(api):
    editor, other = user_with(api, "editor"), new_user(api)
    for name in (other.name, "admin", "nobody-at-all"):
        refused(editor.http.get(f"/user/{name}/role"), 403)
        refused(editor.http.get(f"/users/{name}"), 403)
        refused(editor.http.patch(f"/user/{name}", json={"email": "a@example.com"}), 403)


def test_the_root_user_cannot_be_changed(api):
    for method, path in [
        ("POST", ""),
        ("DELETE", ""),
        ("POST", "/generate-new-password"),
        ("PUT", "/role"),
    ]:
        refused(api.http.request(method, f"/user/admin{path}", json=[]), 400, "root user")
    assert api.get("/user/admin/role")["roles"]["admin"]["actions"] == [{"privilege": "admin"}]


@pytest.mark.parametrize(
    "name", ["ab", "x" * 65, "a..b", "a-_b", "abc.", "a b c", "änn", "a:b", "NULL", "abc%0A"]
)
def test_bad_names(api, name):
    refused(api.http.post(f"/user/{name}"), 400, "user")
    refused(api.http.put(f"/role/{name}", json=[]), 400, "role")


@pytest.mark.parametrize("name", ["a.b", "x" * 64, "_ab", "first.last@example.com"])
def test_good_names(server, api, name):
    assert status(Api(server.url, (name, api.http.post(f"/user/{name}").text))) == 200


def test_a_roles_life(api):
    name = new_name("team")
    path = f"/role/{name}"
    assert api.get(path) == {"actions": [], "roleType": "user"}
    ok(api.http.put(path, json={"actions": [READ_APP, privilege("writer")], "roleType": "user"}))
    assert api.get(path)["actions"] == [READ_APP, privilege("writer", "*")]
    assert api.get("/role")[name] == api.get("/roles")[name] == api.get(path)["actions"]

    user = new_user(api, name)
    ok(api.http.put(path, json=[privilege("ingestor", "app")]))
    assert user.get("/session")["grants"] == {"read_self": ["*"], "ingest": ["app"]}
    refused(api.http.delete(path), 400, user.name)
    ok(api.http.put(f"/user/{user.name}/role", json=[]))

    ok(api.http.put("/role/default", json=name))
    assert api.get("/role/default") == name
    assert user.get("/session")["grants"] == {"read_self": ["*"]}  # It is for OIDC users.
    refused(api.http.delete(path), 400, "default role")
    ok(api.http.put("/role/default", content="null"))
    ok(api.http.delete(path))
    assert name not in api.get("/role")


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        ({"privilege": "owner"}, "privilege"),
        ({"privilege": "reader", "resources": {"stream": "app"}}, "resources"),
        ({"privilege": "reader", "resource": {}}, "stream"),
        ({"privilege": "reader", "resource": {"stream": ""}}, "resource.stream"),
        ({"privilege": "reader", "resource": {"stream": "app", "tag": "a=b"}}, "resource.tag"),
        (privilege("reader", "app-*"), "resource.stream"),
        (privilege("editor", "app"), "resource.stream"),
        (privilege("reader", "prejected"), "every stream's records"),
    ],
)
def test_a_role_that_would_grant_more_than_it_says_is_refused(api, given, phrase):
    role = new_role(api, READ_APP)
    refused(api.http.put(f"/role/{role}", json=[privilege("admin"), given]), 400, phrase)
    assert api.get(f"/role/{role}")["actions"] == [READ_APP]


def test_unknown_and_unheld_roles(api):
    role, user = new_role(api), new_user(api)
    for response in [
        api.http.post("/user/never-made", json=[role, "ghost"]),
        api.http.put(f"/user/{user.name}/role", json=[role, "ghost"]),
        api.http.put("/role/default", json="ghost"),
        api.http.post(keys_url(api), json={"keyName": "never-made", "roles": ["ghost"]}),
    ]:
        assert (response.status_code, response.json()) == (400, {"non_existent_roles": ["ghost"]})
        assert response.headers["Content-Type"].startswith("application/json")
    response = api.http.patch(f"/user/{user.name}/role/remove", json=[role])
    assert (response.status_code, response.json()) == (400, {"roles_not_assigned": [role]})
    assert "never-made" not in api.http.get("/user").text
    assert api.get(f"/user/{user.name}/role")["roles"] == {}


def test_a_keys_life(server, api):
    role, url = new_role(api, READ_APP), keys_url(api)
    made = new_key(api, role)
    key, one = made["apiKey"], f"{url}/{made['keyId']}"
    assert uuid.UUID(key).version == 4
    assert re.fullmatch("[0-7][0-9A-HJKMNP-TV-Z]{25}", made["keyId"])
    assert (made["roles"], made["createdBy"]) == ([role], "admin")
    masked = made | {"apiKey": f"****{key[-4:]}"}
    assert masked == api.get(one)
    assert masked in api.get(url)
    refused(api.http.post(url, json={"keyName": made["keyName"], "roles": []}), 409, "keyName")
    refused(api.http.post(url, json={"keyName": " ", "roles": []}), 400, "keyName")
    refused(api.http.delete(f"/role/{role}"), 400, made["keyName"])
    refused(api.http.post(f"/user/key:{made['keyName']}/generate-new-password"), 400)

    caller = with_headers(server.url, {"X-API-Key": key})
    assert caller.get("/session")["method"] == "apikey"
    assert api.http.post(f"{url}/validate", json={"apiKey": key}).json() == {"valid": True}
    assert ok(api.http.delete(one)).json()["keyName"] == made["keyName"]
    assert api.http.post(f"{url}/validate", json={"apiKey": key}).json() == {"valid": False}
    assert status(caller) == 401
    refused(api.http.delete(one), 404)


def test_a_password_is_no_key_and_the_bucket_holds_neither(server, api):
    user, key = new_user(api), new_key(api)["apiKey"]
    assert status(with_headers(server.url, {"X-API-Key": user.password})) == 401
    stored = (server.data / ".skidway/access/directory.json").read_text()
    assert user.name in stored
    assert user.password not in stored
    assert key not in stored
    proof = re.search(r'"proof":"(\w+)"[^{]*"ending"', stored)[1]
    assert status(with_headers(server.url, {"X-API-Key": proof})) == 401


def test_changes_at_once_are_each_applied_or_refused(server, api):
    names = [new_name("crowd") for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda name: api.http.post(f"/user/{name}"), sorted(names * 2)))
    made = {reply.url.path.rpartition("/")[2]: reply.text for reply in replies if reply.is_success}
    assert sorted(reply.status_code for reply in replies) == [200] * 20 + [400] * 20
    assert {api.http.get("/session", auth=pair).json()["name"] for pair in made.items()} == {*names}
