"""The limits on an upload's time, against a server whose clock the test moves."""

import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from select import select

import pytest

from tests.support.api import ok
from tests.support.deployments import Standalone, running
from tests.support.protocols import AUTHORIZATION


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    own = Standalone(tmp_path_factory.mktemp("uploads"))
    own.command = [sys.executable, Path(__file__).with_name("hurried.py"), "local-store"]
    with running(own):
        yield own


def upload(server, stream, pauses):
    """An event after each pause, until the server answers."""

    def let_it_catch_up():
        for _ in range(2):
            ok(server.api.http.get("/liveness", headers={"Connection": "close"}))

    headers = {"Authorization": AUTHORIZATION, "X-P-Stream": stream}
    headers["Content-Length"] = str(2 * len(pauses))
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("POST", "/api/v1/ingest", headers=headers)
        for seconds in pauses:
            let_it_catch_up()
            with (server.folder / "ahead").open("ab") as ahead:
                ahead.write(bytes(seconds))
            let_it_catch_up()
            if select([connection.sock], [], [], 0)[0]:
                break
            connection.send(b"{}")
        return connection.getresponse().status


@pytest.mark.parametrize(
    ("pauses", "status"),
    [
        pytest.param([5] * 20, 200, id="100 seconds, which leaves 20 for a busy machine"),
        pytest.param([5] * 30, 503, id="150 seconds"),
        pytest.param([1, 30], 503, id="a pause of 30 seconds"),
    ],
)
def test_a_slow_upload_is_stored_whole_or_not_at_all(server, stream, pauses, status):
    server.api.ingest(stream, {})
    assert upload(server, stream, pauses) == status
    assert server.api.count(stream) == 1 + (len(pauses) if status == 200 else 0)
