"""The servers of a local cluster, each set to stay on loopback and to call nobody."""

import re
import sys
import time
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import boto3
from botocore.exceptions import ClientError

from deploy.processes import START_TIMEOUT_S, Process, free_port
from deploy.programs import program

MINIO_USER = "skidway"
MINIO_PASSWORD = "skidway-local"
REGION = "us-east-1"
AZURITE_ACCOUNT = "skidway"
AZURITE_KEY = b64encode(b"skidway-local").decode()

NGINX_MAIN = """
daemon off;
master_process off;
user root;  # With no master process, nginx only looks this up, and keeps running as the caller.
pid nginx.pid;
events { worker_connections 4096; }
http {
    access_log off;
    client_body_temp_path nginx-temp;
    proxy_temp_path nginx-temp;
    fastcgi_temp_path nginx-temp;
    uwsgi_temp_path nginx-temp;
    scgi_temp_path nginx-temp;
    include skidway.conf;
}
"""


def skidway(name: str, store: str, port: int, folder: Path, settings: Mapping[str, str]) -> Process:
    own = {"P_ADDR": f"127.0.0.1:{port}", "P_STAGING_DIR": f"{name}-staging"}
    command = [sys.executable, "-m", "skidway", store]
    return Process(name, command, port, folder, own | dict(settings))


def redis(port: int, folder: Path) -> Process:
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return Process("redis", [program("redis-server"), *options], port, folder)


def minio(port: int, folder: Path) -> Process:
    options = ["--quiet", "--address", f"127.0.0.1:{port}", "--certs-dir", "minio-certs"]
    env = {
        "MINIO_ROOT_USER": MINIO_USER,
        "MINIO_ROOT_PASSWORD": MINIO_PASSWORD,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    return Process("minio", [program("minio"), "server", *options, "minio-data"], port, folder, env)


def seaweedfs(port: int, folder: Path) -> Process:
    """Its S3 gateway is on `port`, and takes the same keys as MinIO."""
    options = ["-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    options += ["-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=1000"]
    options += ["-volume.minFreeSpace=100MiB", "-s3.port.iceberg=0", f"-s3.port={port}"]
    options += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
    options += [f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")]
    options += [f"-{part}.localSocket={part}.sock" for part in ("filer", "s3")]
    env = {"AWS_ACCESS_KEY_ID": MINIO_USER, "AWS_SECRET_ACCESS_KEY": MINIO_PASSWORD}
    return Process("seaweedfs", [program("weed"), "server", *options], port, folder, env)


def azurite(port: int, folder: Path) -> Process:
    script = program("azurite-blob")
    options = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--disableTelemetry"]
    options += ["--inMemoryPersistence", "--silent"]
    env = {"AZURITE_ACCOUNTS": f"{AZURITE_ACCOUNT}:{AZURITE_KEY}"}
    return Process("azurite", [script.with_name("node"), script, *options], port, folder, env)


def create_bucket(endpoint: str, bucket: str) -> dict[str, str]:
    """Create the bucket unless it exists, and return the settings that reach it."""
    client = boto3.Session(MINIO_USER, MINIO_PASSWORD, region_name=REGION).client(
        "s3", endpoint_url=endpoint
    )
    deadline = time.monotonic() + START_TIMEOUT_S
    while True:
        try:
            client.create_bucket(Bucket=bucket)
            break
        except client.exceptions.BucketAlreadyOwnedByYou:
            break
        except ClientError:  # MinIO listens a moment before it serves.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
    # The first write to a new SeaweedFS can take longer than a node waits.
    client.put_object(Bucket=bucket, Key="first", Body=b"x")
    client.delete_object(Bucket=bucket, Key="first")
    return {
        "P_S3_URL": endpoint,
        "P_S3_REGION": REGION,
        "P_S3_BUCKET": bucket,
        "P_S3_ACCESS_KEY": MINIO_USER,
        "P_S3_SECRET_KEY": MINIO_PASSWORD,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def nginx(ports: list[int], folder: Path) -> Process:
    """Serve nginx.conf with these ports: its own, the two ingestors', and the query node's."""
    site = (Path(__file__).parent / "nginx.conf").read_text()
    site = re.sub(r":800(\d)", lambda found: f":{ports[int(found[1])]}", site)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "skidway.conf").write_text(site)
    (folder / "nginx.conf").write_text(NGINX_MAIN)
    options = ["-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
    return Process("nginx", [program("nginx"), *map(str, options)], ports[0], folder)
