"""Inputs that a parser once got wrong, or took far too long over."""

import pytest

from common.catalog.schema import Column, Type
from common.errors import ServiceError
from querier.engine.sql.sql_text import edited
from querier.explore.searchbox import translation
from tests.fuzz.engine import Target, attempt
from tests.fuzz.targets import TARGETS
from tests.fuzz.targets.sql import SCHEMA, translated
from tests.support.api import ok, refused
from tests.support.formats import column

WIDE = (*SCHEMA, *(Column(f"k8s_label_{n}", Type.TEXT, ("k", str(n))) for n in range(990)))
KEPT = [
    pytest.param("patterns", b"[" + rb"\d" * 60, id="a class of escapes is not closed"),
    pytest.param("loki-labels", b'{a="b"}' + b" " * 1_000_000, id="blanks after labels"),
    pytest.param("loki-labels", b"{%b}" % (b" " * 1_000_000), id="blanks for labels"),
    pytest.param("ship-csv", '"\ne,n\nЖ"'.encode(), id="a quote in the title swallows rows"),
    pytest.param("rewriting", b"INTERVAL-]''", id="sqlglot fails with an error not its own"),
]


@pytest.mark.parametrize(("name", "data"), KEPT)
def test_kept_input(name, data):
    attempt(TARGETS[name], data)


@pytest.mark.parametrize("line", [",".join(["1"] * 1001), '"a"b'], ids=["wide", "bad quotes"])
def test_a_first_line_that_is_no_row_is_not_dropped_as_a_header(line):
    assert column("message", f"{line}\n{line}\n", path="a.csv") == [line, line]


def test_a_nul_in_the_name_of_a_result_column(api):
    refused(api.query("SELECT 'a\0'"), 400, "cannot hold a NUL")
    assert api.column("SELECT 'a\0' AS a") == ["a\0"]


def test_a_search_for_times_beyond_those_that_a_column_holds(api, stream):
    api.ingest(stream, {"n": 1})
    search = {"search": "p_timestamp<9999-12-31 p_timestamp>0001-01-01"}
    sql = ok(api.http.post(f"/logstream/{stream}/search", json=search)).json()["sql"]
    assert len(api.rows(sql)) == 1


def within_the_caps(work):
    return attempt(Target(lambda _: work(), ()), b"")


def test_many_edits_of_a_long_statement():
    sql, edits = "a, " * 700_000, [(at, at + 1, '"A"') for at in range(0, 2_100_000, 3)]
    assert within_the_caps(lambda: edited(sql, edits)) == '"A", ' * 700_000


def test_digits_that_turn_out_to_be_no_number():
    assert within_the_caps(lambda: translation._NUMBER.fullmatch("1" * 100_000 + "x")) is None


def test_only_the_first_unknown_names_in_a_search_get_a_hint():
    notes = translated(" ".join(f"k8s_lbl{n}:1" for n in range(300)), WIDE).notes
    assert (len(notes), sum("did you mean" in note for note in notes)) == (300, 3)


def test_wildcards_over_a_wide_stream_make_no_endless_sql():
    assert translated("a* " * 50, WIDE).filter.count("concat_ws") == 50
    with pytest.raises(ServiceError, match="give each a column"):
        translated("a* " * 1365, WIDE)
