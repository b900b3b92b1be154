"""An answer that lacks some nodes' part says so."""

from collections.abc import Collection


def naming_silent(nodes: Collection[str]) -> dict[str, str]:
    """The headers for such an answer."""
    return {"X-P-Incomplete": ", ".join(sorted(nodes))} if nodes else {}
