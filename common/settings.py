"""The settings of a node, read once from the environment. docs/settings.md describes each."""

import os
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AnyHttpUrl,
    DirectoryPath,
    Field,
    FilePath,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from common.errors import StartupError

DEFAULT_PASSWORD = "admin"
MIB = 2**20
GIB = 2**30

Codec = Literal["uncompressed", "snappy", "gzip", "brotli", "lz4", "lz4_raw", "zstd"]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = urlsplit(f"//{text}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError(f"{text!r} is not host:port (it takes no scheme)")
        return cls(parts.hostname, parts.port)

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Environment(BaseSettings):
    """A group of P_* settings. A feature may keep its own group beside its code."""

    model_config = SettingsConfigDict(env_prefix="P_", env_ignore_empty=True, frozen=True)


class Settings(Environment):
    mode: Literal["all", "ingest", "query"] = "all"
    username: str = "admin"
    password: str = Field(DEFAULT_PASSWORD, repr=False)
    addr: Annotated[Address, NoDecode] = Address("0.0.0.0", 8000)
    ingestor_endpoint: Annotated[Address | None, NoDecode] = None
    querier_endpoint: Annotated[Address | None, NoDecode] = None
    origin_uri: AnyHttpUrl | None = None
    tls_cert_path: FilePath | None = None
    tls_key_path: FilePath | None = None
    trusted_ca_certs_dir: DirectoryPath | None = None
    tls_skip_verify: bool = False
    redis_url: str | None = Field(None, repr=False)

    fs_dir: Path = Path("data")
    staging_dir: Path = Path("staging")
    staging_max_size: int = Field(10 * GIB, gt=0)
    ack: Literal["disk", "bucket"] = "disk"
    flush_interval: Seconds = 60
    idempotency_window: Seconds = 3600
    idempotency_patience: float = Field(120, ge=3, allow_inf_nan=False)
    max_event_payload_size: int = Field(10 * MIB, ge=100, le=100 * MIB)
    dataset_field_count_limit: int = Field(1000, ge=1, le=1000)
    max_flatten_level: int = Field(10, ge=1, le=100)
    parquet_compression_algo: Codec = "zstd"
    parquet_row_group_size: int = Field(262_144, gt=0)

    query_memory_limit: float | None = Field(None, ge=0.25, allow_inf_nan=False)
    query_workers: int = Field(4, ge=1, le=256)
    query_partial: bool = False
    compact_interval: Seconds = 10
    query_summaries: bool = True
    hot_tier_dir: Path | None = None
    hot_tier_size: int = Field(10 * GIB, ge=0)
    max_disk_usage_percent: float = Field(80, ge=0, le=100)
    sql_timeout: Seconds = 300
    pmeta_interval: int = Field(60, ge=1)

    @field_validator("mode", "ack", "parquet_compression_algo", mode="before")
    @classmethod
    def _choose(cls, word: str) -> str:
        if word.lower() == "lzo":
            raise ValueError("no maintained Parquet library can write lzo; choose zstd or lz4")
        return word.lower()

    @field_validator("addr", "ingestor_endpoint", "querier_endpoint", mode="before")
    @classmethod
    def _locate(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        expanded = os.path.expandvars(value)
        if "$" in expanded:
            raise ValueError(f"{value!r} names a variable that is not set")
        return Address.parse(expanded)

    @field_validator("username", "password")
    @classmethod
    def _trim(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("it must not be blank")
        return text.strip()

    @field_validator("redis_url")
    @classmethod
    def _check_redis(cls, url: str | None) -> str | None:
        if url and urlsplit(url).scheme not in ("redis", "rediss", "unix"):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        return url

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.mode != "all" and not self.redis_url:
            raise ValueError(f"P_REDIS_URL: it is required when P_MODE is {self.mode}")
        if bool(self.tls_cert_path) != bool(self.tls_key_path):
            raise ValueError("P_TLS_CERT_PATH and P_TLS_KEY_PATH: set both or neither")
        if ":" in self.username:
            raise ValueError("P_USERNAME: Basic authentication allows no colon in a name")
        return self

    @property
    def listen_on(self) -> Address:
        """P_ADDR, unless that would open the default password to the network."""
        if self.password == DEFAULT_PASSWORD and not self.addr.is_loopback:
            return Address("127.0.0.1", self.addr.port)
        return self.addr

    @property
    def advertised_url(self) -> str:
        """Where other nodes reach this one."""
        endpoint = self.querier_endpoint if self.mode == "query" else self.ingestor_endpoint
        address = endpoint or self.listen_on
        if address.host in ("0.0.0.0", "::"):
            address = Address(socket.gethostname(), address.port)
        return f"{'https' if self.tls_cert_path else 'http'}://{address}/"


S = TypeVar("S", bound=Environment)


def from_environment(model: type[S], prefix: str = "P_", **given: Any) -> S:
    try:
        return model(_env_prefix=prefix, **given)
    except ValidationError as error:
        problem = error.errors()[0]
        is_missing = problem["type"] == "missing"
        reason = "it must be set" if is_missing else problem["msg"].removeprefix("Value error, ")
        name = f"{prefix}{str(problem['loc'][0]).upper()}: " if problem["loc"] else ""
        raise StartupError(name + reason) from error
