import pytest
from selenium.webdriver import Keys

from tests.support.api import eventually, refused

RUN = (Keys.CONTROL, Keys.ENTER)


@pytest.fixture(scope="module")
def web(api, new_stream):
    name = new_stream()
    api.ingest(name, [{"httpStatus": [200, 200, 503][n % 3], "id": 2**62 + n} for n in range(9)])
    api.flush(name)
    return name


def test_completing_running_charting_and_history(console, web):
    console.open("sql")
    console.type("SQL", f"SELECT max(id) AS top FROM {web} WHERE htt")
    console.see("[role=option]", "httpStatus", "number")
    console.press(Keys.TAB, " = 503")
    console.click("Run")
    console.see(".grid-row", str(2**62 + 8))
    console.see(".figures", "1 row", "read 1 file, skipped 0")
    assert console.params["sql"].endswith('WHERE "httpStatus" = 503')

    console.type("SQL", f"SELECT httpStatus, count(*) AS n FROM {web} GROUP BY 1 ORDER BY 1", *RUN)
    console.see(".figures", "2 rows")
    console.click("Bars")
    console.reload()
    console.find(".chart").send_keys(Keys.ARROW_RIGHT)
    assert console.see(".chart-tip", "200") == "200n6"

    console.click("History")
    console.click_in(".history button", "max(id)")
    console.click("Local time")  # What is typed outlasts the page being drawn again.
    eventually(lambda: "max(id)" in console.find("textarea").get_property("value"))


@pytest.mark.parametrize(
    ("sql", "message", "underlined"),
    [
        ("SELECT httpStatus,\n  '🙂' a b FROM {}", "syntax error at line 2", "b"),
        ("SELECT 'nope', t.Nope FROM {} t", "No field named", "Nope"),
        ("SELECT id, cuont(*) FROM {}", "Invalid function", "cuont"),
        ('SELECT 1 FROM {} JOIN "no-such" ON true', "does not exist", '"no-such"'),
    ],
)
def test_an_error_is_shown_at_its_place(console, web, sql, message, underlined):
    console.open("sql", sql=sql.format(web))
    console.see("[role=alert]", message)
    assert console.texts(".wrong") == [underlined]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        # Names are quoted, and the clock and the search are written out, before this is planned.
        ("SELECT httpStatus, now(), search('a') x y FROM {}", "at line 1, column 41: Expected"),
        ("SELECT 1\nFROM {}\nWHERE 'open", "at line 3, column 7: Unterminated string"),
        ("SELECT 1 FROM {} WHERE", "at the end: Expected: an expression"),
    ],
)
def test_a_syntax_error_names_its_place_in_the_text_as_it_was_sent(api, stream, sql, message):
    api.ingest(stream, {"httpStatus": 200, "message": "a"})
    refused(api.query(sql.format(stream)), 400, f"syntax error {message}")


def test_cancelling_frees_the_server(console_at, start_server):
    server = start_server(P_QUERY_WORKERS="1")
    console = console_at(server.url)
    console.open("sql", sql="SELECT max(value % 7) FROM generate_series(1, 1000000000000)")
    console.click("Cancel")
    console.see(".state", "cancelled")
    console.type("SQL", "SELECT 6 * 7", *RUN)
    console.see(".grid-row", "42")


def test_a_result_without_end_is_cut_short_and_says_so(console):
    console.open("sql", sql="SELECT value FROM generate_series(1, 1000000000000)")
    console.see(".figures", "The first 100,000 rows")
