"""Show records to a person. Whatever a log holds, it reaches the terminal as plain text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TypeGuard

import msgspec
from rich.cells import cell_len

Record = dict[str, Any]

MEASURED_ROWS = 1000  # A table's columns are as wide as these first rows need.
MIN_LAST_WIDTH = 10  # Only the last column may wrap.

LEVELS = ("level", "severity_text", "severity", "log_level", "lvl")
MESSAGES = ("message", "msg", "body", "log", "line")
UNSHOWN = ("p_timestamp", "offset")

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_JSON = msgspec.json.Encoder(decimal_format="number")
_EIGHTHS = " ▏▎▍▌▋▊▉"
_BOLD, _DIM, _RED, _YELLOW, _CYAN = 1, 2, 31, 33, 36
_LEVEL_COLOURS = {"err": _RED, "fat": _RED, "cri": _RED, "war": _YELLOW, "deb": _DIM, "tra": _DIM}


def printable(value: object) -> str:
    text = value if isinstance(value, str) else "" if value is None else as_json(value)
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def as_json(value: object) -> str:
    return _JSON.encode(value).decode()


def is_number(value: object) -> TypeGuard[int | float | Decimal]:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


@dataclass(frozen=True, slots=True)
class Terminal:
    width: int
    has_colour: bool

    def table(self, fields: Sequence[str], records: Iterable[Record]) -> Iterator[str]:
        """Rows under a header or, if they are too wide for that, one field to a line."""
        records = iter(records)
        first = list(islice(records, MEASURED_ROWS))
        widths = {f: _widest([f, *(record.get(f) for record in first)]) for f in fields}
        if sum(width + 2 for width in list(widths.values())[:-1]) > self.width - MIN_LAST_WIDTH:
            yield from self._listing(fields, chain(first, records))
            return
        right = {f for f in fields if any(is_number(record.get(f)) for record in first)}

        def row(cells: Record) -> str:
            return "  ".join(_padded(cells.get(f), widths[f], f in right) for f in fields).rstrip()

        yield self._styled(row(dict(zip(fields, fields, strict=True))), _BOLD)
        yield from map(row, chain(first, records))

    def chart(self, fields: Sequence[str], records: Sequence[Record]) -> Iterator[str]:
        """The table, with a bar for each value of its last column."""
        lines = list(self.table(fields, records))
        if len(lines) != len(records) + 1:  # It is too wide to be a table.
            yield from lines
            return
        values = (record.get(fields[-1]) for record in records)
        sizes = [max(0.0, float(value)) if is_number(value) else 0.0 for value in values]
        indent = max(map(cell_len, lines[1:]))
        room = 8 * max(self.width - indent - 3, 10)
        yield lines[0]
        most = max(sizes)
        for line, size in zip(lines[1:], sizes, strict=True):
            whole, part = divmod(max(1, int(size * room / most)) if size else 0, 8)
            bar = ("█" * whole + _EIGHTHS[part]).rstrip()
            yield f"{line}  {self._styled(bar, _CYAN)}" if bar else line

    def log_line(self, record: Record, time_column: str) -> str:
        rest = {name: value for name, value in record.items() if value not in (None, "")}
        second, _, fraction = str(rest.pop(time_column, "")).partition(".")
        time = f"{second.replace('T', ' ')}.{fraction:0<3.3}"
        level = printable(_take(rest, LEVELS))
        message = _take(rest, MESSAGES)
        head, *more = (message if isinstance(message, str) else printable(message)).split("\n")
        pairs = " ".join(
            f"{printable(name)}={printable(as_json(value) if ' ' in str(value) else value)}"
            for name, value in rest.items()
            if name not in UNSHOWN
        )
        parts = [
            self._styled(printable(time), _DIM),
            level and self._styled(f"{level:5}", _LEVEL_COLOURS.get(level[:3].lower())),
            printable(head),
            self._styled(pairs, _DIM if head else None),
        ]
        below = [f"    {printable(line.expandtabs(4))}" for line in more]
        return "\n".join([" ".join(filter(None, parts)), *below])

    def _listing(self, fields: Sequence[str], records: Iterable[Record]) -> Iterator[str]:
        width = _widest(fields)
        for record in records:
            for field in fields:
                if record.get(field) is not None:
                    name = self._styled(_padded(field, width, False), _BOLD)
                    yield f"{name}  {printable(record[field])}"
            yield ""

    def _styled(self, text: str, style: int | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.has_colour and style and text else text


def _take(record: Record, names: Sequence[str]) -> object:
    return next((record.pop(name) for name in names if name in record), None)


def _widest(values: Iterable[object]) -> int:
    return max((cell_len(printable(value)) for value in values), default=0)


def _padded(value: object, width: int, is_right: bool) -> str:
    text = printable(value)
    blanks = " " * (width - cell_len(text))
    return blanks + text if is_right else text + blanks
