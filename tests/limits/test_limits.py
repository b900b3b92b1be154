"""Each stated limit: well over it is refused and changes nothing, and just under it is taken."""

import subprocess
import sys

import pytest

from tests.limits import asking, ingesting
from tests.limits.caps import capped
from tests.support.alerting import LOOPBACK, set_policy
from tests.support.api import refused
from tests.support.deployments import Standalone, running

LIMITS = ingesting.LIMITS | asking.LIMITS
LISTS = ("filters", "dashboards", "views", "user", "role")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With default limits. It is not the shared one, whose memory other tests have used."""
    with running(Standalone(tmp_path_factory.mktemp("limits"))) as own:
        set_policy(own.api, LOOPBACK)
        yield own


def state(api, stream):
    paths = [*LISTS, f"logstream/{stream}/schema", f"logstream/{stream}/retention"]
    streams = {each["name"] for each in api.get("/logstream")} - {"prejected"}  # It keeps a 400.
    rules = {rule["id"] for rule in api.get("/alerts")}
    return [api.get(f"/{path}") for path in paths], streams, rules, api.count(stream)


@pytest.mark.parametrize("name", LIMITS)
def test_limit(server, stream, name):
    limit, api = LIMITS[name], (server if server.is_running else server.start()).api
    api.ingest(stream, dict.fromkeys(asking.COLUMNS, 1) | {"message": "a"})
    before = state(api, stream)
    with capped(server.pid):
        refused(limit.send(api, stream, limit.over), limit.status, limit.phrase)
        assert state(api, stream) == before
        response = limit.send(api, stream, limit.under)
        assert response.is_success, response.text
        api.flush(stream)


@pytest.mark.parametrize(
    ("work", "cap"),
    [("held = b'x' * 2**27; input()", {"memory_bytes": 2**26}), ("while 1: pass", {"cpu_s": 0.2})],
)
def test_a_runaway_is_stopped(work, cap):
    with subprocess.Popen([sys.executable, "-c", work], stdin=subprocess.PIPE) as process:
        try:
            with pytest.raises(AssertionError, match="over a cap"), capped(process.pid, **cap):
                process.wait(60)
        finally:
            process.kill()
