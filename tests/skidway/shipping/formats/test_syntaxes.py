"""What each format makes of its lines."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skidway.shipping.formats.options import FormatError
from tests.support.formats import MODIFIED, column, events, parsed

AT = "2026-03-04T10:00:00Z"


def test_access_logs():
    assert parsed(
        '10.0.0.1 - ann [04/Mar/2026:11:00:00 +0100] "GET /a?b=1 HTTP/1.1" 200 512 '
        '"-" "curl \\"8\\" \\\\"\n'
        'shop:443 ::1 - - [04/Mar/2026:10:00:00 +0000] "\\x16\\x03" 400 - "http://r/" "" 0.25 "x"\n'
        '10.0.0.2 id - [04/Mar/2026:10:00:00 +0000] "POST / HTTP/2.0" 304 0\n'
        '10.0.0.3 - - [04/Mar/2026:10:00:00 +0000] "GET /cut\n'
    ) == [
        {"timestamp": AT, "remote_addr": "10.0.0.1", "remote_user": "ann", "method": "GET"}
        | {"path": "/a?b=1", "protocol": "HTTP/1.1", "status": 200, "bytes": 512}
        | {"user_agent": 'curl \\"8\\" \\\\'},
        {"timestamp": AT, "vhost": "shop:443", "remote_addr": "::1", "request": "\\x16\\x03"}
        | {"status": 400, "referer": "http://r/", "user_agent": "", "extra": '0.25 "x"'},
        {"timestamp": AT, "remote_addr": "10.0.0.2", "ident": "id", "method": "POST", "path": "/"}
        | {"protocol": "HTTP/2.0", "status": 304, "bytes": 0},
        {"timestamp": AT, "message": '10.0.0.3 - - [04/Mar/2026:10:00:00 +0000] "GET /cut'},
    ]


def test_syslog():
    assert parsed(
        "Mar  4 10:00:00 web sshd[41]: error: no key\n"
        "2026-03-04T11:00:00+01:00 web kernel: [1.5] up\n"
        "Mar  4 10:00:00 web -- MARK --\n"
        "<11>Mar  4 10:00:00 cron: late\n"
        '<165>1 2026-03-04T10:00:00Z web app 7 ID4 [a b="c\\] d"][e] \ufeffhello you\n'
        "<14>1 - - app main - -\n"
        "<999>Mar  4 10:00:00 web a: b\n"
    ) == [
        {"timestamp": AT, "hostname": "web", "app": "sshd", "pid": 41, "level": "error"}
        | {"message": "error: no key"},
        {"timestamp": AT, "hostname": "web", "app": "kernel", "message": "[1.5] up"},
        {"timestamp": AT, "hostname": "web", "message": "-- MARK --"},
        {"timestamp": AT, "app": "cron", "message": "late", "level": "error"}
        | {"facility": "user", "severity": "err"},
        {"timestamp": AT, "hostname": "web", "app": "app", "pid": 7, "msgid": "ID4"}
        | {"structured_data": '[a b="c\\] d"][e]', "message": "hello you", "level": "info"}
        | {"facility": "local4", "severity": "notice"},
        {"timestamp": AT, "app": "app", "procid": "main", "message": "", "level": "info"}
        | {"facility": "user", "severity": "info"},
        {"timestamp": AT, "message": "<999>Mar  4 10:00:00 web a: b"},
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"{AT} INFO main: started\n{AT} WARN pool[3]: full\n",
        f"{AT} server started: ok\n",
        "hello, world\nfoo, bar\n",
        "retry with a=1 b=2\n",
    ],
)
def test_text_that_only_resembles_a_format(text):
    assert column("message", text) == text.splitlines()


def test_logfmt():
    assert parsed(
        f'ts={AT} lvl=WRN msg="a \\"b\\"" n=7 zip=01234 cached t=1.5 n=8 e=\nno pairs'
    ) == [
        {"timestamp": AT, "level": "warn", "ts": AT, "lvl": "WRN", "msg": 'a "b"', "n": 7}
        | {"zip": "01234", "cached": True, "t": 1.5, "n_2": 8},
        {"timestamp": AT, "message": "no pairs"},
    ]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('"a=1 b\t"', "a=1 b\t"),
        (r'"\u00e9\n\\"', "é\n\\"),
        (r'"C:\dir \"x\""', r'C:\dir "x"'),
        ("C:\\", "C:\\"),
        ("x=y", "x=y"),
        ('"7"', "7"),
        ('""', ""),
        ("-7", -7),
        ("1-7", "1-7"),
        ("null", "null"),
        ("false", False),
    ],
)
def test_a_logfmt_value_and_its_neighbours(written, value):
    found = parsed(f'a={written}  b\\="c d"\nno pairs\nb\\=1\ta={written} \n')
    expected = [(value, "c d"), (None, None), (value, 1)]
    assert [(event.get("a"), event.get("b\\")) for event in found] == expected


def test_json_lines_keep_their_own_keys_and_their_bad_lines():
    bad = ['{"a":1,"a":2}', '{"a":}', '{"a":1}{"b":2}', '{"cut', "[1]"]
    own = {"file": "a.go", "host": {"name": "h"}, "offset": 5, "timestamp": 3, "level": 50}
    lines = [json.dumps(own), '{"p_tags":"x","level":"loud"} ', *bad]
    first, second, *rest = events("\n".join(lines), format="json")
    assert first == own | {"timestamp": MODIFIED, "timestamp_raw": 3} | {
        "level": "error",
        "level_raw": 50,
        "log_file": "app.log",
        "log_host": "box",
        "log_offset": 0,
    }
    assert (second["p_tags_raw"], second["level"], second["file"]) == ("x", "loud", "app.log")
    assert [event["message"] for event in rest] == bad


def test_an_object_on_several_lines():
    assert column("a", '{\n  "a": {\n    "b": 1\n  }\n}\n{"a": {"b": 2}}\n') == [{"b": 1}, {"b": 2}]


def test_bytes_as_they_come():
    data = b"\xef\xbb\xbfone\r\n\r\n \t\ncaf\xe9 \x00!\r\n\xef\xbb\xbflast"
    assert column("message", data) == ["one", "caf\ufffd \x00!", "last"]
    assert column("offset", data) == [0, 13, 22]


TABLE = [
    {"timestamp": AT, "level": "error", "Level": "ERROR", "zip": "01234", "took": 1.5}
    | {"note": 'a,"b"\nc;'},
    {"timestamp": AT, "level": "info", "Level": "info", "zip": "98765", "took": 2},
]


@pytest.mark.parametrize("path", ["a.csv", "<stdin>"])
@pytest.mark.parametrize(
    ("title", "gap", "end", "took"),
    [
        ("", ",", "\n", "1.5"),
        ("\ufeff", ";", "\r\n", "1,5"),
        ("Export of March\n\n", "\t", "\n", "1.5"),
        ("Export, March;;;;\n;;;;\n", ";", "\n;;;;\n", "1.5"),
    ],
)
def test_tables_as_people_save_them(path, title, gap, end, took):
    rows = [
        ["timestamp", "Level", "zip", "took", "note"],
        ["2026-03-04 10:00", "ERROR", "01234", took, '"a,""b""\nc;"'],
        ["2026-03-04 10:00", "info", "98765", "2", ""],
    ]
    text = title + "".join(gap.join(row) + end for row in rows)
    assert parsed(text, path=path) == parsed(text, path=path, step=7) == TABLE


@pytest.mark.parametrize(
    ("text", "values"),
    [
        pytest.param('a,b\n"1,234.5",1\n"2,000",1', [1234.5, 2000], id="commas for thousands"),
        pytest.param("a;b\n1.234,5;1\n2.000;1", [1234.5, 2000], id="points for thousands"),
        pytest.param("a;b\n1\u00a0234,5;1\n2;1", [1234.5, 2], id="spaces for thousands"),
        pytest.param("a,b\n1.200,1\n0.013,1", [1.2, 0.013], id="three decimals"),
        pytest.param("a;b\n1.200;1.5", [1.2], id="beside a decimal point"),
        pytest.param("a;b\n1.200;1,5", ["1.200"], id="beside a decimal comma"),
        pytest.param("a;b\n1.200;1", ["1.200"], id="between semicolons"),
        pytest.param("a;b\n1,200;1", ["1,200"], id="a comma that may be either"),
        pytest.param("a;b\n10.100.100.100;1,5", ["10.100.100.100"], id="an address"),
        pytest.param("a;b\n" + "1;1,5\n" * 600 + "1.200;1", [1] * 600 + [1200], id="a late point"),
    ],
)
def test_numbers_in_tables(text, values):
    assert column("a", text, path="a.csv") == values


CELLS = ["", "a", "b", "c", "é x", "NULL", '""', '" a"', '"a,;|""b"', "\\", "'", "7"]
ODD_CELLS = [" a", "a\u00a0", '"a" ', 'a"', '"a\r\nb"', "\ufeffa", "a\rb", "\0", "a,b"]


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(CELLS * 6 + ODD_CELLS), min_size=3, max_size=3), max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\n \n"]),
)
def test_an_odd_row_changes_nothing_in_the_rows_before_it(rows, gap, end):
    """Arrow reads a chunk of ordinary rows, and a padded cell hands it to the rules themselves."""
    start = [["a", "b", "c"], *[["x", "y", "z"]] * 9]
    text = "".join(gap.join(row) + end for row in start + rows)
    assert events(text, path="a.csv") == events(f"{text}x {gap}y{gap}z", path="a.csv")[:-1]


def test_a_bad_row_spoils_only_itself():
    text = 'date,time,n\n2026-03-04,10:00:00,1\nx,"open,2\na,b,c,d\nx,5" disk,3\ndate,time,n\n'
    assert parsed(text, path="a.csv") == [
        {"timestamp": AT, "date": "2026-03-04", "time": "10:00:00", "n": 1},
        {"timestamp": AT, "message": 'x,"open,2'},
        {"timestamp": AT, "message": "a,b,c,d"},
        {"timestamp": AT, "date": "x", "time": '5" disk', "n": 3},
    ]


def test_a_table_without_a_header_loses_no_row():
    assert column("column_2", f"{AT},a\n{AT},b\n", format="csv") == ["a", "b"]


def docker(log, stream="stdout"):
    return json.dumps({"log": log, "stream": stream, "time": AT}) + "\n"


def cri(log, stream="stdout"):
    return f"{AT} {stream} {'F' if log.endswith(chr(10)) else 'P'} {log.rstrip(chr(10))}\n"


@pytest.mark.parametrize("wrap", [docker, cri])
@pytest.mark.parametrize("step", [None, 10])
def test_container_logs(wrap, step):
    text = (
        wrap('{"level":"info",')
        + wrap("java.io.IOException: gone\n", "stderr")
        + wrap('"n":1}\n')
        + wrap("\tat a.B.c(B.java:1)\n", "stderr")
        + "torn\n"
        + wrap("\n")
        + wrap("no end")
    )
    path = "/var/log/pods/shop_cart-5d_0b5e6d52-1111-2222-3333-444455556666/app/0.log"
    names = {"namespace": "shop", "pod": "cart-5d", "container": "app"}
    one, trace, torn, last = events(text, path=path, step=step)
    assert one.items() >= (names | {"timestamp": AT, "n": 1, "stream": "stdout"}).items()
    assert trace["message"] == "java.io.IOException: gone\n\tat a.B.c(B.java:1)"
    assert (trace["stream"], torn["message"], last["message"]) == ("stderr", "torn", "no end")


def test_an_access_log_in_a_container():
    line = '::1 - - [04/Mar/2026:09:59:59 +0000] "GET / HTTP/1.1" 200 5\n'
    [event] = events(cri(line), path=f"/var/log/containers/web-1_shop_ng-inx-{'a' * 64}.log")
    assert event.items() >= {"status": 200, "timestamp": AT, "container": "ng-inx"}.items()


def test_a_pattern():
    pattern = r"^(?P<time>\S+) (a|[(b]) (?<level>\w+) (?P<ms>\d+) (?P<message>.*)"
    text = f"{AT} a SEVERE 12 broke\n\tat a.B.c(B.java:1)\nother\n"
    assert parsed(text, pattern=pattern) == [
        {"timestamp": AT, "time": AT, "level": "error", "level_raw": "SEVERE", "ms": 12}
        | {"message": "broke\n\tat a.B.c(B.java:1)"},
        {"timestamp": AT, "message": "other"},
    ]


@pytest.mark.parametrize(
    ("data", "options", "phrase"),
    [
        ("a,b\n1,2\n".encode("utf-16-le"), {"format": "csv"}, "UTF-16"),
        ('[\n {"a": 1}\n]', {}, "JSON array"),
        ("a\rb\rc\r", {}, "CR alone"),
        ("a", {"pattern": "(?P<a>"}, "--pattern"),
        ("a", {"pattern": "(a)"}, "different names"),
        ("a", {"pattern": "(?P<a>.)", "format": "csv"}, "does not go with"),
        ("a", {"timezone": "Mars/../Base"}, "--timezone"),
        ("a", {"time_format": "%d %m %Q"}, "'%Q'"),
        ("a", {"time_format": "%H:%M"}, "needs a day"),
        ("day 7 10:00:00", {"time_format": "%d/%m"}, "fits none"),
        ("a", {"year": 26}, "--year"),
    ],
)
def test_what_cannot_be_read_says_why(data, options, phrase):
    with pytest.raises(FormatError, match=phrase):
        events(data, **options)
