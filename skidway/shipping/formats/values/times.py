"""Read a time from every line at once, by a format in the manner of strptime.

A format need not spell out what cannot be mistaken: seconds may be missing, and a fraction, AM or
PM, and a zone are read wherever they follow the clock.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from common.clock import MILLISECOND, SECOND
from skidway.shipping.formats.options import FormatError
from skidway.shipping.formats.scanning.cursor import (
    LOWER_CASE,
    Cursor,
    Numbers,
    by_initials,
    is_among,
    is_digit,
    is_letter,
)
from skidway.shipping.formats.scanning.lines import Lines, Mask, Positions, nullable
from skidway.shipping.formats.values.zones import seconds_ahead

ISO = "%Y-%m-%d %H:%M:%S"
DAY_S = 86_400

_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%e": "%d", "%I": "%H", "%B": "%b", "%A": "%a"}
_TOKEN = re.compile(r":%S(?:[.,]%f)?| ?%[zp]|%.?| +|.", re.DOTALL)
_KNOWN = {f"%{letter}" for letter in "YymdHMSfbapzZsJL%"}
_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTHS = by_initials(_NAMES)
_WEEKDAYS = by_initials(["mon", "tue", "wed", "thu", "fri", "sat", "sun"])
_FIXED_SPACES = "\u00a0".encode(), "\u202f".encode()  # Java and browsers put one before PM.
_POWERS = 10 ** np.arange(10)

_FIRST_YEAR, _END_YEAR = 1678, 2262  # What a time column holds.
_MONTH_STARTS = (
    np.arange(f"{_FIRST_YEAR}-01", f"{_END_YEAR}-02", dtype="M8[M]").astype("M8[D]").astype(int)
)
_SERIAL_1970 = 25_569  # A spreadsheet's number for that year's first day.
_SERIAL_DAYS = 36_526, 73_051  # From 2000 to 2099.


@dataclass(frozen=True, slots=True)
class Calendar:
    """What a written time may leave out."""

    zone: str
    year_ends: int  # A time with no year lies in the year before this second, on its own clock.


@dataclass(frozen=True, slots=True)
class Times:
    ok: Mask
    instants: Numbers
    ends: Positions

    @property
    def column(self) -> pa.Array:
        return nullable(self.instants, self.ok)


@lru_cache(256)
def tokens(time_format: str) -> tuple[str, ...]:
    spelled = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), time_format)
    found = tuple(_TOKEN.findall(spelled))
    if unknown := [token for token in found if token[0] == "%" and token not in _KNOWN]:
        known = " ".join(sorted(_KNOWN | _SHORTHANDS.keys()))
        raise FormatError(f"--time-format has {unknown[0]!r}; it may have {known}")
    if {"%s", "%J"}.isdisjoint(found) and not ("%d" in found and {"%m", "%b"}.intersection(found)):
        raise FormatError("--time-format needs a day (%d) and a month (%m or %b), or %s or %J")
    return found


def read_times(
    lines: Lines, starts: Positions, time_format: str, calendar: Calendar, *, is_alone: bool = False
) -> Times:
    """A time `is_alone` in a field, where no message follows it."""
    reading, steps = _Reading(lines, starts, is_alone), tokens(time_format)
    for token in steps:
        reading.read(token)
        if not reading.ok.any():
            return Times(reading.ok, np.zeros(len(starts), np.int64), starts)
    reading.ok &= ~is_digit(reading.peek())
    if "%H" in steps:
        reading.read("%p")
        reading.read("%z")
    instants = reading.instants(calendar)
    return Times(reading.ok, instants, reading.at)


class _Reading(Cursor):
    def __init__(self, lines: Lines, starts: Positions, is_alone: bool) -> None:
        super().__init__(lines, starts)
        self._is_alone = is_alone
        self._parts = defaultdict[str, Numbers](lambda: np.zeros(len(starts), np.int64))
        self._has_zone = np.zeros(len(starts), bool)

    def read(self, token: str) -> None:
        parts = self._parts
        match token.strip() or " ":
            case "%Y":
                parts["%Y"] = self.number(4, 4)
            case "%y":
                parts["%Y"] = (self.number(2, 2) + 31) % 100 + 1969
            case "%m" | "%d" | "%H" | "%M" | "%S":
                parts[token] = self.number(2 if token in ("%M", "%S") else 1, 2)
            case "%b" | "%a":
                table, name = (_MONTHS, "%m") if token == "%b" else (_WEEKDAYS, token)
                parts[name] = table[self.initials()].astype(np.int64)
                before = self.at
                self.ok &= parts[name] > 0
                self.letters(9)
                self.ok &= self.at >= before + 3
            case "%s":
                self._epoch()
            case "%J":
                self._serial()
            case "%f":
                self._fraction(self.ok)
            case "%p":
                self._half_of_day()
            case "%z":
                self._zone()
            case "%Z":
                self._zone()
                self.letters(5)
            case "%L":  # glog's level.
                self.expect(b"IWEF")
            case " ":
                self.expect(b" T_")
                self.skip(b" ")
            case seconds if seconds.startswith(":%S"):
                has_seconds = self.sees(b":") & is_digit(self.peek(1))
                self.advance(has_seconds)
                parts["%S"], count = self.digits(2, has_seconds)
                self.ok &= ~has_seconds | (count == 2)
                self._optional_fraction(has_seconds)
            case literal:
                for byte in literal.replace("%%", "%").encode():
                    self.expect(bytes([byte]))
        if token == "%S":
            self._optional_fraction(self.ok)

    def instants(self, calendar: Calendar) -> Numbers:
        parts = self._parts
        if "%s" in parts:
            return parts["%s"] + parts["%f"]
        self.ok &= (parts["%H"] < 24) & (parts["%M"] < 60) & (parts["%S"] <= 60)
        clock = parts["%H"] * 3600 + parts["%M"] * 60 + parts["%S"]
        if "%J" in parts:
            days, is_date = parts["%J"] - _SERIAL_1970, self.ok
            clock += parts["of day"]
        elif "%Y" in parts:
            days, is_date = self._days(parts["%Y"])
        else:
            last = 1970 + np.datetime64(calendar.year_ends, "s").astype("M8[Y]").astype(int)
            days, is_date = self._days(last)
            days, is_date = self._days(last - (days * DAY_S + clock >= calendar.year_ends))
        self.ok &= is_date
        seconds = days * DAY_S + clock
        if (is_local := self.ok & ~self._has_zone).any():
            seconds[is_local] -= seconds_ahead(calendar.zone, seconds[is_local])
        return (seconds - parts["%z"]) * SECOND + parts["%f"]

    def _days(self, years: Numbers) -> tuple[Numbers, Mask]:
        month, day = self._parts["%m"], self._parts["%d"]
        months = (years - _FIRST_YEAR) * 12 + month - 1
        days = _MONTH_STARTS.take(months, mode="clip") + day - 1
        is_in_month = (day > 0) & (days < _MONTH_STARTS.take(months + 1, mode="clip"))
        return days, is_in_month & (month > 0) & (month <= 12)

    def _epoch(self) -> None:
        """Seconds, milliseconds, microseconds or nanoseconds, from 2001 to 2096."""
        self.ok &= is_among(self.peek(), b"123")
        value, count = self.digits(19)
        self.ok &= is_among(count, bytes([10, 13, 16, 19]))
        self._parts["%s"] = value * _POWERS.take(19 - count, mode="clip")
        self._optional_fraction(count == 10, b".")

    def _serial(self) -> None:
        """A spreadsheet's days. Their fraction may be a cell of its own, as in `45292 0.5`."""
        parts = self._parts
        parts["%J"] = days = self.number(5, 5)
        self.ok &= (days >= _SERIAL_DAYS[0]) & (days < _SERIAL_DAYS[1])
        self.advance(2 * (self.sees(b" 0.") | self.sees(b" 0\n")))
        has_fraction = self.sees(b".")
        self.advance(has_fraction)
        value, count = self.digits(12, has_fraction)
        self.digits(9, has_fraction)
        seconds = value / 10.0**count * DAY_S
        # The fraction is rounded, and under eight digits cannot hold milliseconds.
        millis = np.where(count < 8, np.rint(seconds) * 1000, np.rint(seconds * 1000))
        parts["of day"], parts["%f"] = np.divmod(millis.astype(np.int64) * MILLISECOND, SECOND)

    def _optional_fraction(self, where: Mask, marks: bytes = b".,") -> None:
        has_fraction = where & is_among(self.peek(), marks) & is_digit(self.peek(1))
        if has_fraction.any():
            self.advance(has_fraction)
            self._fraction(has_fraction)

    def _fraction(self, where: Mask) -> None:
        value, count = self.digits(9, where)
        self._parts["%f"] = value * _POWERS[9 - count]
        self.digits(9, where)

    def _half_of_day(self) -> None:
        before = self.at
        self.skip(b" ")
        for space in _FIXED_SPACES:
            self.advance(len(space) * self.sees(space))
        dots = self.sees(b".m.", 1) | self.sees(b".M.", 1)
        found = dots | self.ok & (self.peek(1) | LOWER_CASE == ord("m"))
        if found.any():
            half, hours = self.peek() | np.uint8(LOWER_CASE), self._parts["%H"]
            found &= is_among(half, b"ap") & (dots | ~is_letter(self.peek(2))) & (hours <= 12)
            self._parts["%H"] = np.where(found, hours % 12 + 12 * (half == ord("p")), hours)
        self.at = np.where(found, self.at + 2 + 2 * dots, before)

    def _zone(self) -> None:
        """After a blank, -12 may as well begin the message, unless PostgreSQL's [pid] follows."""
        before = self.at
        is_apart = self.skip(b" ")
        is_named = self.sees(b"UTC") | self.sees(b"GMT")
        is_utc = ~is_apart & self.sees(b"Z")
        self.advance(3 * is_named + is_utc)
        sign, name_ends = self.peek(), self.at
        is_signed = self.ok & is_among(sign, b"+-")
        if is_signed.any():
            self.advance(is_signed)
            hours, hour_digits = self.digits(2, is_signed)
            self.advance(self.sees(b":") & is_digit(self.peek(1)))
            minutes, minute_digits = self.digits(2, is_signed)
            is_signed &= (hour_digits == 2) & (hours <= 14) & (minutes % 15 == 0) & (minutes < 60)
            may_be_short = is_named | ~is_apart | self._is_alone | self.sees(b" [")
            is_signed &= (minute_digits == 2) | ((minute_digits == 0) & may_be_short)
            is_signed &= ~is_digit(self.peek())
            ahead = (hours * 3600 + minutes * 60) * is_signed
            self._parts["%z"] = self._parts["%z"] + np.where(sign == ord("-"), -ahead, ahead)
        self.at = np.where(is_signed, self.at, np.where(is_named | is_utc, name_ends, before))
        self._has_zone |= is_signed | is_named | is_utc
