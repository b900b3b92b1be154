"""Times, levels and stack traces."""

from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skidway.shipping.formats.options import FormatError
from tests.support.formats import MODIFIED, column, events, requests

TIMES = [
    ("2026-03-14 10:00:00,250 INFO a", "10:00:00.25"),
    ("[2026-03-14T15:30:00.123456789+05:30] a", "10:00:00.123456789"),
    ("2026-03-14 02:00:00 -0800 a", "10:00:00"),
    ("2026-03-14 10:00:00 -12 degrees", "10:00:00"),
    ("2026/03/14 10:00:00 [error] 7#7: a", "10:00:00"),
    ("[Sat Mar 14 10:00:00.5 2026] [core:error] a", "10:00:00.5"),
    ("Sat Mar 14 10:00:00 UTC 2026 a", "10:00:00"),
    ("Mar 14, 2026 1:00:00 PM a.B c", "13:00:00"),
    ("3/14/2026 12:05 AM a", "00:05:00"),
    ("Mar 14, 2026 1:00:00\u202fPM a.B c", "13:00:00"),
    ("3/14/2026 1:05 p.m. a", "13:05:00"),
    ("2026-03-14 13:00:00.5 +03 [41] LOG: a", "10:00:00.5"),
    ("14.03.2026 10:00:00 a", "10:00:00"),
    ("14-Mar-2026 10:00:00.001 INFO a", "10:00:00.001"),
    ("1:M 14 Mar 2026 10:00:00.1 * a", "10:00:00.1"),
    ("E0314 10:00:00.000001  1 a.go:1] a", "10:00:00.000001"),
    ("Start-Date: 2026-03-14  10:00:00", "10:00:00"),
    ("\x1b[2m2026-03-14 10:00:00\x1b[0m a", "10:00:00"),
    ("1773482400.5 a", "10:00:00.5"),
    ('{"ts":1773482400500}', "10:00:00.5"),
    ('{"time":0.2,"asctime":"2026-03-14 10:00:00,250"}', "10:00:00.25"),
    ('{"time":"14/Mar/2026:11:00:00 +0100"}', "10:00:00"),
    ('{"time":"2026-03-14 01:00:00 PM"}', "13:00:00"),
    ('{"time":"2026-3-14 10:00 CET"}', "10:00:00"),
    ('{"time":"2026-03-14T11:00:00+01:00[Europe/Paris]"}', "10:00:00"),
    ('ts="2026-03-14 11:00:00.5 +0100 CET m=+0.01" a=1', "10:00:00.5"),
    ("time,n\n2026-03-14 12:00:00 +02,1", "10:00:00"),
    ("time,n\n46095.5,1", "12:00:00"),
    ("time,n\n46095.41667,1", "10:00:00"),
    ("time,n\n46095.4166695602,1", "10:00:00.25"),
    ("Date;n\n46095,5;1", "12:00:00"),
    ("date,n\n46095,1", "00:00:00"),
    ("date,time\n46095,0.25", "06:00:00"),
    ("date,time\n46095,10:00", "10:00:00"),
    ("time,at\n45000.5,2026-03-14 10:00", "10:00:00"),
    ('{"date":"2026-03-14","time":"10:00:00"}', "10:00:00"),
]


@pytest.mark.parametrize(("line", "clock"), TIMES)
def test_times(line, clock):
    assert column("timestamp", line) == [f"2026-03-14T{clock}Z"]
    # A format that is meant for some other file.
    assert column("timestamp", line, time_format="%d|%m|%Y") == [f"2026-03-14T{clock}Z"]


@pytest.mark.parametrize("line", ["2026-02-30 10:00:00 a", "2026-03-04 25:00:00 a", "46095.5 a"])
def test_a_line_with_no_time_takes_that_of_a_neighbour_or_the_file(line):
    assert column("timestamp", line) == [MODIFIED]
    text = f"{line}\n2026-03-04 10:00:00\n{line}\n2026-03-04 11:00:00\n"
    assert [time[11:13] for time in column("timestamp", text)] == ["10", "10", "10", "11"]


@pytest.mark.parametrize("text", ["time,n\n250.5,1", "took,n\n46095.5,1", '{"time":46095.5}'])
def test_a_number_is_a_serial_date_only_in_a_table_that_calls_it_a_time(text):
    assert column("timestamp", text) == [MODIFIED]


def test_serial_dates_under_any_name_are_on_the_local_clock():
    options = {"time_format": "%J", "timezone": "Europe/Paris"}
    assert column("timestamp", "when,n\n46095.5,1", **options) == ["2026-03-14T11:00:00Z"]


@pytest.mark.parametrize("line", ["{} a", '{{"time":"{}"}}', 'ts="{}" a=1', "time,n\n{},1"])
def test_flags_settle_what_is_ambiguous(line):
    with pytest.raises(FormatError, match=r"01/02/2026.* --time-format '%d/%m/%Y %H:%M:%S' or"):
        events(line.format("01/02/2026 10:00:00"))
    options = {"time_format": "%d/%m/%Y %T", "timezone": "Asia/Kolkata"}
    for written, time_format in ("01/02/2026", options["time_format"]), ("2026-02-01", None):
        options["time_format"] = time_format
        found = column("timestamp", line.format(f"{written} 10:00:00"), **options)
        assert found == ["2026-02-01T04:30:00Z"]


