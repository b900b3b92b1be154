"""Keep each tenant's objects as its spec says, and report how it is.

A tenant owns its objects, so Kubernetes removes them when it goes. It does not own its bucket, its
staging volumes or its Secrets, so those stay, and a tenant of the same name finds them again.
"""

import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kubernetes.dynamic import DynamicClient
from kubernetes.dynamic.exceptions import ConflictError, DynamicApiError, NotFoundError

from common.store.settings import GOOGLE_URL
from skidway.operator import manifests
from skidway.operator.manifests import Object

GROUP, VERSION, KIND = "skidway.internal", "v1", "SkidwayTenant"
MANAGER = "skidway-operator"


class Refusal(Exception):
    """Why a tenant cannot be made what its spec says."""


class Tenants:
    def __init__(self, client: DynamicClient) -> None:
        self._client = client
        self._tenants = client.resources.get(api_version=f"{GROUP}/{VERSION}", kind=KIND)
        self._turn = threading.Lock()  # So that two tenants cannot both find a bucket free.

    def reconcile(self, namespace: str, name: str, *, is_thorough: bool) -> None:
        """Unless it is thorough, it takes the objects of an unchanged spec to be unchanged."""
        with self._turn, suppress(NotFoundError):
            tenant = self._tenants.get(name, namespace).to_dict()
            if "deletionTimestamp" in tenant["metadata"]:
                return
            old, generation = tenant.get("status", {}), tenant["metadata"]["generation"]
            is_applied = old.get("observedGeneration") == generation and old["phase"] != "Refused"
            try:
                if is_thorough or not is_applied:
                    self._apply(tenant)
                status = self._status(namespace, name) | {"observedGeneration": generation}
            except Refusal as error:
                status = {"phase": "Refused", "message": str(error)}
            if old | status != old:
                self._client.patch(
                    self._tenants.status,
                    {"status": status},
                    name,
                    namespace,
                    content_type="application/merge-patch+json",
                )

    def _apply(self, tenant: Object) -> None:
        name, namespace, uid = (tenant["metadata"][key] for key in ("name", "namespace", "uid"))
        self._check_bucket_is_free(tenant)
        wanted = manifests.objects(name, tenant["spec"])
        owner = {"apiVersion": tenant["apiVersion"], "kind": KIND, "name": name, "uid": uid}

        def apply(item: Object, dry_run: str | None = None) -> None:
            self._resource(item).server_side_apply(
                item,
                namespace=namespace,
                field_manager=MANAGER,
                force_conflicts=True,
                dry_run=dry_run,
            )

        try:
            # All are tried first, or a refused tenant could run on a bucket that still seems free.
            for item in wanted:
                self._check_is_ours(item, namespace, uid)
                item["metadata"]["ownerReferences"] = [owner | {"controller": True}]
                apply(item, dry_run="All")
            with suppress(ConflictError):
                credentials = manifests.new_credentials(name)
                self._resource(credentials).create(credentials, namespace)
            for item in wanted:
                apply(item)
        except DynamicApiError as error:
            raise Refusal(f"Kubernetes answered: {error.summary()}") from error

    def _check_bucket_is_free(self, tenant: Object) -> None:
        """Tenants on one bucket would be one Skidway, with each other's logs and users."""
        if _is_admitted(tenant):
            return
        for other in self._tenants.get().to_dict()["items"]:
            if _is_admitted(other) and bucket_of(other) == bucket_of(tenant):
                raise Refusal("another tenant uses this bucket")

    def _check_is_ours(self, item: Object, namespace: str, uid: str) -> None:
        name = item["metadata"]["name"]
        with suppress(NotFoundError):
            found = self._resource(item).get(name, namespace).to_dict()
            if uid not in [owner["uid"] for owner in found["metadata"].get("ownerReferences", [])]:
                raise Refusal(f"{item['kind']} {name} exists, and is not this tenant's")

    def _status(self, namespace: str, name: str) -> Object:
        def workload(kind: str, part: str) -> Object:
            resource = self._client.resources.get(api_version="apps/v1", kind=kind)
            return dict(resource.get(f"{name}-{part}", namespace).to_dict())

        workloads = {
            "ingestor": workload("StatefulSet", "ingestor"),
            "query": workload("Deployment", "query"),
            "redis": workload("Deployment", "redis"),
        }
        waiting = ", ".join(part for part, found in workloads.items() if not _is_settled(found))
        return {
            "phase": "Progressing" if waiting else "Ready",
            "message": f"waiting for pods: {waiting}" if waiting else "",
            "ingestors": workloads["ingestor"]["status"].get("readyReplicas", 0),
            "queriers": workloads["query"]["status"].get("readyReplicas", 0),
            "ingestUrl": f"http://{name}-ingestor.{namespace}:8000",
            "queryUrl": f"http://{name}-query.{namespace}:8000",
        }

    def _resource(self, item: Object) -> Any:
        return self._client.resources.get(api_version=item["apiVersion"], kind=item["kind"])


def _is_admitted(tenant: Object) -> bool:
    return "observedGeneration" in tenant.get("status", {})


def bucket_of(tenant: Object) -> tuple[str, ...]:
    """Equal for the usual ways to spell one bucket's address."""
    store = tenant["spec"]["store"]
    url = store.get("url") or GOOGLE_URL
    place = re.sub(r"^\w+://|(:80|:443)?/*$", "", url.lower())
    place = re.sub(r"\.svc(\.cluster\.local)?(?=[:/]|$)", "", place)
    if place.endswith(".amazonaws.com"):  # A bucket has one name at every region's address.
        place = "amazonaws.com"
    account = store["account"] if store["type"] == "blob" else ""
    return place, account, store["bucket"]


def _is_settled(workload: Mapping[str, Any]) -> bool:
    status = workload["status"]
    counts = {status.get(key, 0) for key in ("replicas", "readyReplicas", "updatedReplicas")}
    is_current = status.get("observedGeneration") == workload["metadata"]["generation"]
    return is_current and counts == {workload["spec"]["replicas"]}
