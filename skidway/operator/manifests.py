"""The objects that a tenant stands for: the manifests of deploy/kubernetes, made its own."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jsonpatch
import yaml

from common.settings import GIB

Object = dict[str, Any]

# For each type of store, the setting that each key of `spec.store` becomes.
STORE_SETTINGS = {
    "s3": {"url": "P_S3_URL", "bucket": "P_S3_BUCKET", "region": "P_S3_REGION"},
    "blob": {"url": "P_AZR_URL", "bucket": "P_AZR_CONTAINER", "account": "P_AZR_ACCOUNT"},
    "gcs": {"url": "P_GCS_URL", "bucket": "P_GCS_BUCKET"},
}
STAGING_SHARE = 0.8  # Of a volume. The rest is for its file system, and for rows in flight.


def objects(name: str, spec: Mapping[str, Any]) -> list[Object]:
    found = {
        (item["kind"], item["metadata"]["name"].removeprefix(f"{name}-")): item
        for file in _load("base/kustomization.yaml", name)[0]["resources"]
        for item in _load(f"base/{file}", name)
    }
    ingestors, queriers = found["StatefulSet", "ingestor"], found["Deployment", "query"]
    settings = _settings(spec)
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    for workload, wanted in (ingestors, spec["ingestors"]), (queriers, spec["queriers"]):
        template = workload["spec"]["template"]
        # So that a change of the settings restarts the pods.
        template["metadata"]["annotations"] = {"skidway.internal/settings": digest}
        [container] = template["spec"]["containers"]
        container["image"] = spec["image"]
        container["resources"] = wanted.get("resources", container["resources"])
    queriers["spec"]["replicas"] = spec["queriers"]["replicas"]
    # The autoscaler alone sets the count, also a fixed one, so that nothing contends with it.
    least = spec["ingestors"]["replicas"]
    most = max(least, spec["ingestors"].get("maxReplicas", 0))
    found["HorizontalPodAutoscaler", "ingestor"]["spec"].update(minReplicas=least, maxReplicas=most)
    _stage(ingestors, spec["staging"], name)
    return [_core("ConfigMap", f"{name}-settings", data=settings), *found.values()]


def new_credentials(name: str) -> Object:
    passwords = {key: secrets.token_hex(16) for key in ("P_PASSWORD", "REDIS_PASSWORD")}
    return _core("Secret", f"{name}-credentials", stringData={"P_USERNAME": "admin"} | passwords)


def _settings(spec: Mapping[str, Any]) -> dict[str, str]:
    store, size = spec["store"], int(spec["staging"]["size"].removesuffix("Gi")) * GIB
    return {
        "P_STAGING_MAX_SIZE": str(int(size * STAGING_SHARE)),
        **spec["settings"],
        "STORE": f"{store['type']}-store",
        **{setting: store.get(key, "") for key, setting in STORE_SETTINGS[store["type"]].items()},
    }


def _stage(ingestors: Object, staging: Mapping[str, Any], name: str) -> None:
    if staging["diskless"]:
        jsonpatch.apply_patch(ingestors, _load("diskless/ingestor.yaml", name)[0], in_place=True)
        return
    [claim] = ingestors["spec"]["volumeClaimTemplates"]
    claim["spec"]["resources"]["requests"]["storage"] = staging["size"]
    if "storageClassName" in staging:
        claim["spec"]["storageClassName"] = staging["storageClassName"]


def _load(path: str, name: str) -> list[Any]:
    """The API server has checked that the name is letters, digits and dashes."""
    text = (files(__package__) / "kubernetes" / path).read_text()
    return list(
        yaml.safe_load_all(text.replace("skidway-", f"{name}-").replace('"skidway"', f'"{name}"'))
    )


def _core(kind: str, name: str, **content: object) -> Object:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **content}
