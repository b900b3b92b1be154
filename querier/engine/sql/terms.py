"""Spell a run of text as a term of `search`, or as a regular expression."""

import re
import unicodedata

# DataFusion turns a regular expression of plain text into LIKE, where a backslash in that text then
# escapes the next character. It leaves alone an expression that has this empty group.
NO_LIKE = "()"

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between words, so each of their
# characters counts as a word.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff]"
)


def as_term(text: str) -> str:
    """What to give `search` so that it finds exactly this run of text."""
    if re.fullmatch(r'[^\s"-][^\s"]*', text):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def whole_words(*pieces: str) -> str:
    """A regular expression for these, in any case, with anything but blanks between them."""
    first, last = pieces[0][:1], pieces[-1][-1:]
    body = r"\S*".join(map(_escaped, filter(None, pieces)))
    before = rf"(?:\b{{start-half}}|{_UNSPACED})" if first and _is_in_words(first) else ""
    after = rf"(?:\b{{end-half}}|{_UNSPACED})" if last and _is_in_words(last) else ""
    return f"{before}(?i:{body}){after}"


def anywhere(text: str) -> str:
    """A regular expression for this, in any case, inside a word too."""
    return f"(?i:{_escaped(text)})"


def _escaped(text: str) -> str:
    escaped = "".join(c if c.isalnum() and c.isascii() else f"\\x{{{ord(c):x}}}" for c in text)
    return NO_LIKE + escaped if "\\" in text else escaped


def _is_in_words(character: str) -> bool:
    is_word_like = character == "_" or unicodedata.category(character)[0] in "LMN"
    return is_word_like and not re.match(_UNSPACED, character)
