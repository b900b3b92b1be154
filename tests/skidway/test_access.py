"""The root user, loopback and TLS."""

import ssl

import httpx
import psutil
import pytest
import trustme

from tests.support.api import Api, ok, refused


@pytest.mark.parametrize(
    "header", [b"Basic", b"Basic \xff", b"Node \xff", b"Node 00", b"ApiKey \xff", b"Bearer a.b.c"]
)
def test_malformed_credentials_are_wrong_credentials(server, header):
    response = Api(server.url, auth=None).http.get("/about", headers={"Authorization": header})
    refused(response, 401, "Basic authentication")


def test_the_default_password_keeps_the_server_on_loopback(tmp_path, start_server):
    server = start_server()
    server.stop()
    server.env["P_ADDR"] = f"0.0.0.0:{server.port}"
    server.start()
    sockets = psutil.Process(server.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    ok(server.api.http.get("/readiness"))
    assert "set P_PASSWORD to listen on 0.0.0.0" in server.log_path.read_text()


def test_a_password_of_your_own_replaces_the_default(start_server):
    server = start_server(P_USERNAME="ops", P_PASSWORD="pä:ss word")
    refused(server.api.http.get("/about"), 401)
    assert Api(server.url, ("ops", "pä:ss word")).get("/about")["mode"] == "Standalone"


def test_tls_for_clients_and_between_nodes(start_cluster, tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    (tmp_path / "trusted").mkdir()
    authority.cert_pem.write_to_path(tmp_path / "trusted" / "ca.pem")
    pem = tmp_path / "node.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    cluster = start_cluster()

    tls = {"P_TLS_CERT_PATH": str(pem), "P_TLS_KEY_PATH": str(pem)}
    ingestor = cluster.another(cluster.ingestors[0], **tls).start()
    Api(f"https://127.0.0.1:{ingestor.port}", verify=trust).ingest("app", {"n": 1})
    with pytest.raises(httpx.TransportError):
        Api(ingestor.url).get("/about")

    refused(cluster.api.query("SELECT n FROM app"), 503, "CERTIFICATE_VERIFY_FAILED")
    for setting in ({"P_TRUSTED_CA_CERTS_DIR": "trusted"}, {"P_TLS_SKIP_VERIFY": "true"}):
        assert Api(cluster.another(cluster.querier, **setting).start().url).count("app") == 1
