"""What people type into the search box finds the rows that they mean."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import ok, refused
from tests.support.exploring import answer, ask

EVENTS = [
    {"level": "ERROR", "status": 503, "message": "connection refused by 10.0.0.1:80", "ok": False},
    {"level": "info", "status": 200, "message": "GET http://shop/api/cart (cached)", "ok": True},
    {"level": "info", "status": "none", "message": 'it\'s "quoted" 100%', "tags": ["a b", "c"]},
    {"message": "refused: connection", "my field": "x", "id": 9007199254740993, "code": "60"},
    {"message": "call main() --force", "id": 9007199254740992, "code": "503", "took": 0.25},
]


@pytest.fixture(scope="module")
def logs(api, new_stream):
    stream = new_stream()
    api.ingest(stream, [event | {"n": n} for n, event in enumerate(EVENTS)])
    return stream


def translated(api, stream, search):
    return api.http.post(f"/logstream/{stream}/search", json={"search": search})


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("", [0, 1, 2, 3, 4]),
        ("*", [0, 1, 2, 3, 4]),
        ("REFUSED connection", [0, 3]),
        ('"connection refused"', [0]),
        ("conn", []),
        ("conn*", [0, 3]),
        ("onn*", []),
        ("*fus*", [0, 3]),
        ('"conn*"', []),
        ("10.0.0.1:80", [0]),
        ("http://shop/api/cart", [1]),
        ("main() --force", [4]),
        ("(main() OR cached) -GET", [4]),
        ("it's 100%", [2]),
        (r'"\"quoted\" 100"', [2]),
        ("level:error", [0]),
        ("Level: error", [0]),
        ("level=error", []),
        ("level=ERROR", [0]),
        ("level!=info", [0, 3, 4]),
        ("-level:info", [0, 3, 4]),
        ("NOT level:*", [3, 4]),
        ("message:/api/*", [1]),
        ("status:503", [0]),
        ("status:5*", [0]),
        ("status >= 500", [0]),
        ("status:<500", [1]),
        ("status:none", [2]),
        ("code>100", [4]),
        ("code=60", [3]),
        ("took<.5", [4]),
        ("id:9007199254740993", [3]),
        ("ok:false", [0]),
        ("tags:b", [2]),
        ('tags="a b"', [2]),
        ('"my field"=x', [3]),
        ("p_timestamp>2020-01-01 AND level:info", [1, 2]),
        ("level:info status:200 OR ok:false", [0, 1]),
        ("level:info (status:200 OR ok:false)", [1]),
        ("-(level:info OR (ok:false))", [3, 4]),
    ],
)
def test_a_search_finds_these_rows(api, logs, search, expected):
    reply = ok(translated(api, logs, search)).json()
    rows = answer(api, logs, "rows", filter=reply["filter"])["records"]
    assert sorted(row["n"] for row in rows) == expected
    assert sorted(row["n"] for row in ok(api.query(reply["sql"])).json()) == expected


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        ('a "b c', "character 3 of the search: a quote is not closed"),
        ("(a b", "a bracket is not closed"),
        ("a OR", "a term is missing"),
        ("OR a", "go between terms"),
        ("took>fast", "'took' is float64"),
        ("tags>1", "is a list"),
        ("(" * 17 + "a", "16 deep"),
        ("a" * 4097, "4096 characters"),
    ],
)
def test_a_broken_search_is_told_why(api, logs, search, cause):
    refused(translated(api, logs, search), 400, cause)


def test_it_names_what_to_highlight_and_a_misspelt_column(api, logs):
    reply = ok(translated(api, logs, 'levle:error *fus* "a b" -debug status>1')).json()
    assert reply["highlights"] == ["levle:error", "fus", "a b"]
    assert reply["notes"] == [
        "'levle' is not a column, so it is searched as text; did you mean 'level'?"
    ]


PIECES = [*"\"'\\()-*:=<>! ;$é", "OR ", "NOT ", "level", "status", "tags", "1", "--", "select"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_search_is_refused_or_gives_a_filter_that_runs(api, logs, search):
    reply = translated(api, logs, search)
    if reply.status_code != 400:
        ok(ask(api, logs, "counts", filter=ok(reply).json()["filter"]))
