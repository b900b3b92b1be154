"""The stated limits on what the command is given."""

import gzip
import tarfile

import pytest

from tests.limits.caps import capped
from tests.limits.limit import names
from tests.support.command import started
from tests.support.deployments import Standalone, refusal_to_start


def header(name, kind, size):
    made = tarfile.TarInfo(name)
    made.type, made.size = kind, size
    return made.tobuf(tarfile.USTAR_FORMAT)


def entry(name, kind, data=b""):
    return header(name, kind, len(data)) + data + bytes(-len(data) % tarfile.BLOCKSIZE)


def archive(data, folders=0):
    entries = entry("d", tarfile.DIRTYPE) * folders + entry("a", tarfile.REGTYPE, data)
    return gzip.compress(entries + bytes(2 * tarfile.BLOCKSIZE), 1)


def nested(depth):
    return archive(nested(depth - 1)) if depth else b"a line\n"


def unpacking_to(mebibytes):
    """Zeros pack a thousandfold, so the limit is at 1,280 MiB. They lie in a tar within the tar."""
    size, piece = mebibytes * 2**20, gzip.compress(bytes(2**20))
    end = bytes(2 * tarfile.BLOCKSIZE)
    inner = header("zeros", tarfile.REGTYPE, size)
    outer = header("inner.tar", tarfile.REGTYPE, len(inner) + size + len(end))
    return gzip.compress(outer + inner) + piece * mebibytes + gzip.compress(end) + nested(1)


CASES = [
    pytest.param(1250, 2000, "200 times its size", unpacking_to, id="unpack ratio"),
    pytest.param(3, 12, "3 deep", nested, id="archives in archives"),
    pytest.param(100_000, 300_000, "members", lambda n: archive(b"a line\n", n - 1), id="members"),
]


def ship(server, stream, path, data):
    path.write_bytes(data)
    state = {"XDG_STATE_HOME": str(path.parent / "state")}
    with (
        started(server, "ship", path, "--stream", stream, **state) as process,
        capped(process.pid),
    ):
        said = process.communicate(timeout=200)[1].decode()
    assert "Traceback" not in said
    return process.returncode, said


@pytest.mark.parametrize(("under", "over", "phrase", "given"), CASES)
def test_ship(server, stream, tmp_path, under, over, phrase, given):
    status, said = ship(server, stream, tmp_path / "over", given(over))
    assert status != 0
    assert phrase in said
    assert {"name": stream} not in server.api.get("/logstream")
    assert ship(server, stream, tmp_path / "under", given(under))[0] == 0
    assert server.api.column(f"SELECT message FROM {stream}") == ["a line"]


def test_a_table_too_wide_for_columns_is_kept_as_text(server, stream, tmp_path):
    for width in (1000, 5000):
        row = ",".join(names(width, "{}"))
        name = f"{stream}_{width}"
        assert ship(server, name, tmp_path / f"{width}.csv", f"{row}\n{row}\n".encode())[0] == 0
        [event, _] = server.api.events(name)
        assert event.get("column_999", event.get("message")) == (998 if width == 1000 else row)


def test_settings_that_are_limits_themselves(start_server, tmp_path):
    most = {"P_DATASET_FIELD_COUNT_LIMIT": "1000", "P_MAX_FLATTEN_LEVEL": "100"}
    assert start_server(**most).api.ingest("app", '{"a":' * 100 + "1" + "}" * 100) == 1
    for name, value in most.items():
        assert name in refusal_to_start(Standalone(tmp_path / name, **{name: value + "0"}))
