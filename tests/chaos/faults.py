"""The cluster under test, and what can go wrong with it. Each fault ends with its block."""

import math
import resource
import signal
import struct
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import redis

from common.clock import MINUTE
from deploy import servers
from tests.chaos.power import Disk
from tests.chaos.wire import Wire
from tests.support.deployments import Cluster

SETTINGS = {
    "P_FLUSH_INTERVAL": "1",
    "P_COMPACT_INTERVAL": "1",
    "P_PMETA_INTERVAL": "5",
    "P_QUERY_WORKERS": "1",
    "P_SQL_TIMEOUT": "10",  # So that replaced files are purged while the campaign runs.
    "PYTHONPATH": str(Path(__file__).parents[2]),
}
REDIS_RECOVERY_S = 3  # After an outage, a node rests Redis for a moment, and then catches up.


class Rig(Cluster):
    """Two ingestors, one of them with P_ACK=bucket, and two query nodes."""

    def __init__(self, folder, random, history, **settings):
        super().__init__(folder, **SETTINGS | settings)
        self.random, self.history = random, history
        self.to_bucket, self.to_redis = Wire(self.minio.port, random), Wire(self.redis.port, random)
        self.queriers = [self.querier, self.another(self.querier)]
        self.nodes = [*self.ingestors, *self.queriers]
        self.ingestors[1].env["P_ACK"] = "bucket"
        for node in self.nodes:
            node.command = [sys.executable, "-m", "tests.chaos.node", "s3-store"]
            node.env["P_REDIS_URL"] = f"redis://127.0.0.1:{self.to_redis.port}"
            _skew_file(node).write_bytes(bytes(8))

    def start(self):
        self.redis.start()
        bucket = servers.create_bucket(self.minio.start().url, "skidway")
        for node in self.nodes:
            node.env |= bucket | {"P_S3_URL": f"http://127.0.0.1:{self.to_bucket.port}"}
            self.revive(node)
        self.nginx.start()

    def revive(self, node):
        """As an orchestrator would, since a node cannot start while the bucket is down."""
        for _ in range(20):
            with suppress(RuntimeError):
                return node.start()
            node.kill()
        return node.start()

    def faults(self):
        """Each fault, and the parts that it can strike."""
        return {
            self.kill: self.nodes,
            self.restart: self.nodes,
            self.pause: self.nodes,
            self.cut_power: self.ingestors,
            self.fill_disk: self.nodes,
            self.skew_clock: self.nodes,
            self.cut_redis: [self.redis],
            self.flush_redis: [self.redis],
            self.slow_bucket: [self.minio],
            self.fail_bucket: [self.minio],
            self.lose_replies: [self.minio],
        }

    @contextmanager
    def kill(self, node):
        node.kill()
        yield
        self.revive(node)

    @contextmanager
    def restart(self, node):
        node.stop()
        yield
        self.revive(node)

    @contextmanager
    def pause(self, node):
        process = psutil.Process(node.pid)
        process.send_signal(signal.SIGSTOP)
        yield
        process.send_signal(signal.SIGCONT)

    @contextmanager
    def cut_power(self, node):
        with self.kill(node):
            Disk(node.folder / node.env["P_STAGING_DIR"]).cut_power(self.random)
            yield

    @contextmanager
    def fill_disk(self, node):
        """The kernel lets no file of the node or its workers grow past a few kilobytes."""

        def limit(size):
            process = psutil.Process(node.pid)
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit(self.random.choice([0, 500, 8000]))
        yield
        limit(resource.RLIM_INFINITY)

    @contextmanager
    def skew_clock(self, node):
        """It stays so until the next skew."""
        with _skew_file(node).open("r+b") as file:
            file.write(struct.pack("q", self.random.randint(-10 * MINUTE, 10 * MINUTE)))
        yield

    @contextmanager
    def cut_redis(self, _):
        outages, start = self.history.redis_outages, time.monotonic()
        outages.append((start, math.inf))
        with _setting(self.to_redis, is_cut=True):
            yield
        outages[outages.index((start, math.inf))] = start, time.monotonic() + REDIS_RECOVERY_S

    @contextmanager
    def flush_redis(self, _):
        start = time.monotonic()
        with redis.Redis("127.0.0.1", self.redis.port) as client:
            client.flushall()
        self.history.redis_outages.append((start, time.monotonic() + REDIS_RECOVERY_S))
        yield

    def slow_bucket(self, _):
        return _setting(self.to_bucket, delay_s=self.random.choice([0.2, 1, 4]))

    def fail_bucket(self, _):
        return _setting(self.to_bucket, failing=self.random.choice([0.3, 0.7, 1]))

    def lose_replies(self, _):
        return _setting(self.to_bucket, losing=self.random.choice([0.3, 0.7, 1]))


@contextmanager
def _setting(wire, **fault):
    [(name, value)] = fault.items()
    setattr(wire, name, value)
    yield
    setattr(wire, name, 0)


def _skew_file(node):
    return node.folder / f"{node.env['P_STAGING_DIR']}.skew"
