"""Turn what DataFusion raises into a status and a message for the person who wrote the query."""

import re

from common.catalog.names import no_such_stream
from common.catalog.schema import Schema
from common.errors import Kind, ServiceError
from querier.query.messages import Failure

MAX_MESSAGE_CHARS = 2000

_NO_TABLE = re.compile(r"table '(?:datafusion\.public\.)?(.*)' not found")
_NOISE = re.compile(
    r"^(DataFusion error: |External error: |Internal error: |Error during planning: )+"
    r"|(\s*This issue was likely|\s*Column names are case sensitive).*",
    re.DOTALL,
)
_BAD_VALUE = re.compile(
    r"Cast ?error|Divide ?by ?zero|overflow|Par(se|ser) ?error|regular expression"
    r"|Error during planning|not implemented|^DataFusion error: Execution error",
    re.IGNORECASE,
)
_OUR_FUNCTION = re.compile(r"PyErr \{.*?value: ValueError\(.(.*?).\), traceback")
_SYNTAX = re.compile(
    r'(?:Parser|Tokenizer)Error\("(?P<what>.*?)'
    r'(?: at Line: (?P<line>\d+), Column: (?P<column>\d+))?"\)'
)
_BAD_STORE = re.compile(r"Generic \w+ error|Object at location")


class FilesMissing(Exception):
    """Some file is gone, or is not what the catalog says."""


def is_syntax_error(error: Exception) -> bool:
    return bool(_SYNTAX.search(str(error)))


def explain(error: Exception, schemas: list[Schema], *, is_running: bool) -> Failure:
    if isinstance(error, FilesMissing):
        return Failure(Kind.FAILED, str(error), files_are_missing=True)
    if isinstance(error, ServiceError):
        return Failure(error.kind, str(error))
    text = str(error)
    message = _NOISE.sub("", text)[:MAX_MESSAGE_CHARS]
    if table := _NO_TABLE.search(text):
        return Failure(Kind.INVALID, str(no_such_stream(table[1])))
    if refusal := _OUR_FUNCTION.search(text):
        return Failure(Kind.INVALID, refusal[1])
    if (syntax := _SYNTAX.search(text)) and not is_running:
        return Failure(Kind.INVALID, _syntax_message(syntax))
    if "Null byte" in text and "not allowed in name" in text:
        return Failure(Kind.INVALID, "a column's name cannot hold a NUL; give it another with AS")
    if "Cannot cast string" in text:
        message += ". TRY_CAST gives null for text that does not convert"
    if re.search("(DDL|DML|Statement) not supported", text):
        return Failure(Kind.INVALID, f"SQL is read-only here: {message}")
    if "Resources exhausted" in text:
        advice = "the query ran out of memory; narrow it, or raise P_QUERY_MEMORY_LIMIT"
        return Failure(Kind.FAILED, f"{advice}: {message}")
    if is_running and _BAD_STORE.search(text):
        return Failure(Kind.UNAVAILABLE, f"cannot read from the object store: {message}")
    if is_running and not _BAD_VALUE.search(text):
        return Failure(Kind.FAILED, message)
    siblings = [c.name for schema in schemas for c in schema if c.sibling_of]
    if siblings and "Cannot cast" in text:
        message += f". Values of another type than their column's are in {', '.join(siblings[:10])}"
    return Failure(Kind.INVALID, message)


def _syntax_message(found: re.Match[str]) -> str:
    """The console underlines the place that this names."""
    what = re.sub(r'\\(["\\])', r"\1", found["what"][:MAX_MESSAGE_CHARS])
    place = " at the end" if what.endswith("found: EOF") else ""
    if found["line"]:
        place = f" at line {found['line']}, column {found['column']}"
    if what.endswith("found: -"):
        what += '. A name with a dash needs double quotes, like "my-stream"'
    return f"syntax error{place}: {what}"
