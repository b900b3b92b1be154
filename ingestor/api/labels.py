"""X-P-Tag-* and X-P-Meta-* headers become the p_tags and p_metadata of every row."""

from collections.abc import Mapping

from common.errors import Kind, ServiceError, excerpt

MAX_LABELS = 10  # Of each kind.

TAG, META = "x-p-tag-", "x-p-meta-"
SEPARATOR = "^"


def read_labels(headers: Mapping[str, str]) -> tuple[str, str]:
    """The tags and the metadata, each as `key=value^key=value`."""
    names = " ".join(headers).lower()
    if TAG not in names and META not in names:
        return "", ""
    return _join(headers, TAG), _join(headers, META)


def _join(headers: Mapping[str, str], prefix: str) -> str:
    labels = []
    for name, value in headers.items():
        if name.lower().startswith(prefix):
            key = name.lower().removeprefix(prefix)
            if not key or SEPARATOR in key + value or not value.replace("\t", "").isprintable():
                raise ServiceError(
                    Kind.INVALID,
                    f"header {excerpt(name)} needs a key, and UTF-8 text without {SEPARATOR!r}",
                )
            labels.append(f"{key}={value}")
    if len(labels) > MAX_LABELS:
        raise ServiceError(
            Kind.INVALID, f"a request may have {MAX_LABELS} {prefix.title()}* headers"
        )
    return SEPARATOR.join(labels)
