import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from tests.support.access import user_with
from tests.support.api import eventually, ok

MARKUP = "<img src=x onerror=alert(1)>"
BIG = 2**63 - 1
MOVE, RESIZE = ".handle.grip", ".handle.corner"


@pytest.fixture(scope="module")
def shop(api, new_stream):
    name = new_stream()
    rows = [
        {"level": "info" if n % 3 else "error", "status": 500 + n % 2, "id": BIG - n}
        | {"message": f"order {n}"}
        for n in range(30)
    ]
    api.ingest(name, rows)
    return name


def tile(name, sql="SELECT 1", display="figure", **more):
    return {"tile_id": name, "title": name, "sql": sql, "display": display} | more


def board(api, *tiles, title="Board"):
    body = {"title": title, "tiles": tiles}
    return ok(api.http.post("/dashboards", json=body)).json()["dashboardId"]


def saved(api, key):
    return {one["title"]: one for one in api.get(f"/dashboards/{key}")["tiles"]}


def choose(console, name, value):
    Select(console.find(f':is([name="{name}"], [aria-label="{name}"])')).select_by_value(value)


def test_searches_become_tiles_that_lead_back_to_their_rows(console, api, shop):
    console.open("explore", stream=shop, q="level:error", **{"from": "3h"})
    console.see(".total", "10 rows")
    console.click("Add to dashboard")
    choose(console, "kind", "figure")
    console.type("name", MARKUP, Keys.ENTER)
    console.see(".panel", f"level:error in {shop}", "10")
    console.see("h1", MARKUP)
    key = console.params["id"]

    for kind, by, phrases in [
        ("bars", "status", ["by status", "500", "501"]),
        ("top", "id", ["by id", str(BIG - 3)]),
        ("rows", None, ["Latest", "order 27"]),
    ]:
        console.click("Explore")
        console.see(".total", "10 rows")
        console.click("Add to dashboard")
        eventually(lambda: console.find("[name=board]").get_property("value") == key)
        choose(console, "kind", kind)
        if by:
            choose(console, "by", by)
        console.click("Add")
        console.see(".panel", *phrases)
    assert len(saved(api, key)) == 4

    console.open("dashboards", id=key)
    console.see("button", "Last 3 hours")
    console.see(".panel", "order 27")
    console.click_in(".panel", "by status", "Tile menu")
    console.click("Show the logs")
    console.see(".total", "10 rows")


def test_a_column_may_have_a_name_that_sql_reserves(console, api, stream):
    api.ingest(stream, {"cluster": "west", "view": "cart", "current_date": "never"})
    console.open("explore", stream=stream, col=["cluster", "view", "current_date"])
    console.see(".total", "1 row")
    console.click("Add to dashboard")
    choose(console, "kind", "rows")
    console.type("name", "Reserved", Keys.ENTER)
    console.see(".panel .grid-row", "west", "cart", "never")


def test_a_tile_is_written_and_edited_in_sql(console, api, shop):
    console.open("dashboards")
    console.click("New dashboard")
    console.type("title", "Orders", Keys.ENTER)
    console.see(".state", "No tiles yet")
    key = console.params["id"]
    console.click("Add tile")
    console.type("SQL", f"SELECT max(id) FROM {shop}", Keys.CONTROL, Keys.ENTER)
    console.click("Figure")
    console.type("title", "Last order", Keys.ENTER)
    console.see(".panel", "Last order", f"{BIG:,}")

    console.click("Tile menu")
    console.click("Edit")
    console.see(".tile-bar", "A tile of Orders")
    console.type("SQL", f"SELECT level, min(id) FROM {shop} GROUP BY 1 ORDER BY 1")
    console.click("Bars")
    ok(api.http.put(f"/dashboards/{key}/add_tile", json=tile("Meanwhile", own=BIG)))
    console.click("Save tile")
    console.find(".panel .chart").send_keys(Keys.ARROW_RIGHT)
    console.see(".chart-tip", "error", f"{BIG - 27:,}")
    assert saved(api, key)["Meanwhile"]["own"] == BIG

    console.click("SQL")
    console.see(".figures", "row")
    assert not console.texts(".tile-bar")
    console.click("Add to dashboard")
    console.see("[name=board]", "Orders")
    choose(console, "board", key)
    console.type("title", "Again", Keys.ENTER)
    console.see(".panel", "Again")
    console.click_in(".panel", "Last order", "Tile menu")
    console.click("Remove")
    console.click("Remove it")
    eventually(lambda: console.texts(".panel header h2") == ["Meanwhile", "Again"])
    assert list(saved(api, key)) == ["Meanwhile", "Again"]


