"""Retention by age and by size."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw
from msgspec.structs import replace

from common.catalog.files import DataFile, Totals, total
from common.catalog.head import Day, Retention, new_head
from common.clock import DAY, HOUR, date_of
from common.settings import GIB
from querier.retention import rules
from tests.support.api import eventually, ok, refused
from tests.support.deployments import Standalone, running
from tests.support.lifecycle import BRISK, TIMED, days_ago, figures, metric, numbers, retain


@pytest.fixture(scope="module")
def brisk(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("brisk"), **BRISK)) as server:
        yield server


def test_parseables_body_comes_back_as_it_was_sent(api, stream):
    path = f"/logstream/{stream}/retention"
    refused(retain(api, stream, duration="30d"), 404)
    ok(api.create(stream))
    assert api.get(path) == []
    body = [{"description": "a month", "action": "delete", "duration": "30d"}]
    ok(api.http.put(path, json=body))
    assert api.get(path) == body
    ok(retain(api, stream, maxSize="1.5 GiB"))
    assert api.get(path) == [{"description": "test", "action": "delete", "maxSize": 3 * 2**29}]
    ok(api.http.put(path, json=api.get(path)))
    ok(api.http.put(path, json=[]))
    assert api.get(path) == []


@pytest.mark.parametrize(
    ("rule", "phrase"),
    [
        ({"duration": "0d"}, "duration"),
        ({"duration": "36501d"}, "duration"),
        ({"duration": "12h"}, "whole days"),
        ({"duration": 30}, "duration"),
        ({"duration": "9d", "action": "archive"}, "action"),
        ({"duration": "9d", "maxsize": "1GB"}, "maxsize"),
        ({"maxSize": 20}, "maxSize"),
        ({"maxSize": "5 Gb"}, "maxSize"),
        ({"maxSize": "9999 PiB"}, "maxSize"),
        ({}, "a duration, a maxSize or both"),
    ],
)
def test_a_bad_rule_changes_nothing(api, stream, rule, phrase):
    ok(api.create(stream))
    ok(retain(api, stream, duration="36500d"))
    refused(retain(api, stream, **rule), 400, phrase)
    [task] = api.get(f"/logstream/{stream}/retention")
    assert task["duration"] == "36500d"
    refused(api.http.put(f"/logstream/{stream}/retention", json=[task, task]), 400, "one task")


def test_old_days_leave_the_answers_the_figures_and_the_bucket(brisk, stream):
    api = brisk.api
    ok(api.create(stream, TIMED))
    api.ingest(stream, [{"t": days_ago(n), "n": n} for n in (0, 2, 5, 400)])
    api.compact(stream)
    stored = api.get(f"/logstream/{stream}/stats")["storage"]["size"]
    ok(retain(api, stream, duration="3d"))
    eventually(lambda: numbers(api, stream) == [0, 2])
    assert figures(api, stream) == (2, 2, 4)
    storage = api.get(f"/logstream/{stream}/stats")["storage"]
    assert storage["lifetime_size"] == stored != storage["size"]

    api.ingest(stream, {"t": days_ago(9), "n": 9})  # A late row goes as well.
    api.flush(stream)
    eventually(lambda: metric(api, "parseable_events_deleted", stream) == 3)
    assert metric(api, "parseable_events_ingested", stream) == 2
    assert metric(api, "parseable_lifetime_events_ingested", stream) == 5
    eventually(lambda: len(brisk.files(stream)) == 2)
    eventually(lambda: len(list((brisk.data / stream).glob("date=*"))) == 2)
    assert numbers(api, stream) == [0, 2]


def test_a_stream_over_its_size_loses_its_oldest_files(brisk, stream):
    api, chance = brisk.api, random.Random(1)
    ok(api.create(stream, TIMED))
    rows = [{"t": days_ago(n), "n": n, "m": chance.randbytes(100_000).hex()} for n in range(6)]
    api.ingest(stream, rows)
    api.compact(stream)
    stored = int(api.get(f"/logstream/{stream}/stats")["storage"]["size"].split()[0])
    ok(retain(api, stream, maxSize=stored * 5 // 12))
    eventually(lambda: numbers(api, stream) == [0, 1, 2])


def expired(name, retention, files, now):
    by_date = {}
    for file in files:
        by_date.setdefault(date_of(file.first), []).append(file)
    days = {
        date: Day("", len(listed), total(f.totals for f in listed), 0, 0, True)
        for date, listed in by_date.items()
    }
    head = replace(new_head(name, 0), days=days, retention=retention)
    return list(rules.expired(head, now, by_date.__getitem__))


def described(time, size):
    return DataFile(f"{time}", "writer", Totals(1, 1, size), time, time, Raw(b"{}"))


@given(
    st.dictionaries(st.integers(0, 240), st.integers(1, 50)),
    st.none() | st.integers(1, 10),
    st.none() | st.integers(1, 300),
    st.integers(0, 300),
)
def test_a_rule_takes_all_that_it_must_and_no_more(sizes, days, max_bytes, hour):
    files = [described(at * HOUR, size) for at, size in sizes.items()]
    gone = expired("app", Retention("", days, max_bytes), files, hour * HOUR)

    def is_old(file):
        return days and file.last // DAY < hour * HOUR // DAY - days

    def is_spare(file):
        newer = sum(f.totals.stored_bytes for f in files if f.last > file.last)
        return max_bytes and newer >= max_bytes

    assert {f.key for f in gone} == {f.key for f in files if is_old(f) or is_spare(f)}


def test_refused_records_have_a_retention_from_the_start():
    files = [described(day * DAY, GIB // 2) for day in (1, 2, 3)]
    assert expired("prejected", None, files, 3 * DAY) == files[:1]
    assert expired("prejected", None, files[1:], 10 * DAY - 1) == []
    assert expired("prejected", None, files[1:], 10 * DAY) == files[1:2]
    assert expired("app", None, files, 99 * DAY) == []


def test_old_refused_records_leave_the_bucket(start_server, tmp_path):
    """The first run's clock is eight days slow."""
    slow = "import time\ntime.time_ns = lambda now=time.time_ns: now() - 8 * 86400 * 10**9\n"
    (tmp_path / "sitecustomize.py").write_text(slow)
    server = start_server(PYTHONPATH=str(tmp_path))
    assert server.api.post("app", "{old").status_code == 400
    server.stop()
    [old] = server.files("prejected")

    server.env = {k: v for k, v in server.env.items() if k != "PYTHONPATH"} | BRISK
    server.start()
    assert server.api.post("app", "{new").status_code == 400
    server.api.flush("prejected")
    eventually(lambda: old not in server.files("prejected"))
    assert server.api.column("SELECT record FROM prejected") == ["{new"]
