"""`skidway stream`."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from skidway.commands.options import DEFAULT_URL, Url

Names = Annotated[str, Parameter(name="STREAM", required=True)]

CONCURRENT_REQUESTS = 8


def register(app: App) -> None:
    stream = App(name="stream", help="List, create, describe and delete streams.", group="Managing")
    stream.command(list_streams, name="list")
    for command in (create, schema, flush, compact, delete):
        stream.command(command)
    app.command(stream)


def list_streams(*, url: Url = DEFAULT_URL) -> None:
    """List the streams, with their sizes and the times that they cover."""
    from concurrent.futures import ThreadPoolExecutor

    from skidway.client import streams
    from skidway.client.connection import call, connect
    from skidway.client.output import show

    def describe(name: str) -> dict[str, Any]:
        info = streams.info(client, name)
        stats = call(client, "GET", f"{streams.path_of(name)}/stats").json()
        return {
            "stream": name,
            "events": stats["ingestion"]["count"],
            "stored_bytes": int(stats["storage"]["size"].split()[0]),
            "first": info.get("firstEventAt"),
            "latest": info.get("latestEventAt"),
        }

    with connect(url) as client, ThreadPoolExecutor(CONCURRENT_REQUESTS) as threads:
        show(list(threads.map(describe, streams.names(client))))


def create(
    name: str, /, *, url: Url = DEFAULT_URL, time_column: str = "", partition: tuple[str, ...] = ()
) -> None:
    """Create a stream. Sending events to it does too, with the default settings.

    Parameters
    ----------
    time_column
        The key whose time places each event, instead of the time of arrival.
    partition
        A column whose value goes into the files' prefix. Up to three.
    """
    headers = {"X-P-Time-Partition": time_column, "X-P-Custom-Partition": ",".join(partition)}
    given = {header: value.encode() for header, value in headers.items() if value}
    print(_call(url, "PUT", name, "", headers=given).text)


def schema(name: str, /, *, url: Url = DEFAULT_URL) -> None:
    """List a stream's columns."""
    from skidway.client.output import show

    fields = _call(url, "GET", name, "/schema").json()["fields"]
    show(
        [
            {
                "column": field["name"],
                "type": _type_name(field["data_type"]),
                "sibling_of": field["metadata"].get("sibling_of"),
            }
            for field in fields
        ]
    )


def flush(name: str, /, *, url: Url = DEFAULT_URL) -> None:
    """Wait until all of a stream's rows are in the store."""
    _call(url, "POST", name, "/flush")


def compact(name: str, /, *, url: Url = DEFAULT_URL) -> None:
    """Wait until a stream's files are as few as they can be."""
    _call(url, "POST", name, "/compact")


def delete(*names: Names, url: Url = DEFAULT_URL) -> None:
    """Delete streams."""
    for name in names:
        print(_call(url, "DELETE", name, "").text)


def _call(url: str, method: str, name: str, route: str, **options: Any) -> Any:
    from skidway.client.connection import call, connect
    from skidway.client.streams import path_of

    with connect(url) as client:
        return call(client, method, path_of(name) + route, **options)


def _type_name(kind: str | dict[str, Any]) -> str:
    if isinstance(kind, str):
        return kind
    return f"List({_type_name(kind['List']['data_type'])})" if "List" in kind else "Timestamp"
