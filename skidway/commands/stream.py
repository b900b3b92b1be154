"""`skidway stream`."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from skidway.commands.options import DEFAULT_URL, Url

Names = Annotated[str, Parameter(name="STREAM", required=True)]
Id = Annotated[str | None, Parameter(name="--id", help="Which one, as `stream trash` lists them.")]

CONCURRENT_REQUESTS = 8
TRASH_COLUMNS = {
    "stream": "name",
    "id": "id",
    "events": "events",
    "stored_bytes": "storedBytes",
    "deleted": "deletedAt",
    "expires": "expiresAt",
}


def register(app: App) -> None:
    stream = App(name="stream", help="List, create, delete and restore streams.", group="Managing")
    stream.command(list_streams, name="list")
    for command in (create, schema, flush, compact, retention, delete, trash, restore, purge):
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


def retention(
    name: str,
    /,
    *,
    url: Url = DEFAULT_URL,
    duration: str | None = None,
    max_size: str | None = None,
    clear: bool = False,
) -> None:
    """Show a stream's retention, or change it. What it removes cannot be restored.

    Parameters
    ----------
    duration
        Keep rows for this many days, such as 30d.
    max_size
        Keep the newest rows that fit, such as 500GiB.
    clear
        Drop the present limits. Without this, one that is not given stays.
    """
    from skidway.client.output import show

    limits = {"duration": duration, "maxSize": max_size}
    given = {field: value for field, value in limits.items() if value is not None}
    if given or clear:
        present = [] if clear else _call(url, "GET", name, "/retention").json()
        task = (present[0] if present else {"description": "", "action": "delete"}) | given
        _call(url, "PUT", name, "/retention", json=[task] if given else [])
    tasks = _call(url, "GET", name, "/retention").json()
    task = tasks[0] if tasks else {}
    show([{"stream": name, "duration": task.get("duration"), "max_bytes": task.get("maxSize")}])


def delete(*names: Names, url: Url = DEFAULT_URL, purge: bool = False) -> None:
    """Move streams to the trash.

    Parameters
    ----------
    purge
        Delete them for good instead.
    """
    for name in names:
        reply = _call(url, "DELETE", name, "", params={"purge": purge})
        if until := reply.headers.get("X-P-Restorable-Until"):
            when = f"{until[:10]} {until[11:16]} UTC"
            print(f"{reply.text}; `skidway stream restore {name}` undoes that until {when}")
        else:
            print(f"{reply.text} for good")


def trash(*, url: Url = DEFAULT_URL) -> None:
    """List the deleted streams that can be restored."""
    from skidway.client.connection import call, connect
    from skidway.client.output import show

    with connect(url) as client:
        items = call(client, "GET", "/trash").json()
    show([{column: item[field] for column, field in TRASH_COLUMNS.items()} for item in items])


def restore(
    name: str, /, *, url: Url = DEFAULT_URL, which: Id = None, replace: bool = False
) -> None:
    """Restore the stream of this name that was deleted last. If the name is in use, join the two.

    Parameters
    ----------
    replace
        Move the present stream to the trash instead.
    """
    body = {"id": which, "replace": replace}
    reply = _call(url, "POST", name, "/restore", under="/trash", json=body)
    print(f"log stream {name} restored from {reply.json()['id']}")


def purge(name: str, /, *, url: Url = DEFAULT_URL, which: Id = None) -> None:
    """Remove the deleted streams of this name from the trash, for good."""
    params = {} if which is None else {"id": which}
    reply = _call(url, "DELETE", name, "", under="/trash", params=params)
    print(f"purged {', '.join(reply.json()['ids'])} of log stream {name}")


def _call(
    url: str, method: str, name: str, route: str, under: str = "/logstream", **options: Any
) -> Any:
    from common.catalog.names import stream_name
    from skidway.client.connection import call, connect

    with connect(url) as client:
        return call(client, method, f"{under}/{stream_name(name)}{route}", **options)


def _type_name(kind: str | dict[str, Any]) -> str:
    if isinstance(kind, str):
        return kind
    return f"List({_type_name(kind['List']['data_type'])})" if "List" in kind else "Timestamp"
