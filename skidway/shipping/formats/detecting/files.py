"""Work out from a file's start how it is written."""

import re
from collections.abc import Mapping
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tzlocal
from msgspec.structs import replace

from common.events import levels
from common.events.parcel import DOCUMENT, TIME, TIME_KEYS
from skidway.shipping.formats.detecting import dating
from skidway.shipping.formats.detecting.headers import Header, find_header
from skidway.shipping.formats.encoding import calendar_of, tabulate
from skidway.shipping.formats.events import PARSERS
from skidway.shipping.formats.layout import HEAD_BYTES, Layout, Syntax
from skidway.shipping.formats.options import FormatError, ParseOptions
from skidway.shipping.formats.scanning.lines import BOM, Lines, mask
from skidway.shipping.formats.syntaxes import containers, pattern, text
from skidway.shipping.formats.values import fields, numbers
from skidway.shipping.formats.values.times import Calendar, tokens
from skidway.shipping.formats.values.zones import zone_named

MAX_TIME_CANDIDATES = 100

_TABLE_NAME = re.compile(r"\.[ct]sv(\.\w{1,4})*$", re.IGNORECASE)
_JSON_ARRAY = re.compile(rb'\s*\[\s*\{\s*"')


def check(options: ParseOptions) -> None:
    """Raise FormatError if the options could suit no file."""
    if options.pattern is not None:
        if options.format not in (None, "docker", "cri"):
            raise FormatError(f"--pattern does not go with --format {options.format}")
        pattern.groups(options.pattern, pa.array([""]))
    if options.time_format is not None:
        tokens(options.time_format)
    if options.year is not None and not 1970 <= options.year <= 2200:
        raise FormatError("--year must be from 1970 to 2200")
    _zone(options)


def detect(head: bytes, path: str, modified: int, options: ParseOptions) -> Layout:
    """`modified` is in nanoseconds. Raises FormatError, whose message does not name the file."""
    check(options)
    _check_has_lines(head, options)
    if len(head) >= HEAD_BYTES or (not head.endswith(b"\n") and head.count(b"\n") > 1):
        head = head[: head.rfind(b"\n") + 1] or head
    layout = Layout(
        "text",
        _zone(options),
        objects=options.format in (None, "json", "docker", "cri"),
        time_format=options.time_format,
        year_ends=options.year and dating.end_of_year(options.year, None),
        pattern=options.pattern,
    )
    layout = _detect(layout, head, path, options, calendar_of(layout, modified))
    if options.year and (events := tabulate(layout, head, 0, modified)):
        dated = events[TIME].drop_null() if TIME in events.column_names else []
        first = dated[0].as_py() if len(dated) else None
        layout = replace(layout, year_ends=dating.end_of_year(options.year, first))
    return layout


def _detect(
    layout: Layout, head: bytes, path: str, options: ParseOptions, calendar: Calendar
) -> Layout:
    named, lines = options.format, Lines.split(head)
    is_free = named is None and not options.pattern
    for container in ("docker", "cri"):
        if named == container or (named is None and _is_wrapped(container, lines, calendar)):
            layout, named = replace(layout, container=container), None
            found = [stream.lines for stream in containers.streams(layout, lines, calendar)]
            lines = max(found, key=len, default=lines)
            break
    is_table = named == "csv" or (is_free and not layout.container and _TABLE_NAME.search(path))
    syntax = named or ("pattern" if options.pattern else _syntax(layout, lines, calendar))
    if is_table or (is_free and syntax == "text" and not layout.container):
        header = find_header(head)
        if header and (is_table or header.is_evident):
            return _table(layout, header, calendar)
        if named == "csv":
            raise FormatError("it has no header among its first lines, as --format csv needs")
    assert syntax not in ("docker", "cri")
    layout = replace(layout, syntax=syntax)
    if not len(lines) or syntax in ("access", "syslog"):
        return layout
    if syntax == "text":
        return dating.in_text(layout, text.uncoloured(lines), calendar)
    if options.pattern:
        sample = pattern.groups(options.pattern, lines.whole())[1]
        return dating.in_fields(replace(layout, numeric=numbers.plain(sample)), sample, calendar)
    return _objects(layout, lines, calendar)


