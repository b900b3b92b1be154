"""A stream's life in the console, checked against what the API then says."""

from datetime import UTC, datetime, timedelta

from selenium.webdriver import Keys

from tests.support.api import eventually, ok


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def test_creating_a_stream_and_setting_its_limits(console, api, stream):
    console.open("streams")
    console.click("New stream")
    console.submit("Create", name="no good")
    console.see(".problem", "no good")
    console.click("Fix the columns")
    fixed = "時刻 datetime\n\nthe region  string"
    console.submit("Create", name=stream, time="時刻", partitions="the region", fixed=fixed)
    console.see(".facts", "時刻", "the region", "Fixed")
    console.see(".state", "No events yet")
    assert api.types(stream)["the region"] == "Utf8"

    console.click("Edit the partitions")
    console.submit("Save", partitions="", limit="30")
    console.see(".facts", "30 days", "None")

    console.click("Edit the retention")
    console.submit("Save", days="90", size="500")
    console.see(".problem", "with its unit")
    console.submit("Save", size="1.5 gib")
    console.see(".facts", "90 days", "1536 MiB")
    console.click("Edit the retention")
    console.submit("Save", days="")  # The size must come through unrounded.
    console.see(".facts", "No limit", "1536 MiB")
    [task] = api.get(f"/logstream/{stream}/retention")
    assert (task.get("duration"), task["maxSize"]) == (None, 3 * 2**29)
    console.click("Edit the retention")
    console.submit("Save", size="")
    eventually(lambda: api.get(f"/logstream/{stream}/retention") == [])

    console.gone("dialog, [aria-busy=true]")
    console.click("Edit the budget")
    console.submit("Save", bytes="5MB", events="2000")
    console.see(".facts", "5 MB", "2,000")
    assert api.get(f"/logstream/{stream}/budget")["bytesPerSecond"] == 5_000_000


def test_days_siblings_and_a_thousand_columns(console, api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "at"}))
    wide = {"at": "2026-03-01T23:00:00Z", "<b>status": 200} | {f"c{n}": n for n in range(990)}
    api.ingest(stream, wide)
    api.ingest(stream, [{"at": "2026-03-12T01:00:00Z", "<b>status": "timeout"}] * 2)
    api.flush(stream)
    console.open("streams", stream=stream)
    console.see(".tile", "Events3")
    console.see(".tile", "Oldest event", "2026-03-02", "04:30:00")
    console.see("tr", "2026-03-122")
    console.click("Earlier days")
    console.see("tr", "2026-03-011")

    console.click("Schema")
    console.see("[role=status]", "50 of 996 columns")
    console.click("Show them")
    console.see("[role=status]", "2 columns")
    console.see("tr", "Int64", "Values of other types are in <b>status_utf8")
    console.see("tr", "Utf8", "Values of <b>status that")


def test_replaying_refused_records_once_the_cause_is_fixed(console, api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "at", "X-P-Time-Partition-Limit": "1d"}))
    old = [{"at": days_ago(3), "id": 2**62 + n} for n in range(60)]
    api.post(stream, [*old, {"text": "<b>padding " * 100_000}])
    console.open("streams", stream=stream, tab="refused")
    console.see("tr", "Waiting", "is missing", "<b>padding")
    assert len(console.texts("body")[0]) < 20_000
    console.click("Older")
    console.see("tr", "older than", str(2**62))

    ok(api.create(stream, {"X-P-Update-Stream": "true", "X-P-Time-Partition-Limit": "9d"}))
    console.click("Replay")
    console.submit("Replay")
    console.see(".note", "Stored 1 record.")
    console.see("tr", "Replayed")
    console.click("Replay all")
    console.submit("Replay")
    console.see(".note", "Stored 59 records.", "1 refused again", "is missing")
    assert api.count(stream) == 60


def test_only_rows_that_were_counted_are_deleted(console, api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "at"}))
    api.ingest(stream, [{"at": f"2026-03-04T1{n}:00:00.0000005Z", "user": n % 2} for n in range(5)])
    console.open("streams", stream=stream, tab="delete")
    console.type("filter", "nobody = 0", Keys.ENTER)
    console.see(".problem", "nobody")
    console.type("filter", '"user" = 0', Keys.ENTER)
    console.see(".note", "3 rows")  # The first and the last among them.
    console.type("from", "2026-03-04 17:00")  # 11:30 in UTC.
    assert not console.texts(".note")
    console.click("Count the rows")
    console.click("Delete 2 rows")
    api.ingest(stream, {"at": "2026-03-04T15:00:00Z", "user": 0})
    console.submit("Delete", typed="other")
    console.see(".problem", f"That is not {stream}")
    assert api.count(stream) == 6
    console.submit("Delete", typed=stream)
    console.see(".note", "Deleted 2 rows")
    hours = api.column(f"SELECT extract(hour FROM at) FROM {stream} ORDER BY 1")
    assert hours == [10, 11, 13, 15]


def test_the_trash(console, api, stream):
    api.ingest(stream, [{"n": 1}] * 7)
    console.open("streams", stream=stream, tab="delete")
    console.click("Delete the stream")
    console.submit("Delete", typed=stream)
    console.see("h1", "Streams")
    eventually(lambda: console.params == {"tab": "trash"})
    api.ingest(stream, {"n": 2})
    console.open("streams", tab="trash", find=stream)
    console.click(f"Restore: {stream}")
    console.click("Move the present stream to the trash", "label")
    console.submit("Restore")
    console.see(".tile", "Events7")

    console.open("streams", tab="trash", find=stream)
    console.click(f"Purge: {stream}")
    console.submit("Purge", typed=stream)
    eventually(lambda: stream not in [each["name"] for each in api.get("/trash")])
    assert api.count(stream) == 7


def test_a_long_list_asks_about_the_streams_in_view_until_it_is_sorted(console_at, start_server):
    server = start_server()
    for number in range(70):
        ok(server.api.create(f"s{number}"))
    server.api.ingest("s64", [{"n": 1}] * 1234)
    console = console_at(server.url)
    console.open("streams")
    console.see("tr", "s49", "For ever")
    asked = console.run("return performance.getEntriesByType('resource').map(({ name }) => name)")
    assert {url.split("/")[-2] for url in asked if url.endswith("/stats")} == {
        f"s{number}" for number in range(50)
    }
    console.click("Sort by Events")
    console.see("tr:first-child", "s64", "1,234")
    console.type("Filter streams", "s6")
    console.reload()
    console.see("[role=status]", "11 streams")
    console.see("tr:first-child", "s64", "1,234")
