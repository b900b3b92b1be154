"""`skidway operator`."""

from cyclopts import App

from common.errors import needing_extra


def register(app: App) -> None:
    @app.command(group="Servers")
    def operator(*, liveness: str | None = None) -> None:
        """Run the Kubernetes operator, which makes a Skidway of each SkidwayTenant.

        Parameters
        ----------
        liveness
            Answer a liveness probe at this URL.
        """
        with needing_extra("operator"):
            from skidway.operator.watching import run

        run(liveness)
