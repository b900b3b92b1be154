"""Installed away from the checkout, the command does the same job."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployments import Standalone, running

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_skidway_stores_and_answers(programs, tmp_path, origin):
    if origin == "wheel":
        build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT]
        subprocess.run(build, check=True)
        [source] = tmp_path.glob("*.whl")
    elif (CHECKOUT / ".git").exists() and shutil.which("git"):
        source = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this needs git, and a checkout")
    subprocess.run([programs / "pip", "uninstall", "--quiet", "--yes", "skidway"], check=True)
    lock = ["--constraint", CHECKOUT / "requirements.lock"]
    subprocess.run([programs / "pip", "install", "--quiet", *lock, source], check=True)

    server = Standalone(tmp_path)
    server.command = [programs / "skidway", "local-store", "elsewhere"]
    with running(server):
        server.api.ingest("app", {"n": 1})
        server.api.flush("app")
        assert server.api.column("SELECT n FROM app") == [1]
        assert (server.api.get("/about")["commit"] == "unknown") == (origin == "wheel")
    assert list((tmp_path / "elsewhere" / "app").rglob("*.parquet"))
