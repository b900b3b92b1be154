"""What only a real kubelet or network would show, read from a tenant's objects instead."""

import pytest

from common.settings import from_environment
from common.store.settings import AzureSettings, GcsSettings, S3Settings
from skidway.operator.manifests import objects
from skidway.operator.tenants import bucket_of

S3 = {"type": "s3", "url": "https://s3.eu-west-1.amazonaws.com", "region": "a", "bucket": "logs"}
MINIO = S3 | {"url": "http://minio.store:9000"}
AZURE = {"type": "blob", "url": "https://a.blob.core.windows.net", "account": "a", "bucket": "logs"}
GCS = {"type": "gcs", "bucket": "logs"}


def made(kind, store=S3):
    sizes = {"ingestors": {"replicas": 2}, "queriers": {"replicas": 1}}
    staging = {"diskless": False, "size": "12Gi"}
    spec = {"image": "skidway", "store": store, "staging": staging, "settings": {}} | sizes
    return [item for item in objects("payments", spec) if item["kind"] == kind]


def test_a_tenant_selects_no_pod_of_a_helm_release_with_its_name():
    theirs = {"app.kubernetes.io/instance": "payments", "app.kubernetes.io/component": "redis"}
    selectors = [policy["spec"]["podSelector"]["matchLabels"] for policy in made("NetworkPolicy")]
    selectors += [service["spec"]["selector"] for service in made("Service")]
    assert [selector.items() <= theirs.items() for selector in selectors] == [False] * 5


def test_a_hung_ingestor_does_not_get_the_hour_that_is_for_draining():
    [container] = made("StatefulSet")[0]["spec"]["template"]["spec"]["containers"]
    for probe in ("startupProbe", "livenessProbe"):
        assert container[probe]["terminationGracePeriodSeconds"] <= 60


@pytest.mark.parametrize(
    ("store", "model"), [(S3, S3Settings), (AZURE, AzureSettings), (GCS, GcsSettings)]
)
def test_a_node_accepts_the_settings_of_each_store(store, model, monkeypatch):
    for name, value in made("ConfigMap", store)[0]["data"].items():
        monkeypatch.setenv(name, value)
    assert "logs" in from_environment(model).model_dump().values()


@pytest.mark.parametrize(
    ("store", "change", "is_same"),
    [
        (GCS, {"url": "https://storage.googleapis.com/"}, True),
        (S3, {"url": "https://s3.amazonaws.com:443"}, True),
        (S3, {"account": "which S3 has no use for"}, True),
        (MINIO, {"url": "http://MinIO.store.svc.cluster.local:9000/"}, True),
        (MINIO, {"url": "http://minio.store:9001"}, False),
        (AZURE, {"account": "b"}, False),
        (S3, {"bucket": "other"}, False),
    ],
)
def test_a_bucket_is_known_however_its_address_is_spelt(store, change, is_same):
    one, other = (bucket_of({"spec": {"store": each}}) for each in (store, store | change))
    assert (one == other) is is_same
