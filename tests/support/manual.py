"""Read the tables in docs/."""

import re
from pathlib import Path


def page(name):
    return (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text()


def documented_routes():
    """The method, path and permission of each."""
    return re.findall(r"^\| `([A-Z]+) (/\S+)` \|[^|]*\| `(\w+)` \|", page("api"), re.MULTILINE)
