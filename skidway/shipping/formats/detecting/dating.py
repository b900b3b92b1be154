"""Find where a file's times are and how they are written. Where two readings fit, do not guess.

A format that was given comes first. It may be meant for one file of many, so it binds no other.
"""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from common.clock import SECOND
from common.errors import excerpt
from common.events.parcel import TIME_KEYS
from common.events.times import from_text
from skidway.shipping.formats.layout import Layout
from skidway.shipping.formats.options import FormatError
from skidway.shipping.formats.scanning.lines import Lines, Mask, mask
from skidway.shipping.formats.syntaxes.access import TIME_FORMAT as ACCESS_TIME
from skidway.shipping.formats.syntaxes.text import word_starts
from skidway.shipping.formats.values.fields import read_whole, written_times
from skidway.shipping.formats.values.times import DAY_S, ISO, Calendar, Times, read_times

MAX_TIME_WORD = 5

_CLOCK = " %H:%M:%S"
_RIVALS = [
    ("%d/%m/%Y", "%m/%d/%Y"),
    ("%d-%m-%Y", "%m-%d-%Y"),
    ("%d/%m/%y", "%m/%d/%y", "%y/%m/%d"),
    ("%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
]
_DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d/%b/%Y", "%d-%b-%Y"),
    *("%d-%b-%y", "%d %b %Y", "%a, %d %b %Y", "%b %d, %Y", "%b %d %Y", "%a %b %d %Y"),
    *(date for rivals in _RIVALS for date in rivals),
]
_FORMATS = [
    *(date + _CLOCK for date in _DATES),
    *(ACCESS_TIME, "%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %Z %Y", "%b %d %H:%M:%S"),
    *("%d/%m/%Y, %H:%M:%S", "%m/%d/%Y, %H:%M:%S", "%Y%m%d %H:%M:%S", "%Y%m%dT%H%M%S"),
    *("%L%Y%m%d %H:%M:%S", "%L%m%d %H:%M:%S"),
]
_AMBIGUOUS = re.compile(r"%[dmy]([-/])%[dm]\1")
_EPOCH = "%s"
_SERIALS = ["%J", "%J" + _CLOCK]
_TIME_LIKE = r"\d:\d\d|\d[-/ ].*\d|\d\.\d*[. ].*\d"  # Unlike a number, even one with a unit.


def in_text(layout: Layout, lines: Lines, calendar: Calendar) -> Layout:
    """A time further into the line must be the rule, and not something that one message says."""
    given, best, most = layout.time_format, None, 0
    has_clock = mask(pc.match_substring_regex(lines.whole(), r"\d:\d\d"))
    clocks = int(has_clock.sum())
    enough = (clocks or len(lines)) // 2 + 1
    for word in range(MAX_TIME_WORD + 1 if given or clocks else 1):
        starts = word_starts(lines, word)
        formats = [given] if given else _FORMATS if word else [*_FORMATS, _EPOCH]
        found = _try(formats, partial(read_times, lines, starts), calendar, enough)
        count = max(int(times.ok.sum()) for times in found.values())
        is_rule = 10 * count >= len(lines) or any(times.ok[0] for times in found.values())
        is_number = _EPOCH in found and found[_EPOCH].ok.any()
        if count > most and (given or is_rule or not (word or is_number)):
            best, most = (word, found), count
        if most >= enough:
            break
    if best is None and given:
        detected = in_text(replace(layout, time_format=None), lines, calendar)
        if clocks and not detected.time_format:
            raise _unfit(given, lines)
        return detected
    if best is None:
        return _unread(layout, lines, has_clock)
    time_format = _choose(best[1], lines, is_needed=not layout.container)
    return replace(layout, time_word=best[0], time_format=time_format)


