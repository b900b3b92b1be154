"""`skidway demo`."""

from typing import Annotated

from cyclopts import App, Parameter, validators

from skidway.commands.options import DEFAULT_URL, Url


def register(app: App) -> None:
    @app.command(group="Getting started")
    def demo(
        *,
        url: Url = DEFAULT_URL,
        ingest_url: str | None = None,
        hours: Annotated[float, Parameter(validator=validators.Number(gte=1, lte=8760))] = 3,
        rate: Annotated[float, Parameter(validator=validators.Number(gte=0.01, lte=10_000))] = 3,
        seed: int = 1,
        follow: Annotated[bool, Parameter(alias="-f")] = False,
    ) -> None:
        """Fill a server with a shop's logs and traces, and an incident to find.

        Parameters
        ----------
        ingest_url
            Where to send events, if --url is a query node.
        hours
            How much history to make.
        rate
            The shop's requests a second. Each gives about six events.
        seed
            The same seed gives the same requests.
        follow
            Go on sending as time passes, until interrupted.
        """
        import time

        from common.clock import HOUR
        from skidway.client.connection import connect
        from skidway.demo.filling import APP, STREAMS, fill, prepare

        is_told = False
        with connect(url) as client, connect(ingest_url or url) as intake:
            prepare(client)
            for sent, is_full in fill(intake, time.time_ns, int(hours * HOUR), rate, seed, follow):
                if is_full and not is_told:
                    is_told = True
                    console = client.base_url.join(f"../../#/explore?stream={APP}&from=1h")
                    print(f"Sent {sent:,} events to {', '.join(STREAMS)}.")
                    print(f"Checkouts failed within the last hour. Find out why: {console}")
                    print(f"or: skidway query --url {url} --stream {APP} level:error", flush=True)