def test_tiles_share_a_range_and_a_refresh_but_not_a_failure(console, api, stream):
    api.ingest(stream, {"n": 1})
    stepped = "date_bin('1 minute' /* auto */, TIMESTAMP '2020-01-01 05:43:21')"
    key = board(
        api,
        tile("Broken", f"SELECT nope FROM {stream}"),
        {"tile_id": "foreign", "title": {"a": 1}, "width": "wide"},
        tile("Total", f"SELECT sum(n) * 111 FROM {stream}"),
        tile("Step", f"SELECT to_char({stepped}, '%H.%M.%S') AS at, '/* auto */' AS kept"),
        tile("Many", "SELECT 'x', 's' || value AS s, value FROM range(40)", "bars"),
    )
    console.open("dashboards", id=key)
    console.see(".panel", "Broken", "No field named")
    console.see(".panel", "has no SQL")
    console.see(".panel", "Total", "111")
    console.see(".panel", "05.43.00", "/* auto */")
    assert "s23" not in console.see(".panel", "16 highest of 40", "s24", "s39")

    choose(console, "Refresh", "5s")
    api.ingest(stream, {"n": 1})
    console.see(".panel", "Total", "222")
    console.click("Last hour")
    console.click("Last 24 hours")
    console.see(".panel", "05.30.00")
    assert console.params == {"id": key, "refresh": "5s", "from": "24h"}

    console.click("Dashboard menu")
    console.click("Settings")
    console.click("Open it with the present range and refresh", "label")
    console.type("title", "Renamed", Keys.ENTER)
    console.see("h1", "Renamed")
    console.open("dashboards", id=key)
    console.see(".panel", "05.30.00")
    assert console.find("[aria-label=Refresh]").get_property("value") == "5s"


def test_arranging_by_keyboard_and_by_pointer(console, api):
    key = board(api, *map(tile, "abc"))
    console.open("dashboards", id=key)
    console.find(MOVE).send_keys(Keys.ARROW_RIGHT)
    console.press(Keys.ARROW_RIGHT, Keys.TAB, Keys.TAB, Keys.ARROW_RIGHT, Keys.ARROW_DOWN)
    eventually(lambda: saved(api, key)["a"].get("height") == 2)
    assert (list(saved(api, key)), saved(api, key)["a"]["width"]) == (list("bca"), 4)

    drag = ActionChains(console.driver, 20).drag_and_drop
    drag(console.find(f"[data-tile=a] {MOVE}"), console.find("[data-tile=b]")).perform()
    eventually(lambda: list(saved(api, key)) == list("abc"))
    pull = ActionChains(console.driver, 20).drag_and_drop_by_offset
    pull(console.find(f"[data-tile=b] {RESIZE}"), 240, 260).perform()
    eventually(lambda: saved(api, key)["b"] == tile("b", width=5, height=3))
    console.reload()
    console.see(".panel", "c")
    assert console.texts(".panel header h2") == list("abc")
    assert console.find("[data-tile=b]").size["height"] > 380

    ok(api.http.delete(f"/dashboards/{key}"))
    console.find(MOVE).send_keys(Keys.ARROW_RIGHT)
    console.see(".problem", "The layout was not saved")
    eventually(lambda: console.texts(".panel header h2") == list("abc"))


def test_a_change_that_loses_a_race_is_made_again(console, api):
    key = board(api, *map(tile, "ab"))
    console.open("dashboards", id=key)
    rival = """const [plain, body] = [fetch, JSON.stringify(arguments[0])];
        window.fetch = async (url, options) => {
          if (options.method === "PUT") {
            window.fetch = plain;
            await plain(`${url}/add_tile`, { ...options, body });
          }
          return plain(url, options);
        };"""
    console.run(rival, tile("c"))
    console.find(MOVE).send_keys(Keys.ARROW_RIGHT)
    eventually(lambda: list(saved(api, key)) == list("bac"))


def test_anothers_dashboard_can_only_be_copied(console_at, server, api, shop, stream):
    api.ingest(stream, {"n": 1})
    board(api, tile("t", f"SELECT count(*) FROM {shop}"), title="Shared board")
    board(api, tile("t", f"SELECT count(*) FROM {stream}"), title="Hidden board")
    reader = user_with(api, "reader", shop)
    console = console_at(server.url, reader.name, reader.password)
    console.open("dashboards")
    assert "Hidden board" not in console.see(".listing", "Shared board")
    console.click("Shared board")
    console.see(".panel", "30")
    assert not console.texts(".handle")
    console.click("Dashboard menu")
    assert console.texts(".menu-item") == ["Save a copy"]
    console.click("Save a copy")
    console.click("Create")
    console.see("h1", "Copy of Shared board")
    console.find(".handle")
    console.click("Dashboard menu")
    console.click("Delete")
    console.click("Delete it")
    assert "Copy of" not in console.see(".listing", "Shared board")
