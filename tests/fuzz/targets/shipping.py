"""A file's bytes through the shipper's formats, and its parcels through the server's reader."""

import json
from contextlib import suppress
from functools import partial

import msgspec
import pyarrow as pa

from common.catalog.schema import SERVER_COLUMNS, StreamConfig
from common.errors import ServiceError
from common.events.fitting import fit
from common.events.parcel import DOCUMENT
from ingestor.decoding.exact import read_exactly
from ingestor.protocols.parcels import reading
from skidway.shipping.formats.detecting.files import detect
from skidway.shipping.formats.encoding import encode, whole_events
from skidway.shipping.formats.layout import HEAD_BYTES, Origin
from skidway.shipping.formats.options import FormatError, ParseOptions
from skidway.shipping.formats.preview import preview
from skidway.shipping.formats.scanning.lines import Lines
from skidway.shipping.formats.syntaxes import pattern
from skidway.shipping.formats.values.times import Calendar, read_times
from tests.fuzz.engine import Target
from tests.fuzz.mutation import encoded, mutate, on_text, vary_json
from tests.support.formats import requests
from tests.support.protocols import NANOS

MARK = "Ж".encode()  # No syntax has a use for it, so each one that goes in must come out.
AT = "2026-03-04T10:00:00.123Z"
FILES = {
    "syslog": encoded(
        "Mar  4 10:00:00 boxЖ sshd[12]: Ж failed\nMar  4 10:00:01 box kernel: [1.5] ERROR Ж\n",
        f'<34>1 {AT} box appЖ 7 ID47 [a b="Ж\\]"] Ж\n<13>1 - - - pЖ - -\n<1>{AT} box a: Ж\n',
    ),
    "access": encoded(
        '1.2.3.4 - Ж [04/Mar/2026:10:00:00 +0100] "GET /Ж HTTP/1.1" 200 5 "-" "a \\"Ж\\"" Ж\n'
        'hostЖ:80 ::1 Ж - [04/Mar/2026:10:00:01 +0000] "Ж" 400 -\n'
    ),
    "logfmt": encoded(f'ts={AT} level=warn msg="Ж \\"a\\"" n=01 flag f=1.5 n=Ж\nЖ=1 e= t=true\n'),
    "csv": encoded(
        f'time,message,n\n{AT},"Ж, ""a""\nЖ",1\n{AT},Ж,2\n',
        'Report\r\n\r\ndate;time;price;note\r\n24.03.2026;10:00;1,5;Ж\r\n25.03.2026;11:00;2;"Ж"\r\n',
    ),
    "cri": encoded(
        f"{AT} stdout P Ж a\n{AT} stderr F ERROR Ж\n{AT} stdout F Ж\n{AT} stdout F {{}}\n"
    ),
    "docker": encoded(
        f'{{"log":"Ж a","stream":"stdout","time":"{AT}"}}\n'
        f'{{"log":"{{\\"Ж\\":1}}\\n","stream":"stderr","time":"{AT}","attrs":{{"a":"Ж"}}}}\n'
    ),
    "json": encoded(
        f'{{"time":"{AT}","level":"WARN","o":{{"Ж":[1]}},"file":"Ж"}}\n{{\n  "timestamp": "Ж"\n}}\n'
    ),
    "text": encoded(
        "2026-03-04 10:00:00,250 ERROR Ж\njava.io.IOException: Ж\n\tat a.B(B.java:1)\n"
        'Traceback (most recent call last):\n  File "Ж", line 1\nValueError: Ж\n',
        "I0304 10:00:00.5 1 a.go:1] Ж\n\x1b[31m[24/03/2026 1:00:00 PM] warn: Ж\x1b[0m\npanic: Ж\n",
    ),
}
WORDS = [MARK] * 6 + rb'" "" \ \" [ ] { } < > = , ; : - p_offset p_time message'.split()
WORDS += encoded(
    *("\n", "\r\n", "\t", "\ufeff"),
    *(" ", AT, " stdout F ", "\n\tat ", "timestamp", "level", "+14:00", "Feb 29 "),
)
SAMPLE = Lines.split(f"{AT}\n24/Mar/26 1:02:03 PM\n1800000000.5\nI0229 23:59:60\n".encode())