def test_the_zone_is_this_machines_by_default(monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "America/New_York")
    text = "2026-03-04 10:00:00 a\n2026-03-09 10:00:00 a\n2026-03-09 10:00:00Z a\n"
    assert [time[11:13] for time in column("timestamp", text, timezone=None)] == ["15", "14", "10"]


@pytest.mark.parametrize(
    ("options", "first"), [({"modified": "2026-01-01T00:00:01Z"}, 2025), ({"year": 2019}, 2019)]
)
def test_years_run_across_new_year(options, first):
    text = "Dec 31 23:59:59 web a: b\nJan  1 00:00:00 web a: b\n"
    expected = [f"{first}-12-31T23:59:59Z", f"{first + 1}-01-01T00:00:00Z"]
    assert column("timestamp", text, **options) == expected
    assert column("timestamp", text, step=5, **options) == expected


@settings(max_examples=30)
@given(
    st.lists(st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)), min_size=1),  # noqa: DTZ001
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%A %d %B %Y %I:%M:%S %p", "%y%m%d%H%M%S"]),
    st.sampled_from(["UTC", "Europe/Paris", "Australia/Lord_Howe"]),
)
def test_times_agree_with_strptime(moments, time_format, zone):
    lines = [moment.strftime(time_format) for moment in moments]
    found = column("timestamp", "\n".join(lines), time_format=time_format, timezone=zone)
    assert list(map(datetime.fromisoformat, found)) == [
        datetime.strptime(line, time_format).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
        for line in lines
    ]


def test_levels():
    cases = {
        "2026-03-04 10:00:00 [main] WARNING a.B - ERROR count is 0": "warn",
        "2026-03-04 10:00:00 [crit] 7#7: a": "fatal",
        "2026-03-04 10:00:00 [core:notice] a": "info",
        "2026-03-04 10:00:00 production.ERROR: a": "error",
        "2026-03-04 10:00:00 Error: no file": "error",
        "2026-03-04 10:00:00 x level=debug": "debug",
        "2026-03-04 10:00:00 \x1b[33mWARN\x1b[0m a": "warn",
        "INFO:root:hello": "info",
        "2026-03-04 10:00:00 no error was found": None,
        "2026-03-04 10:00:00 an error": None,
        "2026-03-04 10:00:00 set ERROR_LIMIT and /INFO/": None,
        "Information is power": None,
    }
    assert column("level", "\n".join(cases)) == list(cases.values())


JAVA = """java.lang.IllegalStateException: boom
\tat a.B.c(B.java:1)
Caused by: java.io.IOException: gone
\tat a.B.d(B.java:2)
\t... 3 more"""
PYTHON = """Traceback (most recent call last):
  File "a.py", line 1, in <module>
    f()
    ^^^
KeyError: 'a'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "a.py", line 3, in <module>
app.Stop"""
GO = """panic: runtime error: index out of range [1]
[signal SIGSEGV: segmentation violation]

goroutine 1 [running]:
main.(*T).f(0x1, {0x2, 0x3})
\t/app/main.go:8 +0x1d
created by main.main in goroutine 1
\t/app/main.go:4 +0x2
exit status 2"""


@pytest.mark.parametrize("step", [None, 9])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("time", ["", "2026-03-04 10:00:00 "])
def test_a_stack_trace_is_one_event(time, newline, step):
    expected = [
        f"{time}ERROR failed\n{JAVA}",
        f"{time}ERROR failed\n{PYTHON}",
        "stray line",
        f"{time}INFO done",
        PYTHON,
        GO,
        f"{time}INFO again",
    ]
    text = "\n".join(expected).replace("\n", newline)
    assert column("message", text, step=step) == expected


def test_a_crash_among_json_lines():
    found = events(f'{{"n":1}}\n{GO}\n{{"n":2}}\n')
    assert [event.get("n") or event["message"] for event in found] == [1, GO, 2]
    assert found[1]["level"] == "fatal"


def test_large_chunks_are_cut_between_events():
    event = f"2026-03-04 10:00:00 ERROR failed\n{PYTHON}"
    assert column("message", f"{event}\n" * 1000, step=50_021) == [event] * 1000


PIECES = [
    *("\n", "\n", "\r\n", " ", "\t", '"', "\\", ",", ";", "{", "}", "[", "]", "=", "-", "a", "7"),
    *("<13>", "1 ", "2026-03-04T10:00:00Z", "Mar  4 10:00:00 ", " stdout P ", " stderr F ", "é"),
    *('a - - [04/Mar/2026:10:00:00 +0000] "', '" 200 1', '{"a":1}', "\tat b", "ERROR", "\ufeff"),
]
FORMATS = [None, "json", "logfmt", "access", "syslog", "docker", "cri", "csv", "text"]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*map(str.encode, PIECES), b"\xff", b"\xc3"]), max_size=30),
    st.sampled_from(FORMATS),
)
def test_any_bytes_give_the_same_events_however_they_arrive(pieces, name):
    data = b"".join(pieces)
    with suppress(FormatError):
        whole, in_steps = events(data, format=name), events(data, format=name, step=11)
        assert list(requests(data, format=name)) == list(requests(data, format=name))
        for event in whole + in_steps:  # A line with no time looks to others of its request.
            del event["timestamp"]
        assert whole == in_steps
