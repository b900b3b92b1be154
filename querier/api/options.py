"""Options in a request's URL and headers."""

from typing import TypeVar

import msgspec
from aiohttp import web

from common.errors import Kind, ServiceError, excerpt
from querier.query.output import Format

T = TypeVar("T")

FORMATS = {known.name.lower(): known for known in Format}
_BY_MEDIA_TYPE = {known.value: known for known in Format}


def query_string(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.convert(dict(request.query), shape, strict=False)
    except ValueError as error:
        raise ServiceError(Kind.INVALID, f"bad query string: {error}") from error


def flag(request: web.Request, name: str, default: bool = False) -> bool:
    value = request.query.get(name)
    if value is None:
        return default
    if value.lower() not in ("true", "false"):
        raise ServiceError(Kind.INVALID, f"?{name}= must be true or false")
    return value.lower() == "true"


def result_format(request: web.Request) -> Format:
    """By `?format=`, or else by an `Accept` header that names one format alone."""
    name = request.query.get("format")
    if name is None:
        return _BY_MEDIA_TYPE.get(request.headers.get("Accept", ""), Format.JSON)
    if name.lower() not in FORMATS:
        raise ServiceError(
            Kind.INVALID, f"?format= must be one of {', '.join(FORMATS)}, not {excerpt(name)}"
        )
    return FORMATS[name.lower()]


def may_use_cache(request: web.Request) -> bool:
    return "no-cache" not in request.headers.get("Cache-Control", "").lower()
