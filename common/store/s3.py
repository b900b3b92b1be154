"""S3 and its relatives, through boto3.

Some Ceph gateways fail every condition that holds a quoted ETag. The quotes are dropped only on
proof of that: a write was refused, and yet the object still has the ETag that it named.
"""

import hashlib
import shutil
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from common.store.base import DirectAccess, Stored, StoreError
from common.store.settings import S3Settings

DELETE_BATCH_KEYS = 1000  # S3's limit for one request
LOST_RACE = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}


class S3Store:
    kind = "S3 bucket"
    folder: Path | None = None

    def __init__(self, settings: S3Settings) -> None:
        self._settings = settings
        self._bucket = settings.s3_bucket
        self._endpoint = str(settings.s3_url).rstrip("/")
        self.location = f"{self._endpoint}/{self._bucket}"
        self._takes_quotes: bool | None = None  # Known once a write with If-Match has passed.
        config = Config(
            s3={"addressing_style": "path" if settings.s3_path_style else "virtual"},
            # Callers retry at their own pace, and must hear of an outage in seconds.
            retries={"mode": "standard", "total_max_attempts": 2},
            connect_timeout=3,
            read_timeout=15,
            max_pool_connections=64,
            # Several S3-compatible stores refuse boto3's default checksum headers.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._faults("open", ""):
            self._session = boto3.Session(
                settings.s3_access_key, settings.s3_secret_key, region_name=settings.s3_region
            )
            self._client = self._session.client(
                "s3",
                endpoint_url=self._endpoint,
                verify=False if settings.s3_tls_skip_verify else None,
                config=config,
            )
        self._client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)

    def get(self, key: str, *, cached: Stored | None = None) -> Stored | None:
        stored = self._get(key, {"IfNoneMatch": self._spell(cached.etag)} if cached else {}, cached)
        return cached if stored == cached else stored

    def get_range(self, key: str, start: int, size: int) -> bytes | None:
        stored = self._get(key, {"Range": f"bytes={start}-{start + size - 1}"}, None)
        return stored.data if stored else None

    def _get(self, key: str, condition: dict[str, str], cached: Stored | None) -> Stored | None:
        with self._faults("read", key):
            try:
                reply = self._client.get_object(Bucket=self._bucket, Key=key, **condition)
            except ClientError as error:
                if _code(error) == "304":
                    return cached
                if _code(error) == "NoSuchKey":
                    return None
                raise
            return Stored(reply["Body"].read(), reply["ETag"])

    def get_file(self, key: str, target: Path) -> bool:
        with self._faults("read", key):
            try:
                reply = self._client.get_object(Bucket=self._bucket, Key=key)
            except self._client.exceptions.NoSuchKey:
                return False
            with target.open("wb") as file:
                shutil.copyfileobj(reply["Body"], file)
        return True

    def put(self, key: str, data: bytes) -> None:
        with self._faults("write", key):
            self._client.put_object(Bucket=self._bucket, Key=key, Body=data)

    def put_file(self, key: str, source: Path) -> None:
        with self._faults("write", key), source.open("rb") as file:
            self._client.put_object(Bucket=self._bucket, Key=key, Body=file)

    def put_if(self, key: str, data: bytes, *, etag: str | None) -> bool:
        if not etag:
            return self._put_if(key, data, IfNoneMatch="*")
        if self._takes_quotes is not None:
            return self._put_if(key, data, IfMatch=self._spell(etag))
        if self._put_if(key, data, IfMatch=etag):
            self._takes_quotes = True
            return True
        current = self.get(key)
        if current and current.etag == etag and self._put_if(key, data, IfMatch=etag.strip('"')):
            self._takes_quotes = False
            return True
        return False

    def _spell(self, etag: str) -> str:
        return etag.strip('"') if self._takes_quotes is False else etag

    def _put_if(self, key: str, data: bytes, **condition: str) -> bool:
        with self._faults("write", key):
            try:
                self._client.put_object(Bucket=self._bucket, Key=key, Body=data, **condition)
            except ClientError as error:
                if _code(error) in LOST_RACE:
                    return False
                raise
        return True

    def keys(self, prefix: str) -> list[str]:
        return [entry["Key"] for entry in self._list("Contents", Prefix=prefix)]

    def top_folders(self, prefix: str = "") -> list[str]:
        entries = self._list("CommonPrefixes", Prefix=prefix, Delimiter="/")
        return sorted(entry["Prefix"][len(prefix) : -1] for entry in entries)

    def delete(self, keys: list[str]) -> None:
        for start in range(0, len(keys), DELETE_BATCH_KEYS):
            batch = [{"Key": key} for key in keys[start : start + DELETE_BATCH_KEYS]]
            with self._faults("delete", keys[start]):
                reply = self._client.delete_objects(
                    Bucket=self._bucket, Delete={"Objects": batch, "Quiet": True}
                )
            if failures := reply.get("Errors"):  # These arrive inside a 200.
                key, code = failures[0]["Key"], failures[0]["Code"]
                raise StoreError(f"cannot delete s3://{self._bucket}/{key}: {code}")

    def direct_access(self) -> DirectAccess:
        """Credentials are resolved here, so the query engine never goes looking for its own."""
        settings = self._settings
        with self._faults("find credentials for", ""):
            credentials = self._session.get_credentials().get_frozen_credentials()
        virtual_host = self._endpoint.replace("://", f"://{self._bucket}.", 1)
        options = {
            "AWS_ENDPOINT": self._endpoint if settings.s3_path_style else virtual_host,
            "AWS_VIRTUAL_HOSTED_STYLE_REQUEST": str(not settings.s3_path_style).lower(),
            "AWS_ALLOW_INVALID_CERTIFICATES": str(settings.s3_tls_skip_verify).lower(),
            "AWS_REGION": settings.s3_region,
            "AWS_ACCESS_KEY_ID": credentials.access_key,
            "AWS_SECRET_ACCESS_KEY": credentials.secret_key,
        }
        if credentials.token:
            options["AWS_SESSION_TOKEN"] = credentials.token
        return DirectAccess(f"s3://{self._bucket}/", options)

    def _list(self, section: str, **query: str) -> list[dict[str, Any]]:
        with self._faults("list", query.get("Prefix", "")):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, **query
            )
            return [entry for page in pages for entry in page.get(section, [])]

    @contextmanager
    def _faults(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, OSError) as error:
            raise StoreError(f"cannot {verb} s3://{self._bucket}/{key}: {error}") from error


def _add_md5(request: Any, **_: object) -> None:
    """boto3 sends a CRC instead, and stores that predate it refuse to delete."""
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    del request.headers["Content-MD5"]
    request.headers["Content-MD5"] = b64encode(digest).decode()


def _code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))
