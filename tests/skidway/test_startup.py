"""A bad setting stops start-up, with one line that names it."""

import pytest

from deploy import servers
from deploy.processes import free_port
from tests.support.api import Api
from tests.support.deployments import Standalone, refusal_to_start, running


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"P_PARQUET_COMPRESSION_ALGO": "lzo"}, "can write lzo"),
        ({"P_PARQUET_COMPRESSION_ALGO": "zip"}, "'zstd'"),
        ({"P_ADDR": "http://localhost:8000"}, "no scheme"),
        ({"P_ACK": "never"}, "'disk' or 'bucket'"),
        ({"P_FLUSH_INTERVAL": "1m"}, "number"),
        ({"P_INGESTOR_ENDPOINT": "$NO_SUCH_HOST:8000"}, "not set"),
        ({"P_MODE": "ingest"}, "P_REDIS_URL"),
        ({"P_MODE": "query", "P_REDIS_URL": "redis://127.0.0.1:1"}, "run s3-store"),
        ({"P_REDIS_URL": "127.0.0.1:1"}, "redis://"),
        ({"P_TLS_CERT_PATH": __file__}, "both or neither"),
        ({"P_TLS_CERT_PATH": __file__, "P_TLS_KEY_PATH": __file__}, "not a PEM"),
        ({"P_STAGING_DIR": f"{__file__}/staging"}, "cannot use"),
        ({"P_FS_DIR": f"{__file__}/data"}, "cannot open"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_setting_is_named(tmp_path, settings, phrase):
    server = Standalone(tmp_path, **settings)
    line = refusal_to_start(server)
    assert next(iter(settings)) in line
    assert phrase in line
    assert server.log_path.read_text() == line + "\n"


def test_a_taken_port_and_a_staging_directory_in_use(start_server, tmp_path):
    first = start_server()
    rival = Standalone(tmp_path / "rival", P_ADDR=f"127.0.0.1:{first.port}")
    assert "P_ADDR: cannot listen" in refusal_to_start(rival)
    rival = Standalone(tmp_path / "rival", P_STAGING_DIR=str(first.staging))
    assert "another server is using" in refusal_to_start(rival)


def test_unflushed_rows_are_never_handed_to_another_store(start_server, tmp_path):
    server = start_server()
    server.api.ingest("app", {"n": 1})
    server.kill()
    assert "another deployment" in refusal_to_start(Standalone(tmp_path, P_FS_DIR="elsewhere"))
    assert server.start().api.count("app") == 1


def test_the_store_kind_cannot_change(start_server, tmp_path):
    start_server().stop()
    with running(servers.minio(free_port(), tmp_path)) as minio:
        bucket = servers.create_bucket(minio.url, "logs")

        def on_s3(**settings):
            return servers.skidway("server", "s3-store", free_port(), tmp_path, bucket | settings)

        assert "the store kind cannot change" in refusal_to_start(on_s3())
        assert "P_S3_BUCKET: it must be set" in refusal_to_start(on_s3(P_S3_BUCKET=""))
        assert "NoSuchBucket" in refusal_to_start(on_s3(P_S3_BUCKET="missing"))
        with running(on_s3(P_STAGING_DIR="new")) as standalone:
            api = Api(standalone.url)
            api.ingest("app", {"n": 1})
            api.flush("app")
            assert api.count("app") == 1
