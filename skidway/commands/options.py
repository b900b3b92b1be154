"""Options that several sub-commands share."""

from typing import Annotated

from cyclopts import Parameter

DEFAULT_URL = "http://localhost:8000"

Url = Annotated[str, Parameter(env_var="P_URL", help="The server.")]
