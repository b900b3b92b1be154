"""`skidway cluster`."""

from urllib.parse import quote

from cyclopts import App

from skidway.commands.options import DEFAULT_URL, Url


def register(app: App) -> None:
    cluster = App(name="cluster", help="See the nodes, and take one out.", group="Managing")
    cluster.command(status)
    cluster.command(drain)
    cluster.command(forget)
    app.command(cluster)


def status(*, url: Url = DEFAULT_URL) -> int:
    """List the nodes, and exit with 1 if one is down."""
    from skidway.client.connection import call, connect
    from skidway.client.output import show

    with connect(url) as client:
        nodes = call(client, "GET", "/cluster/info").json()
        reports = {r["address"]: r for r in call(client, "GET", "/cluster/metrics").json()}
    rows = []
    for node in sorted(nodes, key=lambda node: (node["node_type"], node["domain_name"])):
        report = reports.get(node["domain_name"], {}) if node["reachable"] else {}
        rows.append(
            {
                "node": node["node_id"],
                "role": node["node_type"],
                "address": node["domain_name"],
                "state": "up" if node["reachable"] else "down",
                "events": report.get("parseable_events_ingested"),
                "staged_bytes": report.get("parseable_storage_size", {}).get("staging"),
                "memory_bytes": report.get("process_resident_memory_bytes"),
                "error": node["error"],
            }
        )
    show(rows)
    return int(not all(node["reachable"] for node in nodes))


def drain(*, url: Url = DEFAULT_URL) -> None:
    """Wait until the ingestor at --url can stop without leaving rows on its disk."""
    from skidway.client import draining
    from skidway.client.connection import connect

    with connect(url, is_direct=True) as client:
        draining.drain(client)


def forget(node: str, /, *, url: Url = DEFAULT_URL) -> None:
    """Stop waiting for a node that is down. If it returns, so do its unflushed rows.

    Parameters
    ----------
    node
        Its id, or its host:port.
    """
    from skidway.client.connection import call, connect

    with connect(url) as client:
        print(call(client, "DELETE", f"/cluster/{quote(node, safe='')}").text)
