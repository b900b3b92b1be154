"""Columns of numbers, as tables spell them. No value is changed on a guess: in doubt it is text."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from common.events.parcel import FRACTION, INTEGER, MESSAGE
from skidway.shipping.formats.layout import Layout

_FIXED_SPACES = "\u00a0\u202f"
_WITH_COMMA, _WITH_POINT = (
    rf"^-?(0|[1-9]\d*|[1-9]\d{{0,2}}([{thousands}{_FIXED_SPACES}]\d{{3}})+)([{decimal}]\d+)?$"
    for decimal, thousands in (",.", ".,")
)
# Such as 1,234 or 1.234, and also 200,404,500 or 10.100.100.100.
_DOUBTFUL = r"^-?(\d+|[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+))$"


def plain(sample: Mapping[str, pa.Array]) -> tuple[str, ...]:
    """A column with one value such as 01234 is text throughout."""
    return _fitting(sample, f"{INTEGER}|{FRACTION}")


def in_table(layout: Layout, sample: Mapping[str, pa.Array]) -> Layout:
    simple, whole = plain(sample), _fitting(sample, INTEGER)
    doubtful = _fitting(sample, _DOUBTFUL)
    others = {name: sample[name] for name in sample if name not in simple + doubtful}
    commas = _fitting(others, _WITH_COMMA)
    grouped = tuple(name for name in _fitting(others, _WITH_POINT) if name not in commas)
    has_points = bool(grouped) or any(name not in doubtful for name in simple)
    if not has_points and (commas or layout.delimiter == ";"):  # A point may mark thousands.
        simple, commas = ((), commas + whole) if commas else (whole, ())
    return replace(layout, numeric=simple + commas + grouped, decimal_comma=commas, grouped=grouped)


def respelled(layout: Layout, fields: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """With a point for decimals, and nothing between the thousands."""
    changed = {}
    for names, spelling, thousands in (
        (layout.decimal_comma, _WITH_COMMA, "."),
        (layout.grouped, _WITH_POINT, ","),
    ):
        for name in names:
            bare = pc.replace_substring_regex(fields[name], f"[{thousands}{_FIXED_SPACES}]", "")
            fits = pc.match_substring_regex(fields[name], spelling)
            changed[name] = pc.if_else(fits, pc.replace_substring(bare, ",", "."), fields[name])
    return fields | changed


def _fitting(sample: Mapping[str, pa.Array], spelling: str) -> tuple[str, ...]:
    return tuple(
        name
        for name, column in sample.items()
        if name != MESSAGE
        and pc.all(pc.match_substring_regex(column, spelling), min_count=0).as_py()
    )
