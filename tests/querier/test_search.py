"""`search`, and the word index behind it."""

import random
import sys
from collections import defaultdict
from functools import partial

import datafusion
import pyarrow as pa
import pytest

from querier.index import word_index, words
from tests.support.api import ok, refused
from tests.support.oracle import holds, text

LINES = [
    *("to 10.0.0.1:80", "to 10.0.0.12", "1 of 10.0.0.7"),
    *("Cache miss", "cached cache_key", "connection reset by peer", "peer reset by"),
    *("ОШИБКА: диск", "над ошибками", "连接timeout超时了", "café", 'say "hi" -5'),
    *("it's 100%", None),
]


@pytest.fixture(scope="module", params=["unflushed", "compacted"])
def lines(api, new_stream, request):
    stream = new_stream()
    own = [{"Other": "disk", "tags": ["red wine", "cheese"], "code": 4711, "codes": [7, 4712]}]
    api.ingest(stream, [{"n": n, "m": line} for n, line in enumerate(LINES)])
    api.ingest(stream, [{"n": len(LINES), "m": "full"} | row for row in own])
    if request.param == "compacted":
        api.compact(stream)
    return stream


@pytest.mark.parametrize(
    ("terms", "found"),
    [
        pytest.param("10.0.0.1", [0], id="punctuation makes one run"),
        pytest.param("CACHE", [3], id="whole words in any case"),
        pytest.param("peer reset", [5, 6], id="every word, in any order"),
        pytest.param('"reset by peer"', [5], id="a phrase"),
        pytest.param("reset -connection", [6], id="negation"),
        pytest.param('peer -"by peer"', [6], id="a negated phrase"),
        pytest.param("ошибка", [7], id="Cyrillic"),
        pytest.param("超时 timeout", [9], id="no spaces between words"),
        pytest.param("caf", [], id="an accent is part of a word"),
        pytest.param(r'"-5" "\"hi\""', [11], id="a minus and quotes, quoted"),
        pytest.param("it's 100%", [12], id="nothing is a wildcard"),
        pytest.param(".* c[a]che ') OR ('1", [], id="nothing is a pattern or SQL"),
        pytest.param(":", [0, 7], id="punctuation alone"),
        pytest.param(" ", list(range(15)), id="no terms"),
    ],
)
def test_terms(api, lines, terms, found):
    assert api.column(f"SELECT n FROM {lines} WHERE search(m, {text(terms)}) ORDER BY n") == found


@pytest.mark.parametrize(
    ("condition", "is_found"),
    [
        ("search('disk full')", True),
        ("search('\"full disk\"') OR search('\"disk full\"')", False),
        ("SEARCH('wine -beer')", True),
        ("search(tags, 'cheese red')", True),
        ("search(tags, '\"wine cheese\"')", False),
        ("search(other, 'disk')", True),
        ("search(code, '4711') AND search(codes, '4712')", True),
        ("search(concat(m, ',', other), 'full,disk')", True),
    ],
)
def test_what_is_searched(api, lines, condition, is_found):
    assert api.column(f"SELECT n FROM {lines} WHERE {condition}") == [len(LINES)] * is_found


def test_a_term_without_letters_is_no_like_pattern(api, stream):
    terms = ["1_2", "1%2", "1\\2", "1\\\\2", "1\\", "12", "1.2"]
    api.ingest(stream, [{"m": f"a {term} b"} for term in terms])
    for term in terms:
        found = api.column(f"SELECT m FROM {stream} WHERE search(m, {text(term)}) ORDER BY 1")
        assert found == sorted(f"a {other} b" for other in terms if holds(other, term))


def test_null_holds_no_term(api, lines):
    for condition in ("NOT search(m, 'x')", "search(m, '-x')"):
        assert api.column(f"SELECT n FROM {lines} WHERE m IS NULL AND {condition}") == [13]