def _zone(options: ParseOptions) -> str:
    try:
        name = options.timezone or tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError, OSError) as error:
        raise FormatError("this machine's time zone has no name; give --timezone") from error
    offset = zone_named(name).utcoffset(None)
    return "UTC" if offset is not None and not offset else name


def _check_has_lines(head: bytes, options: ParseOptions) -> None:
    start = head[:512]
    if len(start) > 8 and any(set(start[at::2]) == {0} != set(start) for at in (0, 1)):
        raise FormatError("it is UTF-16; convert it first, as with iconv -f UTF-16 -t UTF-8")
    if options.format or options.pattern:
        return
    if b"\n" not in head and head.count(b"\r") > 1:
        raise FormatError("its lines end in CR alone; convert it first, as with tr '\\r' '\\n'")
    if _JSON_ARRAY.match(head.removeprefix(BOM)):
        raise FormatError("it is a JSON array; make lines of it first, as with jq -c '.[]'")


def _is_wrapped(container: str, lines: Lines, calendar: Calendar) -> bool:
    if b"stdout" not in lines.raw and b"stderr" not in lines.raw:
        return False
    members = containers.unwrap(container, lines, calendar).streams.values()
    return 2 * sum(int(each.sum()) for each in members) >= len(lines)


def _syntax(layout: Layout, lines: Lines, calendar: Calendar) -> Syntax:
    """The one that reads half the lines, leaving aside the indented ones."""
    lines = lines.take(np.flatnonzero(lines.at(lines.starts) > ord(" ")))
    if not len(lines):
        return "text"
    if 2 * mask(pc.match_substring_regex(lines.whole(), r'^\{\s*("|$)')).sum() >= len(lines):
        return "json"
    for syntax in ("access", "syslog", "logfmt"):
        parsed = PARSERS[syntax](layout, lines, calendar)
        if syntax == "syslog" and not _is_syslog(lines, parsed.columns):
            continue
        if syntax == "logfmt":
            parsed.ok &= pc.count_substring(lines.whole(), "=").to_numpy() > 1
        if 2 * parsed.ok.sum() >= len(lines):
            return syntax
    return "text"


def _is_syslog(lines: Lines, columns: Mapping[str, pa.Array]) -> bool:
    """Many a line of text also has a time, a word, and a word with a colon."""
    if "severity" in columns:
        return True
    hosts, apps = columns["hostname"].drop_null(), columns["app"].drop_null()
    is_host = pc.match_substring_regex(hosts, r"^[\w.:-]+$")
    if not pc.all(pc.and_(is_host, levels.normalise(hosts).is_null())).as_py():
        return False
    is_bsd = mask(pc.match_substring_regex(lines.whole(), "^[A-Z]")).any()
    has_pid = columns["pid"].null_count < len(lines) or "kernel" in apps.to_pylist()
    return 2 * len(apps) >= len(lines) and bool(is_bsd or has_pid)


def _objects(layout: Layout, lines: Lines, calendar: Calendar) -> Layout:
    texts = lines.whole()
    if layout.syntax == "logfmt":
        texts = PARSERS["logfmt"](layout, lines, calendar).columns[DOCUMENT]
    events = fields.objects(texts)
    keys = dict.fromkeys(key for event in events for key in event if key.lower() in TIME_KEYS)
    if layout.time_format:  # It may fit any key.
        keys |= dict.fromkeys(islice(next(filter(None, events), {}), MAX_TIME_CANDIDATES))
    return dating.in_objects(layout, fields.members(events, tuple(keys)), calendar)


def _table(layout: Layout, header: Header, calendar: Calendar) -> Layout:
    layout = replace(
        layout,
        syntax="csv",
        delimiter=header.delimiter,
        header_bytes=header.size,
        columns=tuple(header.fields),
    )
    layout = numbers.in_table(layout, header.fields)
    return dating.in_fields(layout, numbers.respelled(layout, header.fields), calendar)
