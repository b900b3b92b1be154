"""New buckets of every kind, each with explicit keys. A store starts when it is first needed."""

import hmac
import json
import secrets
from base64 import b64decode, b64encode
from contextlib import ExitStack
from dataclasses import dataclass
from email.utils import formatdate
from functools import cached_property
from unittest.mock import patch

import httpx

from deploy import servers
from deploy.processes import free_port
from skidway.stores import open_bucket
from tests.support.deployments import running
from tests.support.stand_ins import Ceph, Google, serving

KINDS = ["minio", "seaweedfs", "ceph", "azure", "google"]
COMMANDS = {"s3": "s3-store", "az": "blob-store", "gs": "gcs-store"}


@dataclass
class Bucket:
    scheme: str
    name: str
    env: dict

    @property
    def command(self):
        return COMMANDS[self.scheme]

    @property
    def address(self):
        return f"{self.scheme}://{self.name}"

    def open(self):
        with patch.dict("os.environ", self.env):
            return open_bucket(self.scheme)

    def env_as(self, role):
        return {
            f"P_{role}_{name[2:]}" if name.startswith("P_") else name: value
            for name, value in self.env.items()
        }


class Buckets(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        # Should a client look for credentials after all, it finds a closed port on loopback.
        nowhere = f"127.0.0.1:{free_port()}"
        self._backstops = {
            "GCE_METADATA_HOST": nowhere,
            "GCE_METADATA_IP": nowhere,
            "AZURE_MSI_ENDPOINT": f"http://{nowhere}",
            "AZURE_AUTHORITY_HOST": f"http://{nowhere}",
        }

    def new(self, kind, write_pause_s=0):
        name = secrets.token_hex(8)
        if kind == "azure":
            return Bucket("az", name, self._create_container(name) | self._backstops)
        if kind == "google":
            self.google.create_bucket(name, write_pause_s)
            key = self._folder / "key.json"
            key.write_text(json.dumps(self.google.service_account))
            env = {"P_GCS_URL": self.google.url, "P_GCS_BUCKET": name, "P_GCS_KEY_FILE": str(key)}
            return Bucket("gs", name, env | self._backstops)
        return Bucket("s3", name, servers.create_bucket(getattr(self, kind).url, name))

    @cached_property
    def minio(self):
        return self._start(servers.minio)

    @cached_property
    def seaweedfs(self):
        return self._start(servers.seaweedfs)

    @cached_property
    def azurite(self):
        return self._start(servers.azurite)

    @cached_property
    def ceph(self):
        return self.enter_context(serving(Ceph(self.minio.port)))

    @cached_property
    def google(self):
        return self.enter_context(serving(Google()))

    def _start(self, server):
        return self.enter_context(running(server(free_port(), self._folder / server.__name__)))

    def _create_container(self, name):
        """obstore cannot, so this signs the one request with the account's key."""
        account, key = servers.AZURITE_ACCOUNT, servers.AZURITE_KEY
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
        lines = ["PUT", *[""] * 11, *map(":".join, headers.items()), f"/{account}/{account}/{name}"]
        text = "\n".join([*lines, "restype:container"])
        signature = b64encode(hmac.digest(b64decode(key), text.encode(), "sha256")).decode()
        headers["Authorization"] = f"SharedKey {account}:{signature}"
        url = f"{self.azurite.url}/{account}"
        with httpx.Client(headers=headers, timeout=60, trust_env=False, verify=False) as client:
            client.put(f"{url}/{name}?restype=container").raise_for_status()
        return {
            "P_AZR_URL": url,
            "P_AZR_ACCOUNT": account,
            "P_AZR_CONTAINER": name,
            "P_AZR_ACCESS_KEY": key,
        }
