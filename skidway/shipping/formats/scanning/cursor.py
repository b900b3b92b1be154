"""A hand-written parser's cursor, at one place in every line at once.

Nothing that it expects is a newline, so while a line is `ok` its cursor has not left it.
"""

import numpy as np
from numpy.typing import NDArray

from skidway.shipping.formats.scanning.lines import Bytes, Lines, Mask, Positions

Numbers = NDArray[np.int64]

LOWER_CASE = 0x20  # The bit that makes an ASCII letter so.


def is_digit(found: Bytes) -> Mask:
    return found - np.uint8(ord("0")) < 10


def is_letter(found: Bytes) -> Mask:
    return (found | LOWER_CASE) - np.uint8(ord("a")) < 26


def is_among(found: Bytes, choices: bytes) -> Mask:
    among: Mask = found == choices[0]
    for choice in choices[1:]:
        among |= found == choice
    return among


class Cursor:
    def __init__(self, lines: Lines, starts: Positions) -> None:
        self._data = lines.data
        self.at = starts
        self.ok = np.ones(len(starts), bool)

    def peek(self, ahead: int = 0) -> Bytes:
        return self._data[ahead:].take(self.at, mode="clip")

    def sees(self, text: bytes, ahead: int = 0) -> Mask:
        found = self.ok.copy()
        for step, byte in enumerate(text, ahead):
            if found.any():
                found &= self.peek(step) == byte
        return found

    def advance(self, steps: int | Mask | NDArray[np.integer]) -> None:
        self.at = self.at + steps

    def skip(self, choices: bytes) -> Mask:
        """Pass one of these bytes, where there is one."""
        found = is_among(self.peek(), choices)
        if found.any():
            self.advance(found)
        return found

    def expect(self, choices: bytes) -> None:
        self.ok &= is_among(self.peek(), choices)
        self.advance(1)

    def digits(self, most: int, where: Mask | None = None) -> tuple[Numbers, Bytes]:
        """Pass up to so many digits, and give their value and how many there were."""
        value, count = np.zeros(len(self.at), np.int64), np.zeros(len(self.at), np.uint8)
        going = self.ok.copy() if where is None else self.ok & where
        for step in range(most):
            digit = self.peek(step) - np.uint8(ord("0"))
            going &= digit < 10
            if not going.any():
                break
            flag = going.view(np.uint8)
            value *= flag * np.uint8(9) + np.uint8(1)
            value += digit * flag
            count += flag
        self.advance(count)
        return value, count

    def number(self, fewest: int, most: int) -> Numbers:
        value, count = self.digits(most)
        self.ok &= count >= fewest
        return value

    def letters(self, most: int) -> None:
        going, count = self.ok.copy(), np.zeros(len(self.at), np.uint8)
        for step in range(most):
            going &= is_letter(self.peek(step))
            if not going.any():
                break
            count += going
        self.advance(count)

    def initials(self) -> NDArray[np.integer]:
        """The next three bytes, as an index into a table from `by_initials`."""
        first, second, third = ((self.peek(step) & 31).astype(np.uint16) for step in range(3))
        return first << 10 | second << 5 | third


def by_initials(words: list[str]) -> Bytes:
    """Each word's number, counted from 1, by its first three letters in either case."""
    table = np.zeros(2**15, np.uint8)
    for number, word in enumerate(words, 1):
        first, second, third = (byte & 31 for byte in word[:3].encode())
        table[first << 10 | second << 5 | third] = number
    return table
