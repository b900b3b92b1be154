from selenium.webdriver import Keys

from tests.support.api import eventually


def test_a_query_is_saved_reopened_replaced_and_deleted(console, api, stream):
    def mine():
        return [one for one in api.get("/filters") if one["filter_name"] == name]

    name = f"<i>{stream}"
    api.ingest(stream, [{"n": 20}, {"n": 22}])
    console.open("sql", sql=f"SELECT sum(n) FROM {stream}", view="figure", **{"from": "3h"})
    console.see(".big-figures", "42")
    console.click("Save")
    console.type("name", name, Keys.ENTER)
    console.see(".saved", name)

    console.open("sql")
    console.click("Saved")
    console.click_in(".saved .menu-item", name)
    console.see(".big-figures", "42")
    assert console.params["from"] == "3h"
    console.type("SQL", f"SELECT max(n) FROM {stream}")
    console.click("Save")
    console.see("dialog .note", "This replaces")
    console.click("Save it")
    console.gone("dialog")
    assert [one["query"]["filter_query"] for one in mine()] == [f"SELECT max(n) FROM {stream}"]

    console.click_in(".saved .row", name, "Delete")
    console.click("Delete it")
    eventually(lambda: not mine())


def test_a_view_is_saved_and_completed(console, api, stream):
    api.ingest(stream, [{"n": 20}, {"n": 22}])
    console.open("sql", sql=f"SELECT n * 2 AS doubled FROM {stream}")
    console.see(".grid-row", "44")
    console.click("Save")
    console.find("[name=kind]").send_keys("A view")
    console.type("name", stream, Keys.ENTER)
    console.see(".problem", "is taken")
    console.type("name", f"twice_{stream}", Keys.ENTER)
    console.gone("dialog")

    console.type("SQL", f"SELECT count(*) FROM twice_{stream[:-1]}")
    console.see("[role=option]", f"twice_{stream}", "view")
    console.press(Keys.TAB, " WHERE doub")
    console.see("[role=option]", "doubled")
    console.press(Keys.TAB, " = 44")
    console.click("Run")
    console.see(".figures", "1 row")
    assert console.texts(".grid-row") == ["1"]
