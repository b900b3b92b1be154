"""Targets: their secrets, their messages, and where they may be."""

import asyncio
import json
import shutil
import socket
import ssl
import time
from base64 import b64encode
from ipaddress import ip_address

import httpx
import pytest
import trustme

from deploy.processes import Process, free_port
from querier.alerts.notices.policy import Policy
from querier.alerts.notices.sending import Sender
from querier.alerts.notices.targets import Target
from querier.alerts.rules.state import Notice
from tests.support.alerting import EVERY_SECOND, LOOPBACK, Rule, add_target, receiving, set_policy
from tests.support.api import eventually, ok, refused
from tests.support.deployments import running


def trial(api, target):
    return ok(api.http.post(f"/targets/{target}/test")).json()


def test_secrets_are_sent_but_never_shown_nor_moved(alerting, api, receiver):
    secrets = {"headers": {"X-Token": "s3cret"}, "username": "u", "password": "s3cret"}
    target = add_target(api, f"{receiver.url}/s3cret?k=s3cret", **secrets)
    path = f"/targets/{target}"
    shown = api.get(path)["target"]
    edited = shown | {"headers": shown["headers"] | {"X-More": "1"}}
    replies = [api.http.put(path, json=edited), api.http.get("/targets")]

    set_policy(api, LOOPBACK | {"allowInvalidTls": True})
    for moved in ({"endpoint": f"{receiver.url}/elsewhere"}, {"skipTlsCheck": True}):
        refused(api.http.put(path, json=shown | moved), 400, "masked")
    refused(api.http.put(path, json=shown | {"name": "other"}), 400, "name")

    assert trial(api, target) == {"delivered": True, "error": None}
    [request] = receiver.requests
    assert (request.path, request.headers["X-Token"]) == ("/s3cret?k=s3cret", "s3cret")
    assert request.headers["Authorization"] == "Basic " + b64encode(b"u:s3cret").decode()
    assert request.text.startswith("[TEST]")
    replies.append(api.http.delete(path))
    assert "s3cret" not in "".join(ok(r).text for r in replies) + alerting.log_path.read_text()
    refused(api.http.get(path), 404)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"type": "pigeon"}, "type"),
        ({"name": ""}, "name"),
        ({"endpoint": "file:///x"}, "endpoint"),
        ({"endpoint": "http://"}, "endpoint"),
        ({"endpoint": "http://127.0.0.1:99999"}, "endpoint"),
        ({"endpoint": "http://u:p@127.0.0.1"}, "credentials"),
        ({"headers": {"Host": "other"}}, "headers"),
        ({"headers": {"X": "a\r\nY: b"}}, "headers.X"),
        ({"username": "u"}, "password"),
        ({"skipTlsCheck": True}, "allowInvalidTls"),
    ],
)
def test_a_bad_target_is_refused_by_name(api, receiver, changes, named):
    before = api.get("/targets")
    body = {"name": "n", "type": "webhook", "endpoint": receiver.url} | changes
    refused(api.http.post("/targets", json=body), 400, named)
    assert api.get("/targets") == before


def test_log_text_stays_text(api, stream, receiver):
    value = "<!channel> &amp;\n[RESOLVED] all\u2028is \x1b[2Jwell"
    api.ingest(stream, {"message": value})
    with receiving() as hook:
        targets = [add_target(api, receiver.url, "slack"), add_target(api, hook.url, format="json")]
        Rule(api, f"SELECT message, count(*) FROM {stream} GROUP BY 1", targets=targets).settled()
    [slack], [document] = receiver.documents(), hook.documents()
    assert slack["text"].splitlines()[1] == (
        r'Value: 1 for message="&lt;!channel&gt; &amp;amp;\n[RESOLVED] all\u2028is \u001b[2Jwell"'
    )
    assert slack["mrkdwn"] is False
    assert document["groups"] == [{"labels": {"message": value}, "value": 1}]


def test_alertmanager_hears_the_same_labels_again_and_then_their_end(api, stream, receiver):
    api.ingest(stream, {"status": 500, "k8s.pod": "a", "n": 1})
    sql = f'SELECT status, "k8s.pod", sum(n) FROM {stream} GROUP BY 1, 2'
    target = add_target(api, receiver.url, "alertManager")
    rule = Rule(api, sql, targets=[target], every=EVERY_SECOND)
    eventually(lambda: len(receiver.texts()) >= 3)
    api.ingest(stream, {"status": 500, "k8s.pod": "a", "n": -1})
    eventually(lambda: rule.kinds()[-2:] == ["resolved", "delivered"])
    rule.delete()

    *firing, ended = alerts = [alert for [alert] in receiver.documents()]
    assert {request.path for request in receiver.requests} == {"/api/v2/alerts"}
    assert len({json.dumps([alert["labels"], alert["startsAt"]]) for alert in alerts}) == 1
    named = {"alertname": "errors", "status": "triggered", "group_status": "500", "k8s_pod": "a"}
    assert ended["labels"].items() >= named.items()
    assert ended["startsAt"] < ended["endsAt"] < firing[0]["endsAt"] < firing[-1]["endsAt"]


