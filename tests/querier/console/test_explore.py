"""Finding the cause of an incident, and the other journeys through Explore."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from selenium.webdriver import Keys

from tests.support.api import eventually, ok

START = datetime(2026, 3, 4, 10, tzinfo=UTC)
HOUR = {"from": "2026-03-04T11:00:00Z", "to": "2026-03-04T12:00:00Z"}
TRACE = "ab" * 16
ROW = ".rows .grid-row"


def event(second, level, service, message, **more):
    at = (START + timedelta(seconds=second)).isoformat()
    return {"at": at, "level": level, "service": service, "message": message, **more}


def span(name, own, parent, start_ms, end_ms, **more):
    at = int(START.timestamp() + 5401) * 10**9
    times = {"startTimeUnixNano": at + start_ms * 10**6, "endTimeUnixNano": at + end_ms * 10**6}
    ids = {"traceId": TRACE, "spanId": own * 16, "parentSpanId": parent * 16}
    return {"name": name, **ids, **{key: str(time) for key, time in times.items()}, **more}


@pytest.fixture(scope="module")
def shop(server, new_stream):
    """Two hours with a row every two seconds. At 11:30 a release breaks payments."""
    name, api = new_stream(), server.api
    usual = [
        event(2 * n, "info", ["cart", "payments"][n % 2], f"served order {n}") for n in range(3600)
    ]
    release = event(5399, "info", "payments", "started with pool_size=5")
    errors = [
        event(5401 + 2 * n, "error", "payments", f"Pool exhausted for order {n}", trace_id=f"{n}")
        for n in range(30)
    ]
    errors[0]["trace_id"] = TRACE
    ok(api.create(name, {"X-P-Time-Partition": "at"}))
    api.ingest(name, [*usual, release, *errors])
    spans = [
        span("wait for pool", "3", "2", 500, 2000, status={"code": 2}),
        span("send receipt", "4", "1", 100, 200),
        span("charge", "2", "1", 10, 2000),
        span("checkout", "1", "", 0, 2000),
    ]
    body = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    ok(api.http.post(f"{server.url}/v1/traces", json=body, headers={"X-P-Stream": new_stream()}))
    return name


def test_from_the_histogram_to_the_cause(console, shop):
    console.open("explore", stream=shop, **HOUR)
    console.see(".total", "1,831 rows")
    console.drag(".chart", 0.4, 0.7)
    eventually(lambda: console.params["from"] > "2026-03-04T11:15")
    assert "2026-03-04T11:35" < console.params["to"] < "2026-03-04T11:45"

    console.click_in(".legend button", "error")
    console.see(".total", "30 rows")
    console.see(".sql-line", """WHERE "level" = 'error'""")
    console.click("Newest first")
    eventually(lambda: "for order 0" in console.texts(ROW)[0])
    console.click_in(ROW, "for order 0")

    console.click("Trace")
    console.see("dialog td", "Pool exhausted for order 0")
    assert console.texts(".span .name") == ["checkout", "charge", "wait for pool", "send receipt"]
    console.see(".span", "wait for pool", "error", "1.5 s")
    bar = console.run("return document.querySelectorAll('.track > div')[2].style.cssText")
    assert "left: 25%; width: 75%" in bar
    console.press(Keys.ESCAPE)

    console.click("Lines around")
    console.see("dialog .grid-row", "cart")
    console.click("service = payments")
    eventually(lambda: "cart" not in "".join(console.texts("dialog .grid-row")))
    console.reload()  # All of this is in the URL.
    console.see("dialog [aria-selected=true]", "for order 0")
    lines = console.texts("dialog .grid-row")
    place = next(n for n, line in enumerate(lines) if "for order 0" in line)
    assert "pool_size=5" in lines[place - 1]
    console.click("Earlier lines")
    console.find("dialog [aria-rowcount='301']")
    console.click("Close")
    console.see(".detail", TRACE)


def test_new_patterns_are_marked_and_lead_to_their_rows(console, shop):
    console.open("explore", stream=shop, **HOUR)
    console.click("Patterns")
    console.see(".patterns tr", "Pool exhausted for order <*>", "New")
    assert "New" not in console.see(".patterns tr", "served order <*>", "1,800")
    console.click("started with pool_size=<*>")
    console.see(".total", "1 row")
    console.see(ROW, "pool_size=5")
    console.click("Remove the pattern")
    console.see(".total", "1,831 rows")


def test_searching_fields_and_columns(console, shop):
    console.open("explore", stream=shop, **HOUR)
    console.search("exhausted OR service=cart")
    console.see(".total", "930 rows")
    console.click_in(".field-name", "service")
    console.see(".value", "payments", "30")
    console.click_in(".value", "cart", "Exclude")
    console.see(".total", "30 rows")
    assert console.params["q"] == '(exhausted OR service=cart) service!="cart"'
    console.see("mark", "exhausted")

    console.click("Add the column trace_id")
    console.click("Remove the column level")
    eventually(lambda: console.texts("[role=columnheader]")[1:3] == ["service", "trace_id"])
    console.driver.back()
    console.see(".total", "930 rows")

    console.search('(order OR service="payments" OR absent) served')
    console.see(".total", "1,800 rows")
    console.click_in(".value", "payments", "Include")
    console.see(".total", "900 rows")

    console.search("servce:cart")
    console.see(".note", "did you mean 'service'")
    console.search('"open')
    console.see("[role=alert]", "a quote is not closed")
    console.search("absent")
    console.click("Clear the search")
    console.see(".total", "1,831 rows")


def test_scrolling_reaches_every_row_with_few_in_the_page(console, shop):
    console.open("explore", stream=shop, **HOUR)
    console.see(ROW, "served order 3599")
    scroll = "document.querySelector('.grid').scrollTop = 1e9"
    eventually(lambda: console.run(scroll) or "No more rows" in console.texts(".grid-foot")[0])
    eventually(lambda: console.run(scroll) or "served order 1800" in console.texts(ROW)[-1])
    assert console.find(".grid").get_attribute("aria-rowcount") == "1831"
    assert len(console.texts(ROW)) < 80


def test_the_keyboard_time_zones_and_themes(console, shop):
    console.open("explore", stream=shop)
    console.see(".state", "No rows in this range", "2026-03-04 17:29:58")
    console.press("t")
    console.type("from", "yesterday", Keys.ENTER)
    console.see(".problem", "Write From like")
    console.type("from", "2026-03-04 16:30")
    console.type("to", "2026-03-04 16:31", Keys.ENTER)
    console.see(".total", "30 rows")
    assert console.params["from"] == "2026-03-04T11:00:00.000Z"

    console.press("j", "j", Keys.ENTER)
    console.see(".detail", "2026-03-04 16:30:56.000", "served order 1828")
    console.press(Keys.ARROW_DOWN)
    console.see(".detail", "served order 1827")
    console.click("Local time")
    console.see(".detail", "2026-03-04 11:00:54.000")
    console.press(Keys.ESCAPE)
    console.gone(".detail")

    light = console.find("body").value_of_css_property("background-color")
    console.click("Switch between light and dark")
    console.reload()
    console.see(ROW, "2026-03-04 11:00:58.000")
    assert console.find("body").value_of_css_property("background-color") != light


def test_live_tail_keeps_your_place(console, api, stream):
    def send(numbers):
        api.ingest(stream, [{"message": f"kept {n}", "offset": n} for n in numbers])

    send(range(80))
    console.open("explore", stream=stream, q="kept", live=1)
    console.see(ROW, "kept 79")
    api.ingest(stream, {"message": "unwanted"})
    send([80])
    eventually(lambda: "kept 80" in console.texts(ROW)[0])

    console.run("document.querySelector('.grid').scrollTop = 600")
    console.see(ROW, "kept 25")
    before = console.texts(ROW)
    send([81, 82])
    console.see(".pill", "2 new rows")
    assert console.texts(ROW) == before
    console.click("2 new rows")
    eventually(lambda: "kept 82" in console.texts(ROW)[0])
    assert console.find(".grid").get_attribute("aria-rowcount") == "83"

    ok(api.http.delete(f"/logstream/{stream}"))
    console.see(".note", "Live tail has stopped")


def test_long_integers_keep_every_digit(console, api, stream, downloads):
    api.ingest(stream, [{"id": 2**53 + 1}, {"id": 2**53}, {"id": -(2**63) + 1}])
    console.open("explore", stream=stream, field="id")
    console.see(ROW, "id=-9223372036854775807")
    console.click("9007199254740993", ".value button")
    console.see(".total", "1 row")
    console.click_in(ROW, "id=9007199254740993")
    console.see(".detail dd", "9007199254740993")
    console.click("Export")
    console.find("[name=format]").send_keys("JSON")
    console.click("Download")
    saved = downloads / f"{stream}.ndjson"
    lines = eventually(lambda: saved.exists() and saved.read_text().splitlines())
    assert [json.loads(line)["id"] for line in lines] == [2**53 + 1]


def test_log_text_is_only_ever_text(console, api, stream):
    text = "<b id=made>bold</b> \"quoted\" 'too' \\ * & #\nsecond OR line"
    api.ingest(
        stream, [{"message": text, "<i>a b</i>": text}, {"constructor": "x", "undefined": 7}]
    )
    console.open("explore", stream=stream, field="<i>a b</i>", col="constructor")
    console.click_in(".value", "bold", "Include")
    console.see(".total", "1 row")
    console.click("Search")  # From the box, which must have kept the line break.
    console.click_in(ROW, "<b id=made>")
    assert console.see(".message-text", "bold") == text
    assert "function" not in console.texts(ROW)[0]
    console.search("undefined=7")
    console.click_in(ROW, "undefined=7")
    assert "Trace" not in console.see(".detail", "constructor")
    console.search("")
    console.click("Patterns")
    console.see(".template", "<b id=made>")
    assert not console.run("return document.querySelector('#made')")


def test_a_huge_line_and_a_thousand_columns_put_little_in_the_page(console, api, stream):
    def is_light():
        size = "return [document.all.length, document.body.textContent.length]"
        elements, characters = console.run(size)
        return elements < 10_000 and characters < 60_000

    api.ingest(stream, {"message": "padding " * 625_000 + "needle"})
    api.ingest(stream, [{f"c{n:03}": n for n in range(990)}] * 50)
    console.open("explore", stream=stream)
    console.click_in(ROW, "c000=0")
    console.see(".detail button", "891 fields left")
    assert is_light()
    console.search("needle")
    console.see("mark", "needle")
    console.click_in(ROW, "needle")
    console.see(".detail button", "4,990,006 characters left")
    assert is_light()

    console.open("sql", sql=f"SELECT * FROM {stream}")
    console.see(".figures", "51 rows")
    console.run("document.querySelector('.grid').scrollLeft = 1e9")
    console.see("[role=columnheader]", "p_timestamp")
    assert is_light()


def test_an_empty_server_moves_on_at_its_first_event_and_recovers(console_at, start_server):
    server = start_server()
    console = console_at(server.url)
    console.open()
    console.see("pre", f"{server.url}/api/v1/ingest")
    server.api.ingest("first", {"message": "hello"})
    console.see(ROW, "hello")

    server.kill()
    console.search("hello")
    console.see("[role=alert]", "cannot be reached")
    server.start()
    console.click("Try again")
    console.see("mark", "hello")
