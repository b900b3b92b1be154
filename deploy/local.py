"""A whole cluster on loopback: nginx, two ingestors, a query node, Redis and MinIO."""

import argparse
import os
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from deploy import servers
from deploy.processes import Process, is_listening

PORTS_NEEDED = 6
RESTART_AFTER_S = 10


class LocalCluster:
    def __init__(self, folder: Path, ports: list[int], settings: Mapping[str, str]) -> None:
        self.redis = servers.redis(ports[4], folder)
        self.minio = servers.minio(ports[5], folder)
        self.nginx = servers.nginx(ports[:4], folder)
        shared = {**settings, "P_REDIS_URL": f"redis://127.0.0.1:{self.redis.port}"}

        def node(name: str, mode: str, port: int) -> Process:
            return servers.skidway(name, "s3-store", port, folder, shared | {"P_MODE": mode})

        self.ingestors = [node(f"ingestor-{n}", "ingest", ports[n]) for n in (1, 2)]
        self.querier = node("querier", "query", ports[3])

    @property
    def processes(self) -> list[Process]:
        """In the order in which to stop them."""
        return [self.nginx, *self.ingestors, self.querier, self.redis, self.minio]

    def start(self) -> None:
        self.redis.start()
        bucket = servers.create_bucket(self.minio.start().url, "skidway")
        nodes = [*self.ingestors, self.querier]
        for node in nodes:
            node.env |= bucket
            node.launch()
        for node in nodes:
            node.wait_until_listening()
        self.nginx.start()

    def stop(self) -> None:
        for process in self.processes:
            process.stop()


def supervise(cluster: LocalCluster) -> None:
    """Bring back whatever dies, after a pause, as an orchestrator would."""
    while True:
        time.sleep(0.5)
        for process in cluster.processes:
            if not process.is_running:
                print(f"{process.name} is down; restarting it in {RESTART_AFTER_S} s", flush=True)
                time.sleep(RESTART_AFTER_S)
                try:
                    print(f"{process.name} is back, as pid {process.start().pid}", flush=True)
                except RuntimeError as error:
                    print(error, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="nginx's; five more follow it")
    parser.add_argument("--folder", type=Path, default=Path(".cluster"), help="for data and logs")
    options = parser.parse_args()
    settings = {name: value for name, value in os.environ.items() if name.startswith("P_")}
    ports = list(range(options.port, options.port + PORTS_NEEDED))
    if taken := next(filter(is_listening, ports), None):
        sys.exit(f"port {taken} is taken; free it, or use others: make cluster ARGS='--port 9000'")
    cluster = LocalCluster(options.folder.resolve(), ports, settings)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            cluster.start()
            for process in cluster.processes:
                print(f"{process.name:<11} port {process.port}  pid {process.pid}")
            print(f"Ready at {cluster.nginx.url}. Logs are in {options.folder}. Ctrl-C stops it.")
            sys.stdout.flush()
            supervise(cluster)
    except RuntimeError as error:
        sys.exit(str(error))
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        cluster.stop()


if __name__ == "__main__":
    main()