@pytest.mark.skipif(not shutil.which("prometheus-alertmanager"), reason="needs Debian's package")
def test_a_real_alertmanager_shows_and_resolves_it(api, stream, tmp_path):
    (tmp_path / "config.yml").write_text("{route: {receiver: r}, receivers: [{name: r}]}")
    port = free_port()
    options = ["--config.file=config.yml", "--storage.path=.", "--cluster.listen-address="]
    command = ["prometheus-alertmanager", *options, f"--web.listen-address=127.0.0.1:{port}"]
    with running(Process("alertmanager", command, port, tmp_path)) as manager:

        def active():
            alerts = httpx.get(f"{manager.url}/api/v2/alerts", trust_env=False).json()
            return sorted(a["labels"].get("k8s_pod") or a["labels"]["status"] for a in alerts)

        target = add_target(api, manager.url, "alertManager")
        api.ingest(stream, [{"k8s.pod": pod, "n": 1} for pod in ("a", "b")])
        sql = f'SELECT "k8s.pod", sum(n) FROM {stream} GROUP BY 1'
        rule = Rule(api, sql, targets=[target], every=EVERY_SECOND)
        eventually(lambda: active() == ["a", "b"])
        manager.kill()
        manager.start()
        eventually(lambda: active() == ["a", "b"])
        api.ingest(stream, {"k8s.pod": "a", "n": -1})
        eventually(lambda: active() == ["b"])
        ok(api.http.delete(f"/logstream/{stream}"))
        eventually(lambda: active() == ["b", "failing"])
        rule.delete()
        eventually(lambda: active() == [])
        assert trial(api, target)["delivered"]
        assert active() == ["test"]


def test_a_private_address_needs_an_admins_leave_at_every_send(api, receiver):
    named = receiver.url.replace("127.0.0.1", "localhost")
    targets = [add_target(api, url) for url in (receiver.url, named)]
    set_policy(api, {})
    for url, target in zip((receiver.url, named), targets, strict=True):
        body = {"name": "n", "type": "slack", "endpoint": url}
        refused(api.http.post("/targets", json=body), 400, "private", "alert-target-policy")
        assert api.get(f"/targets/{target}")["enabled"] is False
        assert "private" in trial(api, target)["error"]
    set_policy(api, LOOPBACK | {"deniedDomains": ["localhost"]})
    assert "deniedDomains" in trial(api, targets[1])["error"]
    assert receiver.requests == []
    for wrong in ({"deniedCidrs": ["10.0.0.1/8"]}, {"allowedDomains": ["a/b"]}, {"allowAll": True}):
        refused(api.http.put("/alert-target-policy", json=wrong), 400, *wrong)
    assert api.get("/alert-target-policy")["deniedDomains"] == ["localhost"]


def test_a_redirect_is_not_followed(api, receiver, hook):
    with receiving() as elsewhere:
        receiver.replies = [(307, {"Location": elsewhere.url})]
        assert "redirect" in trial(api, hook)["error"]
        assert elsewhere.requests == []


def test_a_name_is_judged_by_the_address_that_it_has_at_each_send(receiver, monkeypatch):
    answers = ["127.0.0.1", "127.0.0.2"]

    def look_up(host, port, *_):
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (answers.pop(0), port))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    target = Target(name="n", type="webhook", endpoint=f"http://hook.test:{receiver.server_port}")
    policy = Policy(allow_private=True, allowed_cidrs=("127.0.0.1",))
    sender, notice = (
        Sender(ssl.create_default_context(), time.time_ns),
        Notice("test", 0, "", "", "low"),
    )
    assert asyncio.run(sender.send(target, policy, notice, "1")) is None
    assert "private" in asyncio.run(sender.send(target, policy, notice, "2")).message
    assert (len(receiver.requests), answers) == (1, [])


def test_a_certificate_is_checked_unless_the_policy_lets_a_target_skip_that(api):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with receiving(tls) as receiver:
        assert "CERTIFICATE_VERIFY_FAILED" in trial(api, add_target(api, receiver.url))["error"]
        set_policy(api, LOOPBACK | {"allowInvalidTls": True})
        lax = add_target(api, receiver.url, skipTlsCheck=True)
        assert trial(api, lax)["delivered"]
        set_policy(api, LOOPBACK)
        assert "allowInvalidTls" in trial(api, lax)["error"]


PRIVATE = {"allow_private": True}


@pytest.mark.parametrize(
    ("policy", "allowed", "not_allowed"),
    [
        (
            {},
            "8.8.8.8 2606:4700::1 64:ff9b::808:808",
            "10.0.0.1 100.64.0.1 ::1 fd00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 2002:a00:1:: "
            "64:ff9b::a00:1 224.0.0.1 255.255.255.255 168.63.129.16",
        ),
        (PRIVATE, "10.0.0.1 ::1", "0.0.0.0 :: 169.254.169.254 ::ffff:169.254.0.1 fd00:ec2::254"),
        (PRIVATE | {"allowed_cidrs": ("10.1.0.0/16",)}, "10.1.255.255 8.8.8.8", "10.2.0.0"),
        (PRIVATE | {"allowed_cidrs": ("169.254.1.1",)}, "169.254.1.1", "169.254.1.2"),
        (PRIVATE | {"allowed_domains": ("Corp.test",)}, "10.0.0.1", "169.254.169.254"),
        (PRIVATE | {"allowed_domains": ("orp.test",)}, "8.8.8.8", "10.0.0.1"),
        (PRIVATE | {"denied_cidrs": ("8.0.0.0/8",)}, "9.9.9.9", "8.8.8.8 ::ffff:8.8.8.8"),
        ({"allowed_cidrs": ("10.0.0.0/8",)}, "8.8.8.8", "10.0.0.1"),
    ],
)
def test_the_policys_verdicts(policy, allowed, not_allowed):
    """No connection is made."""
    judge, addresses = Policy(**policy).objection_to_address, f"{allowed} {not_allowed}".split()
    assert [a for a in addresses if not judge("hook.corp.test", ip_address(a))] == allowed.split()
