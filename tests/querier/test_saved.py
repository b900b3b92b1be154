"""Saved queries and dashboards."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.access import new_role, new_user, privilege, reader_of
from tests.support.api import ok, refused
from tests.support.deployments import Standalone, running
from tests.support.views import view

SPAN = {"from": "2026-01-01T00:00:00Z", "to": "2026-01-02T00:00:00Z"}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("saved"))) as server:
        for stream in ("app", "pay", "App2"):
            server.api.ingest(stream, {"n": 1})
        view(server.api, "cards", "SELECT * FROM pay")
        view(server.api, "events", "SELECT * FROM app")
        yield server


@pytest.fixture(scope="module")
def api(team):
    return team.api


def saved_query(text="SELECT * FROM app", kind="sql", stream="app"):
    query = {"filter_type": kind, "filter_query": text}
    return {"stream_name": stream, "filter_name": "n", "query": query, "time_filter": SPAN}


def board(**tile):
    return {"title": "Select errors from pay", "tiles": [{"tile_id": "a", **tile}]}


def save(api, kind, body):
    """Its path."""
    made = ok(api.http.post(f"/{kind}", json=body)).json()
    return f"/{kind}/{made.get('filter_id') or made['dashboardId']}"


def test_a_saved_query_as_pb_uses_it(api):
    body = saved_query() | {"mine": [1], "user_id": "forged"}
    body["query"]["filter_builder"] = {"rules": []}
    made = ok(api.http.post("/filters", json=body)).json()
    assert re.fullmatch("[0-9A-HJKMNP-TV-Z]{26}", made["filter_id"])
    assert made == body | {"filter_id": made["filter_id"], "user_id": "admin", "version": "v2"}
    path = f"/filters/{made['filter_id']}"
    assert api.get(path) == api.get("/filters")[0] == made
    renamed = made | {"filter_name": "other"}
    assert ok(api.http.put(path, json=renamed)).json() == api.get(path) == renamed
    assert ok(api.http.delete(path)).text == ""
    for reply in (api.http.get(path), api.http.put(path, json=body), api.http.delete(path)):
        refused(reply, 404, "there is no filter")


def test_a_dashboard_keeps_its_clients_keys_and_digits(api):
    tile = '{"tile_id":"a","threshold":0.10000000000000000001,"id":18446744073709551616}'
    body = f'{{"title":"Ops","tags":["x","y"],"layout":1.50,"tiles":[{tile}]}}'
    made = ok(api.http.post("/dashboards", content=body)).json()
    path = f"/dashboards/{made['dashboardId']}"
    assert (made["author"], made["isFavorite"]) == ("admin", False)
    ok(api.http.put(f"{path}/add_tile", json={"tile_id": "b", "own": {"k": None}}))
    refused(api.http.put(f"{path}/add_tile", json={"tile_id": "a"}), 400, "tile_id 'a'")
    ok(api.http.put(path, params={"renameTo": "New", "isFavorite": "true", "tags": "y, z"}))
    text = api.http.get(path).text
    assert tile in text
    assert '"layout":1.50' in text

    now = json.loads(text)
    assert (now["title"], now["isFavorite"], now["tags"]) == ("New", True, ["y", "z"])
    assert now.pop("tiles")[1] == {"tile_id": "b", "own": {"k": None}}
    assert now["modified"] > now["created"] == made["created"]
    other = save(api, "dashboards", {"title": "Other", "tags": ["w"]})
    assert api.get("/dashboards", tags="z,q") == [now]
    assert [each["title"] for each in api.get("/dashboards", limit=1)] == ["Other"]
    refused(api.http.get("/dashboards", params={"limit": "-1"}), 400, "limit")
    assert api.get("/dashboards/list_tags") == ["w", "y", "z"]
    assert "layout" not in ok(api.http.put(path, json={"title": "Bare"})).json()
    ok(api.http.delete(other))
    refused(api.http.get(other), 404)


def test_tiles_added_at_once_are_all_kept(api):
    path = save(api, "dashboards", {"title": "Busy"})
    with ThreadPoolExecutor(8) as pool:
        add = lambda n: ok(api.http.put(f"{path}/add_tile", json={"tile_id": str(n)}))  # noqa: E731
        list(pool.map(add, range(24)))
    assert sorted(int(tile["tile_id"]) for tile in api.get(path)["tiles"]) == list(range(24))


def test_of_copies_that_were_read_together_only_one_is_saved(api):
    path = save(api, "dashboards", {"title": "Shared"})
    copies = [api.get(path) | {"title": f"Edit {n}"} for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda copy: api.http.put(path, json=copy), copies))
    [won] = [reply.json() for reply in replies if reply.status_code != 409]
    assert api.get(path) == won
    ok(api.http.put(f"{path}/add_tile", json={"tile_id": "a"}))
    refused(api.http.put(path, json=won), 409, api.get(path)["modified"], "edit a new copy")


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda time: time[:23] + "+00:00", id="cut to milliseconds"),
        pytest.param(lambda _: "9999-12-31T23:59:59Z", id="by the client's clock"),
        pytest.param(lambda _: None, id="null"),
    ],
)
def test_a_current_copy_is_saved_however_its_client_keeps_the_time(api, respell):
    path = save(api, "dashboards", {"title": "Mine"})
    for title in ("Once", "Twice"):
        copy = {"title": title, "modified": respell(api.get(path)["modified"])}
        assert ok(api.http.put(path, json=copy)).json()["title"] == title


@pytest.mark.parametrize(
    ("kind", "body", "phrase"),
    [
        ("filters", saved_query() | {"filter_name": " "}, "filter_name"),
        ("filters", saved_query(kind="other"), "filter_type"),
        ("filters", saved_query(""), "filter_query"),
        ("filters", saved_query("x", "search", "a b"), "stream_name"),
        ("filters", saved_query() | {"time_filter": {"from": 1}}, "time_filter"),
        ("dashboards", {}, "title"),
        ("dashboards", [], "object"),
        ("dashboards", {"title": "t", "tags": [1]}, "tags"),
        ("dashboards", {"title": "t", "modified": "2026-01-01T00:00:00"}, "modified"),
        ("dashboards", {"title": "t", "tiles": [{}]}, "tile_id"),
        ("dashboards", {"title": "t", "tiles": [{"tile_id": "a"}] * 2}, "tile_id"),
        ("dashboards", board(deep=json.loads("[" * 70 + "]" * 70)), "nested"),
    ],
)
def test_bad_input_names_its_field_and_changes_nothing(api, kind, body, phrase):
    before = api.get(f"/{kind}")
    refused(api.http.post(f"/{kind}", json=body), 400, phrase)
    assert api.get(f"/{kind}") == before


@pytest.mark.parametrize(
    ("kind", "body", "is_seen"),
    [
        ("filters", saved_query(), True),
        ("filters", saved_query("SELECT * FROM events, App2, range(1)"), True),
        ("filters", saved_query("WITH pay AS (SELECT 1) SELECT * FROM pay"), True),
        ("filters", saved_query("select x from pay", "search"), True),
        ("filters", saved_query("SELECT * FROM app JOIN PAY USING (n)"), False),
        ("filters", saved_query("SELECT * FROM cards"), False),
        ("filters", saved_query("SELECT * FROM not_yet"), False),
        ("filters", saved_query("n = 1", "filter", "pay"), False),
        ("dashboards", board(stream="app", query="level:error from web"), True),
        ("dashboards", board(source={"dbName": ["app", "pay"]}), False),
        ("dashboards", board(queries=[{"text": "FROM pay"}]), False),
        ("dashboards", board(chartQuery="-- cards\nselect * from cards"), False),
    ],
)
def test_what_names_an_unreadable_stream_is_neither_shown_nor_saved(team, api, kind, body, is_seen):
    ann, path = reader_of(team.api, "app", "App2"), save(api, kind, body)
    assert (path.split("/")[-1] in ann.http.get(f"/{kind}").text) == is_seen
    assert ann.http.get(path).status_code == (200 if is_seen else 404)
    assert ann.http.delete(path).status_code == (403 if is_seen else 404)
    assert ann.http.post(f"/{kind}", json=body).status_code == (200 if is_seen else 403)


def test_a_later_change_can_hide_a_dashboard_and_its_tags(team, api):
    ann = reader_of(team.api, "app")
    path = save(api, "dashboards", board(sql="SELECT * FROM app") | {"tags": ["quiet"]})
    assert "quiet" in ann.get("/dashboards/list_tags")
    ok(api.http.put(f"{path}/add_tile", json={"tile_id": "b", "stream": "pay"}))
    assert "quiet" not in ann.get("/dashboards/list_tags")


def test_what_might_name_anything_is_for_its_owner_and_admins(team, api):
    ann, bob = reader_of(team.api, "app", "pay"), reader_of(team.api, "app")
    paths = [
        save(ann, "dashboards", board(sql="SELECT card FROM pay WHERE {{filter")),
        save(ann, "filters", saved_query(f"SELECT * FROM {view(ann, 'gone', 'FROM pay')}")),
    ]
    ok(ann.http.delete("/views/gone"))
    for path in paths:
        assert [who.http.get(path).status_code for who in (ann, api, bob)] == [200, 200, 404]


def test_whoever_reuses_a_views_name_learns_nothing_of_what_read_it(api):
    ann = reader_of(api, "app")
    view(api, "cards_of_old", "SELECT * FROM cards")
    sql = "SELECT * FROM cards_of_old WHERE card = '4111'"
    paths = [save(api, "filters", saved_query(sql)), save(api, "dashboards", board(sql=sql))]
    ok(api.http.delete("/views/cards_of_old"))
    view(ann, "cards_of_old", "SELECT * FROM app")
    assert [ann.http.get(path).status_code for path in paths] == [404, 404]
    assert "4111" not in ann.http.get("/filters").text


def test_a_new_user_owns_nothing_of_an_earlier_one_of_that_name(api):
    role = new_role(api, privilege("reader", "app"))
    first = new_user(api, role)
    paths = [save(first, "filters", saved_query()), f"/views/{view(first, 'mine', 'FROM app')}"]
    ok(api.http.delete(f"/user/{first.name}"))
    second = new_user(api, role, name=first.name)
    for path in paths:
        refused(second.http.delete(path), 403)
        ok(api.http.delete(path))
