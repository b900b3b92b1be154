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


def test_every_file_that_it_names_is_served_and_kept_until_an_upgrade(http):
    page = http.get("/", headers=HTML)
    assert page.headers["Cache-Control"] == "no-cache"
    waiting, seen = re.findall(r'(?:href|src)="(.*?)"', page.text), set()
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            reply = ok(http.get(path))
            waiting += [urljoin(path, name) for name in re.findall(r'"(\.+/.*?\.js)"', reply.text)]
            assert "immutable" in reply.headers["Cache-Control"]
            assert "@import" not in reply.text
    assert any(path.endswith("/cluster/samples.js") for path in seen)
    assert ok(http.get("/console/older/main.js")).headers["Cache-Control"] == "no-cache"


def test_the_page_names_every_file_that_the_first_rows_wait_for(console, api, stream):
    api.ingest(stream, {"message": "first"})
    console.open("explore", stream=stream)
    console.see(".grid-row", "first")
    named = console.run("return [...document.querySelectorAll('link')].map(({ href }) => href)")
    asked = console.run("return performance.getEntriesByType('resource').map(({ name }) => name)")
    assert {url for url in asked if "/console/" in url} <= set(named)


@pytest.mark.parametrize("name", ["nothing.js", "..%2Fapi%2Fconsole.py", "lib", "index.html"])
def test_nothing_else_is_served(http, name):
    refused(http.get(f"/console/any/{name}"), 404, "the console has no file")