def test_it_sees_the_tables_of_its_own_query(api, lines):
    assert api.column(f"SELECT n FROM (SELECT n, m FROM {lines}) WHERE search('disk')") == []
    joined = f"SELECT b.n FROM {lines} a JOIN {lines} b ON a.n = b.n + 1 WHERE search('disk')"
    assert api.column(joined) == [13]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("search(m, m)", "in quotes"),
        ("search()", "in quotes"),
        ("search(search(m, 'a'), 'b')", "another search"),
        (f"search(m, '{'a ' * 65}')", "64 terms"),
        (f"search(m, '{'a' * 4097}')", "4096 characters"),
        ("search(absent, 'a')", "absent"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_call_says_what_is_wrong(api, lines, call, message):
    refused(api.query(f"SELECT n FROM {lines} WHERE {call}"), 400, message)


@pytest.fixture(scope="module")
def days(api, new_stream):
    """Three files, with bounds that rule nothing out."""
    stream = new_stream()
    ok(api.create(stream, {"X-P-Time-Partition": "t"}))
    for day, (m, order) in enumerate(
        [("a b1 c", 1000001), ("a b2 c", 1000002), ("连接超时", 7)], 1
    ):
        rows = [(m, order), ("", 0), ("\uffff", 10**9)]
        api.ingest(stream, [{"t": f"2026-01-0{day}", "m": m, "id": order} for m, order in rows])
    api.compact(stream)
    return stream


@pytest.mark.parametrize(
    ("condition", "rows", "files"),
    [
        ("search(m, 'b1')", 1, 1),
        ("search('B2 a')", 1, 1),
        ("search(m, 'b1') OR search(m, '超时')", 2, 2),
        ("search(m, '-b1')", 8, 3),
        ("m = 'a b2 c'", 1, 1),
        ("m IN ('a b2 c', 'x', 'y', 'z')", 1, 1),
        ("id = 1000002", 1, 1),
        ("id = 7", 1, 3),
        ("m LIKE '% b1 %'", 1, 1),
        ("m ILIKE 'A %'", 2, 2),
        ("m LIKE '%接超%'", 1, 1),
        ("m LIKE '% b%'", 2, 3),
        ("m LIKE 'a b_ c'", 2, 2),
    ],
)
def test_the_index_skips_files_only_where_that_is_safe(api, days, condition, rows, files):
    reply = ok(api.query(f"SELECT m FROM {days} WHERE {condition}"))
    assert (len(reply.json()), int(reply.headers["X-P-Files-Read"])) == (rows, files)


@pytest.mark.parametrize("harm", ["delete", "overwrite"])
def test_a_lost_index_costs_only_speed(server, api, stream, harm):
    api.ingest(stream, [{"m": "needle"}, {"m": "hay"}])
    api.compact(stream)
    [index] = (server.data / stream).rglob("*.words")
    index.unlink() if harm == "delete" else index.write_bytes(bytes(index.stat().st_size))
    assert api.column(f"SELECT m FROM {stream} WHERE search('needle')") == ["needle"]


@pytest.mark.parametrize("limit", [word_index.MAX_ENTRIES, 40_000])
def test_a_word_is_never_missed_and_seldom_misplaced(monkeypatch, limit):
    monkeypatch.setattr(word_index, "MAX_ENTRIES", limit)
    chance, blocks = random.Random(1), 5
    ids = [f"{chance.getrandbits(96):x}" for _ in range(blocks * word_index.BLOCK_ROWS)]
    builder = word_index.Builder("t")
    builder.add(pa.table({"t": pa.array(range(len(ids)), pa.timestamp("ns")), "id": ids}))
    data, index = builder.finish()
    reader = word_index.Reader(index, lambda start, size: data[start : start + size])
    blocks_with = partial(reader.blocks_with, "id")

    wrong = 0
    for row in chance.sample(range(len(ids)), 2000):
        own = 1 << row // word_index.BLOCK_ROWS
        found = blocks_with(*words.required_by(ids[row].upper()))
        assert found & own
        wrong += (found & ~own & (1 << index.indexed_blocks) - 1).bit_count()
    assert index.indexed_blocks == min(blocks, limit // word_index.BLOCK_ROWS)
    assert wrong < 2000 * blocks / 150


def test_the_index_ignores_case_wherever_the_engine_does():
    classes = defaultdict(set)
    for letter in map(chr, range(sys.maxunicode + 1)):
        if letter.lower() != letter.upper():
            classes[letter.casefold()].add(letter)
            classes[letter.upper().casefold()].add(letter)
    pairs = [(a, b) for same in classes.values() for a in same for b in same if a < b]
    context = datafusion.SessionContext()
    context.from_pylist([{"a": a, "b": b} for a, b in pairs], "pairs")
    equal = context.sql("SELECT a, b FROM pairs WHERE a ~* b OR a ILIKE b").to_pylist()
    assert len(equal) > 1300
    for pair in equal:
        assert words.required_by(pair["a"] * 2) == words.required_by(pair["b"] * 2), pair
