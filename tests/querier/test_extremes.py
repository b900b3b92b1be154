"""`min` and `max` of floats agree with ORDER BY, whatever is in the group."""

from math import inf, nan

import pytest

from tests.support.api import ok
from tests.support.days import NO_CACHE, START, ask
from tests.support.views import view

GROUPS = {"a": [-inf, 3, nan, 4], "b": [1.5, nan], "c": [inf, None], "d": [-inf], "e": [None]}
EXTREMES = [
    ("a", "-Infinity", "NaN"),
    ("b", 1.5, "NaN"),
    ("c", "Infinity", "Infinity"),
    ("d", "-Infinity", "-Infinity"),
    ("e",),
    ("z", 0, 5999.5),
]


@pytest.fixture(scope="module", params=["unflushed", "flushed", "beside summaries", "compacted"])
def floats(api, new_stream, request):
    stream, start = new_stream(), START.timestamp()
    ok(api.create(stream, {"X-P-Time-Partition": "t"}))
    api.ingest(stream, [{"t": start + n, "g": "z", "f": n / 2, "n": 1} for n in range(12_000)])
    api.compact(stream)
    later = start + (3600 if request.param == "compacted" else 2 * 86_400)
    api.ingest(stream, [{"t": later, "g": g, "f": f, "n": 0} for g in GROUPS for f in GROUPS[g]])
    if request.param != "unflushed":
        (api.flush if request.param == "flushed" else api.compact)(stream)
    return stream


@pytest.mark.parametrize(
    "query",
    [
        "SELECT g, min(f), max(f) FROM {0} GROUP BY 1",
        'SELECT g, MIN(f * 1), "max"(DISTINCT f /* ) */) FROM {0} GROUP BY 1',
        "SELECT g, min(f -- )\n), max(f) FROM {0} GROUP BY 1 HAVING max(.5) < min(2)",
        "SELECT g, min(f) FILTER (WHERE n < 2), max(f) FROM {0} GROUP BY 1",
        "SELECT g, min(f), max(f) FROM {0} GROUP BY 1 HAVING count(DISTINCT n) = 1",
        "SELECT g, min(f), max(f) FROM {0} GROUP BY 1, date_trunc('day', t) HAVING median(n) < 2",
        "SELECT g, min(s), max(s) FROM (SELECT g, sum(f) s FROM {0} GROUP BY g, f) GROUP BY 1",
        "SELECT g, min(f), max(max(f)) OVER (PARTITION BY g) FROM {0} GROUP BY 1",
        "SELECT g, min(f), max(f) FROM {0} JOIN range(2) ON n = value GROUP BY 1",
    ],
)
def test_in_any_query(api, floats, query):
    for headers in (None, None, NO_CACHE):
        assert ask(api, query.format(floats) + " ORDER BY 1", headers=headers)[0] == EXTREMES


def test_the_top_groups_and_no_groups(api, floats):
    top = f"SELECT g, max(f) AS m FROM {floats} WHERE g > 'b' GROUP BY 1 ORDER BY m LIMIT 1"
    for headers in (None, None, NO_CACHE):
        assert ask(api, top, headers=headers)[0] == [("d", "-Infinity")]
        whole = ask(api, f"SELECT min(f), max(f) FROM {floats}", headers=headers)
        assert whole[0] == [("-Infinity", "NaN")]


def test_columns_keep_their_names(api, floats):
    name = view(api, f"{floats}_v", f"SELECT g, max(f) FROM {floats} AS s GROUP BY 1")
    rows = api.rows(f"""SELECT "max(s.f)", min(g) FROM {name} WHERE g = 'a' GROUP BY 1""")
    assert rows == [{"max(s.f)": "NaN", f"min({name}.g)": "a"}]
    twin = f"(SELECT max(f), max(1) FROM {floats} AS s WHERE g = 'b' GROUP BY g)"
    [row] = api.rows(f"SELECT * FROM {twin} AS x, {twin} AS y")
    assert (row["max(s.f)"], row["max(s.f)_2"], row["max(Int64(1))"]) == ("NaN", "NaN", 1)


def test_the_same_value_with_and_without_distinct(api, floats):
    sql = f"SELECT max(f * 2), max(DISTINCT f * 2) FROM {floats} WHERE g = 'd' GROUP BY g"
    assert ask(api, sql)[0] == [("-Infinity", "-Infinity")]


@pytest.mark.parametrize(
    "query",
    [
        'SELECT "max(s.f)" FROM (SELECT max(f) FROM {0} s JOIN range(2) ON n = value {1})',
        'SELECT max(f) FROM {0} s {1} HAVING max(f * 2) > 0 ORDER BY "max(s.f)"',
        "SELECT * FROM (SELECT max(f * 2) / 2 FROM {0} {1}) max(x)",
        "SELECT max(max(f * 2)) IGNORE NULLS OVER () / 2 FROM {0} {1}",
    ],
)
def test_a_statement_that_cannot_be_rewritten_runs_as_it_stands(api, floats, query):
    sql = query.format(floats, "WHERE g = 'z' GROUP BY g")
    assert ask(api, sql, headers=NO_CACHE)[0] == [(5999.5,)]


def test_an_infinity_that_the_query_makes(api):
    assert api.column("SELECT min(1.0 / value) FROM range(2) GROUP BY value ORDER BY 1") == [
        1,
        "Infinity",
    ]
    hidden = "(SELECT min(1.0 / value) FROM range(1) GROUP BY value)"
    assert api.column(f"SELECT sum({hidden}) FROM range(1)") == ["Infinity"]