def owed(layout, data):
    """The marks that must arrive. Of Docker's wrapping, only an event's first is kept."""
    lines = data[layout.header_bytes :].split(b"\n")
    for at, line in enumerate(lines if layout.container == "docker" else ()):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            lines[at] = json.loads(line)["log"].encode()
    return b"\n".join(lines).count(MARK)


def shipped(data, path, options):
    """The server takes every parcel, no mark is lost, and a growing file has the same events."""
    layout = detect(data[:HEAD_BYTES], path, NANOS, options)
    origin = partial(Origin, path, "box", modified=NANOS)
    try:
        sent = encode(layout, data, origin(0))
        whole = preview(sent)
        cut = whole_events(layout, data[: len(data) * 2 // 3])
        parts = [encode(layout, data[:cut], origin(0)), encode(layout, data[cut:], origin(cut))]
    except (ServiceError, FormatError) as error:
        raise AssertionError("a file that was taken must be stored") from error
    assert sum(part.events for part in parts) == whole.count(b"\n")
    if MARK.decode() not in "".join(layout.columns):  # A header may be repeated, and is dropped.
        # In an object, a key that has no value is not stored.
        kept = sent.body if DOCUMENT.encode() in sent.body else whole
        assert kept.count(MARK) >= owed(layout, data)
    return whole


def file_target(seeds, path="app.log", vary=None, **options):
    check = partial(shipped, path=path, options=ParseOptions(timezone="Europe/Paris", **options))
    return Target(check, seeds, WORDS, vary, (FormatError,), quick=60, largest=30_000)


def parcels(data):
    """A parcel that is taken gives valid columns, and as many events as it says."""
    for config in (StreamConfig(), StreamConfig(time_partition="timestamp")):
        found = reading.read(data, config, (), read_exactly)
        for column in fit(found, SERVER_COLUMNS, StreamConfig(), 1000, 0).columns.values():
            column.validate(full=True)
            assert len(column) == found.count
    assert len(reading.as_batch(data, config, ()).lines) == found.count
    return True


def vary_parcel(random, data):
    """Rename a column, or change what it holds but not its length."""
    try:
        sent = msgspec.msgpack.decode(data)
        name = random.choice(list(sent["columns"]))
        packed = sent["columns"].pop(name)
        size = len(packed["values"])
        if random.random() < 0.5:
            names = "p_document p_time p_level p_tags p_tags_raw timestamp level file offset o ts"
            name, packed["holds"] = random.choice(names.split()), random.choice(HOLDS)
        else:
            packed["values"] = mutate(random, packed["values"], WORDS, [data])[:size].ljust(size)
    except (ValueError, LookupError, TypeError, AttributeError):
        return data
    sent["columns"][name] = packed
    return msgspec.msgpack.encode(sent)


def patterns(text):
    return pattern.groups(text, pa.array(["a 1", ""]))[1]


def time_formats(text):
    times = read_times(SAMPLE, SAMPLE.starts, text, Calendar("Europe/Paris", NANOS // 10**9))
    assert (times.ends <= SAMPLE.ends)[times.ok].all() or "\n" in text
    return True


HOLDS = ("text", "text", "numerals", "integers")
EVERY_FILE = [data for seeds in FILES.values() for data in seeds]
PATTERN = r"^(?P<time>\S+ \S+) (?P<level>[A-Z]+) (?P<n>\S*)"
TARGETS = {
    f"ship-{name}": file_target(
        seeds, vary=vary_json if name in ("json", "docker") else None, format=name
    )
    for name, seeds in FILES.items()
} | {
    "ship-detection": file_target(EVERY_FILE),
    "ship-pattern": file_target(FILES["text"], pattern=PATTERN),
    "patterns": Target(
        on_text(patterns),
        encoded(PATTERN, r"(a|\()[]([:alpha:]\]] (?<n>\d+)"),
        rb"( ) [ ] \ \\ [:a:] (?P<a> (?<b> (?: * ?".split(),
        refusals=(FormatError,),
        largest=4000,
    ),
    "time-formats": Target(
        on_text(time_formats),
        encoded("%FT%T.%f%z", "%d/%b/%y %I:%M:%S %p", "%s", "%L%m%d %H:%M:%S"),
        [b" ", *(b"%%%c" % letter for letter in b"YymdHMSfbapzZsL%")],
        refusals=(FormatError,),
        largest=4000,
    ),
    "parcels": Target(
        parcels,
        [next(requests(data)).body for data in EVERY_FILE],
        vary=vary_parcel,
        quick=200,
    ),
}
