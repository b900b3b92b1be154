"""Read the tables in docs/."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text()


def all_pages():
    return "\n".join(path.read_text() for path in sorted(DOCS.glob("*.md")))


def documented_routes():
    """The method, whole path and permission of each, but for other products' protocols."""
    rows = re.findall(r"^\| `([A-Z]+) (/\S*)` \|[^|]*\| `(\w+)` \|", all_pages(), re.MULTILINE)
    return [
        (method, path if path.startswith(("/api/", "/console")) else f"/api/v1{path}", permission)
        for method, path, permission in rows
    ]
