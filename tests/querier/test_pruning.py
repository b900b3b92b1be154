"""Pruning skips what it can, and never changes an answer."""

import random

import pytest

from common.catalog.files import ColumnStats
from querier.query.shortcuts.pruning import Compare, HasValue, IsNull, may_match
from tests.support.api import ok

STATS = {
    "status": ColumnStats(0, 200, 404),
    "open": ColumnStats(1, "b"),
    "one": ColumnStats(0, 7, 7),
}


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        pytest.param(Compare("status", ">", 404), False, id="just above the maximum"),
        pytest.param(Compare("status", ">=", 404), True, id="touches the maximum"),
        pytest.param(Compare("status", "<", 200), False, id="just below the minimum"),
        pytest.param(Compare("status", "<", 200.5), True, id="the column has since widened"),
        pytest.param(Compare("status", "=", 301), True, id="inside the bounds"),
        pytest.param(Compare("one", "!=", 7), False, id="the only value"),
        pytest.param(Compare("open", "=", "zzz"), True, id="no upper bound, so no proof"),
        pytest.param(Compare("absent", "!=", 1), False, id="null compares with nothing"),
        pytest.param(IsNull("absent"), True, id="an absent column is null"),
        pytest.param(IsNull("status"), False, id="no nulls"),
        pytest.param(HasValue("open"), True, id="some nulls"),
    ],
)
def test_a_file_is_skipped_only_on_proof(condition, kept):
    assert may_match(condition, STATS) is kept


def test_the_headers_count_the_files_read_and_skipped(api, stream):
    ok(api.create(stream, {"X-P-Time-Partition": "t", "X-P-Custom-Partition": "zone"}))
    days = [f"2024-01-0{day}" for day in (1, 2, 3)]
    api.ingest(stream, [{"t": t, "zone": z, "n": n} for n, t in enumerate(days) for z in "ab"])
    api.flush(stream)

    def files(where, **span):
        headers = ok(api.query(f"SELECT * FROM {stream} WHERE {where}", **span)).headers
        return int(headers["X-P-Files-Read"]), int(headers["X-P-Files-Skipped"])

    assert files("true") == (6, 0)
    assert files("true", startTime="2024-01-02T00:00:00Z", endTime="2024-01-03T00:00:00Z") == (2, 4)
    assert files("t > '2024-01-02'") == (2, 4)
    assert files("zone = 'a'") == (3, 3)
    assert files("zone = 'a' AND n IN (0, 5, 6, 7, 8) OR n = 2") == (3, 3)
    assert files("zone IS NULL") == files("false") == (0, 6)
    assert files(f"n = 0 AND zone = (SELECT max(zone) FROM {stream} WHERE n = 1)") == (4, 2)


COLUMNS = {
    "i": [-3, 0, 1, 2, 50, 2**60],
    "w": [0, 1, 2, 3, 1.5],  # Some files are written before it widens.
    "f": [-1.5, -0.0, 0.0, 0.25, 9.5, float("nan"), float("inf")],
    "s": ["", "a", "ab", "b", "é", "z" * 60, "z" * 61, "7"],
    "b": [True, False],
}


def literal(value):
    if isinstance(value, float):
        return f"CAST('{value}' AS DOUBLE)"
    return f"'{value}'" if isinstance(value, str) else str(value)


def random_condition(chance, depth=0):
    if depth < 2 and chance.random() < 0.5:
        left, right = random_condition(chance, depth + 1), random_condition(chance, depth + 1)
        return chance.choice([f"({left} AND {right})", f"({left} OR {right})", f"(NOT {left})"])
    name = chance.choice(list(COLUMNS))
    one, *more = (literal(chance.choice(COLUMNS[name])) for _ in range(6))
    operator = chance.choice(["=", "!=", "<", "<=", ">", ">=", "IS DISTINCT FROM"])
    negation = chance.choice(["", "NOT"])
    forms = [
        *[f"{name} {operator} {one}"] * 4,
        f"{one} {operator} {name}",
        f"{name} IS {negation} NULL",
        f"{name} {negation} IN ({', '.join(more)})",
        f"{name} {negation} BETWEEN {one} AND {more[0]}",
        chance.choice(["b", "s LIKE 'a%'", "s NOT LIKE '%b'", "s > 5", "i > 0.5", "w + 1 > 2"]),
        chance.choice(["i::TEXT > '3'", "w::INT = 1", "TRY_CAST(s AS INT) < 10"]),
    ]
    return f"({chance.choice(forms)})"


@pytest.mark.parametrize("seed", range(2))
def test_pruned_files_give_the_same_answers_as_unflushed_rows(api, new_stream, seed):
    chance, flushed, unflushed = random.Random(seed), new_stream(), new_stream()
    batches = [[{"row": -1, "i": 0, "w": 0, "f": 0.5, "s": "a", "b": True}]]
    for file in range(14):
        palette = {name: chance.choices([*values, None], k=2) for name, values in COLUMNS.items()}
        rows = [{name: chance.choice(palette[name]) for name in COLUMNS} for _ in range(3)]
        batches.append([row | {"row": file * 3 + n} for n, row in enumerate(rows)])
    for batch in batches:
        api.ingest(unflushed, batch)
        api.ingest(flushed, batch)
        api.flush(flushed)

    skipped = 0
    for _ in range(250):
        sql = f'SELECT "row" FROM {{}} WHERE {random_condition(chance)} ORDER BY 1'
        pruned = ok(api.query(sql.format(flushed)))
        assert pruned.json() == api.rows(sql.format(unflushed)), sql
        skipped += int(pruned.headers["X-P-Files-Skipped"])
    assert skipped > 500
    for name in "iwfs":
        sql = f"SELECT CAST(min({name}) AS TEXT), max({name}), count({name}) FROM {{}} AS t"
        assert api.rows(sql.format(flushed)) == api.rows(sql.format(unflushed))
