import re
from urllib.parse import urljoin

import httpx
import pytest

from tests.support.api import ok, refused

HTML = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as anonymous:
        yield anonymous


def test_a_browser_gets_the_console_and_a_shipper_its_handshake(http):
    page, handshake = ok(http.get("/", headers=HTML)), ok(http.get("/"))
    assert "<title>Skidway</title>" in page.text
    assert "number" in handshake.json()["version"]
    assert page.headers["Vary"] == handshake.headers["Vary"] == "Accept"
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert not re.search(r"unsafe|\*|https?:|data:", policy)


def test_every_file_that_it_names_is_served_and_revalidated(http):
    waiting = re.findall(r'(?:href|src)="(.*?)"', http.get("/", headers=HTML).text)
    seen = set()
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            reply = ok(http.get(path))
            waiting += [urljoin(path, name) for name in re.findall(r'"(\.+/.*?\.js)"', reply.text)]
            assert reply.headers["Cache-Control"] == "no-cache"
            again = http.get(path, headers={"If-None-Match": reply.headers["ETag"]})
            assert (again.status_code, again.content) == (304, b"")
    assert "console/cluster/samples.js" in seen
    ok(http.get("/console/main.js", headers={"If-None-Match": '"older"'}))


@pytest.mark.parametrize("name", ["nothing.js", "..%2Fapi%2Fconsole.py", "lib", "index.html"])
def test_nothing_else_is_served(http, name):
    refused(http.get(f"/console/{name}"), 404, "the console has no file")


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
