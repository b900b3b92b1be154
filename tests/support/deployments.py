"""Real servers for tests."""

import sys
from contextlib import contextmanager
from pathlib import Path

from common.store.s3 import S3Store
from common.store.settings import S3Settings
from deploy import servers
from deploy.local import PORTS_NEEDED, LocalCluster
from deploy.processes import Process, free_port
from tests.support.api import Api, eventually

# Nothing is flushed or compacted unless a test asks, so each test knows where its rows are.
SETTINGS = {
    "P_FLUSH_INTERVAL": "3600",
    "P_COMPACT_INTERVAL": "3600",
    "P_MAX_DISK_USAGE_PERCENT": "100",
    "P_SUMMARY_MIN_ROWS": "0",  # So that a few rows are enough to test summaries.
}


class Standalone(Process):
    def __init__(self, folder, **settings):
        plain = servers.skidway("server", "local-store", free_port(), folder, SETTINGS | settings)
        super().__init__(plain.name, plain.command, plain.port, folder, plain.env)
        make_crashable(self)
        self.api = Api(self.url)
        self.data = folder / "data"
        self.staging = folder / "server-staging"

    def segments(self):
        return sorted(self.staging.glob("streams/*/*/*.wal"))

    def files(self, stream):
        paths = (self.data / stream).rglob("*.parquet")
        return sorted(str(path.relative_to(self.data)) for path in paths)


class Cluster(LocalCluster):
    def __init__(self, folder, **settings):
        super().__init__(folder, [free_port() for _ in range(PORTS_NEEDED)], SETTINGS | settings)
        self.api = Api(self.nginx.url)
        self.direct = [Api(ingestor.url) for ingestor in self.ingestors]
        self.extras = []
        for ingestor in self.ingestors:
            make_crashable(ingestor)

    @property
    def processes(self):
        return [*self.extras, *super().processes]

    @property
    def store(self):
        return s3_store(self.querier.env)

    def another(self, like, **settings):
        """A further node like this one, with nothing of its own on disk. It is not started."""
        own = ("P_ADDR", "P_STAGING_DIR")
        env = {name: value for name, value in like.env.items() if name not in own} | settings
        name = f"extra-{len(self.extras)}"
        self.extras.append(servers.skidway(name, "s3-store", free_port(), like.folder, env))
        return self.extras[-1]

    def restart_minio(self):
        servers.create_bucket(self.minio.start().url, "skidway")


def s3_store(env):
    fields = {name[2:].lower(): value for name, value in env.items() if name.startswith("P_S3_")}
    return S3Store(S3Settings(**fields))


def make_crashable(server):
    server.command = [sys.executable, Path(__file__).with_name("crashing.py"), server.command[-1]]


def arm(server, step):
    (server.folder / "crash-at").write_text(step)


def await_crash(server):
    eventually(lambda: not server.is_running)
    assert not (server.folder / "crash-at").exists(), "it died of something else"


@contextmanager
def running(deployment):
    try:
        deployment.start()
        yield deployment
    finally:
        processes = getattr(deployment, "processes", [deployment])
        for process in processes:
            process.kill()
    for process in processes:
        if process.log_path.exists():
            assert "Traceback" not in process.log_path.read_text(), process.log_path.read_text()


def refusal_to_start(server):
    """The one line that the server prints as it gives up."""
    server.launch()
    eventually(lambda: not server.is_running)
    assert server.stop() == 1
    return server.log_path.read_text().splitlines()[-1]
