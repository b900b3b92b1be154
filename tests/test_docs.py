"""The manual lists exactly the routes, settings and metrics that there are."""

import importlib
import re
from pathlib import Path

from common.settings import Environment
from querier.openapi.document import document
from tests.support.manual import all_pages, documented_routes, page

ROOT = Path(__file__).parents[1]


def test_every_route_is_documented_with_its_permission():
    """test_openapi.py holds that document equal to the server."""
    routes = [
        (method.upper(), path, operation["x-permission"])
        for path, methods in document()["paths"].items()
        for method, operation in methods.items()
        if path.startswith(("/api/v1/", "/api/prism/", "/console"))
    ]
    assert sorted(routes) == sorted(documented_routes())


def test_every_setting_is_documented():
    for package in ("common", "ingestor", "querier", "skidway"):
        for path in (ROOT / package).rglob("*settings.py"):
            importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    groups = Environment.__subclasses__()
    settings = {f"P_{name.upper()}" for group in groups for name in group.model_fields}
    first_cells = " ".join(re.findall(r"^\| (`P_.*?) \|", all_pages(), re.MULTILINE))
    assert set(re.findall(r"P_\w+", first_cells)) == settings


def test_every_metric_is_documented(api, stream):
    api.ingest(stream, {"n": 1})
    api.count(stream)
    exported = re.findall(
        r"^# TYPE ((?:parseable|skidway)_\w+)", api.http.get("/metrics").text, re.M
    )
    table = page("monitoring").partition("## pmeta")[0]
    documented = set(re.findall(r"`((?:parseable|skidway)_\w+)`", table))
    assert {name for name in exported if not name.endswith("_created")} == documented


def test_the_readme_lists_every_page_once():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(), re.M)
    assert sorted(listed) == sorted(path.name for path in (ROOT / "docs").glob("*.md"))


def test_links_lead_somewhere():
    for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            headings = re.findall(r"^#+ (.*)", linked.read_text(errors="replace"), re.MULTILINE)
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], path