def in_fields(layout: Layout, fields: Mapping[str, pa.Array], calendar: Calendar) -> Layout:
    given, named = layout.time_format, _named(fields)
    # A column of dates with no clock, such as birthdays, need not say when a row happened.
    clocked = [
        (name,)
        for name, column in fields.items()
        if pc.any(pc.match_substring_regex(column, r"\d:\d\d")).as_py()
    ]
    attempts = [(keys, [given]) for keys in [*named, *zip(fields, strict=True)]] if given else []
    attempts += [(keys, [*_FORMATS, *_DATES, _EPOCH]) for keys in named]
    attempts += [(keys, _FORMATS) for keys in clocked if keys not in named]
    if layout.syntax == "csv":  # Last, since a small number may as well be a duration.
        attempts += [(keys, _SERIALS) for keys in named]
    for keys, formats in attempts:
        written = written_times(fields, keys).not_blank()
        found = _try(formats, partial(read_whole, written), calendar, len(written))
        if any(2 * times.ok.sum() >= max(len(written), 1) for times in found.values()):
            time_format = _choose(found, written, is_needed=not layout.container)
            return replace(layout, time_keys=keys, time_format=time_format)
    if given and clocked:
        raise _unfit(given, written_times(fields, clocked[0]).not_blank())
    for keys in [*named, *clocked]:
        written = written_times(fields, keys).not_blank()
        layout = _unread(
            layout, written, mask(pc.match_substring_regex(written.whole(), _TIME_LIKE))
        )
    if named:  # Rows may yet come.
        return replace(layout, time_keys=named[0], time_format=given or ISO)
    return layout


def in_objects(layout: Layout, fields: Mapping[str, pa.Array], calendar: Calendar) -> Layout:
    """Objects travel unparsed if the server's own reading of their times is the same."""
    dated = in_fields(layout, fields, calendar)
    unparsed = replace(layout, time_format=None)
    if layout.container or not dated.time_keys:
        return unparsed
    key, *others = dated.time_keys
    if others or key.lower() not in TIME_KEYS or dated.time_format not in (ISO, _EPOCH):
        return dated
    # It takes no zone for UTC. Another zone may agree with that in the first lines, and not later.
    calendar = Calendar("UTC" if calendar.zone == "UTC" else "+01", 0)
    ours = read_whole(written_times(fields, (key,)), dated.time_format, calendar)
    theirs = from_text(fields[key]).cast(pa.int64())
    if not np.array_equal(ours.instants[ours.ok], theirs.fill_null(0).to_numpy()[ours.ok]):
        return dated
    is_unread = theirs.null_count == len(theirs)
    return replace(unparsed, unread_time=dated.unread_time if is_unread else None)


def end_of_year(year: int, first_instant: int | None) -> int:
    """So that the first line lies in `year`, and lines of earlier months in the year after it."""
    start, end = (int(datetime(each, 1, 1, tzinfo=UTC).timestamp()) for each in (year, year + 1))
    if first_instant is None:
        return end
    return end + max(first_instant // SECOND - start - 3 * DAY_S, 0)


def _named(fields: Mapping[str, pa.Array]) -> list[tuple[str, ...]]:
    names = {name.lower().replace(" ", "_"): name for name in reversed(list(fields))}
    found: list[tuple[str, ...]] = [(names[key],) for key in TIME_KEYS if key in names]
    if "date" in names and "time" in names:
        found.insert(found.index((names["time"],)), (names["date"], names["time"]))
    return found


def _try(
    formats: list[str], read: Callable[[str, Calendar], Times], calendar: Calendar, enough: int
) -> dict[str, Times]:
    found = {}
    for each in formats:
        found[each] = read(each, calendar)
        if found[each].ok.sum() >= enough and not _AMBIGUOUS.match(each):
            break
    return found


def _choose(found: dict[str, Times], lines: Lines, *, is_needed: bool) -> str:
    counts = {each: int(times.ok.sum()) for each, times in found.items()}
    best, *others = [each for each, count in counts.items() if count == max(counts.values())]
    rivals = [
        each for each in others if _AMBIGUOUS.match(each) and ("%H" in each) == ("%H" in best)
    ]
    if is_needed and rivals and _AMBIGUOUS.match(best):
        example = lines.whole()[int(found[best].ok.argmax())].as_py()
        choices = " or ".join(f"--time-format '{each}'" for each in (best, *rivals))
        raise FormatError(f"the date in {excerpt(example)} is ambiguous; give {choices}")
    return best


def _unread(layout: Layout, lines: Lines, is_like_a_time: Mask) -> Layout:
    """A container's lines have the runtime's time, so they need none of their own."""
    if layout.unread_time or layout.container or 2 * is_like_a_time.sum() <= len(lines):
        return layout
    return replace(layout, unread_time=excerpt(lines.whole()[int(is_like_a_time.argmax())].as_py()))


def _unfit(given: str, lines: Lines) -> FormatError:
    example = excerpt(lines.whole()[0].as_py())
    return FormatError(f"--time-format '{given}' fits none of the first lines, such as {example}")
