"""Every route in the OpenAPI document, against every privilege as the manual's table has it."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.auth import Action, node_authorization
from querier.openapi.document import document
from tests.support.access import new_key, new_role, new_user, privilege, with_headers
from tests.support.api import Api
from tests.support.deployments import Standalone, running
from tests.support.manual import page

LEVELS = ["admin", "editor", "writer", "reader", "ingestor"]
ROUTES = [
    (method.upper(), path, operation["x-permission"])
    for path, methods in document()["paths"].items()
    for method, operation in methods.items()
]
GUARDED = [route for route in ROUTES if route[2] != "public"]
TABLE = {
    permission: dict(zip(LEVELS, cells.strip(" |").split(" | "), strict=True))
    for names, cells in re.findall(r"^\| (`.*`)((?: \| (?:yes|no|own)){5})", page("access"), re.M)
    for permission in re.findall(r"\w+", names)
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("routes"))) as own:
        yield own


def call(server, api, route, stream="mine", user="nobody"):
    method, path, permission = route
    values = {"stream": stream, "index": stream, "kind": "_ilm", "rest": ""}
    values["user"] = user if permission in ("read_self", "edit_profile") else "nobody"
    path = re.sub(r"{(\w+)}", lambda found: values.get(found[1], "nothing"), path)
    with api.http.stream(method, server.url + path, headers={"X-P-Stream": stream}) as response:
        return response.status_code  # Without the body, as a tail has no end.


def verdicts(server, api, **options):
    statuses = {route: call(server, api, route, **options) for route in GUARDED}
    assert not {route: status for route, status in statuses.items() if status in (401, 405, 500)}
    return {route: status != 403 for route, status in statuses.items()}


def test_the_table_has_every_permission():
    assert set(TABLE) == {action.name.lower() for action in Action} - {"public"}


@pytest.mark.parametrize("method", ["password", "key"])
@pytest.mark.parametrize("level", LEVELS)
def test_each_privilege_opens_its_routes_and_no_others(server, level, method):
    role = new_role(server.api, privilege(level, None if level in LEVELS[:2] else "mine"))
    if method == "key":
        api = with_headers(server.url, {"X-API-Key": new_key(server.api, role)["apiKey"]})
    else:
        api = new_user(server.api, role)
    name = api.get("/session")["name"]

    allowed = {route: TABLE[route[2]][level] != "no" for route in GUARDED}
    assert verdicts(server, api, user=name) == allowed
    for route in GUARDED:
        if "{stream}" in route[1]:
            is_allowed = TABLE[route[2]][level] == "yes"
            assert (call(server, api, route, "theirs") != 403) == is_allowed, route


def test_root_a_node_and_a_user_without_roles(server):
    token = node_authorization("admin", "admin", server.api.get("/about")["deploymentId"])
    node, plain = with_headers(server.url, {"Authorization": token}), new_user(server.api)
    for api, name, permissions in [
        (server.api, "nobody", set(TABLE) - {"call_as_node"}),
        (node, "nobody", {"call_as_node", "read_about", "read_metrics"}),
        (plain, plain.name, {"read_self"}),
    ]:
        assert verdicts(server, api, user=name) == {r: r[2] in permissions for r in GUARDED}


@pytest.mark.parametrize("auth", [None, ("admin", "wrong"), ("root", "admin")])
def test_strangers_get_only_the_public_routes(server, auth):
    api = Api(server.url, auth)
    with ThreadPoolExecutor(100) as pool:
        assert set(pool.map(lambda route: call(server, api, route), GUARDED)) == {401}
    if auth is None:
        for route in set(ROUTES) - set(GUARDED):
            assert call(server, api, route) in (200, 301, 302, 307, 400, 404), route
