"""The short texts in a request: cursors, time ranges, retention and credentials."""

import asyncio
import re
from base64 import b64decode, b64encode, urlsafe_b64encode
from fractions import Fraction
from types import SimpleNamespace

import msgspec

from common.access.directory import Account, Directory, digest
from common.access.gate import Gate
from common.access.roster import Roster
from common.clock import EARLIEST, LATEST
from querier.explore.cursors import Cursor
from querier.query.time_range import TimeRange, duration
from querier.retention.rules import RetentionTask, as_tasks, from_tasks
from tests.fuzz.engine import Target
from tests.fuzz.mutation import encoded, on_text
from tests.fuzz.targets.events import TIMES
from tests.support.protocols import NANOS

PASSWORD, KEY, NODE = "s3cret", "k3y-of-the-shipper", "Node t0ken"


def cursors(data):
    cursor = Cursor.parse(urlsafe_b64encode(data).decode().rstrip("="))
    assert str(Cursor.parse(str(cursor))) == str(cursor)
    assert len(cursor.keys) == len(cursor.names)
    return True


def time_range(text):
    start, _, end = text.partition("|")
    span = TimeRange.parse(start, end or "now", NANOS)
    assert EARLIEST <= span.start <= span.end <= LATEST
    if (length := duration(start)) is not None:
        assert span == TimeRange(max(NANOS - length, EARLIEST), NANOS)
        assert duration(f"{start.strip()} 1ns") == length + 1
    return True


def retention(text):
    """A size is what its unit says, and the rule reads back as itself."""
    size, _, days = text.partition("|")
    rule = from_tasks([RetentionTask("", "delete", days or None, size)])
    number, letter, binary = re.fullmatch(r"([\d.]+) ?([KMGTP]?)(I?)B?", size.upper()).groups()
    unit = (1024 if binary else 1000) ** " KMGTP".index(letter or " ")
    assert abs(rule.max_bytes - Fraction(number) * unit) <= 1 + rule.max_bytes / 10**15
    assert rule.days == (int(days[:-1]) if days else None)
    assert from_tasks(as_tasks(rule)) == rule
    return True


def credentials(data):
    """Nobody gets in without the secret of the account that they get."""
    header = data.decode(errors="surrogateescape")  # As aiohttp does.
    key = Account("k", "key:shipper", "apikey", digest(KEY))
    root = Account("root", "admin", "native", digest(PASSWORD))
    replica = SimpleNamespace(roster=Roster(Directory(accounts={key.name: key}), root))
    caller = asyncio.run(Gate(replica, None, None, NODE, 0).by_header(header))
    secret = {"admin": PASSWORD, key.name: KEY}.get(caller.name)
    if secret is None:
        assert header == NODE
    else:
        assert secret in header or secret.encode() in b64decode(header.partition(" ")[2])
    return True


def vary_base64(random, data):
    pieces = encoded("admin", "key:shipper", ":", ":", " ", "é", PASSWORD, KEY, digest(KEY), "\0")
    plain = b"".join(random.choices([*pieces, b"\xff"], k=random.randint(1, 4)))
    return data.partition(b" ")[0] + b" " + b64encode(plain)


CURSORS = [Cursor(NANOS, ("t", "a", "b"), (NANOS, "é", 0.5), -5, 2), Cursor(0, ("t",), (1,))]
RANGES = encoded("10m", "1h 30min", "1.5d|now", "2026-03-04T10:00:00Z|2026-03-05", "300years")
SIZES = encoded("500 GiB|30d", "1.5TB", "1000", "1 kB|36500d", "1024PiB")
HEADERS = encoded(f"Bearer {KEY}", NODE, "ApiKey " + b64encode(f"id:{KEY}".encode()).decode())
HEADERS.append(b"Basic " + b64encode(f"admin:{PASSWORD}".encode()))
TARGETS = {
    "cursors": Target(cursors, list(map(msgspec.msgpack.encode, CURSORS)), quick=3000),
    "time-ranges": Target(
        on_text(time_range), RANGES, [*TIMES, *b"| now ns M w 1 .5 1s".split()], quick=2000
    ),
    "retention": Target(on_text(retention), SIZES, b"| d B KiB MB k i . 0 9".split(), quick=2000),
    "credentials": Target(credentials, HEADERS, b"Basic bearer = .".split(), vary_base64),
}
